//! Looking often at what the schedd is doing, and adding up the time.

use std::{
    collections::{BTreeMap, HashMap},
    mem::take,
    path::Path,
    sync::{Arc, Mutex, Weak},
    thread,
    time::{Duration, Instant},
};

use super::{Class, Wait, Waits, layout::Layout};
use crate::{
    host::{
        Fact, accounts,
        process::Identity,
        syscall::{Activity, Observer},
    },
    sys,
};

const MOST_PATHS: usize = 2000;
/// The rest of a sample's waits keep their class, call and owner, but not their paths.
const PATHS_PER_SAMPLE: usize = 12;
const DOZE_AFTER: Duration = Duration::from_secs(1);
const DOZING_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Tally {
    looks: u64,
    seconds: HashMap<Activity, f64>,
    latest: Option<Activity>,
    cpu_amid_job_logs: f64,
    /// CPU time since a call on a user's file, while no other call has been seen.
    cpu_since_job_log: Option<f64>,
}

impl Tally {
    fn add(&mut self, activity: Activity, seconds: f64) {
        self.cpu_since_job_log = match activity {
            Activity::Running => self.cpu_since_job_log.map(|cpu| cpu + seconds),
            Activity::File { as_user: Some(_), .. } => {
                self.cpu_amid_job_logs += self.cpu_since_job_log.unwrap_or(0.0);
                Some(0.0)
            }
            _ => None,
        };
        self.looks += 1;
        *self.seconds.entry(activity.clone()).or_default() += seconds;
        self.latest = Some(activity);
    }
}

/// Its thread ends when this is dropped, or the process is gone.
pub struct Sampler(Arc<Mutex<Tally>>);

impl Sampler {
    /// Looks about every `pause`, and if it `may_doze`, seldom while the schedd is idle.
    pub fn start(process: Identity, pause: Duration, may_doze: bool) -> Fact<Self> {
        let observer = Observer::new(process).map_err(|_| "needs root, to read /proc/PID/syscall".to_owned())?;
        let tally = Arc::new(Mutex::new(Tally::default()));
        let shared = Arc::downgrade(&tally);
        let spawned = thread::Builder::new().spawn(move || watch(observer, &shared, pause, may_doze));
        spawned.map(|_| Self(tally)).map_err(|error| error.to_string())
    }

    pub fn last_saw_it_idle(&self) -> bool {
        sys::lock(&self.0).latest == Some(Activity::Idle)
    }

    /// The time since the last call. `owner_of` knows some job logs.
    pub fn take(&self, layout: &Layout, owner_of: impl Fn(&str) -> Option<String>) -> Waits {
        let (looks, seconds, cpu_amid_job_logs) = {
            let mut tally = sys::lock(&self.0);
            (take(&mut tally.looks), take(&mut tally.seconds), take(&mut tally.cpu_amid_job_logs))
        };
        let mut largest_first: Vec<_> = seconds.into_iter().collect();
        largest_first.sort_by(|one, other| other.1.total_cmp(&one.1));
        let mut names = HashMap::new();
        let mut spent: BTreeMap<Wait, f64> = BTreeMap::new();
        for (rank, (activity, seconds)) in largest_first.into_iter().enumerate() {
            let mut wait = classify(activity, layout, |path, user| {
                owner_of(path)
                    .or_else(|| Some(names.entry(user?).or_insert_with_key(|uid| accounts::name_of(*uid)).clone()))
            });
            if rank >= PATHS_PER_SAMPLE {
                wait.path = None;
            }
            *spent.entry(wait).or_default() += seconds;
        }
        Waits { looks, spent: spent.into_iter().collect(), cpu_amid_job_logs }
    }
}

fn watch(mut observer: Observer, tally: &Weak<Mutex<Tally>>, pause: Duration, may_doze: bool) -> Option<()> {
    let (mut looked, mut last_busy) = (Instant::now(), Instant::now());
    let mut own_user = None;
    let mut phase = 0.0;
    loop {
        // Uneven pauses keep us from falling into step with a regular load.
        phase = (phase + std::f64::consts::FRAC_1_SQRT_2) % 1.0;
        let dozing = may_doze && last_busy.elapsed() > DOZE_AFTER;
        thread::sleep(if dozing { DOZING_PAUSE } else { pause.mul_f64(0.5 + phase) });
        let mut activity = observer.look().ok()?;
        // The schedd's own account is the one that it idles under.
        if own_user.is_none() && activity == Activity::Idle {
            own_user = observer.effective_user().filter(|_| observer.look().is_ok_and(|still| still == Activity::Idle));
        }
        let tally = tally.upgrade()?;
        let mut tally = sys::lock(&tally);
        if let Activity::File { path, as_user, .. } = &mut activity {
            *as_user = as_user.filter(|user| *user != 0 && Some(*user) != own_user);
            if tally.seconds.len() > MOST_PATHS {
                *path = sys::files::folder_of(Path::new(path)).to_string_lossy().into_owned();
            }
        }
        let now = Instant::now();
        if activity != Activity::Idle {
            last_busy = now;
        }
        tally.add(activity, (now - looked).as_secs_f64());
        looked = now;
    }
}

fn classify(
    activity: Activity,
    layout: &Layout,
    mut owner_of: impl FnMut(&str, Option<u32>) -> Option<String>,
) -> Wait {
    let plain = |class, call: &str| Wait { class, call: call.to_owned(), path: None, owner: None };
    match activity {
        Activity::Running => plain(Class::Cpu, "cpu"),
        Activity::Idle => plain(Class::Idle, "idle"),
        Activity::Network { call } => plain(Class::Network, call),
        Activity::Other { call } => plain(Class::Other, call),
        Activity::File { call, path, as_user } => {
            let own_file = layout.file_class(&path);
            let owner = own_file.is_none().then(|| owner_of(&path, as_user)).flatten();
            let class = own_file.or(layout.folder_class(&path)).or(owner.as_ref().map(|_| Class::JobLog));
            Wait { path: Some(path), owner, ..plain(class.unwrap_or(Class::Other), call) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cpu_time_between_two_calls_on_job_logs_is_theirs() {
        let log = || Activity::File { call: "open", path: "/home/a/log".into(), as_user: Some(1000) };
        let (cpu, mut tally) = (|| Activity::Running, Tally::default());
        for activity in [cpu(), log(), cpu(), cpu(), log(), cpu(), Activity::Idle, cpu(), log()] {
            tally.add(activity, 1.0);
        }
        assert_eq!((tally.cpu_amid_job_logs, tally.seconds[&cpu()]), (2.0, 5.0));
    }
}
