//! Taking the names of users, hosts and files out of a recording, so that it can be shared.

use std::sync::Arc;

use super::placeholders::{Placeholders, REDACTED};
use super::recording::{RecordedSample, RecordingLine};
use super::{Sample, sources};
use crate::htcondor::config::{KnobValue, KnobValues, Origin};
use crate::htcondor::knob;
use crate::htcondor::knob::Knob;

/// The characters between the words of a knob's value.
const WORD_SEPARATORS: &str = " \t:,()*+-{}!|$";

/// The booleans, units and functions that a knob's value may keep. A number may precede them.
const KEYWORDS: [&str; 18] = [
    "true", "false", "b", "k", "kb", "m", "mb", "g", "gb", "sec", "min", "hr", "hour", "day", "wk",
    "week", "max", "quantize",
];

/// The debug flags that a knob's value may keep, separated by spaces.
const DEBUG_FLAGS: &str = "d_all d_always d_any d_audit d_cat d_category d_command d_config \
                           d_daemoncore d_error d_fds d_fulldebug d_hostname d_job d_load \
                           d_machine d_match d_network d_pid d_priv d_procfamily d_protocol \
                           d_security d_stats d_status d_sub_second d_syscalls d_timestamp";

/// Redacts the records of one recording, so that a name gets the same placeholder in all of them.
#[derive(Default)]
pub struct Redactor {
    placeholders: Placeholders,
}

impl Redactor {
    /// Replaces everything in the record that could identify the site or its users.
    pub fn redact(&mut self, record: &mut RecordingLine) {
        match record {
            RecordingLine::Settings(knob_values) => self.redact_knob_values(knob_values),
            RecordingLine::Earlier(earlier) => {
                for counters in earlier {
                    self.placeholders.redact_counters(counters);
                }
            }
            RecordingLine::Sample(sample) => self.redact_sample(sample),
        }
    }

    /// Redacts samples and their knob values.
    pub fn redact_samples(&mut self, samples: &mut [RecordedSample]) {
        let share_knob_values = |one: &RecordedSample, next: &RecordedSample| {
            Arc::ptr_eq(&one.knob_values, &next.knob_values)
        };
        for group in samples.chunk_by_mut(share_knob_values) {
            let mut knob_values = group[0].knob_values.clone();
            self.redact_knob_values(Arc::make_mut(&mut knob_values));
            for recorded in group {
                recorded.knob_values = knob_values.clone();
                self.redact_sample(&mut recorded.sample);
            }
        }
    }

    fn redact_sample(&mut self, sample: &mut Sample) {
        for source in sources::all() {
            source.redact(sample, &mut self.placeholders);
        }
    }

    fn redact_knob_values(&mut self, knob_values: &mut KnobValues) {
        for knob_value in &mut knob_values.knobs {
            self.redact_values(knob_value);
            self.redact_assignments(knob_value);
        }
    }

    /// Redacts a knob's value on disk, its default, and its value in the running schedd.
    fn redact_values(&mut self, knob_value: &mut KnobValue) {
        let knob = knob::find(&knob_value.name);
        self.redact_value(&mut knob_value.value, knob);
        self.redact_value(&mut knob_value.default, knob);
        if let Some(running) = &mut knob_value.running {
            self.redact_value(&mut running.value, knob);
        }

        if let Some(reason) = &mut knob_value.unresolved {
            *reason = REDACTED.to_owned();
        }
    }

    /// Redacts one value. That of a knob outside the catalogue is treated as a path.
    pub fn redact_value(&mut self, value: &mut Option<String>, knob: Option<&Knob>) {
        let Some(value) = value else {
            return;
        };
        if let Some(knob) = knob
            && !knob.kind.is_path()
        {
            if !is_harmless(value, knob) {
                *value = REDACTED.to_owned();
            }
        } else {
            *value = self.placeholders.path_text(value);
        }
    }

    /// Redacts the config lines that set a knob, and the names of their files and templates.
    fn redact_assignments(&mut self, knob_value: &mut KnobValue) {
        for assignment in &mut knob_value.assignments {
            // The prefix is dropped, because a schedd's local name could identify the site.
            assignment.name = knob_value.name.clone();
            assignment.text = format!("{} = {REDACTED}", knob_value.name);

            if let Origin::File {
                file,
                template,
                first_line: _,
                line: _,
            } = &mut assignment.origin
            {
                if let Some(template) = template {
                    *template = REDACTED.into();
                }
                *file = self.placeholders.path(file).into();
            }
        }
    }
}

