//! Tests of following jobs through short queue logs.

use super::*;

// The values of `JobStatus` as HTCondor writes them.
const IDLE: u8 = 1;
const RUNNING: u8 = 2;
const REMOVED: u8 = 3;
const HELD: u8 = 5;

/// Has `jobs` read the lines, and returns the commits that they complete.
fn read(jobs: &mut JobTracker, lines: &[&str]) -> Vec<QueueCommit> {
    lines
        .iter()
        .filter_map(|line| jobs.read_line(line, line.len() as u64))
        .collect()
}

/// Has `jobs` read the lines as one transaction.
fn transact(jobs: &mut JobTracker, lines: &[&str]) -> Vec<QueueCommit> {
    read(jobs, &[&["105 "], lines, &["106 "]].concat())
}

/// Has `jobs` read the submit of a cluster that logs to `/OWNER/a b.log`, with `more` lines.
fn submit(jobs: &mut JobTracker, cluster: u32, owner: &str, more: &[&str]) -> Vec<QueueCommit> {
    let cluster_ad: [&str; 4] = [
        &format!("101 0{cluster}.-1 Job Machine"),
        &format!("103 0{cluster}.-1 Owner \"{owner}\""),
        &format!("103 0{cluster}.-1 Iwd \"/{owner}\""),
        &format!("103 0{cluster}.-1 UserLog \"a b.log\""),
    ];
    transact(jobs, &[&cluster_ad, more].concat())
}

/// Describes each event by its owner and its log.
fn events(commits: &[QueueCommit]) -> Vec<String> {
    commits
        .iter()
        .flat_map(|commit| &commit.events)
        .map(|event| format!("{} {}", event.owner.as_deref().unwrap_or("?"), event.log))
        .collect()
}

#[test]
fn jobs_inherit_their_clusters_log_unless_they_name_one() {
    let lines = [
        "101 3.-2 ClusterPvt",
        "101 3.0 Job Machine",
        "101 3.1 Job Machine",
        "103 3.1 UserLog \"/own\"",
    ];
    let commits = submit(&mut JobTracker::default(), 3, "ann", &lines);

    assert_eq!(events(&commits), ["ann /ann/a b.log", "ann /own"]);
    let expected = SubmittedCluster {
        owner: Some("ann".into()),
        is_parallel: false,
        dag: None,
    };
    assert_eq!(commits[0].submits, [expected]);
}

#[test]
fn factories_that_take_turns_keep_their_owners_and_logs() {
    let mut jobs = JobTracker::default();
    for (cluster, owner) in [(1, "ann"), (2, "bob")] {
        let digest = format!("103 0{cluster}.-1 JobMaterializeDigestFile \"/d\"");
        submit(&mut jobs, cluster, owner, &[&digest]);
    }

    let mut commits = transact(&mut jobs, &["101 1.0 Job Machine"]);
    commits.extend(transact(&mut jobs, &["101 2.0 Job Machine"]));

    assert_eq!(events(&commits), ["ann /ann/a b.log", "bob /bob/a b.log"]);
    assert!(commits.iter().all(|commit| commit.submits.is_empty()));
}

#[test]
fn holds_releases_and_removals_are_events_and_starts_are_not() {
    let mut jobs = JobTracker::default();
    submit(&mut jobs, 1, "ann", &["101 1.0 Job Machine"]);

    let mut events_on_becoming = |status: u8| {
        let line = format!("103 1.0 JobStatus {status}");
        events(&transact(&mut jobs, &[&line])).len()
    };
    assert_eq!(events_on_becoming(HELD), 1);
    assert_eq!(events_on_becoming(IDLE), 1);
    assert_eq!(events_on_becoming(RUNNING), 0);
    assert_eq!(events_on_becoming(REMOVED), 1);

    let commits = transact(&mut jobs, &["103 9.0 JobStatus 3"]);
    assert!(commits[0].has_unknown_jobs);
}

