//! Energy, against a circuit worked by hand and against OpenSTA.

mod library;

use hdl_gen::cells::{RamWrite, clock_gate, single_port};
use pecring_sv::{Design, Module, Package};
use pecring_synth::power::{Circuit, Conditions, GateSimulator};
use pecring_synth::{Hierarchy, Liberty, RamModel, asic, circuit};

fn design(top: &Module) -> Design {
    Design::new(&Package::new("pkg", ""), top, "tiny")
}

fn tiny(top: &Module) -> Circuit {
    circuit(&design(top), &library::read(library::library().as_bytes()).unwrap(), &RamModel::default())
        .unwrap()
}

fn without_wires() -> Conditions {
    Conditions { clock_mhz: 100.0, wire_ff_per_um: 0.0, ..Conditions::default() }
}

fn cycle(gates: &mut GateSimulator, inputs: &[(&str, u8)]) {
    inputs.iter().for_each(|&(port, value)| gates.set(port, &[value]));
    gates.settle();
    gates.tick();
    gates.settle();
}

#[track_caller]
fn assert_femtojoules(microjoules: f64, wanted: f64) {
    assert!((1e9 * microjoules - wanted).abs() < 1e-6, "{} fJ in place of {wanted}", 1e9 * microjoules);
}

/// Four flops that invert when `step` is set, behind a gate that `run` opens.
fn inverting() -> Module {
    let mut bits = Module::new("bits", "");
    let (step, out) = (bits.input("step", 1), bits.output("value", 4));
    let value = bits.signal("value_q", 4);
    bits.clocked(|b| _ = b.when(step, |b| b.set(value, !value)));
    bits.assign(out, value);

    let mut m = Module::new("top", "");
    let [run, test, step] = ["run", "test", "step"].map(|name| m.input(name, 1));
    let (value, clock) = (m.output("value", 4), m.signal("gated", 1));
    m.instance(&clock_gate(), "u_gate")
        .ports(&[("enable", run), ("test_enable", test), ("clk_o", clock)])
        .done();
    m.instance(&bits, "u_bits").port("clk_i", clock).alike((step, value)).done();
    m
}

#[test]
fn gated_flops_take_the_energy_that_is_worked_by_hand() {
    let circuit = tiny(&inverting());
    let mut gates = GateSimulator::new(&circuit, 1).unwrap();
    cycle(&mut gates, &[]);
    let first = gates.get("value_o")[0];
    gates.take_activity();
    // Of ten cycles, five pass the wrapper's gate, and three of those the one that synthesis adds.
    for number in 0..10 {
        let [run, test, step] = [number < 4, number == 4, (2..6).contains(&number)].map(u8::from);
        cycle(&mut gates, &[("run_i", run), ("test_i", test), ("step_i", step)]);
    }
    assert_eq!(gates.get("value_o"), [first ^ 0xf]);

    let activity = gates.take_activity();
    let energy = circuit.energy(&activity, &without_wires());
    let (clock_pin, gate_output) = (20.0 + 2.0, 10.0);
    let clock =
        2.0 * (10.0 * clock_pin + 5.0 * (gate_output + clock_pin) + 3.0 * (gate_output + 4.0 * clock_pin));
    assert_femtojoules(energy.kinds.clock, clock);
    assert_femtojoules(energy.kinds.flops, 3.0 * 4.0 * 30.0);
    assert_femtojoules(energy.kinds.logic, 3.0 * 4.0 * 10.0);
    // Each flop and each inverter drives one pin, and so do three inputs that rise and fall once.
    assert_femtojoules(energy.kinds.pins, (3.0 * 8.0 + 3.0 * 2.0) * 2.0);
    // Ten cells for 100 ns.
    assert_femtojoules(energy.kinds.leakage, 10.0 * 100.0);
    assert_femtojoules(energy.units.iter().map(|unit| unit.energy_uj).sum(), 1e9 * energy.kinds.total());

    let wired = circuit.energy(&activity, &Conditions { wire_ff_per_um: 0.2, ..without_wires() });
    assert!(energy.kinds.wires == 0.0 && wired.kinds.wires > 0.0 && wired.kinds.clock > energy.kinds.clock);
}

