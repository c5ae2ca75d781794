//! The rules that are not about the queue log, job logs or DAGs.

use super::{NO_CHANGES, advise, advise_on, recommended, report_of, rules, slow_queue};
use crate::diagnose::advice::Bottleneck;
use crate::diagnose::finding::Severity;
use crate::htcondor::config::testing::NEW;
use crate::htcondor::knob::Risk;
use crate::measure::sample::testing::Load;
use crate::measure::sample::{JobCounts, LogActivity};

/// Returns a load that keeps the schedd busy, and that no rule objects to.
fn busy() -> Load {
    Load {
        jobs: 10.0,
        syncs: 2.0,
        sync_latency: 0.001,
        duty: 0.6,
        waits: Some(Vec::new()),
        ..Load::default()
    }
}

fn logging(lines: u64, bytes: u64) -> Load {
    Load {
        daemon_log: LogActivity {
            lines,
            bytes,
            ..LogActivity::default()
        },
        ..busy()
    }
}

fn handling(handler: &'static str, calls: f64, share: f64) -> Load {
    Load {
        handlers: vec![(handler, calls, share)],
        ..busy()
    }
}

/// Asserts that `rule` alone reports, with this bottleneck and these changes, and that nothing more
/// is recommended once the changes are made.
#[track_caller]
fn assert_advice(config: &str, load: &Load, rule: &str, bottleneck: Bottleneck, changes: &[&str]) {
    let advice = advise(NEW, config, load, Risk::Queue);
    assert_eq!(rules(&advice), [rule]);
    assert_eq!(advice.bottleneck, bottleneck);
    assert_eq!(recommended(&advice), changes);

    let changed_config = format!("{config}\n{}\n", changes.join("\n"));
    let afterwards = advise(NEW, &changed_config, load, Risk::Queue);
    assert_eq!(recommended(&afterwards), NO_CHANGES);
}

#[test]
fn a_busy_schedd_with_no_problem_gets_no_finding() {
    assert!(advise(NEW, "", &busy(), Risk::Queue).findings.is_empty());
}

#[test]
fn a_verbose_or_short_daemon_log_is_found() {
    let rule = "daemon-log";
    let verbose = "ALL_DEBUG = D_FULLDEBUG\nSCHEDD_LOCK = /lock/s";
    assert_advice(
        verbose,
        &logging(500, 0),
        rule,
        Bottleneck::None,
        &["ALL_DEBUG=", "SCHEDD_LOCK="],
    );
    assert_advice("", &logging(200, 20_000), rule, Bottleneck::None, &[]);

    let short = "MAX_SCHEDD_LOG = 1 Mb";
    assert_advice(
        short,
        &logging(50, 10_000),
        rule,
        Bottleneck::None,
        &["MAX_SCHEDD_LOG=35 Mb"],
    );
}

#[test]
fn a_storm_of_queries_or_of_edits_is_found() {
    let queries = handling("Command_QUERY_JOB_ADS", 40.0, 0.1);
    let config = "SCHEDD_QUERY_WORKERS = 2";
    assert_advice(
        config,
        &queries,
        "storm",
        Bottleneck::Queries,
        &["SCHEDD_QUERY_WORKERS=8"],
    );

    let edits = handling("Command_QMGMT_WRITE_CMD", 40.0, 0.1);
    assert_advice("", &edits, "storm", Bottleneck::Queries, &[]);
}

#[test]
fn costly_periodic_expressions_are_found() {
    let load = handling("Timer_PeriodicExpr", 1.0, 0.5);
    let config = "PERIODIC_EXPR_TIMESLICE = 0.5";
    let changes = ["PERIODIC_EXPR_TIMESLICE=0.01"];
    assert_advice(
        config,
        &load,
        "periodic-expressions",
        Bottleneck::Cpu,
        &changes,
    );
}

#[test]
fn slow_name_lookups_are_found() {
    let load = Load { dns: 0.4, ..busy() };
    assert_advice("", &load, "slow-dns", Bottleneck::Other, &[]);
}

