//! Profiles.

use super::{Page, Tone, findings::risk_tone};
use crate::profile::{Profile, Review, config_line};

pub fn list(profiles: &[Profile]) -> Page {
    let rows = profiles.iter().map(|profile| {
        let risk = profile.review(None, false).risk;
        vec![
            profile.name.as_str().into(),
            risk_tone(risk).cell(format!("risk {risk}")),
            profile.description.as_deref().unwrap_or("").into(),
        ]
    });
    let mut page = Page::default();
    page.table(&[], rows);
    page
}

pub fn one(profile: &Profile, review: &Review) -> Page {
    let mut page = Page::default();
    page.item(
        Tone::Strong.cell(format!("{}: ", profile.name)),
        profile.description.as_deref().unwrap_or("no description"),
    );
    page.gap();
    for (name, value) in &review.values {
        page.verbatim(format!("  {}", config_line(name, value)));
    }
    if let Some(options) = profile.missing() {
        page.text(Tone::Warning.cell(format!("It needs {options}")));
    }
    for paragraph in profile.notes.split("\n\n").filter(|paragraph| !paragraph.is_empty()) {
        page.gap().text(paragraph.replace('\n', " "));
    }
    page.gap().append(warnings(review));
    page
}

pub fn warnings(review: &Review) -> Page {
    let mut page = Page::default();
    for warning in review.warnings() {
        page.text(Tone::Warning.cell(warning));
    }
    page
}
