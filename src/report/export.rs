//! A profile in a form that other tools take. The same profile always gives the same bytes.

use serde_json::json;

use crate::{
    profile::{Profile, Review, config_line},
    text,
};

const COMMENT_WIDTH: usize = 98;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A file for LOCAL_CONFIG_DIR
    #[default]
    Condor,
    Json,
}

pub fn render(format: Format, profile: &Profile, review: &Review) -> serde_json::Result<String> {
    match format {
        Format::Condor => Ok(condor(profile, review)),
        Format::Json => super::json::document(
            json!({ "name": profile.name, "risk": review.risk, "knobs": review.values, "warnings": review.warnings() }),
        ),
    }
}

pub fn condor(profile: &Profile, review: &Review) -> String {
    let title =
        format!("The condor-tune profile \"{}\". {}", profile.name, profile.description.as_deref().unwrap_or(""));
    let paragraphs = [title].into_iter().chain(review.warnings());
    let comments = paragraphs.flat_map(|paragraph| text::wrap(&text::printable(&paragraph), COMMENT_WIDTH));
    // Old releases continue a comment that ends in a backslash.
    let comments = comments.map(|line| format!("# {}", line.trim_end_matches(['\\', ' '])));
    let settings = review.values.iter().map(|(name, value)| config_line(name, value));
    comments.chain(settings).map(|line| line + "\n").collect()
}
