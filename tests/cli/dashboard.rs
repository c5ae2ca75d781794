use nix::sys::signal::Signal;

use crate::support::{BINARY, contents, screen::Screen, site::Site};

#[test]
fn without_htcondor_it_says_where_it_looked_and_offers_the_demo() {
    let site = Site::new();
    let mut screen = Screen::open(site.command(BINARY).env("CONDOR_CONFIG", "/nonexistent/condor_config"));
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
    let mut screen = Screen::open(site.command(BINARY).env("TMPDIR", site.path("config.d")).arg("--demo"));
    screen.shows("SLOW").press("6a").shows("scratch copy").press("y").shows("This is change 1");
    screen.press("\r4").shows(r"ENABLE_USERLOG_FSYNC +true +\S*tune.conf");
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
    screen.shows("RECORDING 0:").press(" ").shows("paused").press("}").shows(r"RECORDING 1:(39|40)/");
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
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
        assert_eq!(Screen::open(Site::new().command(BINARY).arg("--demo")).shows("SLOW").signal(signal).ends(), 0);
    }
    assert_eq!(Screen::open(Site::new().command(BINARY).arg("--demo")).shows("SLOW").press("?\x03").ends(), 0);
}

#[test]
fn it_needs_a_terminal() {
    Site::new().tune(&["--demo"]).refuses(&["needs a terminal", "status"]);
}
