//! Plans, past changes, and whether a change is in effect.

use similar::{ChangeTag, TextDiff};

use super::{Cell, Page, Tone, UNSET, effect, risk};
use crate::htcondor::durability::Durability;
use crate::os::units;
use crate::tune::change::{HistoryEntry, KnobState, Plan, Verification};
use crate::tune::effect::Effect;

/// Shows all that a plan would do, so that the admin can accept or refuse it.
pub fn plan(plan: &Plan) -> Page {
    let mut page = Page::from_text(Tone::Strong.cell(format!("Plan: {}", plan.action)));
    page.item("Risk: ", risk::in_full(plan.risk));

    if !plan.is_recovery() {
        add_changed_values(&mut page, plan);
    }
    add_unread_edits(&mut page, plan);
    if plan.durability.differ() {
        let table = durability(plan.durability.before, plan.durability.after);
        page.gap().append(table);
    }
    add_steps(&mut page, plan);
    add_caveats_and_notes(&mut page, plan);
    add_affected_daemons(&mut page, plan);
    add_managed_file(&mut page, plan);
    page
}

fn add_changed_values(page: &mut Page, plan: &Plan) {
    page.heading("Values that change");
    if plan.changes.is_empty() {
        page.item("  ", "No value changes.");
    }
    for change in &plan.changes {
        page.item("  ", change.to_string());
    }
}

fn add_unread_edits(page: &mut Page, plan: &Plan) {
    if plan.unread_edits.is_empty() {
        return;
    }

    page.heading("Earlier edits that the schedd will read too");
    for edit in &plan.unread_edits {
        let line = match &edit.unchecked {
            Some(reason) => Tone::Warning.cell(format!("{edit}. Not checked: {reason}.")),
            None => Tone::Plain.cell(edit.to_string()),
        };
        page.item("  ", line);
    }
}

fn add_steps(page: &mut Page, plan: &Plan) {
    if plan.steps.is_empty() {
        return;
    }

    page.heading("Steps");
    for (number, step) in (1..).zip(&plan.steps) {
        page.item(format!("  {number}. "), step);
    }
}

fn add_caveats_and_notes(page: &mut Page, plan: &Plan) {
    if plan.caveats.is_empty() && plan.notes.is_empty() {
        return;
    }

    page.gap();
    for caveat in &plan.caveats {
        page.item(Tone::Warning.cell("Caveat: "), caveat);
    }
    for note in &plan.notes {
        page.item(Tone::Faint.cell("Note: "), note);
    }
}

/// Adds who reads the change. Daemons that read the same knobs at the same time share a line.
fn add_affected_daemons(page: &mut Page, plan: &Plan) {
    if plan.daemons.is_empty() {
        return;
    }

    page.heading("Who reads the change, and when");
    let groups = plan
        .daemons
        .chunk_by(|one, next| one.when == next.when && one.knobs == next.knobs);
    for group in groups {
        let daemons: Vec<&str> = group.iter().map(|reader| reader.daemon.as_str()).collect();
        let when: &str = group[0].when.into();
        let knobs = group[0].knobs.join(", ");
        page.item("  ", format!("{}, {when}: {knobs}", daemons.join(", ")));
    }
}

/// Adds what happens to the managed file, with a diff of its lines.
fn add_managed_file(page: &mut Page, plan: &Plan) {
    let file = plan.file.display();
    if !plan.writes_the_file() {
        page.heading(format!("{file} stays as it is"));
        return;
    }

    let what_happens = match (&plan.before, &plan.after) {
        (None, _) => "is created",
        (_, None) => "is removed",
        _ => "is rewritten",
    };
    page.heading(format!("{file} {what_happens}"));

    let before = plan.before.as_deref().unwrap_or("");
    let after = plan.after.as_deref().unwrap_or("");
    for line in TextDiff::from_lines(before, after).iter_all_changes() {
        let text = line.value().trim_end();
        page.verbatim(match line.tag() {
            ChangeTag::Insert => Tone::Good.cell(format!("+ {text}")),
            ChangeTag::Delete => Tone::Bad.cell(format!("- {text}")),
            ChangeTag::Equal => Tone::Faint.cell(format!("  {text}")),
        });
    }
}

