//! Carrying out the statements of one file or template.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::ProblemKind::{self, Fatal, Misread, Remark};
use super::branches::{Branches, Keyword, Truth};
use super::expand::LONGEST_VALUE;
use super::lines::{Lines, trim};
use super::statement::{self, Statement};
use super::{
    Cause, Config, Expander, Origin, Pretend, Problem, Unread, Unresolved, condition, locate,
    template,
};
use crate::htcondor::release::Release;
use crate::os;
use crate::os::units::MIB;
use crate::os::{text, units};

const LARGEST_FILE: u64 = 16 * MIB;
/// Bytes read from files, plus bytes of values built from them.
const MAX_BYTES: usize = 256 * MIB as usize;
const MAX_SOURCES: usize = 10_000;
const MAX_PROBLEMS: usize = 200;
/// HTCondor's own limit.
const DEEPEST_INCLUDE: usize = 20;
const FIRST_WITH_APPEND: Release = Release(25, 11, 0);

/// Where a statement stands, and whether it counts.
#[derive(Clone)]
pub struct Place {
    pub origin: Origin,
    pub live: Truth,
    pub depth: usize,
}

impl Place {
    pub fn top(origin: Origin) -> Self {
        Self {
            origin,
            live: Ok(true),
            depth: 0,
        }
    }
}

