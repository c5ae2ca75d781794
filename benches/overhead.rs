//! Measures what the dashboard costs, beside `condor_top`. `scripts/bench overhead` runs it.
//!
//! `ONLY=top,day` runs only the parts of those names, which `main` lists.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;
use procfs::process::Process;
use support::costs::{
    Opened, cpu_seconds, open, open_condor_top, resident_mib, run_selected, write_long_recording,
};
use support::pool::{NEW, OLD, Pool, SLOW_DISK, under_load};
use support::screen::Screen;
use support::{BINARY, median, seconds, wait_until};

/// How long a program runs before its CPU time is measured.
const SETTLING_TIME: Duration = Duration::from_secs(4);
const MEASURING_TIME: Duration = Duration::from_secs(48);
const JOB: &str = "log = ../home/job.log\nqueue";

fn peak_mib(pid: i32) -> f64 {
    let status = Process::new(pid).unwrap().status().unwrap();
    status.vmhwm.unwrap() as f64 / 1024.0
}

fn open_dashboard(pool: &Pool) -> Opened {
    open(&pool.command(BINARY), r"HTCondor \d")
}

fn open_dashboard_with_rates(pool: &Pool) -> Opened {
    open(&pool.command(BINARY), r"idle +[\d.]+%")
}

/// Measures the share of a core that each program uses, once it has settled.
fn cpu_shares<const N: usize>(screens: [&Screen; N]) -> [f64; N] {
    sleep(SETTLING_TIME);
    let before = screens.map(|screen| cpu_seconds(screen.pid()));
    sleep(MEASURING_TIME);
    std::array::from_fn(|index| {
        let used = cpu_seconds(screens[index].pid()) - before[index];
        used / MEASURING_TIME.as_secs_f64()
    })
}

fn print_row(what: &str, ours: f64, theirs: f64, target: &str) {
    println!(
        "{what:<34} {ours:>8.3} {theirs:>8.3}   ratio {:.2} (target: {target})",
        ours / theirs
    );
}

/// Compares the startup time, the CPU time and the memory of the two programs.
fn beside_condor_top() {
    let pool = Pool::running(NEW, "");
    pool.public_dir("home");
    println!("{:<34} {:>8} {:>8}", "", "ours", "top");

    let startup =
        |open: fn(&Pool) -> Opened| median((0..3).map(|_| open(&pool).startup_seconds).collect());
    print_row(
        "first screen, s",
        startup(open_dashboard),
        startup(open_condor_top),
        "0.1",
    );
    print_row(
        "first rates, s",
        startup(open_dashboard_with_rates),
        startup(open_condor_top),
        "none",
    );

    // On an idle schedd they run one at a time, since the other's queries would keep it awake.
    let [our_idle] = cpu_shares([&open_dashboard(&pool).screen]);
    let [their_idle] = cpu_shares([&open_condor_top(&pool).screen]);
    print_row(
        "CPU, idle schedd, % of a core",
        our_idle * 100.0,
        their_idle * 100.0,
        "0.5",
    );
    on_a_busy_schedd(&pool);
}

/// Compares the CPU time and the memory of the two programs while jobs are submitted.
fn on_a_busy_schedd(pool: &Pool) {
    let dashboard = open_dashboard(pool).screen;
    let top = open_condor_top(pool).screen;
    let [our_busy, their_busy] = pool.under_submits(JOB, || cpu_shares([&dashboard, &top]));
    print_row(
        "CPU, busy schedd, % of a core",
        our_busy * 100.0,
        their_busy * 100.0,
        "2",
    );
    print_row(
        "resident memory, MiB",
        resident_mib(dashboard.pid()),
        resident_mib(top.pid()),
        "0.5",
    );
}

/// Sleeping processes, which end when this is dropped.
struct Sleepers(Vec<Child>);

impl Sleepers {
    fn start(count: usize) -> Self {
        let start_one = |_| Command::new("sleep").arg("1800").spawn().unwrap();
        Self((0..count).map(start_one).collect())
    }
}

