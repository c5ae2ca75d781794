//! Our data about HTCondor, against HTCondor.

use std::fs;
use std::path::Path;
use std::process::Command;

use toml::{Table, Value};

use crate::support::pool::{NEW, OLD, Pool, lab, programs};
use crate::support::site::Site;
use crate::support::{BINARY, Ran, list, wait_until};

on_both_releases!(
    the_defaults_are_the_releases_own,
    the_schedd_survives_every_boundary,
    a_value_that_we_call_fatal_is
);

fn repository(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn knobs() -> Vec<Value> {
    let catalogue: Table = fs::read_to_string(repository("assets/knobs.toml"))
        .unwrap()
        .parse()
        .unwrap();
    catalogue["knob"].as_array().unwrap().clone()
}

/// Offline, `$(KNOB)` can come only from the catalogue.
fn the_defaults_are_the_releases_own(release: &'static str) {
    let site = Site::new();
    let names: Vec<String> = knobs()
        .iter()
        .map(|knob| format!("SEEN_{}", knob["name"].as_str().unwrap()))
        .collect();
    let probes: String = names
        .iter()
        .map(|name| format!("{name} = <$({})>\n", &name[5..]))
        .collect();
    site.write(
        "config.d/probes",
        format!("DETECTED_MEMORY = 4096\nLOCK = /lock\nLOG = /log\n{probes}"),
    );
    let real = |arguments: &[String]| {
        Ran::of(
            site.command(programs(release).join("condor_config_val"))
                .args(["-subsystem", "SCHEDD"])
                .args(arguments),
        )
        .stdout
    };
    let version = real(&["CONDOR_VERSION".to_owned()]);
    let ours = Ran::of(
        site.command(BINARY)
            .args([
                "--offline",
                "--json",
                "--condor-version",
                version.trim(),
                "config",
            ])
            .args(&names),
    )
    .exits(0)
    .json();
    let ours: Vec<_> = list(&ours["knobs"])
        .iter()
        .map(|knob| {
            format!(
                "{} {}",
                knob["name"],
                knob["value"].as_str().unwrap_or("unresolved")
            )
        })
        .collect();
    let theirs: Vec<_> = names
        .iter()
        .zip(real(&names).lines())
        .map(|(name, value)| format!("\"{name}\" {value}"))
        .collect();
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
    let fresh = Ran::of(
        Command::new(repository("scripts/list-builtin-names"))
            .args([OLD, NEW].map(|release| lab().join(release))),
    )
    .exits(0);
    let ours = fs::read_to_string(repository("assets/builtin-names.txt")).unwrap();
    let name = |line: &str| line.split(' ').next().unwrap_or("").to_owned();
    let known: Vec<String> = ours.lines().map(name).collect();
    // These depend on the host.
    let detected = |name: &String| {
        [
            "TILDE",
            "IPV6_ADDRESS",
            "IPV4_ADDRESS",
            "DETECTED_CPUS_LIMIT",
        ]
        .contains(&name.as_str())
            || name.starts_with("PYTHON")
    };
    let missing: Vec<String> = fresh
        .stdout
        .lines()
        .map(name)
        .filter(|name| !known.contains(name) && !detected(name))
        .collect();
    assert!(
        fresh.stdout.lines().count() > 1000 && missing.is_empty(),
        "{missing:?}"
    );
}

/// The lowest, or else the highest, value that a profile may give each number.
fn boundaries(lowest: bool) -> Vec<(String, String)> {
    let boundary = |knob: &Value| {
        let stated = if lowest {
            knob.get("sane_min").or(knob.get("min"))
        } else {
            knob.get("max")
        };
        let of_the_type = match knob["type"].as_str()? {
            "int" => Some(if lowest { i32::MIN } else { i32::MAX }.to_string()),
            _ => None,
        };
        Some((
            knob["name"].as_str()?.to_owned(),
            stated.map(Value::to_string).or(of_the_type)?,
        ))
    };
    knobs().iter().filter_map(boundary).collect()
}

fn the_schedd_survives_every_boundary(release: &'static str) {
    for lowest in [true, false] {
        let boundaries = boundaries(lowest);
        assert!(boundaries.len() > 40);
        let sets: Vec<String> = boundaries
            .iter()
            .map(|(name, value)| format!("--set={name}={value}"))
            .collect();
        let arguments: Vec<&str> = ["export", "balanced"]
            .into_iter()
            .chain(sets.iter().map(String::as_str))
            .collect();
        let pool = Pool::running(release, &Site::new().tune(&arguments).exits(0).stdout);
        let pid = pool.schedd_pid();
        pool.submit("log = job.log\nqueue");
        pool.condor("condor_reconfig", &["-schedd"]).exits(0);
        pool.condor("condor_rm", &["-all"]).exits(0);
        assert!(
            pool.ad()["DCCommand_DC_RECONFIG_FULL"] == 1 && pool.schedd_pid() == pid,
            "lowest: {lowest}"
        );
    }
}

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
        assert_eq!(
            pool.tune(&["check", "--json"]).exits(1).json()["findings"][0]["rule"],
            "fatal-value",
            "{line}"
        );
        pool.condor("condor_reconfig", &["-schedd"]).exits(0);
        wait_until(line, || pool.schedd_pid() != pid);
    }
}
