//! `history`: lists the changes that were made, with what each gained.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::Exit;
use super::global_options::GlobalOptions;
use super::output;
use crate::htcondor::config::Config;
use crate::htcondor::site::{DISK_TIMEOUT, Site, SiteOptions};
use crate::measure::replay::Replay;
use crate::os::background;
use crate::tune::change::{ChangeMode, History, HistoryEntry};
use crate::tune::effect::{Effect, Expectation, Window};
use crate::ui::report;

const DEMO_ENTRY: &str = include_str!("../../../assets/demo-change.json");
const DEMO_EXPECTATION: &str = include_str!("../../../assets/demo-change.figures");
/// Each gain takes a moment to work out, so only the last changes get one.
const MAX_EFFECTS: usize = 20;

/// A change, with its gain if it took effect and that was worked out.
pub struct PastChange {
    pub entry: HistoryEntry,
    pub effect: Option<Effect>,
}

/// Runs `history`.
pub fn run(global: &GlobalOptions) -> Result<Exit> {
    let mut replay = global.open_replay_or_store()?;
    if global.demo
        && let Some(demo) = &mut replay
    {
        return run_on_the_demo(global, demo);
    }

    let state_dir = global.state_dir()?;
    let history = History::load(&state_dir)?;
    if history.entries.is_empty() {
        output::note(&format!(
            "This is the history in {}. Each account has its own, and --state-dir chooses another.",
            state_dir.display()
        ));
    }
    let first = history.entries.len().saturating_sub(MAX_EFFECTS);
    let first_id = history.entries.get(first).map_or(0, |entry| entry.id);
    let changes = with_effects(global, &history, replay.as_mut(), |entry| {
        entry.id >= first_id
    });
    global.print_report(json!({ "changes": to_json(&changes) }), &page(&changes))?;
    Ok(Exit::Success)
}

fn run_on_the_demo(global: &GlobalOptions, demo: &mut Replay) -> Result<Exit> {
    let (changer, _scratch) = global.changer(ChangeMode::Live)?;
    let tried = with_effects(global, &History::load(&changer.state_dir)?, None, |_| false);
    let recorded = [demo_change(demo)?];

    let mut both = report::Page::default();
    both.heading("In the demo's scratch config")
        .append(page(&tried));
    both.heading("In the demo's recording")
        .append(page(&recorded));
    let fields = json!({ "changes": to_json(&tried), "recorded_changes": to_json(&recorded) });
    global.print_report(fields, &both)?;
    Ok(Exit::Success)
}

/// Works out the gain of the wanted changes. Without a recording of the time after the last
/// change, the schedd is watched now.
pub fn with_effects(
    global: &GlobalOptions,
    history: &History,
    replay: Option<&mut Replay>,
    is_wanted: impl Fn(&HistoryEntry) -> bool,
) -> Vec<PastChange> {
    // Several configs can share a history, and the figures are only those of the chosen one.
    let config = read_config(global);
    let is_ours = |entry: &HistoryEntry| {
        let reads_the_file = |config: &Config| config.would_read(&entry.file, Path::to_owned);
        config.as_ref().is_none_or(reads_the_file)
    };
    let watch_now = || Window::live(&global.site_options(), global.settings.baseline());
    let effects = Effect::of_each(
        history,
        replay,
        |entry| is_wanted(entry) && is_ours(entry),
        watch_now,
    );

    let entries = history.entries.iter().cloned();
    entries
        .zip(effects)
        .map(|(entry, effect)| PastChange { entry, effect })
        .collect()
}

/// Returns the change that was made while the demo was recorded.
pub fn demo_change(demo: &mut Replay) -> Result<PastChange> {
    let entry: HistoryEntry = serde_json::from_str(DEMO_ENTRY)?;
    let expectation: Expectation = serde_json::from_str(DEMO_EXPECTATION)?;
    let effect = Effect::new(&entry, Some(expectation), Some(demo), f64::INFINITY);
    Ok(PastChange {
        entry,
        effect: Some(effect),
    })
}

/// Reads the config files, unless that fails or hangs.
fn read_config(global: &GlobalOptions) -> Option<Config> {
    let options = SiteOptions {
        offline: true,
        ..global.site_options()
    };
    let read = move || Site::open(&options).ok().map(|(_, config)| config);
    background::with_timeout(DISK_TIMEOUT, read).flatten()
}

fn page(changes: &[PastChange]) -> report::Page {
    let with_effects = changes
        .iter()
        .map(|change| (&change.entry, change.effect.as_ref()));
    report::changes::history(with_effects)
}

fn to_json(changes: &[PastChange]) -> Vec<Value> {
    let mut listed = Vec::new();
    for change in changes {
        let mut fields = json!(change.entry);
        fields["effect"] = json!(change.effect.as_ref().map(report::effect::json));
        listed.push(fields);
    }
    listed
}
