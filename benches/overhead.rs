//! What watching costs, beside `condor_top`. `scripts/bench overhead` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::io::Write;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use support::pool::{NEW, Pool, SLOW_DISK, lab};
use support::screen::Screen;
use support::{BINARY, median, seconds};

const WATCHED_FOR: Duration = Duration::from_secs(48);
const JOB: &str = "log = ../home/job.log\nqueue";

/// Of one core, with that of children that have ended.
fn cpu_seconds(pid: i32) -> f64 {
    let stat = procfs::process::Process::new(pid).unwrap().stat().unwrap();
    (stat.utime as f64 + stat.stime as f64 + stat.cutime as f64 + stat.cstime as f64)
        / procfs::ticks_per_second() as f64
}

fn resident_mib(pid: i32) -> f64 {
    procfs::process::Process::new(pid)
        .unwrap()
        .status()
        .unwrap()
        .vmrss
        .unwrap() as f64
        / 1024.0
}

/// With the seconds until it showed figures.
fn open(command: &Command, first_screen: &str) -> (Screen, f64) {
    let started = Instant::now();
    let mut screen = Screen::open(command);
    screen.shows(first_screen);
    (screen, started.elapsed().as_secs_f64())
}

fn ours(pool: &Pool) -> (Screen, f64) {
    open(&pool.command(BINARY), r"HTCondor \d")
}

fn theirs(pool: &Pool) -> (Screen, f64) {
    let mut top = pool.command(lab().join("conda/bin/condor_top"));
    top.env(
        "PATH",
        format!("{}:/usr/bin:/bin", lab().join("conda/bin").display()),
    )
    .env("TERM", "xterm")
    .args(["-schedd", "-l", "-d", "2"]);
    open(&top, "InstRt")
}

/// The share of a core that each uses, once it has settled.
fn cpu_shares<const N: usize>(screens: [&Screen; N]) -> [f64; N] {
    sleep(Duration::from_secs(4));
    let before = screens.map(|screen| cpu_seconds(screen.pid()));
    sleep(WATCHED_FOR);
    std::array::from_fn(|index| {
        (cpu_seconds(screens[index].pid()) - before[index]) / WATCHED_FOR.as_secs_f64()
    })
}

fn row(what: &str, ours: f64, theirs: f64, target: &str) {
    println!(
        "{what:<34} {ours:>8.3} {theirs:>8.3}   ratio {:.2} (target: {target})",
        ours / theirs
    );
}

fn beside_condor_top() {
    let pool = Pool::running(NEW, "");
    pool.folder("home");
    println!("{:<34} {:>8} {:>8}", "", "ours", "top");
    let first_screen =
        |open: fn(&Pool) -> (Screen, f64)| median((0..3).map(|_| open(&pool).1).collect());
    row(
        "first screen, s",
        first_screen(ours),
        first_screen(theirs),
        "0.1",
    );
    let first_rates = |pool: &Pool| open(&pool.command(BINARY), "in fsync");
    row(
        "first rates, s",
        first_screen(first_rates),
        first_screen(theirs),
        "none",
    );
    // One at a time while idle: the other's queries would keep the schedd awake.
    let [[our_idle], [their_idle]] = [ours, theirs].map(|open| cpu_shares([&open(&pool).0]));
    row(
        "CPU, idle schedd, % of a core",
        our_idle * 100.0,
        their_idle * 100.0,
        "0.5",
    );
    on_a_busy_schedd(&pool);
}

fn on_a_busy_schedd(pool: &Pool) {
    let (us, them) = (ours(pool).0, theirs(pool).0);
    let [our_busy, their_busy] = pool.under_submits(JOB, || cpu_shares([&us, &them]));
    row(
        "CPU, busy schedd, % of a core",
        our_busy * 100.0,
        their_busy * 100.0,
        "2",
    );
    row(
        "resident memory, MiB",
        resident_mib(us.pid()),
        resident_mib(them.pid()),
        "0.5",
    );
}

/// Sleeping processes, which end when this is dropped.
struct Crowd(Vec<Child>);

