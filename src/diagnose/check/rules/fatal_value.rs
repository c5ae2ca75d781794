use crate::diagnose::check::{Subject, Tuned};
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::Cause;
use crate::htcondor::knob::{Effect, Kind, Verdict};
use crate::htcondor::placement::Edit;
use crate::os::text;

pub const ABOUT: About = About {
    name: "fatal-value",
    detects: "A value of the wrong type or out of range, such as `yes` for a boolean or a number \
              followed by a `# comment`. `condor_config_val` prints it without complaint, and the \
              daemon that reads it exits, at reconfig too. In a path or a text, a trailing \
              comment silently becomes part of the value.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    subject
        .tuned
        .iter()
        .filter(|tuned| tuned.knob.is_read_by(subject.knob_values.release))
        .filter_map(judge)
        .collect()
}

fn judge(
    Tuned {
        knob,
        assignment,
        value,
    }: &Tuned,
) -> Option<Finding> {
    let name = &assignment.name;
    let fatal = |summary: String| {
        Finding::new(&ABOUT, Severity::Critical, summary)
            .because("Any HTCondor program that reads this value exits.")
            .on(*assignment)
    };
    let value = match value {
        Ok(value) if !value.is_empty() => value,
        Err(why) if why.cause == Cause::Invalid => {
            return Some(
                fatal(format!("{name} cannot be expanded: {why}")).so("Correct that macro."),
            );
        }
        _ => return None,
    };
    let has_comment = value.contains(" #") || value.contains("\t#") || value.starts_with('#');
    let move_the_comment = |finding: Finding| {
        let statement = assignment
            .text
            .split('#')
            .next()
            .unwrap_or_default()
            .to_owned();
        let action = "Move the comment to a line of its own: a `#` after a value is part of it.";
        finding.edit(Edit::CorrectLine((*assignment).clone(), statement), action)
    };
    match knob.judge(value) {
        Verdict::Fatal(problem) => {
            let finding = fatal(format!("{name} = {} {problem}", text::excerpt(value)));
            Some(
                match (knob.kind, value.trim().to_ascii_lowercase().as_str()) {
                    _ if value.contains('#') => move_the_comment(finding),
                    (Kind::Bool | Kind::LooseBool, "yes" | "on") => finding.so("Write `true`."),
                    (Kind::Bool | Kind::LooseBool, "no" | "off") => finding.so("Write `false`."),
                    _ => finding.so(format!("Give it {}.", knob.expects())),
                },
            )
        }
        _ if has_comment && knob.kind.can_be_unset() => {
            let severity = if knob.takes_effect == Effect::Move {
                Severity::Critical
            } else {
                Severity::Warning
            };
            let finding = Finding::new(
                &ABOUT,
                severity,
                format!("The comment is part of {name}'s value"),
            );
            Some(move_the_comment(finding.on(*assignment)))
        }
        _ => None,
    }
}
