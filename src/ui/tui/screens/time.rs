//! Where the schedd's time goes: all of it, or that of one cause, user, mount or incident.

use ratatui::layout::Rect;

use super::parts::{self, Glyphs, number_field, why_empty};
use super::{Content, Screen, users};
use crate::htcondor::handler;
use crate::measure::metrics::{
    BudgetBasis, Metrics, Quality, WaitShare, WaitShares, catalogue, totals_by_key,
};
use crate::measure::sample::{Cause, Class, Wait};
use crate::os::units;
use crate::os::units::Unit;
use crate::ui::report::explain::{self, Topic};
use crate::ui::report::time::MIN_SHARE;
use crate::ui::report::{self, Page, Tone, incidents};
use crate::ui::tui::action::{Action, Binding, Place, Scope};
use crate::ui::tui::model::Model;
use crate::ui::tui::model::series::Series;
use crate::ui::tui::panel::{Panel, WindowSize};
use crate::ui::tui::table::{Field, Row, Selection, Table};

/// The length of each list in the detail.
const MAX_ROWS: usize = 8;

pub struct Time {
    /// `None` on the screen of the Time tab.
    pub scope: Option<Scope>,
}

impl Screen for Time {
    fn content<'a>(&'a self, model: &'a Model, body: Rect) -> Content<'a> {
        let Some(metrics) = model.metrics() else {
            return parts::no_figures(model);
        };
        let lists = Lists {
            model,
            metrics,
            scope: self.scope.as_ref(),
            glyphs: Glyphs {
                model,
                size: WindowSize::of(body),
            },
        };

        let (series, tables) = match &self.scope {
            None => (Series::Budget, lists.all()),
            Some(Scope::Incident) => (
                Series::Budget,
                vec![lists.users(), lists.mounts(), lists.files(), lists.causes()],
            ),
            Some(Scope::Cause(cause)) => (
                Series::Cause(*cause),
                vec![lists.mounts(), lists.users(), lists.files()],
            ),
            Some(Scope::User(user)) => (
                Series::User(user.clone()),
                vec![lists.files(), lists.mounts(), lists.causes()],
            ),
            Some(Scope::Mount(mount)) => (
                Series::Mount(mount.clone()),
                vec![lists.users(), lists.files(), lists.causes()],
            ),
        };
        Content::Lists {
            charts: vec![Panel::Chart(series)],
            tables,
            screen: lists.about_the_scope().into(),
        }
    }

    fn help(&self) -> Page {
        Page::from_text(
            "The schedd has one thread, so everything waits while the schedd waits. Causes splits \
             all of the schedd's time, and the verdict comes from that. Users, Mounts and Files \
             split the same waits in other ways. Enter goes into a row, and esc comes back. A \
             user's commands and the handlers are counted by the schedd itself, and overlap with \
             the waits. Figures has every metric, with its source and quality.",
        )
    }

    fn name(&self) -> String {
        match &self.scope {
            None | Some(Scope::Incident) => "incident".to_owned(),
            Some(Scope::Cause(cause)) => cause.label().to_owned(),
            Some(Scope::User(name) | Scope::Mount(name)) => name.clone(),
        }
    }
}

/// Makes the lists for one scope.
#[derive(Clone, Copy)]
struct Lists<'a> {
    model: &'a Model,
    metrics: &'a Metrics,
    scope: Option<&'a Scope>,
    glyphs: Glyphs<'a>,
}

