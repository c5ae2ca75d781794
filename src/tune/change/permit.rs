//! What the admin has agreed to, and whether a plan stays within that.

use anyhow::{Result, bail, ensure};

use super::Plan;
use crate::htcondor::knob::Risk;
use crate::os::units::count;

/// What the admin has agreed to.
#[derive(Clone, Default)]
pub struct Permit {
    /// The highest risk that a change may have.
    pub risk: Risk,
    /// Whether daemons may be stopped and started again.
    pub restart: bool,
    /// Whether the schedd may read other people's edits that could not be checked.
    pub unchecked_edits: bool,
    /// The reason to record in the history.
    pub reason: Option<String>,
}

impl Permit {
    /// Refuses a plan that needs more than the admin has agreed to.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        let risk = plan.risk;
        ensure!(
            risk <= self.risk,
            "this change has the risk `{risk}`. {} To allow that, add --accept {risk}.",
            risk.loss()
        );
        ensure!(
            self.restart || !plan.needs_restart,
            "the queue can move only while the schedd is stopped, and changing the knob alone \
             empties the queue. To let condor-tune stop the schedd, add --restart."
        );
        if !self.unchecked_edits
            && let Some(edit) = plan.unchecked_edits().next()
        {
            bail!(
                "the schedd would also read {} that could not be checked, such as {edit}. Review \
                 the edits, then add --accept-edits.",
                count(plan.unchecked_edits().count(), "earlier edit")
            );
        }
        Ok(())
    }
}
