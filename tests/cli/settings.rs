//! The settings file, the man page, and the options that shape the output.

use regex_lite::Regex;

use crate::support::site::Site;
use crate::support::{assert_no_finding, finding, list};

#[test]
fn the_settings_give_defaults_that_options_beat() {
    let site = Site::new();
    site.write(
        "profiles/ours.toml",
        "format = 1\nname = 'ours'\nextends = 'balanced'\n[knobs]\nJOB_START_COUNT = 4\n",
    );
    site.write(
        "profiles/broken.toml",
        "format = 1\nname = 'x'\n[knobs]\nJOB_START_CUONT = 4\n",
    );
    let file = site.write(
        "settings.toml",
        "accept = 'recent-jobs'\nprofiles = 'profiles'\n",
    );
    let tune = |arguments: &[&str]| site.tune(&[&["--settings", &file], arguments].concat());

    // The site's valid profile joins the seven presets.
    tune(&["export", "ours"])
        .exits(0)
        .assert_stdout_has("JOB_START_COUNT = 4");
    let listed = tune(&["profile", "list", "--json"]).exits(0);
    assert_eq!(list(&listed.json()["profiles"]).len(), 8);
    listed.assert_stderr_has("broken.toml:4");

    tune(&["--demo", "apply", "ephemeral", "--yes", "--accept", "none"])
        .refuses(&["--accept recent-jobs"]);
    tune(&["--demo", "apply", "ephemeral", "--yes"]).exits(0);

    // Higher thresholds silence a finding.
    finding(&tune(&["--demo", "advise", "--json"]).json(), "queue-syncs");
    site.write(
        "settings.toml",
        "[thresholds]\nslow_sync = 0.1\nsync_share = 0.99\n",
    );
    assert_no_finding(&tune(&["--demo", "advise", "--json"]).json(), "queue-syncs");

    site.write("settings.toml", "\nfast_dir = []\n");
    tune(&["profile", "list"]).refuses(&["settings.toml:2", "Did you mean fast_dirs?"]);
}

#[test]
fn the_man_page_has_every_command_and_option() {
    let site = Site::new();
    let page = site.tune(&["man"]).exits(0).stdout.replace(r"\-", "-");
    let overview = site.tune(&["--help"]).stdout;
    let long_option = Regex::new("--[a-z-]+").unwrap();
    for command in commands_in(&overview) {
        assert!(page.contains(&format!(".SS \"{command}\"")), "{command}");
        let help = site.tune(&[command, "--help"]).stdout;
        for found in long_option.find_iter(&help) {
            let option = found.as_str();
            assert!(page.contains(option), "{command} {option}");
        }
    }
}

/// Returns the commands that the output of `--help` lists, except `help` itself.
fn commands_in(help: &str) -> Vec<&str> {
    let section = help.split("Commands:\n").nth(1).unwrap();
    section
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect()
}

#[test]
fn metrics_never_replace_another_file() {
    let site = Site::new();
    let write_metrics =
        |file: &str| site.tune(&["--demo", "status", "--prometheus", "--output", file]);
    let queue_log = site.write("job_queue.log", "107 1 CreationTimestamp 1\n");
    write_metrics(&queue_log).refuses(&["holds something else"]);
    write_metrics("config.d/x.prom").refuses(&["as config"]);
}

#[test]
fn ascii_holds_in_a_pipe_too() {
    let status = |options: &[&str]| {
        let arguments = [&["--demo", "status"], options].concat();
        Site::new().tune(&arguments).exits(0).stdout
    };
    assert!(status(&["--ascii"]).is_ascii());
    assert!(!status(&[]).is_ascii());
}
