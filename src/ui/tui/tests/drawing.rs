//! What the screens and dialogs show, at every size and in every theme.

use ratatui::backend::TestBackend;
use ratatui::layout::Size;
use ratatui::style::Color;

use super::{
    LARGE, MEDIUM, NARROW, app_on_the_demo, app_with_samples, assert_shows, draw, press, render,
    with_fleet,
};
use crate::htcondor::{AdvertisedSchedd, Counters};
use crate::measure::fleet::FleetSchedd;
use crate::measure::metrics::{Reading, catalogue};
use crate::os::units::Unit;
use crate::tune::profile::Profile;
use crate::ui::report::export::Format;
use crate::ui::report::{Characters, Page, Theme};
use crate::ui::settings::Settings;
use crate::ui::tui::app::App;
use crate::ui::tui::event::Event;
use crate::ui::tui::glyphs::top_of_scale;
use crate::ui::tui::keymap;
use crate::ui::tui::model::Mode;
use crate::ui::tui::model::series::{Point, Value};

/// The name of each screen's snapshots, and the keys that lead to the screen from any other.
const SCREENS: [(&str, &str); 13] = [
    ("Overview", "1"),
    ("Chart", "1c"),
    ("Time", "2"),
    ("Cause", "2\n"),
    ("Mount", "2\n\n"),
    ("Jobs", "3"),
    ("Storage", "4"),
    ("Config", "5"),
    ("Tune", "6"),
    ("History", "7"),
    ("Fleet", "8"),
    ("Incident", "7G\n"),
    ("User", "7G\n\n"),
];

/// The name of each dialog's snapshot, and the keys that open the dialog.
const DIALOGS: [(&str, &str); 11] = [
    ("Help", "?"),
    ("Filter", "5/fsync"),
    ("Edit", "5/history_rotations\n\n0"),
    ("Staged", "6jjs\tsv"),
    ("Compared", "6\tjcjcj"),
    ("Export", "6\tjef"),
    ("Name", "6\twa b"),
    ("Trial", "t"),
    ("Search", "6F"),
    ("GoTo", "@3"),
    ("Quit", "sq"),
];

/// Has seen a slow home and a crash, and is now in the middle of a slow spool.
fn troubled_app() -> App {
    with_fleet(app_on_the_demo(310.0))
}

#[test]
fn every_screen_in_three_sizes() {
    let mut app = troubled_app();
    for (name, keys) in SCREENS {
        press(&mut app, keys);
        for size in [NARROW, MEDIUM, LARGE] {
            let drawn = render(&mut app, size).to_string();
            assert!(drawn.contains("q quit"));
            insta::assert_snapshot!(format!("{name}-{}", size.width), drawn);
        }
    }
}

#[test]
fn every_dialog() {
    for (name, keys) in DIALOGS {
        let mut app = app_with_samples(Mode::Live, 30);
        press(&mut app, keys);
        insta::assert_snapshot!(name, draw(&mut app));
    }
}

#[test]
fn no_size_is_too_small() {
    let render_in_all_sizes = |app: &mut App| {
        for width in [1, 2, 7, 30, 37, 79, 110, 300] {
            for height in [0, 1, 4, 7, 9, 23, 30] {
                let drawn = render(app, Size::new(width, height)).to_string();
                assert_eq!(drawn.lines().count(), usize::from(height));
            }
        }
    };

    let mut app = troubled_app();
    for (_, keys) in SCREENS {
        press(&mut app, keys);
        render_in_all_sizes(&mut app);
    }
    for (_, keys) in DIALOGS {
        let mut app = app_with_samples(Mode::Live, 8);
        press(&mut app, keys);
        render_in_all_sizes(&mut app);
    }
}

#[test]
fn every_line_of_the_help_fits_80_columns() {
    let mut app = troubled_app();
    for (_, keys) in SCREENS {
        press(&mut app, keys);
        for binding in keymap::on_the_screen(&app, &app.scene()) {
            assert!((1..=60).contains(&binding.help.len()), "{}", binding.label);
        }
    }
}

