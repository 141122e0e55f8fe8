//! The testbench on Icarus Verilog.

use pecring_compiler::{PlanOptions, compile};
use pecring_model::Arithmetic;
use pecring_spec::Config;
use pecring_sv::{Expr, ones, zeros};
use pecring_testbench::{Error, Level, data, example, example_with_ties, four_state};

fn preset(name: &str) -> Config {
    Config::preset(name).unwrap()
}

/// Runs the example once `spoil` has had its way with the files.
fn run(config: Config, level: Level, spoil: impl FnOnce(&mut [(String, String)])) -> Result<u64, Error> {
    let graph = example();
    let inputs = pecring_golden::random::inputs(&graph, 1);
    let expected = pecring_golden::run(&graph, &inputs).outputs(&graph);
    let mut files = data(&compile(&graph, &config, &PlanOptions::default()).unwrap(), &inputs, &expected);
    spoil(&mut files);
    four_state(&hdl_gen::design(&config, "npu"), &files, level)
}

/// What the testbench says once `file` is rewritten.
fn complaint(file: &str, rewrite: impl FnOnce(&str) -> String) -> String {
    let spoil = |files: &mut [(String, String)]| {
        let (_, text) = files.iter_mut().find(|(name, _)| name == file).unwrap();
        *text = rewrite(text);
    };
    run(preset("mac16"), Level::Rtl, spoil).unwrap_err().to_string()
}

#[test]
fn no_output_is_ever_x() {
    for name in ["mac16", "mac256", "signoff"] {
        run(preset(name), Level::Rtl, |_| {}).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
#[ignore = "takes minutes; `pecring verify --level full` runs the netlist too"]
fn the_gated_netlist_without_a_trace_takes_the_same_cycles_as_the_plain_rtl() {
    let cycles = |config, level| run(config, level, |_| {}).unwrap_or_else(|error| panic!("{error}"));
    let bare = Config { trace: false, clock_gates: true, ..preset("mac16") };
    assert_eq!(cycles(bare, Level::Netlist), cycles(preset("mac16"), Level::Rtl));
}

#[test]
fn each_check_can_fail() {
    // The seventh byte of a program is part of the length of its code.
    let unknown_length = |text: &str| format!("{}xx{}", &text[..3 * 6], &text[3 * 6 + 2..]);
    let cases = [
        (complaint("program.hex", unknown_length), "FAIL: X on"),
        (complaint("expected.hex", |_| "0 00\n0 01\n".into()), "FAIL: output byte 0 is"),
        (complaint("expected.hex", |_| String::new()), "has no values"),
        (complaint("program.hex", |text| "00 ".repeat(text.len())), "the job stopped"),
        (complaint("program.hex", |_| "00".into()), "program.hex has fewer than"),
        (complaint("job.hex", |text| format!("0{}", &text[8..])), "recompile it"),
    ];
    for (found, expected) in cases {
        assert!(found.contains(expected), "{expected:?} is not in: {found}");
    }
}

/// What becomes of a port's right value.
type Fault = fn(Expr) -> Expr;

/// What the testbench says of the bundle's example with a fault on one port of the top.
fn with_fault(port: &str, fault: Fault) -> String {
    let config = Config::preset("mac16").unwrap();
    let (graph, design) = (example_with_ties(&config), hdl_gen::design(&config, "npu").rewired(port, fault));
    let inputs = pecring_golden::random::inputs(&graph, 0);
    let expected = pecring_golden::run(&graph, &inputs).outputs(&graph);
    let data = data(&compile(&graph, &config, &PlanOptions::default()).unwrap(), &inputs, &expected);
    four_state(&design, &data, Level::Rtl).map_or_else(|error| error.to_string(), |_| "passes".into())
}

#[test]
fn faults_on_the_bus_are_found() {
    let [low, high]: [Fault; 2] = [|right| zeros(right.dim()), |right| ones(right.dim())];
    let cases: [(&str, Fault, &str); 10] = [
        ("m_axi_wstrb_o", |right| right, "passes"),
        ("m_axi_wstrb_o", |right| right | right << 1, "outside the output and scratch buffers"),
        ("m_axi_wstrb_o", |right| right | right >> 1, "outside the output and scratch buffers"),
        ("m_axi_arready_i", high, "AR changed before ARREADY"),
        ("m_axi_awready_i", high, "AW changed before AWREADY"),
        ("m_axi_wready_i", high, "W changed before WREADY"),
        ("m_axi_wlast_o", high, "WLAST"),
        ("m_axi_arburst_o", low, "not INCR"),
        ("m_axi_arsize_o", low, "whole bus words"),
        ("m_axi_awcache_o", |right| right | 1, "AWCACHE"),
    ];
    for (port, fault, complaint) in cases {
        let found = with_fault(port, fault);
        assert!(found.contains(complaint), "{port}: {complaint:?} is not in: {found}");
    }
}

#[test]
fn ties_that_are_rounded_wrongly_are_found() {
    let config = Config { onnx_rounding: true, ..Config::preset("mac16").unwrap() };
    let (graph, design) = (example_with_ties(&config), hdl_gen::design(&config, "npu"));
    let inputs = pecring_golden::random::inputs(&graph, 0);
    let expected = pecring_golden::run(&graph, &inputs).outputs(&graph);
    // The hardware is told to round one layer by the other rule.
    for (output, arithmetic) in [(1, Arithmetic::Onnx), (2, Arithmetic::Float64)] {
        let mut wrong = graph.clone();
        wrong.nodes.iter_mut().find(|node| node.output == graph.outputs[output]).unwrap().arithmetic =
            arithmetic;
        let data = data(&compile(&wrong, &config, &PlanOptions::default()).unwrap(), &inputs, &expected);
        assert!(
            four_state(&design, &data, Level::Rtl).unwrap_err().to_string().contains("FAIL: output byte")
        );
    }
}
