//! Area and clock on a standard-cell library, before layout.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use pecring_sv::Design;
use pecring_tools::{Tool, at};
use serde::Serialize;

use crate::netlist::{Hierarchy, Unit, read, synthesise, units};
use crate::{Error, MACRO_WORDS, RAM_ACCESS_NS, RAM_SETUP_NS};

const PATHS: usize = 100;
/// ABC assumes that this drives each input, in the library that has it.
const DRIVER: &str = "sky130_fd_sc_hd__buf_2";

/// Flops with an enable are left out because nothing would buffer it.
const MAP: &str = "\
synth -flatten -hieropt -noabc
rename -wire t:$_*DFF*
dfflibmap -liberty cells.lib -dont_use *edfx* -dont_use *sdf*
abc -liberty cells.lib -dont_use *lpflow* -dont_use *probe* -dont_use *dly* -constr abc.constr -script abc.script
setundef -zero
splitnets
opt_clean -purge
tee -q -o stat.json stat -json -liberty cells.lib -liberty ram.lib";
const WRITE: &str = "write_verilog -noattr -noexpr -nohex -nodec -simple-lhs netlist.v";
const ABC: &str = "strash; dch; map -G 250; topo; buffer -p -N 10; upsize; dnsize; stime -p\n";

/// The text of a cell library.
pub struct Liberty(String);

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
        if opens("library") && opens("cell") {
            Ok(Self(text.into()))
        } else {
            Err(Error::NotLiberty(path.into()))
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct AsicReport {
    /// All standard cells, and so every RAM that is too small to be a macro.
    pub logic_area_um2: f64,
    pub fmax_mhz: f64,
    pub ram_macro_bits: u64,
    /// From [`unit_areas`], so their sum is more than a flatter design's area.
    pub units: Vec<UnitArea>,
    /// The slowest paths, one from each register to each unit, the critical one first.
    pub paths: Vec<TimedPath>,
    /// The file that shows those paths gate by gate.
    pub path_details: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnitArea {
    pub name: String,
    pub copies: u64,
    /// Of all copies, without the units inside them.
    pub area_um2: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct TimedPath {
    /// The shortest clock period that it allows.
    pub period_ns: f64,
    pub from: String,
    pub to: String,
}

pub fn asic(design: &Design, liberty: &Liberty, hierarchy: Hierarchy) -> Result<AsicReport, Error> {
    let sta = Tool::find("sta", "Install OpenSTA, for example with `apt install opensta`.")?;
    let (folder, units) = std::thread::scope(|scope| {
        let apart = (hierarchy != Hierarchy::Units).then(|| scope.spawn(|| unit_areas(design, liberty)));
        let folder = map(design, liberty, hierarchy, Some(&sta));
        (folder, apart.map(|thread| thread.join().expect("synthesis does not panic")))
    });
    let folder = folder?;
    let pieces = areas(design, &folder)?;
    let list = folder.join("paths.tsv");
    let paths: Option<Vec<_>> = read(&list)?.lines().map(timed_path).collect();
    let paths = paths.filter(|paths| !paths.is_empty()).ok_or(Error::Unreadable(list))?;
    Ok(AsicReport {
        logic_area_um2: pieces.iter().map(|piece| piece.area_um2).sum(),
        fmax_mhz: 1000.0 / paths[0].period_ns,
        ram_macro_bits: macro_bits(design),
        units: units.unwrap_or(Ok(pieces))?,
        paths,
        path_details: folder.join("paths.txt"),
    })
}

/// The area of each distinct unit, mapped by itself, largest first. This needs no OpenSTA.
pub fn unit_areas(design: &Design, liberty: &Liberty) -> Result<Vec<UnitArea>, Error> {
    areas(design, &map(design, liberty, Hierarchy::Units, None)?)
}

fn areas(design: &Design, folder: &Path) -> Result<Vec<UnitArea>, Error> {
    let area = |Unit { name, copies, area, .. }| UnitArea { name, copies, area_um2: area * copies as f64 };
    let mut areas: Vec<_> = units(design, folder)?.into_iter().map(area).collect();
    areas.sort_by(|a, b| b.area_um2.total_cmp(&a.area_um2));
    Ok(areas)
}

/// The folder of the mapped design's statistics, and of its paths if `sta` is there to time them.
fn map(
    design: &Design,
    liberty: &Liberty,
    hierarchy: Hierarchy,
    sta: Option<&Tool>,
) -> Result<PathBuf, Error> {
    let top = design.top_name();
    let ram = format!("{}ram", &top[..top.len() - design.top().name().len()]);
    let fill = |template: &str| {
        let values = [
            ("@TOP@", top.clone()),
            ("@RAM@", ram.clone()),
            ("@MACRO_WORDS@", MACRO_WORDS.to_string()),
            ("@SETUP@", RAM_SETUP_NS.to_string()),
            ("@ACCESS@", RAM_ACCESS_NS.to_string()),
            ("@PATHS@", PATHS.to_string()),
        ];
        values.iter().fold(template.to_owned(), |text, (key, value)| text.replace(key, value))
    };
    let mut sources = design.files();
    for (_, text) in &mut sources {
        *text = text.replace(&format!("module {ram} "), &format!("module {ram}_logic "));
    }
    sources.push(("ram.sv".into(), fill(include_str!("../flow/ram.sv"))));
    let driver =
        if liberty.0.contains(DRIVER) { format!("set_driving_cell {DRIVER}\n") } else { String::new() };
    let others = [
        ("cells.lib", liberty.0.clone()),
        ("ram.lib", fill(include_str!("../flow/ram.lib"))),
        ("timing.tcl", fill(include_str!("../flow/timing.tcl"))),
        ("abc.constr", driver + "set_load 5\n"),
        ("abc.script", ABC.into()),
    ];
    let files = (sources, others.map(|(name, text)| (name.to_owned(), text)).into());
    let script = format!("{MAP}\n{}", if sta.is_some() { WRITE } else { "" });
    synthesise(design, hierarchy, files, ("read_liberty -lib ram.lib", &script), |folder| {
        sta.map_or(Ok(()), |sta| time(sta, folder))?;
        fs::remove_file(folder.join("cells.lib")).map_err(at(folder))
    })
}

fn time(sta: &Tool, folder: &Path) -> Result<(), pecring_tools::Error> {
    // OpenSTA does not read the keyword, which means nothing in a netlist.
    let netlist = folder.join("netlist.v");
    let text = fs::read_to_string(&netlist).map_err(at(&netlist))?;
    fs::write(&netlist, text.replace(" signed ", " ")).map_err(at(&netlist))?;
    let arguments = ["-no_init", "-no_splash", "-exit", "timing.tcl"];
    let output = sta.run(|command| command.current_dir(folder).args(arguments))?;
    // It carries on after an error, and exits with 0.
    if output.contains("Error") || output.contains("black box") {
        return Err(pecring_tools::Error::ToolFailed { program: "sta".into(), output });
    }
    fs::remove_file(&netlist).map_err(at(&netlist))
}

fn timed_path(line: &str) -> Option<TimedPath> {
    let [period, from, to] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    // Yosys names a flop after its signal, a dollar sign and its type.
    let signal = |pin: &str| pin.split('$').next().unwrap_or(pin).replace('\\', "");
    Some(TimedPath { period_ns: period.parse().ok()?, from: signal(from), to: signal(to) })
}

fn macro_bits(design: &Design) -> u64 {
    let macros = design.instances_of("ram").into_iter().filter(|ram| ram.parameters["Depth"] >= MACRO_WORDS);
    macros
        .map(|ram| {
            [ram.copies, ram.parameters["Depth"], ram.parameters["Width"]]
                .map(u64::from)
                .iter()
                .product::<u64>()
        })
        .sum()
}
