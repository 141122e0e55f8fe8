//! The flow, on a library and designs so small that the right figures are known.

use std::io::Write;

use hdl_gen::cells::{RamWrite, storage};
use pecring_sv::{Design, Module, Package};
use pecring_synth::*;

/// A lightly loaded gate takes 0.25 ns and 1 µm². A flop takes 0.25 ns more to set up, and 100 µm².
fn library() -> String {
    let values = [r#""0.25, 0.3, 0.35""#; 3].join(", ");
    let table = |name: &str| format!("{name} (grid) {{ values ({values}); }}\n");
    let delays = ["cell_rise", "cell_fall", "rise_transition", "fall_transition"].map(table).concat();
    let input = |pin: &str| format!("pin ({pin}) {{ direction : input; capacitance : 0.001; }}\n");
    let gate = |(name, pins, function): (&str, &[&str], &str)| {
        let inputs: String = pins.iter().copied().map(input).collect();
        let arcs: String =
            pins.iter().map(|pin| format!("timing () {{ related_pin : \"{pin}\"; {delays} }}\n")).collect();
        format!(
            "cell ({name}) {{ area : 1; {inputs} pin (Y) {{ direction : output; function : \"{function}\"; {arcs} }} }}\n"
        )
    };
    let gates = [
        ("BUF", &["A"][..], "A"),
        ("INV", &["A"], "!A"),
        ("NAND", &["A", "B"], "!(A&B)"),
        ("NOR", &["A", "B"], "!(A|B)"),
    ];
    let thresholds =
        [("input", 50), ("output", 50), ("slew_lower", 20), ("slew_upper", 80)].map(|(name, level)| {
            format!("{name}_threshold_pct_rise : {level}; {name}_threshold_pct_fall : {level};\n")
        });
    format!(
        r#"library (tiny) {{
        delay_model : table_lookup; time_unit : "1ns"; capacitive_load_unit (1, pf); {}
        lu_table_template (grid) {{
          variable_1 : input_net_transition; variable_2 : total_output_net_capacitance;
          index_1 ("0, 0.5, 1"); index_2 ("0, 0.5, 1");
        }}
        {}
        cell (DFF) {{
          area : 100;
          ff (IQ, IQN) {{ clocked_on : "CLK"; next_state : "D"; }}
          pin (CLK) {{ direction : input; clock : true; }}
          pin (D) {{ direction : input; timing () {{
            related_pin : "CLK"; timing_type : setup_rising;
            rise_constraint (scalar) {{ values ("0.25"); }} fall_constraint (scalar) {{ values ("0.25"); }}
          }} }}
          pin (Q) {{ direction : output; function : "IQ";
            timing () {{ related_pin : "CLK"; timing_type : rising_edge; {delays} }}
          }}
        }} }}"#,
        thresholds.concat(),
        gates.map(gate).concat()
    )
}

fn read(bytes: &[u8]) -> Result<Liberty, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Liberty::read(file.path())
}

/// A RAM of two-bit words, each bit of which goes through an inverter into a flop of a unit of its own.
fn design(words: u32) -> Design {
    let mut stage = Module::new("stage", "Inverts a bit, a cycle late.");
    let (bit, inverse) = (stage.input("bit", 1), stage.output("inverse", 1));
    let late = stage.delay("late", !bit);
    stage.assign(inverse, late);

    let mut m = Module::new("top", "Two stages behind a RAM.");
    let [write, read] = ["write", "read"].map(|name| m.input(name, 1));
    let [to, from] = ["to", "from"].map(|name| m.input(name, words.ilog2()));
    let (data, result, word) = (m.input("data", 2), m.output("result", 2), m.signal("word", 2));
    storage(&mut m, "words", words, RamWrite::whole(write, to, data), (read, from), word);
    m.generate("gen_stage", "i", 2, |m, i| {
        m.instance(&stage, "u_stage").ports(&[("bit", word.bit(i)), ("inverse", result.bit(i))]).done();
    });
    Design::new(&Package::new("pkg", ""), &m, "tiny")
}

#[test]
fn a_macro_has_timing_and_no_area() {
    let liberty = read(library().as_bytes()).unwrap();
    for hierarchy in [Hierarchy::Units, Hierarchy::Flat] {
        let report = asic(&design(MACRO_WORDS), &liberty, hierarchy).unwrap();
        assert_eq!((report.logic_area_um2, report.ram_macro_bits), (202.0, 128));
        let largest = &report.units[0];
        assert_eq!((&*largest.name, largest.copies, largest.area_um2), ("tiny_stage", 2, 202.0));
        assert!((report.fmax_mhz - 1000.0 / (RAM_ACCESS_NS + 0.5)).abs() < 0.1, "{report:?}");
        assert!(report.paths[0].from.contains("u_words") && report.paths[0].to.contains("u_stage"));
    }
}

#[test]
fn a_small_ram_is_logic_in_a_compressed_library_too() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(library().as_bytes()).unwrap();
    let report =
        asic(&design(MACRO_WORDS / 2), &read(&packed.finish().unwrap()).unwrap(), Hierarchy::Units).unwrap();
    assert_eq!(report.ram_macro_bits, 0);
    assert!(report.logic_area_um2 > f64::from(100 * MACRO_WORDS));
}

#[test]
fn other_files_are_refused() {
    assert!(matches!(read(b"module top; endmodule"), Err(Error::NotLiberty(_))));
    assert!(read(&[0x1f, 0x8b, 8]).is_err());
    assert!(unit_areas(&design(2), &read(b"library (x) { cell (y) {} }").unwrap()).is_err());
}

#[test]
fn an_fpga_uses_block_ram() {
    let report = ecp5(&design(4096), Hierarchy::Units).unwrap();
    assert_eq!((report.total.block_rams, report.total.dsps), (1, 0));
    let stage = report.units.iter().find(|unit| unit.name == "tiny_stage").unwrap();
    assert_eq!((stage.copies, stage.resources.flip_flops), (2, 2));
}
