//! Incidents, and how much of some time was searched for them.

use super::{Cell, Page, Tone, findings};
use crate::diagnose::advice::TroubleKind;
use crate::diagnose::finding::Subject;
use crate::diagnose::incident::{Difference, Incident, Recurrence, Summary, TimedChange};
use crate::os::clock::TimeRange;
use crate::os::units;

/// Time that is missing from a recording is mentioned from this many seconds on.
const MIN_MISSING_SECONDS: f64 = 60.0;
const MAX_CHANGES: usize = 6;

/// Shows each incident in full.
pub fn all(incidents: &[Incident]) -> Page {
    let mut page = Page::default();
    for incident in incidents {
        page.gap().text(Tone::Strong.cell(title(incident)));
        page.append(detail(incident, "  "));
    }
    page
}

/// Lists the incidents, one to a line.
pub fn table<'a>(incidents: impl IntoIterator<Item = &'a Incident>) -> Page {
    let rows = incidents.into_iter().map(|incident| {
        let id = incident.id.map(|id| format!("{id}: ")).unwrap_or_default();
        let tone = findings::severity_tone(incident.trouble.severity);
        vec![
            format!("{id}{}", units::local_time(incident.range.start)).into(),
            units::age(incident.range.seconds()).into(),
            tone.cell(kind_in_words(incident.trouble.kind)),
            Cell::from(&incident.trouble.summary),
        ]
    });
    Page::from_table(&["incident", "lasted", "schedd", "cause"], rows)
}

/// Names an incident, as in "Incident 3, 2026-03-01 03:00:10 to 03:01:00 CET".
pub fn title(incident: &Incident) -> String {
    let id = incident.id.map(|id| format!(" {id}")).unwrap_or_default();
    format!("Incident{id}, {}", units::time_range(incident.range))
}

/// Shows all that is known of an incident, on lines that start with `indent`.
pub fn detail(incident: &Incident, indent: &str) -> Page {
    let label = |words: &str| Tone::Faint.cell(format!("{indent}{words}: "));
    let trouble = &incident.trouble;
    let tone = findings::severity_tone(trouble.severity);

    let mut page = Page::default();
    let severity = tone.cell(format!("{indent}{}: ", trouble.severity));
    page.item(severity, format!("{}.", trouble.summary));
    page.item(label("What happened"), what_happened(incident));
    if let Some(subject) = who_and_what(&trouble.subject) {
        page.item(label("Who and what"), subject);
    }
    page.item(label("What differed"), differences(incident));

    let changes = &incident.config_changes;
    let left_out = changes.len().saturating_sub(MAX_CHANGES);
    if left_out > 0 {
        page.item(
            label("Config"),
            format!("{} not shown.", units::count(left_out, "earlier change")),
        );
    }
    for change in &changes[left_out..] {
        page.item(label("Config"), config_change(change, incident.range));
    }
    if let Some(recurrence) = &incident.recurrence {
        page.item(label("It recurs"), recurs(recurrence));
    }
    page
}

/// Says how many incidents there were in `range`, and for how much of it that is known.
pub fn overview(incidents: &[Incident], summaries: &[Summary], range: TimeRange) -> Page {
    let coverage = Coverage::of(summaries, range);
    let time = units::time_range(range);
    let headline = if coverage.recorded_seconds == 0.0 {
        Tone::Warning.cell(format!(
            "Too little was recorded for a verdict from {time}."
        ))
    } else if incidents.is_empty() {
        Tone::Good.cell(format!("No incident was seen from {time}."))
    } else {
        let count = units::count(incidents.len(), "incident");
        Tone::Strong.cell(format!("{count} from {time}."))
    };

    let mut page = Page::from_text(headline);
    let unrecorded = range.seconds() - coverage.recorded_seconds;
    if unrecorded >= MIN_MISSING_SECONDS {
        let sentence = format!("Of that time, {} was not recorded.", units::age(unrecorded));
        page.text(Tone::Warning.cell(sentence));
    }
    let unsampled = coverage.recorded_seconds - coverage.sampled_seconds;
    if unsampled >= MIN_MISSING_SECONDS.min(coverage.recorded_seconds / 2.0) && unsampled > 0.0 {
        page.text(Tone::Warning.cell(format!(
            "For {} the schedd's waits were not sampled, so slow storage may have gone unseen.",
            units::age(unsampled)
        )));
    }
    page
}

