//! Whether a mutant is equivalent: a solver compares a module that holds it with the same module as it should be.
//!
//! Both start from reset, with the same arbitrary values in the registers that have none, and get the same
//! arbitrary inputs. A change that shows at its own module's ports may vanish in a parent, so those are tried next.

use std::collections::{BTreeMap, BTreeSet};

use hdl_gen::cells::RAM_KINDS;
use pecring_sv::{Design, MUTANT_PORT, Mutation, Placement};
use pecring_tools::{Scratch, Tool};

use crate::Error;

/// Seconds of processor time that Yosys, and then ABC, get for one module.
const PATIENCE: u32 = 10;
const PROVE: &str =
    "miter -n right.aig mutant.aig; dprove -c -r -m -f -j -A 8 -E 200 -F 2 -V 0; print_status";
/// Units that are left out unless the change is inside: their inputs must not differ, and their outputs are arbitrary.
const LARGE: [&str; 11] = [
    "accelerator",
    "controller",
    "core",
    "dma",
    "dot_product",
    "engine",
    "pec_array",
    "requantisers",
    "row_unit",
    "shared_memory",
    "wide_unit",
];
/// Left out too once a large unit has been passed, or Yosys would not finish.
const MULTIPLYING: [&str; 2] = ["requant_combiner", "requant_scaler"];
/// With a large unit inside, these are beyond the solver.
const LARGEST: [&str; 5] = ["accelerator", "controller", "core", "dma", "engine"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    /// No input ever makes an output of this module differ, and it holds every instance of the change.
    Within(&'static str),
    /// Some inputs of this module, the largest that was decided, make an output differ. Its neighbours may never give them.
    DiffersIn(&'static str),
    Undecided,
}

/// A module that holds every instance of the change.
struct Context<'a> {
    design: &'a Design,
    module: &'static str,
    /// The modules that hold the change, and the changed one.
    holders: &'a [&'static str],
    holds_large: bool,
}

pub fn equivalence(design: &Design, mutation: &Mutation) -> Result<Equivalence, Error> {
    let (placements, switched) = (design.instances_of(mutation.module), design.switched(mutation));
    let parents = placements.iter().flat_map(|placement| &placement.parents);
    let holders: Vec<_> = parents.copied().chain([mutation.module]).collect();
    let holds_all = |module: &&str| placements.iter().all(|placement| placement.parents.contains(module));
    let around = placements.iter().take(1).flat_map(|placement| placement.parents.iter().rev().copied());
    let (mut verdict, mut holds_large) = (Equivalence::Undecided, false);
    for module in [mutation.module].into_iter().chain(around.filter(holds_all)) {
        if holds_large && LARGEST.contains(&module) {
            break;
        }
        match (Context { design: &switched, module, holders: &holders, holds_large }).is_equivalent()? {
            Some(true) => return Ok(Equivalence::Within(module)),
            Some(false) => verdict = Equivalence::DiffersIn(module),
            None => break,
        }
        holds_large |= LARGE.contains(&module);
    }
    Ok(verdict)
}

