//! Runs Yosys on a design, and counts the cells of each unit.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pecring_sv::Design;
use pecring_tools::{Tool, at, cache_entry};
use serde::Deserialize;

use crate::Error;

/// What is mapped to cells as one piece. Constants and unused signals cross between pieces, but a gate is
/// not sized for its load in another, so smaller pieces give a slower clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Hierarchy {
    /// Each distinct unit, with the small cells that it is made of
    Units,
    /// A core, and all that is outside the cores
    Cores,
    /// The whole design, which takes several times as long
    Flat,
}

pub(crate) type Files = Vec<(String, String)>;

/// Synthesises `sources` beside `others`, then calls `finish`, unless the cache has their folder already.
pub(crate) fn synthesise(
    design: &Design,
    hierarchy: Hierarchy,
    (sources, others): (Files, Files),
    (prepare, map): (&str, &str),
    finish: impl FnOnce(&Path) -> Result<(), pecring_tools::Error>,
) -> Result<PathBuf, Error> {
    let yosys = Tool::find(
        "yosys",
        "Install Yosys 0.69 or later with `conda install -c conda-forge yosys=0.69`. In a checkout, \
         scripts/pecring does that for you.",
    )?;
    let names: Vec<_> = sources.iter().map(|(name, _)| name.as_str()).collect();
    let keep = match hierarchy {
        // Only cells have parameters.
        Hierarchy::Units => "setattr -mod -set keep_hierarchy 1 * $paramod* %d",
        Hierarchy::Cores => "setattr -mod -set keep_hierarchy 1 *_core",
        Hierarchy::Flat => "",
    };
    let script = format!(
        "{prepare}\nread_verilog -sv -defer {}\nhierarchy -top {}\nchformal -remove\n{keep}\n{map}\n",
        names.join(" "),
        design.top_name()
    );
    let files = [sources, others, vec![("synth.ys".into(), script)]].concat();
    let version = yosys.run(|command| command.arg("-V"))?;
    let ingredients: Vec<_> = files.iter().map(|(_, text)| text.as_str()).chain([version.as_str()]).collect();
    Ok(cache_entry("synth", &ingredients, |folder| {
        for (name, text) in &files {
            fs::write(folder.join(name), text).map_err(at(folder))?;
        }
        yosys.run(|command| command.current_dir(folder).args(["-q", "-q", "-s", "synth.ys"]))?;
        finish(folder)
    })?)
}

/// One distinct module, without the units inside it.
pub(crate) struct Unit {
    pub name: String,
    pub copies: u64,
    pub area: f64,
    pub cells: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct Statistics {
    modules: BTreeMap<String, ModuleStatistics>,
}

#[derive(Deserialize)]
struct ModuleStatistics {
    #[serde(default)]
    area: f64,
    num_cells_by_type: BTreeMap<String, u64>,
}

pub(crate) fn read(path: &Path) -> Result<String, Error> {
    Ok(fs::read_to_string(path).map_err(at(path))?)
}

/// The units that Yosys counted into the folder's `stat.json`.
pub(crate) fn units(design: &Design, folder: &Path) -> Result<Vec<Unit>, Error> {
    let path = folder.join("stat.json");
    let Statistics { modules } = serde_json::from_str(&read(&path)?).map_err(|_| Error::Unreadable(path))?;
    let module = |name: &str| modules.get(&format!("\\{name}"));
    let mut copies = BTreeMap::new();
    let mut pending = vec![(design.top_name(), 1)];
    while let Some((name, count)) = pending.pop() {
        if let Some(module) = module(&name) {
            pending.extend(module.num_cells_by_type.iter().map(|(cell, each)| (cell.clone(), count * each)));
            *copies.entry(name).or_default() += count;
        }
    }
    let units = copies.into_iter().filter_map(|(name, copies)| {
        let ModuleStatistics { area, num_cells_by_type: cells } = module(&name)?;
        let inner: f64 =
            cells.iter().filter_map(|(cell, &count)| Some(module(cell)?.area * count as f64)).sum();
        Some(Unit { name, copies, area: area - inner, cells: cells.clone() })
    });
    Ok(units.collect())
}
