//! Filling a [`Sample`]. Whatever can hang runs as an errand, so this always returns on time.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    Class, Dag, LogActivity, Notice, QueueActivity, Sample, State, daemon_logs, dags,
    layout::Layout,
    probes::Prober,
    query::{Answer, Asker},
    queue, storage,
    waits::Sampler,
};
use crate::{
    condor::{self, Counters, Tools, Values},
    config::{Config, Settings},
    host::{self, Fact, process::Identity},
    knob,
    site::{self, Landmarks, Site, Stopped},
    sys::{
        self,
        errand::{Errand, Rounds},
    },
    units,
};

/// What files get to answer in, before a sample goes out without them.
const FILE_PATIENCE: Duration = Duration::from_millis(300);
/// A query that has taken longer marks the schedd as unresponsive.
const SLOW_ANSWER: Duration = Duration::from_millis(1500);
/// Seconds for which counters may be carried forward while the schedd sleeps.
const LONGEST_QUIET: f64 = 30.0;
/// Its idle timers take less than this, and serving any client takes more.
const QUIET_NANOSECONDS: u64 = 1_000_000;

/// The running values that metrics and advice depend on.
const MEASURING_KNOBS: [&str; 9] = [
    "CONDOR_FSYNC",
    "ENABLE_USERLOG_FSYNC",
    "EVENT_LOG",
    "EVENT_LOG_FSYNC",
    "USERLOG_FILE_CACHE_MAX",
    "USERLOG_FILE_CACHE_CLEAR_INTERVAL",
    "SPOOL",
    "JOB_QUEUE_LOG",
    "SCHEDD_LOG",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// For a few seconds, looking hard.
    Brief,
    /// For days, costing little.
    Lasting,
}

pub struct Collector {
    tools: Tools,
    pace: Pace,
    landmarks: Landmarks,
    settings: Settings,
    running: Values,
    layout: Layout,

    query: Rounds<Asker, Result<Answer>>,
    state: (State, Option<String>),
    /// The last answer, with the schedd's CPU time then.
    answered: Option<(Counters, Option<u64>)>,

    search: Errand<Option<Identity>>,
    process: Option<(Identity, Fact<Sampler>)>,
    storage: storage::Watcher,
    queue: Rounds<queue::Watcher, Fact<QueueActivity>>,
    job_log_folders: Vec<PathBuf>,
    offered_folders: Vec<PathBuf>,
    spare_folders: Vec<PathBuf>,
    execute_folders: Vec<PathBuf>,
    daemon_logs: Rounds<daemon_logs::Watcher, (Fact<LogActivity>, Vec<Notice>)>,
    dags: Rounds<dags::Watcher, Vec<Dag>>,
    prober: Prober,
}

impl Collector {
    /// `offered_folders` are places for the queue, whose storage is looked at too.
    pub fn new(site: &Site, config: &Config, pace: Pace, offered_folders: Vec<PathBuf>) -> Result<Self> {
        let landmarks = site.landmarks(config);
        let settings = match landmarks.is_remote() {
            true => Settings::remote(config.release(), knob::names(), &Values::new()),
            false => Settings::of(config)?,
        };
        Ok(Self {
            tools: site.tools()?.clone(),
            pace,
            landmarks,
            layout: Layout::of(&settings),
            settings,
            running: Values::new(),
            query: Rounds::default(),
            state: (State::Ok, None),
            answered: None,
            search: Errand::default(),
            process: None,
            storage: storage::Watcher::default(),
            queue: Rounds::default(),
            job_log_folders: Vec::new(),
            offered_folders,
            spare_folders: storage::spare_folders(),
            execute_folders: site::execute_folders(config),
            daemon_logs: Rounds::default(),
            dags: Rounds::default(),
            prober: Prober::default(),
        })
    }

