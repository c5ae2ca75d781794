//! A profile in a form that other tools take. The same profile always gives the same bytes.

use std::collections::BTreeSet;

use serde_json::json;

use crate::htcondor::knob;
use crate::htcondor::placement::Shift;
use crate::htcondor::release::Release;
use crate::os::text;
use crate::tune::profile::{Profile, Review, config_line};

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
    pub const ALL: [Self; 5] = [
        Self::Condor,
        Self::Puppet,
        Self::Ansible,
        Self::Env,
        Self::Json,
    ];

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

pub fn render(
    format: Format,
    profile: &Profile,
    review: &Review,
    local_name: Option<&str>,
) -> serde_json::Result<String> {
    let title = format!(
        "The condor-tune profile \"{}\". {}",
        profile.name,
        profile.description.as_deref().unwrap_or("")
    );
    let header = comments([title].into_iter().chain(review.warnings()));
    let lines = match format {
        Format::Condor => review
            .values
            .iter()
            .flat_map(|line| guarded(line, review))
            .collect(),
        Format::Puppet => puppet(review),
        Format::Ansible => ansible(review, local_name),
        Format::Env => environment(review),
        Format::Json => {
            let fields = json!({ "name": profile.name, "risk": review.risk, "knobs": review.values, "warnings": review.warnings() });
            return super::json::document(fields);
        }
    };
    Ok(header
        .into_iter()
        .chain(lines)
        .map(|line| line + "\n")
        .collect())
}

pub fn warning_of(shift: &Shift) -> String {
    format!(
        "With this host's config, {shift}. Installing this without moving the queue loses every \
         job."
    )
}

pub fn file_stem(name: &str) -> String {
    name.chars()
        .take(64)
        .map(|next| {
            if next.is_ascii_alphanumeric() || next == '_' {
                next
            } else {
                '-'
            }
        })
        .collect()
}

fn comments(paragraphs: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines = paragraphs
        .into_iter()
        .flat_map(|paragraph| text::wrap(&text::printable(&paragraph), COMMENT_WIDTH));
    // Old releases continue a comment that ends in a backslash.
    lines
        .map(|line| format!("# {}", line.trim_end_matches(['\\', ' '])))
        .collect()
}

/// A config line, within `if version` if no release is known and only some read it.
fn guarded((name, value): (&String, &String), review: &Review) -> Vec<String> {
    let knob = knob::find(knob::base_name(name)).filter(|_| review.release.is_none());
    let first = knob
        .and_then(|knob| knob.since.as_ref()?.releases().first())
        .filter(|first| **first > FIRST_WITH_IF);
    let bounds = [
        first.map(|first| format!(">= {first}")),
        knob.and_then(|knob| Some(format!("<= {}", knob.last?))),
    ];
    bounds
        .into_iter()
        .flatten()
        .rev()
        .fold(vec![config_line(name, value)], |inner, bound| {
            [format!("if version {bound}")]
                .into_iter()
                .chain(indented(inner, 2))
                .chain(["endif".to_owned()])
                .collect()
        })
}

fn indented(lines: Vec<String>, spaces: usize) -> impl Iterator<Item = String> {
    lines
        .into_iter()
        .map(move |line| " ".repeat(spaces) + &line)
}

fn puppet(review: &Review) -> Vec<String> {
    let pairs = review.values.iter().map(|(name, value)| {
        // YAML would take a key such as NO or 1_0 for something else than text.
        let is_plain =
            name.contains('_') && name.starts_with(|first: char| first.is_ascii_alphabetic());
        let key = if is_plain {
            name.clone()
        } else {
            format!("'{name}'")
        };
        format!(
            "  {key}: '{}'",
            value.replace("%{", "%{literal('%')}{").replace('\'', "''")
        )
    });
    let opening = format!(
        "htcondor::custom_knobs:{}",
        if review.values.is_empty() { " {}" } else { "" }
    );
    ["---".to_owned(), opening]
        .into_iter()
        .chain(pairs)
        .collect()
}

/// A later export replaces the tuning. A line that places the queue has a file of its own, which
/// that leaves alone.
fn ansible(review: &Review, local_name: Option<&str>) -> Vec<String> {
    const RECONFIGURE: &str = "\
- name: Have the schedd read it, if it is running
  ansible.builtin.command: condor_reconfig -schedd
  when: condor_tuning is changed
  ignore_errors: true";
    let (placing, tuning): (Vec<_>, Vec<_>) = review
        .values
        .iter()
        .partition(|(name, _)| knob::places_the_queue(name));
    let mut lines = vec!["---".to_owned()];
    // The bare name and the one with SCHEDD. must go together.
    let unprefixed = |name: &str| name.strip_prefix("SCHEDD.").unwrap_or(name).to_owned();
    for knob in placing
        .iter()
        .map(|(name, _)| unprefixed(name))
        .collect::<BTreeSet<_>>()
    {
        let names = with_their_macros(
            placing
                .iter()
                .map(|(name, _)| *name)
                .filter(|name| unprefixed(name) == knob),
            review,
        );
        let warning = "# Do not remove: without this the schedd starts with no jobs.".to_owned();
        let content = [warning].into_iter().chain(
            names
                .into_iter()
                .map(|name| config_line(name, &review.values[name])),
        );
        lines.extend(copy_task(
            "Say where the job queue is",
            &format!("queue-{}", file_stem(&knob)),
            content.collect(),
        ));
    }
    let stem = local_name.map_or("tuning".to_owned(), |name| {
        format!("tuning-{}", file_stem(&name.to_lowercase()))
    });
    let content = tuning
        .into_iter()
        .flat_map(|line| guarded(line, review))
        .collect();
    lines.extend(copy_task("Install the HTCondor tuning", &stem, content));
    lines.push("  register: condor_tuning".to_owned());
    // A reconfig would set half of a move going.
    lines.push(
        if review.places_the_queue {
            "# No reconfig follows: see the steps above."
        } else {
            RECONFIGURE
        }
        .to_owned(),
    );
    lines
}

/// `names`, and the profile's macros that their values are built from.
fn with_their_macros<'a>(
    names: impl Iterator<Item = &'a String>,
    review: &'a Review,
) -> BTreeSet<&'a String> {
    let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(names));
    while let Some(name) = waiting.pop() {
        let value = review.values[name].to_ascii_uppercase();
        let is_used = |other: &&String| {
            [')', ':']
                .iter()
                .any(|end| value.contains(&format!("({}{end}", knob::base_name(other))))
        };
        if found.insert(name) {
            waiting.extend(
                review
                    .values
                    .keys()
                    .filter(|other| is_used(other) && !knob::places_the_queue(other)),
            );
        }
    }
    found
}

fn copy_task(title: &str, stem: &str, content: Vec<String>) -> impl Iterator<Item = String> {
    let opening = format!(
        "\
- name: {title}
  ansible.builtin.copy:
    dest: \"{{{{ condor_config_dir | default('/etc/condor/config.d') }}}}/{stem}.conf\"
    mode: '0644'
    content: !unsafe |
      # Ansible managed. Made with `condor-tune export`."
    );
    [opening].into_iter().chain(indented(content, 6))
}

fn environment(review: &Review) -> Vec<String> {
    let line = |(name, value): (&String, &String)| match name.contains('.') {
        true => format!(
            "# WARNING: {name} is left out, since a shell's variable cannot have a dot in its \
             name."
        ),
        false => format!("export _CONDOR_{name}='{}'", value.replace('\'', r"'\''")),
    };
    review.values.iter().map(line).collect()
}
