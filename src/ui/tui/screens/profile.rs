//! The knobs of one of the site's own profiles, which can be edited in its file.

use ratatui::layout::Rect;

use super::{Content, Screen};
use crate::htcondor::knob;
use crate::tune::profile::ProfileEdit;
use crate::ui::report::Page;
use crate::ui::report::explain::Topic;
use crate::ui::tui::action::{Action, Binding, EditTarget};
use crate::ui::tui::model::Model;
use crate::ui::tui::table::{Row, Selection, Table};

pub struct OwnProfile {
    pub name: String,
}

impl Screen for OwnProfile {
    fn content<'a>(&'a self, model: &'a Model, _body: Rect) -> Content<'a> {
        let mut profiles = model.options.profiles.iter();
        let Some(profile) = profiles.find(|profile| profile.name == self.name) else {
            return Content::Message(Page::from_text(
                "This profile is gone. Press esc to go back.",
            ));
        };

        let mut table = Table::new("Knobs", &["knob", "value"], "The profile sets no knob.");
        for (name, value) in profile.knobs.iter().chain(&profile.extra) {
            let fields = vec![name.into(), value.into()];
            table
                .rows
                .push(Row::new(name, fields, || self.selection(name, value)));
        }

        let mut screen = Selection {
            profile: Some(profile.clone()),
            ..Selection::default()
        };
        let staged = model.staged.merged().profile;
        let values: Vec<_> = staged.knobs.into_iter().chain(staged.extra).collect();
        if !values.is_empty() {
            let add = Binding::key(
                'A',
                self.edit(ProfileEdit::Set(values.into_iter().collect())),
            );
            screen.keys.push(
                add.footer("add staged")
                    .help("Save the staged values in this profile"),
            );
        }
        Content::Lists {
            charts: Vec::new(),
            tables: vec![table],
            screen,
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "The list has the profile's own knobs, and those of the profile that it extends. An edit \
             is saved in the profile's file, which keeps its `extends` and its comments. The schedd's \
             config stays as it is. To add a knob, stage a value on the Config screen, and press A here.",
        )
    }

    fn name(&self) -> String {
        self.name.clone()
    }
}

impl OwnProfile {
    fn edit(&self, edit: ProfileEdit) -> Action {
        Action::EditProfile(self.name.clone(), edit)
    }

    fn selection(&self, name: &str, value: &str) -> Selection {
        let mut selection = Selection::default();
        if let Some(knob) = knob::find(knob::base_name(name)) {
            selection.detail = Topic::Knob(knob).page();
            let edit = Binding::enter(Action::EditKnob {
                name: name.to_owned(),
                value: value.to_owned(),
                target: EditTarget::Profile(self.name.clone()),
            });
            selection.keys.push(
                edit.footer("edit")
                    .help("Type a new value, and save it in the profile"),
            );
        }
        let remove = Binding::key('x', self.edit(ProfileEdit::Remove(name.to_owned())));
        selection.keys.push(
            remove
                .footer("remove")
                .help("Remove the knob from the profile (asks first)"),
        );
        selection
    }
}
