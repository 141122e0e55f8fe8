//! The slowest paths of a mapped design, by OpenSTA.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use pecring_tools::{Tool, at, cache_entry};
use serde::Serialize;

use crate::pieces::Mapped;
use crate::{Error, Liberty, read};

const SCRIPT: &str = include_str!("../flow/timing.tcl");

#[derive(Clone, Debug, Serialize)]
pub struct TimedPath {
    /// The shortest clock period that it allows.
    pub period_ns: f64,
    pub from: String,
    pub to: String,
}

pub(crate) struct Timer(Tool);

impl Timer {
    pub fn find() -> Result<Self, Error> {
        Ok(Self(Tool::find("sta", "Install OpenSTA, for example with `apt install opensta`.")?))
    }

    /// The paths, the critical one first, and the file that shows them gate by gate.
    pub fn time(
        &self,
        top: &str,
        pieces: &[Mapped],
        liberty: &Liberty,
        macro_library: &str,
    ) -> Result<(Vec<TimedPath>, PathBuf), Error> {
        let folders: Vec<_> = pieces.iter().map(|piece| piece.folder.to_string_lossy()).collect();
        let ingredients: Vec<_> = folders.iter().map(AsRef::as_ref).chain([SCRIPT, macro_library]).collect();
        let folder = cache_entry("timing", &ingredients, |folder| {
            for Mapped { name, folder: piece, .. } in pieces {
                symlink(piece.join("netlist.v"), folder.join(format!("{name}.v"))).map_err(at(folder))?;
            }
            symlink(liberty.folder(), folder.join("library")).map_err(at(folder))?;
            fs::write(folder.join("ram.lib"), macro_library).map_err(at(folder))?;
            fs::write(folder.join("timing.tcl"), SCRIPT).map_err(at(folder))?;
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
        Ok((paths, folder.join("paths.txt")))
    }
}

fn timed_path(line: &str) -> Option<TimedPath> {
    let [period, from, to] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    // Yosys names a flop after its signal, a dollar sign and its type.
    let signal = |pin: &str| pin.split('$').next().unwrap_or(pin).replace('\\', "");
    Some(TimedPath { period_ns: period.parse().ok()?, from: signal(from), to: signal(to) })
}
