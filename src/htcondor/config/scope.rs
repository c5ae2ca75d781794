//! Which program a config is read for, and so which prefixed names apply.

/// The program that a config is read for. A name with this program's prefix, such as
/// `SCHEDD.SPOOL`, overrides the plain name.
#[derive(Clone, Debug)]
pub struct ConfigScope {
    /// The kind of program, such as `SCHEDD` or `SHADOW`.
    pub subsystem: &'static str,
    /// The `-local-name` that tells one daemon from others of its kind.
    pub local_name: Option<String>,
}

impl ConfigScope {
    pub fn schedd(local_name: Option<String>) -> Self {
        Self {
            subsystem: "SCHEDD",
            local_name,
        }
    }

    /// Says whether this program reads `name`, which is so unless it has another program's prefix.
    pub fn reads(&self, name: &str) -> bool {
        match name.split_once('.') {
            Some((prefix, _)) => self.has_prefix(prefix),
            None => true,
        }
    }

    /// Lists the names that can set `name` for this program, in upper case. Each overrides those
    /// after it.
    pub fn keys(&self, name: &str) -> impl Iterator<Item = String> {
        let prefixed = self
            .prefixes()
            .map(move |prefix| format!("{prefix}.{name}"));
        prefixed.chain([name.to_owned()]).map(|mut key| {
            key.make_ascii_uppercase();
            key
        })
    }

    /// Returns `name` without its prefix, if it has one of this program's prefixes.
    pub(super) fn strip_own_prefix<'a>(&self, name: &'a str) -> Option<&'a str> {
        let (prefix, rest) = name.split_once('.')?;
        self.has_prefix(prefix).then_some(rest)
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        self.prefixes().any(|own| own.eq_ignore_ascii_case(prefix))
    }

    /// Lists this program's prefixes: first the local name, if any, and then the subsystem.
    fn prefixes(&self) -> impl Iterator<Item = &str> {
        let local_name = self.local_name.as_deref();
        local_name.into_iter().chain([self.subsystem])
    }
}
