//! The screens that are text, under a list to choose from where they have one.

use crate::{
    knob,
    metrics::{Metrics, catalogue},
    report::{self, Page, Tone, explain::Topic, findings::severity_tone},
    tui::app::{App, Mode, Screen},
};

pub struct Content {
    pub list: Option<Page>,
    pub text: Page,
}

impl From<Page> for Content {
    fn from(text: Page) -> Self {
        Self { list: None, text }
    }
}

/// `None` for the overview, which draws itself.
pub fn content(app: &App) -> Option<Content> {
    if let Some(reason) = &app.unavailable {
        return Some(unavailable(reason).into());
    }
    let measured =
        |show: &dyn Fn(&Metrics) -> Content| app.metrics.as_ref().map_or_else(|| nothing_yet(app).into(), show);
    Some(match app.screen {
        Screen::Overview if app.metrics.is_some() => return None,
        Screen::Overview => nothing_yet(app).into(),
        Screen::Waits => {
            measured(&|metrics| report::status::time(metrics, usize::from(app.size.height / 4).max(5)).into())
        }
        Screen::Storage => measured(&|metrics| report::status::storage(metrics).into()),
        Screen::Metrics => measured(&|metrics| figures(metrics, app.row())),
        Screen::Config => config(app).unwrap_or_else(|| nothing_yet(app).into()),
        Screen::Advice => advice(app),
        Screen::Profiles => profiles(app),
        Screen::History => history(app).into(),
    })
}

fn unavailable(reason: &str) -> Page {
    let mut page = Page::default();
    page.heading("There is no schedd to show").gap().text(reason).gap();
    page.text(
        "Press d for the demo: a recording of a real schedd under load, with a scratch config to try changes on.",
    );
    page
}

fn nothing_yet(app: &App) -> Page {
    let mut page = Page::default();
    page.text(if app.mode == Mode::Offline {
        "With --offline nothing is measured."
    } else {
        "Reading the config and asking the schedd..."
    });
    page
}

fn figures(metrics: &Metrics, row: usize) -> Content {
    let mut text = Page::default();
    if let Some(metric) = catalogue::ALL.get(row) {
        let reading = metrics.readings.get(metric);
        text = Topic::Metric(metric).page();
        text.item(Tone::Faint.cell(format!("  {:<14}", "Now")), format!("{}; {}", reading.remark(), reading.source));
    }
    Content { list: Some(report::status::readings(metrics)), text }
}

fn config(app: &App) -> Option<Content> {
    let (knobs, release) = (app.knobs(), app.settings()?.release);
    let mut text = Page::default();
    if let Some(trouble) = &app.config_trouble {
        text.text(Tone::Bad.cell(format!("These values are old. {trouble}")));
    }
    if let Some(setting) = knobs.get(app.row()) {
        text.append(report::settings::one(setting, release));
        knob::find(&setting.name).map(|knob| text.gap().append(Topic::Knob(knob).page()));
    }
    Some(Content { list: Some(report::settings::table(knobs, release)), text })
}

fn advice(app: &App) -> Content {
    let findings = app.findings();
    let Some(chosen) = findings.get(app.row()) else { return report::findings::all(&[]).into() };
    let mut list = Page::default();
    list.table(
        &[],
        findings.iter().map(|finding| {
            vec![severity_tone(finding.severity).cell(finding.severity.to_string()), finding.summary.as_str().into()]
        }),
    );
    Content { list: Some(list), text: report::findings::one(chosen) }
}

fn profiles(app: &App) -> Content {
    let release = app.settings().map(|settings| settings.release);
    let text = app.presets.get(app.row()).map(|preset| report::profiles::one(preset, &preset.review(release, false)));
    Content { list: Some(report::profiles::list(&app.presets)), text: text.unwrap_or_default() }
}

fn history(app: &App) -> Page {
    let mut page = Page::default();
    if app.mode != Mode::Replay {
        page.heading("Changes").append(report::changes::history(&app.history));
    }
    page.gap().append(report::status::earlier(&app.earlier));
    page
}