/// Shows what survives a power cut, before and after a change. The queue's file is listed only if
/// it is at risk on either side, and the event log only if the change affects it.
pub fn durability(before: Durability, after: Durability) -> Page {
    let keeps_queue_file: IsKept = |config| config.queue_on_disk;
    let keeps_submits: IsKept = |config| config.queue_on_disk && config.syncs;
    let keeps_job_logs: IsKept = |config| config.syncs && config.syncs_job_logs;
    let keeps_event_log: IsKept = |config| config.syncs && config.syncs_event_log;
    let row = |what: &str, is_kept: IsKept| durability_row(what, is_kept, before, after);

    let mut rows = Vec::new();
    if !keeps_queue_file(before) || !keeps_queue_file(after) {
        rows.push(row("the queue log", keeps_queue_file));
    }
    rows.push(row("acknowledged submits", keeps_submits));
    rows.push(row("the last job-log events", keeps_job_logs));
    if keeps_event_log(before) != keeps_event_log(after) {
        rows.push(row("the event log's last events", keeps_event_log));
    }
    Page::from_table(&["In a power cut", "now", "after"], rows)
}

/// Tells whether one kind of data survives a power cut.
type IsKept = fn(Durability) -> bool;

fn durability_row(what: &str, is_kept: IsKept, before: Durability, after: Durability) -> Vec<Cell> {
    let word = |config| if is_kept(config) { "kept" } else { "at risk" };
    let tone = if is_kept(before) == is_kept(after) {
        Tone::Plain
    } else if is_kept(after) {
        Tone::Good
    } else {
        Tone::Bad
    };
    vec![
        format!("  {what}").into(),
        word(before).into(),
        tone.cell(word(after)),
    ]
}

/// Lists the changes that were made, the newest first, each with its gain if that is given.
pub fn history<'a>(
    changes: impl DoubleEndedIterator<Item = (&'a HistoryEntry, Option<&'a Effect>)>,
) -> Page {
    let mut newest_first = changes.rev().peekable();
    if newest_first.peek().is_none() {
        return Page::from_text("This history has no changes.");
    }

    let mut page = Page::default();
    for (entry, gain) in newest_first {
        let id = Tone::Strong.cell(format!("{}  ", entry.id));
        page.gap().item(id, Tone::Strong.cell(&entry.action));

        let time = units::local_time(entry.time.seconds());
        let risk = risk::with_loss(&format!("risk {}", entry.risk), entry.risk);
        let facts = format!("{time} by {}, {risk}, {}", entry.user, entry.status.label());
        page.item("   ", Tone::Faint.cell(facts));

        if let Some(reason) = &entry.reason {
            page.item("   Why: ", reason);
        }
        for change in &entry.changes {
            page.item("   ", change.to_string());
        }
        if let Some(gain) = gain {
            page.append(effect::in_brief(gain, "   "));
        }
    }
    page
}

/// Shows each knob as it is wanted, as it is on disk, and as the schedd runs with it.
pub fn verification(verification: &Verification) -> Page {
    let mut rows = Vec::new();
    for knob in &verification.knobs {
        // Only in these states does a missing running value mean that the knob is unset.
        let no_running_value = match knob.state {
            KnobState::InEffect | KnobState::AwaitsReconfig => UNSET,
            _ => "-",
        };
        rows.push(vec![
            knob.name.as_str().into(),
            knob.wanted.as_deref().unwrap_or(UNSET).into(),
            knob.on_disk.as_deref().unwrap_or(UNSET).into(),
            knob.running.as_deref().unwrap_or(no_running_value).into(),
            describe_state(knob.state, &knob.origin),
        ]);
    }

    let mut page = Page::default();
    if rows.is_empty() {
        page.text(
            "condor-tune manages no knob here. To compare the config with a profile, run \
             `condor-tune verify PROFILE`.",
        );
    } else {
        page.table(&["knob", "wanted", "on disk", "running", ""], rows);
    }
    for problem in &verification.problems {
        page.gap().text(Tone::Warning.cell(problem));
    }
    page
}

fn describe_state(state: KnobState, origin: &str) -> Cell {
    match state {
        KnobState::InEffect => Tone::Good.cell("in effect"),
        KnobState::OnDisk => Tone::Good.cell("on disk"),
        KnobState::Drifted => Tone::Bad.cell(format!("differs: {origin}")),
        KnobState::AwaitsReconfig => Tone::Warning.cell("needs a reconfig"),
        KnobState::AwaitsRestart => Tone::Warning.cell("needs a restart"),
        KnobState::Unknown => Tone::Warning.cell("not known"),
    }
}
