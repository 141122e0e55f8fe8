//! Every unit bench can fail: faults put into its unit trip each of its checks.

use hdl_gen::Unit;
use pecring_bench::Bench;
use pecring_spec::Config;
use pecring_sv::{MUTANT_PORT, mutant_bits};
use pecring_verilator::Build;

/// Tries mutants of the named modules until each complaint has been heard.
fn complains(unit: Unit, modules: &[&str], complaints: &[&str]) {
    let config = Config { cores: 3, shared_kib: 8, weight_rows: 128, ..Config::preset("mac16").unwrap() };
    // On a wider bus the unpacker holds rows back, so it has faults that lose one.
    let config = if unit == Unit::WeightUnpacker { Config { bus_bytes: 32, ..config } } else { config };
    let config = Config { packed_weights: modules.contains(&"row_decoder"), ..config };
    let config = Config { row_operators: unit == Unit::RowUnit, int16: unit == Unit::WideUnit, ..config };
    let design = unit.design(&config);
    let mut mutations = design.mutations();
    mutations.retain(|mutation| modules.contains(&mutation.module));
    let mut build = Build::new(&design.top_name(), design.mutated(&mutations).files());
    build.features.brief = true;
    let mut model = build.load().unwrap();
    model.cycle_limit = 100_000;

    // Few cases of the ports end in a refused write.
    let cases = if unit == Unit::AxiPorts { 50 } else { 12 };
    let mut check = |mutants: &[usize]| {
        model.tied = Some((MUTANT_PORT, &*mutant_bits(mutants).leak()));
        Bench { unit, config: &config, model, seed: 1, cases, shrink: false, wave: None }.check()
    };
    check(&[]).unwrap();
    let mut unheard = complaints.to_vec();
    for failure in (0..mutations.len()).filter_map(|index| check(&[index]).err()) {
        unheard.retain(|complaint| !failure.contains(complaint));
        if unheard.is_empty() {
            return;
        }
    }
    panic!("no fault made the bench say {unheard:?}");
}

#[test]
fn queue() {
    complains(Unit::Queue, &["fifo"], &["spare and held", "is late", "the oldest entry"]);
}

#[test]
fn arbiter() {
    complains(Unit::Arbiter, &["arbiter"], &["the grant for", "the index"]);
}

#[test]
fn pec_array() {
    let complaints = [
        "sum 0: got",
        "each PEC's operands",
        "the taps in",
        "is done before",
        "before its done",
        "a bubble",
        "nothing has moved",
    ];
    complains(
        Unit::PecArray,
        &["fifo", "period_link", "aggregator", "window_queue", "pec_array", "weight_ram"],
        &complaints,
    );
}

#[test]
fn ring() {
    let complaints = ["the packet from", "whose last packet", "the hops", "nothing has moved"];
    complains(Unit::Ring, &["ring", "ring_stop"], &complaints);
}

#[test]
fn shared_memory() {
    let complaints = ["of a word", "has waited", "a free bank", "cuts a run short", "outstays its run"];
    complains(Unit::SharedMemory, &["shared_memory", "arbiter"], &complaints);
}

#[test]
fn mover() {
    let complaints = ["the next address and byte", "are the last", "fit a granule", "before its turn"];
    complains(Unit::Mover, &["mover", "row_cutter"], &complaints);
}

#[test]
fn weight_unpacker() {
    complains(Unit::WeightUnpacker, &["weight_unpacker"], &["weights of a row", "never comes"]);
    complains(Unit::WeightUnpacker, &["row_decoder"], &["weights of a row"]);
}

#[test]
fn axi_ports() {
    let complaints = [
        "4 KiB",
        "does not hold",
        "was refused",
        "still open",
        "taken as bad",
        "the write bursts",
        "lost bytes",
    ];
    complains(Unit::AxiPorts, &["read_port", "write_port"], &complaints);
}

#[test]
fn axi_attributes() {
    let (unit, config) = (Unit::AxiPorts, Config::preset("mac16").unwrap());
    let design = unit.design(&Config { axi_prot: 0, ..config.clone() });
    let mut build = Build::new(&design.top_name(), design.files());
    build.features.brief = true;
    let bench = Bench {
        unit,
        config: &config,
        model: build.load().unwrap(),
        seed: 1,
        cases: 1,
        shrink: false,
        wave: None,
    };
    assert!(bench.check().unwrap_err().contains("cache and prot"));
}

#[test]
fn requantisers() {
    complains(
        Unit::Requantisers,
        &["requantisers"],
        &["expected", "the cycle in which", "never came out", "the tag"],
    );
}

#[test]
fn row_unit() {
    let complaints =
        ["the bytes of", "the place of", "without room", "past the end", "are open", "have ended"];
    complains(Unit::RowUnit, &["row_fetcher", "row_finisher"], &complaints);
}

#[test]
fn wide_unit() {
    complains(Unit::WideUnit, &["wide_unit"], &["a result of", "never taken", "are missing", "are enough"]);
}
