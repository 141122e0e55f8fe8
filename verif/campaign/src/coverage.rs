//! Verilator's coverage points and the cover points of whole jobs, merged over every instance and test.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;

use pecring_sv::Design;
use pecring_verilator::{Model, Observer, Sim};
use serde::{Deserialize, Serialize};

use crate::Error;

/// For each module, the start of a point's name and why no test can reach it.
const WAIVERS: &str = include_str!("../waivers.toml");

/// The points of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub total: usize,
    /// Not reached, and not waived.
    pub missed: BTreeSet<String>,
    /// Not reached, with the reason why they cannot be.
    pub waived: BTreeMap<String, String>,
    /// Reached, but by no `fixed` test, so that another seed might miss them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub by_chance: BTreeSet<String>,
}

/// A tally for each of `line`, `branch`, `toggle` and `functional` that was measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Points(pub BTreeMap<String, Tally>);

/// In percent of the points that are not waived.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub line: Option<f64>,
    pub branch: Option<f64>,
    pub toggle: Option<f64>,
    pub functional: Option<f64>,
}

impl Points {
    pub fn coverage(&self) -> Coverage {
        let [line, branch, toggle, functional] = ["line", "branch", "toggle", "functional"].map(|kind| {
            let tally = self.0.get(kind).filter(|tally| tally.total > tally.waived.len())?;
            Some(100.0 - 100.0 * tally.missed.len() as f64 / (tally.total - tally.waived.len()) as f64)
        });
        Coverage { line, branch, toggle, functional }
    }

    /// Adds what another shard reached. One that ran no simulation knows only the points of whole jobs.
    pub(crate) fn merge(&mut self, other: Points) {
        for (kind, mut other) in other.0 {
            let own = self.0.entry(kind).or_insert_with(|| other.clone());
            if other.total > own.total {
                std::mem::swap(own, &mut other);
            }
            let unknown = |name: &str| other.total < own.total && !name.starts_with(JOB);
            let missed = own.missed.iter().filter(|name| unknown(name) || other.missed.contains(*name));
            let waived =
                own.waived.iter().filter(|(name, _)| unknown(name) || other.waived.contains_key(*name));
            let waived = waived.map(|(name, reason)| (name.clone(), reason.clone())).collect();
            let missed: BTreeSet<_> = missed.cloned().collect();
            let is_open = |tally: &Tally, name: &String| {
                tally.by_chance.contains(name)
                    || tally.missed.contains(name)
                    || tally.waived.contains_key(name)
            };
            let by_chance = own.by_chance.union(&other.by_chance);
            let by_chance =
                by_chance.filter(|name| is_open(own, name) && (unknown(name) || is_open(&other, name)));
            *own = Tally { total: own.total, missed, waived, by_chance: by_chance.cloned().collect() };
        }
    }
}

/// Starts the name of a whole job's cover point.
const JOB: &str = "job: ";

/// The kind of a line of [`Sim::points`], and its name given the lines of each source file.
fn describe(point: &str, prefix: &str, sources: &HashMap<&str, Vec<&str>>) -> Option<(&'static str, String)> {
    let [page, file, line, column, what] =
        point.split_terminator('\t').collect::<Vec<_>>().try_into().ok()?;
    let kinds =
        [("v_line", "line"), ("v_branch", "branch"), ("v_toggle", "toggle"), ("v_user", "functional")];
    let kind = kinds.into_iter().find(|kind| page.starts_with(kind.0))?.1;
    let module = file.trim_start_matches(prefix).trim_end_matches(".sv");
    if kind == "toggle" {
        return Some((kind, format!("{module}: {what} (line {line})")));
    }
    let index = line.parse::<usize>().ok()? - 1;
    let source = sources.get(file).and_then(|lines| lines.get(index)).map_or("", |line| line.trim());
    Some((kind, format!("{module}: {what} of `{source}` (line {line}:{column})")))
}

/// For each module, the starts of the names that are waived, and why. `has` tells whether the build has a unit.
fn waivers(has: impl Fn(&str) -> bool) -> BTreeMap<String, BTreeMap<String, String>> {
    let tables: BTreeMap<String, BTreeMap<_, _>> = toml::from_str(WAIVERS).expect("a table for each module");
    let mut waivers = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (title, table) in tables {
        let (module, lacking) = title.split_once(" without ").unzip();
        if !lacking.is_some_and(&has) {
            waivers.entry(module.unwrap_or(&title).into()).or_default().extend(table);
        }
    }
    waivers
}

