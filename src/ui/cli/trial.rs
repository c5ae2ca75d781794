use anyhow::Result;

use super::arguments::{self, Global};
use super::{Exit, context, output};
use crate::os::interrupt;
use crate::tune::change::Mode;
use crate::tune::trial::Trial;
use crate::ui::report;

pub fn run(global: &Global, arguments: &arguments::Trial) -> Result<Exit> {
    global.refuse_recording("trial")?;
    let load = |name: &String| {
        global
            .profile_store()
            .load(name, &arguments.set)?
            .complete()
    };
    let trial = Trial {
        profiles: arguments.profiles.iter().map(load).collect::<Result<_>>()?,
        job_logs: arguments
            .log_dir
            .as_ref()
            .or(global.settings.log_dir.as_ref())
            .map(|folder| context::checked_folder("--log-dir", folder))
            .transpose()?,
        dag: arguments.dag,
        length: arguments
            .duration
            .unwrap_or(crate::tune::trial::DEFAULT_LENGTH),
    };
    let (changer, _) = global.changer(Mode::Live)?;
    changer.site.tools()?;
    output::note(&trial.warning());
    interrupt::defer()?;
    let findings = trial.run(&changer, &output::progress());
    output::end_progress();
    let findings = findings?;
    global
        .report(&findings, &report::trial::page(&findings))
        .map(|()| Exit::Fine)
}
