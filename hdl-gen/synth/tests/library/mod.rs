//! A cell library so small that the right figures are known.

use std::io::Write;

use pecring_synth::{Error, Liberty};

/// A lightly loaded gate takes 0.25 ns and 1 µm². A flop takes 0.25 ns more to set up, and 100 µm².
///
/// At 2 V, a toggle of an input of 1 fF takes 2 fJ. Inside, an output's toggle takes 10 fJ in a gate and 30 fJ in a flop,
/// and a clock pin's takes 20 fJ. Each cell leaks 1 µW.
pub fn library() -> String {
    let values = [r#""0.25, 0.3, 0.35""#; 3].join(", ");
    let table = |name: &str| format!("{name} (grid) {{ values ({values}); }}\n");
    let delays = ["cell_rise", "cell_fall", "rise_transition", "fall_transition"].map(table).concat();
    let power = |related: &str, mean: f64| {
        let table = |(edge, share)| format!("{edge}_power (scalar) {{ values (\"{}\"); }}", share * mean);
        format!("internal_power () {{ {related} {} }}\n", [("rise", 1.5), ("fall", 0.5)].map(table).concat())
    };
    let after = |pin: &str, mean| power(&format!("related_pin : \"{pin}\";"), mean);
    let [clock, stored, gated] = [power("", 0.02), after("CLK", 0.03), after("CLK", 0.01)];
    let input = |pin: &str| format!("pin ({pin}) {{ direction : input; capacitance : 0.001; }}\n");
    let gate = |(name, pins, function): (&str, &[&str], &str)| {
        let inputs: String = pins.iter().copied().map(input).collect();
        let arcs: String = pins
            .iter()
            .map(|pin| format!("timing () {{ related_pin : \"{pin}\"; {delays} }} {}", after(pin, 0.01)))
            .collect();
        format!(
            "cell ({name}) {{ area : 1; cell_leakage_power : 1; {inputs} pin (Y) {{ direction : output; function : \"{function}\"; {arcs} }} }}\n"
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
        nom_voltage : 2; voltage_unit : "1V"; leakage_power_unit : "1uW";
        operating_conditions (usual) {{ voltage : 2; }} default_operating_conditions : usual;
        lu_table_template (grid) {{
          variable_1 : input_net_transition; variable_2 : total_output_net_capacitance;
          index_1 ("0, 0.5, 1"); index_2 ("0, 0.5, 1");
        }}
        {}
        cell (GATE) {{
          area : 20; cell_leakage_power : 1; clock_gating_integrated_cell : "latch_posedge_precontrol";
          pin (CLK) {{ direction : input; clock : true; capacitance : 0.001; clock_gate_clock_pin : true; {clock} }}
          pin (E) {{ direction : input; capacitance : 0.001; clock_gate_enable_pin : true; }}
          pin (T) {{ direction : input; capacitance : 0.001; clock_gate_test_pin : true; }}
          pin (G) {{ direction : output; clock_gate_out_pin : true; {gated}
            timing () {{ related_pin : "CLK"; timing_sense : positive_unate; {delays} }}
          }}
        }}
        cell (DFF) {{
          area : 100; cell_leakage_power : 1;
          ff (IQ, IQN) {{ clocked_on : "CLK"; next_state : "D"; }}
          pin (CLK) {{ direction : input; clock : true; capacitance : 0.001; {clock} }}
          pin (D) {{ direction : input; capacitance : 0.001; timing () {{
            related_pin : "CLK"; timing_type : setup_rising;
            rise_constraint (scalar) {{ values ("0.25"); }} fall_constraint (scalar) {{ values ("0.25"); }}
          }} }}
          pin (Q) {{ direction : output; function : "IQ"; {stored}
            timing () {{ related_pin : "CLK"; timing_type : rising_edge; {delays} }}
          }}
        }} }}"#,
        thresholds.concat(),
        gates.map(gate).concat()
    )
}

pub fn read(bytes: &[u8]) -> Result<Liberty, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Liberty::read(file.path())
}
