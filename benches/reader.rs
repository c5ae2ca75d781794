//! How fast configs are read, as whole commands. `scripts/bench reader` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;

use support::pool::{NEW, programs};
use support::site::Site;
use support::{BINARY, Ran, median, seconds};

/// Plain values, references, self-references, continuations, comments and conditions.
fn site_of(lines: usize, files: usize) -> Site {
    let site = Site::new();
    let stanza = |n: usize| {
        format!(
            "# Setting number {n}.\n\
             PATH_{n} = $(LOCAL_DIR)/group/{n}\n\
             LIST_{n} = a, \\\n  b\n\
             LIST_{n} = $(LIST_{n}), c\n\n\
             if defined PATH_{n}\n  SCHEDD.LIMIT_{n} = {n}\n\
             endif\n\
             MAX_JOBS_RUNNING = {n}\n"
        )
    };
    let per_file = lines / 10 / files;
    for file in 0..files {
        site.write(
            &format!("config.d/{file:03}.conf"),
            (file * per_file..(file + 1) * per_file)
                .map(stanza)
                .collect::<String>(),
        );
    }
    site
}

/// The median of each, taken in turns.
fn times<const N: usize>(mut commands: [Command; N], rounds: usize) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            times.push(seconds(|| drop(Ran::of(command).exits(0))));
        }
    }
    times.map(median)
}

fn main() {
    let command = |site: &Site, program: &str, arguments: &[&str]| {
        let mut command = site.command(program);
        command.env("PATH", programs(NEW)).args(arguments);
        command
    };
    let offline = |site: &Site| {
        command(
            site,
            BINARY,
            &["config", "--offline", "--condor-version", "25.14.1"],
        )
    };
    let typical = site_of(1000, 20);
    let [ours, online, theirs] = times(
        [
            offline(&typical),
            command(&typical, BINARY, &["config"]),
            command(&typical, "condor_config_val", &["-dump"]),
        ],
        41,
    );
    println!(
        "1,000 lines in 20 files, against condor_config_val -dump ({:.1} ms):",
        theirs * 1e3
    );
    println!(
        "  config --offline  {:.2} of its time (target: below 1)",
        ours / theirs
    );
    println!(
        "  config            {:.2} of its time (it also asks HTCondor for the defaults)",
        online / theirs
    );

    let sites = [site_of(0, 20), site_of(10_000, 20), site_of(100_000, 20)];
    let [empty, small, large] = times(sites.each_ref().map(offline), 21);
    println!(
        "100,000 lines ({:.0} ms) against 10,000: {:.1} times as long (target: at most 12)",
        large * 1e3,
        large / small
    );
    println!(
        "  without the time for an empty config: {:.1}",
        (large - empty) / (small - empty)
    );
}
