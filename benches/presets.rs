//! Measures each knob of the presets where it is meant to help. `scripts/bench presets` runs it.
//!
//! `ONLY=TEXT` runs only the cases whose preset or site contains that text.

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
const SPOOL: Option<&str> = Some("spool");

const CASES: &[Case] = &[
    case("durable", "serial", HOME, ""),
    case("balanced", "serial", HOME, "ENABLE_USERLOG_FSYNC = true"),
    case(
        "balanced",
        "serial",
        Some("log"),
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
    case("high-throughput", "queries", None, ""),
    case(
        "high-throughput",
        "jobs",
        None,
        "JOB_IS_FINISHED_INTERVAL = 1",
    ),
    case("high-throughput", "jobs", None, ""),
    case("shared-fs", "cluster", HOME, ""),
    case(
        "shared-fs",
        "cluster",
        HOME,
        "USERLOG_FILE_CACHE_MAX = 200\nENABLE_USERLOG_LOCKING = true\nCREATE_LOCKS_ON_LOCAL_DISK = false",
    ),
    case("fast-queue-disk", "serial", SPOOL, ""),
    case("dagman", "dag", None, ""),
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
    let only = std::env::var("ONLY").unwrap_or_default();
    for case in CASES {
        if case.preset.contains(&only) || case.site.contains(&only) {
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
