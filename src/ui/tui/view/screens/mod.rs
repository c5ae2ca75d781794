//! The screens that are text, under a list to choose from where they have one.

use crate::htcondor::knob;
use crate::measure::metrics::{Metrics, catalogue};
use crate::os::units;
use crate::tune::profile::Profile;
use crate::ui::report;
use crate::ui::report::explain::Topic;
use crate::ui::report::findings::{risk_tone, severity_tone};
use crate::ui::report::{Page, Tone};
use crate::ui::tui::app::{App, Mode, Screen};

pub struct Content {
    pub list: Option<Page>,
    /// The list's first line is not a row.
    pub has_titles: bool,
    /// The most of the height that the list may take, in percent.
    pub list_share: usize,
    pub text: Page,
}

impl From<Page> for Content {
    fn from(text: Page) -> Self {
        Self {
            list: None,
            has_titles: false,
            list_share: 60,
            text,
        }
    }
}

impl Content {
    fn under(list: Page, text: Page) -> Self {
        Self {
            list: Some(list),
            ..text.into()
        }
    }
}

/// `None` for the overview, which draws itself.
pub fn content(app: &App) -> Option<Content> {
    if let Some(reason) = &app.unavailable {
        return Some(unavailable(reason, app.is_visit).into());
    }
    let measured = |show: &dyn Fn(&Metrics) -> Content| {
        app.metrics
            .as_ref()
            .map_or_else(|| nothing_yet(app).into(), show)
    };
    Some(match app.screen {
        Screen::Overview if app.metrics.is_some() => return None,
        Screen::Overview => nothing_yet(app).into(),
        Screen::Waits => measured(&|metrics| {
            report::time::all(metrics, usize::from(app.size.height / 4).max(5)).into()
        }),
        Screen::Storage => measured(&|metrics| report::status::storage(metrics).into()),
        Screen::Metrics => measured(&|metrics| figures(metrics, app.row())),
        Screen::Config => config(app).unwrap_or_else(|| nothing_yet(app).into()),
        Screen::Advice => advice(app),
        Screen::Profiles => profiles(app),
        Screen::Fleet => fleet(app),
        Screen::History => history(app).into(),
    })
}

fn unavailable(reason: &str, is_visit: bool) -> Page {
    let mut page = Page::default();
    page.heading("There is no schedd to show")
        .gap()
        .text(reason)
        .gap();
    page.text(match is_visit {
        true => "Press b to go back.",
        false => {
            "Press d for the demo: a recording of a real schedd under load, with a scratch config \
             to try changes on."
        }
    });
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
        text.item(
            Tone::Faint.cell(format!("  {:<14}", "Now")),
            format!("{}; {}", reading.remark(), reading.source),
        );
    }
    Content::under(report::status::readings(metrics), text)
}

fn config(app: &App) -> Option<Content> {
    let (knobs, release) = (app.knobs(), app.knob_values()?.release);
    let mut text = Page::default();
    if let Some(trouble) = &app.config_trouble {
        text.text(Tone::Bad.cell(format!("These values are old. {trouble}")));
    }
    if let Some(setting) = knobs.get(app.row()) {
        text.append(report::knob_values::one(setting, release));
        knob::find(&setting.name).map(|knob| text.gap().append(Topic::Knob(knob).page()));
    }
    if knobs.is_empty() {
        text.text("No knob of the catalogue matches. `condor-tune config NAME` shows any other.");
    }
    let rows = knobs.into_iter().map(|setting| {
        let mut row = report::knob_values::row(setting, release);
        if let Some(value) = app.staged.value_of(&setting.name) {
            row[2] = Tone::Warning.cell(format!("staged: {value}"));
        }
        row
    });
    let mut list = Page::default();
    list.table(&[], rows);
    Some(Content::under(list, text))
}

