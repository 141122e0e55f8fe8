//! The whole area and the clock on a standard-cell library, before layout.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pecring_spec::topology::FAN_OUT;
use pecring_sv::Design;
use serde::Serialize;

use crate::liberty::{MacroCell, macro_library};
use crate::pieces::{Hierarchy, MACRO, Mapped, Piece, Yosys};
use crate::power::Circuit;
use crate::ram::{CLOCK_GATE, WRAPPERS};
use crate::timing::{TimedPath, Timer, Timing};
use crate::{Error, Liberty, Macros, Ports, RamModel, macros};

/// Yosys's own adders are nearly twice as deep as Sklansky's.
const SYNTHESISE: &str = "synth -booth -noabc -extra-map +/choices/sklansky.v\n";
/// A clock gate pays for itself from a few flops on, since each loses a multiplexer.
const GATE_CLOCKS: &str = "clockgate -liberty library/cells.lib -min_net_size 4\n";
/// The library's flops with an enable are left out because nothing would buffer it.
const MAP: &str = "\
rename -wire t:$_*DFF*
dfflibmap -liberty library/cells.lib -dont_use *edfx* -dont_use *sdf*
abc -liberty library/cells.lib -dont_use *lpflow* -dont_use *probe* -dont_use *dly* -constr library/abc.constr \
-script +strash;dch;map,-G,250;topo;buffer,-p,-N,10;upsize;dnsize;stime,-p
setundef -zero
splitnets
opt_clean -purge
tee -q -o stat.json stat -json -liberty library/cells.lib
write_verilog -noattr -noexpr -nohex -nodec -simple-lhs netlist.v
write_json netlist.json";

#[derive(Clone, Debug, Serialize)]
pub struct AsicReport {
    /// All standard cells, arrays of flops and the logic that joins macros included.
    pub logic_area_um2: f64,
    pub ram_area_um2: f64,
    pub total_area_um2: f64,
    pub fmax_mhz: f64,
    pub ram_macro_bits: u64,
    pub rams: Vec<Macros>,
    pub ram_model: RamModel,
    /// From [`unit_areas`], so their logic adds up to more than a flatter design's.
    pub units: Vec<UnitArea>,
    /// The slowest paths, one from each register to each unit, the critical one first.
    pub paths: Vec<TimedPath>,
    /// The file that shows those paths gate by gate.
    pub path_details: PathBuf,
}

/// The areas of all copies of a unit, without the units inside them.
#[derive(Clone, Debug, Serialize)]
pub struct UnitArea {
    pub name: String,
    pub copies: u64,
    /// Its standard cells.
    pub area_um2: f64,
    pub ram_area_um2: f64,
}

impl UnitArea {
    pub fn total_area_um2(&self) -> f64 {
        self.area_um2 + self.ram_area_um2
    }
}

pub fn asic(
    design: &Design,
    liberty: &Liberty,
    model: &RamModel,
    hierarchy: Hierarchy,
) -> Result<AsicReport, Error> {
    let timer = Timer::find()?;
    let (pieces, shapes) = map(design, liberty, model, hierarchy)?;
    let Timing { paths, details: path_details, added_area_um2 } = timer.time(
        &design.top_name(),
        &pieces,
        liberty,
        &macro_library(&shapes, model),
        &untimed_cores(design),
    )?;
    let rams = macros(model, design);
    let logic_area_um2 =
        added_area_um2 + pieces.iter().map(|piece| piece.area * piece.copies as f64).sum::<f64>();
    let ram_area_um2 = area_of(&rams);
    Ok(AsicReport {
        logic_area_um2,
        ram_area_um2,
        total_area_um2: logic_area_um2 + ram_area_um2,
        fmax_mhz: 1000.0 / paths[0].period_ns,
        ram_macro_bits: rams.iter().map(Macros::total_bits).sum(),
        rams,
        ram_model: model.clone(),
        units: unit_areas(design, liberty, model)?,
        paths,
        path_details,
    })
}

/// The cores beyond the first branch of a tree. They are copies of those on it, and registers part every core from
/// the others. OpenSTA would take more than a gigabyte for each large one.
fn untimed_cores(design: &Design) -> Vec<String> {
    let cores = design.instances_of("core").iter().map(|cores| cores.copies).sum();
    let first = if design.module("spreader").is_some() { FAN_OUT } else { cores };
    (first..cores).map(|core| format!("gen_core[{core}].u_core")).collect()
}

/// The area of these macros.
pub fn area_of<'a>(macros: impl IntoIterator<Item = &'a Macros>) -> f64 {
    macros.into_iter().fold(0.0, |sum, macros| sum + macros.area_um2)
}

