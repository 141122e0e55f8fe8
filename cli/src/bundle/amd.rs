//! A top, constraints and an IP-XACT description for AMD's Vivado.

use pecring_spec::registers::ADDRESS_BITS;
use pecring_sv::{Design, Direction, Port};
use pecring_tools::{Value, context, fill};
use serde::Serialize;

use super::Files;

/// A port of the accelerator, as Vivado likes it.
#[derive(Serialize)]
struct PlainPort {
    inner: &'static str,
    name: &'static str,
    is_input: bool,
    high: u32,
    /// The name of the interface that it belongs to, and its part in that.
    interface: &'static str,
    role: String,
}

#[derive(Serialize)]
struct Interface {
    name: &'static str,
    /// AMD's library and name of its definition.
    library: &'static str,
    kind: &'static str,
    is_manager: bool,
    parameters: Vec<(&'static str, &'static str)>,
}

fn interfaces() -> [Interface; 5] {
    let interface = |name, library, kind, is_manager, parameters: &[_]| Interface {
        name,
        library,
        kind,
        is_manager,
        parameters: parameters.into(),
    };
    [
        interface(
            "aclk",
            "signal",
            "clock",
            false,
            &[("ASSOCIATED_BUSIF", "s_axil:m_axi"), ("ASSOCIATED_RESET", "aresetn")],
        ),
        interface("aresetn", "signal", "reset", false, &[("POLARITY", "ACTIVE_LOW")]),
        interface("irq", "signal", "interrupt", true, &[("SENSITIVITY", "LEVEL_HIGH")]),
        interface("s_axil", "interface", "aximm", false, &[("PROTOCOL", "AXI4LITE")]),
        interface(
            "m_axi",
            "interface",
            "aximm",
            true,
            &[("PROTOCOL", "AXI4"), ("SUPPORTS_NARROW_BURST", "0")],
        ),
    ]
}

/// None for a port that stays open, or is tied to 0 as only an ASIC needs it.
fn plain(port: &Port) -> Option<PlainPort> {
    let (name, interface, role) = match port.name {
        "clk_i" => ("aclk", "aclk", "CLK"),
        "rst_ni" => ("aresetn", "aresetn", "RST"),
        "irq_o" => ("irq", "irq", "INTERRUPT"),
        other => {
            let (name, _direction) = other.rsplit_once('_')?;
            let (interface, role) =
                name.rsplit_once('_').filter(|(bus, _)| ["s_axil", "m_axi"].contains(bus))?;
            (name, interface, role)
        }
    };
    let is_input = port.direction == Direction::Input;
    Some(PlainPort {
        inner: port.name,
        name,
        is_input,
        high: port.width - 1,
        interface,
        role: role.to_uppercase(),
    })
}

/// `sources` are the paths of the design's files in the bundle.
pub fn files(design: &Design, prefix: &str, sources: &[&str]) -> Files {
    let all = design.top().ports();
    let others = all.iter().filter(|port| plain(port).is_none());
    let (tied, open): (Vec<&Port>, Vec<_>) = others.partition(|port| port.direction == Direction::Input);
    let width = |name| all.iter().find(|port| port.name == name).expect("the top has an AXI port").width;
    let values: Value = context! {
        prefix,
        sources,
        version => env!("CARGO_PKG_VERSION"),
        register_bytes => 1u32 << ADDRESS_BITS,
        bus_bits => width("m_axi_rdata_i"),
        address_range => format!("{}G", 1u64 << (width("m_axi_araddr_o") - 32)),
        tied => tied.iter().map(|port| (port.name, port.width)).collect::<Vec<_>>(),
        interfaces => interfaces(),
        ports => all.iter().filter_map(plain).collect::<Vec<_>>(),
        open => open.iter().map(|port| port.name).collect::<Vec<_>>(),
    };
    vec![
        (format!("amd/{prefix}_axi.v"), fill(include_str!("files/amd_top.v"), &values)),
        (format!("amd/{prefix}_axi.xdc"), fill(include_str!("files/amd_timing.xdc"), &values)),
        ("component.xml".into(), fill(include_str!("files/component.xml"), &values)),
    ]
}
