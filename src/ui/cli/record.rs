use std::time::{Duration, Instant};

use anyhow::Result;

use super::arguments::{self, Global};
use super::{Exit, output};
use crate::htcondor::config::KnobValues;
use crate::htcondor::site::{ScheddLocator, Site};
use crate::measure::sample::recording::{Record, Recording, Writer};
use crate::measure::sample::{Listener, Pace, Redactor, Sample, Sampler};
use crate::measure::watch;
use crate::measure::watch::Fingerprint;
use crate::os::background::BackgroundTask;
use crate::os::host::watchdog::Watchdog;
use crate::os::{interrupt, units};

/// A stall of the recording's own disk is part of the trouble that it is meant to outlast.
const LONGEST_WRITE: Duration = Duration::from_secs(120);
const WAIT_FOR_THE_CONFIG: Duration = Duration::from_millis(50);

struct Recorder {
    writer: Writer,
    redactor: Option<Redactor>,
    samples: usize,
}

impl Recorder {
    fn create(arguments: &arguments::Record) -> Result<Self> {
        Ok(Self {
            writer: match size_limit(arguments) {
                Some(limit) => Writer::rotate(&arguments.file, limit)?,
                None => Writer::create(&arguments.file)?,
            },
            redactor: arguments.redact.then(Redactor::default),
            samples: 0,
        })
    }

    fn append(&mut self, mut record: Record) -> Result<()> {
        self.redactor
            .iter_mut()
            .for_each(|redactor| redactor.redact(&mut record));
        self.samples += usize::from(matches!(record, Record::Sample(_)));
        self.writer.append(&record)
    }
}

fn size_limit(arguments: &arguments::Record) -> Option<u64> {
    arguments.rotate.map(|size| u64::from(size) * units::MIB)
}

pub fn run(global: &Global, arguments: &arguments::Record, watchdog: &Watchdog) -> Result<Exit> {
    global.refuse_config_folder(&arguments.file)?;
    arguments
        .rotate
        .iter()
        .try_for_each(|_| global.refuse_recording("--rotate"))?;
    let recorder = match global.recording()? {
        Some(recording) => copy(recording, arguments)?,
        None => record(global, arguments, watchdog)?,
    };
    output::note(&format!(
        "Wrote {} to {}.",
        units::count(recorder.samples, "sample"),
        arguments.file.display()
    ));
    Ok(Exit::Fine)
}

fn copy(mut recording: Recording, arguments: &arguments::Record) -> Result<Recorder> {
    let mut recorder = Recorder::create(arguments)?;
    recorder.append(Record::Earlier(std::mem::take(&mut recording.earlier)))?;
    let times = recording.times();
    let within = times.iter().take_while(|time| {
        arguments
            .duration
            .is_none_or(|length| *time - times[0] <= length.as_secs_f64())
    });
    for index in 0..within.count() {
        if recording.settings_change_at(index) {
            recorder.append(Record::Settings(recording.knob_values(index)?))?;
        }
        recorder.append(Record::Sample(Box::new(recording.sample(index)?)))?;
    }
    Ok(recorder)
}

fn record(global: &Global, arguments: &arguments::Record, watchdog: &Watchdog) -> Result<Recorder> {
    let (site, config) = Site::open(&global.options())?;
    let mut sampler = Sampler::new(&site, &config, Pace::Lasting, global.offered_folders()?)?;
    sampler.probe_every(global.probe_every);
    let mut recorder = Recorder::create(arguments)?;
    recorder.append(Record::Earlier(watch::earlier(sampler.knob_values())))?;
    interrupt::defer()?;
    let fingerprint = Some(Fingerprint::of(&config));
    let mut live = LiveRecorder {
        recorder,
        arguments,
        site,
        fingerprint,
        rereading: BackgroundTask::default(),
        recorded_settings: None,
    };
    watchdog.allow(LONGEST_WRITE);
    sampler.run(global.interval(), arguments.duration, &mut live)?;
    Ok(live.recorder)
}

struct LiveRecorder<'a> {
    recorder: Recorder,
    arguments: &'a arguments::Record,
    site: Site,
    /// The errand has it while it looks at the config, whose mount may hang.
    fingerprint: Option<Fingerprint>,
    rereading: BackgroundTask<(Fingerprint, Option<(KnobValues, ScheddLocator)>)>,
    recorded_settings: Option<KnobValues>,
}

impl Listener for LiveRecorder<'_> {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()> {
        if let Some(limit) =
            size_limit(self.arguments).filter(|limit| self.recorder.writer.size() >= *limit)
        {
            self.recorder.writer = Writer::rotate(&self.arguments.file, limit)?;
            self.recorded_settings = None;
        }
        if self.recorded_settings.as_ref() != Some(sampler.knob_values()) {
            self.recorded_settings = Some(sampler.knob_values().clone());
            self.recorder
                .append(Record::Settings(sampler.knob_values().clone()))?;
        }
        self.recorder.append(Record::Sample(Box::new(sample)))?;
        self.follow_the_config(sampler);
        Ok(())
    }
}

impl LiveRecorder<'_> {
    fn follow_the_config(&mut self, sampler: &mut Sampler) {
        if let Some(fingerprint) = self.fingerprint.take() {
            let site = self.site.clone();
            self.rereading
                .start(move || read_if_changed(&site, fingerprint));
        }
        let Some((fingerprint, changed)) =
            self.rereading.collect(Instant::now() + WAIT_FOR_THE_CONFIG)
        else {
            return;
        };
        self.fingerprint = Some(fingerprint);
        if let Some((knob_values, locator)) = changed {
            sampler.config_changed(knob_values, locator);
        }
    }
}

/// A config caught in mid-edit is read again when the edit is done.
fn read_if_changed(
    site: &Site,
    mut fingerprint: Fingerprint,
) -> (Fingerprint, Option<(KnobValues, ScheddLocator)>) {
    if fingerprint.has_changed()
        && let Ok(config) = site.read()
        && let Ok(knob_values) = KnobValues::of(&config)
    {
        return (
            Fingerprint::of(&config),
            Some((knob_values, ScheddLocator::of(&config))),
        );
    }
    (fingerprint, None)
}
