//! HTCondor's configuration language, read without running any of a config's commands.

mod branches;
mod builtins;
mod condition;
mod expand;
mod functions;
mod knob_values;
mod lines;
mod locate;
mod macros;
mod origin;
mod parser;
mod path_parts;
mod printf;
mod schedds;
mod sources;
mod statement;
mod template;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use builtins::{Builtins, builtin_names, is_builtin_name};
pub use expand::{Cause, Expander, Unresolved};
pub use knob_values::{KnobValue, KnobValues};
pub use locate::{NotFound, locate, locate_by_default};
pub use origin::{Assignment, Origin, Problem, ProblemKind};
pub use sources::{Pretend, Request};
pub use statement::is_name;

use crate::htcondor::release::Release;
use crate::htcondor::{Dumped, knob};

/// The one file that condor-tune writes. It sorts after the `99_local` names that sites use.
pub const MANAGED_FILE: &str = "zz-condor-tune.conf";

/// Whose view of the config this is: prefixed names that match it win.
#[derive(Clone, Debug)]
pub struct Scope {
    pub subsystem: &'static str,
    pub local_name: Option<String>,
}

impl Scope {
    pub fn schedd(local_name: Option<String>) -> Self {
        Self {
            subsystem: "SCHEDD",
            local_name,
        }
    }

    /// Whether a line of this name, with its prefix, speaks to this program.
    pub fn heeds(&self, name: &str) -> bool {
        name.split_once('.')
            .is_none_or(|(prefix, _)| self.prefixes().any(|own| own.eq_ignore_ascii_case(prefix)))
    }

    fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.local_name
            .as_deref()
            .into_iter()
            .chain([self.subsystem])
    }

    /// The keys that can answer for `name`, the strongest first.
    pub fn keys(&self, name: &str) -> impl Iterator<Item = String> {
        let prefixed = self
            .prefixes()
            .map(move |prefix| format!("{prefix}.{name}"));
        prefixed.chain([name.to_owned()]).map(|mut key| {
            key.make_ascii_uppercase();
            key
        })
    }
}

/// Every assignment of one tree of config files.
pub struct Config {
    pub root: PathBuf,
    pub scope: Scope,
    /// The files that were read, in order.
    pub files: Vec<Arc<Path>>,
    /// The folders of LOCAL_CONFIG_DIR, in order.
    pub folders: Vec<PathBuf>,
    /// Files that would be read if they existed.
    pub absent: Vec<PathBuf>,
    /// The root file decided LOCAL_CONFIG_DIR, and nothing changed it afterwards.
    pub folders_are_settled: bool,
    pub problems: Vec<Problem>,
    /// Statements that are not assignments.
    directives: Vec<String>,
    builtins: Arc<Builtins>,
    entries: HashMap<String, Entry>,
    blind_spots: Vec<BlindSpot>,
    assigned: usize,
}

/// One name, in upper case and with its prefix.
struct Entry {
    /// With references to itself filled in, and others still to be expanded.
    raw: Result<String, Unresolved>,
    assignments: Vec<Assignment>,
}

/// A source that was not read, and that may have changed what was set before it.
struct BlindSpot {
    after: usize,
    kind: Unread,
    reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unread {
    /// HTCondor's tools can read it, and we cannot.
    Source,
    /// Only the daemons can read it.
    Forbidden,
    Template,
}

impl Config {
    /// The release that defaults are taken from.
    pub fn release(&self) -> Release {
        self.builtins.release_or_newest()
    }

    /// The same files by our own reader alone: as another program would see them, or with some of
    /// them changed.
    pub fn read_again(&self, scope: Scope, pretend: Pretend) -> anyhow::Result<Self> {
        Request {
            root: &self.root,
            scope,
            builtins: self.builtins.clone(),
            pretend,
        }
        .read()
    }

    /// HTCondor's own default, unexpanded.
    pub fn default_of(&self, name: &str) -> Option<&str> {
        self.builtins
            .raw(name, self)
            .ok()
            .flatten()
            .filter(|default| !default.is_empty())
    }