    /// The files' values, with the running schedd's beside them.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn running_values(&self) -> &Values {
        &self.running
    }

    pub fn probe_every(&mut self, period: Option<Duration>) {
        self.prober.every = period;
    }

    /// Makes the next sample probe once.
    pub fn probe_once(&mut self) {
        self.prober.requested = true;
    }

    pub fn finish(mut self) {
        self.prober.finish();
    }

    pub fn config_changed(&mut self, settings: Settings, landmarks: Landmarks) {
        if !self.landmarks.is_remote() {
            (self.settings, self.landmarks) = (settings, landmarks);
            self.settle_settings();
        }
    }

    fn settle_settings(&mut self) {
        if self.landmarks.is_remote() {
            self.settings = Settings::remote(self.settings.release, knob::names(), &self.running);
        }
        self.settings.note_running(&self.running);
        self.layout = Layout::of(&self.settings);
    }

    /// With `answer_by`, also asks the schedd and waits that long. An answer that comes later
    /// goes into a later sample, and until then nothing more is asked.
    pub fn collect(&mut self, answer_by: Option<Instant>) -> Sample {
        self.find_process();
        let carried = answer_by.and_then(|_| self.carry_forward());
        if answer_by.is_some() && carried.is_none() {
            self.ask();
        }
        let counters = carried.or_else(|| self.hear(answer_by.unwrap_or_else(Instant::now)));
        let (state, trouble) = self.state.clone();
        // A schedd that is in trouble gets no more work from us.
        let probed = (state == State::Ok)
            .then(|| self.prober.tend(&self.tools, &self.landmarks, Instant::now() + SLOW_ANSWER))
            .flatten();
        let mut sample = Sample { state, trouble, counters, ..self.observe() };
        match probed {
            Some(Ok(probe)) => sample.probe = Some(probe),
            failed => sample.notices.extend(failed.and_then(Result::err)),
        }
        sample
    }

    fn find_process(&mut self) {
        self.process.take_if(|(process, _)| !process.is_alive());
        if self.process.is_none() && !self.landmarks.is_remote() {
            let landmarks = self.landmarks.clone();
            self.search.start(move || landmarks.process());
            let (pause, may_doze) = if self.pace == Pace::Brief { (5, false) } else { (40, true) };
            let found = self.search.collect(Instant::now() + FILE_PATIENCE).flatten();
            self.process =
                found.map(|process| (process, Sampler::start(process, Duration::from_millis(pause), may_doze)));
        }
    }

    /// A schedd that sits in its main wait and has used no CPU has nothing new to say.
    fn carry_forward(&self) -> Option<Counters> {
        let (process, sampler) =
            self.process.as_ref().filter(|_| self.pace == Pace::Lasting && self.state.0 == State::Ok)?;
        let (counters, cpu_then) = self.answered.as_ref().filter(|_| self.query.waited().is_none())?;
        let is_quiet = process.cpu_nanoseconds()?.checked_sub((*cpu_then)?)? < QUIET_NANOSECONDS
            && process.is_asleep()
            && sampler.as_ref().is_ok_and(Sampler::last_saw_it_idle)
            && sys::now() - counters.time < LONGEST_QUIET;
        is_quiet.then(|| Counters { time: sys::now(), carried: true, ..counters.clone() })
    }

    fn ask(&mut self) {
        let (tools, landmarks) = (self.tools.clone(), self.landmarks.clone());
        let wanted = |name: &&String| {
            self.pace == Pace::Lasting || landmarks.is_remote() || MEASURING_KNOBS.contains(&name.as_str())
        };
        let names: Vec<String> =
            self.settings.knobs.iter().map(|setting| &setting.name).filter(wanted).cloned().collect();
        self.query.start(move |asker| asker.ask(&tools, &landmarks, &names));
    }

    fn hear(&mut self, deadline: Instant) -> Option<Counters> {
        match self.query.collect(deadline) {
            Some(Ok(Answer { counters, values })) => {
                if let Some(values) = values {
                    self.running = values;
                    self.settle_settings();
                }
                // CPU time read long after the answer could hide work done in between.
                let cpu = self
                    .process
                    .as_ref()
                    .filter(|_| sys::now() - counters.time < 0.2)
                    .and_then(|(process, _)| process.cpu_nanoseconds());
                (self.state, self.answered) = ((State::Ok, None), Some((counters.clone(), cpu)));
                return Some(counters);
            }
            Some(Err(error)) => {
                let is_alive = self.process.as_ref().is_some_and(|(process, _)| process.is_alive());
                let is_gone = !is_alive && (error.is::<Stopped>() || condor::is_refused(&error));
                self.state = match is_gone {
                    true if self.landmarks.is_remote() => {
                        (State::Down, Some("nothing answers at its address: it is stopped, or out of reach".to_owned()))
                    }
                    true if error.is::<Stopped>() => (State::Down, Some(error.to_string())),
                    true => (State::Down, Some("the schedd is not running: nothing listens at its address".to_owned())),
                    false => (State::Unresponsive, Some(format!("{error:#}"))),
                };
            }
            None => {
                if let Some(waited) =
                    self.query.waited().filter(|waited| *waited >= SLOW_ANSWER || self.answered.is_none())
                {
                    let trouble = format!("the schedd has not answered for {}", units::age(waited.as_secs_f64()));
                    self.state = (State::Unresponsive, Some(trouble));
                }
            }
        }
        None
    }

    /// Everything that needs no answer from the schedd.
    fn observe(&mut self) -> Sample {
        if self.landmarks.is_remote() {
            return Sample {
                time: sys::now(),
                is_remote: true,
                ..Sample::without("it can be seen only on the schedd's host")
            };
        }
        let process = self.process.as_ref().map(|(process, _)| *process);
        let no_process = || "the schedd's process was not found".to_owned();
        let descriptors = process.ok_or_else(no_process).and_then(Identity::descriptors);
        let open_logs: Option<Vec<PathBuf>> = descriptors
            .as_ref()
            .ok()
            .map(|open| open.files.iter().filter(|file| file.appends).map(|file| file.path.clone()).collect());
        let writeback_delay = host::writeback_delay();

        let mut wanted = self.layout.places();
        wanted.extend(self.job_log_folders.iter().map(|folder| (Class::JobLog, folder.clone())));
        wanted.extend(
            self.offered_folders.iter().chain(&self.spare_folders).map(|folder| (Class::Other, folder.clone())),
        );
        self.storage.start(&wanted, if self.pace == Pace::Brief { 0.0 } else { 10.0 });
        let (schedd_log, shadow_log) = (self.settings.path("SCHEDD_LOG"), self.settings.path("SHADOW_LOG"));
        self.daemon_logs.start(move |watcher| watcher.look(schedd_log, shadow_log));
        process.into_iter().for_each(|schedd| self.dags.start(move |watcher| watcher.look(schedd)));
        let mut places = self.storage.collect(wanted, &self.offered_folders, Instant::now() + FILE_PATIENCE);
        storage::rule_out(&mut places, &self.execute_folders);
        for place in &places {
            place.volume.iter().for_each(|volume| self.layout.learn_alias(&place.path, &volume.path));
        }

        let in_memory = places.iter().any(|place| {
            place.class == Class::QueueLog && place.volume.as_ref().is_ok_and(|volume| volume.mount.is_in_memory())
        });
        let at_risk = in_memory || self.settings.flag("CONDOR_FSYNC") == Some(false);
        self.start_on_queue(
            process,
            open_logs.clone(),
            (at_risk || self.an_owner_could_be_near_the_limit()).then(|| writeback_delay.unwrap_or(f64::INFINITY)),
        );
        let deadline = Instant::now() + FILE_PATIENCE;
        let stuck = |waited: Option<Duration>| match waited {
            Some(waited) => storage::not_answering(waited.as_secs_f64()),
            None => "its place is not known".to_owned(),
        };
        let queue = self.queue.collect(deadline).unwrap_or_else(|| Err(stuck(self.queue.waited())));
        let (mut daemon_log, notices) =
            self.daemon_logs.collect(deadline).unwrap_or_else(|| (Err(stuck(self.daemon_logs.waited())), Vec::new()));
        if let (Ok(log), Some(files)) = (&mut daemon_log, &open_logs) {
            log.kept_open = Some(
                files.iter().any(|file| self.layout.file_class(&file.to_string_lossy()) == Some(Class::DaemonLog)),
            );
        }

        let logs = queue.iter().flat_map(|queue| &queue.logs);
        let owner_of = |path: &str| Some(logs.clone().find(|log| *log.path == *path)?.owner.as_deref()?.to_owned());
        let sampler = self
            .process
            .as_ref()
            .ok_or_else(no_process)
            .and_then(|(_, sampler)| sampler.as_ref().map_err(Clone::clone));
        let waits = sampler.map(|sampler| sampler.take(&self.layout, owner_of));
        let waited_on = waits.iter().flat_map(|waits| &waits.spent).filter(|(wait, _)| wait.class == Class::JobLog);
        let paths = waited_on.filter_map(|(wait, _)| wait.path.as_deref()).chain(logs.map(|log| &*log.path));
        self.note_job_logs(paths);

        Sample {
            time: sys::now(),
            process: process
                .and_then(|process| process.usage(descriptors.map(|open| open.count)))
                .ok_or_else(no_process),
            dags: self.dags.collect(deadline).unwrap_or_default(),
            waits,
            places,
            queue,
            daemon_log,
            notices,
            writeback_delay,
            ..Sample::default()
        }
    }

    /// The ad's count lags, so the jobs of the last minutes are added to it.
    fn an_owner_could_be_near_the_limit(&self) -> bool {
        let jobs = self
            .answered
            .as_ref()
            .map(|(counters, _)| counters.queued.unwrap_or(0.0) + counters.recently_submitted.unwrap_or(0.0));
        jobs.zip(self.settings.number("MAX_JOBS_PER_OWNER")).is_some_and(|(jobs, limit)| jobs >= 0.75 * limit)
    }

    fn start_on_queue(&mut self, process: Option<Identity>, open_logs: Option<Vec<PathBuf>>, census_span: Option<f64>) {
        let Some(queue_log) = self.settings.queue_log() else { return };
        let request = queue::Request {
            queue_log,
            layout: self.layout.clone(),
            pid: process.map(|process| process.pid),
            open_logs,
            cache_limit: self.settings.number("USERLOG_FILE_CACHE_MAX").unwrap_or(0.0) as usize,
            census_span,
        };
        self.queue.start(move |watcher| watcher.look(&request));
    }

    /// The folders whose storage the next sample looks at.
    fn note_job_logs<'a>(&mut self, logs: impl Iterator<Item = &'a str>) {
        const MOST_FOLDERS: usize = 6;
        let newest = logs.map(|log| sys::files::folder_of(Path::new(log)).to_owned());
        let mut folders = Vec::new();
        for folder in newest.chain(std::mem::take(&mut self.job_log_folders)) {
            if folders.len() < MOST_FOLDERS && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        self.job_log_folders = folders;
    }
}
