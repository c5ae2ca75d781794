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
mod checkout;
mod condition;
mod execute;
mod expand;
mod functions;
mod ingredients;
mod knob_values;
mod lines;
mod locate;
mod macros;
pub mod markup;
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
pub use checkout::Checkout;
pub use expand::Expander;
pub use knob_values::{KnobValue, KnobValues};
pub use lines::{LogicalLines, is_list_separator};
pub use locate::{ConfigNotFound, locate, locate_by_default, locate_in};
pub use origin::{Assignment, Origin};
pub use problem::{Problem, ProblemKind};
pub use reader::FileOverrides;
pub use request::ConfigRequest;
pub use scope::ConfigScope;
pub use statement::{Statement, is_name, parse as parse_statement};
pub use unread::{UnreadKind, UnreadSource};
pub use unresolved::{Unresolved, UnresolvedCause};

use crate::htcondor::release::Release;
use crate::os::files;

/// The one file that condor-tune writes. It sorts after the `99_local` names that sites use.
pub const MANAGED_FILE: &str = "zz-condor-tune.conf";

/// Every assignment of one tree of config files, as one HTCondor program sees them.
pub struct Config {
    /// The file that reading started from. Like all paths here, it is where the file is on this
    /// host.
    pub root: PathBuf,
    /// The directory below which the files were looked for, if that is not `/`.
    pub checkout: Option<Checkout>,
    /// The root file as it was asked for: in a checkout, where it would be installed.
    installed_root: PathBuf,
    /// A directory that `$(CONFIG_ROOT)` stands for once the files have been read.
    pretended_dir: Option<PathBuf>,
    /// Whether the root file is the output of `condor_config_val -dump`.
    pub is_a_dump: bool,
    pub scope: ConfigScope,
    /// The files that were read, in order.
    pub files: Vec<Arc<Path>>,
    /// The directories of `LOCAL_CONFIG_DIR`, in order.
    pub local_dirs: Vec<PathBuf>,
    /// The files that the config names, but that are missing or cannot be read.
    pub missing_files: Vec<PathBuf>,
    /// Those of `local_dirs` that do not exist.
    pub missing_dirs: Vec<PathBuf>,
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
    fn empty(request: &ConfigRequest) -> Self {
        let checkout = request.checkout.clone();
        Self {
            root: find_in(checkout.as_ref(), request.root),
            checkout,
            installed_root: request.root.to_owned(),
            pretended_dir: None,
            is_a_dump: false,
            scope: request.scope.clone(),
            files: Vec::new(),
            local_dirs: Vec::new(),
            missing_files: Vec::new(),
            missing_dirs: Vec::new(),
            root_decides_config_dirs: false,
            problems: Vec::new(),
            directives: Vec::new(),
            builtins: request.builtins.clone(),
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
            root: &self.installed_root,
            checkout: self.checkout.clone(),
            scope,
            builtins: self.builtins.clone(),
            overrides,
        };
        let mut config = request.read()?;
        if let Some(dir) = &self.pretended_dir {
            config.pretend_to_be_in(dir);
        }
        Ok(config)
    }

    /// Makes `$(CONFIG_ROOT)` the same as in `other`. Two copies of one config then have the same
    /// values, although they are in different directories.
    pub fn pretend_to_be_beside(&mut self, other: &Self) {
        self.pretend_to_be_in(files::directory_of(&other.installed_root));
    }

    fn pretend_to_be_in(&mut self, dir: &Path) {
        self.set_detected("CONFIG_ROOT", &dir.to_string_lossy());
        self.pretended_dir = Some(dir.to_owned());
    }

    /// Returns where this host has the file that the config calls `path`.
    pub fn on_this_host(&self, path: &Path) -> PathBuf {
        find_in(self.checkout.as_ref(), path)
    }

    /// Says whether the config was read without an installed HTCondor, and so may be another
    /// host's.
    pub fn is_offline(&self) -> bool {
        self.builtins.is_offline()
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

    /// Says whether the list `name` has `item`, which is in upper case. A `+` before it is ignored.
    pub fn lists(&self, name: &str, item: &str) -> bool {
        self.list(name)
            .iter()
            .any(|listed| listed.trim_start_matches('+') == item)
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

fn find_in(checkout: Option<&Checkout>, path: &Path) -> PathBuf {
    match checkout {
        Some(checkout) => checkout.find(path),
        None => path.to_owned(),
    }
}
