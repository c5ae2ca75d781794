//! Advice and messages name commands and their options. The dashboard has keys for most of those.

use std::sync::LazyLock;

use regex_lite::Regex;

/// Each pattern, with the words that take its place. An earlier one goes first.
const REWORDINGS: [(&str, &str); 18] = [
    (
        r"Put EVENT_LOG on a faster disk\. Name .*--fast-dir DIR`",
        "Put EVENT_LOG on a faster disk. Edit it on the Config screen (5)",
    ),
    (
        r", or measure the queue's disk with `condor-tune advise --probe`",
        "",
    ),
    (
        r"Name a directory on such a disk with `condor-tune advise --fast-dir DIR`",
        "Press f to choose one",
    ),
    (r"`condor-tune advise --fast-dir DIR`", "the f key"),
    (
        r"\(--probe measures a --fast-dir\)",
        "(a trial measures that)",
    ),
    (
        r"`condor-tune apply` needs --restart",
        "the plan asks you to type `restart`",
    ),
    (
        r"(:| with) `condor-tune apply balanced --set (\w+)=DIR --restart`",
        " by editing $2 on the Config screen (5)",
    ),
    (
        r"Watch for longer, with `condor-tune advise --window \d+`",
        "Keep watching",
    ),
    (
        r"`condor-tune probe submit` and `condor-tune probe disk DIR`",
        "the p key",
    ),
    (
        r"run `condor-tune probe spool`",
        "press S on the Storage screen (4)",
    ),
    (r"Run `condor-tune status`", "Open the Time screen (2)"),
    (r"with `condor-tune trial`", "with a trial (t)"),
    (
        r"`condor-tune rollback \d+` undoes it",
        "The u key undoes the last change that is still applied",
    ),
    (r"run `condor-tune recover`", "press R"),
    (r"Run `condor-tune recover`", "Press R"),
    (r"`condor-tune export`", "the export (e)"),
    (
        r"run `condor-tune config \w+`",
        "open the Config screen (5)",
    ),
    (r" A longer --duration may find more\.", ""),
];

/// Names keys in place of the commands that the dashboard has a key for.
pub fn with_keys(text: &str) -> String {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let compile = |(pattern, _)| Regex::new(pattern).expect("the tests compile the patterns");
        REWORDINGS.map(compile).into()
    });

    let mut text = text.to_owned();
    if text.contains("`condor-tune ") || text.contains("--") {
        for (pattern, (_, words)) in PATTERNS.iter().zip(REWORDINGS) {
            text = pattern.replace_all(&text, words).into_owned();
        }
    }
    text
}
