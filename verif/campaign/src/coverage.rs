//! Verilator's coverage points and the cover points of whole jobs, merged over every instance and test.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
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
            *own = Tally { total: own.total, missed: missed.cloned().collect(), waived };
        }
    }
}

/// Starts the name of a whole job's cover point.
const JOB: &str = "job: ";

/// A place in the source, which all instances of its module share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Point {
    kind: &'static str,
    file: String,
    line: usize,
    column: usize,
    what: String,
}

/// Reads a line such as `C '\x01f\x02file\x01l\x0212..' 3` into its point and whether it was reached.
fn parse(line: &str) -> Option<(Point, bool)> {
    let (keys, count) = line.strip_prefix("C '")?.rsplit_once("' ")?;
    let value = |key: &str| keys.split('\x01').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('\x02'));
    let kinds =
        [("v_line", "line"), ("v_branch", "branch"), ("v_toggle", "toggle"), ("v_user", "functional")];
    let page = value("page")?;
    let kind = kinds.into_iter().find(|kind| page.starts_with(kind.0))?.1;
    let (line, column) = (value("l")?.parse().ok()?, value("n")?.parse().ok()?);
    Some((Point { kind, file: value("f")?.into(), line, column, what: value("o")?.into() }, count != "0"))
}

fn read(sim: &mut Sim) -> Result<String, Error> {
    let file = tempfile::NamedTempFile::new()?;
    sim.write_coverage(file.path())?;
    Ok(std::fs::read_to_string(file)?)
}

#[derive(Debug, Default)]
struct State {
    /// The whole chip's points, with their names. A unit bench adds none.
    names: HashMap<Point, String>,
    reached: HashSet<Point>,
    goals: HashSet<&'static str>,
    error: Option<Error>,
}

/// Takes the counts of every simulation as it ends.
#[derive(Debug, Default)]
pub(crate) struct Collector(Mutex<State>);

impl Observer for Collector {
    fn finished(&self, sim: &mut Sim) {
        match read(sim) {
            Ok(text) => {
                let reached = text.lines().filter(|line| !line.ends_with(" 0")).filter_map(parse);
                self.state().reached.extend(reached.map(|(point, _)| point));
            }
            Err(error) => self.state().error = Some(error),
        }
    }
}

impl Collector {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().expect("no test panics")
    }

    /// Learns the points of the whole chip.
    pub fn learn_points(&self, design: &Design, mut model: Model) -> Result<(), Error> {
        model.observer = None;
        let (text, files) = (read(&mut model.start(0, None)?)?, design.files());
        let lines: HashMap<_, Vec<_>> =
            files.iter().map(|(name, text)| (name, text.lines().collect())).collect();
        let top = design.top_name();
        let name = |point: &Point| {
            let Point { kind, file, line, column, what } = point;
            let module = file.trim_start_matches(top.trim_end_matches("top")).trim_end_matches(".sv");
            let source = lines.get(file).and_then(|lines| lines.get(line - 1)).map_or("", |line| line.trim());
            match *kind {
                "toggle" => format!("{module}: {what} (line {line})"),
                _ => format!("{module}: {what} of `{source}` (line {line}:{column})"),
            }
        };
        self.state().names =
            text.lines().filter_map(parse).map(|(point, _)| (point.clone(), name(&point))).collect();
        Ok(())
    }

    /// Whether units have been measured, but the chip's points are not known.
    pub fn lacks_points(&self) -> bool {
        let state = self.state();
        state.names.is_empty() && !state.reached.is_empty()
    }

    pub fn reach(&self, goal: &'static str) {
        self.state().goals.insert(goal);
    }

    pub fn points(&self, goals: impl Iterator<Item = &'static str>) -> Result<Points, Error> {
        let mut state = self.state();
        state.error.take().map_or(Ok(()), Err)?;
        let waivers: BTreeMap<String, BTreeMap<String, String>> =
            toml::from_str(WAIVERS).expect("a table for each module");
        let code =
            state.names.iter().map(|(point, name)| (point.kind, name.clone(), state.reached.contains(point)));
        let jobs = goals.map(|goal| ("functional", format!("{JOB}{goal}"), state.goals.contains(goal)));
        let mut points = Points::default();
        for (kind, name, reached) in code.chain(jobs) {
            let tally = points.0.entry(kind.into()).or_default();
            tally.total += 1;
            let waiver = name.split_once(": ").and_then(|(module, rest)| {
                waivers.get(module)?.iter().find(|waiver| rest.starts_with(waiver.0))
            });
            match waiver {
                _ if reached => {}
                Some((_, reason)) => drop(tally.waived.insert(name, reason.clone())),
                None => drop(tally.missed.insert(name)),
            }
        }
        Ok(points)
    }
}
