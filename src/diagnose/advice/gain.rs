//! Predicts the speed-up that a remedy gives.

use crate::diagnose::finding::Gain;
use crate::os::units::percent;

/// The largest share that a remedy is taken to save. It keeps the speed-up finite.
const MAX_SAVED_SHARE: f64 = 0.99;
/// Above this speed-up, an error of one point in the saved share moves the result by 5% or more.
const MAX_RELIABLE_SPEEDUP: f64 = 5.0;

/// Predicts the gain of a remedy that saves a share of the schedd's time.
///
/// `remedy` starts the sentence "... saves 40% of the schedd's time", as "Turning fsync off" does.
pub fn estimate(saved_share: f64, remedy: &str) -> Gain {
    let saved_share = saved_share.clamp(0.0, MAX_SAVED_SHARE);
    let speedup = 1.0 / (1.0 - saved_share);

    let mut arithmetic = format!(
        "{remedy} saves {} of the schedd's time. Work that waits for the schedd then runs 1 / (1 \
         - {saved_share:.2}) = {speedup:.1} times as fast",
        percent(saved_share)
    );
    if speedup > MAX_RELIABLE_SPEEDUP {
        arithmetic.push_str(
            ". A gain this large is only a rough estimate, so measure it with `condor-tune trial`",
        );
    }
    Gain {
        speedup,
        arithmetic,
    }
}