/// A point without its page, which names its module's parameters: a place in the source that all instances share.
fn place(point: &'static str) -> &'static str {
    point.split_once('\t').map_or(point, |(_, place)| place)
}

#[derive(Debug, Default)]
struct State {
    /// The whole chip's places, with their kinds and names. A unit bench adds none.
    names: HashMap<&'static str, (&'static str, String)>,
    /// By the address of each model's points: those, and which were reached by any test and by a fixed one.
    models: HashMap<usize, (&'static str, Vec<[bool; 2]>)>,
    /// Each with whether a fixed test has reached it.
    goals: HashMap<&'static str, bool>,
}

/// Takes the counts of every simulation as it ends.
#[derive(Debug, Default)]
pub(crate) struct Collector(Mutex<State>);

#[derive(Debug)]
struct Tap {
    collector: &'static Collector,
    is_fixed: bool,
}

impl Observer for Tap {
    fn finished(&self, sim: &mut Sim) {
        let (points, reached, mut state) = (sim.points(), sim.reached(), self.collector.state());
        let model = state.models.entry(points.as_ptr().addr());
        let (_, marks) = model.or_insert_with(|| (points, vec![[false; 2]; reached.len()]));
        for ([by_any, by_fixed], reached) in marks.iter_mut().zip(reached) {
            (*by_any, *by_fixed) = (*by_any || reached, *by_fixed || reached && self.is_fixed);
        }
    }
}

impl Collector {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().expect("no test panics")
    }

    pub fn observer(&'static self, is_fixed: bool) -> &'static dyn Observer {
        Box::leak(Box::new(Tap { collector: self, is_fixed }))
    }

    /// Learns the points of the whole chip.
    pub fn learn_points(&self, design: &Design, model: Model) -> Result<(), Error> {
        let (points, files) = (model.start(0, None)?.points(), design.files());
        let sources = files.iter().map(|(name, text)| (name.as_str(), text.lines().collect())).collect();
        let prefix = format!("{}_", design.prefix());
        self.state().names = points
            .lines()
            .filter_map(|point| Some((place(point), describe(point, &prefix, &sources)?)))
            .collect();
        Ok(())
    }

    /// Whether units have been measured, but the chip's points are not known.
    pub fn lacks_points(&self) -> bool {
        let state = self.state();
        state.names.is_empty() && !state.models.is_empty()
    }

    pub fn reach(&self, goal: &'static str, is_fixed: bool) {
        *self.state().goals.entry(goal).or_default() |= is_fixed;
    }

    pub fn points(&self, goals: impl Iterator<Item = &'static str>, has_fixed: bool) -> Points {
        let (state, mut reached) = (self.state(), HashMap::<_, bool>::new());
        let marked = state.models.values().flat_map(|(points, marks)| points.lines().zip(marks));
        for (point, [_, by_fixed]) in marked.filter(|(_, [by_any, _])| *by_any) {
            *reached.entry(place(point)).or_default() |= by_fixed;
        }
        let has = |unit: &str| state.names.values().any(|(_, name)| name.split(": ").next() == Some(unit));
        let waivers = waivers(has);
        let code = state.names.iter().map(|(place, (kind, name))| (*kind, name.clone(), reached.get(place)));
        let jobs = goals.map(|goal| ("functional", format!("{JOB}{goal}"), state.goals.get(goal)));
        let mut points = Points::default();
        for (kind, name, reached) in code.chain(jobs) {
            let tally = points.0.entry(kind.into()).or_default();
            tally.total += 1;
            let waiver = name.split_once(": ").and_then(|(module, rest)| {
                waivers.get(module)?.iter().find(|waiver| rest.starts_with(waiver.0))
            });
            match (reached, waiver) {
                (Some(false), _) if has_fixed && kind != "toggle" => drop(tally.by_chance.insert(name)),
                (Some(_), _) => {}
                (None, Some((_, reason))) => drop(tally.waived.insert(name, reason.clone())),
                (None, None) => drop(tally.missed.insert(name)),
            }
        }
        points
    }
}

#[test]
fn a_waiver_for_a_lacking_unit_does_not_count_where_that_unit_is() {
    let [with, without] = [true, false].map(|has| waivers(|_| has));
    assert_eq!([&with, &without].map(|waivers| waivers.contains_key("scatter")), [false, true]);
    assert_eq!(with["fuser"], without["fuser"]);
}
