//! The emitted RTL reads as an engineer would write it. These rules look only at its text.

use hdl_gen::{PREFIX, rtl_files};
use pecring_spec::{Config, PRESETS};
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

/// The selects that reach a field by its offset: any on a struct, any that adds a number to a long stride, and
/// any on a vector that holds structs other than of whole structs.
fn numeric_offsets(text: &str) -> Vec<String> {
    let names = |declaration: &str| -> Vec<&str> {
        let lists = pattern(declaration)
            .captures_iter(text)
            .map(|found| found.get(1).unwrap().as_str())
            .collect::<Vec<_>>();
        lists.into_iter().flat_map(|list| list.split(", ")).collect()
    };
    let structs = names(r"::\w+_t +(\w+(?:, \w+)*)");
    let holders = names(r"logic \[[^\]]*\wWidth[^\]]*\] +(\w+(?:, \w+)*)");
    let (added, whole) =
        (pattern(r"\*(\d\d+|\w+Width)\+\d"), pattern(r"(\+: (\w+\*)*\w+Width|^\w+Width-1:0)$"));
    let selects = pattern(r"[^.\w](\w+)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]");
    let selects = selects.captures_iter(text).filter(|select| {
        let (name, index) = (&select[1], &select[2]);
        let is_element = text.contains(&format!(" {name} ["));
        structs.contains(&name)
            || added.is_match(index)
            || (holders.contains(&name) && !is_element && !whole.is_match(index))
    });
    selects.map(|select| select[0][1..].to_owned()).collect()
}

/// Loops of one turn, negated comparisons and waivers of lint.
fn clutter(text: &str) -> Vec<String> {
    let clutter = pattern(r"\w+ < 1;|!\([\w.:\[\]']+ (==|!=|<|<=|>|>=) [\w.:\[\]']+\)|verilator lint_off");
    clutter.find_iter(text).map(|found| found.as_str().to_owned()).collect()
}

/// Declarations and parameters whose size is a bare number. Bytes, single bits and the signals whose widths
/// AXI fixes need no name.
fn bare_sizes(text: &str) -> Vec<String> {
    let sized = pattern(r"logic (signed )?\[\d+:0\] +\w+|\.[A-Z]\w* *\(\d+\)");
    let plain = pattern(r"\[7:0\]|\([18]\)|[ms]_axil?_");
    let found = sized.find_iter(text).map(|found| found.as_str());
    found.filter(|found| !plain.is_match(found)).map(str::to_owned).collect()
}

/// What `rule` finds in the modules of the presets and of some builds of other kinds.
fn findings(rule: fn(&str) -> Vec<String>) -> String {
    let others = [
        Config { lanes: 1, ..Config::default() },
        Config { zero_skip: false, trace: false, ..Config::default() },
    ];
    let mut found = std::collections::BTreeSet::new();
    for config in PRESETS.map(|(_, config)| config).iter().chain(&others) {
        for (name, text) in rtl_files(config, PREFIX).iter().filter(|(name, _)| !name.ends_with("_pkg.sv")) {
            found.extend(rule(text).into_iter().map(|finding| format!("{name}: {finding}\n")));
        }
    }
    found.into_iter().collect()
}

#[test]
fn no_file_reaches_a_field_by_a_numeric_offset() {
    let found = findings(numeric_offsets);
    assert!(found.is_empty(), "\n{found}");
}

#[test]
fn no_module_has_clutter() {
    let found = findings(clutter);
    assert!(found.is_empty(), "\n{found}");
}

#[test]
fn few_sizes_are_bare_numbers() {
    /// Lower it as sizes get names.
    const CEILING: usize = 90;
    let files = rtl_files(&Config::default(), PREFIX);
    let in_file = |(name, text): &(String, String)| -> Vec<_> {
        bare_sizes(text).into_iter().map(|size| format!("{name}: {size}")).collect()
    };
    let found: Vec<_> = files.iter().flat_map(in_file).collect();
    assert!(found.len() <= CEILING, "{} sizes have no name:\n{}", found.len(), found.join("\n"));
}

#[test]
fn the_rules_find_what_they_forbid_and_nothing_else() {
    let text = "
        input demo_pkg::packet_t packet_i,
        input logic [Cores*PacketWidth-1:0] packets_i,
        logic [623:0] flat;
        logic [PacketWidth+1:0] tagged_d, tagged_q;
        assign a = packet_i[27] && flat[i*156+27] && tagged_q[157:156] == packets_i[i*PacketWidth +: 2];
        assign b = packets_i[i*PacketWidth +: PacketWidth] ^ packet_i.data[7:0] ^ flat[j*8 +: 8];
        for (genvar k = 0; k < 1; k++) assign c = !(a == b) || !(a == b && c);
        for (genvar k = 0; k < 16; k++) ;";
    let offsets = ["packet_i[27]", "flat[i*156+27]", "tagged_q[157:156]", "packets_i[i*PacketWidth +: 2]"];
    assert_eq!(numeric_offsets(text), offsets);
    assert_eq!(clutter(text), ["k < 1;", "!(a == b)"]);
    let sizes = "logic [7:0] zero; logic [2:0] m_axi_arsize_o; fifo #(.Width(8*Lanes), .Depth (12))";
    assert_eq!(bare_sizes(&[text, sizes].concat()), ["logic [623:0] flat", ".Depth (12)"]);
}

#[test]
fn the_trace_can_be_left_out_without_changing_programs() {
    for (name, traced) in PRESETS {
        let bare = Config { trace: false, ..traced.clone() };
        assert_eq!(bare.fingerprint(), traced.fingerprint());
        let has_ports = |config| {
            rtl_files(config, PREFIX).iter().any(|(_, text)| pattern(r"trace\w*_o\b[^`]").is_match(text))
        };
        assert!(has_ports(&traced) && !has_ports(&bare), "{name}");
    }
}
