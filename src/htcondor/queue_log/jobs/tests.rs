use super::*;

/// Lines are separated by `|`.
fn feed(jobs: &mut Jobs, log: &str) -> Vec<Commit> {
    log.split('|').filter_map(|line| jobs.take(line)).collect()
}

fn logs(commits: &[Commit]) -> Vec<String> {
    let events = commits.iter().flat_map(|commit| &commit.events);
    events
        .map(|event| format!("{} {}", event.owner.as_deref().unwrap_or("?"), event.log))
        .collect()
}

fn submit(cluster: u32, owner: &str, more: &str) -> String {
    format!(
        "105 |101 0{cluster}.-1 Job Machine|103 0{cluster}.-1 Owner \"{owner}\"|103 0{cluster}.-1 \
         Iwd \"/{owner}\"|103 0{cluster}.-1 UserLog \"a b.log\"|{more}|106 "
    )
}

#[test]
fn jobs_inherit_their_clusters_log_unless_they_name_one() {
    let log = submit(
        3,
        "ann",
        "101 3.-2 ClusterPvt|101 3.0 Job Machine|101 3.1 Job Machine|103 3.1 UserLog \"/own\"",
    );
    let commits = feed(&mut Jobs::default(), &log);
    assert_eq!(logs(&commits), ["ann /ann/a b.log", "ann /own"]);
    assert_eq!(
        commits[0].submits,
        [Submit {
            owner: Some("ann".into()),
            is_parallel: false,
            dag: None
        }]
    );
}

#[test]
fn factories_that_take_turns_keep_their_owners_and_logs() {
    let mut jobs = Jobs::default();
    for (cluster, owner) in [(1, "ann"), (2, "bob")] {
        feed(
            &mut jobs,
            &submit(
                cluster,
                owner,
                &format!("103 0{cluster}.-1 JobMaterializeDigestFile \"/d\""),
            ),
        );
    }
    let commits = feed(
        &mut jobs,
        "105 |101 1.0 Job Machine|106 |105 |101 2.0 Job Machine|106 ",
    );
    assert_eq!(logs(&commits), ["ann /ann/a b.log", "bob /bob/a b.log"]);
    assert!(commits.iter().all(|commit| commit.submits.is_empty()));
}

#[test]
fn holds_releases_and_removals_are_events_and_starts_are_not() {
    let mut jobs = Jobs::default();
    feed(&mut jobs, &submit(1, "ann", "101 1.0 Job Machine"));
    let events = [5, 1, 2, 3].map(|status| {
        logs(&feed(
            &mut jobs,
            &format!("105 |103 1.0 JobStatus {status}|106 "),
        ))
        .len()
    });
    assert_eq!(events, [1, 1, 0, 1]);
    assert!(feed(&mut jobs, "105 |103 9.0 JobStatus 3|106 ")[0].has_unknown_jobs);
}

#[test]
fn a_snapshot_is_counted_whatever_the_order_of_its_records() {
    let mut jobs = Jobs::default();
    let snapshot = "107 2 CreationTimestamp 1|101 0.0 Job Machine|101 0.1 Owner x|101 1.1 Job \
                    Machine|101 2.0 Job Machine|101 01.-1 Job Machine|103 01.-1 QDate 100|103 \
                    01.-1 Owner \"ann\"|101 1.0 Job Machine|103 1.0 JobStatus 5|101 1.2 Job \
                    Machine|103 02.-1 QDate 500|103 02.-1 Owner \"bob\"";
    assert_eq!(feed(&mut jobs, snapshot), []);
    feed(&mut jobs, "105 |102 2.0|102 02.-1|102 1.2|106 ");
    assert_eq!(jobs.count(), 2);
    assert_eq!(jobs.submitted_since(400.0), 1);
    assert_eq!(jobs.largest_owner(), Some(("ann".to_owned(), 2)));
}

#[test]
fn a_step_of_the_wall_clock_hides_no_recent_job() {
    let now = crate::os::now();
    let mut jobs = Jobs {
        now: Some(now),
        ..Jobs::default()
    };
    feed(
        &mut jobs,
        &submit(
            1,
            "ann",
            &format!("103 01.-1 QDate {:.0}|101 1.0 Job Machine", now - 3600.0),
        ),
    );
    assert_eq!(jobs.submitted_since(now - 35.0), 1);
}
