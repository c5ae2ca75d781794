//! Writes a document as Markdown. A chart becomes a row that gives its peak.

use super::Document;
use super::chart::Chart;
use crate::ui::report::{Cell, Page, PageElement, Tone};

pub const START: &str = "<!-- A report by condor-tune -->\n";
/// The characters that start markup anywhere in a line, or a mention or a formula in a ticket.
const MARKUP_CHARACTERS: &str = r"\`*_[]<>&|~#$@!";

pub fn write(document: &Document) -> String {
    let mut blocks = vec![format!("# {}", escaped(&document.title))];
    blocks.extend(page(&document.introduction));
    for section in &document.sections {
        blocks.push(format!("## {}", section.heading));
        if section.charts.is_empty() {
            blocks.extend(page(&section.page));
        } else {
            blocks.extend(page(&peaks(&section.charts)));
        }
    }
    format!("{START}\n{}\n", blocks.join("\n\n"))
}

fn page(page: &Page) -> Vec<String> {
    let mut blocks = Vec::new();
    for element in page.elements() {
        blocks.push(match element {
            PageElement::Paragraph { lead, body } => paragraph(lead, body),
            PageElement::Verbatim(line) if line.text().is_empty() => continue,
            PageElement::Verbatim(line) => format!("    {}", line.text()),
            PageElement::Table { titles, rows } => table(titles, rows),
        });
    }
    blocks
}

fn paragraph(lead: &Cell, body: &Cell) -> String {
    let mut line = format!("{} {}", styled(lead), styled(body))
        .trim()
        .to_owned();

    // At the start of a line, these would make a list, a rule or a heading's underline.
    let digits = line.len()
        - line
            .trim_start_matches(|first: char| first.is_ascii_digit())
            .len();
    let markers: &[char] = if digits == 0 {
        &['-', '+', '=']
    } else {
        &['.', ')']
    };
    if line[digits..].starts_with(markers) {
        line.insert(digits, '\\');
    }
    line
}

fn table(titles: &[Cell], rows: &[Vec<Cell>]) -> String {
    let column_count = rows
        .iter()
        .map(Vec::len)
        .fold(titles.len().max(1), usize::max);
    let line = |cells: &[Cell]| {
        let mut texts: Vec<String> = cells.iter().map(styled).collect();
        texts.resize(column_count, String::new());
        format!("| {} |", texts.join(" | "))
    };

    let mut lines = vec![line(titles), format!("|{}", "---|".repeat(column_count))];
    lines.extend(rows.iter().map(|row| line(row)));
    lines.join("\n")
}

fn peaks(charts: &[Chart]) -> Page {
    let row = |chart: &Chart| {
        let peak = chart.peak()?;
        let name = if chart.legend.is_empty() {
            &chart.title
        } else {
            "busy time"
        };
        let texts = [
            name,
            &chart.unit.show(peak.total()),
            &chart.time_label(peak.range.start),
        ];
        Some(texts.map(Cell::from).to_vec())
    };
    Page::from_table(&["figure", "highest", "at"], charts.iter().filter_map(row))
}

fn styled(cell: &Cell) -> String {
    let text = escaped(cell.text().trim());
    if cell.tone() == Tone::Strong && !text.is_empty() {
        format!("**{text}**")
    } else {
        text
    }
}

fn escaped(text: &str) -> String {
    let mut result = String::new();
    for character in text.chars() {
        if MARKUP_CHARACTERS.contains(character) {
            result.push('\\');
        }
        result.push(character);
    }
    result
}
