//! A risk in words and in colour.

use super::{Cell, Tone};
use crate::htcondor::knob::Risk;

pub fn tone(risk: Risk) -> Tone {
    match risk {
        Risk::None => Tone::Good,
        Risk::Events => Tone::Warning,
        Risk::RecentJobs | Risk::Queue => Tone::Bad,
    }
}

/// Gives the risk's name, and then in whole sentences what can be lost.
pub fn in_full(risk: Risk) -> Cell {
    tone(risk).cell(format!("{risk}. {}", risk.loss()))
}

/// Says in a few words what can be lost, without the risk's name.
pub fn in_brief(risk: Risk) -> Cell {
    let shortest = match risk {
        Risk::None => "no risk",
        Risk::Events => "can lose events",
        Risk::RecentJobs => "can lose jobs",
        Risk::Queue => "can lose all jobs",
    };
    tone(risk)
        .cell(loss_phrase(risk).unwrap_or(shortest))
        .or_shorter(shortest)
}

/// Adds to `text`, which names the risk, a few words on what can be lost.
pub fn with_loss(text: &str, risk: Risk) -> String {
    match loss_phrase(risk) {
        Some(loss) => format!("{text} ({loss})"),
        None => text.to_owned(),
    }
}

fn loss_phrase(risk: Risk) -> Option<&'static str> {
    match risk {
        Risk::None => None,
        Risk::Events => Some("a power cut can lose log events"),
        Risk::RecentJobs => Some("a power cut can lose jobs"),
        Risk::Queue => Some("any reboot loses all jobs"),
    }
}
