//! The filesystems that the schedd uses, and the disks that its queue could move to.

use std::path::Path;

use ratatui::layout::Rect;

use super::parts::{self, Glyphs, number_field, reading_field};
use super::{Content, Screen};
use crate::diagnose::finding::Change;
use crate::htcondor::knob;
use crate::measure::metrics::{Metrics, Storage, catalogue};
use crate::measure::probe::disk;
use crate::measure::sample::Class;
use crate::os::host::mounts::Volume;
use crate::os::units::Unit;
use crate::tune::profile::Profile;
use crate::ui::report::{ONLY_ON_THE_SCHEDDS_HOST, Page, Tone, storage};
use crate::ui::tui::action::{Action, Binding, EditTarget, Place, Scope};
use crate::ui::tui::glyphs::gauge;
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::Series;
use crate::ui::tui::panel::{Panel, WindowSize};
use crate::ui::tui::table::{Field, Row, Selection, Table};

/// The name of the list of the places for the queue.
pub const QUEUE_DISKS: &str = "Disks for the queue";
/// From this much on, a filesystem's gauge is a warning.
const WELL_FILLED: f64 = 0.9;

pub struct StorageScreen;

impl Screen for StorageScreen {
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a> {
        let Some(metrics) = model.metrics() else {
            return parts::no_figures(model);
        };
        if metrics.is_remote {
            return Content::Message(Page::from_text(ONLY_ON_THE_SCHEDDS_HOST));
        }
        let glyphs = Glyphs {
            model,
            size: WindowSize::of(body),
        };

        let mut screen = Selection::default();
        if model.can_probe() {
            let measure = Binding::key('S', Action::MeasureSpool);
            screen.keys.push(
                measure
                    .footer("spool by owner")
                    .help("Add up the spool's files by owner"),
            );
        }
        let charted = [&catalogue::FSYNC_LATENCY, &catalogue::QUEUE_LOG_GROWTH];
        Content::Lists {
            charts: charted.map(Series::of).map(Panel::Chart).into(),
            tables: vec![in_use(glyphs, metrics), queue_disks(glyphs, metrics)],
            screen,
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "\"Waits\" is the share of the schedd's time that went to a filesystem. \"Request\" is \
             the mean time for a request to its disk, with queueing, so a mount without a disk has \
             none. Free space counts only what the daemons may use. The second list has the local \
             disks that were found, and the keys act on a move of the queue log to the selected one.",
        )
    }
}

fn in_use<'a>(glyphs: Glyphs<'a>, metrics: &'a Metrics) -> Table<'a> {
    let titles = ["filesystem", "holds", "used", "", "waits", "request", ""];
    let mut table = Table::new("In use", &titles, "No filesystem has been read yet.");
    let waits = metrics.waits.as_ref().ok();

    for mut files in storage::group_by_filesystem(&metrics.storage) {
        files.retain(|file| file.class != Class::Other);
        let Some(&first) = files.first() else {
            continue;
        };
        let mount = mount_point(first);
        let roles: Vec<&str> = files.iter().map(|file| file.class.label()).collect();
        let holds = Tone::Plain
            .cell(roles.join(", "))
            .or_shorter(first_and_more(&roles));
        let waited = waits.map(|waits| waits.share(|wait| wait.mount.as_ref() == Some(&mount)));

        let mut fields = vec![mount.as_str().into(), holds.into()];
        fields.extend(space_fields(first, glyphs));
        fields.push(number_field(waited, Unit::Ratio));
        fields.push(reading_field(&first.latency, Unit::Seconds));
        fields.push(glyphs.sparkline(&Series::Mount(mount.clone())));

        let key = first.path.display().to_string();
        table.rows.push(Row::new(key, fields, move || {
            let open = Binding::enter(Action::Open(Place::Waits(Scope::Mount(mount.clone()))));
            let series = match first.latency.value {
                Some(_) => Series::DiskLatency(mount.clone()),
                None => Series::Mount(mount.clone()),
            };
            Selection {
                detail: storage::detail(&files),
                keys: vec![
                    open.footer("open")
                        .help("Show this mount's users and files"),
                ],
                profile: None,
                series: Some(series),
            }
        }));
    }
    table
}

fn first_and_more(roles: &[&str]) -> String {
    match roles {
        [first, _, ..] => format!("{first} +{}", roles.len() - 1),
        _ => roles.concat(),
    }
}

