//! The dashboard in a pseudo-terminal, on the demo recording.

use std::fs::File;
use std::io::{Read, Write};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::Signal;

use crate::support::screen::Screen;
use crate::support::site::Site;
use crate::support::{BINARY, assert_contains, dir_contents, wait_until};

#[test]
fn without_htcondor_it_says_where_it_looked_and_offers_the_demo() {
    let site = Site::new();
    let mut screen = Screen::open(
        site.command(BINARY)
            .env("CONDOR_CONFIG", "/nonexistent/condor_config"),
    );
    screen.shows("Looked for: /nonexistent/condor_config");
    screen
        .press("d")
        .shows("DEMO RECORDING")
        .shows("Move the queue log");
    assert_eq!(screen.press("q").ends(), 0);
}

/// TMPDIR is the empty `config.d`, so a scratch copy that is left behind shows there.
#[test]
fn the_demo_applies_to_a_scratch_copy_and_removes_it() {
    let site = Site::new();
    let mut screen = Screen::open(
        site.command(BINARY)
            .env("TMPDIR", site.path("config.d"))
            .arg("--demo"),
    );
    screen.shows("SLOW");

    screen.press("6\ta").shows("scratch copy");
    screen.press("y\r").shows("This is change 1");
    screen
        .press("\r5")
        .shows(r"ENABLE_USERLOG_FSYNC +true +\S*tune.conf");

    screen.press("u").shows("is removed");
    screen.press("events\r\r").shows("This is change 2");
    screen
        .press("\r")
        .shows(r"ENABLE_USERLOG_FSYNC +false +default");

    assert_eq!(screen.press("q").ends(), 0);
    assert!(dir_contents(&site.path("config.d")).is_empty());
    assert!(!site.path("state").exists());
}

#[test]
fn a_replay_pauses_and_seeks() {
    // It lasts from 02:51:31 to 02:53:11.
    let recording = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/slow-spool.jsonl"
    );
    let open = |options: &[&str]| {
        Screen::open(
            Site::new()
                .command(BINARY)
                .env("TZ", "UTC")
                .args(["--replay", recording])
                .args(options),
        )
    };
    let mut screen = open(&[]);
    // The strip marks the incident once the whole recording has been read.
    screen.shows("■■.*RECORDING Dec 30 02:5");
    screen.press(" ").shows("paused");
    screen.press("@02:53:00\r").shows("02:5(2:59|3:00) paused");
    screen.press("n").shows("02:53:1[01] paused");
    screen.press("Zh").shows("02:53:0[3-6] paused");
    screen.press("zzzzhh").shows("02:51:3[12] paused");
    screen.press(" ").shows(r"02:51:3[4-9] *\n");

    open(&["--from", "02:52:30", "--to", "02:52:32"]).shows("02:52:3[01] paused");
}

#[test]
fn keys_alone_lead_from_a_store_to_a_past_incident_its_user_and_a_report() {
    let site = Site::new();
    site.tune(&["--demo", "record", "--store", "store"])
        .exits(0);
    let store = site.path("store");
    let mut screen = Screen::open(site.command(BINARY).arg("--replay").arg(store));
    screen.press("7").shows("was down");

    screen.press("G\r").shows(r"waiting on job logs \(games");
    screen
        .press("\r")
        .shows("incident › games")
        .shows("/srv/nfs/run0.log");
    screen.press("r").shows("The report is written");

    let reports = dir_contents(&site.path("state/reports"));
    let (_, report) = reports.first_key_value().unwrap();
    assert_contains(
        str::from_utf8(report.as_ref().unwrap()).unwrap(),
        "waiting for games",
    );
}

/// `Screen::ends` checks the state of the terminal.
#[test]
fn the_terminal_is_restored_after_any_signal() {
    let open_demo = |site: &Site| Screen::open(site.command(BINARY).arg("--demo"));
    for signal in [
        Signal::SIGTERM,
        Signal::SIGHUP,
        Signal::SIGINT,
        Signal::SIGQUIT,
    ] {
        let site = Site::new();
        assert_eq!(open_demo(&site).shows("SLOW").signal(signal).ends(), 0);
    }

    // Ctrl-C arrives as a key, here with the help open.
    let site = Site::new();
    assert_eq!(open_demo(&site).shows("SLOW").press("?\x03").ends(), 0);
}

#[test]
fn it_needs_a_terminal() {
    Site::new()
        .tune(&["--demo"])
        .refuses(&["needs a terminal", "status"]);
}

/// Closes the terminal under the dashboard, as a lost SSH connection does. It is not the
/// dashboard's controlling terminal here, so no SIGHUP is sent.
#[test]
fn a_dropped_link_ends_it() {
    let site = Site::new();
    let window = Winsize {
        ws_row: 24,
        ws_col: 80,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let pty = openpty(&window, None).unwrap();
    fcntl(&pty.master, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
    let terminal = || pty.slave.try_clone().unwrap();
    let mut command = site.command("/usr/bin/setsid");
    let mut dashboard = command
        .args([BINARY, "--demo"])
        .stdin(terminal())
        .stdout(terminal())
        .stderr(terminal())
        .spawn()
        .unwrap();

    let mut link = File::from(pty.master);
    let mut seen = Vec::new();
    read_until(&mut link, &mut seen, "SLOW");
    // A paused dashboard draws nothing more, so no failing write can tell it either.
    link.write_all(b" ").unwrap();
    read_until(&mut link, &mut seen, "aused");

    drop(link);
    wait_until("it to end", || dashboard.try_wait().unwrap().is_some());
}

/// Appends the terminal's output to `seen` until `word` is in it.
fn read_until(link: &mut File, seen: &mut Vec<u8>, word: &str) {
    while !String::from_utf8_lossy(seen).contains(word) {
        let mut chunk = [0; 4096];
        let length = link.read(&mut chunk).unwrap();
        seen.extend(&chunk[..length]);
    }
}
