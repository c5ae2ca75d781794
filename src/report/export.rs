//! A profile in a form that other tools take. The same profile always gives the same bytes.

use serde_json::json;

use crate::{
    knob,
    profile::{Profile, Review, config_line},
    release::Release,
    text,
};

const COMMENT_WIDTH: usize = 98;
/// The config language has had `if` since then, so there is nothing to tell apart before it.
const FIRST_WITH_IF: Release = Release(8, 1, 5);

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A file for LOCAL_CONFIG_DIR
    #[default]
    Condor,
    /// Hiera data for the HEP Puppet module
    Puppet,
    /// A list of tasks
    Ansible,
    /// _CONDOR_ variables, for a shell to source
    Env,
    Json,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Condor, Self::Puppet, Self::Ansible, Self::Env, Self::Json];

    pub fn file_ending(self) -> &'static str {
        match self {
            Self::Condor => "conf",
            Self::Puppet => "yaml",
            Self::Ansible => "yml",
            Self::Env => "env",
            Self::Json => "json",
        }
    }
}

pub fn render(format: Format, profile: &Profile, review: &Review) -> serde_json::Result<String> {
    let title =
        format!("The condor-tune profile \"{}\". {}", profile.name, profile.description.as_deref().unwrap_or(""));
    let header = comments([title].into_iter().chain(review.warnings()));
    let lines = match format {
        Format::Condor => condor(review),
        Format::Puppet => puppet(review),
        Format::Ansible => ansible(profile, review),
        Format::Env => environment(review),
        Format::Json => {
            let fields = json!({ "name": profile.name, "risk": review.risk, "knobs": review.values, "warnings": review.warnings() });
            return super::json::document(fields);
        }
    };
    Ok(header.into_iter().chain(lines).map(|line| line + "\n").collect())
}

pub fn file_stem(profile: &Profile) -> String {
    profile
        .name
        .chars()
        .take(64)
        .map(|next| if next.is_ascii_alphanumeric() || next == '_' { next } else { '-' })
        .collect()
}

fn comments(paragraphs: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines = paragraphs.into_iter().flat_map(|paragraph| text::wrap(&text::printable(&paragraph), COMMENT_WIDTH));
    // Old releases continue a comment that ends in a backslash.
    lines.map(|line| format!("# {}", line.trim_end_matches(['\\', ' ']))).collect()
}

fn condor(review: &Review) -> Vec<String> {
    let guarded = |(name, value): (&String, &String)| {
        let knob = knob::find(knob::base_name(name)).filter(|_| review.release.is_none());
        let first =
            knob.and_then(|knob| knob.since.as_ref()?.releases().first()).filter(|first| **first > FIRST_WITH_IF);
        let bounds =
            [first.map(|first| format!(">= {first}")), knob.and_then(|knob| Some(format!("<= {}", knob.last?)))];
        bounds.into_iter().flatten().rev().fold(vec![config_line(name, value)], |inner, bound| {
            [format!("if version {bound}")].into_iter().chain(indented(inner, 2)).chain(["endif".to_owned()]).collect()
        })
    };
    review.values.iter().flat_map(guarded).collect()
}

fn indented(lines: Vec<String>, spaces: usize) -> impl Iterator<Item = String> {
    lines.into_iter().map(move |line| " ".repeat(spaces) + &line)
}

fn puppet(review: &Review) -> Vec<String> {
    let pairs = review.values.iter().map(|(name, value)| {
        // YAML would take a key such as NO or 1_0 for something else than text.
        let is_plain = name.contains('_') && name.starts_with(|first: char| first.is_ascii_alphabetic());
        let key = if is_plain { name.clone() } else { format!("'{name}'") };
        format!("  {key}: '{}'", value.replace("%{", "%{literal('%')}{").replace('\'', "''"))
    });
    let opening = format!("htcondor::custom_knobs:{}", if review.values.is_empty() { " {}" } else { "" });
    ["---".to_owned(), opening].into_iter().chain(pairs).collect()
}

fn ansible(profile: &Profile, review: &Review) -> Vec<String> {
    const INSTALL: &str = "\
---
- name: Install the HTCondor tuning
  register: condor_tuning
  ansible.builtin.copy:
    dest: \"{{ condor_config_dir | default('/etc/condor/config.d') }}/tuning-NAME.conf\"
    mode: '0644'
    content: !unsafe |
      # Ansible managed. Made with `condor-tune export`.";
    const RECONFIGURE: &str = "\
- name: Have the schedd read it, if it is running
  ansible.builtin.command: condor_reconfig -schedd
  when: condor_tuning is changed
  ignore_errors: true";
    // A reconfig would set half of a move going.
    let ending = if review.places_the_queue { "# No reconfig follows: see the steps above." } else { RECONFIGURE };
    // A file each, so that installing one profile cannot take away the line of another that places the queue.
    [INSTALL.replace("NAME", &file_stem(profile))]
        .into_iter()
        .chain(indented(condor(review), 6))
        .chain([ending.to_owned()])
        .collect()
}

fn environment(review: &Review) -> Vec<String> {
    let line = |(name, value): (&String, &String)| match name.contains('.') {
        true => format!("# WARNING: {name} is left out, since a shell's variable cannot have a dot in its name."),
        false => format!("export _CONDOR_{name}='{}'", value.replace('\'', r"'\''")),
    };
    review.values.iter().map(line).collect()
}
