//! The time cursor.

use serde_json::json;

use super::{
    app_on_the_demo, app_with_samples, assert_shows, draw, press, sample_event, send, slow_spool,
};
use crate::measure::metrics::catalogue;
use crate::os::clock::TimeRange;
use crate::os::units::{DAY, HOUR};
use crate::ui::tui::event::{ArchiveRequest, Event, FeedCommand, Report, SideEffect, Task};
use crate::ui::tui::model::Mode;
use crate::ui::tui::model::measurements::Past;
use crate::ui::tui::model::series::{Point, Series};
use crate::ui::tui::model::spell::Spell;
use crate::ui::tui::model::trend::Trend;

#[test]
fn a_pause_holds_the_figures_while_sampling_goes_on() {
    let mut app = app_with_samples(Mode::Live, 20);
    let paused_at = app.model.time();
    press(&mut app, " ");
    let figures = app
        .model
        .metrics()
        .unwrap()
        .readings
        .figure(&catalogue::FSYNC_RATE);
    for index in 20..25 {
        app.update(sample_event(&mut slow_spool(), index));
    }
    assert_eq!(app.model.time(), paused_at);
    assert_shows(&mut app, &figures);
    assert_shows(&mut app, "PAST");

    press(&mut app, " ");
    assert!(app.model.time() > paused_at);
    assert_shows(&mut app, "live");
}

#[test]
fn every_screen_follows_the_cursor_to_an_incident_and_back() {
    let mut app = app_on_the_demo(480.0);
    assert_shows(&mut app, " OK ");
    assert_shows(&mut app, "▲");
    press(&mut app, "5/job_queue_log\n");
    assert_shows(&mut app, "= /srv/nvme/job_queue.log");

    press(&mut app, "[");
    assert_shows(&mut app, "waiting on the queue disk");
    assert_shows(&mut app, "= /srv/condor/spool/job_queue.log");
    press(&mut app, "[[2");
    assert_shows(
        &mut app,
        "waiting on job logs (games, /srv/nfs) since 06:15",
    );
    assert_shows(&mut app, "›job logs");

    let Some(SideEffect::StartTask(Task::Report(Report::Incident(incident), _))) =
        press(&mut app, "r")
    else {
        panic!("no report is written on the incident");
    };
    assert_eq!(incident.trouble.subject.user.as_deref(), Some("games"));

    app.dialog = None;
    press(&mut app, "]]");
    assert_shows(&mut app, "waiting on the queue disk");
    press(&mut app, "n");
    assert_shows(&mut app, " OK ");
}

#[test]
fn a_typed_time_must_have_been_sampled() {
    let mut app = app_with_samples(Mode::Live, 60);
    let wanted = app.model.time().unwrap().round() - 20.0;
    press(&mut app, &format!("@{}\n", wanted - HOUR));
    assert_shows(&mut app, "but the samples are from");

    press(&mut app, &format!("\x1b@{wanted}\n"));
    assert_eq!(app.model.time(), Some(wanted));
}

#[test]
fn the_cursor_waits_for_the_store_and_says_when_it_has_nothing() {
    let mut app = app_with_samples(Mode::Live, 5);
    let now = app.model.time().unwrap();
    app.update(Event::RecordedSpan(TimeRange::new(now - 30.0 * DAY, now)));
    press(&mut app, "7");
    assert_shows(&mut app, "has not been searched yet");
    press(&mut app, "1");
    app.update(Event::Past(Past {
        incidents: Vec::new(),
        spells: Vec::new(),
        changes: Vec::new(),
        recent: Vec::new(),
    }));

    let Some(SideEffect::AskArchive(ArchiveRequest::Samples(time))) = press(&mut app, "zzzzzzzzh")
    else {
        panic!("the store is not asked");
    };
    assert!((now - time - 2.5 * DAY).abs() < 1.0);
    assert_shows(&mut app, "30 days");
    assert_shows(&mut app, "READING THE STORE");

    send(&mut app, Event::Samples(time, Ok(Vec::new())));
    assert_shows(&mut app, "Nothing was recorded at this time");
    assert!(!draw(&mut app).contains("SLOW"));
}

#[test]
fn a_replay_is_moved_by_its_player() {
    let mut app = app_with_samples(Mode::Replay, 5);
    let effect = press(&mut app, "h");
    assert!(
        matches!(effect, Some(SideEffect::TellFeed(FeedCommand::Seek(seconds))) if seconds < 0.0)
    );
}

#[test]
fn thinning_keeps_all_of_the_time_and_its_mean() {
    let app = app_with_samples(Mode::Live, 10);
    let mut metrics = app.model.metrics().unwrap().clone();
    let rate = metrics.readings.current(&catalogue::FSYNC_RATE).unwrap();
    let start = metrics.time;
    metrics.window_seconds = 30.0;

    let mut trend = Trend::default();
    for _ in 0..2880 {
        metrics.time += 30.0;
        trend.sampled.push_and_thin_out(Point::of(&metrics));
    }
    let day = TimeRange::new(start, start + DAY);
    for value in trend.columns(&Series::of(&catalogue::FSYNC_RATE), day, 50) {
        assert!((f64::from(value.unwrap().amount) / rate - 1.0).abs() < 0.001);
    }
}

#[test]
fn a_new_kind_of_trouble_has_a_start_of_its_own() {
    let summary = |start: f64, kind: &str| {
        let trouble = json!({ "kind": kind, "bottleneck": "user-log", "severity": "warning", "summary": "", "subject": {} });
        let figures =
            json!({ "budget_seconds": 0, "sampled_seconds": 0, "causes": {}, "means": {} });
        let range = TimeRange::new(start, start + 60.0);
        let fields = json!({ "range": range, "figures": figures, "trouble": trouble, "lost_seconds": 1, "changes": [] });
        serde_json::from_value(fields).unwrap()
    };
    let summaries = [
        summary(0.0, "slow"),
        summary(60.0, "slow"),
        summary(120.0, "down"),
    ];
    let ranges: Vec<TimeRange> = Spell::all(&summaries)
        .iter()
        .map(|spell| spell.range)
        .collect();
    assert_eq!(
        ranges,
        [TimeRange::new(0.0, 120.0), TimeRange::new(120.0, 180.0)]
    );
}
