//! The types of the knobs outside the catalogue, read from `assets/knob-types.txt`.

use std::sync::LazyLock;

use super::Usage;
use crate::htcondor::knob::{ValueKind, ValueType};
use crate::htcondor::release::Release;

const TABLE: &str = include_str!("../../../assets/knob-types.txt");

/// How some series of releases read one knob.
struct Row {
    name: &'static str,
    first_series: (u32, u32),
    last_series: (u32, u32),
    usage: Usage,
}

/// Sorted by name.
static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut rows: Vec<Row> = TABLE.lines().filter_map(parse_row).collect();
    rows.sort_by_key(|row| row.name);
    rows
});

/// Finds how `release` reads the knob `name`, which is in upper case.
pub fn usage(name: &str, release: Release) -> Option<Usage> {
    let series = release.min(Release::NEWEST_KNOWN).series();
    let start = ROWS.partition_point(|row| row.name < name);
    ROWS[start..]
        .iter()
        .take_while(|row| row.name == name)
        .find(|row| (row.first_series..=row.last_series).contains(&series))
        .map(|row| row.usage)
}

/// Parses `NAME TYPE FIRST LAST [MARK [MIN MAX]]`.
fn parse_row(line: &'static str) -> Option<Row> {
    let mut words = line.split(' ');
    let name = words.next()?;
    let kind = words.next()?.parse().ok()?;
    let first_series = parse_series(words.next()?)?;
    let last_series = parse_series(words.next()?)?;
    let stops_the_schedd = words.next() == Some("schedd");
    let min = words.next().and_then(|number| number.parse().ok());
    let max = words.next().and_then(|number| number.parse().ok());

    let usage = if kind == ValueKind::Text {
        Usage::Text
    } else {
        // The limit of the type itself is not worth a mention in a message.
        let max = max.filter(|max| *max < f64::from(i32::MAX));
        Usage::Typed {
            value_type: ValueType { kind, min, max },
            stops_the_schedd,
        }
    };
    Some(Row {
        name,
        first_series,
        last_series,
        usage,
    })
}

fn parse_series(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_can_be_read() {
        let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
        assert_eq!(ROWS.len(), lines.count());
    }

    #[test]
    fn a_knob_has_a_type_only_in_the_releases_that_read_it() {
        let is_read = |release| usage("ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY", release).is_some();
        assert!(!is_read(Release(10, 0, 9)));
        assert!(is_read(Release(23, 0, 0)));
        assert!(is_read(Release(99, 0, 0)));
    }
}
