//! The results of probes.

use super::{Cell, NOT_AVAILABLE, Page, Tone};
use crate::measure::probe::disk::DiskProbe;
use crate::measure::probe::spool::SpoolProbe;
use crate::measure::probe::submit::SubmitProbe;
use crate::os::units;

/// Shows how long the probe's submits took, and what the median is made of.
pub fn submit(probe: &SubmitProbe) -> Page {
    let time = |seconds: Option<f64>| seconds.map_or(NOT_AVAILABLE.to_owned(), units::seconds);

    let mut page = Page::default();
    page.text(format!(
        "Timed {}: the median is {}, and the 99th percentile is {}.",
        units::count(probe.latencies.len(), "submit"),
        time(probe.percentile(0.5)),
        time(probe.percentile(0.99)),
    ));
    page.text(format!(
        "The median splits roughly into: start-up of condor_submit {}, fsync {}, the rest {}.",
        time(probe.tool_startup),
        time(probe.fsync),
        time(probe.rest())
    ));
    page
}

/// Lists how long an fsync takes in each directory.
pub fn disks(probes: &[DiskProbe]) -> Page {
    let titles = ["directory", "type", "p50", "p99", "fsyncs"];
    Page::from_table(&titles, probes.iter().map(disk_row))
}

fn disk_row(probe: &DiskProbe) -> Vec<Cell> {
    let warning = if probe.persistent {
        ""
    } else {
        "in memory: lost at a reboot"
    };
    vec![
        probe.path.to_string_lossy().into(),
        probe.fs_type.as_str().into(),
        units::seconds(probe.p50).into(),
        units::seconds(probe.p99).into(),
        probe.count.to_string().into(),
        Tone::Warning.cell(warning),
    ]
}

/// Lists how much of the spool each owner fills.
pub fn spool(probe: &SpoolProbe) -> Page {
    let mut rows = Vec::new();
    for usage in &probe.owners {
        rows.push(vec![
            usage.owner.as_str().into(),
            units::bytes(usage.bytes).into(),
            usage.files.to_string().into(),
        ]);
    }

    let mut page = Page::from_text(probe.path.to_string_lossy());
    page.table(&["owner", "size", "files"], rows);
    if !probe.complete {
        let warning = "The real sizes may be larger: the probe timed out, or only root can read \
                       some directories.";
        page.text(Tone::Warning.cell(warning));
    }
    page
}