/// How much of a range has a verdict.
#[derive(Default, serde::Serialize)]
pub struct Coverage {
    recorded_seconds: f64,
    /// The time in which the schedd's waits were sampled, or it was known to be in trouble.
    sampled_seconds: f64,
}

impl Coverage {
    pub fn of(summaries: &[Summary], range: TimeRange) -> Self {
        let mut coverage = Self::default();
        for summary in summaries {
            let Some(common) = summary.range.intersection(range) else {
                continue;
            };
            let sampled_share = if summary.trouble.is_some() {
                1.0
            } else {
                summary.figures.sampled_seconds() / summary.range.seconds()
            };
            coverage.recorded_seconds += common.seconds();
            coverage.sampled_seconds += common.seconds() * sampled_share.min(1.0);
        }
        coverage
    }
}

pub fn kind_in_words(kind: TroubleKind) -> &'static str {
    match kind {
        TroubleKind::JobsWait => "held jobs back",
        TroubleKind::Slow => "was slow",
        TroubleKind::Unresponsive => "did not answer",
        TroubleKind::Stalled => "stalled",
        TroubleKind::Restarted => "restarted",
        TroubleKind::Down => "was down",
    }
}

fn what_happened(incident: &Incident) -> String {
    let kind = incident.trouble.kind;
    let mut sentences = vec![format!("The schedd {}.", kind_in_words(kind))];
    if incident.down_seconds > 0.0 && kind != TroubleKind::Down {
        sentences.push(format!(
            "It was also down for about {}.",
            units::age(incident.down_seconds)
        ));
    }
    if incident.restarts > 1 {
        sentences.push(format!("It restarted {} times.", incident.restarts));
    } else if incident.restarts == 1 && kind != TroubleKind::Restarted {
        sentences.push("It restarted once.".to_owned());
    }

    let seconds = incident.range.seconds();
    if incident.is_ongoing {
        sentences.push(format!(
            "After {} the samples end, but the trouble does not.",
            units::age(seconds)
        ));
    } else if seconds > 0.0 {
        sentences.push(format!("The trouble lasted {}.", units::age(seconds)));
    }
    if incident.lost_seconds > 0.0 {
        sentences.push(format!(
            "The schedd lost about {}.",
            units::age(incident.lost_seconds)
        ));
    }
    sentences.join(" ")
}

fn who_and_what(subject: &Subject) -> Option<String> {
    let parts = [
        ("user", &subject.user),
        ("process", &subject.process),
        ("job", &subject.job),
        ("file", &subject.file),
        ("mount", &subject.mount),
        ("server", &subject.server),
        ("knob", &subject.knob),
    ];
    let known: Vec<String> = parts
        .iter()
        .filter_map(|(what, name)| Some(format!("{what} {}", name.as_ref()?)))
        .collect();
    (!known.is_empty()).then(|| known.join(", "))
}

fn differences(incident: &Incident) -> String {
    let Some(differences) = &incident.differences else {
        return "No good time was recorded just before, to compare with.".to_owned();
    };
    if differences.is_empty() {
        return "No figure was twice or half of what it was before.".to_owned();
    }
    let listed: Vec<String> = differences.iter().map(difference).collect();
    listed.join("; ")
}

fn difference(difference: &Difference) -> String {
    let metric = difference.figure.metric();
    format!(
        "{} {} (before: {})",
        metric.label,
        difference.during.figure(metric.unit),
        difference.before.figure(metric.unit)
    )
}

fn config_change(timed: &TimedChange, incident: TimeRange) -> String {
    let when = if timed.time < incident.start {
        format!("{} before", units::age(incident.start - timed.time))
    } else {
        format!("at {}", units::time_of_day(timed.time))
    };
    format!("{} ({when})", timed.change)
}

fn recurs(recurrence: &Recurrence) -> String {
    let usual_time = match &recurrence.usual_time {
        Some(time) => format!(", mostly at about {time}"),
        None => String::new(),
    };
    format!(
        "The same was recorded {} times{usual_time}.",
        recurrence.count
    )
}
