//! Questions for `condor_config_val`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{LOCAL_TIMEOUT, Tools, succeed};
use crate::htcondor::{Address, knob};
use crate::os::program;
use crate::os::program::Output;

/// How the tool starts its complaint when the daemon drops the connection.
pub const CUT_OFF: &str = "Can't send";

/// The tool makes a connection to the schedd for each name.
const MAX_ASKED: usize = 1000;

/// Expanded values by name. `None` is undefined.
pub type Values = BTreeMap<String, Option<String>>;

/// One entry of `-verbose` output.
#[derive(Debug, Default, PartialEq)]
pub struct Dumped {
    pub name: String,
    pub raw: String,
    pub source: String,
    pub default: Option<String>,
}

/// The unexpanded lines that differ from HTCondor's defaults, by name in upper case.
#[derive(Debug, Default)]
pub struct Summary {
    pub from_files: BTreeMap<String, String>,
    /// Set by the environment or at run time, which hides what the files say.
    pub hidden: BTreeSet<String>,
}

impl Summary {
    pub fn parse(output: &str) -> Result<Self> {
        let mut summary = Self::default();
        for section in output.split("\n# from ").skip(1) {
            let (source, lines) = section.split_once('\n').unwrap_or((section, ""));
            for Dumped { name, raw, .. } in parse(lines) {
                let name = name.to_ascii_uppercase();
                if source.starts_with('<') {
                    summary.hidden.insert(name);
                } else {
                    // A schedd and the tool space the same line differently.
                    summary
                        .from_files
                        .insert(name, raw.split_whitespace().collect::<Vec<_>>().join(" "));
                }
            }
        }
        ensure!(
            !summary.from_files.is_empty(),
            "condor_config_val -summary lists no lines"
        );
        Ok(summary)
    }
}

impl Tools {
    fn as_schedd(&self) -> Command {
        let mut command = self.command("condor_config_val");
        command.args(["-subsystem", "SCHEDD"]).args(
            self.local_name
                .iter()
                .flat_map(|name| ["-local-name", name]),
        );
        command
    }

    /// A reader of no config at all, which therefore runs no commands.
    fn pristine(&self) -> Command {
        let mut command = Self {
            local_name: None,
            ..self.with_root(Path::new("ONLY_ENV"))
        }
        .as_schedd();
        for (variable, _) in std::env::vars_os() {
            if variable
                .to_string_lossy()
                .to_ascii_uppercase()
                .starts_with("_CONDOR_")
            {
                command.env_remove(variable);
            }
        }
        command
    }

    pub fn defaults(&self) -> Result<Vec<Dumped>> {
        Ok(parse(
            &succeed(
                self.pristine().args(["-dump", "-verbose"]),
                "",
                LOCAL_TIMEOUT,
            )?
            .stdout,
        ))
    }

    /// The text of `CATEGORY:Name`, if there is such a template.
    pub fn template(&self, name: &str) -> Result<Option<String>> {
        let is_plain = |part: &str| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !name.split(':').all(is_plain) {
            return Ok(None);
        }
        let output = program::run(self.pristine().args(["use", name]), "", LOCAL_TIMEOUT)?;
        let mut lines = output.stdout.lines();
        let exists = lines
            .next()
            .is_some_and(|heading| heading.starts_with("use "));
        Ok(exists.then(|| lines.map(|line| format!("{line}\n")).collect()))
    }

    /// Everything that the files say, unexpanded. This runs any commands that they name.
    pub fn dump(&self) -> Result<Vec<Dumped>> {
        Ok(parse(
            &succeed(
                self.as_schedd().args(["-dump", "-verbose"]),
                "",
                LOCAL_TIMEOUT,
            )?
            .stdout,
        ))
    }

    /// What the schedd would read from the files now.
    pub fn values_on_disk(&self, names: &[&str]) -> Result<Values> {
        values(
            names,
            &program::run(
                self.as_schedd().arg("-verbose").args(names),
                "",
                LOCAL_TIMEOUT,
            )?,
        )
    }

    pub fn summary_on_disk(&self) -> Result<Summary> {
        Summary::parse(&succeed(self.as_schedd().arg("-summary"), "", LOCAL_TIMEOUT)?.stdout)
    }

    pub fn running_summary(&self, address: &Address, timeout: Duration) -> Result<Summary> {
        let mut command = self.command("condor_config_val");
        command.args(["-schedd", "-address", address.sinful(), "-summary"]);
        Summary::parse(&succeed(&mut command, "", timeout)?.stdout)
    }

