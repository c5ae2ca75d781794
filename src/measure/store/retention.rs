//! How much a store keeps, and which shards go.

use super::shard::Shard;
use crate::os::units::{DAY, HOUR, MIB};

/// A longer gap between two shards counts as this long. So a clock that jumps years ahead does not
/// empty the store.
const MAX_GAP_SECONDS: f64 = DAY;
const MAX_SHARD_SECONDS: f64 = HOUR;
const MAX_SHARD_BYTES: u64 = 2 * MIB;
/// Whole shards are removed, so even a small store has this many.
const MIN_SHARDS: u32 = 8;

/// The limits of a store.
#[derive(Clone, Copy)]
pub struct Retention {
    pub seconds: f64,
    pub bytes: u64,
}

impl Retention {
    pub(super) fn shard_seconds(self) -> f64 {
        MAX_SHARD_SECONDS.min(self.seconds / f64::from(MIN_SHARDS))
    }

    pub(super) fn shard_bytes(self) -> u64 {
        MAX_SHARD_BYTES.min(self.bytes / u64::from(MIN_SHARDS))
    }

    /// Returns the shards that must go before a new one starts at the time `now`.
    pub(super) fn expired(self, shards: &[Shard], now: f64) -> &[Shard] {
        // This leaves room for the new shard's samples, and as much again for its summaries.
        let mut bytes = 2 * self.shard_bytes();
        let mut age = 0.0;
        let mut next_start = now;
        for (index, shard) in shards.iter().enumerate().rev() {
            bytes += shard.size();
            age += (next_start - shard.range.end).clamp(0.0, MAX_GAP_SECONDS);
            if bytes > self.bytes || age > self.seconds {
                return &shards[..=index];
            }
            age += shard.range.seconds();
            next_start = shard.range.start;
        }
        &[]
    }
}
