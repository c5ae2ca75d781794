//! The reasons to refuse a change that have to do with where the queue is.

use anyhow::{Result, bail, ensure};

use super::Guards;
use crate::htcondor::config::Assignment;
use crate::htcondor::placement::Places;
use crate::htcondor::{knob, placement};
use crate::tune::change::intent::Draft;
use crate::tune::change::{History, Sides, managed};

/// A change of these moves files that cannot be followed, or takes them from their owner.
const IMMOVABLE: [&str; 3] = [
    knob::ALTERNATE_JOB_SPOOL.as_str(),
    knob::LOCAL_DIR,
    knob::CONDOR_IDS,
];

impl Guards<'_> {
    pub(super) fn queue_is_where_the_config_says(&self) -> Result<()> {
        for name in IMMOVABLE {
            ensure!(
                !self.configs.map(|config| config.likely(name)).differ(),
                "{name} would change, which would strand jobs' files. Use `export`, and make this \
                 change by hand."
            );
        }
        let open = self
            .schedd
            .and_then(|schedd| schedd.open_queue_log.as_ref());
        for (now, after) in knob::PLACEMENT
            .into_iter()
            .chain([knob::ALTERNATE_JOB_SPOOL])
            .filter_map(|name| self.pair(&name))
        {
            let name = &now.name;
            if let Some(why) = now.unresolved.as_ref().or(after.unresolved.as_ref()) {
                bail!(
                    "cannot tell whether {name} would stay as it is: {why}. Use `export`, and \
                     make this change by hand."
                );
            }
            ensure!(
                !now.is_pending(),
                "{name} is {} in the files ({}), but the schedd runs with {}. A reconfig would \
                 set that move going. Put the line back first.",
                now.on_disk().unwrap_or(""),
                now.origin(),
                now.in_effect().unwrap_or("")
            );
        }
        if let Some((open, configured)) = open.zip(self.in_effect.queue_log()) {
            ensure!(
                placement::is_queue_log(open, &configured),
                "the schedd has {} open, but the config says {}, so its next restart loses the \
                 queue. Put that right first; see `condor-tune check`.",
                open.display(),
                configured.display()
            );
        }
        Ok(())
    }

    /// Our file may stop saying where the queue is while another goes on saying so. The caveat
    /// names that file.
    pub fn handover(
        &self,
        draft: &Draft,
        places: &Sides<Places>,
        history: &History,
    ) -> Result<Option<String>> {
        let dropped = managed::changed_lines(self.content.before, self.content.after);
        let heir = dropped
            .iter()
            .filter(|name| self.configs.after.scope.heeds(name))
            .find_map(|name| self.heir_of(name));
        let Some(heir) = heir.filter(|_| !places.differ()) else {
            return Ok(None);
        };
        let (text, origin) = (&heir.text, &heir.origin);
        let revert = draft
            .undoes
            .and_then(|id| history.places_before(id, self.file, self.content.before));
        if let Some(revert) = revert.filter(|revert| **revert != places.after) {
            bail!(
                "the queue would not go back to {}, since `{text}` at {origin} keeps it where it \
                 is. While our own file says the same, that line can go: take it out of the \
                 config, and run this again.",
                revert.queue_log.display()
            );
        }
        ensure!(
            !origin.file().is_some_and(placement::looks_set_aside),
            "only `{text}` at {origin} would still say where the queue is, and that file looks \
             like a backup. While our own file says the same, it can go: move it out of the \
             folder, and run this again."
        );
        Ok(Some(format!(
            "From now on only `{text}` at {origin} says where the queue is. Without that line the \
             schedd starts with no jobs."
        )))
    }

    /// The line of another file that places the queue where our line `name` did, unless it did so
    /// all along.
    fn heir_of(&self, name: &str) -> Option<&Assignment> {
        let base = knob::base_name(name);
        let was_ours = managed::lines_of(self.content.before).contains_key(name);
        let winner = self
            .configs
            .after
            .winner(base)
            .filter(|_| was_ours && knob::places_the_queue(base))?;
        winner
            .origin
            .file()
            .is_some_and(|file| file != self.file && *file != self.configs.after.root)
            .then_some(winner)
    }
}
