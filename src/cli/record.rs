use std::time::Instant;

use anyhow::Result;

use super::{
    Exit,
    arguments::{self, Global},
    output,
};
use crate::{
    config::Settings,
    sample::{
        Collector, Pace, Redactor,
        recording::{Record, Recording, Writer},
    },
    site::{Landmarks, Site},
    sys::interrupt,
    units,
    watch::{self, ANSWER_PATIENCE, Fingerprint},
};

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
        self.redactor.iter_mut().for_each(|redactor| redactor.redact(&mut record));
        self.samples += usize::from(matches!(record, Record::Sample(_)));
        self.writer.append(&record)
    }
}

fn size_limit(arguments: &arguments::Record) -> Option<u64> {
    arguments.rotate.map(|size| u64::from(size) * units::MIB)
}

pub fn run(global: &Global, arguments: &arguments::Record) -> Result<Exit> {
    global.refuse_config_folder(&arguments.file)?;
    arguments.rotate.iter().try_for_each(|_| global.refuse_recording("--rotate"))?;
    let recorder = match global.recording()? {
        Some(recording) => copy(recording, arguments)?,
        None => record(global, arguments)?,
    };
    output::note(&format!("Wrote {} to {}.", units::count(recorder.samples, "sample"), arguments.file.display()));
    Ok(Exit::Fine)
}

fn copy(mut recording: Recording, arguments: &arguments::Record) -> Result<Recorder> {
    let mut recorder = Recorder::create(arguments)?;
    recorder.append(Record::Earlier(std::mem::take(&mut recording.earlier)))?;
    let times = recording.times();
    let within = times
        .iter()
        .take_while(|time| arguments.duration.is_none_or(|length| *time - times[0] <= length.as_secs_f64()));
    for index in 0..within.count() {
        if recording.settings_change_at(index) {
            recorder.append(Record::Settings(recording.settings(index)?))?;
        }
        recorder.append(Record::Sample(Box::new(recording.sample(index)?)))?;
    }
    Ok(recorder)
}

fn record(global: &Global, arguments: &arguments::Record) -> Result<Recorder> {
    let (site, config) = Site::open(&global.options())?;
    let mut collector = Collector::new(&site, &config, Pace::Lasting, global.offered_folders()?)?;
    collector.probe_every(global.probe_every);
    let mut recorder = Recorder::create(arguments)?;
    recorder.append(Record::Earlier(watch::earlier(collector.settings())))?;
    interrupt::defer()?;
    let (mut fingerprint, mut recorded_settings) = (Fingerprint::of(&config), None);
    let end = arguments.duration.map(|length| Instant::now() + length);
    while !interrupt::requested() {
        let started = Instant::now();
        if fingerprint.has_changed() {
            // A config caught in mid-edit is read again when the edit is done.
            if let Ok((settings, config)) = site.read().and_then(|config| Ok((Settings::of(&config)?, config))) {
                fingerprint = Fingerprint::of(&config);
                collector.config_changed(settings, Landmarks::of(&config));
            }
        }
        let sample = collector.collect(Some(started + ANSWER_PATIENCE));
        if let Some(limit) = size_limit(arguments).filter(|limit| recorder.writer.size() >= *limit) {
            (recorder.writer, recorded_settings) = (Writer::rotate(&arguments.file, limit)?, None);
        }
        if recorded_settings.as_ref() != Some(collector.settings()) {
            recorded_settings = Some(collector.settings().clone());
            recorder.append(Record::Settings(collector.settings().clone()))?;
        }
        recorder.append(Record::Sample(Box::new(sample)))?;
        if end.is_some_and(|end| started >= end) {
            break;
        }
        interrupt::sleep_until(end.into_iter().fold(started + global.interval(), Instant::min));
    }
    collector.finish();
    Ok(recorder)
}
