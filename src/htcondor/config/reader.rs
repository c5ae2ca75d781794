//! Opening the files and templates of a config, within limits on their number and size.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::branches::Truth;
use super::problem::Mistake;
use super::unread::{UnreadKind, UnreadSource};
use super::{Config, Origin, Problem, ProblemKind, builtins, locate, markup, template};
use crate::os::units::MIB;
use crate::os::{files, text, units};

const MAX_FILE_BYTES: u64 = 16 * MIB;
/// The limit on the bytes read from files plus the bytes of the values built from them.
const MAX_TOTAL_BYTES: usize = 256 * MIB as usize;
/// The limit on the number of files and templates together.
const MAX_SOURCES: usize = 10_000;
const MAX_PROBLEMS_PER_KIND: usize = 200;
/// This is HTCondor's own limit.
const MAX_INCLUDE_DEPTH: usize = 20;

/// Files to read as if they had the given content. A file with `None` is read as if it did not
/// exist.
pub type FileOverrides<'a> = &'a [(&'a Path, Option<&'a str>)];

/// Where a statement is in the config, and whether HTCondor carries it out.
#[derive(Clone)]
pub struct Position {
    pub origin: Origin,
    /// Whether the conditions around the statement are met.
    pub is_active: Truth,
    /// How many files and templates the statement is inside of.
    pub depth: usize,
}

impl Position {
    /// Makes a position outside all files and conditions.
    pub fn top_level(origin: Origin) -> Self {
        Self {
            origin,
            is_active: Ok(true),
            depth: 0,
        }
    }
}

/// Whether HTCondor exits if it cannot read a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
}

