//! `man` and `completions`: the man page and the shell completions, made from the definition of the
//! arguments.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::arguments::{Cli, EXIT_STATUSES};
use super::{Exit, output};

/// The last sections of the man page, in roff.
const CLOSING_SECTIONS: &str = r#".SH FILES
.TP
/etc/condor\-tune/settings.toml
The optional settings of condor\-tune itself.
.TP
/var/lib/condor\-tune
The history of changes, and the journal of a change that is under way.
.TP
zz\-condor\-tune.conf
The only config file that condor\-tune writes. It is in the last directory of LOCAL_CONFIG_DIR.
.SH "SEE ALSO"
The manual in /usr/share/doc/condor\-tune/docs.
"#;

/// Runs `completions`.
pub fn print_completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "condor-tune", &mut script);
    output::raw(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}

/// Runs `man`.
pub fn print_man_page() -> Result<Exit> {
    let mut page = Vec::new();
    write_man_page(&mut page)?;
    output::raw(&String::from_utf8_lossy(&page))?;
    Ok(Exit::Success)
}

/// Writes one man page for all commands, in roff.
fn write_man_page(page: &mut impl Write) -> io::Result<()> {
    let program = Cli::command().disable_help_subcommand(true);
    let man = Man::new(program.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_description_section(page)?;
    man.render_options_section(page)?;

    writeln!(page, ".SH COMMANDS")?;
    for command in program.get_subcommands() {
        write_command(page, command, command.get_name())?;
    }

    writeln!(page, ".SH \"EXIT STATUS\"")?;
    for (status, meaning) in EXIT_STATUSES {
        writeln!(page, ".TP\n{status}\n{meaning}")?;
    }
    write!(page, "{CLOSING_SECTIONS}")
}

/// Writes a subsection for `command`, and one for each of its subcommands. `full_name` is what the
/// user types, such as "probe disk".
fn write_command(page: &mut impl Write, command: &Command, full_name: &str) -> io::Result<()> {
    writeln!(page, ".SS \"{full_name}\"")?;
    writeln!(page, "{}.", command.get_about().unwrap_or_default())?;

    let mut options = Vec::new();
    Man::new(command.clone().disable_help_flag(true)).render_options_section(&mut options)?;
    for line in String::from_utf8_lossy(&options).lines() {
        // The heading of the options would end the COMMANDS section.
        if !line.starts_with(".SH") {
            writeln!(page, "{line}")?;
        }
    }

    for subcommand in command.get_subcommands() {
        let full_name = format!("{full_name} {}", subcommand.get_name());
        write_command(page, subcommand, &full_name)?;
    }
    Ok(())
}
