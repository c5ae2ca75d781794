//! The flags of knobs such as `SCHEDD_DEBUG`, which choose what a daemon logs.

use crate::htcondor::knob;
use crate::os::text;

/// The flags that some release from 23.0 on knows.
const FLAGS: &str = "D_ACCOUNTANT D_ALL D_ALWAYS D_ANY D_AUDIT D_BACKTRACE D_CAT D_CATEGORY \
                     D_COMMAND D_CONFIG D_CRON D_DAEMONCORE D_DYE D_ERROR D_FAILURE D_FDS \
                     D_FULLDEBUG D_HOSTNAME D_IDENT D_IDLE D_JOB D_KEYBOARD D_LEVEL D_LOAD \
                     D_MACHINE D_MATCH D_MATERIALIZE D_NETWORK D_PERF_TRACE D_PID D_PRIV \
                     D_PROCFAMILY D_PROTOCOL D_SECURITY D_STATS D_STATUS D_SUB_SECOND D_SYSCALLS \
                     D_TEST D_THREADS D_TIMESTAMP D_ZKM";

/// Says whether the knob `name`, in upper case and without a prefix, holds debug flags.
pub fn is_knob(name: &str) -> bool {
    name.strip_suffix("_DEBUG").is_some_and(|program| {
        knob::SUBSYSTEMS.contains(&program) || ["ALL", "SHARED_PORT"].contains(&program)
    })
}

/// Says in whole sentences that HTCondor ignores the first unknown word of `value`, if it has one.
pub fn complaint(value: &str) -> Option<String> {
    let word = value
        .split(['|', ',', ' '])
        .filter(|word| !word.is_empty())
        .find(|word| !is_known(name_in(word)))?;

    let name = name_in(word);
    let with_prefix = format!("D_{name}");
    let meant = if is_known(&with_prefix) {
        &with_prefix
    } else {
        name
    };
    Some(format!(
        "HTCondor ignores `{}`, which is no debug flag.{}",
        text::excerpt(word),
        text::suggestion(meant, FLAGS.split(' '))
    ))
}

/// Returns a flag without its sign and its level: `D_COMMAND` for `-D_COMMAND:2`.
fn name_in(word: &str) -> &str {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    unsigned.split(':').next().unwrap_or(unsigned)
}

fn is_known(name: &str) -> bool {
    FLAGS.split(' ').any(|flag| flag.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_pass_in_each_of_their_forms() {
        assert_eq!(complaint("D_PID, d_cat|-D_COMMAND  +D_ALWAYS:2"), None);
    }

    #[test]
    fn a_near_miss_is_named() {
        for value in ["D_PID D_FULDEBUG", "FULLDEBUG", "D_FULLDEBUG;"] {
            let complaint = complaint(value).unwrap();
            assert!(complaint.ends_with("Did you mean D_FULLDEBUG?"), "{value}");
        }
    }
}