    /// The expanded value. Empty counts as undefined, as it does for HTCondor.
    pub fn value(&self, name: &str) -> Result<Option<String>, Unresolved> {
        Expander::new(self).value(name)
    }

    /// The value if unread sources left it alone: good for finding things, not for showing.
    pub fn likely(&self, name: &str) -> Option<String> {
        Expander::hopeful(self).value(name).ok().flatten()
    }

    /// The items of a list such as DAEMON_LIST, in upper case.
    pub fn list(&self, name: &str) -> Vec<String> {
        let text = self.likely(name).unwrap_or_default().to_ascii_uppercase();
        text.split([',', ' ', '\t', '\n'])
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect()
    }

    /// Whether HTCondor would read a file at `path`. `real` follows links.
    pub fn would_read(&self, path: &Path, real: impl Fn(&Path) -> PathBuf) -> bool {
        let (path, mut sources) = (
            real(path),
            self.files
                .iter()
                .map(|file| &**file)
                .chain(self.absent.iter().map(PathBuf::as_path)),
        );
        self.folders
            .iter()
            .any(|folder| Some(&*real(folder)) == path.parent())
            || sources.any(|source| real(source) == path)
    }

    /// The assignment that gives `name` its value.
    pub fn winner(&self, name: &str) -> Option<&Assignment> {
        self.entry(name)?.assignments.last()
    }

    /// Every assignment that competes for `name`, from the weakest to the winner.
    pub fn contenders(&self, name: &str) -> Vec<&Assignment> {
        let entries: Vec<_> = self
            .scope
            .keys(name)
            .filter_map(|key| self.entries.get(&key))
            .collect();
        entries
            .into_iter()
            .rev()
            .flat_map(|entry| &entry.assignments)
            .collect()
    }

    /// The last assignment to each name, in the order of reading.
    pub fn last_assignments(&self) -> Vec<&Assignment> {
        let mut last: Vec<_> = self
            .entries
            .values()
            .filter_map(|entry| entry.assignments.last())
            .collect();
        last.sort_by_key(|assignment| assignment.order);
        last
    }

    /// Every word in a condition, an include or the value of another name, in upper case.
    pub fn mentioned_names(&self) -> HashSet<String> {
        let assignments = self.entries.values().flat_map(|entry| &entry.assignments);
        let in_values = assignments.flat_map(|assignment| {
            statement::words(&assignment.text)
                .filter(|word| !word.eq_ignore_ascii_case(&assignment.name))
        });
        in_values
            .chain(
                self.directives
                    .iter()
                    .flat_map(|text| statement::words(text)),
            )
            .map(str::to_ascii_uppercase)
            .collect()
    }

    /// The names, in upper case and with their prefixes, whose value refers to the macro `name`.
    pub fn names_built_from(&self, name: &str) -> Vec<String> {
        let refers = |raw: &String| {
            raw.contains('$') && statement::words(raw).any(|word| word.eq_ignore_ascii_case(name))
        };
        let users = self
            .entries
            .iter()
            .filter(|(_, entry)| entry.raw.as_ref().is_ok_and(refers));
        users.map(|(user, _)| user.clone()).collect()
    }

    /// The release of the installed HTCondor, which need not be the one judged for.
    pub fn installed_release(&self) -> Option<Release> {
        self.builtins.installed_release()
    }

    /// The first thing that stops HTCondor from reading this config.
    pub fn fatal_problem(&self) -> Option<&Problem> {
        self.problems
            .iter()
            .find(|problem| problem.kind == ProblemKind::Fatal)
    }

    /// Why some values are unresolved.
    pub fn unread_sources(&self) -> impl Iterator<Item = &str> {
        self.blind_spots.iter().map(|spot| spot.reason.as_str())
    }

