//! What the screens and dialogs show, at every size and in every theme.

use ratatui::backend::TestBackend;
use ratatui::layout::Size;
use ratatui::style::Color;
use strum::VariantArray;

use super::{NARROW, app_with_samples, draw, press, render, sample_event, slow_spool, with_fleet};
use crate::htcondor::{AdvertisedSchedd, Counters};
use crate::measure::fleet::FleetSchedd;
use crate::measure::metrics::{Reading, catalogue};
use crate::tune::profile::Profile;
use crate::ui::report::export::Format;
use crate::ui::report::{Page, Theme};
use crate::ui::settings::Settings;
use crate::ui::tui::app::AppMode;
use crate::ui::tui::event::Event;
use crate::ui::tui::keymap::ON_SCREENS;
use crate::ui::tui::screen::Screen;

const WIDE: Size = Size::new(160, 48);

/// The name of each dialog's snapshot, and the keys that open the dialog.
const DIALOGS: [(&str, &str); 8] = [
    ("Help", "?"),
    ("Search", "4/fsync"),
    ("Edit", "4/history_rotations\n\n0"),
    ("Staged", "5os6sv"),
    ("Compared", "6jcjcj"),
    ("Export", "6jef"),
    ("Name", "6wa b"),
    ("Trial", "t"),
];

#[test]
fn every_screen_narrow_and_wide() {
    let mut app = with_fleet(app_with_samples(AppMode::Demo, 60));
    for screen in Screen::VARIANTS {
        press(&mut app, &screen.digit().to_string());
        for size in [NARROW, WIDE] {
            let drawn = render(&mut app, size).to_string();
            assert!(drawn.contains("DEMO RECORDING"));
            assert_eq!(drawn.contains("9Hist 0Jobs"), size == NARROW);
            assert!(drawn.contains("q quit"));
            insta::assert_snapshot!(format!("{screen}-{}", size.width), drawn);
        }
    }
}

#[test]
fn every_dialog() {
    for (name, keys) in DIALOGS {
        let mut app = app_with_samples(AppMode::Live, 30);
        press(&mut app, keys);
        let drawn = draw(&mut app);
        // The header has the time, in this machine's zone.
        let (_header, below_header) = drawn.split_once('\n').unwrap();
        insta::assert_snapshot!(name, below_header);
    }
}

#[test]
fn no_size_is_too_small() {
    let screens = ["1", "2", "3", "4G", "5", "6", "7G", "8", "9"];
    for keys in screens.into_iter().chain(DIALOGS.map(|(_, keys)| keys)) {
        let mut app = with_fleet(app_with_samples(AppMode::Live, 3));
        app.measurements.charts.mark_config_change();
        app.update(sample_event(&mut slow_spool(), 3));
        press(&mut app, keys);

        for width in [1, 2, 7, 30, 37, 79, 300] {
            for height in [0, 1, 4, 7, 9, 23] {
                let drawn = render(&mut app, Size::new(width, height)).to_string();
                assert_eq!(drawn.lines().count(), usize::from(height));
            }
        }
    }
}

#[test]
fn every_line_of_the_help_fits_80_columns() {
    for binding in ON_SCREENS {
        assert!((1..=60).contains(&binding.help.len()), "{}", binding.label);
    }
}

#[test]
fn a_history_that_cannot_be_read_is_not_shown_as_empty() {
    let mut app = app_with_samples(AppMode::Live, 2);
    app.update(Event::HistoryUnreadable("It is damaged".to_owned()));
    press(&mut app, "9");
    let screen = draw(&mut app);
    assert!(screen.contains("It is damaged"), "{screen}");
    assert!(!screen.contains("No changes"), "{screen}");
}

#[test]
fn a_schedd_without_a_duty_cycle_is_not_called_ok() {
    let bare_ad = Counters::from_ad("DaemonStartTime = 5\n", 0.0).unwrap();
    let member = FleetSchedd::from_answers(&AdvertisedSchedd::default(), bare_ad, None);
    let cell = crate::ui::report::fleet::state(&member, &Settings::default().thresholds);
    assert_eq!(Page::from_text(cell).plain(80).trim(), "unknown");
}

#[test]
fn a_pause_holds_the_figures_and_a_change_is_marked() {
    let mut app = app_with_samples(AppMode::Live, 20);
    let mut recording = slow_spool();
    press(&mut app, " ");
    let paused = draw(&mut app);

    for index in 20..25 {
        app.update(sample_event(&mut recording, index));
        let fsync = if index > 21 { "true" } else { "false" };
        let values = [("CONDOR_FSYNC".to_owned(), Some(fsync.to_owned()))];
        app.update(Event::RunningValues(values.into()));
    }
    assert_eq!(draw(&mut app), paused);
    assert!(!paused.contains('▲'));

    press(&mut app, " ");
    assert!(draw(&mut app).contains('▲'));
}

#[test]
fn plain_and_light_terminals_get_only_what_they_can_show() {
    let colours = |drawn: &TestBackend| -> Vec<Color> {
        drawn.buffer().content.iter().map(|cell| cell.fg).collect()
    };

    let mut app = with_fleet(app_with_samples(AppMode::Demo, 30));
    for keys in ["1", "2", "3", "4", "5", "6", "7", "8", "9", "1?"] {
        press(&mut app, keys);

        app.theme = Theme {
            ascii: true,
            colourless: true,
            light: false,
        };
        let plain = render(&mut app, NARROW);
        assert!(plain.to_string().is_ascii());
        assert!(colours(&plain).iter().all(|colour| *colour == Color::Reset));
        // A character that the theme has no replacement for is drawn as a question mark.
        assert!(!plain.to_string().replace("? help", "").contains("??"));

        app.theme = Theme {
            light: true,
            ..Theme::default()
        };
        let light = colours(&render(&mut app, NARROW));
        assert!(!light.contains(&Color::Yellow));
        assert!(!light.contains(&Color::Cyan));
    }
}

#[test]
fn what_is_not_known_does_not_pass_for_fine() {
    let mut app = app_with_samples(AppMode::Live, 0);
    let profile = Profile::load("shared-fs", &["SPOOL=/dev/shm/spool".to_owned()]).unwrap();
    app.screens.profiles.list = vec![profile.clone()];

    press(&mut app, "5");
    assert!(draw(&mut app).contains("Measuring..."));

    press(&mut app, "6");
    assert!(draw(&mut app).contains(", if on a disk"));

    app.config.is_release_assumed = true;
    assert!(
        app.export_text(&profile, Format::Condor)
            .contains("if version")
    );
}

#[test]
fn a_chart_tells_unknown_from_zero_and_labels_large_rates() {
    let mut app = app_with_samples(AppMode::Live, 10);
    let mut metrics = app.metrics().unwrap().clone();
    let unknown = Err(String::new());
    for rate in [Ok(15_000.0), Ok(0.0), unknown, Ok(0.0), Ok(15_000.0)] {
        let reading = Reading::measured(rate, "");
        metrics.readings.set(&catalogue::FSYNC_RATE, reading);
        app.measurements.charts.push(&metrics);
    }

    let drawn = draw(&mut app);
    assert!(drawn.contains("20k/s┤"), "{drawn}");
    assert!(drawn.contains("█ × █"), "{drawn}");
}
