//! Runs the testbench on Icarus Verilog, where every flop and RAM starts as X.

use hdl_gen::cells::{CLOCK_GATE, RAM_KINDS};
use pecring_sv::Design;
use pecring_tools::{Scratch, Tool, is_header};

/// What is simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Rtl,
    /// The generic gates and flops that Yosys makes of it. The wrappers stay as they are, like a macro's model.
    /// In a build with gated clocks, every register with an enable gets a gate.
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

/// Compiles and runs the sources in `folder`, and gives what they print. A `$fatal` is [`Error::Failed`].
pub(crate) fn icarus<'a>(
    folder: &Scratch,
    top: &str,
    sources: impl Iterator<Item = &'a String>,
    plusargs: &[&str],
) -> Result<String, Error> {
    let (compiler, simulator) = (Tool::find("iverilog", ICARUS)?, Tool::find("vvp", ICARUS)?);
    let sources = sources.filter(|name| !is_header(name.as_ref()));
    compiler.run(|run| run.current_dir(folder).args(["-g2012", "-o", "tb.vvp", "-s", top]).args(sources))?;
    match simulator.run(|run| run.current_dir(folder).args(["-n", "tb.vvp"]).args(plusargs)) {
        Err(pecring_tools::Error::ToolFailed { output, .. }) => Err(Error::Failed(output)),
        log => Ok(log?),
    }
}

/// Runs the inference of the files from [`crate::data`] on the whole chip, checks its output and that no
/// output of the design is ever X, and gives its cycles. The memory stalls.
pub fn four_state(design: &Design, data: &[(String, String)], level: Level) -> Result<u64, Error> {
    let log = run_on_icarus(design, data, level, &["+stalls=1"])?;
    let cycles =
        log.lines().find_map(|line| line.strip_prefix("PASS: ")?.strip_suffix(" cycles")?.parse().ok());
    cycles.ok_or(Error::Failed(log))
}

/// Runs the testbench with these arguments, and gives what it printed if it passes.
pub fn run_on_icarus(
    design: &Design,
    data: &[(String, String)],
    level: Level,
    plusargs: &[&str],
) -> Result<String, Error> {
    let prefix = design.prefix();
    let (rtl, bench) = (design.files(), crate::sources(design));
    let folder = Scratch::new()?;
    hdl_gen::write(&[&rtl[..], &bench, data].concat(), folder.path())?;

    let mut names: Vec<_> = rtl.into_iter().map(|(name, _)| name).collect();
    if level == Level::Netlist {
        let gate = design.module(CLOCK_GATE).map(|(name, _)| name);
        let wrapped = RAM_KINDS.iter().map(|(kind, _)| format!("{prefix}_{kind}")).chain(gate.clone());
        let wrapped: Vec<_> = wrapped.map(|module| module + ".sv").collect();
        let (wrappers, logic): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| wrapped.contains(name));
        let gating = gate.map(|gate| {
            format!("clockgate -pos {gate} enable_i:clk_i:clk_o -tie_lo test_enable_i -min_net_size 4;")
        });
        let script = format!(
            "read_verilog -sv -lib {}; read_verilog -sv {}; synth -top {prefix}_top; {} \
             write_verilog -noattr netlist.v",
            wrappers.join(" "),
            logic.join(" "),
            gating.unwrap_or_default()
        );
        Tool::yosys()?.run(|yosys| yosys.current_dir(&folder).args(["-q", "-p", &script]))?;
        names = [vec![format!("{prefix}_pkg.sv")], wrappers, vec!["netlist.v".into()]].concat();
    }
    let sources = names.iter().chain(bench.iter().map(|(name, _)| name));
    let log = icarus(&folder, &format!("{prefix}_tb"), sources, plusargs)?;

    // An assertion that fails prints an error and lets the run go on.
    if log.contains("PASS: ") && !log.contains("ERROR") { Ok(log) } else { Err(Error::Failed(log)) }
}