#[test]
fn a_history_that_cannot_be_read_is_not_shown_as_empty() {
    let mut app = app_with_samples(Mode::Live, 2);
    app.update(Event::HistoryUnreadable("It is damaged".to_owned()));
    press(&mut app, "7\t");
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
fn plain_and_light_terminals_get_only_what_they_can_show() {
    let colours = |drawn: &TestBackend| -> Vec<Color> {
        let cells = drawn.buffer().content.iter();
        cells.flat_map(|cell| [cell.fg, cell.bg]).collect()
    };
    let is_braille = |character| ('\u{2800}'..='\u{28ff}').contains(&character);

    let mut app = troubled_app();
    for (name, keys) in SCREENS {
        press(&mut app, keys);
        app.model.theme = Theme {
            characters: Characters::Ascii,
            colourless: true,
            light: false,
        };
        let plain = render(&mut app, MEDIUM);
        assert!(plain.to_string().is_ascii());
        assert!(colours(&plain).iter().all(|colour| *colour == Color::Reset));
        if name == "Overview" || name == "Time" {
            insta::assert_snapshot!(format!("{name}-ascii"), plain.to_string());
        }

        app.model.theme = Theme {
            characters: Characters::Blocks,
            colourless: false,
            light: true,
        };
        let light = render(&mut app, MEDIUM);
        assert!(!light.to_string().contains(is_braille));
        assert!(!colours(&light).contains(&Color::Yellow));
        assert!(!colours(&light).contains(&Color::Cyan));

        // A character that has no replacement would be drawn as a question mark.
        let ascii = Theme {
            characters: Characters::Ascii,
            ..Theme::default()
        };
        for character in light
            .to_string()
            .chars()
            .filter(|character| *character != '?')
        {
            assert_ne!(ascii.character(character), '?', "{character} on {name}");
        }
    }
}

#[test]
fn what_is_not_known_does_not_pass_for_fine() {
    let mut app = app_with_samples(Mode::Live, 0);
    let profile = Profile::load("shared-fs", &["SPOOL=/dev/shm/spool".to_owned()]).unwrap();
    app.model.options.profiles = vec![profile.clone()];

    press(&mut app, "6");
    assert_shows(&mut app, "Measuring...");
    press(&mut app, "\t");
    assert_shows(&mut app, ", if on a disk");

    app.model.config.is_release_assumed = true;
    assert!(
        app.model
            .export_text(&profile, Format::Condor)
            .contains("if version")
    );
}

#[test]
fn a_chart_tells_unknown_from_zero_and_labels_large_rates() {
    let mut app = app_with_samples(Mode::Live, 10);
    app.model.theme.characters = Characters::Blocks;
    app.model.measurements.clear();

    let mut metrics = app.model.metrics().unwrap().clone();
    metrics.window_seconds = 12.0;
    metrics.time -= 60.0;
    for rate in [
        Ok(15_000.0),
        Ok(0.0),
        Err(String::new()),
        Ok(0.0),
        Ok(15_000.0),
    ] {
        metrics.time += 12.0;
        metrics
            .readings
            .set(&catalogue::FSYNC_RATE, Reading::measured(rate, ""));
        app.model
            .measurements
            .trend
            .sampled
            .push(Point::of(&metrics));
    }
    assert_shows(&mut app, "20k/s┤");
    assert_shows(&mut app, "▁▁▁××▁▁▁");
}

#[test]
fn the_advice_names_keys_and_not_options() {
    let mut app = app_with_samples(Mode::Live, 30);
    press(&mut app, "6");
    let drawn = render(&mut app, LARGE).to_string();
    assert!(drawn.contains("`restart`"), "{drawn}");
    assert!(!drawn.contains(" --") && !drawn.contains("(--"), "{drawn}");
}

#[test]
fn silenced_findings_are_counted() {
    let mut app = app_with_samples(Mode::Live, 30);
    let rules = app
        .model
        .findings()
        .iter()
        .map(|finding| finding.rule.to_owned())
        .collect();
    app.model.settings.silence = rules;
    assert_shows(&mut app, "silence");
    assert!(app.scene().profile.is_none());
}

#[test]
fn the_top_of_a_chart_of_sizes_is_round_in_its_unit() {
    let top = |amount| {
        let value = Value {
            amount,
            is_estimate: false,
        };
        Unit::BytesPerSecond.show(top_of_scale(&[Some(value)], Unit::BytesPerSecond).unwrap())
    };
    assert_eq!(top(90_000.0), "100 KiB/s");
    assert_eq!(top(1_000_000.0), "1 MiB/s");
    assert_eq!(top(0.0), "1 B/s");
}