/// Returns the mount point under a file, or the file's own path if that is not known.
fn mount_point(file: &Storage) -> String {
    let mount = file.volume.as_ref().ok().map(|volume| &volume.mount);
    let path = mount
        .or(file.hung_mount.as_ref())
        .map_or(&file.path, |mount| &mount.point);
    path.display().to_string()
}

/// Makes the figure and the gauge of the used space.
fn space_fields(file: &Storage, glyphs: Glyphs) -> [Field; 2] {
    let Ok(volume) = &file.volume else {
        let state = if file.hung_for.is_some() {
            "no answer"
        } else {
            "unavailable"
        };
        return [
            number_field(None, Unit::Ratio),
            Tone::Bad.cell(state).into(),
        ];
    };
    if volume.total_bytes == 0 {
        return [number_field(None, Unit::Ratio), "".into()];
    }

    let used = 1.0 - volume.free_bytes as f64 / volume.total_bytes as f64;
    let tone = if disk::is_nearly_full(volume) {
        Tone::Bad
    } else if used >= WELL_FILLED {
        Tone::Warning
    } else {
        Tone::Good
    };
    [
        number_field(Some(used), Unit::Ratio),
        tone.cell(gauge(used, glyphs.size.glyph_width())).into(),
    ]
}

fn queue_disks<'a>(glyphs: Glyphs<'a>, metrics: &'a Metrics) -> Table<'a> {
    let titles = ["directory", "used", "", "free", "request", "remark"];
    let mut table = Table::new(QUEUE_DISKS, &titles, "");
    let queue = metrics
        .storage
        .iter()
        .find(|file| file.class == Class::QueueLog);

    let mut places: Vec<&Storage> = metrics
        .storage
        .iter()
        .filter(|file| file.class == Class::Other)
        .collect();
    places.sort_by_key(|place| drawback(place, queue).is_some());
    for place in places {
        let free = place
            .volume
            .as_ref()
            .ok()
            .map(|volume| volume.free_bytes as f64);
        let mut fields = vec![place.path.to_string_lossy().into()];
        fields.extend(space_fields(place, glyphs));
        fields.push(number_field(free, Unit::Bytes));
        fields.push(reading_field(&place.latency, Unit::Seconds));
        fields.push(
            Tone::Warning
                .cell(drawback(place, queue).unwrap_or(""))
                .into(),
        );
        table
            .rows
            .push(Row::new(place.path.display(), fields, move || {
                move_selection(place)
            }));
    }

    table.rows.push(Row::new(
        "",
        vec![Tone::Faint.cell("another directory").into()],
        || {
            let text = "Press enter, and type the path that the queue log should have.";
            Selection {
                keys: vec![edit_the_path(String::new())],
                ..Page::from_text(text).into()
            }
        },
    ));
    table
}

/// Says in a few words why a place is a poor one for the queue, if it is.
fn drawback(place: &Storage, queue: Option<&Storage>) -> Option<&'static str> {
    let Ok(volume) = &place.volume else {
        return Some("cannot be used");
    };
    let has_the_queue = |other: &Volume| other.mount.device == volume.mount.device;
    if queue.is_some_and(|queue| queue.volume.as_ref().is_ok_and(has_the_queue)) {
        Some("has the queue")
    } else if volume.mount.is_in_memory() {
        Some("in memory")
    } else if volume.mount.is_on_the_network() {
        Some("on the network")
    } else if disk::is_nearly_full(volume) {
        Some("nearly full")
    } else {
        None
    }
}

fn move_selection(place: &Storage) -> Selection {
    let log = place.path.join("job_queue.log");
    let mut detail =
        Page::from_text(Tone::Strong.cell(format!("Move the queue log to {}.", log.display())));
    detail.text("The schedd is stopped while the log is copied. The plan is shown first.");
    detail.gap().append(storage::detail(&[place]));
    Selection {
        detail,
        keys: vec![edit_the_path(log.display().to_string())],
        profile: Some(move_to(&log)),
        series: None,
    }
}

fn move_to(log: &Path) -> Profile {
    let change = Change {
        knob: knob::JOB_QUEUE_LOG.as_str().to_owned(),
        from: None,
        to: Some(log.display().to_string()),
    };
    Profile::from_changes("fast-queue-disk", [&change])
}

fn edit_the_path(value: String) -> Binding {
    let edit = Binding::enter(Action::EditKnob {
        name: knob::JOB_QUEUE_LOG.as_str().to_owned(),
        value,
        target: EditTarget::Stage(Profile::default()),
    });
    edit.footer("edit the path")
        .help("Type the path of the queue log, and stage the move")
}
