//! The placeholders that replace the names of users, hosts and files in a redacted recording.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use crate::htcondor::Counters;
use crate::htcondor::handler::HandlerKind;
use crate::os::host::Fact;
use crate::os::host::mounts::Mount;

/// What replaces free text, such as a line of a log.
pub const REDACTED: &str = "(redacted)";

/// The programs whose names are not replaced.
const HTCONDOR_PROGRAMS: [&str; 5] = [
    "condor_submit",
    "condor_q",
    "condor_dagman",
    "condor_shadow",
    "condor_schedd",
];

/// The devices whose names are not replaced, because they show that a filesystem is in memory.
const MEMORY_DEVICES: [&str; 2] = ["/dev/ram", "/dev/zram"];

/// Gives out placeholders, such as `user1` for a user and `/p1/p2` for a path.
///
/// The same name always gets the same placeholder, so files that share a directory or an owner
/// still do.
#[derive(Default)]
pub struct Placeholders {
    users: HashMap<String, usize>,
    path_components: HashMap<String, usize>,
}

impl Placeholders {
    /// Returns the placeholder for a user. `ada` and `ada@example.org` get the same one.
    pub fn user(&mut self, name: &str) -> String {
        let without_domain = name.split('@').next().unwrap_or(name);
        format!("user{}", number_of(without_domain, &mut self.users))
    }

    /// Returns the placeholder for a path or any other name. Only its slashes remain.
    pub fn path_text(&mut self, path: &str) -> String {
        let mut components = Vec::new();
        for component in path.split('/') {
            if component.is_empty() {
                components.push(String::new());
            } else {
                let number = number_of(component, &mut self.path_components);
                components.push(format!("p{number}"));
            }
        }
        components.join("/")
    }

    pub fn path(&mut self, path: &Path) -> PathBuf {
        self.path_text(&path.to_string_lossy()).into()
    }

    /// Returns the placeholder for a program. Those in [`HTCONDOR_PROGRAMS`] keep their names.
    pub fn program(&mut self, name: &str) -> String {
        if HTCONDOR_PROGRAMS.contains(&name) {
            name.to_owned()
        } else {
            self.path_text(name)
        }
    }

    pub fn redact_optional_user(&mut self, name: &mut Option<String>) {
        if let Some(name) = name {
            *name = self.user(name);
        }
    }

    /// Replaces the keys of a map whose keys are users without a domain.
    pub fn redact_user_keys<T>(&mut self, by_user: &mut BTreeMap<String, T>) {
        for (user, value) in std::mem::take(by_user) {
            by_user.insert(self.user(&user), value);
        }
    }

    pub fn redact_optional_path(&mut self, path: &mut Option<String>) {
        if let Some(path) = path {
            *path = self.path_text(path);
        }
    }

    /// Replaces the names of the schedd and its users, and drops handlers that may name a peer.
    pub fn redact_counters(&mut self, counters: &mut Counters) {
        counters.name = "schedd".to_owned();

        if let Some(users) = &mut counters.users {
            for (user, seconds) in std::mem::take(users) {
                *users.entry(self.user(&user)).or_default() += seconds;
            }
        }

        counters.handlers.retain(|name, _| is_generic_handler(name));
    }

    /// Replaces a mount's point and its source, which is a device or a server and its export.
    pub fn redact_mount(&mut self, mount: &mut Mount) {
        mount.point = self.path(&mount.point);

        // A FUSE program can choose any name for its filesystem type.
        if mount.fs_type.starts_with("fuse.") && !mount.is_on_the_network() {
            mount.fs_type = "fuse".to_owned();
        }

        if let Some((server, export)) = mount.source.split_once(":/") {
            let server = self.path_text(server);
            let export = self.path_text(export);
            mount.source = format!("{server}:/{export}");
        } else if !is_memory_device(&mount.source) {
            mount.source = self.path_text(&mount.source);
        }
    }
}

/// Replaces the reason why a part is unavailable, because it may quote a path or a name.
///
/// Only the fact that the part needs root is kept.
pub fn redact_reason<T>(fact: &mut Fact<T>) {
    let Err(reason) = fact else {
        return;
    };
    let replacement = if reason.contains("needs root") {
        "needs root"
    } else {
        "the reason was redacted"
    };
    *reason = replacement.to_owned();
}

/// Returns the number of `name`. A new name gets the next free number, starting at 1.
fn number_of(name: &str, numbers: &mut HashMap<String, usize>) -> usize {
    let next = numbers.len() + 1;
    *numbers.entry(name.to_owned()).or_insert(next)
}

/// Tells whether a handler's name is the same at every site. The name of a socket's handler can
/// contain its peer's name or address.
fn is_generic_handler(name: &str) -> bool {
    match HandlerKind::of(name) {
        Some(HandlerKind::Command) => true,
        Some(HandlerKind::Timer) => !name.contains(char::is_numeric),
        _ => false,
    }
}

fn is_memory_device(source: &str) -> bool {
    MEMORY_DEVICES
        .iter()
        .any(|device| source.starts_with(device))
}
