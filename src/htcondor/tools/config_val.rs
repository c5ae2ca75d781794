//! Asking `condor_config_val` about the config, and parsing what it prints.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::process::Command;
use std::str::Lines;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{LOCAL_TIMEOUT, NO_CONFIG_FILES, Tools, run_checked};
use crate::htcondor::{Address, knob};
use crate::os::program;
use crate::os::program::Output;

/// How the tool's error starts when the daemon drops the connection before a question.
pub const SEND_FAILED: &str = "Can't send";
/// How the tool's error starts when the daemon drops the connection before an answer.
const RECEIVE_FAILED: &str = "Can't receive";

/// The limit on one question to a schedd, since the tool makes a connection for each name.
const MAX_NAMES: usize = 1000;

/// Expanded values by name. `None` is a name that is undefined or empty.
pub type ExpandedValues = BTreeMap<String, Option<String>>;

/// One entry of what the tool prints with `-verbose`.
#[derive(Debug, Default, PartialEq)]
pub struct DumpEntry {
    pub name: String,
    /// The value as it was printed.
    pub raw: String,
    /// Where the value was set, such as a file and a line.
    pub source: String,
    pub default: Option<String>,
}

impl DumpEntry {
    /// Takes in one of the comments that follow the entry. The first of each kind counts.
    fn read_comment(&mut self, comment: &str) {
        if let Some(source) = comment.strip_prefix("at: ")
            && self.source.is_empty()
        {
            source.clone_into(&mut self.source);
        }
        if let Some(default) = comment.strip_prefix("default: ")
            && self.default.is_none()
        {
            self.default = Some(default.to_owned());
        }
    }
}

/// What the tool prints with `-summary`: the lines that differ from HTCondor's defaults. Names are
/// in upper case.
#[derive(Debug, Default)]
pub struct ConfigSummary {
    /// The unexpanded values that the files set.
    pub from_files: BTreeMap<String, String>,
    /// The names that are set by the environment or at run time, which hides what the files say.
    pub hidden: BTreeSet<String>,
}

