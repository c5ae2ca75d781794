//! HTCondor's configuration language, read without running any of a config's commands.
//!
//! Reading a config goes through these modules, from the outside in:
//!
//! - `request` and `sources` decide which files are read, and in what order.
//! - `reader` opens one file or template, and keeps the whole config within limits.
//! - `parser` walks its lines, with the help of `lines`, `branches` and `statement`.
//! - `execute` carries out each statement, and `assignments` stores the result.
//!
//! Values are stored unexpanded. `expand` fills in their macros when a value is asked for.

mod assignments;
mod branches;
mod builtins;
mod condition;
mod execute;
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
mod problem;
mod reader;
mod request;
mod schedds;
mod scope;
mod sources;
mod statement;
mod template;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod unread;
mod unresolved;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use assignments::Definition;
pub use builtins::{Builtins, builtin_names, is_builtin_name};
pub use expand::Expander;
pub use knob_values::{KnobValue, KnobValues};
pub use lines::{LogicalLines, is_list_separator};
pub use locate::{ConfigNotFound, locate, locate_by_default};
pub use origin::{Assignment, Origin};
pub use problem::{Problem, ProblemKind};
pub use reader::FileOverrides;
pub use request::ConfigRequest;
pub use scope::ConfigScope;
pub use statement::{Statement, is_name, parse as parse_statement};
use unread::UnreadSource;
pub use unresolved::{Unresolved, UnresolvedCause};

use crate::htcondor::release::Release;

/// The one file that condor-tune writes. It sorts after the `99_local` names that sites use.
pub const MANAGED_FILE: &str = "zz-condor-tune.conf";

/// Every assignment of one tree of config files, as one HTCondor program sees them.
pub struct Config {
    /// The file that reading started from.
    pub root: PathBuf,
    pub scope: ConfigScope,
    /// The files that were read, in order.
    pub files: Vec<Arc<Path>>,
    /// The directories of `LOCAL_CONFIG_DIR`, in order.
    pub local_dirs: Vec<PathBuf>,
    /// The files that the config names, but that are missing or cannot be read.
    pub missing_files: Vec<PathBuf>,
    /// Whether the root file decided `LOCAL_CONFIG_DIR`, and nothing changed it afterwards.
    pub root_decides_config_dirs: bool,
    pub problems: Vec<Problem>,
    /// The text of each `if`, `elif`, `else`, `endif` and `include` line.
    directives: Vec<String>,
    builtins: Arc<Builtins>,
    /// The definition of each name. The keys are in upper case, and include any prefix.
    definitions: HashMap<String, Definition>,
    unread_sources: Vec<UnreadSource>,
    /// How many assignments have been read, which is also the `order` of the latest.
    assignment_count: usize,
}

impl Config {
    /// Makes a config in which nothing is assigned yet.
    fn empty(root: &Path, scope: ConfigScope, builtins: Arc<Builtins>) -> Self {
        Self {
            root: root.to_owned(),
            scope,
            files: Vec::new(),
            local_dirs: Vec::new(),
            missing_files: Vec::new(),
            root_decides_config_dirs: false,
            problems: Vec::new(),
            directives: Vec::new(),
            builtins,
            definitions: HashMap::new(),
            unread_sources: Vec::new(),
            assignment_count: 0,
        }
    }

    /// Returns the release that defaults are taken from.
    pub fn release(&self) -> Release {
        self.builtins.release_or_newest()
    }

    /// Returns the release of the installed HTCondor. With `--condor-version`, that can differ from
    /// [`Config::release`].
    pub fn installed_release(&self) -> Option<Release> {
        self.builtins.installed_release()
    }

    /// Reads the same files again, as another program would see them or with some of them changed.
    /// It does not ask `condor_config_val` for the files' values.
    pub fn read_again(&self, scope: ConfigScope, overrides: FileOverrides) -> anyhow::Result<Self> {
        let request = ConfigRequest {
            root: &self.root,
            scope,
            builtins: self.builtins.clone(),
            overrides,
        };
        request.read()
    }

    /// Returns HTCondor's own default for `name`, unexpanded, if it is known and not empty.
    pub fn default_of(&self, name: &str) -> Option<&str> {
        match self.builtins.raw_default(name, self) {
            Ok(Some(default)) if !default.is_empty() => Some(default),
            _ => None,
        }
    }

    /// Returns the expanded value of `name`. Empty counts as undefined, as it does for HTCondor.
    pub fn value(&self, name: &str) -> Result<Option<String>, Unresolved> {
        Expander::new(self).value(name)
    }

    /// Returns the value that `name` has if no unread source changes it. That is good enough for
    /// finding files and programs, but not for showing to the user.
    pub fn best_guess(&self, name: &str) -> Option<String> {
        Expander::best_guess(self).value(name).ok().flatten()
    }

    /// Returns the items of a list such as `DAEMON_LIST`, in upper case. Like any best guess, it
    /// ignores unread sources.
    pub fn list(&self, name: &str) -> Vec<String> {
        let text = self
            .best_guess(name)
            .unwrap_or_default()
            .to_ascii_uppercase();
        text.split([',', ' ', '\t', '\n'])
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect()
    }

    /// Says whether HTCondor would read a file at `path` as config. `resolve` follows symbolic
    /// links.
    pub fn would_read(&self, path: &Path, resolve: impl Fn(&Path) -> PathBuf) -> bool {
        let path = resolve(path);
        let is_parent = |dir: &Path| path.parent() == Some(resolve(dir).as_path());
        let is_same = |file: &Path| resolve(file) == path;

        self.local_dirs.iter().any(|dir| is_parent(dir))
            || self.files.iter().any(|file| is_same(file))
            || self.missing_files.iter().any(|file| is_same(file))
    }

    /// Returns the first problem that stops HTCondor from reading this config.
    pub fn fatal_problem(&self) -> Option<&Problem> {
        self.problems
            .iter()
            .find(|problem| problem.kind == ProblemKind::Fatal)
    }
}
