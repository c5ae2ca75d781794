//! Ready config for job logs on a slow mount: a warning at submit, and a transform that puts the
//! logs on a local disk.
//!
//! The rules never change. Three macros give them the mount, the local directory and the users.

mod directories;

use std::path::{Path, PathBuf};

pub use directories::MissingDir;

use crate::htcondor::config::{Config, KnobValues, is_list_separator};
use crate::htcondor::knob;
use crate::htcondor::knob::KnobName;

/// The macro for the mount whose logs are slow.
pub const SLOW_DIR: &str = "CONDOR_TUNE_SLOW_LOG_DIR";
/// The macro for the directory that holds a directory for each user.
pub const LOCAL_DIR: &str = "CONDOR_TUNE_LOCAL_LOG_DIR";
/// The macro for the users whose logs are moved. A transform cannot see whether a directory exists,
/// so it must be told who has one.
pub const LOCAL_USERS: &str = "CONDOR_TUNE_LOCAL_LOG_USERS";

/// What the transform costs, for a plan, an export and the advice.
pub const TRANSFORM_CAVEATS: [&str; 3] = [
    "New jobs' logs are then not where the submit file says, so `condor_wait` and scripts must be \
     given the new path. It is USER/CLUSTER.log in the local directory, and condor_submit prints \
     it.",
    "DAG nodes, spooled jobs and jobs outside the vanilla universe keep their logs where they are.",
    "Nothing removes old logs from the local directory. Keep it off the queue's filesystem, or set \
     quotas, since users can fill it.",
];

/// Is true for a job whose log is on the slow mount and can be anywhere else. DAGMan reads the logs
/// of its nodes, and a spooled job, which has hold code 16, gets its log back with its output.
const IS_SLOW_AND_MOVABLE: &str = "\
    JobUniverse == 5 && DAGManJobId =?= undefined && DAGManNodesLog =?= undefined \
    && HoldReasonCode =!= 16 \
    && substr(UserLog, 0, size(\"$(CONDOR_TUNE_SLOW_LOG_DIR)/\")) \
    =?= \"$(CONDOR_TUNE_SLOW_LOG_DIR)/\"";

const SLOW_LOG_WARNING: Rule = Rule {
    list: knob::SUBMIT_REQUIREMENT_NAMES,
    name: "SLOW_LOG",
};
const MOVED_LOG_WARNING: Rule = Rule {
    list: knob::SUBMIT_REQUIREMENT_NAMES,
    name: "MOVED_LOG",
};
const TRANSFORM: Rule = Rule {
    list: knob::JOB_TRANSFORM_NAMES,
    name: "LOCAL_LOG",
};

/// A config line's name and its value.
pub type Line = (String, String);

/// A submit requirement or a transform. It takes effect once the knob `list` names it.
struct Rule {
    list: KnobName,
    name: &'static str,
}

impl Rule {
    fn full_name(&self) -> String {
        format!("CONDOR_TUNE_{}", self.name)
    }

    /// Returns the knob that holds the rule's text.
    fn knob(&self) -> String {
        self.list.replace("NAMES", &self.full_name())
    }

    fn is_in(&self, list: &str) -> bool {
        let full_name = self.full_name();
        list.split(is_list_separator)
            .any(|name| name.eq_ignore_ascii_case(&full_name))
    }

    /// Returns the lines of a submit requirement that only warns, if `condition` is true. Only
    /// a cluster's first job counts, or the user would get the message once for each job.
    fn warning_lines(&self, condition: &str, message: &str) -> [Line; 3] {
        let knob = self.knob();
        [
            (format!("{knob}_IS_WARNING"), "true".to_owned()),
            (format!("{knob}_REASON"), message.to_owned()),
            // The schedd refuses a job for which a requirement is undefined, even a mere warning.
            (knob, format!("(ProcId == 0 && {condition}) =!= true")),
        ]
    }
}

/// Returns the line that adds `rules` to the end of their list, which keeps the site's own rules.
fn listing(rules: &[Rule]) -> Line {
    let list = rules[0].list;
    let names: Vec<String> = rules.iter().map(Rule::full_name).collect();
    (list.into(), format!("$({list}) {}", names.join(" ")))
}

fn slow_log_warning_lines() -> [Line; 3] {
    SLOW_LOG_WARNING.warning_lines(
        IS_SLOW_AND_MOVABLE,
        &format!(
            "\"This job's log is on $({SLOW_DIR}), which is slow and holds up everybody's submits. \
             Set log to a path on a local disk, or leave it out.\""
        ),
    )
}

