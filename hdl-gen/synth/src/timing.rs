//! The slowest paths of a mapped design, by OpenSTA, which first resizes some of their cells.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use pecring_tools::{Tool, at, cache_entry};
use serde::Serialize;

use crate::pieces::Mapped;
use crate::{Error, Liberty, read};

const SCRIPT: &str = include_str!("../flow/timing.tcl");
const RESIZE: &str = include_str!("../flow/resize.tcl");

#[derive(Clone, Debug, Serialize)]
pub struct TimedPath {
    /// The shortest clock period that it allows.
    pub period_ns: f64,
    pub from: String,
    pub to: String,
}

pub(crate) struct Timing {
    /// The critical one first.
    pub paths: Vec<TimedPath>,
    /// The file that shows them gate by gate.
    pub details: PathBuf,
    /// What resizing has added to all copies of the pieces.
    pub added_area_um2: f64,
}

pub(crate) struct Timer(Tool);

impl Timer {
    pub fn find() -> Result<Self, Error> {
        Ok(Self(Tool::find("sta", "Install OpenSTA, for example with `apt install opensta`.")?))
    }

    /// The instances that are `left_out` are not timed.
    pub fn time(
        &self,
        top: &str,
        pieces: &[Mapped],
        liberty: &Liberty,
        macro_library: &str,
        left_out: &[String],
    ) -> Result<Timing, Error> {
        let folders: Vec<_> = pieces.iter().map(|piece| piece.folder.to_string_lossy()).collect();
        let names = folders.iter().map(AsRef::as_ref).chain(left_out.iter().map(String::as_str));
        let ingredients: Vec<_> = names.chain([SCRIPT, RESIZE, macro_library]).collect();
        let folder = cache_entry("timing", &ingredients, |folder| {
            for Mapped { name, folder: piece, .. } in pieces {
                let (netlist, copy) = (piece.join("netlist.v"), folder.join(format!("{name}.v")));
                let text = fs::read_to_string(&netlist).map_err(at(piece))?;
                match without_instances(&text, left_out) {
                    rest if rest.len() < text.len() => fs::write(copy, rest),
                    _ => symlink(netlist, copy),
                }
                .map_err(at(folder))?;
            }
            symlink(liberty.folder(), folder.join("library")).map_err(at(folder))?;
            fs::write(folder.join("ram.lib"), macro_library).map_err(at(folder))?;
            fs::write(folder.join("timing.tcl"), SCRIPT).map_err(at(folder))?;
            fs::write(folder.join("resize.tcl"), RESIZE).map_err(at(folder))?;
            let arguments = ["-no_init", "-no_splash", "-exit", "timing.tcl"];
            let output = self.0.run(|command| command.current_dir(folder).env("TOP", top).args(arguments))?;
            // It carries on after an error, and exits with 0.
            if output.contains("Error") || output.contains("black box") {
                return Err(pecring_tools::Error::ToolFailed { program: "sta".into(), output });
            }
            Ok(())
        })?;
        let list = folder.join("paths.tsv");
        let paths: Option<Vec<_>> = read(&list)?.lines().map(timed_path).collect();
        let paths = paths.filter(|paths| !paths.is_empty()).ok_or(Error::Unreadable(list))?;
        let (list, library) = (folder.join("resized.tsv"), liberty.cells()?);
        let added = |line: &str| {
            let [piece, old, new] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
            let copies = pieces.iter().find(|other| other.name == piece)?.copies;
            Some(copies as f64 * (library.area_um2(new)? - library.area_um2(old)?))
        };
        let added_area_um2 =
            read(&list)?.lines().map(added).sum::<Option<_>>().ok_or(Error::Unreadable(list))?;
        Ok(Timing { paths, details: folder.join("paths.txt"), added_area_um2 })
    }
}

/// A netlist of Yosys's, less the instances whose names end with one of `names`.
fn without_instances(netlist: &str, names: &[String]) -> String {
    let is_kept = |statement: &&str| {
        let instance = statement.split_whitespace().nth(1).unwrap_or_default();
        !names.iter().any(|name| instance.ends_with(name))
    };
    netlist.split_inclusive(";\n").filter(is_kept).collect()
}

fn timed_path(line: &str) -> Option<TimedPath> {
    let [period, from, to] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    // Yosys names a flop after its signal, a dollar sign and its type.
    let signal = |pin: &str| pin.split('$').next().unwrap_or(pin).replace('\\', "");
    Some(TimedPath { period_ns: period.parse().ok()?, from: signal(from), to: signal(to) })
}

#[test]
fn only_the_named_instances_are_left_out() {
    let core =
        |index: &u32| format!("  core \\u_top.gen_core[{index}].u_core  (\n    .a({{ b, c }})\n  );\n");
    let netlist = |cores: &[u32]| {
        format!("module top(b);\n  wire c;\n{}endmodule\n", cores.iter().map(core).collect::<String>())
    };
    assert_eq!(without_instances(&netlist(&[1, 4, 14]), &["gen_core[4].u_core".into()]), netlist(&[1, 14]));
}