#[test]
fn a_snapshot_is_counted_whatever_the_order_of_its_records() {
    let mut jobs = JobTracker::default();
    let snapshot = [
        "107 2 CreationTimestamp 1",
        "101 0.0 Job Machine",
        "101 0.1 Owner x",
        "101 1.1 Job Machine",
        "101 2.0 Job Machine",
        "101 01.-1 Job Machine",
        "103 01.-1 QDate 100",
        "103 01.-1 Owner \"ann\"",
        "101 1.0 Job Machine",
        "103 1.0 JobStatus 5",
        "101 1.2 Job Machine",
        "103 02.-1 QDate 500",
        "103 02.-1 Owner \"bob\"",
    ];
    assert_eq!(read(&mut jobs, &snapshot), []);

    transact(&mut jobs, &["102 2.0", "102 02.-1", "102 1.2"]);
    assert_eq!(jobs.count(), 2);
    assert_eq!(jobs.submitted_since(400.0), 1);
    assert_eq!(jobs.largest_owner(), Some(("ann".to_owned(), 2)));
}

#[test]
fn a_step_of_the_wall_clock_hides_no_recent_job() {
    let now = crate::os::now();
    let mut jobs = JobTracker {
        now: Some(now),
        ..JobTracker::default()
    };

    let an_hour_ago = format!("103 01.-1 QDate {:.0}", now - 3600.0);
    submit(&mut jobs, 1, "ann", &[&an_hour_ago, "101 1.0 Job Machine"]);

    assert_eq!(jobs.submitted_since(now - 35.0), 1);
}

/// Returns the numbers of idle, running and held jobs.
fn counts(jobs: &mut JobTracker) -> [u64; 3] {
    let total = &jobs.tally().total;
    [JobGroup::Idle, JobGroup::Running, JobGroup::Held].map(|group| total.get(group))
}

#[test]
fn totals_that_follow_the_log_equal_totals_that_are_made_afresh() {
    let mut jobs = JobTracker {
        now: Some(1.0),
        ..JobTracker::default()
    };
    assert_eq!(counts(&mut jobs), [0, 0, 0]);
    let three_jobs = ["101 1.0 Job", "101 1.1 Job", "101 1.2 Job"];
    submit(&mut jobs, 1, "ann", &three_jobs);
    assert_eq!(counts(&mut jobs), [3, 0, 0]);

    for (line, expected) in [
        ("103 1.0 JobStatus 2", [2, 1, 0]),
        ("103 1.1 JobStatus 5", [1, 1, 1]),
        // The job without a status of its own follows its cluster.
        ("103 01.-1 JobStatus 5", [0, 1, 2]),
        ("103 1.0 JobStatus 4", [0, 0, 2]),
        ("102 1.1", [0, 0, 1]),
    ] {
        transact(&mut jobs, &[line]);
        assert_eq!(counts(&mut jobs), expected, "{line}");
        let followed = jobs.tally.take().unwrap();
        assert_eq!(followed.by_owner, jobs.tally().by_owner, "{line}");
    }
}

#[test]
fn a_job_counts_as_restarted_until_it_is_held_by_hand() {
    let mut jobs = JobTracker::default();
    submit(&mut jobs, 1, "ann", &["101 1.0 Job"]);
    let mut restarted_after = |lines: &[&str]| {
        transact(&mut jobs, lines);
        jobs.tally().total.get(JobGroup::Restarted)
    };
    assert_eq!(restarted_after(&["103 1.0 NumShadowStarts 2"]), 0);
    assert_eq!(restarted_after(&["103 1.0 NumShadowStarts 3"]), 1);
    assert_eq!(
        restarted_after(&["103 1.0 JobStatus 5", "103 1.0 HoldReasonCode 13"]),
        1
    );
    assert_eq!(restarted_after(&["103 1.0 HoldReasonCode 1"]), 0);
}

#[test]
fn an_ad_is_large_by_its_size_and_not_by_its_many_updates() {
    let mut jobs = JobTracker::default();
    submit(&mut jobs, 1, "ann", &["101 1.0 Job"]);
    let value = "x".repeat(40_000);
    let environment = format!("103 1.0 Environment {value}x");
    for _ in 0..3 {
        transact(&mut jobs, &[&environment]);
    }
    assert_eq!(jobs.user_with_largest_ads(), None);

    transact(&mut jobs, &[&environment, &format!("103 1.0 Args {value}")]);
    let large = jobs.user_with_largest_ads().unwrap();
    assert_eq!(large.user, "ann");
    assert_eq!(large.attribute, "Environment");

    transact(&mut jobs, &["102 1.0"]);
    assert_eq!(jobs.user_with_largest_ads(), None);
}