/// A config that is being read. `request`, `sources`, `parser` and `execute` add methods to it.
///
/// A method fails only past one of condor-tune's limits, or without permission to read a required
/// file. A mistake in the config is recorded as a [`Problem`], and reading goes on.
pub struct Reader<'a> {
    pub config: Config,
    pub overrides: FileOverrides<'a>,
    source_count: usize,
    total_bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(config: Config, overrides: FileOverrides<'a>) -> Self {
        Self {
            config,
            overrides,
            source_count: 0,
            total_bytes: 0,
        }
    }

    /// Reads a file that the statement at `from` names, or records why it cannot be read. `path`
    /// may also be a command, which is never run.
    pub fn read_file(&mut self, path: &Path, presence: Presence, from: &Position) -> Result<()> {
        let name = path.to_string_lossy();
        if locate::is_command(&name) {
            self.skip_command(&name, from);
            return Ok(());
        }
        self.count_source(from)?;
        let path = &self.config.on_this_host(path);

        let overridden = self.overrides.iter().find(|(file, _)| *file == path);
        let bytes = match overridden {
            Some((_, Some(content))) => content.as_bytes().to_vec(),
            Some((_, None)) => return Ok(()),
            None => match files::read(path, MAX_FILE_BYTES) {
                Ok(bytes) => bytes,
                Err(error) => return self.handle_read_error(path, &error, presence, from),
            },
        };

        let file: Arc<Path> = path.as_path().into();
        let inside = Position {
            origin: Origin::whole_file(&file),
            is_active: from.is_active.clone(),
            depth: from.depth + 1,
        };
        self.config.files.push(file);
        self.count_bytes(bytes.len(), &inside)?;
        let content = String::from_utf8_lossy(&bytes);
        if *path == self.config.root {
            self.config.is_a_dump = markup::is_a_dump(&content);
        }
        self.report_template_markup(&content, &inside);
        self.parse(&content, &inside)
    }

    /// Records the first line of a file that shows it to be a template of Ansible or Puppet.
    fn report_template_markup(&mut self, content: &str, file: &Position) {
        for (number, line) in (1..).zip(content.lines()) {
            if let Some(language) = markup::template_language(line) {
                let at = Position::top_level(file.origin.with_lines(number, number));
                let mistake = Mistake::Unrendered { language };
                self.report(ProblemKind::Unrendered, mistake, line, &at);
                return;
            }
        }
    }

    /// Records that the file at `path` cannot be read, or fails if reading cannot go on without it.
    fn handle_read_error(
        &mut self,
        path: &Path,
        error: &io::Error,
        presence: Presence,
        from: &Position,
    ) -> Result<()> {
        let file = path.display();
        match (error.kind(), presence) {
            (io::ErrorKind::FileTooLarge, _) => {
                bail!("{file}: {error}. Check that it is a config file.")
            }
            (io::ErrorKind::PermissionDenied, Presence::Required) => {
                bail!(
                    "cannot read {file}: permission denied. Run as root, or make the file \
                     readable."
                )
            }
            (io::ErrorKind::PermissionDenied, Presence::Optional) => {
                self.config.add_unread(UnreadSource::new(
                    UnreadKind::PermissionDenied,
                    file.to_string(),
                    "only root may read it",
                ));
            }
            (_, Presence::Required) => {
                let mistake = Mistake::UnreadableFile(path, error);
                self.report(ProblemKind::Fatal, mistake, "", from);
            }
            (_, Presence::Optional) => {}
        }
        self.config.missing_files.push(path.to_owned());
        Ok(())
    }

    /// Reads the template `name`, written `CATEGORY:Name`. If HTCondor has no such template, that
    /// is a problem of the kind `if_missing`.
    pub fn use_template(
        &mut self,
        name: &str,
        arguments: &str,
        from: &Position,
        if_missing: ProblemKind,
    ) -> Result<()> {
        self.count_source(from)?;
        let text = match self.config.builtins.template(name) {
            Ok(Some(text)) => template::fill_arguments(&text, arguments),
            Ok(None) => {
                self.report(if_missing, Mistake::UnknownTemplate(name), "", from);
                return Ok(());
            }
            Err(error) => {
                let kind = match builtins::find_template(name) {
                    Some(known) => UnreadKind::KnownTemplate(known),
                    None => UnreadKind::UnknownTemplate(builtins::nearest_template(name)),
                };
                let statement = match arguments {
                    "" => format!("`use {name}`"),
                    _ => format!("`use {name}({arguments})`"),
                };
                let source = UnreadSource::new(kind, text::excerpt(&statement), error);
                self.config.add_unread(source.at(from.origin.clone()));
                return Ok(());
            }
        };

        let mut inside = from.clone();
        inside.depth += 1;
        // If templates are nested, the origin names the outermost: the one that the file uses.
        if let Origin::File { template, .. } = &mut inside.origin {
            template.get_or_insert_with(|| name.into());
        }
        self.parse(&text, &inside)
    }

    /// Records that the config runs `command` for its output, which is therefore not read.
    pub fn skip_command(&mut self, command: &str, from: &Position) {
        let source = UnreadSource::new(
            UnreadKind::NeedsTools,
            format!("the command `{}`", text::excerpt(command)),
            "it is not run",
        );
        self.config.add_unread(source.at(from.origin.clone()));
    }

    /// Records a problem with the statement `text`, unless it is not known whether HTCondor carries
    /// out that statement.
    pub fn report(&mut self, kind: ProblemKind, mistake: Mistake, text: &str, at: &Position) {
        let problems = &mut self.config.problems;
        let of_this_kind = problems.iter().filter(|problem| problem.kind == kind);
        if at.is_active.is_err() || of_this_kind.count() >= MAX_PROBLEMS_PER_KIND {
            return;
        }
        problems.push(Problem {
            kind,
            origin: at.origin.clone(),
            text: text::excerpt(text),
            message: mistake.message(),
            remedy: mistake.remedy(),
        });
    }

    /// Records that HTCondor rejects the line `text`. An invisible cause is named in place of
    /// `mistake`.
    pub fn reject_line(&mut self, mistake: Mistake, text: &str, at: &Position) {
        let mistake = mistake.or_invisible_cause(text);
        self.report(ProblemKind::Fatal, mistake, text, at);
    }

    /// Counts the bytes of a file or a value, and fails past the limit for the whole config.
    pub fn count_bytes(&mut self, bytes: usize, at: &Position) -> Result<()> {
        self.total_bytes += bytes;
        ensure!(
            self.total_bytes <= MAX_TOTAL_BYTES,
            "{}: the config's files and values come to more than {}. Look for a file or a value \
             that is repeated.",
            at.origin,
            units::bytes(MAX_TOTAL_BYTES as u64)
        );
        Ok(())
    }

    /// Counts one more file or template, and fails if there are too many or they nest too deeply.
    fn count_source(&mut self, from: &Position) -> Result<()> {
        self.source_count += 1;
        ensure!(
            from.depth < MAX_INCLUDE_DEPTH,
            "{}: includes nest {MAX_INCLUDE_DEPTH} deep here. Look for a loop of includes.",
            from.origin
        );
        ensure!(
            self.source_count <= MAX_SOURCES,
            "{}: the config has more than {MAX_SOURCES} sources. Look for a loop of includes.",
            from.origin
        );
        Ok(())
    }
}