/// Tells whether a value reveals nothing about the site. That is so if each of its words is the
/// same at every site, or occurs in one of the knob's defaults.
fn is_harmless(value: &str, knob: &Knob) -> bool {
    let mut default_words = Vec::new();
    for text in knob.defaults.iter().flat_map(|default| &default.value) {
        default_words.extend(lowercase_words(text));
    }

    lowercase_words(value).all(|word| is_generic_word(&word) || default_words.contains(&word))
}

fn lowercase_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|character| WORD_SEPARATORS.contains(character))
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
}

/// Tells whether a word in lower case is a number, a keyword or a debug flag.
fn is_generic_word(word: &str) -> bool {
    let is_part_of_number = |character: char| character.is_ascii_digit() || character == '.';
    let after_digits = word.trim_start_matches(is_part_of_number);

    // An IP address also has only digits and dots, but does not parse.
    let is_number = after_digits.is_empty() && word.parse::<f64>().is_ok();
    let is_keyword = KEYWORDS.contains(&after_digits);
    let is_debug_flag = DEBUG_FLAGS.split(' ').any(|flag| flag == word);
    is_number || is_keyword || is_debug_flag
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::Value;

    use super::*;

    const DEMO: &str = include_str!("../../../assets/demo.jsonl");
    const SECRET: &str = "secretsite";

    /// The fields that have HTCondor's or the kernel's own words, and never the site's. Each is the
    /// end of a JSON pointer without its digits.
    const GENERIC_FIELDS: [&str; 7] = [
        "knobs//name",
        "/device",
        "/fs_type",
        "disk/name",
        "disk/drives/",
        "/call",
        "errors//log",
    ];

    /// Adds the JSON pointer of every string in `value` to `found`.
    fn find_strings(value: &Value, pointer: &str, found: &mut Vec<String>) {
        match value {
            Value::String(_) => found.push(pointer.to_owned()),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    find_strings(item, &format!("{pointer}/{index}"), found);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    find_strings(field, &format!("{pointer}/{name}"), found);
                }
            }
            _ => {}
        }
    }

    /// Puts a secret into the record at `pointer`, and tells whether it survives redaction.
    fn leaks_at(record: &Value, pointer: &str) -> bool {
        let mut with_secret = record.clone();
        *with_secret.pointer_mut(pointer).unwrap() = SECRET.into();
        // A field that takes only certain words refuses the secret here.
        let Ok(mut with_secret) = serde_json::from_value::<RecordingLine>(with_secret) else {
            return false;
        };

        Redactor::default().redact(&mut with_secret);
        serde_json::to_string(&with_secret)
            .unwrap()
            .contains(SECRET)
    }

    #[test]
    fn a_sites_word_in_any_text_field_is_taken_out() {
        let mut tried_fields = HashSet::new();
        let mut leaking_fields = Vec::new();
        for line in DEMO.lines().skip(1) {
            let record: Value = serde_json::from_str(line).unwrap();
            let mut pointers = Vec::new();
            find_strings(&record, "", &mut pointers);

            for pointer in pointers {
                let field = pointer.replace(|character: char| character.is_ascii_digit(), "");
                if GENERIC_FIELDS.iter().any(|ending| field.ends_with(ending)) {
                    continue;
                }
                let is_new = tried_fields.insert(field.clone());
                if is_new && leaks_at(&record, &pointer) {
                    leaking_fields.push(field);
                }
            }
        }

        assert!(tried_fields.len() > 20);
        assert!(leaking_fields.is_empty(), "{leaking_fields:?}");
    }

    #[test]
    fn only_amounts_switches_and_htcondors_own_words_are_kept() {
        let is_kept = |name, value| is_harmless(value, knob::find(name).unwrap());

        assert!(is_kept("MAX_SCHEDD_LOG", "10 Mb"));
        assert!(is_kept("CONDOR_FSYNC", "False"));
        assert!(is_kept("SCHEDD_DEBUG", "D_PID D_COMMAND:2"));

        assert!(!is_kept("DAGMAN_DEFAULT_NODE_LOG", "secretsite.nodes.log"));
        assert!(!is_kept("MAX_JOBS_RUNNING", "2 * secretsite"));
        assert!(!is_kept("SCHEDD_DEBUG", "D_SECRETSITE"));
        assert!(!is_kept("SCHEDD_DEBUG", "10.1.2.3"));
    }
}
