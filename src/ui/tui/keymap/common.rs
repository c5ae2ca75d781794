//! The keys that all screens have. Their conditions keep a read-only schedd or a recording from being
//! changed.

use crossterm::event::KeyCode;
use crossterm::event::KeyCode::{
    BackTab, Char, Down, End, Esc, Home, Left, PageDown, PageUp, Right, Up,
};
use strum::VariantArray;

use super::{PAGE_LINES, TO_THE_END};
use crate::tune::change::HistoryEntry;
use crate::ui::tui::action::{Action, Binding, Place, Question, ReportSubject, Tab};
use crate::ui::tui::app::App;
use crate::ui::tui::model::{Mode, Model, Purpose, best_time_of};
use crate::ui::tui::navigation::Scene;
use crate::ui::tui::screens::QUEUE_DISKS;

/// Lists the keys that lead out of an unusual state.
pub fn urgent(app: &App) -> Vec<Binding> {
    let model = &app.model;
    let mut keys = Vec::new();
    if model.purpose == Purpose::Visit {
        keys.push(
            Binding::key('b', Action::EndVisit)
                .footer("back")
                .help("Go back to the Fleet screen"),
        );
    } else if !model.has_schedd() {
        keys.push(
            Binding::key('d', Action::StartDemo)
                .footer("demo")
                .help("Play the demo recording"),
        );
    }
    if model.can_change()
        && model
            .changes
            .entries
            .last()
            .is_some_and(HistoryEntry::was_interrupted)
    {
        keys.push(
            Binding::key('R', Action::Recover)
                .footer("recover")
                .help("Finish or undo the change that was interrupted"),
        );
    }
    if model.cursor.held.is_some() || model.cursor.wanted.is_some() {
        keys.push(
            Binding::key('n', Action::GoToNow)
                .footer("now")
                .help("Go back to now"),
        );
    }

    let escape = Binding::new("esc", [(Esc, Action::Back)]);
    if !app.navigation.top().filter().is_empty() {
        keys.push(
            escape
                .footer("all")
                .help("End the filter, and show the whole list"),
        );
    } else if !app.navigation.path().is_empty() {
        keys.push(escape.footer("back").help("Go back to the screen before"));
    }
    keys
}

pub fn for_changes(app: &App, scene: &Scene) -> Vec<Binding> {
    let model = &app.model;
    let mut keys = Vec::new();
    if !model.staged.is_empty() {
        keys.push(
            Binding::key('v', Action::ShowStaged)
                .footer("view")
                .help("Show what is staged, and what a power cut could then lose"),
        );
    }
    let proposal = app.proposal(scene);
    // A profile cannot express a removal.
    let only_sets_values = proposal
        .as_ref()
        .is_some_and(|proposal| proposal.unset.is_empty());

    if proposal.is_some() && model.can_change() {
        keys.push(
            Binding::key('a', Action::Apply)
                .footer("apply")
                .help("Apply the staged or selected change (shows the plan first)"),
        );
    }
    if only_sets_values && model.mode == Mode::Live {
        keys.push(
            Binding::key('t', Action::Trial)
                .footer("try")
                .help("Time the change on throwaway schedds (asks first)"),
        );
    }
    if let Some(profile) = &scene.profile {
        let stage = Binding::key('s', Action::ToggleStaged(profile.clone()))
            .help("Stage the selected change to apply it later, or unstage it");
        keys.push(if scene.list_count > 0 {
            stage.footer("stage")
        } else {
            stage
        });
    }
    if model.can_change() && !model.changes.entries.is_empty() {
        keys.push(
            Binding::key('u', Action::Rollback)
                .footer("undo")
                .help("Undo the last change (shows the plan first)"),
        );
    }
    if only_sets_values {
        keys.push(
            Binding::key('e', Action::Export)
                .footer("export")
                .help("Export the change as config, or for Puppet, Ansible or sh"),
        );
    }
    if only_sets_values && !model.mode.is_recording() {
        keys.push(Binding::key('w', Action::SaveProfile).help("Save the change as a profile"));
    }
    if model.can_change() {
        keys.push(
            Binding::key('f', Action::ShowList(Tab::Storage, QUEUE_DISKS))
                .help("Choose a directory for the queue from the disks found"),
        );
    }
    if model.can_probe() {
        keys.push(
            Binding::key('p', Action::Probe)
                .help("Time 5 submits of held jobs, and remove the jobs"),
        );
    }
    keys
}

pub fn to_the_next_list(scene: &Scene) -> Binding {
    let keys = [
        (KeyCode::Tab, Action::NextList(1)),
        (BackTab, Action::NextList(-1)),
    ];
    let next = Binding::new("tab", keys).help("Go to the next list, and then to the next screen");
    if scene.list_count > 1 {
        next.footer("next list")
    } else {
        next
    }
}