impl ConfigSummary {
    /// Parses the tool's output. It is an error if that has no line from a file.
    pub fn parse(output: &str) -> Result<Self> {
        let mut summary = Self::default();
        for section in output.split("\n# from ").skip(1) {
            let (source, lines) = section.split_once('\n').unwrap_or((section, ""));
            // Any other source has a name in angle brackets.
            let is_a_file = !source.starts_with('<');

            for entry in parse_entries(lines) {
                let name = entry.name.to_ascii_uppercase();
                if is_a_file {
                    // A schedd and the tool space the same line differently.
                    let words: Vec<&str> = entry.raw.split_whitespace().collect();
                    summary.from_files.insert(name, words.join(" "));
                } else {
                    summary.hidden.insert(name);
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
    /// Builds a command that reads the config files as the schedd would.
    fn config_val_for_files(&self) -> Command {
        let mut command = self.command("condor_config_val");
        command.args(["-subsystem", "SCHEDD"]);
        if let Some(local_name) = &self.local_name {
            command.args(["-local-name", local_name]);
        }
        command
    }

    /// Builds a command that reads no config at all, and therefore runs none of a config's
    /// commands.
    fn config_val_for_builtins(&self) -> Command {
        let mut without_config = self.with_root(Path::new(NO_CONFIG_FILES));
        without_config.local_name = None;

        let mut command = without_config.config_val_for_files();
        for (variable, _) in std::env::vars_os() {
            let name = variable.to_string_lossy().to_ascii_uppercase();
            if name.starts_with("_CONDOR_") {
                command.env_remove(variable);
            }
        }
        command
    }

    /// Builds a command that asks the running schedd at `address`.
    fn config_val_for_schedd(&self, address: &Address) -> Command {
        let mut command = self.command("condor_config_val");
        command.args(["-schedd", "-address", address.sinful()]);
        command
    }

    /// Lists the defaults that are built into the installed release.
    pub fn defaults(&self) -> Result<Vec<DumpEntry>> {
        run_dump(self.config_val_for_builtins())
    }

    /// Returns the text of the template `CATEGORY:Name`, if there is such a template.
    pub fn template(&self, name: &str) -> Result<Option<String>> {
        if !name.split(':').all(is_identifier) {
            return Ok(None);
        }

        let mut command = self.config_val_for_builtins();
        command.args(["use", name]);
        let output = program::run(&mut command, "", LOCAL_TIMEOUT)?;

        let mut lines = output.stdout.lines();
        let heading = lines.next().unwrap_or_default();
        if !heading.starts_with("use ") {
            return Ok(None);
        }

        let mut text = String::new();
        for line in lines {
            text.push_str(line);
            text.push('\n');
        }
        Ok(Some(text))
    }

    /// Lists everything that the files say, unexpanded. This runs any commands that the files name.
    pub fn dump(&self) -> Result<Vec<DumpEntry>> {
        run_dump(self.config_val_for_files())
    }

    /// Returns the values that the schedd would read from the files now.
    pub fn values_on_disk(&self, names: &[&str]) -> Result<ExpandedValues> {
        query_values(self.config_val_for_files(), names, LOCAL_TIMEOUT)
    }

    /// Returns the summary of what the schedd would read from the files now.
    pub fn summary_on_disk(&self) -> Result<ConfigSummary> {
        query_summary(self.config_val_for_files(), LOCAL_TIMEOUT)
    }

    /// Returns the summary of what the schedd read at its last start or reconfig.
    pub fn running_summary(&self, address: &Address, timeout: Duration) -> Result<ConfigSummary> {
        query_summary(self.config_val_for_schedd(address), timeout)
    }

    /// Returns the values that the schedd read at its last start or reconfig. Of very many names
    /// only some are asked for, and the catalogue's come first.
    pub fn running_values(
        &self,
        address: &Address,
        names: &[&str],
        timeout: Duration,
    ) -> Result<ExpandedValues> {
        let mut names = names.to_vec();
        names.sort_by_key(|name| knob::find(name).is_none());
        names.truncate(MAX_NAMES);
        query_values(self.config_val_for_schedd(address), &names, timeout)
    }
}

fn is_identifier(word: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    !word.is_empty() && word.bytes().all(is_allowed)
}

fn run_dump(mut command: Command) -> Result<Vec<DumpEntry>> {
    command.args(["-dump", "-verbose"]);
    let output = run_checked(&mut command, "", LOCAL_TIMEOUT)?;
    Ok(parse_entries(&output.stdout))
}

fn query_summary(mut command: Command, timeout: Duration) -> Result<ConfigSummary> {
    command.arg("-summary");
    let output = run_checked(&mut command, "", timeout)?;
    ConfigSummary::parse(&output.stdout)
}

fn query_values(mut command: Command, names: &[&str], timeout: Duration) -> Result<ExpandedValues> {
    command.arg("-verbose").args(names);
    let output = program::run(&mut command, "", timeout)?;
    parse_values(names, &output)
}

/// Finds the value of each of `names` in the tool's output.
///
/// The exit status cannot tell an undefined name from a failure, so the output must account for
/// every name.
fn parse_values(names: &[&str], output: &Output) -> Result<ExpandedValues> {
    // After it has lost the connection, the tool goes on to call every name undefined.
    if output.stderr.lines().any(says_connection_lost) {
        bail!("condor_config_val failed: {}", output.error_summary());
    }

    let defined = defined_values(output);
    let undefined = undefined_names(output);
    let mut values = ExpandedValues::new();
    for name in names {
        let key = name.to_ascii_uppercase();
        let value = defined.get(&key);
        if value.is_none() && !undefined.contains(&key) {
            bail!("condor_config_val failed: {}", output.error_summary());
        }
        let non_empty = value.filter(|value| !value.is_empty());
        values.insert((*name).to_owned(), non_empty.cloned());
    }
    Ok(values)
}

fn says_connection_lost(line: &str) -> bool {
    line.starts_with(SEND_FAILED) || line.starts_with(RECEIVE_FAILED)
}

fn defined_values(output: &Output) -> HashMap<String, String> {
    let mut values = HashMap::new();
    for entry in parse_entries(&output.stdout) {
        for key in lookup_keys(&entry.name) {
            values.entry(key).or_insert_with(|| entry.raw.clone());
        }
    }
    values
}

fn undefined_names(output: &Output) -> HashSet<String> {
    let lines = output.stderr.lines().chain(output.stdout.lines());
    lines
        .filter_map(|line| line.strip_prefix("Not defined: "))
        .flat_map(lookup_keys)
        .collect()
}

/// Returns a printed name in upper case, with and without its prefix. The tool prints `SCHEDD.A`
/// for `A` if that is the line that wins.
fn lookup_keys(printed_name: &str) -> [String; 2] {
    let unprefixed = match printed_name.split_once('.') {
        Some((_prefix, base)) => base,
        None => printed_name,
    };
    [
        printed_name.to_ascii_uppercase(),
        unprefixed.to_ascii_uppercase(),
    ]
}

/// Parses `NAME = value` lines and `NAME @=tag` blocks, each with the comments that follow it.
fn parse_entries(output: &str) -> Vec<DumpEntry> {
    let mut entries: Vec<DumpEntry> = Vec::new();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        if let Some(comment) = line.strip_prefix(" # ") {
            if let Some(entry) = entries.last_mut() {
                entry.read_comment(comment);
            }
        } else if let Some(entry) = parse_entry(line, &mut lines) {
            entries.push(entry);
        }
    }
    entries
}

/// Parses the entry that starts on `line`. The lines of a block are taken from `following`.
fn parse_entry(line: &str, following: &mut Lines) -> Option<DumpEntry> {
    let (name, rest) = line.split_once(' ')?;
    if name.is_empty() || name == "#" {
        return None;
    }

    let raw = if let Some(tag) = rest.strip_prefix("@=") {
        let block: Vec<&str> = following
            .take_while(|line| line.strip_prefix('@') != Some(tag))
            .map(str::trim_start)
            .collect();
        block.join("\n")
    } else {
        let value = rest.strip_prefix('=')?;
        value.strip_prefix(' ').unwrap_or(value).to_owned()
    };
    Some(DumpEntry {
        name: name.to_owned(),
        raw,
        ..DumpEntry::default()
    })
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
        let printed = output(
            "SCHEDD.A = 1\n # at: /f, line 3\n\nM @=end\n   x\n   y\n@end\n # at: /f, line 8\n",
            "Not defined: E\n",
        );
        let values = parse_values(&["A", "M", "E"], &printed).unwrap();
        assert_eq!(values.len(), 3);
        assert_eq!(values["A"].as_deref(), Some("1"));
        assert_eq!(values["M"].as_deref(), Some("x\ny"));
        assert_eq!(values["E"], None);
    }

    #[test]
    fn a_dead_schedd_behind_the_shared_port_has_no_undefined_values() {
        let printed = output("", "Can't send end of message\nNot defined: A\n");
        let error = parse_values(&["A"], &printed).unwrap_err();
        assert!(crate::htcondor::is_refused(&error));
    }

    #[test]
    fn silence_about_a_name_is_a_failure_and_not_undefined() {
        let printed = output("", "Can't connect to schedd\n");
        let error = parse_values(&["A"], &printed).unwrap_err();
        assert_eq!(
            error.to_string(),
            "condor_config_val failed: Can't connect to schedd"
        );
    }
}