/// The area of each distinct unit, mapped by itself, largest first. This needs no OpenSTA.
pub fn unit_areas(design: &Design, liberty: &Liberty, model: &RamModel) -> Result<Vec<UnitArea>, Error> {
    let (pieces, _) = map(design, liberty, model, Hierarchy::Units)?;
    let (prefix, top) = (prefix(design), design.top_name());
    let mut places = Vec::new();
    for piece in &pieces {
        let instances = design.instances_of(piece.name.strip_prefix(&prefix).unwrap_or(&piece.name));
        places.extend(instances.iter().map(|instance| (instance.path.join(".") + ".", &piece.name)));
    }
    let owner = |ram: &Macros| {
        let around = places.iter().filter(|(path, _)| ram.name.starts_with(path));
        around.max_by_key(|(path, _)| path.len()).map_or(&top, |(_, unit)| unit)
    };
    let rams = macros(model, design);
    let area = |piece: &Mapped| UnitArea {
        name: piece.name.clone(),
        copies: piece.copies,
        area_um2: piece.area * piece.copies as f64,
        ram_area_um2: area_of(rams.iter().filter(|ram| *owner(ram) == piece.name)),
    };
    let mut areas: Vec<_> = pieces.iter().map(area).collect();
    areas.sort_by(|a, b| b.total_area_um2().total_cmp(&a.total_area_um2()));
    Ok(areas)
}

/// The gates of every unit, each mapped by itself, as one circuit.
pub fn circuit(design: &Design, liberty: &Liberty, model: &RamModel) -> Result<Circuit, Error> {
    let (pieces, shapes) = map(design, liberty, model, Hierarchy::Units)?;
    let area = |shape: &MacroCell| model.area_um2(shape.words, shape.bits, Ports::Single);
    Circuit::new(liberty.cells()?, (&design.top_name(), &pieces), &shapes, &area)
}

/// What starts the name of each module.
fn prefix(design: &Design) -> String {
    design.top_name().strip_suffix(design.top().name()).expect("the prefix comes first").into()
}

/// Maps the design with flow/ram.sv in place of its RAM wrappers' files.
fn map(
    design: &Design,
    liberty: &Liberty,
    model: &RamModel,
    hierarchy: Hierarchy,
) -> Result<(Vec<Mapped>, BTreeMap<String, MacroCell>), Error> {
    let (yosys, prefix) = (Yosys::find()?, prefix(design));
    let mut sources = design.files();
    let mut defines = format!("-DMAX_WORDS={} -DMAX_BITS={}", model.max_words, model.max_bits);
    for (_, wrapper, define) in WRAPPERS {
        sources.retain(|(name, _)| *name != format!("{prefix}{wrapper}.sv"));
        defines += &format!(" -D{define}={prefix}{wrapper}");
    }
    let pins = design.top().ports().into_iter().filter(|port| port.name == "ram_pins_i");
    defines.extend(pins.map(|port| format!(" -DRAM_PINS={}", port.width)));
    sources.push(("ram.sv".into(), include_str!("../flow/ram.sv").into()));
    let gate = design.module(CLOCK_GATE).map(|(name, _)| name);
    if let Some(gate) = &gate {
        sources.retain(|(name, _)| *name != format!("{gate}.sv"));
        sources.push(("clock_gate.sv".into(), include_str!("../flow/clock_gate.sv").into()));
        defines += &format!(" -DCLOCK_GATE={gate}");
    }
    let mut pieces = yosys.elaborate(design, &sources, &defines, hierarchy)?;
    let macros = name_macros(&mut pieces);
    gate.iter().try_for_each(|wrapper| take_library_gates(&mut pieces, wrapper, liberty))?;
    let script = [SYNTHESISE, if gate.is_some() { GATE_CLOCKS } else { "" }, MAP].concat();
    Ok((yosys.map(&pieces, &script, Some(liberty.folder()))?, macros))
}

/// Makes each instance of the clock gate's wrapper one of the library's gate.
fn take_library_gates(pieces: &mut [Piece], wrapper: &str, liberty: &Liberty) -> Result<(), Error> {
    let library = liberty.cells()?;
    let (name, pins) = library.clock_gate().ok_or(Error::NoClockGate)?;
    let ports = [("clk_i", &pins.clock), ("enable_i", &pins.enable), ("clk_o", &pins.output)];
    for cell in pieces
        .iter_mut()
        .flat_map(|piece| piece.module.cells.values_mut())
        .filter(|cell| cell.kind == wrapper)
    {
        cell.kind = name.into();
        let test = pins.test.iter().map(|pin| ("test_enable_i", pin));
        ports.into_iter().chain(test).for_each(|(port, pin)| cell.rename_port(port, pin));
    }
    Ok(())
}

/// Gives each shape of macro a cell type of its own, since a Liberty cell has no parameters.
fn name_macros(pieces: &mut [Piece]) -> BTreeMap<String, MacroCell> {
    let mut macros = BTreeMap::new();
    let cells = pieces.iter_mut().flat_map(|piece| piece.module.cells.values_mut());
    for cell in cells.filter(|cell| cell.kind == MACRO) {
        let [words, bits, slices] =
            ["Words", "Bits", "Slices"].map(|name| cell.parameter(name).expect("flow/ram.sv sets it"));
        cell.kind = format!("{MACRO}_{words}x{bits}_{slices}");
        cell.parameters.clear();
        macros.insert(cell.kind.clone(), MacroCell { words, bits, black_box: cell.black_box() });
    }
    macros
}
