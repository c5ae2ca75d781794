//! `record`: writes the samples of a live schedd to a file, or copies another recording.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::arguments::RecordArgs;
use super::global_options::GlobalOptions;
use super::record_log::{RotationLog, StateLog};
use super::{Exit, output, record_log};
use crate::htcondor::config::KnobValues;
use crate::htcondor::site::{ScheddLocator, Site};
use crate::measure::sample::recording::{Recording, RecordingLine, RecordingWriter};
use crate::measure::sample::{Pace, Redactor, Sample, SampleListener, Sampler};
use crate::measure::watch;
use crate::measure::watch::ConfigFingerprint;
use crate::os::background::BackgroundTask;
use crate::os::host::watchdog::Watchdog;
use crate::os::{interrupt, units};

/// How long one write may hang. It is long, because a stall of the recording's own disk may be part
/// of the trouble that is being recorded.
const WRITE_TIMEOUT: Duration = Duration::from_mins(2);
/// How long each sample waits for the check of the config. A slower check is collected later.
const CONFIG_CHECK_TIMEOUT: Duration = Duration::from_millis(50);

/// Runs `record`.
pub fn run(global: &GlobalOptions, arguments: &RecordArgs, watchdog: &Watchdog) -> Result<Exit> {
    global.refuse_config_path(&arguments.file)?;
    if arguments.rotate.is_some() {
        global.refuse_recording("--rotate")?;
    }

    let recorder = match global.open_recording_with_note()? {
        Some(recording) => copy(recording, arguments)?,
        None => record_live(global, arguments, watchdog)?,
    };

    let samples = units::count(recorder.samples_written, "sample");
    output::note(&format!("Wrote {samples} to {}.", arguments.file.display()));
    Ok(Exit::Success)
}

/// Copies a recording, or its first `--duration` seconds.
fn copy(mut recording: Recording, arguments: &RecordArgs) -> Result<Recorder<'_>> {
    let mut recorder = Recorder::create(arguments)?;
    recorder.append(RecordingLine::Earlier(std::mem::take(
        &mut recording.earlier,
    )))?;

    let times = recording.times();
    for (index, time) in times.iter().enumerate() {
        if let Some(duration) = arguments.duration
            && time - times[0] > duration.as_secs_f64()
        {
            break;
        }
        if recording.knob_values_change_at(index) {
            recorder.append(RecordingLine::Settings(recording.knob_values(index)?))?;
        }
        recorder.append(RecordingLine::Sample(Box::new(recording.sample(index)?)))?;
    }
    Ok(recorder)
}

/// Records the live schedd until `--duration` has passed, a signal arrives or a write fails.
fn record_live<'a>(
    global: &GlobalOptions,
    arguments: &'a RecordArgs,
    watchdog: &Watchdog,
) -> Result<Recorder<'a>> {
    let (site, config) = Site::open(&global.site_options())?;
    let mut sampler = Sampler::new(&site, &config, Pace::Continuous, global.fast_dirs()?)?;
    sampler.probe_every(global.probe_every);

    record_log::init();
    let mut recorder = Recorder::create(arguments)?;
    recorder.append(RecordingLine::Earlier(watch::read_daemon_history(
        sampler.knob_values(),
    )))?;
    interrupt::defer()?;
    let mut live = LiveRecorder {
        recorder,
        recorded_knob_values: None,
        config_watch: ConfigWatch::new(site, ConfigFingerprint::of(&config)),
        state_log: StateLog::default(),
    };

    watchdog.set_timeout(WRITE_TIMEOUT);
    record_log::started(&arguments.file, global.interval(), live.recorder.size_limit);
    let result = sampler.run(global.interval(), arguments.duration, &mut live);
    match &result {
        Err(error) => record_log::stopped_by_error(error),
        Ok(()) if interrupt::requested() => record_log::stopped_by_signal(),
        Ok(()) => record_log::stopped_after_duration(),
    }

    result?;
    Ok(live.recorder)
}

/// Writes records to the output file, redacted if that was asked for.
struct Recorder<'a> {
    file: &'a Path,
    /// The size in bytes at which the file is rotated, with `--rotate`.
    size_limit: Option<u64>,
    writer: RecordingWriter,
    redactor: Option<Redactor>,
    samples_written: usize,
}

impl<'a> Recorder<'a> {
    /// Opens the output file. It must be new, unless `--rotate` is given.
    fn create(arguments: &'a RecordArgs) -> Result<Self> {
        let file = arguments.file.as_path();
        let size_limit = arguments.rotate.map(|mib| u64::from(mib) * units::MIB);
        let writer = match size_limit {
            Some(size_limit) => open_rotating(file, size_limit)?,
            None => RecordingWriter::create(file)?,
        };
        Ok(Self {
            file,
            size_limit,
            writer,
            redactor: arguments.redact.then(Redactor::default),
            samples_written: 0,
        })
    }

    fn append(&mut self, mut record: RecordingLine) -> Result<()> {
        if let Some(redactor) = &mut self.redactor {
            redactor.redact(&mut record);
        }
        if matches!(record, RecordingLine::Sample(_)) {
            self.samples_written += 1;
        }
        self.writer.append(&record)
    }

    /// Starts a new file if the current one has reached its size limit. Returns whether it did.
    fn rotate_if_full(&mut self) -> Result<bool> {
        let Some(size_limit) = self.size_limit else {
            return Ok(false);
        };
        if self.writer.size() < size_limit {
            return Ok(false);
        }
        self.writer = open_rotating(self.file, size_limit)?;
        Ok(true)
    }
}

