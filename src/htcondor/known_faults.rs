//! The known faults of HTCondor's releases since 9.0, read from `assets/release-faults.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::htcondor::release::{Release, Since};

/// The oldest release that the list covers.
const OLDEST_COVERED: Release = Release(9, 0, 0);

/// A fault that can hurt an access point. The top of `assets/release-faults.toml` describes each
/// field in full.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    /// The number in HTCondor's issue tracker.
    pub ticket: u32,
    /// The first release with the fault, if that is known.
    since: Option<Release>,
    fixed_in: Since,
    /// What happens.
    pub effect: String,
    /// In which circumstances it happens.
    pub when: String,
}

impl KnownFault {
    /// Returns the release to upgrade to from `release`, or `None` if that does not have the fault.
    ///
    /// A backport to the series of `release` is always the nearest, because its number is lower
    /// than those of all later series.
    pub fn nearest_fix(&self, release: Release) -> Option<Release> {
        if !self.affects(release) {
            return None;
        }
        self.fixes_after(release).min()
    }

    fn affects(&self, release: Release) -> bool {
        let first_affected = self.since.unwrap_or(OLDEST_COVERED);
        release >= first_affected && !self.fixed_in.includes(release)
    }

    fn fixes_after(&self, release: Release) -> impl Iterator<Item = Release> {
        let fixes = self.fixed_in.releases().iter().copied();
        fixes.filter(move |fix| *fix > release)
    }
}

/// Returns the faults that `release` has, in the order of their tickets.
pub fn of(release: Release) -> Vec<&'static KnownFault> {
    all()
        .iter()
        .filter(|fault| fault.affects(release))
        .collect()
}

/// Returns the lowest release after `release` that has the fixes for all of `faults`, or `None` if
/// there is nothing to fix.
///
/// That can be later than the nearest fix of each, because a later series can lack a backport that
/// an earlier one has.
pub fn lowest_fix_for_all(faults: &[&KnownFault], release: Release) -> Option<Release> {
    let fixes_all = |candidate: &Release| {
        faults
            .iter()
            .all(|fault| fault.fixed_in.includes(*candidate))
    };
    faults
        .iter()
        .flat_map(|fault| fault.fixes_after(release))
        .filter(fixes_all)
        .min()
}

fn all() -> &'static [KnownFault] {
    #[derive(Deserialize)]
    struct List {
        fault: Vec<KnownFault>,
    }
    static LIST: LazyLock<List> = LazyLock::new(|| {
        toml::from_str(include_str!("../../assets/release-faults.toml"))
            .expect("the tests parse the built-in list of faults")
    });
    &LIST.fault
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_ticket(ticket: u32) -> &'static KnownFault {
        all().iter().find(|fault| fault.ticket == ticket).unwrap()
    }

    fn tickets(release: Release) -> Vec<u32> {
        of(release).iter().map(|fault| fault.ticket).collect()
    }

    #[test]
    fn the_list_is_in_order_and_in_whole_sentences() {
        assert!(all().is_sorted_by(|earlier, later| earlier.ticket < later.ticket));
        for fault in all() {
            let fixes = fault.fixed_in.releases();
            assert!(fixes.is_sorted(), "{fault:?}");
            assert!(
                fault.affects(fault.since.unwrap_or(OLDEST_COVERED)),
                "{fault:?}"
            );
            assert!(!fault.affects(Release::NEWEST_KNOWN), "{fault:?}");
            assert!(fault.effect.ends_with('.'), "{fault:?}");
            assert!(fault.when.ends_with('.'), "{fault:?}");
        }
    }

    #[test]
    fn each_release_has_its_own_faults() {
        assert!(of(Release(8, 9, 13)).is_empty());
        assert_eq!(
            tickets(Release(9, 0, 0)),
            [
                540, 1261, 1549, 1556, 1624, 2128, 2364, 2847, 3096, 3507, 3751
            ]
        );
        assert_eq!(tickets(Release(23, 0, 28)), [2364, 3096, 3507, 3751]);
        assert_eq!(tickets(Release(23, 9, 6)), [2817, 2847, 3096, 3507, 3751]);
        assert_eq!(tickets(Release(23, 10, 29)), [2817, 3507, 3751]);
        assert_eq!(tickets(Release(24, 0, 23)), [3507, 3751]);
        assert_eq!(tickets(Release(24, 5, 1)), [3045, 3096, 3104, 3507, 3751]);
        assert_eq!(tickets(Release(24, 12, 23)), [3507, 3751]);
        assert_eq!(tickets(Release(25, 0, 13)), [3507, 3751]);
        assert_eq!(tickets(Release(25, 7, 2)), [3751]);
        assert_eq!(tickets(Release(25, 11, 1)), [3751]);
        assert!(of(Release(25, 12, 2)).is_empty());
    }

    #[test]
    fn a_fault_lasts_from_its_first_release_to_its_fix() {
        let fault = with_ticket(3045);
        assert!(!fault.affects(Release(24, 4, 0)));
        assert!(fault.affects(Release(24, 5, 1)));
        assert!(fault.affects(Release(24, 7, 3)));
        assert!(!fault.affects(Release(24, 8, 1)));
    }

    #[test]
    fn the_nearest_fix_is_in_the_same_series_if_that_has_one() {
        let fault = with_ticket(3096);
        for (release, fix) in [
            (Release(23, 0, 28), Some(Release(23, 10, 26))),
            (Release(23, 10, 25), Some(Release(23, 10, 26))),
            (Release(23, 10, 26), None),
            (Release(24, 0, 8), Some(Release(24, 0, 9))),
            (Release(24, 0, 9), None),
            (Release(24, 1, 1), Some(Release(24, 9, 2))),
            (Release(24, 8, 1), Some(Release(24, 9, 2))),
            (Release(24, 9, 2), None),
        ] {
            assert_eq!(fault.nearest_fix(release), fix, "{release}");
        }
    }

    #[test]
    fn the_fix_for_all_passes_over_a_release_that_lacks_a_backport() {
        // The nearest fixes are 24.0.4 and 23.10.26, but 24.0.4 has the second fault again.
        let faults = [with_ticket(2817), with_ticket(3096)];
        let fix = lowest_fix_for_all(&faults, Release(23, 9, 6));
        assert_eq!(fix, Some(Release(24, 0, 9)));

        assert_eq!(lowest_fix_for_all(&[], Release(23, 9, 6)), None);
    }
}
