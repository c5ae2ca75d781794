//! Named shares of the schedd's time.

use serde::Serialize;

/// The part of the window that went to one handler, user or mount.
#[derive(Clone, Debug, Serialize)]
#[expect(
    clippy::struct_field_names,
    reason = "`share` is the field's name in JSON"
)]
pub struct Share {
    pub name: String,
    /// From 0 to 1.
    pub share: f64,
    /// Calls per second, where they are counted.
    pub rate: Option<f64>,
}

/// Sorts the shares, the largest first, and drops those that took no time.
pub fn ranked(mut shares: Vec<Share>) -> Vec<Share> {
    shares.retain(|entry| entry.share > 0.0);
    shares.sort_by(|one, other| other.share.total_cmp(&one.share));
    shares
}
