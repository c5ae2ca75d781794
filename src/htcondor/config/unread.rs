//! The parts of a config that condor-tune could not read, and the values that they leave in doubt.

use std::{fmt, mem};

use super::{Config, Origin, Unresolved, UnresolvedCause, builtins};
use crate::htcondor::{DumpEntry, knob};

/// Every lookup walks the list of unread sources, so it must stay short.
const MAX_LISTED: usize = 100;

/// A command, file or template that was not read. It may have changed anything that was set before
/// it.
pub struct UnreadSource {
    /// How many assignments came before it.
    assignments_before: usize,
    pub kind: UnreadKind,
    /// A phrase that names the source.
    pub name: String,
    /// Why it was not read, as a clause.
    pub reason: String,
    /// The statement that asks for the source, if there is one.
    pub origin: Option<Origin>,
}

/// Why a source was not read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnreadKind {
    /// HTCondor's tools can read it, but condor-tune cannot. A command's output is an example.
    NeedsTools,
    /// Only the daemons have permission to read it.
    PermissionDenied,
    /// The template of this name is not available, but it is known which names it can set.
    KnownTemplate(&'static str),
    /// Nothing is known of the template. It may be a misspelling of the one that is named here.
    UnknownTemplate(Option<&'static str>),
}

impl UnreadSource {
    pub(super) fn new(kind: UnreadKind, name: String, reason: impl fmt::Display) -> Self {
        Self {
            assignments_before: 0,
            kind,
            name,
            reason: reason.to_string(),
            origin: None,
        }
    }

    pub(super) fn at(mut self, origin: Origin) -> Self {
        self.origin = Some(origin);
        self
    }

    pub fn can_set(&self, name: &str) -> bool {
        match self.kind {
            UnreadKind::NeedsTools | UnreadKind::PermissionDenied => true,
            UnreadKind::KnownTemplate(template) => builtins::template_can_set(template, name),
            UnreadKind::UnknownTemplate(_) => builtins::templates_can_set(name),
        }
    }
}

impl fmt::Display for UnreadSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)?;
        if let Some(origin) = &self.origin {
            write!(out, " at {origin}")?;
        }
        write!(out, " ({})", self.reason)
    }
}

impl Config {
    /// Returns the sources that were not read, which explain why some values are unresolved.
    pub fn unread_sources(&self) -> &[UnreadSource] {
        &self.unread_sources
    }

    /// Says whether `condor_config_val` would see something that condor-tune's own reader did not.
    pub fn needs_dump(&self) -> bool {
        let needs_tools = |source: &UnreadSource| source.kind == UnreadKind::NeedsTools;
        if self.unread_sources.iter().any(needs_tools) {
            return true;
        }

        let is_unknown = |name: &str| {
            self.value(name)
                .is_err_and(|error| error.cause == UnresolvedCause::Unknown)
        };
        is_unknown(&knob::SPOOL) || is_unknown(&knob::JOB_QUEUE_LOG) || is_unknown(&knob::LOG)
    }

    /// Takes the values from a `condor_config_val` dump of the same config, wherever they differ
    /// from those that condor-tune read. A name that the dump lacks is removed.
    pub fn merge_dump(&mut self, dump: Vec<DumpEntry>) {
        let mut own_definitions = mem::take(&mut self.definitions);
        for dumped in dump {
            let key = dumped.name.to_ascii_uppercase();
            let origin = Origin::from_dump(&dumped.source);

            if let Some(definition) = own_definitions.remove(&key) {
                let agrees = definition.raw.as_ref().is_ok_and(|raw| *raw == dumped.raw);
                self.definitions.insert(key, definition);
                if agrees {
                    continue;
                }
            } else if origin == Origin::Default || builtins::differs_by_process(&key) {
                continue;
            }

            let text = format!("{} = {}", dumped.name, dumped.raw);
            self.assign(&dumped.name, &text, Ok(dumped.raw), origin);
        }

        // The tool has no more permissions than condor-tune, so those sources are still unread.
        self.unread_sources
            .retain(|source| source.kind == UnreadKind::PermissionDenied);
        for source in &mut self.unread_sources {
            source.assignments_before = self.assignment_count;
        }
    }

    /// Fails if an unread source may have set `name` after its last assignment.
    pub(super) fn check_unread_sources(&self, name: &str) -> Result<(), Unresolved> {
        if self.unread_sources.is_empty() {
            return Ok(());
        }

        let last_assigned = self
            .winning_assignment(name)
            .map_or(0, |winner| winner.order);
        for source in self.unread_sources.iter().rev() {
            if source.assignments_before < last_assigned {
                break;
            }
            if source.can_set(name) {
                let reason = format!("it may be set by {source}");
                return Err(Unresolved::unknown(reason));
            }
        }
        Ok(())
    }

    /// Records that a source at the current point of reading was not read.
    pub(super) fn add_unread(&mut self, mut source: UnreadSource) {
        // Of a source that comes up again, and of each kind in a flood, the latest decides.
        let is_full = self.unread_sources.len() >= MAX_LISTED;
        self.unread_sources.retain(|earlier| {
            let is_repeated = earlier.name == source.name && earlier.origin == source.origin;
            earlier.kind != source.kind || !(is_full || is_repeated)
        });

        source.assignments_before = self.assignment_count;
        self.unread_sources.push(source);
    }
}
