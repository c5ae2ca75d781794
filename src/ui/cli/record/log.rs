//! The service log of `record`: one line on standard error for each event, and none for a sample.
//!
//! Nothing is logged until [`init`] is called, so the other commands have no such log.

use std::fs::Metadata;
use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, io};

use tracing::{Event, Subscriber, error, info, warn};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter};
use tracing_subscriber::registry::LookupSpan;

use crate::measure::sample::{Sample, ScheddState};
use crate::os;
use crate::os::{files, text, units};

/// Whether each line has the local time after its level.
#[derive(Clone, Copy, PartialEq)]
pub enum Timestamps {
    On,
    Off,
}

/// Turns the log on. Lines get a time stamp only on a terminal, since journald adds its own.
pub fn init() {
    let timestamps = if io::stderr().is_terminal() {
        Timestamps::On
    } else {
        Timestamps::Off
    };
    // This fails only if the log is on already.
    let _ = tracing::subscriber::set_global_default(subscriber(io::stderr, timestamps));
}

/// Builds the subscriber that writes the log's lines to `writer`.
pub fn subscriber<W>(writer: W, timestamps: Timestamps) -> impl Subscriber + Send + Sync
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    tracing_subscriber::fmt()
        // Reporting a failed write would panic if standard error is closed, and end the recording.
        .log_internal_errors(false)
        .event_format(LineFormat { timestamps })
        .with_writer(writer)
        .finish()
}

/// Formats an event as one printable line that starts with its level.
struct LineFormat {
    timestamps: Timestamps,
}

impl<S, N> FormatEvent<S, N> for LineFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        write!(line, "{} ", event.metadata().level())?;
        if self.timestamps == Timestamps::On {
            write!(line, "{} ", units::local_time(os::now()))?;
        }

        // Paths and the output of HTCondor's tools can hold line breaks and escape sequences.
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        writeln!(line, "{}", text::printable(&message))
    }
}

/// Logs that recording has started. `limits` is a sentence on how much is kept, or is empty.
pub fn started(path: &Path, interval: Duration, limits: &str) {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let interval = units::seconds(interval.as_secs_f64());
    let line = format!(
        "Recording to {}, with a sample every {interval}. {limits}",
        path.display()
    );
    info!("{}", line.trim_end());
}

pub fn clock_stepped(seconds: f64) {
    let direction = if seconds < 0.0 { "back" } else { "ahead" };
    warn!(
        "The clock was set {direction} by {}. Later samples have the new time.",
        units::age(seconds.abs())
    );
}

pub fn stopped_after_duration() {
    info!("Recording stopped, because the time given with --duration has passed.");
}

pub fn stopped_by_signal() {
    info!("Recording stopped, because condor-tune received a signal to stop.");
}

pub fn stopped_by_error(cause: &anyhow::Error) {
    error!(
        "Recording stopped: {}",
        text::sentence(&format!("{cause:#}"))
    );
}

/// Logs that the watchdog ends the process, because a filesystem does not answer.
pub fn stopped_by_hang(hang: &impl fmt::Display) {
    error!("Recording stopped: {}", text::sentence(&hang.to_string()));
}

/// Logs the schedd's first state, and each change of it.
#[derive(Default)]
pub struct StateLog {
    last_state: Option<ScheddState>,
}

impl StateLog {
    pub fn log_if_changed(&mut self, sample: &Sample) {
        if self.last_state == Some(sample.state) {
            return;
        }
        self.last_state = Some(sample.state);

        let ending = match &sample.trouble {
            Some(trouble) => format!(": {}", text::sentence(trouble)),
            None => ".".to_owned(),
        };
        match sample.state {
            ScheddState::Ok => info!("The schedd is up."),
            ScheddState::Unresponsive => warn!("The schedd is not answering{ending}"),
            ScheddState::Down => warn!("The schedd is down{ending}"),
        }
    }
}

/// Logs what became of the file at a path when a rotating recording was opened there. It follows
/// the file by its inode, so it reports the name that the file really has now.
pub struct RotationLog<'a> {
    path: &'a Path,
    size_limit: u64,
    /// The file that was at the path before, if there was one.
    old_file: Option<Metadata>,
}

impl<'a> RotationLog<'a> {
    /// Notes which file is at `path` now.
    pub fn before_opening(path: &'a Path, size_limit: u64) -> Self {
        Self {
            path,
            size_limit,
            old_file: path.symlink_metadata().ok(),
        }
    }

    /// Logs that the old file was rotated or set aside, unless it is still at its path.
    pub fn log_if_renamed(self) {
        let Some(old_file) = &self.old_file else {
            return;
        };
        let Some(new_path) = path_after_rename(self.path, old_file) else {
            return;
        };

        let old_path = self.path.display();
        let new_path = new_path.display();
        if old_file.len() >= self.size_limit {
            info!("{old_path} was full, and is now {new_path}.");
        } else {
            warn!(
                "Could not append to {old_path}, so it was renamed to {new_path}. The file is \
                 damaged, has another format or has timestamps in the future. Delete it when you \
                 no longer need it."
            );
        }
    }
}

/// Finds the file that was at `old_path`, if it has since got a suffix to its name.
fn path_after_rename(old_path: &Path, file: &Metadata) -> Option<PathBuf> {
    if is_at(old_path, file) {
        return None;
    }

    let old_name = old_path.file_name()?.as_encoded_bytes();
    for entry in fs::read_dir(files::directory_of(old_path)).ok()?.flatten() {
        let name = entry.file_name();
        let path = old_path.with_file_name(&name);
        if name.as_encoded_bytes().starts_with(old_name) && is_at(&path, file) {
            return Some(path);
        }
    }
    None
}

/// Whether `path` names the file that has the metadata `file`.
fn is_at(path: &Path, file: &Metadata) -> bool {
    path.symlink_metadata()
        .is_ok_and(|found| found.dev() == file.dev() && found.ino() == file.ino())
}