#[test]
fn a_cache_that_is_off_or_short_lived_is_found() {
    let long_queue = Load {
        queued: 50_000.0,
        ..busy()
    };
    let off = "ENABLE_CLASSAD_CACHING = false";
    assert_advice(
        off,
        &long_queue,
        "caches",
        Bottleneck::None,
        &["ENABLE_CLASSAD_CACHING=true"],
    );

    let short_lived = "PASSWD_CACHE_REFRESH = 300";
    assert_advice(
        short_lived,
        &busy(),
        "caches",
        Bottleneck::None,
        &["PASSWD_CACHE_REFRESH=72000"],
    );
}

#[test]
fn a_schedd_or_an_owner_near_a_limit_is_found() {
    let many_running = Load {
        running: 60_000.0,
        ..busy()
    };
    assert_advice("", &many_running, "near-a-limit", Bottleneck::None, &[]);

    let mut one_large_owner = busy();
    one_large_owner.queue.job_counts = Some(JobCounts {
        largest_owner: Some(("ann".to_owned(), 90_000)),
        ..JobCounts::default()
    });
    assert_advice("", &one_large_owner, "near-a-limit", Bottleneck::None, &[]);
}

#[test]
fn a_slow_submit_tool_is_found_on_a_quiet_schedd() {
    let mut quiet = Load {
        duty: 0.1,
        ..busy()
    };
    let config = "SUBMIT_SKIP_FILECHECKS = false";
    assert_advice(
        config,
        &quiet,
        "submit-tool",
        Bottleneck::None,
        &["SUBMIT_SKIP_FILECHECKS=true"],
    );

    quiet.queue.submits = 10;
    assert_advice("", &quiet, "submit-tool", Bottleneck::None, &[]);
}

#[test]
fn a_schedd_out_of_cpu_is_told_that_fsync_is_not_the_problem() {
    let load = Load {
        syncs: 10.0,
        sync_latency: 0.001,
        jobs: 10.0,
        duty: 0.97,
        cpu: 0.9,
        handlers: vec![("Timer_StartJobs", 1.0, 0.8)],
        ..Load::default()
    };
    let advice = advise(NEW, "", &load, Risk::Queue);
    assert_eq!(advice.bottleneck, Bottleneck::Cpu);
    assert_eq!(recommended(&advice), NO_CHANGES);

    let finding = &advice.findings[0];
    assert_eq!(finding.severity, Severity::Critical);
    assert!(finding.summary.contains("fsync is not the problem"));
    assert!(
        finding
            .evidence
            .concat()
            .contains("Starting jobs (Timer_StartJobs) 80%")
    );
}

#[test]
fn an_overload_does_not_deny_the_syncs_that_another_finding_blames() {
    let load = Load {
        duty: 0.96,
        cpu: 0.5,
        ..slow_queue(Vec::new())
    };
    let report = report_of(&advise(NEW, "", &load, Risk::None));
    assert!(report.contains("only a part of that"), "{report}");
    assert!(!report.contains("not the problem"), "{report}");
}

#[test]
fn a_silent_schedd_short_of_memory_is_not_told_to_run_no_jobs() {
    let silent = |second| {
        let mut sample = Load::default().at(second);
        sample.counters = None;
        let usage = sample.process.as_mut().unwrap();
        usage.resident_bytes = usage.memory_limit;
        sample
    };
    let report = report_of(&advise_on(NEW, "", silent, Risk::None));
    assert!(report.contains("100% of its memory"), "{report}");
    assert!(!report.contains("MAX_JOBS_RUNNING"), "{report}");
}

#[test]
fn waits_that_only_root_could_see_are_not_taken_for_none_nor_for_a_storm() {
    let load = Load {
        jobs: 5.0,
        duty: 0.8,
        cpu: 0.05,
        handlers: vec![("Command_QUERY_JOB_ADS", 2.0, 0.0)],
        ..Load::default()
    };
    let advice = advise(NEW, "", &load, Risk::Queue);
    assert_eq!(rules(&advice), ["unseen-waits"]);
    assert_eq!(advice.bottleneck, Bottleneck::Unknown);

    let resolving = Load {
        dns: 0.7,
        waits: Some(Vec::new()),
        ..load
    };
    assert_eq!(
        rules(&advise(NEW, "", &resolving, Risk::Queue)),
        ["slow-dns"]
    );
}
