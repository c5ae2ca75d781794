//! What was predicted for a change, and what was measured.

use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::{Cell, Page, Tone};
use crate::diagnose::incident::Figure;
use crate::os::units;
use crate::tune::effect::{Comparison, Effect, Prediction, Window};

/// Gives the predictions, the result and the loads, each on a line that starts with `indent`.
pub fn in_brief(effect: &Effect, indent: &str) -> Page {
    let mut page = Page::default();
    for prediction in &effect.predictions {
        page.item(format!("{indent}Predicted: "), predicted(prediction));
    }
    page.item(format!("{indent}Measured: "), measured(effect));
    if let Some(before) = &effect.before
        && let Some(after) = &effect.after
    {
        page.item(format!("{indent}Load before: "), load(before));
        page.item(format!("{indent}Load after: "), load(after));
    }
    page
}

/// Gives all figures of both windows side by side.
pub fn table(effect: &Effect) -> Page {
    let windows = [&effect.before, &effect.after];
    let mut page = Page::default();
    for (name, window) in ["Before: ", "After: "].into_iter().zip(windows) {
        if let Some(window) = window {
            page.item(name, format!("{}.", units::time_range(window.range)));
        }
    }

    let row = |figure: &Figure| {
        let mut cells = vec![Cell::from(figure.metric().label)];
        for window in windows {
            let shown = window.as_ref().map(|window| figure_in(window, *figure));
            cells.push(shown.as_deref().unwrap_or(super::NOT_AVAILABLE).into());
        }
        cells
    };
    let all = Figure::VARIANTS.iter();
    let (load, response): (Vec<&Figure>, Vec<&Figure>) = all.partition(|figure| figure.is_load());
    page.table(
        &["The schedd", "before", "after"],
        response.into_iter().map(row),
    );
    page.table(&["The load", "before", "after"], load.into_iter().map(row));
    page
}

pub fn json(effect: &Effect) -> Value {
    let comparison = effect.comparison();
    let speedup = match comparison {
        Some(Comparison::Speedup(speedup)) => Some(speedup),
        _ => None,
    };
    let are_loads_alike = comparison.map(|found| !matches!(found, Comparison::DifferentLoads(_)));
    json!({
        "predictions": effect.predictions,
        "before": effect.before.as_ref().map(window_json),
        "after": effect.after.as_ref().map(window_json),
        "comparable": are_loads_alike,
        "speedup": speedup,
        "summary": measured(effect).text,
    })
}

fn window_json(window: &Window) -> Value {
    let mut readings = Map::new();
    for figure in Figure::VARIANTS {
        readings.insert(
            figure.metric().name.to_owned(),
            json!(window.figures.reading(*figure)),
        );
    }
    json!({ "start": window.range.start, "end": window.range.end, "metrics": readings })
}

fn predicted(prediction: &Prediction) -> String {
    let mut gain = format!("{:.1} times as fast", prediction.speedup);
    if let Some([low, high]) = prediction.interval {
        if (low..=high).contains(&1.0) {
            "No measurable difference".clone_into(&mut gain);
        }
        gain = format!("{gain} (95% interval {low:.2} to {high:.2})");
    }
    format!("{gain} for {}, by {}.", prediction.of, prediction.by)
}

fn measured(effect: &Effect) -> Cell {
    let Some(before) = &effect.before else {
        return Tone::Faint.cell("Nothing, because there are no figures from before the change.");
    };
    let Some(after) = &effect.after else {
        return Tone::Faint.cell("Nothing, because there are no figures from after the change.");
    };

    match Comparison::of(before, after) {
        Comparison::Speedup(speedup) => Tone::Strong.cell(format!(
            "Real submits are {speedup:.1} times as fast. They took {} before, and {} after.",
            figure_in(before, Figure::SubmitLatency),
            figure_in(after, Figure::SubmitLatency)
        )),
        Comparison::DifferentLoads(kinds) => Tone::Warning.cell(format!(
            "The loads are too different to compare. They differ in {}.",
            kinds.join(", and in ")
        )),
        Comparison::TooFewSubmits => {
            Tone::Faint.cell("Too few real submits were timed to give a gain.")
        }
    }
}

fn load(window: &Window) -> String {
    format!(
        "Submits {}, jobs submitted {}, queries {}, jobs running {}, over {}.",
        figure_in(window, Figure::SubmitCommands),
        figure_in(window, Figure::SubmitRate),
        figure_in(window, Figure::Queries),
        figure_in(window, Figure::JobsRunning),
        units::age(window.range.seconds())
    )
}

fn figure_in(window: &Window, figure: Figure) -> String {
    window.figures.reading(figure).figure(figure.metric().unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_that_found_no_difference_predicts_no_gain() {
        let with_interval = |low, high| {
            let fields =
                json!({ "by": "trial", "of": "a submit", "speedup": 1.7, "interval": [low, high] });
            predicted(&serde_json::from_value(fields).unwrap())
        };
        assert!(with_interval(1.5, 1.9).starts_with("1.7 times as fast (95% interval 1.50 "));
        assert!(with_interval(0.75, 3.89).starts_with("No measurable difference (95% "));
    }
}
