//! A profile in a form that other tools take. The same profile always gives the same bytes.

use std::collections::BTreeSet;

use serde_json::json;

use super::json::document;
use crate::htcondor::knob;
use crate::htcondor::placement::QueuePathChange;
use crate::htcondor::release::Release;
use crate::os::text;
use crate::tune::profile::{Profile, ProfileReview, config_line};

/// With the `# ` in front, a comment fills 100 columns.
const COMMENT_WIDTH: usize = 98;
const MAX_FILE_STEM_LENGTH: usize = 64;
/// The first release whose config language has `if`. Earlier ones cannot be told apart.
const FIRST_RELEASE_WITH_IF: Release = Release(8, 1, 5);

const ANSIBLE_RECONFIG_TASK: &str = "\
- name: Reconfigure the schedd, if it is running
  ansible.builtin.command: condor_reconfig -schedd
  when: condor_tuning is changed
  ignore_errors: true";

/// The forms in which a profile can be exported.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[expect(
    clippy::doc_markdown,
    reason = "clap prints the variants' comments as they are"
)]
pub enum Format {
    /// A file for LOCAL_CONFIG_DIR
    #[default]
    Condor,
    /// Hiera data for the HEP Puppet module
    Puppet,
    /// A list of Ansible tasks
    Ansible,
    /// _CONDOR_ variables, for a shell to source
    Env,
    /// The knobs and the warnings, for a script
    Json,
}

impl Format {
    pub fn file_extension(self) -> &'static str {
        match self {
            Self::Condor => "conf",
            Self::Puppet => "yaml",
            Self::Ansible => "yml",
            Self::Env => "env",
            Self::Json => "json",
        }
    }
}

/// Writes the export of a profile. Its warnings come first, as comments.
pub fn render(
    format: Format,
    profile: &Profile,
    review: &ProfileReview,
    local_name: Option<&str>,
) -> serde_json::Result<String> {
    let body = match format {
        Format::Condor => condor_config(review),
        Format::Puppet => puppet(review),
        Format::Ansible => ansible(review, local_name),
        Format::Env => environment(review),
        Format::Json => {
            return document(json!({
                "name": profile.name,
                "risk": review.risk,
                "knobs": review.values,
                "warnings": review.warnings(),
            }));
        }
    };

    let mut lines = header(profile, review);
    lines.extend(body);
    Ok(lines.into_iter().map(|line| line + "\n").collect())
}

/// Warns that installing an export on this host would change where the queue is.
pub fn queue_move_warning(shift: &QueuePathChange) -> String {
    format!(
        "With this host's config, {shift}. If you install this profile without moving the queue \
         first, every job is lost."
    )
}

/// Makes a safe file name of `name`, without an extension.
pub fn file_stem(name: &str) -> String {
    let is_unsafe = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let start: String = name.chars().take(MAX_FILE_STEM_LENGTH).collect();
    start.replace(is_unsafe, "-")
}

/// Writes the comments at the top: the profile's name and description, and its warnings.
fn header(profile: &Profile, review: &ProfileReview) -> Vec<String> {
    let description = profile.description.as_deref().unwrap_or("");
    let mut paragraphs = vec![format!(
        "The condor-tune profile \"{}\". {description}",
        profile.name
    )];
    paragraphs.extend(review.warnings());

    let mut comments = Vec::new();
    for paragraph in paragraphs {
        for line in text::wrap(&text::printable(&paragraph), COMMENT_WIDTH) {
            // Old releases continue a comment that ends in a backslash.
            comments.push(format!("# {}", line.trim_end_matches(['\\', ' '])));
        }
    }
    comments
}

fn indented(lines: &[String], spaces: usize) -> Vec<String> {
    let indent = " ".repeat(spaces);
    lines.iter().map(|line| format!("{indent}{line}")).collect()
}

fn condor_config(review: &ProfileReview) -> Vec<String> {
    review
        .values
        .keys()
        .flat_map(|name| assignment(name, review))
        .collect()
}

/// Writes the config line that sets `name`. If the export is for no particular release, and only
/// some releases read the knob, the line is inside `if version`.
fn assignment(name: &str, review: &ProfileReview) -> Vec<String> {
    let mut lines = vec![config_line(name, &review.values[name])];
    if review.release.is_some() {
        return lines;
    }
    let Some(knob) = knob::find(knob::base_name(name)) else {
        return lines;
    };

    if let Some(last) = knob.last {
        lines = if_version(&format!("<= {last}"), &lines);
    }
    if let Some(since) = &knob.since
        && let Some(first) = since.releases().first()
        && *first > FIRST_RELEASE_WITH_IF
    {
        lines = if_version(&format!(">= {first}"), &lines);
    }
    lines
}

fn if_version(comparison: &str, body: &[String]) -> Vec<String> {
    let mut lines = vec![format!("if version {comparison}")];
    lines.extend(indented(body, 2));
    lines.push("endif".to_owned());
    lines
}

