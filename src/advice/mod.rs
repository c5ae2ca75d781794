//! From measurements to recommendations. One file for each rule, and nothing here has side effects.

mod caches;
mod daemon_log;
mod dagman;
mod disk_space;
mod dns;
mod elsewhere;
mod event_log;
mod job_logs;
mod limits;
mod little_load;
mod needless_risk;
mod overload;
mod periodic;
mod places;
mod queue_syncs;
mod silent;
mod slow_tool;
mod storms;
mod syncs_per_job;
#[cfg(test)]
mod tests;
mod unseen_waits;
mod volatile_spool;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{
    config::Settings,
    finding::{About, Change, Finding, Gain, Remedy, Severity},
    knob::Risk,
    metrics::{Metric, Metrics, Share, catalogue as metric},
    probe::disk::DiskProbe,
    profile::Profile,
    sample::{Class, Wait},
    units,
};

type Rule = (&'static About, fn(&Evidence) -> Vec<Diagnosis>);

pub const RULES: [Rule; 20] = [
    (&queue_syncs::ABOUT, queue_syncs::diagnose),
    (&job_logs::ABOUT, job_logs::diagnose),
    (&event_log::ABOUT, event_log::diagnose),
    (&daemon_log::ABOUT, daemon_log::diagnose),
    (&syncs_per_job::ABOUT, syncs_per_job::diagnose),
    (&storms::ABOUT, storms::diagnose),
    (&periodic::ABOUT, periodic::diagnose),
    (&dns::ABOUT, dns::diagnose),
    (&overload::ABOUT, overload::diagnose),
    (&unseen_waits::ABOUT, unseen_waits::diagnose),
    (&needless_risk::ABOUT, needless_risk::diagnose),
    (&volatile_spool::ABOUT, volatile_spool::diagnose),
    (&disk_space::ABOUT, disk_space::diagnose),
    (&limits::ABOUT, limits::diagnose),
    (&slow_tool::ABOUT, slow_tool::diagnose),
    (&dagman::ABOUT, dagman::diagnose),
    (&caches::ABOUT, caches::diagnose),
    (&silent::ABOUT, silent::diagnose),
    (&elsewhere::ABOUT, elsewhere::diagnose),
    (&little_load::ABOUT, little_load::diagnose),
];

/// A cause that takes this share of the schedd's time holds it back.
const HOLDS_BACK: f64 = 0.15;
/// Past this, one point of the schedd's time moves a gain by 5% or more.
const ROUGH_ABOVE: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bottleneck {
    None,
    QueueLog,
    UserLog,
    EventLog,
    DaemonLog,
    Queries,
    Cpu,
    Other,
    Unknown,
}

impl Bottleneck {
    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "nothing holds the schedd back",
            Self::QueueLog => "waiting on the queue disk",
            Self::UserLog => "waiting on job logs",
            Self::EventLog => "waiting on the event log",
            Self::DaemonLog => "waiting on its own log",
            Self::Queries => "swamped by queries or edits",
            Self::Cpu => "out of CPU",
            Self::Other => "busy, but not with its disks",
            Self::Unknown => "the cause cannot be seen",
        }
    }
}

/// Where a site draws its lines.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub duty_warning: f64,
    pub duty_critical: f64,
    /// Seconds for one sync.
    pub slow_sync: f64,
    /// Of the schedd's time, in syncs of the queue log.
    pub sync_share: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { duty_warning: 0.90, duty_critical: 0.95, slow_sync: 0.010, sync_share: 0.40 }
    }
}

pub struct Evidence<'a> {
    pub thresholds: Thresholds,
    pub settings: &'a Settings,
    pub metrics: &'a Metrics,
    pub disk_probes: &'a [DiskProbe],
    /// The highest risk that the admin allows.
    pub accept: Risk,
}

/// What a rule found, before remedies are chosen.
pub struct Diagnosis {
    finding: Finding,
    /// The safest first.
    remedies: Vec<Remedy>,
    /// With the share of the schedd's time that it takes.
    cause: Option<(Bottleneck, f64)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub bottleneck: Bottleneck,
    pub findings: Vec<Finding>,
}