    /// What the schedd read at its last start or reconfig. Of very many names the catalogue's come
    /// first.
    pub fn running_values(
        &self,
        address: &Address,
        names: &[&str],
        timeout: Duration,
    ) -> Result<Values> {
        let mut names = names.to_vec();
        names.sort_by_key(|name| knob::find(name).is_none());
        names.truncate(MAX_ASKED);
        let mut command = self.command("condor_config_val");
        command
            .args(["-schedd", "-address", address.sinful(), "-verbose"])
            .args(&names);
        values(&names, &program::run(&mut command, "", timeout)?)
    }
}

/// The exit status cannot tell an undefined name from a failure, so each name must be accounted
/// for.
fn values(names: &[&str], output: &Output) -> Result<Values> {
    // It goes on to call every name undefined.
    if output
        .stderr
        .lines()
        .any(|line| line.starts_with(CUT_OFF) || line.starts_with("Can't receive"))
    {
        bail!("condor_config_val failed: {}", output.complaint());
    }
    // The tool shows a name with the prefix of the line that wins.
    let unprefixed = |shown: &str| {
        shown
            .split_once('.')
            .map_or(shown, |(_, base)| base)
            .to_ascii_uppercase()
    };
    let spellings = |shown: &str| [shown.to_ascii_uppercase(), unprefixed(shown)];
    let mut printed = HashMap::new();
    for entry in parse(&output.stdout) {
        for spelling in spellings(&entry.name) {
            printed.entry(spelling).or_insert_with(|| entry.raw.clone());
        }
    }
    let lines = output.stderr.lines().chain(output.stdout.lines());
    let undefined: HashSet<String> = lines
        .filter_map(|line| line.strip_prefix("Not defined: "))
        .flat_map(spellings)
        .collect();
    let mut values = Values::new();
    for name in names {
        let key = name.to_ascii_uppercase();
        let value = printed.get(&key).cloned();
        if value.is_none() && !undefined.contains(&key) {
            bail!("condor_config_val failed: {}", output.complaint());
        }
        values.insert((*name).to_owned(), value.filter(|value| !value.is_empty()));
    }
    Ok(values)
}

fn parse(output: &str) -> Vec<Dumped> {
    let mut entries: Vec<Dumped> = Vec::new();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        if let Some((note, entry)) = line.strip_prefix(" # ").zip(entries.last_mut()) {
            match note.split_once(": ") {
                Some(("at", source)) if entry.source.is_empty() => entry.source = source.to_owned(),
                Some(("default", default)) if entry.default.is_none() => {
                    entry.default = Some(default.to_owned())
                }
                _ => {}
            }
        } else if let Some((name, rest)) = line
            .split_once(' ')
            .filter(|(name, _)| !matches!(*name, "" | "#"))
        {
            let raw = if let Some(tag) = rest.strip_prefix("@=") {
                let block = lines
                    .by_ref()
                    .take_while(|line| line.strip_prefix('@') != Some(tag));
                block.map(str::trim_start).collect::<Vec<_>>().join("\n")
            } else if let Some(value) = rest.strip_prefix('=') {
                value.strip_prefix(' ').unwrap_or(value).to_owned()
            } else {
                continue;
            };
            entries.push(Dumped {
                name: name.to_owned(),
                raw,
                ..Dumped::default()
            });
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(stdout: &str, stderr: &str) -> Output {
        Output {
            succeeded: false,
            stdout: stdout.to_owned(),
            stderr: stderr.to_owned(),
        }
    }

    #[test]
    fn reads_prefixed_blocked_and_undefined_values() {
        let said = output(
            "SCHEDD.A = 1\n # at: /f, line 3\n\nM @=end\n   x\n   y\n@end\n # at: /f, line 8\n",
            "Not defined: E\n",
        );
        let found = values(&["A", "M", "E"], &said).unwrap();
        assert_eq!(
            found.values().map(Option::as_deref).collect::<Vec<_>>(),
            [Some("1"), None, Some("x\ny")]
        );
    }

    #[test]
    fn a_dead_schedd_behind_the_shared_port_has_no_undefined_values() {
        let error = values(
            &["A"],
            &output("", "Can't send end of message\nNot defined: A\n"),
        )
        .unwrap_err();
        assert!(crate::htcondor::is_refused(&error));
    }

    #[test]
    fn silence_about_a_name_is_a_failure_and_not_undefined() {
        let error = values(&["A"], &output("", "Can't connect to schedd\n")).unwrap_err();
        assert_eq!(
            error.to_string(),
            "condor_config_val failed: Can't connect to schedd"
        );
    }
}
