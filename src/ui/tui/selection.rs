//! The list that each screen shows, and what is under its cursor.

use std::cmp::Reverse;
use std::iter;

use super::app::App;
use super::screen::Screen;
use crate::diagnose::finding::{Finding, Remedy};
use crate::htcondor::config::KnobValue;
use crate::htcondor::knob;
use crate::measure::fleet::FleetSchedd;
use crate::measure::metrics::catalogue;
use crate::tune::profile::Profile;

/// A finding with its options, which are its remedies that set knobs.
pub struct AdviceOptions<'a> {
    pub finding: &'a Finding,
    /// There is at least one.
    pub remedies: Vec<&'a Remedy>,
    /// The position of the selected one in `remedies`.
    pub position: usize,
}

impl<'a> AdviceOptions<'a> {
    pub fn selected(&self) -> &'a Remedy {
        self.remedies[self.position]
    }

    /// Makes a profile of the selected option, named after the finding's rule.
    pub fn to_profile(&self) -> Profile {
        Profile {
            description: Some(self.finding.summary.clone()),
            ..Profile::from_changes(self.finding.rule, &self.selected().changes)
        }
    }
}

/// What is selected on the Advice screen, in a form that can be found again in newer advice.
pub struct AdviceBookmark {
    finding: Option<Finding>,
    option_action: Option<String>,
}

impl AdviceBookmark {
    /// Tells whether `finding` is the marked one. Its figures, and so its words, may have changed.
    fn is_for(&self, finding: &Finding) -> bool {
        self.finding.as_ref().is_some_and(|marked| {
            marked.rule == finding.rule && marked.location == finding.location
        })
    }
}

impl App {
    /// Returns the length of the open screen's list, or `None` if the screen has no list.
    pub fn row_count(&self) -> Option<usize> {
        match self.screen {
            Screen::Config => Some(self.knobs().len()),
            Screen::Advice => Some(self.findings().len()),
            Screen::Profiles => Some(self.screens.profiles.list.len()),
            Screen::Fleet => Some(self.fleet_members().len()),
            Screen::Metrics => Some(catalogue::ALL.len()),
            Screen::Overview | Screen::Waits | Screen::Storage | Screen::History | Screen::Jobs => {
                None
            }
        }
    }

    /// Returns the row under the cursor. Lists change, so it is kept within the list here.
    pub fn selected_row(&self) -> usize {
        let last_row = self.row_count().unwrap_or(0).saturating_sub(1);
        self.screens.cursor(self.screen).min(last_row)
    }

    /// Moves the cursor, and shows that row's text from its top and with its first option.
    pub fn select_row(&mut self, row: usize) {
        self.screens.set_cursor(self.screen, row);
        self.scroll = 0;
        self.screens.advice.option = 0;
    }

    /// Tells whether `text` contains every word of the search, in any letter case.
    fn matches_search(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let search = self.search.to_lowercase();
        search.split_whitespace().all(|word| text.contains(word))
    }

    /// Lists the catalogue's knobs that match the search. A match in the name comes before one in
    /// the description, and a knob that the config sets before one that it does not.
    pub fn knobs(&self) -> Vec<&KnobValue> {
        let Some(knob_values) = self.config.shown() else {
            return Vec::new();
        };

        let mut knobs: Vec<&KnobValue> = knob_values
            .knobs
            .iter()
            .filter(|knob| self.is_listed_knob(&knob.name))
            .collect();
        knobs.sort_by_cached_key(|knob| {
            let is_exact_name = knob.name.eq_ignore_ascii_case(&self.search);
            let matches_in_name = self.matches_search(&knob.name);
            let is_set = !knob.assignments.is_empty();
            Reverse([is_exact_name, matches_in_name, is_set])
        });
        knobs
    }

    fn is_listed_knob(&self, name: &str) -> bool {
        let Some(knob) = knob::find(name) else {
            return false;
        };
        self.search.is_empty() || self.matches_search(&format!("{} {}", knob.name, knob.about))
    }

    /// Returns the knob under the cursor, if the Config screen is open.
    pub fn selected_knob(&self) -> Option<&KnobValue> {
        if self.screen != Screen::Config {
            return None;
        }
        self.knobs().get(self.selected_row()).copied()
    }

    /// Lists the pool's schedds that match the search.
    pub fn fleet_members(&self) -> Vec<&FleetSchedd> {
        let Some(Ok(members)) = &self.screens.fleet.members else {
            return Vec::new();
        };
        members
            .iter()
            .filter(|member| self.matches_search(&member.name))
            .collect()
    }

    /// Lists the findings of `advise` and of `check` together, the most severe first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> = Vec::new();
        if let Some(advice) = &self.measurements.advice {
            findings.extend(&advice.findings);
        }
        findings.extend(&self.config.findings);
        findings.retain(|finding| !self.settings.is_silenced(finding));
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings
    }

    /// Returns the finding that the keys act on. On the Overview that is the first to recommend a
    /// change.
    fn selected_finding(&self) -> Option<&Finding> {
        match self.screen {
            Screen::Advice => self.findings().get(self.selected_row()).copied(),
            Screen::Overview => self
                .findings()
                .into_iter()
                .find(|finding| !finding.remedy.changes.is_empty()),
            _ => None,
        }
    }

    /// Returns the options of the selected finding, if it has any.
    pub fn advice_options(&self) -> Option<AdviceOptions<'_>> {
        let finding = self.selected_finding()?;
        let remedies: Vec<&Remedy> = iter::once(&finding.remedy)
            .chain(&finding.alternatives)
            .filter(|remedy| !remedy.changes.is_empty())
            .collect();
        if remedies.is_empty() {
            return None;
        }
        Some(AdviceOptions {
            finding,
            position: self.screens.advice.option % remedies.len(),
            remedies,
        })
    }

    /// Returns the profile under the cursor, or the selected advice as a profile.
    pub fn selected_profile(&self) -> Option<Profile> {
        if self.screen == Screen::Profiles {
            return self.screens.profiles.list.get(self.selected_row()).cloned();
        }
        Some(self.advice_options()?.to_profile())
    }

    /// Notes what is selected, if the Advice screen is open. Findings come, go and change places,
    /// and the keys must go on meaning the one that the admin selected.
    pub fn bookmark_advice(&self) -> Option<AdviceBookmark> {
        if self.screen != Screen::Advice {
            return None;
        }
        let options = self.advice_options();
        Some(AdviceBookmark {
            finding: self.selected_finding().cloned(),
            option_action: options.map(|options| options.selected().action.clone()),
        })
    }

    /// Selects the marked finding and option again, or the first where they are gone.
    pub fn return_to_advice(&mut self, bookmark: &AdviceBookmark) {
        let is_marked = |finding: &Finding| bookmark.is_for(finding);
        if !self.selected_finding().is_some_and(is_marked) {
            let row = self.findings().into_iter().position(is_marked);
            self.screens.advice.cursor = row.unwrap_or(0);
        }
        self.screens.advice.option = self.position_of_marked_option(bookmark).unwrap_or(0);
    }

    fn position_of_marked_option(&self, bookmark: &AdviceBookmark) -> Option<usize> {
        let action = bookmark.option_action.as_ref()?;
        let options = self.advice_options()?;
        if !bookmark.is_for(options.finding) {
            return None;
        }
        options
            .remedies
            .iter()
            .position(|remedy| remedy.action == *action)
    }
}