impl Drop for Crowd {
    fn drop(&mut self) {
        for process in &mut self.0 {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

fn in_a_crowd() {
    let _crowd = Crowd(
        (0..10_000)
            .map(|_| Command::new("sleep").arg("1800").spawn().unwrap())
            .collect(),
    );
    println!("With 10,000 other processes:");
    let pool = Pool::running(NEW, "");
    pool.folder("home");
    on_a_busy_schedd(&pool);
    println!("The same with a slow spool:");
    let pool = Pool::prepare(NEW).slow("spool", SLOW_DISK).start("");
    pool.folder("home");
    on_a_busy_schedd(&pool);
}

fn on_the_schedd() {
    let pool = Pool::running(NEW, "");
    pool.folder("home");
    // Without root the dashboard never backs off, so it asks an idle schedd as often as a busy one.
    pool.tune_as_user(&["--version"]);
    let copy = pool.path("condor-tune");
    let mut unprivileged = pool.command("setpriv");
    unprivileged
        .args(["--reuid=games", "--regid=games", "--clear-groups"])
        .arg(copy);
    let screen = open(&unprivileged, r"HTCondor \d").0;
    sleep(Duration::from_secs(2));
    let before = pool.schedd_cpu_seconds();
    sleep(WATCHED_FOR);
    println!(
        "the schedd's time, at our busiest: {:.3}% (target: under 0.2%)",
        (pool.schedd_cpu_seconds() - before) / WATCHED_FOR.as_secs_f64() * 100.0
    );
    drop(screen);

    // Short turns, since this machine's speed drifts by more than the effect. A stopped process
    // costs nothing.
    let mut screen = ours(&pool).0;
    let mut turn = |signal| {
        screen.signal(signal);
        seconds(|| (0..30).for_each(|_| pool.submit(JOB)))
    };
    let ratios: Vec<f64> = (0..60)
        .map(|_| turn(nix::sys::signal::SIGSTOP) / turn(nix::sys::signal::SIGCONT))
        .collect();
    let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
    let variance = ratios
        .iter()
        .map(|ratio| (ratio - mean).powi(2))
        .sum::<f64>()
        / (ratios.len() - 1) as f64;
    println!(
        "submit throughput, watched over unwatched: {mean:.3} ± {:.3} (target: at least 0.98)",
        2.0 * (variance / ratios.len() as f64).sqrt()
    );
}

fn by_queue_size() {
    let pools = [1, 10].map(|clusters| {
        let pool = Pool::running(NEW, "MAX_JOBS_PER_OWNER = 200000");
        pool.folder("home");
        (0..clusters).for_each(|_| pool.submit("queue 10000"));
        pool
    });
    let screens = pools.each_ref().map(|pool| ours(pool).0);
    let step = || {
        sleep(Duration::from_millis(100));
        pools.iter().all(|pool| pool.try_submit(JOB))
    };
    let [small, large] = support::pool::under_load(1, step, || cpu_shares(screens.each_ref()));
    println!("{:<34} {:>8} {:>8}", "", "100,000", "10,000");
    row("CPU, % of a core", large * 100.0, small * 100.0, "2");
    row(
        "resident memory, MiB",
        resident_mib(screens[1].pid()),
        resident_mib(screens[0].pid()),
        "2",
    );
}

/// The demo's samples over and over, 3 s apart, for a day.
fn over_a_day() {
    let records: Vec<Value> = include_str!("../assets/demo.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let (samples, others): (Vec<Value>, Vec<Value>) = records
        .into_iter()
        .partition(|record| record.get("sample").is_some());
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut out = std::io::BufWriter::new(fs::File::create(&file).unwrap());
    others
        .iter()
        .for_each(|record| writeln!(out, "{record}").unwrap());
    for (index, mut record) in samples.into_iter().cycle().take(28_801).enumerate() {
        record["sample"]["time"] = (index * 3).into();
        record["sample"]["counters"]["time"] = (index * 3).into();
        writeln!(out, "{record}").unwrap();
    }
    drop(out);
    let mut screen = Screen::open(
        Command::new(BINARY)
            .arg("--replay")
            .arg(file.path())
            .args(["--speed", "3000"]),
    );
    let [early, late] = [r"RECORDING 1\d\d:\d\d/", "RECORDING 1440:00/"]
        .map(|position| resident_mib(screen.shows(position).pid()));
    println!(
        "resident memory after a day of samples, over that after 2 hours: {:.2} ({late:.1} MiB)",
        late / early
    );
}

fn main() {
    let parts: [(&str, fn()); 5] = [
        ("top", beside_condor_top),
        ("crowd", in_a_crowd),
        ("schedd", on_the_schedd),
        ("queue", by_queue_size),
        ("day", over_a_day),
    ];
    let only = std::env::var("ONLY").ok();
    for (_, part) in parts
        .into_iter()
        .filter(|(name, _)| only.as_ref().is_none_or(|only| only.contains(name)))
    {
        part();
        println!();
    }
}