impl<'a> Lists<'a> {
    fn all(self) -> Vec<Table<'a>> {
        vec![
            self.causes(),
            self.users(),
            self.mounts(),
            self.files(),
            self.handlers(),
            self.figures(),
        ]
    }

    fn is_about_all_waits(self) -> bool {
        matches!(self.scope, None | Some(Scope::Incident))
    }

    fn waits(self) -> impl Iterator<Item = &'a WaitShare> {
        let busy = self.metrics.waits.iter().flat_map(WaitShares::busy);
        busy.filter(move |entry| is_in(self.scope, &entry.wait))
    }

    /// Makes the fields for a share: its figure, a gauge, and how it has moved. The series are those
    /// of all waits, so a narrower scope has no sparkline.
    fn share_fields(self, series: &Series, share: f64) -> [Field; 3] {
        let sparkline = if self.is_about_all_waits() {
            self.glyphs.sparkline(series)
        } else {
            "".into()
        };
        [
            number_field(Some(share), Unit::Ratio),
            self.glyphs.gauge(series, Some(share)),
            sparkline,
        ]
    }

    fn causes(self) -> Table<'a> {
        let if_empty = why_empty(&self.metrics.waits, "The schedd was idle in every sample.");
        let mut table = Table::new("Causes", &["cause", "time", "", "", "most of it"], if_empty);
        if self.metrics.budget.basis == BudgetBasis::Nothing {
            return table;
        }

        let mut shares = totals_by_key(self.waits(), |wait| Some(wait.cause()));
        let parts = self.metrics.budget.parts();
        if self.is_about_all_waits() {
            shares = parts.iter().map(|part| (part.cause, part.share)).collect();
        }
        shares.retain(|(cause, share)| *cause != Cause::Idle && *share >= MIN_SHARE);

        for (cause, share) in shares {
            let mut fields = vec![cause.label().into()];
            fields.extend(self.share_fields(&Series::Cause(cause), share));
            if parts
                .iter()
                .any(|part| part.cause == cause && part.quality == Quality::Estimated)
            {
                fields[1] = Field::figure(format!("~{}", units::percent(share)), share);
            }
            fields.push(parts::path_field(&self.most_of(cause)));
            table.rows.push(Row::new(cause.label(), fields, move || {
                self.cause_selection(cause)
            }));
        }
        table
    }

    /// Names the file or the client that has most of a cause's time.
    fn most_of(self, cause: Cause) -> String {
        match &self.metrics.waits {
            Ok(waits) if self.is_about_all_waits() => {
                report::time::costliest_file_or_client(waits, cause)
            }
            Err(reason) if cause == Cause::Unexplained => reason.clone(),
            _ => String::new(),
        }
    }

    fn cause_selection(self, cause: Cause) -> Selection {
        let share = units::percent(self.metrics.budget.share(cause));
        let sentence = format!(
            "The schedd spends {share} of its time {}.",
            cause.activity()
        );
        let open = Binding::enter(Action::Open(Place::Waits(Scope::Cause(cause))));
        Selection {
            detail: Page::from_text(Tone::Strong.cell(sentence)),
            keys: vec![
                open.footer("open")
                    .help("Show this cause's mounts, users and files"),
            ],
            profile: None,
            series: Some(Series::Cause(cause)),
        }
    }

    fn users(self) -> Table<'a> {
        let if_empty = why_empty(&self.metrics.waits, "No user has a share in this.");
        let titles = ["user", "waits", "", "", "commands", "submit", "jobs"];
        let mut table = Table::new("Users", &titles, if_empty);
        let in_scope = totals_by_key(self.waits(), |wait| wait.owner.as_deref());

        for mut cost in users::costs(self.metrics) {
            if !self.is_about_all_waits() {
                let Some((_, share)) = in_scope.iter().find(|(user, _)| *user == cost.name) else {
                    continue;
                };
                cost.waits = Some(*share);
            }
            let series = Series::User(cost.name.clone());
            let mut fields = vec![cost.name.as_str().into()];
            match cost.waits {
                Some(share) => fields.extend(self.share_fields(&series, share)),
                None => fields.extend([number_field(None, Unit::Ratio), "".into(), "".into()]),
            }
            fields.push(number_field(cost.commands, Unit::Ratio));
            fields.push(number_field(
                cost.submits.map(|runs| runs.p50),
                Unit::Seconds,
            ));
            fields.push(number_field(cost.jobs, Unit::Count));

            let user = cost.name.clone();
            let select = move || users::selection(self.model, &user, series.clone());
            table.rows.push(Row::new(cost.name, fields, select));
        }
        table
    }

    fn mounts(self) -> Table<'a> {
        let if_empty = why_empty(&self.metrics.waits, "No wait for a file was seen.");
        let mut table = Table::new("Mounts", &["mount", "time", "", ""], if_empty);
        for (mount, share) in totals_by_key(self.waits(), |wait| wait.mount.as_deref()) {
            let mut fields = vec![mount.into()];
            fields.extend(self.share_fields(&Series::Mount(mount.to_owned()), share));
            table.rows.push(Row::new(mount, fields, move || {
                let open =
                    Binding::enter(Action::Open(Place::Waits(Scope::Mount(mount.to_owned()))));
                Selection {
                    detail: self.about_a_mount(mount),
                    keys: vec![
                        open.footer("open")
                            .help("Show this mount's users and files"),
                    ],
                    profile: None,
                    series: Some(Series::Mount(mount.to_owned())),
                }
            }));
        }
        table
    }

    fn about_a_mount(self, mount_point: &str) -> Page {
        let waits = self.metrics.waits.as_ref().ok();
        match waits.and_then(|waits| waits.mount(mount_point)) {
            Some(mount) => Page::from_text(format!("{} is {}.", mount.label(), mount.source)),
            None => Page::from_text(mount_point),
        }
    }

    fn files(self) -> Table<'a> {
        let if_empty = why_empty(
            &self.metrics.waits,
            "No wait for a file or a client was seen.",
        );
        let mut table = Table::new(
            "Files",
            &["file or client", "time", "call", "user"],
            if_empty,
        );
        for entry in self.waits().filter(|entry| entry.wait.class != Class::Cpu) {
            let wait = &entry.wait;
            let names: Vec<&str> = wait
                .peer
                .iter()
                .chain(&wait.path)
                .map(String::as_str)
                .collect();
            let name = if names.is_empty() {
                format!("({})", wait.cause().label())
            } else {
                names.join(" ")
            };
            let fields = vec![
                name.as_str().into(),
                number_field(Some(entry.share), Unit::Ratio),
                wait.call.to_string().into(),
                wait.owner.as_deref().unwrap_or("").into(),
            ];
            let key = format!("{name} {}", wait.call);
            table.rows.push(Row::new(key, fields, move || {
                self.file_selection(wait, &name)
            }));
        }
        table
    }

    fn file_selection(self, wait: &Wait, name: &str) -> Selection {
        let sentence = format!("{}: {} on {name}", wait.cause().label(), wait.call);
        let mut selection = Selection::from(Page::from_text(sentence));
        if let Some(owner) = &wait.owner
            && !matches!(self.scope, Some(Scope::User(_)))
        {
            let open = Binding::enter(Action::Open(Place::Waits(Scope::User(owner.clone()))));
            selection
                .keys
                .push(open.footer("user").help("Show all that concerns its user"));
        }
        selection
    }

    fn handlers(self) -> Table<'a> {
        let if_empty = why_empty(&self.metrics.handlers, "No handler ran in this window.");
        let mut table = Table::new("Handlers", &["handler", "time", "", "", "calls"], if_empty);
        for share in self.metrics.handlers.iter().flatten() {
            let series = Series::Handler(share.name.clone());
            let mut fields = vec![handler::plain_name(&share.name).into()];
            fields.extend(self.share_fields(&series, share.share));
            fields.push(number_field(share.rate, Unit::PerSecond));

            let row = Row::new(&share.name, fields, move || Selection {
                series: Some(series.clone()),
                ..Page::from_text(format!("HTCondor calls this handler {}.", share.name)).into()
            });
            table.rows.push(row.also_found_by(&share.name));
        }
        table
    }

    fn figures(self) -> Table<'a> {
        let mut table = Table::new("Figures", &["figure", "now", "", "quality"], "");
        for &metric in catalogue::ALL {
            let reading = self.metrics.readings.get(metric);
            let fields = vec![
                metric.label.into(),
                parts::reading_field(&reading, metric.unit),
                self.glyphs.sparkline(&Series::of(metric)),
                Tone::Faint.cell(reading.remark()).into(),
            ];
            let row = Row::new(metric.label, fields, move || {
                let mut detail = Topic::Metric(metric).page();
                explain::add_fact(
                    &mut detail,
                    "Now",
                    &format!("{}; {}", reading.remark(), reading.source),
                );
                let open = Binding::enter(Action::Open(Place::Chart(Series::of(metric))));
                Selection {
                    detail,
                    keys: vec![
                        open.footer("chart")
                            .help("Fill the screen with this figure's chart"),
                    ],
                    profile: None,
                    series: Some(Series::of(metric)),
                }
            });
            table.rows.push(row.also_found_by(metric.name));
        }
        table
    }

    fn about_the_scope(self) -> Page {
        match self.scope {
            None => report::time::activity(self.metrics, MAX_ROWS),
            Some(Scope::Incident) => match self.model.incident_at_the_cursor() {
                Some(incident) => incidents::detail(incident, ""),
                None => Page::from_text("There is no incident at this time."),
            },
            Some(Scope::Cause(cause)) => self.cause_selection(*cause).detail,
            Some(Scope::User(user)) => users::page(self.model, user),
            Some(Scope::Mount(mount)) => self.about_a_mount(mount),
        }
    }
}

fn is_in(scope: Option<&Scope>, wait: &Wait) -> bool {
    match scope {
        None | Some(Scope::Incident) => true,
        Some(Scope::Cause(cause)) => wait.cause() == *cause,
        Some(Scope::User(user)) => wait.owner.as_ref() == Some(user),
        Some(Scope::Mount(mount)) => wait.mount.as_ref() == Some(mount),
    }
}
