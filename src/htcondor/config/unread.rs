//! The parts of a config that condor-tune could not read, and the values that they leave in doubt.

use std::mem;

use super::{Config, Origin, Unresolved, UnresolvedCause, builtins};
use crate::htcondor::{DumpEntry, knob};

/// A command, file or template that was not read. It may have changed anything that was set before
/// it.
pub struct UnreadSource {
    /// How many assignments came before it.
    assignments_before: usize,
    kind: UnreadKind,
    /// A phrase that names the source, and says why it was not read.
    description: String,
}

/// Why a source was not read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnreadKind {
    /// HTCondor's tools can read it, but condor-tune cannot. A command's output is an example.
    NeedsTools,
    /// Only the daemons have permission to read it.
    PermissionDenied,
    /// It is a template whose text is not available.
    Template,
}

impl UnreadSource {
    fn can_set(&self, name: &str) -> bool {
        self.kind != UnreadKind::Template || builtins::templates_can_set(name)
    }
}

impl Config {
    /// Describes the sources that were not read, which explain why some values are unresolved.
    pub fn unread_sources(&self) -> impl Iterator<Item = &str> {
        self.unread_sources
            .iter()
            .map(|source| source.description.as_str())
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
                let reason = format!("it may be set by {}", source.description);
                return Err(Unresolved::unknown(reason));
            }
        }
        Ok(())
    }

    /// Records that a source at the current point of reading was not read.
    pub(super) fn add_unread(&mut self, kind: UnreadKind, description: String) {
        // Only the latest of a kind decides anything, and every lookup walks this list.
        self.unread_sources.retain(|source| source.kind != kind);
        self.unread_sources.push(UnreadSource {
            assignments_before: self.assignment_count,
            kind,
            description,
        });
    }
}
