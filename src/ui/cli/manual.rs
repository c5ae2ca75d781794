//! The man page, made from the arguments.

use std::io;

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::arguments::Arguments;

const ENDING: &str = "\
.SH FILES
.TP
/etc/condor\\-tune/settings.toml
Optional settings.
.TP
/var/lib/condor\\-tune
The history of changes, and the journal of one that is under way.
.TP
zz\\-condor\\-tune.conf
The one config file that is written, in the last folder of LOCAL_CONFIG_DIR.
.SH \"SEE ALSO\"
The manual in /usr/share/doc/condor\\-tune/docs.
";

pub fn render() -> io::Result<String> {
    let (program, mut page) = (
        Arguments::command().disable_help_subcommand(true),
        Vec::new(),
    );
    let man = Man::new(program.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut text = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    for command in program.get_subcommands() {
        text += &section(command, "")?;
    }
    let exit_status = super::arguments::EXIT_STATUS.trim_start_matches("Exit status: ");
    Ok(format!(
        "{text}.SH \"EXIT STATUS\"\n{exit_status}\n{ENDING}"
    ))
}

fn section(command: &Command, parent: &str) -> io::Result<String> {
    let name = format!("{parent}{}", command.get_name());
    let mut options = Vec::new();
    Man::new(command.clone().disable_help_flag(true)).render_options_section(&mut options)?;
    let options = String::from_utf8_lossy(&options);
    let options: String = options
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(".SH"))
        .collect();
    let own = format!(
        ".SS \"{name}\"\n{}.\n{options}",
        command.get_about().unwrap_or_default()
    );
    command.get_subcommands().try_fold(own, |text, below| {
        Ok(text + &section(below, &format!("{name} "))?)
    })
}
