//! Advice on DAGs that run slowly.

use super::{NO_CHANGES, advise, recommended};
use crate::htcondor::config::testing::NEW;
use crate::htcondor::knob::Risk;
use crate::htcondor::release::Release;
use crate::measure::sample::testing::Load;
use crate::measure::sample::{Dag, DagProgress};
use crate::tune::profile::Profile;

/// Returns the load of one DAG that makes `submits` submits a second.
fn one_dag(submits: u32) -> Load {
    let progress = DagProgress {
        seconds: 1.0,
        submits: submits.into(),
        startup_delay: None,
    };
    let dag = Dag {
        scripts: Some(0),
        pid: 2,
        job: None,
        owner: None,
        progress: Ok(progress),
    };
    Load {
        jobs: submits.into(),
        dags: vec![dag],
        ..Load::default()
    }
}

#[test]
fn the_sleep_at_start_up_follows_the_release() {
    let sleep_in = |release| {
        let findings = advise(release, "", &one_dag(1), Risk::Queue).findings;
        findings
            .into_iter()
            .find(|finding| finding.summary.contains("sleeps"))
    };
    assert!(
        sleep_in(Release(8, 2, 10))
            .unwrap()
            .summary
            .contains("12 s")
    );
    assert!(sleep_in(Release(8, 9, 4)).is_none());

    let finding = sleep_in(Release(8, 8, 17)).unwrap();
    assert!(finding.summary.contains(" 3 s"));
    assert!(finding.remedy.changes.is_empty());
    assert!(finding.alternatives[0].caveats[0].contains("guard"));
}

#[test]
fn an_old_release_gets_todays_defaults() {
    let advice = advise(Release(8, 6, 13), "", &one_dag(1), Risk::None);
    assert_eq!(
        recommended(&advice),
        [
            "DAGMAN_MAX_SUBMITS_PER_INTERVAL=100",
            "DAGMAN_USER_LOG_SCAN_INTERVAL=1",
            "SUBMIT_SKIP_FILECHECKS=true"
        ]
    );
}

#[test]
fn dagman_is_not_sped_up_on_a_busy_schedd() {
    let load = Load {
        duty: 0.8,
        ..one_dag(1)
    };
    assert_eq!(recommended(&advise(NEW, "", &load, Risk::None)), NO_CHANGES);
}

#[test]
fn dagmans_submit_limit_is_never_set_to_the_value_that_it_would_cut() {
    let new_limit = |max_idle: u32, max_submits: u32| {
        let config = format!(
            "DAGMAN_MAX_JOBS_IDLE = {max_idle}\nDAGMAN_MAX_SUBMITS_PER_INTERVAL = {max_submits}"
        );
        let advice = advise(NEW, &config, &one_dag(50), Risk::None);
        Profile::from(&advice)
            .knobs
            .remove("DAGMAN_MAX_SUBMITS_PER_INTERVAL")
    };
    assert_eq!(new_limit(1000, 50).as_deref(), Some("100"));
    assert_eq!(new_limit(0, 50).as_deref(), Some("200"));
    assert_eq!(new_limit(0, 100).as_deref(), Some("200"));
    assert_eq!(new_limit(0, 200), None);
    assert_eq!(new_limit(50, 20), None);
}
