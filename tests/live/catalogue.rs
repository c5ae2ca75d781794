//! Checks condor-tune's data about HTCondor's knobs against HTCondor itself.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use toml::{Table, Value};

use crate::support::pool::{NEW, OLD, Pool, lab, programs};
use crate::support::site::Site;
use crate::support::{BINARY, Run, list, repository_path, wait_until};

on_both_releases!(
    the_defaults_are_the_releases_own,
    the_schedd_survives_every_boundary,
    a_value_that_we_call_fatal_is
);

/// Reads the entries of the knob catalogue.
fn knobs() -> Vec<Value> {
    let text = fs::read_to_string(repository_path("assets/knobs.toml")).unwrap();
    let catalogue: Table = text.parse().unwrap();
    catalogue["knob"].as_array().unwrap().clone()
}

/// Sets `SEEN_KNOB = <$(KNOB)>` for every knob, and has both programs expand it. With `--offline`,
/// condor-tune can take `$(KNOB)` only from its catalogue.
fn the_defaults_are_the_releases_own(release: &'static str) {
    let site = Site::new();
    let mut names = Vec::new();
    let mut config = "DETECTED_MEMORY = 4096\nLOCK = /lock\nLOG = /log\n".to_owned();
    for knob in knobs() {
        let knob_name = knob["name"].as_str().unwrap();
        let name = format!("SEEN_{knob_name}");
        writeln!(config, "{name} = <$({knob_name})>").unwrap();
        names.push(name);
    }
    site.write("config.d/probes", config);

    let config_val = |arguments: &[String]| {
        site.command(programs(release).join("condor_config_val"))
            .args(["-subsystem", "SCHEDD"])
            .args(arguments)
            .run()
            .stdout
    };
    let version = config_val(&["CONDOR_VERSION".to_owned()]);
    let report = site
        .command(BINARY)
        .args(["--offline", "--json", "--condor-version", version.trim()])
        .arg("config")
        .args(&names)
        .run()
        .exits(0)
        .json();

    let mut ours = Vec::new();
    for knob in list(&report["knobs"]) {
        let value = knob["value"].as_str().unwrap_or("unresolved");
        ours.push(format!("{} {value}", knob["name"]));
    }
    let mut theirs = Vec::new();
    for (name, value) in names.iter().zip(config_val(&names).lines()) {
        theirs.push(format!("\"{name}\" {value}"));
    }
    assert_eq!(ours.len(), theirs.len());
    let differing: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .filter(|(ours, theirs)| ours != theirs)
        .collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
#[ignore = "needs HTCondor: run scripts/test-live"]
fn the_list_of_builtin_names_lacks_none() {
    let fresh = Command::new(repository_path("scripts/list-builtin-names"))
        .args([OLD, NEW].map(|release| lab().join(release)))
        .run()
        .exits(0)
        .stdout;
    let shipped = fs::read_to_string(repository_path("assets/builtin-names.txt")).unwrap();

    let known: Vec<&str> = shipped.lines().map(first_word).collect();
    let missing: Vec<&str> = fresh
        .lines()
        .map(first_word)
        .filter(|name| !known.contains(name) && !depends_on_the_host(name))
        .collect();
    assert!(fresh.lines().count() > 1000, "{missing:?}");
    assert!(missing.is_empty(), "{missing:?}");
}

fn first_word(line: &str) -> &str {
    line.split(' ').next().unwrap_or("")
}

/// Says whether HTCondor defines this name on some hosts only.
fn depends_on_the_host(name: &str) -> bool {
    let detected = [
        "TILDE",
        "IPV6_ADDRESS",
        "IPV4_ADDRESS",
        "DETECTED_CPUS_LIMIT",
    ];
    detected.contains(&name) || name.starts_with("PYTHON")
}

/// One end of the range of values that a profile may give a knob.
#[derive(Clone, Copy, Debug)]
enum Boundary {
    Lowest,
    Highest,
}

impl Boundary {
    /// Returns the option that sets the knob to this boundary, or `None` if the knob has none.
    fn option_for(self, knob: &Value) -> Option<String> {
        let name = knob["name"].as_str()?;
        let is_integer = knob["type"].as_str()? == "int";
        let stated = match self {
            Self::Lowest => knob.get("sane_min").or(knob.get("min")),
            Self::Highest => knob.get("max"),
        };
        let value = if let Some(stated) = stated {
            stated.to_string()
        } else if is_integer {
            self.of_an_integer().to_string()
        } else {
            return None;
        };
        Some(format!("--set={name}={value}"))
    }

    fn of_an_integer(self) -> i32 {
        match self {
            Self::Lowest => i32::MIN,
            Self::Highest => i32::MAX,
        }
    }
}

/// Starts a schedd with every number at its lowest value, and another with every number at its
/// highest.
fn the_schedd_survives_every_boundary(release: &'static str) {
    for boundary in [Boundary::Lowest, Boundary::Highest] {
        let options: Vec<String> = knobs()
            .iter()
            .filter_map(|knob| boundary.option_for(knob))
            .collect();
        assert!(options.len() > 40);
        let mut arguments = vec!["export", "balanced"];
        arguments.extend(options.iter().map(String::as_str));
        let config = Site::new().tune(&arguments).exits(0).stdout;

        let pool = Pool::running(release, &config);
        let pid = pool.schedd_pid();
        pool.submit("log = job.log\nqueue");
        pool.reconfig();
        pool.condor("condor_rm", &["-all"]).exits(0);
        assert_eq!(pool.ad()["DCCommand_DC_RECONFIG_FULL"], 1, "{boundary:?}");
        assert_eq!(pool.schedd_pid(), pid, "{boundary:?}");
    }
}

/// `check` calls each of these lines fatal, and a real schedd exits when it reads the line.
fn a_value_that_we_call_fatal_is(release: &'static str) {
    let fatal = [
        "MAX_HISTORY_ROTATIONS = 0",
        "JOB_START_COUNT = 0",
        "JOB_IS_FINISHED_COUNT = 0",
        "SCHEDD.CONDOR_FSYNC = no",
        "SCHEDD_QUERY_WORKERS = 4 # a comment",
        "MAX_JOBS_RUNNING = 3000000000",
        "MAX_SCHEDD_LOG = 10 Megs",
        "MAX_HISTORY_LOG = 5M",
        "PERIODIC_EXPR_TIMESLICE = 1.5",
        "FILE_TRANSFER_DISK_LOAD_THROTTLE = high",
    ];
    for line in fatal {
        let pool = Pool::running(release, "");
        let pid = pool.schedd_pid();
        pool.write("config.d/20-fatal.conf", &format!("{line}\n"));
        let report = pool.tune(&["check", "--json"]).exits(1).json();
        assert_eq!(report["findings"][0]["rule"], "fatal-value", "{line}");

        pool.reconfig();
        wait_until(line, || pool.schedd_pid() != pid);
    }
}