pub fn for_lists(scene: &Scene) -> Vec<Binding> {
    let mut keys = Vec::new();
    if scene.list_count > 0 {
        keys.push(
            Binding::key('/', Action::Filter)
                .footer("filter")
                .help("Show only the rows that have some words"),
        );
        keys.push(
            Binding::key('o', Action::SortByNextColumn)
                .footer("sort")
                .help("Sort by the next column"),
        );
        keys.push(Binding::key('O', Action::ReverseOrder).help("Reverse the order"));
    }
    keys
}

pub fn for_time(app: &App, scene: &Scene) -> Vec<Binding> {
    let model = &app.model;
    let Some(time) = model.time() else {
        return Vec::new();
    };
    let steps = [
        (Left, Action::Step(-1.0)),
        (Char('h'), Action::Step(-1.0)),
        (Right, Action::Step(1.0)),
        (Char('l'), Action::Step(1.0)),
    ];
    let zooms = [
        (Char('z'), Action::ZoomOut(1)),
        (Char('Z'), Action::ZoomOut(-1)),
    ];
    let mut keys = vec![
        Binding::new("←→", steps)
            .footer("time")
            .help("Move the time cursor; so do h and l"),
        Binding::new("z Z", zooms)
            .footer("zoom")
            .help("Show more time, or less"),
    ];
    keys.extend(to_incidents(model, time));

    if let Some(series) = &scene.series {
        keys.push(
            Binding::key('c', Action::Open(Place::Chart(series.clone())))
                .footer("chart")
                .help("Fill the screen with the chart"),
        );
    }
    keys.push(
        match model.incident_at_the_cursor() {
            Some(incident) => Binding::key(
                'r',
                Action::Report(ReportSubject::Incident(incident.range.start)),
            )
            .help("Write a report on the incident at the cursor"),
            None => Binding::key('r', Action::Report(ReportSubject::Period))
                .help("Write a report on the time that the charts show"),
        }
        .footer("report"),
    );
    keys.extend([
        Binding::key('@', Action::Ask(Question::Time, String::new()))
            .footer("go to")
            .help("Type a time to go to"),
        Binding::key('n', Action::GoToNow).help("Go to now, or to the end of a recording"),
        Binding::new("space", [(Char(' '), Action::TogglePause)])
            .footer("pause")
            .help("Pause or resume"),
    ]);
    keys
}

fn to_incidents(model: &Model, time: f64) -> Option<Binding> {
    let incidents = || model.measurements.incidents();
    let earlier =
        incidents().rfind(|incident| incident.range.end < time && best_time_of(incident) < time);
    let later =
        incidents().find(|incident| incident.range.start > time && best_time_of(incident) > time);

    let mut keys = Vec::new();
    keys.extend(earlier.map(|incident| (Char('['), Action::GoTo(best_time_of(incident), None))));
    keys.extend(later.map(|incident| (Char(']'), Action::GoTo(best_time_of(incident), None))));
    let binding = Binding::new("[ ]", keys)
        .footer("incidents")
        .help("Go to the incident before, or to the next");
    Some(binding).filter(|binding| !binding.keys.is_empty())
}

pub fn for_moving() -> Vec<Binding> {
    let digits: Vec<_> = Tab::VARIANTS
        .iter()
        .map(|tab| (Char(tab.digit()), Action::Show(*tab)))
        .collect();
    let rows = [(Down, 1), (Char('j'), 1), (Up, -1), (Char('k'), -1)];
    let ends = [
        (Home, -TO_THE_END),
        (Char('g'), -TO_THE_END),
        (End, TO_THE_END),
        (Char('G'), TO_THE_END),
    ];
    let move_cursor = |(key, rows)| (key, Action::MoveCursor(rows));
    let pages = [
        (PageDown, Action::Scroll(PAGE_LINES)),
        (PageUp, Action::Scroll(-PAGE_LINES)),
    ];
    vec![
        Binding::new("1-8", digits).help("Go to a screen"),
        Binding::new("↑↓ j k", rows.map(move_cursor)).help("Select a row, or scroll"),
        Binding::new("home end g G", ends.map(move_cursor)).help("Go to the top or the bottom"),
        Binding::new("pgup pgdn", pages).help("Scroll the text"),
        Binding::key('?', Action::Help)
            .footer("help")
            .help("Show this screen's keys, and what its figures mean"),
        Binding::key('q', Action::Quit)
            .footer("quit")
            .help("Quit; so does ctrl-c"),
    ]
}