impl Drop for Sleepers {
    fn drop(&mut self) {
        for process in &mut self.0 {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

/// Compares the two programs on a host with as many processes as a large access point has.
fn among_many_processes() {
    let _sleepers = Sleepers::start(10_000);
    println!("With 10,000 other processes:");
    let pool = Pool::running(NEW, "");
    pool.public_dir("home");
    on_a_busy_schedd(&pool);

    println!("The same with a slow spool:");
    let pool = Pool::prepare(NEW)
        .with_slow_mount("spool", SLOW_DISK)
        .start("");
    pool.public_dir("home");
    on_a_busy_schedd(&pool);
}

/// Measures what being watched costs the schedd.
fn cost_to_the_schedd() {
    let pool = Pool::running(NEW, "");
    pool.public_dir("home");
    cost_in_cpu_time(&pool);
    cost_in_throughput(&pool);
}

/// Measures the CPU time of an idle schedd under a dashboard without root. That one never backs
/// off, so it asks an idle schedd as often as a busy one.
fn cost_in_cpu_time(pool: &Pool) {
    // This makes a copy of the binary that the user can run.
    pool.tune_as_user(&["--version"]);
    let mut unprivileged = pool.command("setpriv");
    unprivileged
        .args(["--reuid=games", "--regid=games", "--clear-groups"])
        .arg(pool.path("condor-tune"));
    let _dashboard = open(&unprivileged, r"HTCondor \d");

    sleep(Duration::from_secs(2));
    let before = pool.schedd_cpu_seconds();
    sleep(MEASURING_TIME);
    let used = pool.schedd_cpu_seconds() - before;
    println!(
        "the schedd's time, at our busiest: {:.3}% (target: under 0.2%)",
        used / MEASURING_TIME.as_secs_f64() * 100.0
    );
}

/// Times submits with the dashboard stopped and running, in turns. The turns are short, since a
/// machine's speed drifts by more than the effect.
fn cost_in_throughput(pool: &Pool) {
    let mut screen = open_dashboard(pool).screen;
    let mut ratios = Vec::new();
    for _ in 0..60 {
        screen.signal(Signal::SIGSTOP);
        let unwatched = seconds(|| pool.submit_repeatedly(30, JOB));
        screen.signal(Signal::SIGCONT);
        let watched = seconds(|| pool.submit_repeatedly(30, JOB));
        ratios.push(unwatched / watched);
    }

    let count = ratios.len() as f64;
    let mean = ratios.iter().sum::<f64>() / count;
    let squares: f64 = ratios.iter().map(|ratio| (ratio - mean).powi(2)).sum();
    let variance = squares / (count - 1.0);
    let standard_error = (variance / count).sqrt();
    println!(
        "submit throughput, watched over unwatched: {mean:.3} ± {:.3} (target: at least 0.98)",
        2.0 * standard_error
    );
}

/// Compares the dashboard on queues of 30,000 and 300,000 jobs, and then checks its counts.
fn by_queue_size() {
    let config = "MAX_JOBS_PER_OWNER = 1000000";
    let pools = [3, 30].map(|clusters| {
        let pool = Pool::running(NEW, config);
        pool.public_dir("home");
        pool.submit_repeatedly(clusters, "queue 10000");
        pool
    });
    let screens = pools
        .each_ref()
        .map(|pool| open(&pool.command(BINARY), r"idle +0 ").screen);
    let step = || {
        sleep(Duration::from_millis(100));
        pools.iter().all(|pool| pool.try_submit(JOB))
    };
    let [small, large] = under_load(1, step, || cpu_shares(screens.each_ref()));

    println!("{:<34} {:>8} {:>8}", "", "300,000", "30,000");
    print_row("CPU, % of a core", large * 100.0, small * 100.0, "1.5");
    print_row(
        "peak resident memory, MiB",
        peak_mib(screens[1].pid()),
        peak_mib(screens[0].pid()),
        "under 64 MiB",
    );
}

/// Compares the counts with those of `condor_q`, five seconds after each change of a large queue.
fn counts_in_a_large_queue() {
    for release in [OLD, NEW] {
        let pool = Pool::running(release, "MAX_JOBS_PER_OWNER = 1000000");
        let compare = |change: &str| {
            sleep(Duration::from_secs(5));
            let ours = pool.counts_by_status();
            let theirs = pool.counts_by_condor_q();
            println!("{release}, after {change}: ours {ours:?}, condor_q {theirs:?}");
        };

        // A schedd that adds or removes many jobs can be too busy to answer.
        let wait_for_total = |jobs: usize| {
            wait_until("the queue to stop changing", || {
                let totals = pool.condor("condor_q", &["-allusers", "-totals"]);
                totals.stdout.contains(&format!(" {jobs} jobs;"))
            });
        };

        pool.submit_repeatedly(20, "queue 10000");
        pool.submit_repeatedly(10, "hold = false\nqueue 9900");
        compare("submits");
        pool.submit("hold = false\nmax_materialize = 1000\nqueue 5000");
        wait_for_total(300_000);
        compare("a factory");
        pool.condor("condor_rm", &["25"]).exits(0);
        wait_for_total(290_100);
        compare("removals");
    }
}

/// Measures whether the dashboard's memory grows over a day of samples.
fn over_a_day() {
    let file = tempfile::NamedTempFile::new().unwrap();
    write_long_recording(file.path(), 86_400, 3);
    let mut screen = Screen::open(
        Command::new(BINARY)
            .env("TZ", "UTC")
            .arg("--replay")
            .arg(file.path())
            .args(["--speed", "3000"]),
    );

    screen.shows(r"RECORDING Jan 01 02:");
    let early = resident_mib(screen.pid());
    screen.shows("RECORDING Jan 02");
    let late = resident_mib(screen.pid());
    println!(
        "resident memory after a day of samples, over that after 2 hours: {:.2} ({late:.1} MiB)",
        late / early
    );
}

fn main() {
    run_selected(&[
        ("top", beside_condor_top),
        ("crowd", among_many_processes),
        ("schedd", cost_to_the_schedd),
        ("queue", by_queue_size),
        ("counts", counts_in_a_large_queue),
        ("day", over_a_day),
    ]);
}