    /// Whether HTCondor's own tool would see something that we did not.
    pub fn needs_second_opinion(&self) -> bool {
        self.blind_spots
            .iter()
            .any(|spot| spot.kind == Unread::Source)
            || [knob::SPOOL, knob::JOB_QUEUE_LOG, knob::LOG]
                .iter()
                .any(|name| {
                    self.value(name)
                        .is_err_and(|why| why.cause == Cause::Unknown)
                })
    }

    /// Takes HTCondor's own reading of the same tree wherever it differs from ours.
    pub fn adopt(&mut self, dump: Vec<Dumped>) {
        let mut ours = std::mem::take(&mut self.entries);
        for theirs in dump {
            let key = theirs.name.to_ascii_uppercase();
            let origin = Origin::from_htcondor(&theirs.source);
            if let Some(entry) = ours.remove(&key) {
                let agrees = entry.raw.as_ref().is_ok_and(|raw| *raw == theirs.raw);
                self.entries.insert(key, entry);
                if agrees {
                    continue;
                }
            } else if origin == Origin::Default || builtins::belongs_to_a_process(&key) {
                continue;
            }
            self.assign(
                &theirs.name,
                &format!("{} = {}", theirs.name, theirs.raw),
                Ok(theirs.raw),
                origin,
            );
        }
        self.blind_spots
            .retain(|spot| spot.kind == Unread::Forbidden);
        self.blind_spots
            .iter_mut()
            .for_each(|spot| spot.after = self.assigned);
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.scope.keys(name).find_map(|key| self.entries.get(&key))
    }

    /// The unexpanded text behind `$(name)`.
    fn raw(&self, name: &str) -> Result<Option<&str>, Unresolved> {
        match self.entry(name) {
            Some(entry) => entry
                .raw
                .as_ref()
                .map(|raw| Some(raw.as_str()))
                .map_err(Clone::clone),
            None => self.builtins.raw(name, self),
        }
    }

    /// Fails if an unread source came after the last word on `name`.
    fn vouch_for(&self, name: &str) -> Result<(), Unresolved> {
        if self.blind_spots.is_empty() {
            return Ok(());
        }
        let order = self.winner(name).map_or(0, |winner| winner.order);
        let hides =
            |spot: &&BlindSpot| spot.kind != Unread::Template || builtins::templates_can_set(name);
        match self
            .blind_spots
            .iter()
            .rev()
            .take_while(|spot| spot.after >= order)
            .find(hides)
        {
            Some(spot) => Err(Unresolved::unknown(format!(
                "it may be set by {}",
                spot.reason
            ))),
            None => Ok(()),
        }
    }

    /// A first assignment of `TRUE` over a default of `true` leaves the default's spelling.
    fn spelt_as_default(&self, name: &str, raw: String) -> String {
        let default = (knob::is_truth(&raw)
            && !self.entries.contains_key(&name.to_ascii_uppercase()))
        .then(|| self.builtins.raw(knob::base_name(name), self));
        default
            .and_then(Result::ok)
            .flatten()
            .filter(|default| default.eq_ignore_ascii_case(&raw))
            .map(str::to_owned)
            .unwrap_or(raw)
    }

    fn assign(&mut self, name: &str, text: &str, raw: Result<String, Unresolved>, origin: Origin) {
        self.assigned += 1;
        let assignment = Assignment {
            name: name.to_owned(),
            text: text.to_owned(),
            origin,
            order: self.assigned,
        };
        let blank = || Entry {
            raw: Ok(String::new()),
            assignments: Vec::with_capacity(1),
        };
        let entry = self
            .entries
            .entry(name.to_ascii_uppercase())
            .or_insert_with(blank);
        entry.raw = raw;
        entry.assignments.push(assignment);
    }

    fn note_unread(&mut self, kind: Unread, reason: String) {
        // Only the latest of a kind decides anything, and lookups walk this list.
        self.blind_spots.retain(|spot| spot.kind != kind);
        self.blind_spots.push(BlindSpot {
            after: self.assigned,
            kind,
            reason,
        });
    }
}
