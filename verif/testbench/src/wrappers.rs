//! The conformance test of the wrappers that an ASIC replaces: the RAMs and the clock gate.

use std::collections::BTreeSet;

use hdl_gen::cells::{CLOCK_GATE, RAM_KINDS};
use pecring_sv::Design;
use pecring_tools::{Scratch, context};

use crate::four_state::{Error, icarus};

/// The wrappers that a design has, by their modules' names without the prefix.
pub fn wrappers(design: &Design) -> Vec<&'static str> {
    let all = RAM_KINDS.into_iter().map(|(name, _)| name).chain([CLOCK_GATE]);
    all.filter(|name| design.module(name).is_some()).collect()
}

/// The name and text of the sources of a test of these wrappers, whose top is `<prefix>_wrappers_tb`.
pub fn wrapper_sources(design: &Design, wrappers: &[&str]) -> Vec<(String, String)> {
    let chosen = RAM_KINDS.into_iter().filter(|(name, _)| wrappers.contains(name));
    let kinds: Vec<_> = chosen.map(|(name, ports)| (name, ports == "1R1W")).collect();
    let mut rams = BTreeSet::new();
    for &(name, two_ports) in &kinds {
        for sizes in design.instances_of(name).into_iter().map(|ram| ram.parameters) {
            rams.insert((two_ports, sizes["Width"], sizes["Depth"], sizes["Slice"]));
        }
    }
    let has_clock_gate = wrappers.contains(&CLOCK_GATE);
    let templates = [
        (!kinds.is_empty()).then_some(("tb_ram", include_str!("../sv/tb_ram.sv"))),
        has_clock_gate.then_some(("tb_clock_gate", include_str!("../sv/tb_clock_gate.sv"))),
        Some(("wrappers_tb", include_str!("../sv/wrappers_tb.sv"))),
    ];
    crate::filled(
        design,
        templates.into_iter().flatten(),
        context! { kinds, ram_count => rams.len(), rams, has_clock_gate },
    )
}

/// Runs the test of one wrapper on Icarus. `files` hold it and whatever it needs, in reading order.
pub fn check_wrapper(design: &Design, wrapper: &str, files: &[(String, String)]) -> Result<(), Error> {
    // A model without a time unit of its own would count its delays in seconds.
    let units = ("pecring_time_unit.sv".to_owned(), "`timescale 1ns / 1ps\n".to_owned());
    let (files, folder) = ([&[units], files, &wrapper_sources(design, &[wrapper])].concat(), Scratch::new()?);
    hdl_gen::write(&files, folder.path())?;
    let top = format!("{}_wrappers_tb", design.prefix());
    let log = match icarus(&folder, &top, files.iter().map(|(name, _)| name), &[]) {
        Err(Error::Tool(pecring_tools::Error::ToolFailed { output, .. })) => {
            format!("it must compile in Icarus, with the generated parameters and ports:\n{output}")
        }
        Err(Error::Failed(log)) => log,
        result => result?,
    };
    match log.lines().find_map(|line| line.split_once("FAIL: ")) {
        Some((_, rule)) => Err(Error::Failed(rule.into())),
        None if log.lines().any(|line| line == "PASS") => Ok(()),
        None => Err(Error::Failed(log)),
    }
}