#[test]
fn a_ram_keeps_its_slices_and_takes_energy_only_when_selected() {
    let mut m = Module::new("top", "");
    let [select, enable] = ["select", "write"].map(|name| m.input(name, 1));
    let access = RamWrite {
        enable,
        address: m.input("address", 6),
        mask: m.input("mask", 2),
        data: m.input("data", 8),
    };
    let word = m.output("word", 8);
    single_port(&mut m, "words", 64, select, access, word);
    let circuit = tiny(&m);

    let mut gates = GateSimulator::new(&circuit, 1).unwrap();
    cycle(&mut gates, &[("select_i", 1), ("write_i", 1), ("address_i", 37), ("mask_i", 3), ("data_i", 0x5a)]);
    cycle(&mut gates, &[("mask_i", 2), ("data_i", 0xc3)]);
    cycle(&mut gates, &[("select_i", 0), ("data_i", 0xff)]);
    cycle(&mut gates, &[("select_i", 1), ("write_i", 0)]);
    assert_eq!(gates.get("word_o"), [0xca]);
    let access_fj = 1e3 * (2.3 + 0.059 * 8.0 + 0.00015 * 64.0 * 8.0);
    assert_femtojoules(circuit.energy(&gates.take_activity(), &without_wires()).kinds.rams, 3.0 * access_fj);
}

/// Watts of internal, switching and leakage power in the flops, the other cells and both. The clock is 100 MHz, and every net toggles in a tenth of the cycles.
fn by_opensta(design: &Design, liberty: &Liberty) -> [Vec<f64>; 3] {
    let report = asic(design, liberty, &RamModel::default(), Hierarchy::Units).unwrap();
    let script = tempfile::NamedTempFile::new().unwrap();
    let commands = "read_liberty library/cells.lib; foreach piece [glob *.v] { read_verilog $piece }\n\
        link_design tiny_top; create_clock -period 10 clk_i; set_clock_transition 0.1 clk_i\n\
        set_input_delay -clock clk_i 0 {a_i* b_i*}\n\
        set_input_transition 0.1 [all_inputs]; set_power_activity -global -activity 0.1; report_power -digits 6\n";
    std::fs::write(&script, commands).unwrap();
    let sta = pecring_tools::Tool::find("sta", "Run scripts/test, which installs it.").unwrap();
    let folder = report.path_details.parent().unwrap();
    let text = sta.run(|run| run.current_dir(folder).args(["-no_init", "-exit"]).arg(script.path())).unwrap();
    ["Sequential", "Combinational", "Total"].map(|group| {
        let row = text.lines().find(|line| line.starts_with(group)).unwrap_or_else(|| panic!("{text}"));
        row.split_whitespace().filter_map(|word| word.parse().ok()).collect()
    })
}

/// `PECRING_LIBERTY` may name a real library, in place of the small one.
#[test]
fn a_uniform_activity_gives_what_opensta_gives() {
    let mut m = Module::new("top", "");
    let ([a, b], out) = (["a", "b"].map(|name| m.input(name, 8)), m.output("sum", 16));
    let [a, b] = [("a", a), ("b", b)].map(|(name, input)| m.delay(name, input));
    let sum = m.reg_no_reset("sum", 16);
    m.assign(sum.d, sum.q + a.resize(16) * b.resize(16));
    m.assign(out, sum.q);
    let liberty = match std::env::var_os("PECRING_LIBERTY") {
        Some(path) => Liberty::read(path.as_ref()),
        None => library::read(library::library().as_bytes()),
    };
    let (design, liberty) = (design(&m), liberty.unwrap());

    let circuit = circuit(&design, &liberty, &RamModel::default()).unwrap();
    let energy =
        circuit.energy(&GateSimulator::new(&circuit, 1).unwrap().uniform_activity(0.1), &without_wires());
    let (ours, [flops, logic, all]) = (energy.kinds, by_opensta(&design, &liberty));
    let check = |what: &str, microjoules: f64, watts: f64, range: std::ops::Range<f64>| {
        let ratio = 100.0 * microjoules / watts;
        println!("{what}: {ratio:.3} of OpenSTA's");
        assert!(range.contains(&ratio), "{what}: {ratio}");
    };
    // OpenSTA charges no input port's net, and adds a real library's wire load.
    check("switching", ours.pins, all[1], 0.85..1.05);
    check("leakage", ours.leakage, all[2], 0.99..1.01);
    // Debian's OpenSTA takes a rise and a fall for each toggle, and leaves out charging the clock's pins.
    check("flops", 2.0 * (ours.flops + ours.clock), flops[0], 1.0..1.2);
    // It also gives each input half of an output's toggles, which is too many for a cell with more than two.
    check("logic", 2.0 * ours.logic, logic[0], 0.6..1.05);
}
