//! Measures how fast configs are read, as whole commands. `scripts/bench reader` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;

use support::pool::{NEW, programs};
use support::site::Site;
use support::{BINARY, Run, median, seconds};

const FILES: usize = 20;
const LINES_PER_STANZA: usize = 10;

/// Returns config lines with plain values, references, a self-reference, a continuation, a comment
/// and a condition.
fn stanza(n: usize) -> String {
    format!(
        "# Setting number {n}.\n\
         PATH_{n} = $(LOCAL_DIR)/group/{n}\n\
         LIST_{n} = a, \\\n  b\n\
         LIST_{n} = $(LIST_{n}), c\n\n\
         if defined PATH_{n}\n  SCHEDD.LIMIT_{n} = {n}\n\
         endif\n\
         MAX_JOBS_RUNNING = {n}\n"
    )
}

/// Makes a config of `lines` lines, spread over [`FILES`] files.
fn site_of(lines: usize) -> Site {
    let site = Site::new();
    let stanzas_per_file = lines / LINES_PER_STANZA / FILES;
    for file in 0..FILES {
        let first = file * stanzas_per_file;
        let text: String = (first..first + stanzas_per_file).map(stanza).collect();
        site.write(&format!("config.d/{file:03}.conf"), text);
    }
    site
}

/// Runs the commands in turns, and returns the median seconds of each.
fn median_times<const N: usize>(mut commands: [Command; N], rounds: usize) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            times.push(seconds(|| command.run().exits(0)));
        }
    }
    times.map(median)
}

/// Returns a command that reads the site's config, with HTCondor's tools on its PATH.
fn command(site: &Site, program: &str, arguments: &[&str]) -> Command {
    let mut command = site.command(program);
    command.env("PATH", programs(NEW)).args(arguments);
    command
}

fn offline_command(site: &Site) -> Command {
    command(
        site,
        BINARY,
        &["config", "--offline", "--condor-version", "25.14.1"],
    )
}

fn compare_with_condor_config_val() {
    let typical = site_of(1000);
    let commands = [
        offline_command(&typical),
        command(&typical, BINARY, &["config"]),
        command(&typical, "condor_config_val", &["-dump"]),
    ];
    let [offline, online, theirs] = median_times(commands, 41);
    println!(
        "1,000 lines in 20 files, against condor_config_val -dump ({:.1} ms):",
        theirs * 1e3
    );
    println!(
        "  config --offline  {:.2} of its time (target: below 1)",
        offline / theirs
    );
    println!(
        "  config            {:.2} of its time (it also asks HTCondor for the defaults)",
        online / theirs
    );
}

fn compare_sizes() {
    let sites = [0, 10_000, 100_000].map(site_of);
    let [empty, small, large] = median_times(sites.each_ref().map(offline_command), 21);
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

fn main() {
    compare_with_condor_config_val();
    compare_sizes();
}
