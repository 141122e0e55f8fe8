//! The conformance test passes the generated wrappers, and names the rule that a faulty one breaks.

use pecring_spec::Config;
use pecring_sv::Design;
use pecring_testbench::check_wrapper;

fn design() -> Design {
    let small = Config {
        channel_rows: 128,
        local_kib: 3,
        ram_pins: 2,
        clock_gates: true,
        ..Config::preset("mac16").unwrap()
    };
    hdl_gen::design(&small, "npu")
}

fn verdict(design: &Design, wrapper: &str, text: String) -> String {
    let files = [design.files().swap_remove(0), ("wrapper.sv".into(), text)];
    check_wrapper(design, wrapper, &files).map_or_else(|error| error.to_string(), |()| "passes".into())
}

#[test]
fn each_fault_of_a_ram_breaks_its_own_rule() {
    const READ: &str = "read_data_o <= words_q[address_i]";
    const READ_2: &str = "read_data_o <= words_q[read_address_i]";
    let late =
        "begin logic [Width-1:0] early; read_data_o <= early; early = words_q[address_i]; end if (0) $stop";
    let cases = [
        ("ram_1rw", "", "", "passes"),
        ("ram_1r1w", "", "", "passes"),
        ("ram_1rw", READ, late, "exactly one cycle"),
        ("ram_1rw", "words_q[address_i]", "words_q[address_i % 32]", "a word of its own"),
        ("ram_1rw", "if (write_mask_i[i])", "if (|write_mask_i)", "exactly the slices"),
        ("ram_1rw", "if (select_i)", "if (select_i || write_i)", "nothing is written"),
        ("ram_1rw", "if (select_i)", "if (select_i || !write_i)", "holds through cycles without"),
        (
            "ram_1rw",
            "if (write_i) begin",
            "if (write_i) begin read_data_o <= write_data_i;",
            "holds through writes",
        ),
        ("ram_1r1w", "if (read_i)", "if (read_i && !write_i)", "different words"),
        (
            "ram_1r1w",
            READ_2,
            "read_data_o <= write_i && write_address_i == read_address_i ? 'x : words_q[read_address_i]",
            "own slices",
        ),
        ("ram_1rw", "select_i", "enable_i", "the generated parameters and ports"),
    ];
    let design = design();
    for (wrapper, from, to, expected) in cases {
        let (_, text) =
            design.files().into_iter().find(|(name, _)| *name == format!("npu_{wrapper}.sv")).unwrap();
        assert!(text.contains(from), "{from}");
        let found = verdict(&design, wrapper, text.replace(from, to));
        assert!(found.contains(expected), "{to}: {found}");
    }
}

#[test]
fn each_fault_of_a_clock_gate_breaks_its_own_rule() {
    let latch = |opens: &str| format!("always_latch if (!clk_i) open = {opens};");
    let cases = [
        (latch("enable_i || test_enable_i"), "clk_i && open", "passes"),
        (latch("enable_i"), "clk_i && open", "test_enable_i opens"),
        (latch("enable_i || test_enable_i"), "clk_i", "stays low"),
        (latch("enable_i || test_enable_i"), "clk_i || !open", "stays low"),
        (latch("test_enable_i"), "clk_i && open", "while enable_i is set"),
        ("always @(negedge clk_i) open <= enable_i || test_enable_i;".into(), "clk_i && open", "just before"),
        ("assign open = enable_i || test_enable_i;".into(), "clk_i && open", "no glitch"),
    ];
    let design = design();
    let (_, generated) = design.files().into_iter().find(|(name, _)| name == "npu_clock_gate.sv").unwrap();
    assert_eq!(verdict(&design, "clock_gate", generated), "passes");
    for (holder, gated, expected) in cases {
        let ports = "input clk_i, enable_i, test_enable_i, output clk_o";
        let text = format!(
            "module npu_clock_gate ({ports});\nlogic open;\n{holder}\nassign clk_o = {gated};\nendmodule\n"
        );
        let found = verdict(&design, "clock_gate", text);
        assert!(found.contains(expected), "{holder} {gated}: {found}");
    }
}
