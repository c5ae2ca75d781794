//! Records to one file, which may be rotated.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::log::RotationLog;
use crate::htcondor::Counters;
use crate::htcondor::config::KnobValues;
use crate::measure::sample::Redactor;
use crate::measure::sample::recording::{RecordedSample, RecordingLine, RecordingWriter};
use crate::os::units;

/// Writes samples to a file, redacted if that was asked for.
pub struct FileRecorder {
    file: PathBuf,
    /// The size in bytes at which the file is rotated, with `--rotate`.
    size_limit: Option<u64>,
    writer: RecordingWriter,
    redactor: Option<Redactor>,
    /// The knob values that this run last wrote to the current file.
    knob_values: Option<Arc<KnobValues>>,
}

impl FileRecorder {
    /// Opens the file. It must be new, unless there is a size at which to rotate it.
    pub fn create(
        file: &Path,
        size_limit: Option<u64>,
        redactor: Option<Redactor>,
    ) -> Result<Self> {
        let writer = match size_limit {
            Some(size_limit) => open_rotating(file, size_limit)?,
            None => RecordingWriter::create(file)?,
        };
        Ok(Self {
            file: file.to_owned(),
            size_limit,
            writer,
            redactor,
            knob_values: None,
        })
    }

    pub fn add_earlier(&mut self, counters: Vec<Counters>) -> Result<()> {
        self.append(RecordingLine::Earlier(counters))
    }

    pub fn add(&mut self, recorded: RecordedSample) -> Result<()> {
        self.rotate_if_full()?;
        if self.knob_values.as_ref() != Some(&recorded.knob_values) {
            self.append(RecordingLine::Settings(KnobValues::clone(
                &recorded.knob_values,
            )))?;
            self.knob_values = Some(recorded.knob_values);
        }
        self.append(RecordingLine::Sample(Box::new(recorded.sample)))
    }

    fn append(&mut self, mut record: RecordingLine) -> Result<()> {
        if let Some(redactor) = &mut self.redactor {
            redactor.redact(&mut record);
        }
        self.writer.append(&record)
    }

    fn rotate_if_full(&mut self) -> Result<()> {
        if let Some(size_limit) = self.size_limit
            && self.writer.size() >= size_limit
        {
            self.writer = open_rotating(&self.file, size_limit)?;
            // Each file needs the knob values, so that it can be replayed alone.
            self.knob_values = None;
        }
        Ok(())
    }
}

/// Returns the sentence for the log that says when the file is rotated, if it is.
pub fn rotation_note(size_limit: Option<u64>) -> String {
    match size_limit {
        Some(bytes) => format!("The file is rotated at {}.", units::bytes(bytes)),
        None => String::new(),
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

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;
    use crate::measure::sample::{Sample, ScheddState};
    use crate::ui::cli::record::log::{self, StateLog, Timestamps};

    #[test]
    fn the_log_has_one_printable_line_for_each_event() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("new\nline");
        let log_file = dir.path().join("log");
        let subscriber = log::subscriber(fs::File::create(&log_file).unwrap(), Timestamps::Off);

        tracing::subscriber::with_default(subscriber, || {
            log::started(
                &file,
                Duration::from_secs(10),
                &rotation_note(Some(units::MIB)),
            );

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

            log::stopped_by_signal();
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
