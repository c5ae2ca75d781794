//! The results of probes.

use super::{Page, Tone};
use crate::measure::probe::disk::DiskProbe;
use crate::measure::probe::spool::SpoolProbe;
use crate::measure::probe::submit::SubmitProbe;
use crate::os::units;
use crate::os::units::seconds;

pub fn submit(probe: &SubmitProbe) -> Page {
    let shown = |value: Option<f64>| value.map_or("n/a".to_owned(), seconds);
    let mut page = Page::default();
    page.text(format!(
        "Median {}, 99th percentile {}, of {}.",
        shown(probe.percentile(0.5)),
        shown(probe.percentile(0.99)),
        units::count(probe.latencies.len(), "submit")
    ));
    page.text(format!(
        "Of the median, about: the tool's start-up {}, fsync {}, the rest {}.",
        shown(probe.tool_startup),
        shown(probe.fsync),
        shown(probe.rest())
    ));
    page
}

pub fn disks(probes: &[DiskProbe]) -> Page {
    let rows = probes.iter().map(|probe| {
        let remark = if probe.persistent {
            ""
        } else {
            "in memory: lost at a reboot"
        };
        let (path, count) = (probe.path.to_string_lossy(), probe.count.to_string());
        vec![
            path.into(),
            probe.fs_type.as_str().into(),
            seconds(probe.p50).into(),
            seconds(probe.p99).into(),
            count.into(),
            Tone::Warning.cell(remark),
        ]
    });
    let mut page = Page::default();
    page.table(&["folder", "type", "p50", "p99", "syncs"], rows);
    page
}

pub fn spool(probe: &SpoolProbe) -> Page {
    let rows = probe.owners.iter().map(|share| {
        vec![
            share.owner.as_str().into(),
            units::bytes(share.bytes).into(),
            share.files.to_string().into(),
        ]
    });
    let mut page = Page::default();
    page.text(probe.path.to_string_lossy())
        .table(&["owner", "size", "files"], rows);
    if !probe.complete {
        page.text(
            Tone::Warning.cell("These are lower bounds: time ran out, or some folders need root."),
        );
    }
    page
}
