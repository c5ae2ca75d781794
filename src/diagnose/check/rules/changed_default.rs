use crate::diagnose::check::Subject;
use crate::diagnose::finding::{About, Finding, Severity};
use crate::htcondor::knob;

pub const ABOUT: About = About {
    name: "changed-default",
    detects: "With `--condor-version`: a knob that the config leaves alone, and whose default in \
              that release differs from the installed one's.",
    why: "",
    example: "",
    fix: "",
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (Some(installed), target) = (
        subject.config.installed_release(),
        subject.knob_values.release,
    ) else {
        return Vec::new();
    };
    let left_alone = knob::all()
        .iter()
        .filter(|knob| subject.config.winner(&knob.name).is_none());
    let findings = left_alone
        .filter(|knob| knob.is_read_by(installed) && knob.is_read_by(target))
        .filter_map(|knob| {
            let [now, then] = [installed, target].map(|release| {
                knob.default_in(release)
                    .and_then(|default| default.value.as_deref())
            });
            let [shown_now, shown_then] = [now, then].map(|value| value.unwrap_or("unset"));
            let summary = format!(
                "{} goes from {shown_now} in {installed} to {shown_then} in {target}",
                knob.name
            );
            (!knob.same(now, then)).then(|| {
                Finding::new(&ABOUT, Severity::Info, summary)
                    .because(&knob.about)
                    .so("Set it, to keep today's behaviour.")
            })
        });
    findings.collect()
}
