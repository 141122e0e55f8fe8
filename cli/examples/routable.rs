//! Synthesises a build for the ECP5 as scripts/place-and-route needs it: flat, and behind a few pins.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use pecring_spec::{Config, Hardware};
use pecring_sv::{Direction, Module, Port, cat};
use pecring_synth::{Family, Hierarchy};

#[derive(Parser)]
struct Arguments {
    /// The file to write for nextpnr
    netlist: PathBuf,
    #[command(flatten)]
    hardware: Hardware,
}

/// The AXI ports outnumber a small FPGA's pins. Here a flop drives or reads each, as an interconnect's would.
fn behind_flops(top: &Module) -> Module {
    let mut m = Module::new("pins", "The accelerator between two shift registers.");
    let (shift, serial_in, serial_out) = (m.input("shift", 1), m.input("serial", 1), m.output("serial", 1));
    let ports = top.ports().into_iter().filter(|port| !["clk_i", "rst_ni"].contains(&port.name));
    let (inputs, outputs): (Vec<Port>, Vec<Port>) =
        ports.partition(|port| port.direction == Direction::Input);
    let [input_bits, output_bits] =
        [&inputs, &outputs].map(|ports| ports.iter().map(|port| port.width).sum::<u32>());
    let (stimulus, signature) =
        (m.reg_no_reset("stimulus", input_bits), m.reg_no_reset("signature", output_bits));
    let response = m.signal("response", output_bits);
    m.assign(stimulus.d, shift.mux(cat([stimulus.q.bits(0, input_bits - 1), serial_in]), stimulus.q));
    m.assign(signature.d, (signature.q << 1) ^ response);
    m.assign(serial_out, signature.q.msb());
    let mut instance = m.instance(top, "u_top");
    for (ports, vector) in [(inputs, stimulus.q), (outputs, response)] {
        let mut low = 0;
        for Port { name, width, .. } in ports {
            instance = instance.port(name, vector.bits(low, width));
            low += width;
        }
    }
    instance.done();
    m
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let config = Config { trace: false, ..arguments.hardware.resolve()? };
    let design = hdl_gen::unit_design(&config, |t| behind_flops(&hdl_gen::top(t)));
    let report = pecring_synth::fpga(&design, Family::Ecp5, Hierarchy::Flat)?;
    std::fs::copy(report.netlist.expect("a flat design has one"), arguments.netlist)?;
    Ok(())
}