/// Opens `file` for `--rotate`, and logs it if the file that was there is renamed.
fn open_rotating(file: &Path, size_limit: u64) -> Result<RecordingWriter> {
    let rotation_log = RotationLog::before_opening(file, size_limit);
    let writer = RecordingWriter::rotate(file, size_limit);
    // The old file may have been renamed even if the new one could not be created.
    rotation_log.log_if_renamed();
    writer
}

/// Takes the samples of a live schedd, and records them with the knob values that they were taken
/// under.
struct LiveRecorder<'a> {
    recorder: Recorder<'a>,
    /// The knob values that this run last wrote to the current file.
    recorded_knob_values: Option<KnobValues>,
    config_watch: ConfigWatch,
    state_log: StateLog,
}

impl SampleListener for LiveRecorder<'_> {
    fn take(&mut self, sample: Sample, sampler: &mut Sampler) -> Result<()> {
        self.state_log.log_if_changed(&sample);

        if self.recorder.rotate_if_full()? {
            // Each file needs the knob values, so that it can be replayed alone.
            self.recorded_knob_values = None;
        }
        let knob_values = sampler.knob_values();
        if self.recorded_knob_values.as_ref() != Some(knob_values) {
            self.recorded_knob_values = Some(knob_values.clone());
            self.recorder
                .append(RecordingLine::Settings(knob_values.clone()))?;
        }
        self.recorder
            .append(RecordingLine::Sample(Box::new(sample)))?;

        if let Some(changed) = self.config_watch.poll() {
            sampler.config_changed(changed.knob_values, changed.locator);
        }
        Ok(())
    }
}

/// Checks the config for changes on a background thread, because the config's mount may hang.
struct ConfigWatch {
    site: Site,
    /// It is `None` while the background task has it.
    fingerprint: Option<ConfigFingerprint>,
    task: BackgroundTask<(ConfigFingerprint, Option<ChangedConfig>)>,
}

/// What the sampler needs to know of a config that has changed.
struct ChangedConfig {
    knob_values: KnobValues,
    locator: ScheddLocator,
}

impl ConfigWatch {
    fn new(site: Site, fingerprint: ConfigFingerprint) -> Self {
        Self {
            site,
            fingerprint: Some(fingerprint),
            task: BackgroundTask::default(),
        }
    }

    /// Starts a check unless one is under way, and waits briefly for it. Returns the new config if
    /// the check has ended and found a change.
    fn poll(&mut self) -> Option<ChangedConfig> {
        if let Some(mut fingerprint) = self.fingerprint.take() {
            let site = self.site.clone();
            self.task.start(move || {
                let changed = read_if_changed(&site, &mut fingerprint);
                (fingerprint, changed)
            });
        }

        let (fingerprint, changed) = self.task.collect(Instant::now() + CONFIG_CHECK_TIMEOUT)?;
        self.fingerprint = Some(fingerprint);
        changed
    }
}

/// Reads the config again if any of its files has changed, and updates `fingerprint`.
///
/// A config that cannot be read may be in the middle of an edit. It is read again at its next
/// change.
fn read_if_changed(site: &Site, fingerprint: &mut ConfigFingerprint) -> Option<ChangedConfig> {
    if !fingerprint.has_changed() {
        return None;
    }
    let config = site.read().ok()?;
    let knob_values = KnobValues::of(&config).ok()?;

    *fingerprint = ConfigFingerprint::of(&config);
    Some(ChangedConfig {
        knob_values,
        locator: ScheddLocator::of(&config),
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::measure::sample::ScheddState;
    use crate::ui::cli::record_log::Timestamps;

    #[test]
    fn the_log_has_one_printable_line_for_each_event() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("new\nline");
        let log_file = dir.path().join("log");
        let log = record_log::subscriber(fs::File::create(&log_file).unwrap(), Timestamps::Off);

        tracing::subscriber::with_default(log, || {
            record_log::started(&file, Duration::from_secs(10), Some(units::MIB));

            // A new file and a continued one are not renamed. A full one and a damaged one are.
            open_rotating(&file, units::MIB).unwrap();
            open_rotating(&file, units::MIB).unwrap();
            open_rotating(&file, 1).unwrap();
            let header = fs::read_to_string(&file).unwrap();
            fs::write(&file, header + "damaged\n").unwrap();
            open_rotating(&file, units::MIB).unwrap();

            let mut state_log = StateLog::default();
            for (state, trouble) in [
                (ScheddState::Ok, None),
                (ScheddState::Ok, None),
                (ScheddState::Unresponsive, Some("no answer\x1b[2J")),
                (ScheddState::Unresponsive, Some("still no answer")),
                (ScheddState::Down, None),
                (ScheddState::Ok, None),
            ] {
                state_log.log_if_changed(&Sample {
                    state,
                    trouble: trouble.map(str::to_owned),
                    ..Sample::default()
                });
            }

            record_log::stopped_by_signal();
        });

        let shown_file = format!(r"{}/new\nline", dir.path().display());
        let logged = fs::read_to_string(log_file)
            .unwrap()
            .replace(&shown_file, "FILE");
        let expected = [
            "INFO Recording to FILE, with a sample every 10 s. The file is rotated at 1 MiB.",
            "INFO FILE was full, and is now FILE.1.",
            "WARN Could not append to FILE, so it was renamed to FILE.kept-1. The file is \
             damaged, has another format or has timestamps in the future. Delete it when you no \
             longer need it.",
            "INFO The schedd is up.",
            r"WARN The schedd is not answering: no answer\x1b[2J.",
            "WARN The schedd is down.",
            "INFO The schedd is up.",
            "INFO Recording stopped, because condor-tune received a signal to stop.",
        ];
        assert_eq!(logged.lines().collect::<Vec<_>>(), expected);
    }
}
