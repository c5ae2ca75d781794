//! What the values of a job's `HoldReasonCode` mean.

/// The code of a job that someone has held with `condor_hold`.
pub const BY_HAND: u8 = 1;
/// The code of a job whose input files are larger than `MAX_TRANSFER_INPUT_MB`.
pub const INPUT_TOO_LARGE: u8 = 32;
/// The code of a job whose output files are larger than `MAX_TRANSFER_OUTPUT_MB`.
pub const OUTPUT_TOO_LARGE: u8 = 33;

/// Says in a few words why a job with this code is held.
pub fn describe(code: u8) -> &'static str {
    match code {
        BY_HAND => "held with condor_hold",
        3 | 5 => "the job's own hold policy",
        4 => "a bad credential",
        6 => "the executable could not start",
        7..=10 => "stdin, stdout or stderr could not be opened",
        11 | 18 => "a file transfer broke off",
        12 => "output could not be transferred",
        13 => "input could not be transferred",
        14 => "the initial directory is missing or closed",
        15 => "submitted on hold",
        16 => "waiting for spooled input",
        19 | 48 => "a hook failed",
        20 => "missed its start time",
        21 => "the execution point's policy",
        22 => "the job log could not be opened",
        23 => "the user's account could not be used",
        26 | 27 => "SYSTEM_PERIODIC_HOLD or another system policy",
        INPUT_TOO_LARGE => "input too large",
        OUTPUT_TOO_LARGE => "output too large",
        34 => "used too much memory or disk",
        35 | 45 => "the container could not start",
        36 => "a checkpoint failed",
        43 | 44 => "its pre or post command failed",
        46 | 47 => "ran too long",
        _ => "see the job's HoldReason",
    }
}
