//! Measures how long `fleet` takes. `scripts/bench fleet` runs it.

#[path = "../tests/support/mod.rs"]
mod support;

use std::net::{SocketAddr, TcpListener};

use support::pool::{NEW, OLD, Pool};
use support::{list, median, seconds, wait_until};

const ROUNDS: usize = 5;

/// Times `fleet` and `condor_status` on a pool of `schedds` schedds, and prints a row of the table.
fn measure(pool: &Pool, case: &str, schedds: usize) {
    let count_listed = || {
        let fleet = pool.tune(&["fleet", "--json"]).exits(0).json();
        list(&fleet["schedds"]).len()
    };
    wait_until("all ads", || count_listed() == schedds);

    let slowest = (0..ROUNDS)
        .map(|_| seconds(|| assert_eq!(count_listed(), schedds)))
        .fold(0.0, f64::max);
    let plain_times =
        (0..ROUNDS).map(|_| seconds(|| pool.condor("condor_status", &["-schedd"]).exits(0)));
    let plain = median(plain_times.collect());
    println!(
        "| {case} | {} | {slowest:.2} s | {plain:.2} s |",
        pool.release
    );
}

/// Returns the ad of a schedd that does not exist. Its duty cycle rises with `number`.
fn fake_schedd_ad(number: u32, address: SocketAddr) -> String {
    let duty = f64::from(number) / 500.0;
    format!(
        "MyType = \"Scheduler\"\n\
         Name = \"made{number}@test\"\n\
         Machine = \"localhost\"\n\
         MyAddress = \"<{address}>\"\n\
         ScheddIpAddr = \"<{address}>\"\n\
         RecentDaemonCoreDutyCycle = {duty:.3}\n\n"
    )
}

fn main() {
    println!("| Pool | Release | Slowest of 5 | `condor_status -schedd` |\n|---|---|---|---|");
    for release in [OLD, NEW] {
        let [first, frozen, _third] = Pool::fleet(release);
        let _frozen = frozen.freeze_schedd();
        measure(&first, "Three schedds, one frozen", 3);

        // The worst case is a port that accepts connections, and never answers.
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = silent.local_addr().unwrap();
        let ads: String = (0..500)
            .map(|number| fake_schedd_ad(number, address))
            .collect();
        let file = first.write("ads", &ads);
        first
            .condor(
                "condor_advertise",
                &["-multiple", "UPDATE_SCHEDD_AD", &file],
            )
            .exits(0);
        measure(&first, "Those, and 500 ads of schedds that hang", 503);
    }
}