fn puppet(review: &ProfileReview) -> Vec<String> {
    let opening = if review.values.is_empty() {
        "htcondor::custom_knobs: {}"
    } else {
        "htcondor::custom_knobs:"
    };

    let mut lines = vec!["---".to_owned(), opening.to_owned()];
    for (name, value) in &review.values {
        // Hiera would interpolate `%{...}`.
        let value = value.replace("%{", "%{literal('%')}{").replace('\'', "''");
        lines.push(format!("  {}: '{value}'", yaml_key(name)));
    }
    lines
}

/// Quotes a name where YAML could take it for something other than text, such as `NO` or `1_0`.
fn yaml_key(name: &str) -> String {
    let starts_with_letter = name.starts_with(|first: char| first.is_ascii_alphabetic());
    if starts_with_letter && name.contains('_') {
        name.to_owned()
    } else {
        format!("'{name}'")
    }
}

/// Writes tasks that install the profile and reconfigure the schedd. A later export replaces the
/// tuning file, so each knob that sets where the queue is gets a file of its own, which stays.
fn ansible(review: &ProfileReview, local_name: Option<&str>) -> Vec<String> {
    let mut queue_knobs = BTreeSet::new();
    let mut tuning = Vec::new();
    for name in review.values.keys() {
        if knob::sets_queue_location(name) {
            queue_knobs.insert(without_schedd_prefix(name));
        } else {
            tuning.extend(assignment(name, review));
        }
    }

    let mut lines = vec!["---".to_owned()];
    for queue_knob in queue_knobs {
        lines.extend(queue_location_task(queue_knob, review));
    }

    let stem = match local_name {
        Some(name) => format!("tuning-{}", file_stem(&name.to_lowercase())),
        None => "tuning".to_owned(),
    };
    lines.extend(copy_task("Install the HTCondor tuning", &stem, &tuning));
    lines.push("  register: condor_tuning".to_owned());

    if review.sets_queue_location {
        // A reconfig would start half of a move.
        lines.push("# No reconfig follows: see the steps above.".to_owned());
    } else {
        lines.push(ANSIBLE_RECONFIG_TASK.to_owned());
    }
    lines
}

fn without_schedd_prefix(name: &str) -> &str {
    name.strip_prefix("SCHEDD.").unwrap_or(name)
}

/// Writes the task that installs one knob that sets where the queue is. The knob's bare name and
/// its name with `SCHEDD.` go into the same file.
fn queue_location_task(queue_knob: &str, review: &ProfileReview) -> Vec<String> {
    let names = review.values.keys().filter(|name| {
        knob::sets_queue_location(name) && without_schedd_prefix(name) == queue_knob
    });

    let mut content =
        vec!["# Do not remove this file. Without it, the schedd starts with no jobs.".to_owned()];
    for name in with_their_macros(names, review) {
        content.push(config_line(name, &review.values[name]));
    }
    let stem = format!("queue-{}", file_stem(queue_knob));
    copy_task("Set the location of the job queue", &stem, &content)
}

/// Returns `names`, and the profile's macros that their values are built from.
fn with_their_macros<'a>(
    names: impl Iterator<Item = &'a String>,
    review: &'a ProfileReview,
) -> BTreeSet<&'a String> {
    let mut found = BTreeSet::new();
    let mut to_visit: Vec<&String> = names.collect();
    while let Some(name) = to_visit.pop() {
        if !found.insert(name) {
            continue;
        }
        for other in review.values.keys() {
            if uses_macro(&review.values[name], other) && !knob::sets_queue_location(other) {
                to_visit.push(other);
            }
        }
    }
    found
}

/// Tells whether `value` refers to the macro `name`, as `$(NAME)` and `$(NAME:default)` do.
fn uses_macro(value: &str, name: &str) -> bool {
    let value = value.to_ascii_uppercase();
    let name = knob::base_name(name);
    value.contains(&format!("({name})")) || value.contains(&format!("({name}:"))
}

/// Writes an Ansible task that puts `content` into a file of the config directory.
fn copy_task(title: &str, stem: &str, content: &[String]) -> Vec<String> {
    let mut lines = vec![format!(
        "\
- name: {title}
  ansible.builtin.copy:
    dest: \"{{{{ condor_config_dir | default('/etc/condor/config.d') }}}}/{stem}.conf\"
    mode: '0644'
    content: !unsafe |
      # Ansible managed. Made with `condor-tune export`."
    )];
    lines.extend(indented(content, 6));
    lines
}

fn environment(review: &ProfileReview) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, value) in &review.values {
        if name.contains('.') {
            lines.push(format!(
                "# WARNING: {name} is left out, since a shell's variable cannot have a dot in its \
                 name."
            ));
        } else {
            let value = value.replace('\'', r"'\''");
            lines.push(format!("export _CONDOR_{name}='{value}'"));
        }
    }
    lines
}
