use std::io::{Read, Write};

use nix::sys::signal::Signal;

use crate::support::screen::Screen;
use crate::support::site::Site;
use crate::support::{BINARY, contents, wait_until};

#[test]
fn without_htcondor_it_says_where_it_looked_and_offers_the_demo() {
    let site = Site::new();
    let mut screen = Screen::open(
        site.command(BINARY)
            .env("CONDOR_CONFIG", "/nonexistent/condor_config"),
    );
    screen
        .shows("Looked for: /nonexistent/condor_config")
        .press("d")
        .shows("DEMO RECORDING")
        .shows("Move the queue log");
    assert_eq!(screen.press("q").ends(), 0);
}

#[test]
fn the_demo_applies_to_a_scratch_copy_and_removes_it() {
    let site = Site::new();
    let mut screen = Screen::open(
        site.command(BINARY)
            .env("TMPDIR", site.path("config.d"))
            .arg("--demo"),
    );
    screen
        .shows("SLOW")
        .press("6a")
        .shows("scratch copy")
        .press("y")
        .shows("This is change 1");
    screen
        .press("\r4")
        .shows(r"ENABLE_USERLOG_FSYNC +true +\S*tune.conf");
    screen
        .press("u")
        .shows("is removed")
        .press("events\r")
        .shows("This is change 2")
        .press("\r")
        .shows(r"ENABLE_USERLOG_FSYNC +false +default");
    assert_eq!(screen.press("q").ends(), 0);
    assert!(contents(&site.path("config.d")).is_empty() && !site.path("state").exists());
}

#[test]
fn a_replay_pauses_and_seeks() {
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demo.jsonl");
    let mut screen = Screen::open(Site::new().command(BINARY).args(["--replay", recording]));
    screen
        .shows("RECORDING 0:")
        .press(" ")
        .shows("paused")
        .press("}")
        .shows(r"RECORDING 1:(39|40)/");
    screen
        .press("[")
        .shows(r"RECORDING 1:2[45]/")
        .press("{")
        .shows("RECORDING 0:00/")
        .press(" ")
        .shows(r"RECORDING 0:0[1-9]/\S+ *\n");
}

#[test]
fn the_terminal_is_restored_after_any_signal() {
    for signal in [
        Signal::SIGTERM,
        Signal::SIGHUP,
        Signal::SIGINT,
        Signal::SIGQUIT,
    ] {
        assert_eq!(
            Screen::open(Site::new().command(BINARY).arg("--demo"))
                .shows("SLOW")
                .signal(signal)
                .ends(),
            0
        );
    }
    assert_eq!(
        Screen::open(Site::new().command(BINARY).arg("--demo"))
            .shows("SLOW")
            .press("?\x03")
            .ends(),
        0
    );
}

#[test]
fn it_needs_a_terminal() {
    Site::new()
        .tune(&["--demo"])
        .refuses(&["needs a terminal", "status"]);
}

/// The terminal is not its controlling one here, so no SIGHUP comes to help.
#[test]
fn a_dropped_link_ends_it() {
    let (site, pty) = (
        Site::new(),
        nix::pty::openpty(
            &nix::pty::Winsize {
                ws_row: 24,
                ws_col: 80,
                ws_xpixel: 0,
                ws_ypixel: 0,
            },
            None,
        )
        .unwrap(),
    );
    nix::fcntl::fcntl(
        &pty.master,
        nix::fcntl::FcntlArg::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC),
    )
    .unwrap();
    let end = || pty.slave.try_clone().unwrap();
    let mut command = site.command("/usr/bin/setsid");
    let mut dashboard = command
        .args([BINARY, "--demo"])
        .stdin(end())
        .stdout(end())
        .stderr(end())
        .spawn()
        .unwrap();
    let (mut link, mut seen) = (std::fs::File::from(pty.master), Vec::new());
    let mut read_until = |link: &mut std::fs::File, word: &str| {
        while !String::from_utf8_lossy(&seen).contains(word) {
            let mut chunk = [0; 4096];
            let length = link.read(&mut chunk).unwrap();
            seen.extend(&chunk[..length]);
        }
    };
    read_until(&mut link, "SLOW");
    // Paused, it draws nothing more, so no failing write can tell it either.
    link.write_all(b" ").unwrap();
    read_until(&mut link, "aused");
    drop(link);
    wait_until("it to end", || dashboard.try_wait().unwrap().is_some());
}
