//! What the Overview says at the start, on its borders, and about a schedd that is down.

use ratatui::layout::Size;

use super::{
    app_on_the_demo, app_with_samples, assert_shows, draw, render, sample_event, slow_spool,
};
use crate::measure::sample::{Sample, ScheddState};
use crate::ui::tui::event::Event;
use crate::ui::tui::model::Mode;

fn first_answer() -> Event {
    let counters = slow_spool().sample(0).unwrap().counters.unwrap();
    Event::FirstAnswer(Box::new(Sample::of_counters(counters)))
}

#[test]
fn the_first_answer_is_shown_without_a_verdict() {
    let mut app = app_with_samples(Mode::Live, 0);
    app.update(first_answer());
    insta::assert_snapshot!(draw(&mut app));
}

#[test]
fn the_first_answer_leaves_no_trace_in_later_figures() {
    let mut app = app_with_samples(Mode::Live, 0);
    app.update(first_answer());
    for index in 0..3 {
        app.update(sample_event(&mut slow_spool(), index));
    }
    app.update(first_answer());
    assert_eq!(draw(&mut app), draw(&mut app_with_samples(Mode::Live, 3)));
}

#[test]
fn a_note_never_covers_a_title() {
    let mut app = app_on_the_demo(70.0);
    for width in 80..=120 {
        let drawn = render(&mut app, Size::new(width, 24)).to_string();
        assert!(drawn.contains(" Where the schedd's time goes "), "{drawn}");
        assert!(drawn.contains("shares of "), "{drawn}");
    }
}

#[test]
fn the_jobs_of_a_schedd_that_is_down_do_not_look_current() {
    let mut app = app_on_the_demo(20.0);
    assert!(!draw(&mut app).contains("as last logged"));

    let mut sample = app.model.measurements.kept.back().unwrap().sample.clone();
    sample.time += 3.0;
    sample.state = ScheddState::Down;
    app.update(Event::Sample(Box::new(sample)));
    assert_shows(&mut app, "as last logged");
}
