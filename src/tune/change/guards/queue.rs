//! Guards against a change that would lead the schedd away from its queue.

use anyhow::{Result, bail, ensure};

use super::Guards;
use crate::htcondor::config::Assignment;
use crate::htcondor::placement::QueuePaths;
use crate::htcondor::{knob, placement};
use crate::tune::change::{BeforeAfter, History, USE_EXPORT, managed};

impl Guards<'_> {
    /// Refuses any change while the config files and the running schedd disagree about where the
    /// queue is, or while that cannot be worked out.
    pub(super) fn check_no_move_is_pending(&self) -> Result<()> {
        for name in knob::QUEUE_LOCATION
            .into_iter()
            .chain([knob::ALTERNATE_JOB_SPOOL])
        {
            let Some(BeforeAfter { before, after }) = self.config_change().knob_value(&name) else {
                continue;
            };
            if let Some(why) = before.unresolved.as_ref().or(after.unresolved.as_ref()) {
                bail!("cannot tell whether {name} would stay as it is: {why}. {USE_EXPORT}");
            }
            ensure!(
                !before.is_pending(),
                "{name} is {} in the config files ({}), but the schedd runs with {}. A reconfig \
                 would put the new value into effect, and nothing would be copied. Restore the \
                 old value first.",
                before.on_disk().unwrap_or(""),
                before.origin(),
                before.in_effect().unwrap_or("")
            );
        }
        Ok(())
    }

    /// Refuses any change while the schedd has another queue log open than the config names.
    pub(super) fn check_the_open_queue_log(&self) -> Result<()> {
        if let Some(schedd) = self.schedd
            && let Some(open) = &schedd.open_queue_log
            && let Some(configured) = self.in_effect.queue_log()
        {
            ensure!(
                placement::is_queue_log(open, &configured),
                "the schedd has {} open, but the config says {}, so its next restart loses the \
                 queue. Fix that first: run `condor-tune check` to see how.",
                open.display(),
                configured.display()
            );
        }
        Ok(())
    }

    /// Checks a handover: the managed file stops saying where the queue is, and a line of another
    /// file keeps the queue in the same place.
    ///
    /// Returns a caveat that names that line. Refuses if the line would defeat a rollback of the
    /// change `undoes`, or if its file looks like a backup.
    pub fn check_handover(
        &self,
        undoes: Option<u64>,
        places: &BeforeAfter<QueuePaths>,
        history: &History,
    ) -> Result<Option<String>> {
        if places.differ() {
            return Ok(None);
        }
        let changed_lines = managed::changed_lines(self.content.before, self.content.after);
        let successor = changed_lines
            .iter()
            .filter(|name| self.configs.after.scope.reads(name))
            .find_map(|name| self.line_that_takes_over(name));
        let Some(Assignment { text, origin, .. }) = successor else {
            return Ok(None);
        };

        if let Some(id) = undoes
            && let Some(old_places) = history.places_before(id, self.file, self.content.before)
            && *old_places != places.after
        {
            bail!(
                "the queue would not go back to {}, since `{text}` at {origin} keeps it where it \
                 is. The managed file currently sets the same path, so that line is safe to \
                 remove. Remove that line from the config, and run this command again.",
                old_places.queue_log.display()
            );
        }
        ensure!(
            !origin.file().is_some_and(placement::looks_like_a_backup),
            "only `{text}` at {origin} would still say where the queue is, and that file looks \
             like a backup. The managed file currently sets the same path, so the backup is safe \
             to remove. Move the backup out of the config directory, and run this command again."
        );
        Ok(Some(format!(
            "From now on only `{text}` at {origin} says where the queue is. Without that line the \
             schedd starts with no jobs."
        )))
    }

    /// Finds the line of another file that would set where the queue is, in place of the managed
    /// file's line `name`.
    ///
    /// A line of the root config file does not count, since it has been there all along.
    fn line_that_takes_over(&self, name: &str) -> Option<&Assignment> {
        let base_name = knob::base_name(name);
        let was_managed = managed::parse_leniently(self.content.before).contains_key(name);
        if !was_managed || !knob::sets_queue_location(base_name) {
            return None;
        }

        let winner = self.configs.after.winning_assignment(base_name)?;
        let file = winner.origin.file()?;
        if file == self.file || file == self.configs.after.root {
            return None;
        }
        Some(winner)
    }
}
