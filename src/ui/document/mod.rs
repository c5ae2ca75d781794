//! Documents to attach to a ticket, as HTML or as Markdown.
//!
//! `contents` fills a [`Document`] with the same pages that the commands print, and with a few of
//! `chart`'s charts. `html` and `markdown` write it, and make sure that users' text stays text.

mod chart;
pub mod contents;
mod html;
mod markdown;

use chart::Chart;

use crate::ui::report::Page;

/// The formats that a document can be written in.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum DocumentFormat {
    #[default]
    Html,
    Markdown,
}

/// A title, and sections of text and charts.
pub struct Document {
    title: String,
    /// What stands between the title and the first heading.
    introduction: Page,
    sections: Vec<Section>,
}

struct Section {
    heading: &'static str,
    page: Page,
    charts: Vec<Chart>,
}

impl Document {
    fn new(title: &str, introduction: Page) -> Self {
        Self {
            title: crate::os::text::printable(title).into_owned(),
            introduction,
            sections: Vec::new(),
        }
    }

    fn add(&mut self, heading: &'static str, page: Page) {
        self.add_with_charts(heading, page, Vec::new());
    }

    fn add_with_charts(&mut self, heading: &'static str, page: Page, charts: Vec<Chart>) {
        self.sections.push(Section {
            heading,
            page,
            charts,
        });
    }

    pub fn write(&self, format: DocumentFormat) -> String {
        match format {
            DocumentFormat::Html => html::write(self),
            DocumentFormat::Markdown => markdown::write(self),
        }
    }
}

/// Whether `content` starts like a document that condor-tune has written.
pub fn is_ours(content: &[u8]) -> bool {
    content.starts_with(html::START.as_bytes()) || content.starts_with(markdown::START.as_bytes())
}
