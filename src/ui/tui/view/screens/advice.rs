//! The Advice screen: the findings, and the selected one in full.

use super::ScreenContent;
use crate::diagnose::finding::Finding;
use crate::ui::report::{Cell, Page, Tone, findings, risk};
use crate::ui::tui::app::{App, AppMode};
use crate::ui::tui::view::list::SelectableList;

pub fn content(app: &App) -> ScreenContent {
    let all_findings = app.findings();
    let Some(selected) = all_findings.get(app.selected_row()) else {
        return ScreenContent::text_only(without_findings(app));
    };

    let mut text = selected_option(app);
    text.gap().append(findings::detail(selected));

    let table = Page::from_table(&[], all_findings.into_iter().map(row));
    ScreenContent::with_list(SelectableList::new(table), text)
}

fn row(finding: &Finding) -> Vec<Cell> {
    vec![
        findings::severity_tone(finding.severity).cell(finding.severity.to_string()),
        finding.summary.as_str().into(),
    ]
}

/// Names the option that the keys act on. The page is empty for a finding without options.
fn selected_option(app: &App) -> Page {
    let mut page = Page::default();
    let Some(options) = app.advice_options() else {
        return page;
    };

    let remedy = options.selected();
    let mut action = remedy.action.clone();
    if app.staged.contains(&options.to_profile()) {
        action.push_str(" (staged)");
    }
    let lead = format!(
        "Option {} of {}: ",
        options.position + 1,
        options.remedies.len()
    );
    page.item(Tone::Faint.cell(lead), risk::tone(remedy.risk).cell(action));
    page
}

/// Says what it means that there are no findings, which depends on what has been measured.
pub fn without_findings(app: &App) -> Page {
    if app.mode == AppMode::Offline {
        return Page::from_text(
            "No problem was found in the config. With --offline nothing is measured.",
        );
    }

    let has_window = app
        .metrics()
        .is_some_and(|metrics| metrics.window_seconds > 0.0);
    match &app.measurements.advice {
        Some(advice) if has_window => {
            let scope = advice.coverage.sentences().join(" ");
            Page::from_text(format!("No change is recommended. {scope}"))
        }
        _ => Page::from_text("Measuring..."),
    }
}
