//! Lists are sorted, filtered, and entered.

use super::{app_on_the_demo, app_with_samples, assert_shows, draw, press, with_fleet};
use crate::ui::tui::action::Tab;
use crate::ui::tui::event::SideEffect;
use crate::ui::tui::model::Mode;

#[test]
fn a_list_is_sorted_by_each_column_in_both_orders() {
    let first_after = |keys: &str| {
        let mut app = with_fleet(app_with_samples(Mode::Live, 2));
        match press(&mut app, &format!("8{keys}\n")) {
            Some(SideEffect::StartVisit(name)) => name,
            _ => panic!("no schedd is opened"),
        }
    };
    assert_eq!(first_after(""), "ap3.example.org");
    assert_eq!(first_after("o"), "ap1.example.org");
    assert_eq!(first_after("oO"), "ap4.example.org");
    // The fourth column has the duty cycles.
    assert_eq!(first_after("oooo"), "ap3.example.org");
    assert_eq!(first_after("/AP2\n"), "ap2.example.org");
    assert_eq!(first_after("/ap2\n\x1b"), "ap3.example.org");
}

#[test]
fn enter_leads_from_a_cause_to_its_user_and_escape_leads_back() {
    let mut app = app_on_the_demo(70.0);
    press(&mut app, "2\n");
    assert_shows(&mut app, "/srv/nfs");
    press(&mut app, "\n\n");
    assert_eq!(app.navigation.path(), ["job logs", "/srv/nfs", "games"]);
    assert_shows(&mut app, "/srv/nfs/run0.log");
    assert!(!draw(&mut app).contains("job_queue.log"));

    press(&mut app, "\x1b\x1b\x1b");
    assert_shows(&mut app, "Causes");
    assert!(app.navigation.path().is_empty());
}

#[test]
fn tab_walks_through_every_list_and_screen() {
    let mut app = with_fleet(app_with_samples(Mode::Live, 8));
    let mut tabs = Vec::new();
    for _ in 0..20 {
        press(&mut app, "\t");
        tabs.push(app.navigation.tab);
    }
    tabs.dedup();
    assert_eq!(tabs.len(), 8);
    assert_eq!(tabs.last(), Some(&Tab::Overview));
}
