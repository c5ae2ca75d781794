//! What a change would do, before it has a plan.

use crate::diagnose::finding::Change;
use crate::htcondor::config::KnobValues;
use crate::htcondor::durability::{Durability, IfUnknown};
use crate::htcondor::knob;
use crate::ui::report;
use crate::ui::report::{Cell, Page, Tone};
use crate::ui::tui::model::{Model, Proposal};

/// Shows what a proposal would change, as far as that is known without a look at the disks.
pub fn page(model: &Model, proposal: &Proposal) -> Page {
    let Some(before) = model.config.shown() else {
        return Page::default();
    };
    let profile = &proposal.profile;

    let mut page = Page::default();
    let mut after = before.clone();
    for (name, value) in profile.knobs.iter().chain(&profile.extra) {
        let value = Some(value.as_str()).filter(|value| !value.is_empty());
        page.text(describe_change(before, name, value));
        set_value(&mut after, knob::base_name(name), value);
    }
    for name in &proposal.unset {
        page.text(format!("{name}: its line is removed from the managed file"));
    }

    let may_move_queue = profile
        .knobs
        .keys()
        .any(|name| knob::sets_queue_location(name));
    if may_move_queue || !proposal.unset.is_empty() {
        page.gap()
            .text("The risk depends on the files and the disks. The plan will show it.");
    } else {
        page.gap()
            .append(durability_and_risk(model, before, &after));
    }
    page
}

fn describe_change(before: &KnobValues, name: &str, new_value: Option<&str>) -> Cell {
    let base_name = knob::base_name(name);
    let old_value = match before.get(base_name) {
        Some(knob) => knob.in_effect(),
        None => Some("(not known)"),
    };

    if knob::same_value(base_name, old_value, new_value) {
        return Tone::Faint.cell(format!("{name}: stays {}", old_value.unwrap_or("unset")));
    }
    let change = Change {
        knob: name.to_owned(),
        from: old_value.map(str::to_owned),
        to: new_value.map(str::to_owned),
    };
    change.to_string().into()
}

/// Makes `value` the knob's value in effect, if the knob is among `knob_values`.
fn set_value(knob_values: &mut KnobValues, name: &str, value: Option<&str>) {
    if let Some(knob) = knob_values.knobs.iter_mut().find(|knob| knob.name == name) {
        knob.value = value.map(str::to_owned);
        knob.running = None;
        knob.unresolved = None;
    }
}

/// Shows what a power cut could lose before and after a change that leaves the queue where it is.
fn durability_and_risk(model: &Model, before: &KnobValues, after: &KnobValues) -> Page {
    let is_in_memory = before.queue_log().and_then(|log| model.is_in_memory(&log));
    let queue_on_disk = is_in_memory != Some(true);

    // A knob whose value is not known is taken the way that makes the risk higher.
    let before = Durability {
        queue_on_disk,
        ..Durability::from_knobs_alone(before, IfUnknown::AssumeSynced)
    };
    let after = Durability {
        queue_on_disk,
        ..Durability::from_knobs_alone(after, IfUnknown::AssumeUnsynced)
    };

    let mut page = report::changes::durability(before, after);
    page.gap()
        .item("Risk: ", report::risk::in_full(before.risk_of(after)));
    page
}