pub struct Reader<'a> {
    pub config: Config,
    pub pretend: Pretend<'a>,
    sources: usize,
    bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(config: Config, pretend: Pretend<'a>) -> Self {
        Self {
            config,
            pretend,
            sources: 0,
            bytes: 0,
        }
    }

    /// Reads the file that `from` names, or notes that it cannot be read.
    pub fn read_source(&mut self, path: &Path, required: bool, from: &Place) -> Result<()> {
        if locate::is_command(&path.to_string_lossy()) {
            self.note_command(&path.to_string_lossy(), from);
            return Ok(());
        }
        self.enter(from)?;
        let shown = path.display();
        let content = match self
            .pretend
            .iter()
            .find(|(pretended, _)| *pretended == path)
        {
            Some((_, Some(content))) => Ok(content.as_bytes().to_vec()),
            Some((_, None)) => return Ok(()),
            None => os::files::read(path, LARGEST_FILE),
        };
        match content {
            Ok(bytes) => {
                let file: Arc<Path> = path.into();
                self.config.files.push(file.clone());
                let inside = Place {
                    origin: Origin::at(&file, 0),
                    live: from.live.clone(),
                    depth: from.depth + 1,
                };
                self.spend(bytes.len(), &inside)?;
                return self.run(&String::from_utf8_lossy(&bytes), &inside);
            }
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                bail!("{shown}: {error}. Is it a config file?")
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && required => {
                bail!("cannot read {shown}: permission denied. Run as root, or make it readable.")
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.config.note_unread(
                    Unread::Forbidden,
                    format!("{shown}, which only root may read"),
                );
            }
            Err(error) if required => {
                self.report(
                    Fatal,
                    from,
                    "",
                    format!("cannot read {shown}: {error}"),
                    "Restore the file, or stop naming it.",
                );
            }
            Err(_) => {}
        }
        self.config.absent.push(path.to_owned());
        Ok(())
    }

    /// `if_missing` is what an unknown template amounts to.
    pub fn use_template(
        &mut self,
        name: &str,
        arguments: &str,
        from: &Place,
        if_missing: ProblemKind,
    ) -> Result<()> {
        self.enter(from)?;
        let text = match self.config.builtins.template(name) {
            Ok(Some(text)) => template::fill(&text, arguments),
            Ok(None) => {
                let message = format!("this HTCondor has no template {}", text::excerpt(name));
                self.report(
                    if_missing,
                    from,
                    "",
                    message,
                    "`condor_config_val use CATEGORY` lists those that it has.",
                );
                return Ok(());
            }
            Err(why) => {
                self.config.note_unread(
                    Unread::Template,
                    format!("the `use` at {}: {why}", from.origin),
                );
                return Ok(());
            }
        };
        let mut inside = Place {
            depth: from.depth + 1,
            ..from.clone()
        };
        if let Origin::File { template, .. } = &mut inside.origin {
            template.get_or_insert_with(|| name.into());
        }
        self.run(&text, &inside)
    }

    /// A problem in lines that may not count is none that we can vouch for.
    pub fn report(
        &mut self,
        kind: ProblemKind,
        place: &Place,
        text: &str,
        message: String,
        remedy: &'static str,
    ) {
        let of_this_kind = self
            .config
            .problems
            .iter()
            .filter(|problem| problem.kind == kind)
            .count();
        if place.live.is_ok() && of_this_kind < MAX_PROBLEMS {
            let text = text::excerpt(text);
            self.config.problems.push(Problem {
                kind,
                origin: place.origin.clone(),
                text,
                message,
                remedy,
            });
        }
    }

    fn enter(&mut self, from: &Place) -> Result<()> {
        self.sources += 1;
        if from.depth >= DEEPEST_INCLUDE {
            bail!(
                "{}: includes nest {DEEPEST_INCLUDE} deep here. Look for a loop of includes.",
                from.origin
            );
        }
        if self.sources > MAX_SOURCES {
            bail!(
                "{}: the config has more than {MAX_SOURCES} sources. Look for a loop of includes.",
                from.origin
            );
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize, place: &Place) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            let limit = units::bytes(MAX_BYTES as u64);
            bail!(
                "{}: the config's files and values come to more than {limit}. Look for one that \
                 repeats.",
                place.origin
            );
        }
        Ok(())
    }

    fn note_command(&mut self, command: &str, from: &Place) {
        let reason = format!(
            "the command `{}` at {}, which is not run",
            text::excerpt(command),
            from.origin
        );
        self.config.note_unread(Unread::Source, reason);
    }

    fn run(&mut self, source: &str, inside: &Place) -> Result<()> {
        // All lines of a template count as the `use` line.
        let place_at = |first_line, line, live: &Truth| {
            let origin = match &inside.origin {
                Origin::File {
                    file,
                    line: 0,
                    template: None,
                    ..
                } => Origin::File {
                    file: file.clone(),
                    first_line,
                    line,
                    template: None,
                },
                other => other.clone(),
            };
            Place {
                origin,
                live: live.clone(),
                depth: inside.depth,
            }
        };
        let mut lines = Lines::new(source);
        let mut branches = Branches::new(inside.live.clone());
        let mut colon_is = Misread;
        while let Some(line) = lines.next() {
            if trim(&line.text).contains('\r') {
                let message =
                    "a carriage return alone does not end a line, so all this is one".to_owned();
                let place = place_at(line.first, line.last, branches.live());
                self.report(
                    Misread,
                    &place,
                    &line.text,
                    message,
                    "Save the file with Unix line ends.",
                );
            }
            if is_blank_or_comment(&line.text) {
                match line
                    .text
                    .get(..5)
                    .filter(|start| start.eq_ignore_ascii_case("#opt:"))
                    .map(|_| &line.text[5..])
                {
                    Some(option) if option.eq_ignore_ascii_case("oldcomment") => {
                        lines.old_comments = true
                    }
                    Some(option) if option.eq_ignore_ascii_case("newcomment") => {
                        lines.old_comments = false
                    }
                    Some(option) if option.eq_ignore_ascii_case("strict") => colon_is = Fatal,
                    _ => {}
                }
                continue;
            }
            let place = place_at(line.first, line.last, branches.live());
            let hidden_from_old_releases =
                branches.unclosed().is_some() || line.text.starts_with(":if ");
            let text = line
                .text
                .strip_prefix(':')
                .filter(|_| hidden_from_old_releases)
                .unwrap_or(&line.text);
            if let Some(keyword) = Keyword::parse(text) {
                self.branch(
                    &mut branches,
                    &keyword,
                    text,
                    line.first,
                    &Place {
                        live: inside.live.clone(),
                        ..place
                    },
                )?;
                continue;
            }
            if place.live == Ok(false) {
                continue;
            }
            if line.took_from_comment {
                let message =
                    "a comment ends this continued line, so its last character joins the value"
                        .to_owned();
                self.report(
                    Misread,
                    &place,
                    text,
                    message,
                    "Move the comment, or end it with a backslash.",
                );
            }
            match statement::parse(text, self.config.release() >= FIRST_WITH_APPEND)
                .filter(|_| !text.contains('\0'))
            {
                Some(Statement::Block { name, tag }) => match read_block(&mut lines, tag) {
                    Some((value, last)) => {
                        let text = format!("{text}\n{value}\n@{tag}");
                        self.assign(
                            name,
                            &value,
                            &text,
                            &place_at(line.first, last, &place.live),
                        )?;
                    }
                    None => self.report(
                        Fatal,
                        &place,
                        text,
                        "this block never ends".to_owned(),
                        "Close it with `@` and its tag.",
                    ),
                },
                Some(statement) => self.carry_out(statement, text, &place, colon_is)?,
                None => self.reject(text, &place, "this line has no `=`".to_owned()),
            }
        }
        if let Some(line) = branches.unclosed() {
            let place = place_at(line, line, &inside.live);
            self.report(
                Fatal,
                &place,
                "",
                "this `if` is never closed".to_owned(),
                "Add an `endif` in the same file.",
            );
        }
        Ok(())
    }

    fn branch(
        &mut self,
        branches: &mut Branches,
        keyword: &Keyword,
        text: &str,
        line: usize,
        place: &Place,
    ) -> Result<()> {
        self.config.directives.push(text.to_owned());
        let mut failure = None;
        let followed = branches.follow(keyword, line, |condition| {
            match condition::test(&self.config, condition) {
                Err(why) if why.cause == Cause::Unknown => Err(Unresolved::unknown(format!(
                    "it depends on the condition at {}: {}",
                    place.origin,
                    text::excerpt(&why.reason)
                ))),
                tested => tested.or_else(|why| {
                    failure = Some(why);
                    Ok(false)
                }),
            }
        });
        match failure {
            Some(why) if why.cause == Cause::Runaway => bail!("{}: {why}", place.origin),
            Some(why) => self.report(
                Fatal,
                place,
                text,
                why.reason,
                "Put the test in a macro: `if $INT(TEST)`.",
            ),
            None => {}
        }
        if let Err(message) = followed {
            self.report(
                Fatal,
                place,
                text,
                message,
                "Match each `if` with one `endif`.",
            );
        }
        Ok(())
    }

    fn carry_out(
        &mut self,
        statement: Statement,
        text: &str,
        place: &Place,
        colon_is: ProblemKind,
    ) -> Result<()> {
        match statement {
            Statement::Assign {
                name,
                ignored,
                value,
            } => {
                if ignored.starts_with('+') {
                    let message = format!(
                        "before {FIRST_WITH_APPEND} `+=` replaces the value, and adds nothing to \
                         it"
                    );
                    self.report(
                        Misread,
                        place,
                        text,
                        message,
                        "Write `NAME = $(NAME) more`.",
                    );
                } else if !ignored.is_empty() {
                    let message = format!(
                        "this sets {}: the words up to the `=` are ignored",
                        text::excerpt(name)
                    );
                    self.report(
                        Misread,
                        place,
                        text,
                        message,
                        "Leave one name before the `=`.",
                    );
                }
                self.assign(name, value, text, place)?;
            }
            Statement::ColonAssign { name, value } => {
                self.report(
                    colon_is,
                    place,
                    text,
                    "assigning with `:` is obsolete".to_owned(),
                    "Use `=`.",
                );
                self.assign(name, value, text, place)?;
            }
            Statement::Append {
                name,
                separator,
                value,
            } => {
                let Some(name) = self.expand_now(name, text, place)? else {
                    return Ok(());
                };
                let earlier = self
                    .config
                    .builtins
                    .known_release()
                    .and_then(|_| Expander::new(&self.config).raw(&name));
                match earlier.map(|raw| {
                    raw.filter(|raw| !raw.is_empty())
                        .map(|raw| format!("{raw}{separator}{value}"))
                }) {
                    Ok(joined) => {
                        self.assign(&name, joined.as_deref().unwrap_or(value), text, place)?
                    }
                    Err(why) => self.assign(
                        &name,
                        value,
                        text,
                        &Place {
                            live: Err(why),
                            ..place.clone()
                        },
                    )?,
                }
            }
            Statement::Include { options, target } => self.include(options, target, text, place)?,
            Statement::Use {
                category,
                templates,
            } => {
                let Some(category) = self.expand_now(category, text, place)? else {
                    return Ok(());
                };
                for (name, arguments) in template::split(templates) {
                    self.use_template(&format!("{category}:{name}"), arguments, place, Fatal)?;
                }
            }
            Statement::Error(message) | Statement::Warning(message) => {
                let kind = if matches!(statement, Statement::Error(_)) {
                    Fatal
                } else {
                    Remark
                };
                let message = Expander::new(&self.config)
                    .text(message)
                    .unwrap_or_else(|_| message.to_owned());
                self.report(
                    kind,
                    place,
                    text,
                    format!("the config says \"{}\"", text::excerpt(&message)),
                    "See to that.",
                );
            }
            Statement::Section | Statement::Block { .. } => {}
        }
        Ok(())
    }

    fn include(&mut self, options: &str, target: &str, text: &str, place: &Place) -> Result<()> {
        self.config.directives.push(text.to_owned());
        let options: Vec<&str> = options.split_ascii_whitespace().collect();
        let (required, options) = match options.as_slice() {
            ["ifexist" | "ifexists", rest @ ..] => (false, rest),
            all => (true, all),
        };
        let file = match options {
            [] => self.expand_now(target, text, place)?,
            ["command" | "output", "into", cache] => match self.expand_now(cache, text, place)? {
                Some(cache) if !Path::new(&*cache).exists() => {
                    self.note_command(target, place);
                    None
                }
                cache => cache,
            },
            ["command" | "output", ..] => {
                self.note_command(target, place);
                None
            }
            _ => {
                let remedy =
                    "Only `ifexist`, `command` and `command into FILE` can stand before the colon.";
                self.report(
                    Fatal,
                    place,
                    text,
                    "this include has an unknown option".to_owned(),
                    remedy,
                );
                None
            }
        };
        file.map_or(Ok(()), |file| {
            self.read_source(Path::new(&*file), required, place)
        })
    }

    /// Names and include targets are expanded as they are read. If that fails, anything may have
    /// been set.
    fn expand_now<'t>(
        &mut self,
        part: &'t str,
        text: &str,
        place: &Place,
    ) -> Result<Option<Cow<'t, str>>> {
        if !part.contains('$') {
            return Ok(Some(part.into()));
        }
        match Expander::new(&self.config).text(part) {
            Ok(expanded) => return Ok(Some(expanded.into())),
            Err(why) => match why.cause {
                Cause::Runaway => bail!("{}: {why}", place.origin),
                Cause::Invalid => {
                    self.report(Fatal, place, text, why.reason, "Correct that macro.")
                }
                Cause::Unknown => self.config.note_unread(
                    Unread::Source,
                    format!(
                        "the statement at {}: {}",
                        place.origin,
                        text::excerpt(&why.reason)
                    ),
                ),
            },
        }
        Ok(None)
    }

    fn assign(&mut self, name: &str, value: &str, text: &str, place: &Place) -> Result<()> {
        let Some(name) = self.expand_now(name, text, place)? else {
            return Ok(());
        };
        if !statement::is_name(&name) {
            self.reject(
                text,
                place,
                format!("\"{}\" is not a valid name", text::excerpt(&name)),
            );
            return Ok(());
        }
        if value.len() > LONGEST_VALUE {
            bail!(
                "{}: {name} is longer than {}. Shorten it.",
                place.origin,
                units::bytes(LONGEST_VALUE as u64)
            );
        }
        let raw = place
            .live
            .clone()
            .and_then(|_| Expander::new(&self.config).own_references(&name, value));
        match &raw {
            Err(why) if why.cause == Cause::Runaway => bail!("{}: {name}: {why}", place.origin),
            built => self.spend(built.as_ref().map_or(0, String::len), place)?,
        }
        let raw = raw.map(|raw| self.config.spelt_as_default(&name, raw));
        self.config.assign(&name, text, raw, place.origin.clone());
        Ok(())
    }

    /// Names the invisible cause of a bad line where there is one.
    fn reject(&mut self, text: &str, place: &Place, message: String) {
        let (message, remedy) = if text.starts_with('\u{feff}') {
            (
                "HTCondor takes the file's byte-order mark for text".to_owned(),
                "Save it as UTF-8 without the mark.",
            )
        } else if text.contains('\0') {
            (
                "this line holds NUL bytes, as UTF-16 and binary files do".to_owned(),
                "Save it as UTF-8, or move it away.",
            )
        } else if text.starts_with([' ', '\t']) {
            (
                "an indented last line needs a newline after it".to_owned(),
                "End the file with a newline.",
            )
        } else {
            (message, "Write `NAME = value`, or start the line with `#`.")
        };
        self.report(Fatal, place, text, message, remedy);
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    line.starts_with('#') || trim(line).is_empty()
}

/// The lines up to `@tag`, and the number of that last line.
fn read_block(lines: &mut Lines, tag: &str) -> Option<(String, usize)> {
    let mut kept = Vec::new();
    for line in lines.filter(|line| !is_blank_or_comment(&line.text)) {
        if line.text.strip_prefix('@') == Some(tag) {
            return Some((kept.join("\n"), line.last));
        }
        kept.push(line.text);
    }
    None
}
