//! Cuts a design into pieces, and maps each in a Yosys of its own.
//!
//! A piece is cached by its own netlist, so after an edit only the pieces that changed are mapped again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pecring_sv::Design;
use pecring_tools::{Progress, Tool, at, cache_entry, map_showing};
use serde::Deserialize;

use crate::netlist::{Module, Netlist};
use crate::{Error, read_json};

/// What is mapped to cells as one piece. Nothing is optimised across the edge of a piece, so smaller pieces
/// give more area and a slower clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Hierarchy {
    /// Each distinct unit, with the small cells that it is made of
    Units,
    /// A core, and all that is outside the cores
    Cores,
    /// The whole design, which takes several times as long
    Flat,
}

/// The black box of flow/ram.sv.
pub(crate) const MACRO: &str = "ram_macro";

const ELABORATE: &str = "\
proc -norom
flatten -noscopeinfo
opt_clean
memory_collect
attrmap -remove src -remove hdlname
attrmap -modattr -remove src -remove hdlname
rename -enumerate c:*
write_json design.json";

/// One distinct module, without the pieces inside it.
pub(crate) struct Piece {
    pub name: String,
    pub copies: u64,
    pub module: Module,
}

/// A piece as cells of a library or of an FPGA.
pub(crate) struct Mapped {
    pub name: String,
    pub copies: u64,
    pub area: f64,
    /// How many of each cell one copy has, without other pieces and macros.
    pub cells: BTreeMap<String, u64>,
    /// Holds whatever the script wrote.
    pub folder: PathBuf,
}

pub(crate) struct Yosys {
    tool: Tool,
    version: String,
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

impl Yosys {
    pub fn find() -> Result<Self, Error> {
        let tool = Tool::yosys()?;
        Ok(Self { version: tool.run(|command| command.arg("-V"))?, tool })
    }

    /// Runs `script` beside `files` and a link to the folder `library`, unless the cache has their folder already.
    fn run(&self, script: &str, files: &[(&str, &str)], library: Option<&Path>) -> Result<PathBuf, Error> {
        let files = [files, &[("synth.ys", script)]].concat();
        let library_name = library.map(Path::to_string_lossy).unwrap_or_default();
        let texts = files.iter().map(|(_, text)| *text);
        let ingredients: Vec<_> = texts.chain([self.version.as_str(), &library_name]).collect();
        Ok(cache_entry("synth", &ingredients, |folder| {
            for (name, text) in &files {
                fs::write(folder.join(name), text).map_err(at(folder))?;
            }
            if let Some(library) = library {
                std::os::unix::fs::symlink(library, folder.join("library")).map_err(at(folder))?;
            }
            self.tool.run(|command| command.current_dir(folder).args(["-q", "-q", "-s", "synth.ys"]))?;
            Ok(())
        })?)
    }

    /// Reads `sources`, which hold the design's top, with the Verilog macros of `defines`.
    pub fn elaborate(
        &self,
        design: &Design,
        sources: &[(String, String)],
        defines: &str,
        hierarchy: Hierarchy,
    ) -> Result<Vec<Piece>, Error> {
        let keep = match hierarchy {
            // Only cells have parameters.
            Hierarchy::Units => "setattr -mod -set keep_hierarchy 1 * $paramod* %d",
            Hierarchy::Cores => "setattr -mod -set keep_hierarchy 1 *_core",
            Hierarchy::Flat => "",
        };
        let files: Vec<_> = sources.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        let names = files.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
        let top = design.top_name();
        let script = format!(
            "read_verilog -sv -defer {defines} {names}\nhierarchy -check -top {top}\nchformal -remove\n\
             {keep}\n{ELABORATE}\n"
        );
        let Netlist { modules } = read_json(&self.run(&script, &files, None)?.join("design.json"))?;
        // Yosys makes a module of each shape of macro, and names it after a hash of its parameters.
        let (shapes, mut modules): (BTreeMap<_, _>, BTreeMap<_, _>) =
            modules.into_iter().partition(|(name, _)| name.ends_with(&format!("\\{MACRO}")));
        for cell in modules.values_mut().flat_map(|module| module.cells.values_mut()) {
            if let Some(shape) = shapes.get(&cell.kind) {
                (cell.kind, cell.parameters) = (MACRO.into(), shape.parameter_default_values.clone());
            }
        }
        modules.retain(|_, module| !module.is_black_box());
        let mut copies = BTreeMap::<String, u64>::new();
        let mut pending = vec![&top];
        while let Some(name) = pending.pop() {
            if let Some(module) = modules.get(name) {
                pending.extend(module.cells.values().map(|cell| &cell.kind));
                *copies.entry(name.clone()).or_default() += 1;
            }
        }
        let pieces = modules.into_iter().filter_map(|(name, mut module)| {
            module.keep_only_register_names();
            Some(Piece { copies: *copies.get(&name)?, name, module })
        });
        Ok(pieces.collect())
    }

    /// Runs `script` on each piece. It must leave the piece's statistics in `stat.json`.
    pub fn map(&self, pieces: &[Piece], script: &str, library: Option<&Path>) -> Result<Vec<Mapped>, Error> {
        let map = |_, Piece { name, copies, module }: &Piece| {
            let inner = module.cells.values().filter(|cell| !cell.kind.starts_with('$'));
            let mut modules: BTreeMap<_, _> =
                inner.map(|cell| (cell.kind.clone(), cell.black_box())).collect();
            modules.insert(name.clone(), module.clone());
            let netlist = Netlist { modules };
            let text = serde_json::to_string(&netlist).expect("a netlist is plain data");
            let script =
                format!("read_json piece.json\nhierarchy -top {name}\nrename -hide c:_*_\n{script}\n");
            let folder = self.run(&script, &[("piece.json", &text)], library)?;
            let path = folder.join("stat.json");
            let own = read_json::<Statistics>(&path)?.modules.remove(&format!("\\{name}"));
            let ModuleStatistics { area, num_cells_by_type: mut cells } =
                own.ok_or(Error::Unreadable(path))?;
            cells.retain(|cell, _| !netlist.modules.contains_key(cell));
            // Whatever is left of Yosys's own cells would cost nothing.
            if let Some(cell) = cells.keys().find(|cell| cell.starts_with('$')) {
                return Err(Error::Uncounted { unit: name.clone(), cell: cell.clone() });
            }
            Ok(Mapped { name: name.clone(), copies: *copies, area, cells, folder })
        };
        map_showing(&Progress::new("Synthesising"), pieces, map)
    }
}