impl Evidence<'_> {
    pub fn advise(&self) -> Advice {
        let mut diagnoses: Vec<Diagnosis> = RULES.iter().flat_map(|(_, rule)| rule(self)).collect();
        let share = |diagnosis: &Diagnosis| diagnosis.cause.map_or(0.0, |(_, share)| share);
        diagnoses.sort_by(|one, other| {
            other.finding.severity.cmp(&one.finding.severity).then(share(other).total_cmp(&share(one)))
        });
        let causes = diagnoses.iter().filter_map(|diagnosis| diagnosis.cause).filter(|(_, share)| *share >= HOLDS_BACK);
        let bottleneck =
            causes.max_by(|one, other| one.1.total_cmp(&other.1)).map_or(Bottleneck::None, |(cause, _)| cause);
        let mut decided = HashSet::new();
        Advice {
            bottleneck,
            findings: diagnoses.into_iter().map(|diagnosis| diagnosis.settle(self.accept, &mut decided)).collect(),
        }
    }

    fn current(&self, metric: &Metric) -> Option<f64> {
        self.metrics.readings.current(metric)
    }

    /// `None` where waits cannot be sampled.
    fn wait_share(&self, counts: impl Fn(&Wait) -> bool) -> Option<f64> {
        Some(self.metrics.waits.as_ref().ok()?.share(counts))
    }

    /// On its own files and on job logs, or at least in syncs.
    fn share_on_files(&self) -> f64 {
        let sampled = self.wait_share(|wait| {
            matches!(wait.class, Class::QueueLog | Class::JobLog | Class::EventLog | Class::DaemonLog)
        });
        sampled.unwrap_or(0.0).max(self.current(&metric::FSYNC_BUSY).unwrap_or(0.0))
    }

    fn handler_share(&self, counts: impl Fn(&str) -> bool) -> f64 {
        self.metrics
            .handlers
            .iter()
            .flatten()
            .filter(|handler| counts(&handler.name))
            .map(|handler| handler.share)
            .sum()
    }

    fn how_to_see_its_files(&self) -> String {
        format!(
            "Run as root{}, to see which files it waits for",
            if self.metrics.is_remote { " on its host" } else { "" }
        )
    }

    fn busiest_users(&self) -> Option<String> {
        busiest("users", self.metrics.users.as_ref().ok()?)
    }

    fn set(&self, knob: &str, to: impl ToString) -> Change {
        Change { knob: knob.to_owned(), from: self.settings.text(knob).map(str::to_owned), to: Some(to.to_string()) }
    }
}

impl Diagnosis {
    fn new(finding: Finding) -> Self {
        Self { finding, remedies: Vec::new(), cause: None }
    }

    /// A finding about where the time goes: a warning if it holds the schedd back, and otherwise a note.
    fn of_cause(rule: &About, summary: impl Into<String>, cause: Bottleneck, share: f64) -> Self {
        let severity = if share >= HOLDS_BACK { Severity::Warning } else { Severity::Info };
        Self { cause: Some((cause, share)), ..Self::new(Finding::new(rule, severity, summary)) }
    }

    fn because(self, evidence: impl IntoIterator<Item = String>) -> Self {
        Self { finding: evidence.into_iter().fold(self.finding, Finding::because), ..self }
    }

    fn remedies(self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        Self { remedies: remedies.into_iter().collect(), ..self }
    }

    /// Recommends the first change that `accept` allows. A knob that a weightier finding decided stays decided.
    fn settle(mut self, accept: Risk, decided: &mut HashSet<String>) -> Finding {
        self.remedies.retain(|remedy| remedy.changes.iter().all(|change| !decided.contains(&change.knob)));
        let allowed = self.remedies.iter().position(|remedy| remedy.risk <= accept && !remedy.changes.is_empty());
        if let Some(chosen) = allowed.or_else(|| self.remedies.iter().position(|remedy| remedy.changes.is_empty())) {
            self.finding.remedy = self.remedies.remove(chosen);
        }
        decided.extend(self.finding.remedy.changes.iter().map(|change| change.knob.clone()));
        self.finding.alternatives.extend(self.remedies);
        self.finding
    }
}

fn busiest(what: &str, shares: &[Share]) -> Option<String> {
    let named: Vec<String> =
        shares.iter().take(3).map(|entry| format!("{} {}", entry.name, units::percent(entry.share))).collect();
    (!named.is_empty()).then(|| format!("Busiest {what}: {}.", named.join(", ")))
}

/// Taking `saved` of the schedd's time away speeds up whoever waits for it.
fn gain(saved: f64, from_what: &str) -> Option<Gain> {
    let saved = saved.clamp(0.0, 0.99);
    let speedup = 1.0 / (1.0 - saved);
    let arithmetic = format!(
        "{from_what} saves {} of its time, so work that waits on it runs about 1 / (1 - {saved:.2}) = \
         {speedup:.1} times as fast",
        units::percent(saved)
    );
    let doubt =
        if speedup > ROUGH_ABOVE { ". A gain this large is only a rough guide, and `trial` measures it" } else { "" };
    Some(Gain { speedup, arithmetic: arithmetic + doubt })
}

impl Advice {
    pub fn to_profile(&self) -> Profile {
        let followed = self.findings.iter().filter(|finding| !finding.remedy.changes.is_empty());
        let reasons: Vec<&str> = followed.clone().map(|finding| finding.summary.as_str()).collect();
        let description = (!reasons.is_empty()).then(|| reasons.join(". "));
        Profile { description, ..Profile::of_changes("advice", followed.flat_map(|finding| &finding.remedy.changes)) }
    }
}
