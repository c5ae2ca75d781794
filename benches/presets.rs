//! Measures each knob of the presets where it is meant to help. `scripts/bench presets` runs it.
//!
//! `ONLY=NAMES` runs only the cases of those presets.

#[path = "../tests/support/mod.rs"]
mod support;

use support::pool::{NEW, OLD, Pool, SLOW_DISK, SLOW_HOME};
use support::{list, number};

/// A site that differs from a preset in just one thing, so that the preset's gain there is that
/// knob's.
struct Case {
    preset: &'static str,
    /// The site's config.
    site: &'static str,
    /// The pool's slow directory, if it has one. Job logs go to `home`.
    slow: Option<&'static str>,
    workload: &'static str,
}

const fn case(
    preset: &'static str,
    workload: &'static str,
    slow: Option<&'static str>,
    site: &'static str,
) -> Case {
    Case {
        preset,
        site,
        slow,
        workload,
    }
}

const HOME: Option<&str> = Some("home");
const LOG: Option<&str> = Some("log");
const SPOOL: Option<&str> = Some("spool");

const CASES: &[Case] = &[
    case("durable", "serial", HOME, ""),
    case("balanced", "serial", HOME, "ENABLE_USERLOG_FSYNC = true"),
    case(
        "balanced",
        "serial",
        LOG,
        "SCHEDD_LOG_KEEP_OPEN = false\nSCHEDD_DEBUG = D_FULLDEBUG",
    ),
    case(
        "balanced",
        "cluster",
        HOME,
        "SUBMIT_SKIP_FILECHECKS = false",
    ),
    case(
        "high-throughput",
        "queries",
        None,
        "SCHEDD_QUERY_WORKERS = 0",
    ),
    case(
        "high-throughput",
        "jobs",
        None,
        "JOB_IS_FINISHED_INTERVAL = 1",
    ),
    case("high-throughput", "queries", None, ""),
    case("shared-fs", "cluster", HOME, ""),
    case(
        "shared-fs",
        "cluster",
        None,
        "ENABLE_USERLOG_LOCKING = true\nUSERLOG_FILE_CACHE_MAX = 200",
    ),
    case(
        "shared-fs",
        "cluster",
        None,
        "EVENT_LOG = $(LOG)/events\nEVENT_LOG_LOCKING = true\nUSERLOG_FILE_CACHE_MAX = 200",
    ),
    case("fast-queue-disk", "serial", SPOOL, ""),
    case("dagman", "dag", None, ""),
    case(
        "dagman",
        "dag",
        None,
        "DAGMAN_USER_LOG_SCAN_INTERVAL = 1\nDAGMAN_MAX_SUBMITS_PER_INTERVAL = 5",
    ),
    case(
        "dagman",
        "dag",
        None,
        "DAGMAN_USER_LOG_SCAN_INTERVAL = 1\nDAGMAN_USE_DIRECT_SUBMIT = false",
    ),
    case(
        "dagman",
        "dag",
        None,
        "DAGMAN_USER_LOG_SCAN_INTERVAL = 1\nDAGMAN_SUBMIT_DELAY = 1",
    ),
    case("ephemeral", "serial", SPOOL, ""),
    case("ephemeral", "serial", None, ""),
];

/// Returns the preset's speed-up with its interval, as a cell of the table.
fn measure(case: &Case, release: &'static str) -> String {
    let pool = match case.slow {
        Some("spool") => Pool::prepare(release).with_slow_mount("spool", SLOW_DISK),
        Some(dir) => Pool::prepare(release).with_slow_mount(dir, SLOW_HOME),
        None => Pool::prepare(release),
    };
    let pool = pool.start(case.site);

    let destination = format!("JOB_QUEUE_LOG={}/log", pool.daemon_dir("fast"));
    let mut arguments = vec!["trial", case.preset, "--json", "--duration", "10"];
    arguments.extend(["--workload", case.workload]);
    if case.slow == HOME {
        arguments.extend(["--log-dir", "../home"]);
    }
    if case.preset == "fast-queue-disk" {
        arguments.extend(["--set", &destination]);
    }

    let trial = pool.tune(&arguments).exits(0).json();
    let Some(result) = list(&trial["results"]).first() else {
        return "changes nothing".to_owned();
    };
    let [speedup, low, high] = ["speedup", "low", "high"].map(|field| number(&result[field]));
    format!("{speedup:.2} ({low:.2} to {high:.2})")
}

fn main() {
    println!("| Preset | Slow | The site has | Work | {OLD} | {NEW} |");
    println!("|---|---|---|---|---|---|");
    let only = std::env::var("ONLY").ok();
    for case in CASES {
        if only.as_ref().is_none_or(|only| only.contains(case.preset)) {
            println!(
                "| {} | {} | {} | {} | {} | {} |",
                case.preset,
                case.slow.unwrap_or(""),
                case.site.replace('\n', ", "),
                case.workload,
                measure(case, OLD),
                measure(case, NEW)
            );
        }
    }
}
