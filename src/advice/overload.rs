use super::{Bottleneck, Diagnosis, Evidence, HOLDS_BACK, busiest, dns, periodic, storms};
use crate::{
    finding::{About, Finding, Remedy, Severity},
    metrics::catalogue as metric,
    units::percent,
};

pub const ABOUT: About = About {
    name: "overload",
    text: "The duty cycle is above 0.90 (critical above 0.95), and disks explain less than half of it. The \
           finding names the \
           busiest handlers and users. No fsync knob will cure it.",
};

pub fn diagnose(evidence: &Evidence) -> Vec<Diagnosis> {
    let Some(duty) = evidence.current(&metric::DUTY_CYCLE).filter(|duty| *duty > evidence.thresholds.duty_warning)
    else {
        return Vec::new();
    };
    let syncs = evidence.current(&metric::FSYNC_BUSY);
    if evidence.share_on_files() >= duty / 2.0 {
        return Vec::new();
    }
    let named = [storms::diagnose, periodic::diagnose, dns::diagnose].into_iter().flat_map(|rule| rule(evidence));
    let explained: f64 = named.filter_map(|diagnosis| diagnosis.cause).map(|(_, share)| share).sum();
    let (cpu, limit) = (evidence.current(&metric::CPU), evidence.current(&metric::CPU_LIMIT).unwrap_or(1.0));
    let cause = match (cpu, evidence.metrics.waits.as_ref().ok()) {
        (Some(cpu), _) if cpu / limit >= duty / 2.0 => Bottleneck::Cpu,
        (_, Some(_)) => Bottleneck::Other,
        (_, None) => Bottleneck::Unknown,
    };
    let severity = if duty > evidence.thresholds.duty_critical { Severity::Critical } else { Severity::Warning };
    let verdict = match syncs {
        Some(syncs) if syncs < HOLDS_BACK => ", and fsync is not the problem",
        Some(_) => ", and fsync is only a part of that",
        None => "",
    };
    let finding = Finding::new(&ABOUT, severity, format!("The schedd is busy {} of the time{verdict}", percent(duty)));
    let facts = [
        syncs.map(|syncs| format!("Syncs take {} of its time.", percent(syncs))),
        cpu.map(|cpu| format!("It uses {} of a core, and may use {}.", percent(cpu), percent(limit))),
        evidence.metrics.handlers.as_ref().ok().and_then(|handlers| busiest("handlers", handlers)),
        evidence.busiest_users(),
    ];
    let action = match cause {
        Bottleneck::Unknown => &evidence.how_to_see_its_files(),
        _ => "Slow down what drives those handlers, or spread the jobs over more schedds",
    };
    let diagnosis =
        Diagnosis { cause: Some((cause, duty - syncs.unwrap_or(0.0) - explained)), ..Diagnosis::new(finding) };
    vec![diagnosis.because(facts.into_iter().flatten()).remedies([Remedy::advice(action)])]
}
