use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::config::{Assignment, Config, MANAGED_FILE};
use crate::htcondor::knob;
use crate::htcondor::placement::Edit;

pub const ABOUT: About = About {
    name: "overridden",
    detects: "A line that has no effect on the schedd, because another gives the knob a different \
              value. A prefixed name such as `SCHEDD.X` beats `X` wherever it stands, and \
              otherwise the later line wins. It is only a note where that is ordinary layering: \
              over the root file or a package's folder, or by condor-tune's own file. Of lines \
              that place the queue, none is offered for removal.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for knob in knob::all() {
        let contenders = subject.config.contenders(&knob.name);
        // A line that refers to the knob itself builds on what came before it.
        let builds_on = |line: &Assignment| {
            line.text.contains(" +")
                || value_of(line)
                    .to_ascii_uppercase()
                    .contains(&format!("$({}", knob.name))
        };
        let Some(cut) = contenders.iter().rposition(|line| !builds_on(line)) else {
            continue;
        };
        let winner = contenders[cut];
        let places_the_queue = knob::places_the_queue(&knob.name);
        if places_the_queue
            && winner
                .origin
                .file()
                .is_some_and(|file| file.ends_with(MANAGED_FILE))
        {
            continue;
        }
        let is_lost = |line: &&&Assignment| {
            line.origin.is_written()
                && line.origin != winner.origin
                && !knob.same(Some(value_of(line)), Some(value_of(winner)))
        };
        for loser in contenders[..cut].iter().filter(is_lost).take(10) {
            let is_ordinary = places_the_queue || is_layering(subject.config, loser, winner);
            let severity = if is_ordinary {
                Severity::Info
            } else {
                Severity::Warning
            };
            let why = if winner.order < loser.order {
                ", since a prefixed name wins wherever it stands"
            } else {
                ""
            };
            let finding = Finding::new(
                &ABOUT,
                severity,
                format!("This {} is overridden at {}", knob.name, winner.origin),
            );
            let finding = finding.because(format!(
                "The schedd takes `{}`{why}.",
                crate::os::text::excerpt(&winner.text)
            ));
            let finding = finding.on(*loser);
            findings.push(if places_the_queue {
                finding.so(
                    "Keep both lines. To move the queue, use `condor-tune apply` with --restart.",
                )
            } else {
                finding
                    .edit(
                        Edit::RemoveLine((*loser).clone()),
                        "Remove this line if you do not mean it.",
                    )
                    .edit(
                        Edit::RemoveLine(winner.clone()),
                        "If you do, remove the other.",
                    )
            });
        }
    }
    findings
}

fn value_of(line: &Assignment) -> &str {
    line.text
        .split_once('=')
        .map_or("", |(_, value)| value.trim())
}

fn is_layering(config: &Config, loser: &Assignment, winner: &Assignment) -> bool {
    let (from, by) = (loser.origin.file(), winner.origin.file());
    let narrows = !winner.name.eq_ignore_ascii_case(&loser.name);
    let in_earlier_folder = config
        .folders
        .iter()
        .rev()
        .skip(1)
        .any(|folder| from.and_then(|file| file.parent()) == Some(folder));
    if narrows && from == by {
        return true;
    }
    winner.order > loser.order
        && (from == Some(&config.root)
            || in_earlier_folder
            || by.is_some_and(|file| file.ends_with(MANAGED_FILE)))
}
