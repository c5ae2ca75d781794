//! Plans, and past changes.

use similar::{ChangeTag, TextDiff};

use super::findings::risk_tone;
use super::{Page, Tone};
use crate::htcondor::durability::Durability;
use crate::os::units;
use crate::tune::change::{Entry, Plan, Standing, Verification};

pub fn plan(plan: &Plan) -> Page {
    let mut page = Page::default();
    page.text(Tone::Strong.cell(format!("Plan: {}", plan.action)));
    page.item(
        "Risk: ",
        risk_tone(plan.risk).cell(format!("{}. {}", plan.risk, plan.risk.loss())),
    );
    if !plan.recovers() {
        page.heading("In effect");
        for change in &plan.changes {
            page.item("  ", change.to_string());
        }
        if plan.changes.is_empty() {
            page.item("  ", "No value changes.");
        }
    }
    if !plan.unread_edits.is_empty() {
        page.heading("Earlier edits that the schedd will read too");
    }
    for edit in &plan.unread_edits {
        match &edit.unchecked {
            Some(why) => page.item(
                "  ",
                Tone::Warning.cell(format!("{edit}. Not checked: {why}.")),
            ),
            None => page.item("  ", edit.to_string()),
        };
    }
    if plan.durability.differ() {
        page.gap()
            .append(durability(plan.durability.before, plan.durability.after));
    }
    if !plan.steps.is_empty() {
        page.heading("Steps");
    }
    for (number, step) in (1..).zip(&plan.steps) {
        page.item(format!("  {number}. "), step);
    }
    if !(plan.caveats.is_empty() && plan.notes.is_empty()) {
        page.gap();
    }
    for caveat in &plan.caveats {
        page.item(Tone::Warning.cell("Caveat: "), caveat);
    }
    for note in &plan.notes {
        page.item(Tone::Faint.cell("Note: "), note);
    }
    if !plan.daemons.is_empty() {
        page.heading("Who reads it");
    }
    for alike in plan
        .daemons
        .chunk_by(|one, next| (one.when, &one.knobs) == (next.when, &next.knobs))
    {
        let names: Vec<&str> = alike
            .iter()
            .map(|affected| affected.daemon.as_str())
            .collect();
        page.item(
            "  ",
            format!(
                "{}, {}: {}",
                names.join(", "),
                <&str>::from(alike[0].when),
                alike[0].knobs.join(", ")
            ),
        );
    }
    let fate = match (&plan.before, &plan.after) {
        _ if !plan.writes() => "stays as it is",
        (None, _) => "is created",
        (_, None) => "is removed",
        _ => "is rewritten",
    };
    page.heading(format!("{} {fate}", plan.file.display()));
    let [before, after] =
        [&plan.before, &plan.after].map(|content| content.as_deref().unwrap_or(""));
    for line in TextDiff::from_lines(before, after)
        .iter_all_changes()
        .filter(|_| plan.writes())
    {
        let text = line.value().trim_end();
        match line.tag() {
            ChangeTag::Insert => page.verbatim(Tone::Good.cell(format!("+ {text}"))),
            ChangeTag::Delete => page.verbatim(Tone::Bad.cell(format!("- {text}"))),
            ChangeTag::Equal => page.verbatim(Tone::Faint.cell(format!("  {text}"))),
        };
    }
    page
}

/// The queue's file and the event log are left out where there is nothing to say of them.
pub fn durability(before: Durability, after: Durability) -> Page {
    let row = |what: &str, is_always_shown: bool, kept: fn(Durability) -> bool| {
        let (now, then, word) = (kept(before), kept(after), |is_kept| {
            if is_kept { "kept" } else { "at risk" }
        });
        let tone = match (now, then) {
            (false, true) => Tone::Good,
            (true, false) => Tone::Bad,
            _ => Tone::Plain,
        };
        (is_always_shown || now != then).then(|| {
            vec![
                format!("  {what}").into(),
                word(now).into(),
                tone.cell(word(then)),
            ]
        })
    };
    let rows = [
        row("the queue's file", !after.queue_on_disk, |config| {
            config.queue_on_disk
        }),
        row("acknowledged submits", true, |config| {
            config.queue_on_disk && config.syncs
        }),
        row("the last job-log events", true, |config| {
            config.syncs && config.syncs_job_logs
        }),
        row("the event log's last events", false, |config| {
            config.syncs && config.syncs_event_log
        }),
    ];
    let mut page = Page::default();
    page.table(
        &["In a power cut", "now", "after"],
        rows.into_iter().flatten(),
    );
    page
}

/// The newest first.
pub fn history(entries: &[Entry]) -> Page {
    let mut page = Page::default();
    for entry in entries.iter().rev() {
        page.gap().item(
            Tone::Strong.cell(format!("{}  ", entry.id)),
            Tone::Strong.cell(&entry.action),
        );
        let about = format!(
            "{} by {}, risk {}, {}",
            units::local_time(entry.time.seconds()),
            entry.user,
            entry.risk,
            entry.status.label()
        );
        page.item("   ", Tone::Faint.cell(about));
        if let Some(reason) = &entry.reason {
            page.item("   Why: ", reason);
        }
        for change in &entry.changes {
            page.item("   ", change.to_string());
        }
    }
    if entries.is_empty() {
        page.text("No changes have been made.");
    }
    page
}

pub fn verification(verification: &Verification) -> Page {
    let rows = verification.knobs.iter().map(|knob| {
        let state = match knob.state {
            Standing::InEffect => Tone::Good.cell("in effect"),
            Standing::OnDisk => Tone::Good.cell("on disk"),
            Standing::Drifted => Tone::Bad.cell(format!("differs: {}", knob.origin)),
            Standing::AwaitsReconfig => Tone::Warning.cell("awaits a reconfig"),
            Standing::AwaitsRestart => Tone::Warning.cell("awaits a restart"),
            Standing::Unknown => Tone::Warning.cell("not known"),
        };
        let shown = |value: &Option<String>, absent| value.as_deref().unwrap_or(absent).into();
        let unsaid = if matches!(knob.state, Standing::InEffect | Standing::AwaitsReconfig) {
            "(unset)"
        } else {
            "-"
        };
        vec![
            knob.name.as_str().into(),
            shown(&knob.wanted, "(unset)"),
            shown(&knob.on_disk, "(unset)"),
            shown(&knob.running, unsaid),
            state,
        ]
    });
    let mut page = Page::default();
    match verification.knobs.is_empty() {
        true => page.text("No knob is managed here. To compare with a profile, name it."),
        false => page.table(&["knob", "wanted", "on disk", "running", ""], rows),
    };
    for problem in &verification.problems {
        page.gap().text(Tone::Warning.cell(problem));
    }
    page
}