fn transform_lines() -> Vec<Line> {
    // A value has one line, so the transform is one statement. For any other job it changes nothing.
    let statement = format!(
        "EVALSET UserLog ifThenElse(({IS_SLOW_AND_MOVABLE} && stringListMember(Owner, \
         \"$({LOCAL_USERS})\")) =?= true, strcat(\"$({LOCAL_DIR})/\", Owner, \"/\", ClusterId, \
         \".log\"), UserLog)"
    );
    let mut lines = vec![(TRANSFORM.knob(), statement)];
    lines.extend(MOVED_LOG_WARNING.warning_lines(
        &format!("UserLog == strcat(\"$({LOCAL_DIR})/\", Owner, \"/\", ClusterId, \".log\")"),
        &format!("strcat(\"$({SLOW_DIR}) is slow, so this job's log is at \", UserLog)"),
    ));
    lines
}

/// Lists the lines of all rules.
fn rule_lines() -> Vec<Line> {
    [slow_log_warning_lines().to_vec(), transform_lines()].concat()
}

/// Lists the lines of the rules that `config` has, leaving out any that was edited.
pub fn rules_in(config: &Config) -> Vec<Line> {
    let mut lines = rule_lines();
    lines.retain(|(name, text)| {
        let assignment = config.winning_assignment(name);
        assignment.is_some_and(|assignment| assignment.text.trim_end().ends_with(text))
    });
    lines
}

pub fn is_macro(name: &str) -> bool {
    [SLOW_DIR, LOCAL_DIR, LOCAL_USERS].contains(&name)
}

pub fn is_rule(name: &str) -> bool {
    rule_lines().iter().any(|(rule, _)| rule == name)
}

/// Whether `name` is one of the macros, or holds one of the rules.
pub fn is_own_line(name: &str) -> bool {
    is_macro(name) || is_rule(name)
}

/// Whether the schedd already warns of logs on a slow mount.
pub fn has_the_warning(knob_values: &KnobValues) -> bool {
    let list = knob_values.text(SLOW_LOG_WARNING.list);
    list.is_some_and(|list| SLOW_LOG_WARNING.is_in(list))
}

/// Returns the lines that warn a user whose log is below `slow_dir`. Returns `None` if a rule cannot
/// hold that path.
pub fn warning(slow_dir: &Path) -> Option<Vec<Line>> {
    let mut lines = vec![
        (SLOW_DIR.to_owned(), as_literal(slow_dir)?.to_owned()),
        listing(&[SLOW_LOG_WARNING]),
    ];
    lines.extend(slow_log_warning_lines());
    Some(lines)
}

/// Returns `dir` as text if it can stand inside a ClassAd string, and is not the root directory.
pub fn as_literal(dir: &Path) -> Option<&str> {
    let text = dir.to_str()?;
    let is_special = |character: char| character.is_control() || "\"\\$".contains(character);
    let is_plain = dir.is_absolute() && !text.ends_with(['/', ' ']) && !text.contains(is_special);
    is_plain.then_some(text)
}

/// Whether `name` can stand in the list of users, and be the name of a directory.
pub fn is_plain_user_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !name.is_empty() && !name.starts_with(['.', '-']) && name.bytes().all(is_allowed)
}

/// Where the transform puts logs, and whose.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalLogs {
    pub dir: PathBuf,
    pub users: Vec<String>,
}

impl LocalLogs {
    /// Reads the macros, if `config` has the transform turned on.
    pub fn of(config: &Config) -> Option<Self> {
        if !TRANSFORM.is_in(&config.best_guess(&TRANSFORM.list)?) {
            return None;
        }
        let users = config.best_guess(LOCAL_USERS).unwrap_or_default();
        Some(Self::from_macros(&config.best_guess(LOCAL_DIR)?, &users))
    }

    pub fn from_macros(dir: &str, users: &str) -> Self {
        let users = users
            .split(is_list_separator)
            .filter(|user| !user.is_empty());
        Self {
            dir: dir.into(),
            users: users.map(str::to_owned).collect(),
        }
    }

    /// Returns the lines that move these users' logs away from `slow_dir`, and warn all other
    /// users. Returns `None` if a rule cannot hold one of the paths.
    pub fn lines(&self, slow_dir: &Path) -> Option<Vec<Line>> {
        let mut lines = vec![
            (SLOW_DIR.to_owned(), as_literal(slow_dir)?.to_owned()),
            (LOCAL_DIR.to_owned(), as_literal(&self.dir)?.to_owned()),
            (LOCAL_USERS.to_owned(), self.users.join(" ")),
            listing(&[TRANSFORM]),
            listing(&[SLOW_LOG_WARNING, MOVED_LOG_WARNING]),
        ];
        lines.extend(rule_lines());
        Some(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_or_a_name_cannot_break_out_of_a_rule() {
        assert_eq!(as_literal(Path::new("/my homes")), Some("/my homes"));
        for path in ["/", "home", "/a\"b", "/a\\b", "/$(SPOOL)", "/a\nb"] {
            assert_eq!(warning(Path::new(path)), None, "{path}");
        }

        assert!(is_plain_user_name("ada.l-2"));
        for name in ["", "..", "a/b", "a b", "a\"", "-rf", "$(X)"] {
            assert!(!is_plain_user_name(name), "{name}");
        }
    }
}
