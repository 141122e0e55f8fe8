//! Liberty files: the user's cell library, and the one that gives RAM macros their timing.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use pecring_tools::{at, cache_entry};

use crate::netlist::{Module, Port};
use crate::power::Library;
use crate::{Error, RamModel};

/// ABC assumes that this drives each input, in the library that has it.
const DRIVER: &str = "sky130_fd_sc_hd__buf_2";

/// The load of each input of a macro.
pub(crate) const MACRO_PIN_PF: f64 = 0.005;

/// A cell library, unpacked into the cache beside ABC's constraints.
pub struct Liberty(PathBuf);

impl Liberty {
    /// Reads a file that may be compressed with gzip.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut bytes = fs::read(path).map_err(at(path))?;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let packed = std::mem::take(&mut bytes);
            MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).map_err(at(path))?;
        }
        let text = String::from_utf8_lossy(&bytes);
        let opens = |group: &str| text.split(group).skip(1).any(|rest| rest.trim_start().starts_with('('));
        if !(opens("library") && opens("cell")) {
            return Err(Error::NotLiberty(path.into()));
        }
        let driver =
            if text.contains(DRIVER) { format!("set_driving_cell {DRIVER}\n") } else { String::new() };
        let constraints = driver + "set_load 5\n";
        let folder = cache_entry("liberty", &[&text, &constraints], |folder| {
            fs::write(folder.join("cells.lib"), text.as_bytes()).map_err(at(folder))?;
            fs::write(folder.join("abc.constr"), &constraints).map_err(at(folder))
        })?;
        Ok(Self(folder))
    }

    /// What the file says of its cells.
    pub(crate) fn cells(&self) -> Result<Library, Error> {
        let path = self.0.join("cells.lib");
        Library::parse(&crate::read(&path)?).ok_or(Error::NotLiberty(path))
    }

    /// Holds `cells.lib` and `abc.constr`. Its name is a hash of both.
    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }
}

/// A macro as the netlist has it.
pub(crate) struct MacroCell {
    pub words: u32,
    pub bits: u32,
    pub black_box: Module,
}

/// A library with a cell for each of these macros.
pub(crate) fn macro_library(macros: &BTreeMap<String, MacroCell>, model: &RamModel) -> String {
    let mut text = String::from(
        "library (ram) {\ndelay_model : table_lookup;\ntime_unit : \"1ns\";\ncapacitive_load_unit (1, pf);\n",
    );
    for (threshold, level) in [("input", 50), ("output", 50), ("slew_lower", 20), ("slew_upper", 80)] {
        text += &format!(
            "{threshold}_threshold_pct_rise : {level};\n{threshold}_threshold_pct_fall : {level};\n"
        );
    }
    let tables = |names: [&str; 2], value: f64| {
        names.map(|name| format!("{name} (scalar) {{ values (\"{value}\"); }} ")).concat()
    };
    let timing = |kind: &str, tables: String| {
        format!("timing () {{ related_pin : \"clk\"; timing_type : {kind}; {tables}}}")
    };
    let setup = timing("setup_rising", tables(["rise_constraint", "fall_constraint"], model.setup_ns));
    for (cell, MacroCell { words, bits, black_box }) in macros {
        let delays = tables(["cell_rise", "cell_fall"], model.access_ns(*words, *bits));
        let access = timing("rising_edge", delays + &tables(["rise_transition", "fall_transition"], 0.1));
        let mut pins = String::new();
        for (name, Port { direction, bits }) in &black_box.ports {
            let body = match direction.as_str() {
                _ if name == "clk" => "clock : true;".into(),
                "input" => format!("capacitance : {MACRO_PIN_PF}; {setup}"),
                _ => access.clone(),
            };
            let (width, body) = (bits.len(), format!("direction : {direction}; {body}"));
            if width == 1 {
                pins += &format!("pin ({name}) {{ {body} }}\n");
                continue;
            }
            text += &format!(
                "type ({cell}_{name}) {{ base_type : array; data_type : bit; bit_width : {width}; \
                 bit_from : {}; bit_to : 0; }}\n",
                width - 1
            );
            pins += &format!("bus ({name}) {{ bus_type : {cell}_{name}; {body} }}\n");
        }
        text += &format!("cell ({cell}) {{\n{pins}}}\n");
    }
    text + "}\n"
}