/// Gives the tool's log, or nothing if it runs out of time. Neither Yosys nor ABC has a limit on all its steps.
fn run_briefly(tool: &Tool, folder: &Scratch, arguments: &[&str]) -> Result<Option<String>, Error> {
    const LATE: &str = "out of time";
    let limited = format!(r#"ulimit -t {PATIENCE}; "$@" || {{ [ $? -gt 128 ] && echo {LATE}; }}"#);
    let shell = Tool::find("sh", "Put a POSIX shell on the path.")?;
    let log = shell
        .run(|sh| sh.current_dir(folder).args(["-c", &limited, "sh"]).arg(tool.path()).args(arguments))?;
    Ok((!log.trim_end().ends_with(LATE)).then_some(log))
}

impl Context<'_> {
    fn is_left_out(&self, module: &str) -> bool {
        let is_large = LARGE.contains(&module) || self.holds_large && MULTIPLYING.contains(&module);
        (is_large || RAM_KINDS.iter().any(|(ram, _)| *ram == module)) && !self.holders.contains(&module)
    }

    /// The package, and the modules from this one down to those that are left out.
    fn files(&self) -> Vec<(String, String)> {
        let is_inside = |placement: &Placement| {
            let mut below = placement.parents.iter().skip_while(|parent| **parent != self.module).peekable();
            below.peek().is_some() && !below.any(|parent| self.is_left_out(parent))
        };
        let needed = |(file, text): (String, String)| {
            let module = &file[self.design.prefix().len() + 1..file.len() - ".sv".len()];
            let is_needed = self.design.module(module).is_none()
                || module == self.module
                || self.design.instances_of(module).iter().any(is_inside);
            let kept = if self.is_left_out(module) { "\n(* keep_hierarchy *) module " } else { "\nmodule " };
            let text = text.replace("\nmodule ", kept);
            is_needed.then_some((file, text))
        };
        self.design.files().into_iter().filter_map(needed).collect()
    }

    /// For every set of parameters that it has in the design.
    fn is_equivalent(&self) -> Result<Option<bool>, Error> {
        let (folder, files) = (Scratch::new()?, self.files());
        let techmap = ("one_clock.v".into(), include_str!("../sv/one_clock.v").into());
        hdl_gen::write(&[&files[..], &[techmap]].concat(), folder.path())?;
        let sources = files.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ");
        let mut shapes: BTreeSet<_> =
            self.design.instances_of(self.module).into_iter().map(|placement| placement.parameters).collect();
        shapes.extend(shapes.is_empty().then(BTreeMap::new));
        for parameters in shapes {
            let script = self.script(&sources, &parameters);
            if run_briefly(&Tool::yosys()?, &folder, &["-q", "-p", &script])?.is_none() {
                return Ok(None);
            }
            let abc =
                Tool::find("yosys-abc", "Install Yosys with `conda install -c conda-forge yosys=0.69`.")?;
            let log = run_briefly(&abc, &folder, &["-c", PROVE])?.unwrap_or_default();
            // The miter's output can never be set, can be set, or is undecided.
            match log.split("Status = ").nth(1).and_then(|rest| rest.split_whitespace().next()) {
                Some("1") => {}
                Some("0") => return Ok(Some(false)),
                _ => return Ok(None),
            }
        }
        Ok(Some(true))
    }

    /// Both circuits are written from one netlist, so their inputs and their arbitrary first values pair up in order.
    fn script(&self, sources: &str, parameters: &BTreeMap<&str, u32>) -> String {
        let (prefix, (top, module)) =
            (self.design.prefix(), self.design.module(self.module).expect("it is in the design"));
        let parameters: String =
            parameters.iter().map(|(name, value)| format!(" -chparam {name} {value}")).collect();
        let pins = module
            .ports()
            .into_iter()
            .map(|port| port.name)
            .filter(|name| ["clk_i", "rst_ni"].contains(name));
        let tied: String =
            pins.map(|pin| format!("delete -input w:{pin}; connect -nomap -set {pin} 1'b1; ")).collect();
        format!(
            "read_verilog -sv -defer {sources}; hierarchy -top {top}{parameters}; rename -top compared; \
             proc -norom; flatten; cd compared; expose -evert t:*{prefix}_*; \
             delete -output w:*.{MUTANT_PORT}_i; opt_clean; memory_collect; memory_map; techmap -map one_clock.v; \
             opt -noff -keepdc -fast; techmap; aigmap; setundef -undriven -zero; opt_clean; {tied}\
             delete -input w:{MUTANT_PORT}_i; \
             connect -nomap -set {MUTANT_PORT}_i 1'b0; write_aiger -zinit right.aig; \
             connect -nomap -set {MUTANT_PORT}_i 1'b1; write_aiger -zinit mutant.aig"
        )
    }
}
