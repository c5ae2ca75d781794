use crate::support::site::Site;
use crate::support::{finding, list};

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
    assert!(
        tune(&["export", "ours"])
            .exits(0)
            .stdout
            .contains("JOB_START_COUNT = 4")
    );
    let listed = tune(&["profile", "list", "--json"]).exits(0);
    assert!(list(&listed.json()["profiles"]).len() == 8 && listed.stderr.contains("broken.toml:4"));
    tune(&["--demo", "apply", "ephemeral", "--yes", "--accept", "none"])
        .refuses(&["--accept recent-jobs"]);
    tune(&["--demo", "apply", "ephemeral", "--yes"]).exits(0);

    finding(&tune(&["--demo", "advise", "--json"]).json(), "queue-syncs");
    site.write(
        "settings.toml",
        "[thresholds]\nslow_sync = 0.1\nsync_share = 0.99\n",
    );
    assert!(
        !tune(&["--demo", "advise", "--json"])
            .stdout
            .contains("queue-syncs")
    );
    site.write("settings.toml", "\nfast_dir = []\n");
    tune(&["profile", "list"]).refuses(&["settings.toml:2", "Did you mean fast_dirs?"]);
}

#[test]
fn the_man_page_has_every_command_and_option() {
    let site = Site::new();
    let page = site.tune(&["man"]).exits(0).stdout.replace(r"\-", "-");
    let help = site.tune(&["--help"]).stdout;
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty());
    for command in commands
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        assert!(page.contains(&format!(".SS \"{command}\"")), "{command}");
        let help = site.tune(&[command, "--help"]).stdout;
        for option in regex_lite::Regex::new("--[a-z-]+")
            .unwrap()
            .find_iter(&help)
        {
            assert!(
                page.contains(option.as_str()),
                "{command} {}",
                option.as_str()
            );
        }
    }
}

#[test]
fn metrics_never_replace_another_file() {
    let site = Site::new();
    let other = site.write("job_queue.log", "107 1 CreationTimestamp 1\n");
    site.tune(&["--demo", "status", "--prometheus", "--output", &other])
        .refuses(&["holds something else"]);
    site.tune(&[
        "--demo",
        "status",
        "--prometheus",
        "--output",
        "config.d/x.prom",
    ])
    .refuses(&["as config"]);
}

#[test]
fn ascii_holds_in_a_pipe_too() {
    let status = |options: &[&str]| {
        Site::new()
            .tune(&[&["--demo", "status"], options].concat())
            .exits(0)
            .stdout
    };
    assert!(status(&["--ascii"]).is_ascii() && !status(&[]).is_ascii());
}
