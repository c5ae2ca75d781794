//! The reasons to refuse a change.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Result, bail, ensure};

use super::{Changer, Mode, schedd::Schedd};
use crate::{
    check::{Subject, Survey},
    config::{Config, Expander, Origin, Scope, Setting, Settings},
    finding::{Finding, Severity},
    knob::{self, Kind},
    site::DISK_PATIENCE,
    sys::{errand, files::resolve},
};

const PLACEMENT: [&str; 2] = ["SPOOL", "JOB_QUEUE_LOG"];
const HOW_TO_MOVE: &str =
    "Changing the knob alone empties the queue. `condor-tune export` gives the steps for moving it by hand.";

pub struct Guards<'a> {
    pub changer: &'a Changer,
    /// The managed file and its new content.
    pub pretend: Option<(&'a Path, Option<&'a str>)>,
    pub before: &'a Config,
    pub after: &'a Config,
    /// The values on disk now, with the running schedd's beside them.
    pub in_effect: &'a Settings,
    pub settings_after: &'a Settings,
    pub schedd: Option<&'a Schedd>,
}

impl Guards<'_> {
    /// `wanted` is what was asked for by name.
    pub fn check(&self, wanted: &BTreeMap<String, String>) -> Result<()> {
        self.queue_stays()?;
        self.other_queues_stay()?;
        self.values_take_effect(wanted)?;
        self.daemons_survive()?;
        self.no_job_is_evicted()?;
        self.files_stay_apart()?;
        self.state_is_out_of_the_way()
    }

    fn pair(&self, name: &str) -> Option<(&Setting, &Setting)> {
        self.in_effect.get(name).zip(self.settings_after.get(name))
    }

    fn changes(&self, name: &str) -> bool {
        self.pair(name).is_some_and(|(now, after)| now.on_disk() != after.on_disk())
    }

    fn queue_stays(&self) -> Result<()> {
        for (now, after) in PLACEMENT.into_iter().filter_map(|name| self.pair(name)) {
            let name = &now.name;
            if let Some(why) = now.unresolved.as_ref().or(after.unresolved.as_ref()) {
                bail!(
                    "cannot tell whether {name} would stay as it is: {why}. Use `export`, and make this change by hand."
                );
            }
            let [from, to] = [now.on_disk(), after.on_disk()].map(|path| Path::new(path.unwrap_or("")));
            ensure!(from == to, "{name} would change from {} to {}. {HOW_TO_MOVE}", from.display(), to.display());
            ensure!(
                !now.is_pending(),
                "{name} is {} in the files ({}), but the schedd runs with {}. A reconfig would set that move going. Put the line back first.",
                from.display(),
                now.origin(),
                now.in_effect().unwrap_or("")
            );
            let lines =
                |setting: &Setting| setting.assignments.iter().map(|line| line.text.clone()).collect::<Vec<_>>();
            ensure!(
                *after.origin() != Origin::Environment || lines(now) == lines(after),
                "_CONDOR_{name} in this environment hides what the change would do to {name}. Unset that variable."
            );
        }
        let (open, configured) =
            (self.schedd.and_then(|schedd| schedd.open_queue_log.as_ref()), self.settings_after.queue_log());
        if let Some((open, configured)) =
            open.zip(errand::within(DISK_PATIENCE, move || configured.map(|log| resolve(&log))).flatten())
        {
            ensure!(
                *open == configured || *open == configured.with_added_extension("tmp"),
                "the schedd has {} open, but the config says {}, so its next restart loses the queue. Put that right first; see `condor-tune check`.",
                open.display(),
                configured.display()
            );
        }
        Ok(())
    }

    /// Other schedds of this host, and the job router, read the same file.
    fn other_queues_stay(&self) -> Result<()> {
        let prefixed = self
            .after
            .last_assignments()
            .into_iter()
            .chain(self.before.last_assignments())
            .filter_map(|line| line.name.split_once('.'));
        let placing = prefixed.filter(|(_, base)| {
            ["SPOOL", "JOB_QUEUE_LOG", "LOCAL_DIR"].iter().any(|name| name.eq_ignore_ascii_case(base))
        });
        let local_names: BTreeSet<String> =
            placing.map(|(prefix, _)| prefix.to_ascii_uppercase()).filter(|prefix| prefix != "SCHEDD").collect();
        let named = local_names.into_iter().map(|name| (name.clone(), Scope::schedd(Some(name))));
        let others = [
            ("the unnamed schedd".to_owned(), Scope::schedd(None)),
            ("the job router".to_owned(), Scope { subsystem: "JOB_ROUTER", local_name: None }),
        ];
        for (who, scope) in named.chain(others) {
            let site = &self.changer.site;
            let (before, after) = (site.read_as(scope.clone(), None)?, site.read_as(scope, self.pretend)?);
            for name in PLACEMENT {
                let [from, to] = [&before, &after].map(|config| config.likely(name).unwrap_or_default());
                ensure!(
                    Path::new(&from) == Path::new(&to),
                    "for {who}, {name} would change from {from} to {to}. {HOW_TO_MOVE}"
                );
            }
        }
        Ok(())
    }

    fn values_take_effect(&self, wanted: &BTreeMap<String, String>) -> Result<()> {
        for name in wanted.keys() {
            let Some((knob, after)) =
                knob::find(knob::base_name(name)).and_then(|knob| Some((knob, self.settings_after.get(&knob.name)?)))
            else {
                continue;
            };
            if let Some(why) = &after.unresolved {
                bail!("cannot tell what {name} would be: {why}. Give it a plain value.");
            }
            let winner = after.assignments.last();
            let is_ours = |line: &&crate::config::Assignment| {
                line.origin.file() == self.pretend.map(|(file, _)| file) && line.name == *name
            };
            ensure!(
                after.assignments.iter().any(|line| is_ours(&line)),
                "HTCondor would not read the managed file. See that LOCAL_CONFIG_DIR_EXCLUDE_REGEXP does not match its name."
            );
            let ours = Expander::hopeful(self.after).text(&wanted[name]).ok();
            if let Some(winner) = winner.filter(|winner| {
                !is_ours(winner) && !knob.same(ours.as_deref().filter(|text| !text.is_empty()), after.value.as_deref())
            }) {
                bail!(
                    "{name} would have no effect, since `{}` at {} beats it. Change or remove that line.",
                    winner.text,
                    winner.origin
                );
            }
        }
        Ok(())
    }

    /// Our reconfig makes the schedd read every line, not only ours.
    fn daemons_survive(&self) -> Result<()> {
        let changed_paths: Vec<&str> = knob::all()
            .iter()
            .filter(|knob| knob.kind.is_path() && self.changes(&knob.name))
            .map(|knob| knob.name.as_str())
            .collect();
        let must_look = !changed_paths.is_empty() && self.changer.mode != Mode::Rehearsal;
        let mut survey = if must_look { Survey::of(self.after, self.settings_after) } else { Survey::default() };
        survey.path_faults.retain(|(name, _)| changed_paths.contains(&name.as_str()));
        let subject = Subject::new(self.after, self.settings_after, &survey)?;
        let fatal = subject.fatal_values().into_iter().filter(|finding| finding.severity == Severity::Critical);
        match fatal
            .chain(subject.unusable_paths().into_iter().filter(|finding| finding.severity > Severity::Info))
            .next()
        {
            Some(Finding { summary, location, remedy, .. }) => {
                let place = location.map(|at| format!("{}:{}: ", at.file.display(), at.line)).unwrap_or_default();
                bail!("{place}{summary}. The schedd might not survive a reconfig. {}", remedy.action)
            }
            None => Ok(()),
        }
    }

    fn no_job_is_evicted(&self) -> Result<()> {
        const KNOB: &str = "MAX_JOBS_RUNNING";
        let (Some(schedd), Some((now, after))) = (self.schedd, self.pair(KNOB)) else { return Ok(()) };
        let (old_limit, new_limit) = (self.in_effect.number(KNOB), self.settings_after.number(KNOB));
        if now.in_effect() == after.on_disk() || old_limit.zip(new_limit).is_some_and(|(old, new)| new >= old) {
            return Ok(());
        }
        match schedd.running_jobs().zip(new_limit) {
            Some((running, limit)) if limit >= running => Ok(()),
            Some((running, limit)) => {
                bail!(
                    "{KNOB} would be {limit}, and {running} jobs are running: the schedd would evict the rest. Wait until fewer run, or choose a higher limit."
                )
            }
            None => bail!(
                "{KNOB} would change, and it cannot be told whether that evicts running jobs. Try again when the schedd answers, with a plain number."
            ),
        }
    }

    /// A second writer of the queue log, or of a config file, would ruin it.
    fn files_stay_apart(&self) -> Result<()> {
        let files = knob::all().iter().filter(|knob| knob.kind == Kind::File).map(|knob| knob.name.as_str()).chain([
            "SCHEDD_LOG",
            "SHADOW_LOG",
            "SCHEDD_ADDRESS_FILE",
        ]);
        let paths: Vec<_> = files
            .filter_map(|name| {
                Some((name, self.settings_after.path(name).filter(|path| path != Path::new("/dev/null"))?))
            })
            .collect();
        for (name, path) in paths.iter().filter(|(name, _)| self.changes(name)) {
            let real = resolve(path);
            if let Some((other, _)) = paths.iter().find(|(other, path)| other != name && resolve(path) == real) {
                bail!("{name} would be the same file as {other}. Choose another path.");
            }
            let in_config = self.after.folders.iter().any(|folder| real.parent() == Some(&resolve(folder)))
                || self.after.files.iter().any(|file| resolve(file) == real);
            ensure!(!in_config, "{name} would be read as config. Choose another path.");
        }
        Ok(())
    }

    fn state_is_out_of_the_way(&self) -> Result<()> {
        let (state_dir, spool) = (resolve(&self.changer.state_dir), self.settings_after.path("SPOOL"));
        let spool = errand::within(DISK_PATIENCE, move || spool.map(|spool| resolve(&spool))).flatten();
        let folders = self.after.folders.iter().map(|folder| (resolve(folder), "a config folder"));
        for (folder, what) in folders.chain(spool.map(|spool| (spool, "SPOOL, where condor_preen deletes it"))) {
            ensure!(
                !state_dir.starts_with(&folder),
                "the state folder {} is inside {what}. Give another --state-dir.",
                state_dir.display()
            );
        }
        Ok(())
    }
}