fn advice(app: &App) -> Content {
    let findings = app.findings();
    let Some(chosen) = findings.get(app.row()) else {
        let mut page = Page::default();
        page.text(app.all_clear());
        return page.into();
    };
    let mut list = Page::default();
    list.table(
        &[],
        findings.iter().map(|finding| {
            vec![
                severity_tone(finding.severity).cell(finding.severity.to_string()),
                finding.summary.as_str().into(),
            ]
        }),
    );
    let mut text = Page::default();
    if let Some(((_, remedies), profile)) = app.options().zip(app.chosen()) {
        let (number, staged) = (
            app.option % remedies.len(),
            if app.is_staged(&profile) {
                " (staged)"
            } else {
                ""
            },
        );
        let lead = Tone::Faint.cell(format!("Option {} of {}: ", number + 1, remedies.len()));
        text.item(
            lead,
            risk_tone(remedies[number].risk).cell(format!("{}{staged}", remedies[number].action)),
        );
    }
    text.gap().append(report::findings::one(chosen));
    Content::under(list, text)
}

fn profiles(app: &App) -> Content {
    let (release, chosen, mut text) = (app.release(), app.profiles.get(app.row()), Page::default());
    for fault in app.profile_faults.iter().flat_map(|fault| fault.lines()) {
        text.text(Tone::Warning.cell(fault));
    }
    if app.compared.is_empty() {
        if let Some(profile) = chosen {
            let needs = profile.missing().map(|_| {
                format!(
                    "It asks for {} when you use it.",
                    profile.requires.join(" and ")
                )
            });
            text.append(report::profiles::one(
                profile,
                &profile.review(release, false),
                needs,
            ));
        }
    } else {
        let kept = app
            .compared
            .iter()
            .filter_map(|name| app.profiles.iter().find(|profile| profile.name == *name));
        let shown: Vec<&Profile> = kept
            .chain(chosen.filter(|profile| !app.compared.contains(&profile.name)))
            .collect();
        text.append(report::profiles::comparison(&shown, app.knob_values()));
    }
    let mark =
        |profile: &Profile| match (app.is_staged(profile), app.compared.contains(&profile.name)) {
            (true, _) => " (staged)",
            (_, true) => " (kept)",
            _ => "",
        };
    let marked: Vec<Profile> = app
        .profiles
        .iter()
        .map(|profile| Profile {
            name: profile.name.clone() + mark(profile),
            ..profile.clone()
        })
        .collect();
    let list = report::profiles::list(
        marked
            .iter()
            .map(|profile| (profile, profile.review(None, false))),
    );
    Content {
        list_share: 40,
        ..Content::under(list, text)
    }
}

fn fleet(app: &App) -> Content {
    let (members, mut text) = (app.members(), Page::default());
    match &app.fleet.members {
        None if app.has_a_pool() => text.text("Asking the collector..."),
        None => {
            text.text("There is no pool to ask here. This screen needs a live schedd, or --pool.")
        }
        Some(Err(reason)) => text.text(Tone::Warning.cell(reason)),
        Some(Ok(_)) => {
            let chosen = members
                .get(app.row())
                .map(|member| report::fleet::one(member));
            let age = app
                .metrics
                .as_ref()
                .map_or(0.0, |metrics| (metrics.time - app.fleet.asked).max(0.0));
            let when = if app.fleet.is_asking {
                "Asking again...".to_owned()
            } else {
                format!("Asked {} ago.", units::age(age))
            };
            text.append(chosen.unwrap_or_default())
                .text(Tone::Faint.cell(format!(
                    "{when} ~ is a mean or a count, and * is from the collector."
                )));
            let list = report::fleet::table(members, &app.settings.thresholds);
            return Content {
                has_titles: true,
                list_share: 65,
                ..Content::under(list, text)
            };
        }
    };
    text.into()
}

fn history(app: &App) -> Page {
    let mut page = Page::default();
    if app.mode == Mode::Remote {
        page.text(report::status::ELSEWHERE);
        return page;
    }
    if app.mode != Mode::Replay {
        page.heading("Changes")
            .append(report::changes::history(&app.history));
    }
    page.gap().append(report::status::earlier(&app.earlier));
    page
}
