//! How long `fleet` takes. `scripts/bench fleet` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::net::TcpListener;

use support::pool::{NEW, OLD, Pool};
use support::{list, median, seconds, wait_until};

fn time(pool: &Pool, case: &str, schedds: usize) {
    let listed = || list(&pool.tune(&["fleet", "--json"]).exits(0).json()["schedds"]).len();
    wait_until("all ads", || listed() == schedds);
    let times: Vec<f64> = (0..5)
        .map(|_| seconds(|| assert_eq!(listed(), schedds)))
        .collect();
    let plain = median(
        (0..5)
            .map(|_| seconds(|| drop(pool.condor("condor_status", &["-schedd"]).exits(0))))
            .collect(),
    );
    println!(
        "| {case} | {} | {:.2} s | {plain:.2} s |",
        pool.release,
        times.into_iter().fold(0.0, f64::max)
    );
}

fn main() {
    println!("| Pool | Release | Slowest of 5 | `condor_status -schedd` |\n|---|---|---|---|");
    for release in [OLD, NEW] {
        let [first, frozen, _third] = Pool::fleet(release);
        let _frozen = frozen.freeze_schedd();
        time(&first, "Three schedds, one frozen", 3);

        // The worst case: a port that accepts, and never answers.
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let ad = |number| {
            let (address, duty) = (silent.local_addr().unwrap(), f64::from(number) / 500.0);
            format!(
                "MyType = \"Scheduler\"\n\
                 Name = \"made{number}@test\"\n\
                 Machine = \"localhost\"\n\
                 MyAddress = \"<{address}>\"\n\
                 ScheddIpAddr = \"<{address}>\"\n\
                 RecentDaemonCoreDutyCycle = {duty:.3}\n\n"
            )
        };
        let ads = first.write("ads", &(0..500).map(ad).collect::<String>());
        first
            .condor("condor_advertise", &["-multiple", "UPDATE_SCHEDD_AD", &ads])
            .exits(0);
        time(&first, "Those, and 500 ads of schedds that hang", 503);
    }
}
