//! The presets and the site's own profiles: the selected one in full, or several side by side.

use super::gains::{self, Gain};
use crate::tune::profile::{PRESETS, Profile, ProfileEdit};
use crate::ui::report::{Page, Tone, profiles};
use crate::ui::tui::action::{Action, Binding, Place, Question};
use crate::ui::tui::model::Model;
use crate::ui::tui::table::{Field, Row, Selection, Table};

/// `compared` names the profiles that are kept for a comparison.
pub fn table<'a>(model: &'a Model, compared: &'a [String]) -> Table<'a> {
    let mut table = Table::new(
        "Profiles",
        &["profile", "gain", "risk at most", "what it does"],
        "",
    );
    for profile in &model.options.profiles {
        let mark = if model.staged.contains(profile) {
            " (staged)"
        } else if compared.contains(&profile.name) {
            " (kept)"
        } else {
            ""
        };
        let review = profile.review(None, false);
        let fields = vec![
            format!("{}{mark}", profile.name).into(),
            gains::field(Gain::of_profile(model, profile)),
            Field::sorted_by(
                profiles::risk_cell("", &review),
                f64::from(review.risk as u8),
            ),
            Tone::Faint
                .cell(profile.description.as_deref().unwrap_or(""))
                .into(),
        ];
        table.rows.push(Row::new(&profile.name, fields, || {
            selection(model, profile, compared)
        }));
    }
    table
}

fn selection(model: &Model, profile: &Profile, compared: &[String]) -> Selection {
    let is_a_preset = PRESETS.iter().any(|(name, _)| *name == profile.name);
    let mut keys = Vec::new();
    if !is_a_preset && !model.mode.is_recording() {
        keys = keys_for_an_own(profile);
    }
    let compare = Binding::key('c', Action::ToggleCompared(profile.name.clone()));
    keys.push(
        compare
            .footer("compare")
            .help("Keep this profile, to compare it with the next you select"),
    );

    let detail = if compared.is_empty() {
        detail(model, profile)
    } else {
        comparison(model, profile, compared)
    };
    Selection {
        detail,
        keys,
        profile: Some(profile.clone()),
        series: None,
    }
}

fn keys_for_an_own(profile: &Profile) -> Vec<Binding> {
    let name = || profile.name.clone();
    let description = profile.description.clone().unwrap_or_default();
    vec![
        Binding::enter(Action::Open(Place::Profile(name())))
            .footer("edit")
            .help("Edit the profile's knobs"),
        Binding::key('d', Action::Ask(Question::Description(name()), description))
            .footer("describe")
            .help("Type the profile's description"),
        Binding::key('N', Action::Ask(Question::NewName(name()), name()))
            .footer("rename")
            .help("Give the profile another name"),
        Binding::key('D', Action::EditProfile(name(), ProfileEdit::Delete))
            .footer("delete")
            .help("Delete the profile (asks first)"),
    ]
}

fn detail(model: &Model, profile: &Profile) -> Page {
    let missing_values = profile.missing_options().map(|_| {
        let knobs = profile.requires.join(" and ");
        format!("The dashboard asks for {knobs} when you use this profile. Press f to choose a disk for the queue.")
    });
    let review = profile.review(model.config.release(), false);
    profiles::detail(profile, &review, missing_values)
}

/// Shows the profiles that are kept for the comparison, and then the selected one.
fn comparison(model: &Model, selected: &Profile, compared: &[String]) -> Page {
    let all = &model.options.profiles;
    let mut shown: Vec<&Profile> = compared
        .iter()
        .filter_map(|name| all.iter().find(|profile| profile.name == *name))
        .collect();
    if !compared.contains(&selected.name) {
        shown.push(selected);
    }
    profiles::comparison(&shown, model.config.shown())
}
