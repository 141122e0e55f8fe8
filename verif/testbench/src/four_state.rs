//! Runs the testbench on Icarus Verilog, where every flop and RAM starts as X.

use pecring_sv::Design;
use pecring_tools::{Scratch, Tool, is_header};

/// What is simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Rtl,
    /// The generic gates and flops that Yosys makes of it. The RAM wrapper stays as it is, like a macro's
    /// model.
    Netlist,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] pecring_tools::Error),
    #[error(transparent)]
    Write(#[from] hdl_gen::WriteError),
    #[error("the testbench did not pass:\n{0}")]
    Failed(String),
}

const ICARUS: &str = "Install Icarus Verilog 13 with `conda install -c conda-forge iverilog=13_0`.";

/// Runs the inference of the files from [`crate::data`] on the whole chip, checks its output and that no
/// output of the design is ever X, and gives its cycles. The memory stalls.
pub fn four_state(design: &Design, data: &[(String, String)], level: Level) -> Result<u64, Error> {
    let (compiler, simulator) = (Tool::find("iverilog", ICARUS)?, Tool::find("vvp", ICARUS)?);
    let prefix = design.prefix();
    let (rtl, bench) = (design.files(), crate::sources(design));
    let folder = Scratch::new()?;
    hdl_gen::write(&[&rtl[..], &bench, data].concat(), folder.path())?;

    let mut design: Vec<_> = rtl.into_iter().map(|(name, _)| name).collect();
    if level == Level::Netlist {
        let is_ram = |name: &String| {
            hdl_gen::cells::RAM_KINDS.iter().any(|(kind, _)| *name == format!("{prefix}_{kind}.sv"))
        };
        let (rams, logic): (Vec<_>, Vec<_>) = design.into_iter().partition(is_ram);
        let script = format!(
            "read_verilog -sv -lib {}; read_verilog -sv {}; synth -top {prefix}_top; \
             write_verilog -noattr netlist.v",
            rams.join(" "),
            logic.join(" ")
        );
        Tool::yosys()?.run(|yosys| yosys.current_dir(&folder).args(["-q", "-p", &script]))?;
        design = [vec![format!("{prefix}_pkg.sv")], rams, vec!["netlist.v".into()]].concat();
    }
    let sources =
        design.iter().filter(|name| !is_header(name.as_ref())).chain(bench.iter().map(|(name, _)| name));
    let top = format!("{prefix}_tb");
    compiler
        .run(|run| run.current_dir(&folder).args(["-g2012", "-o", "tb.vvp", "-s", &top]).args(sources))?;
    let log = match simulator.run(|run| run.current_dir(&folder).args(["-n", "tb.vvp", "+stalls=1"])) {
        Err(pecring_tools::Error::ToolFailed { output, .. }) => return Err(Error::Failed(output)),
        log => log?,
    };

    // An assertion that fails prints an error and lets the run go on.
    let passed =
        log.lines().find_map(|line| line.strip_prefix("PASS: ")?.strip_suffix(" cycles")?.parse().ok());
    passed.filter(|_| !log.contains("ERROR")).ok_or(Error::Failed(log))
}
