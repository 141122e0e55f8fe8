//! Each unit's bench, on the builds that are linked in.

use hdl_gen::Unit;
use pecring_bench::Bench;
use proptest::test_runner::RngSeed;

fn check(unit: Unit, cases: u32) {
    let settings = verif::cases(cases);
    let RngSeed::Fixed(seed) = settings.rng_seed else { unreachable!("every test is seeded") };
    let (wave, mut builds) = (verif::wave(), verif::units::builds());
    builds.retain(|build| build.1 == unit);
    assert!(!builds.is_empty());
    for (name, _, config) in &builds {
        let (model, cases) = (verif::model(name), settings.cases);
        let bench = Bench { unit, config, model, seed, cases, shrink: true, wave: wave.as_deref() };
        if let Err(failure) = bench.check() {
            let replay =
                format!("PROPTEST_RNG_SEED={seed} PROPTEST_CASES={cases} cargo test -p verif --test units");
            panic!("{name}: {failure}\n{config:?}\nTo replay: {replay} {}", unit.name());
        }
    }
}

#[test]
fn queue_keeps_order_and_counts_its_room() {
    check(Unit::Queue, 50);
}

#[test]
fn arbiter_takes_requesters_in_turn() {
    check(Unit::Arbiter, 100);
}

#[test]
fn pec_array_gives_exact_sums_in_exact_periods() {
    check(Unit::PecArray, 100);
}

#[test]
fn requantisers_match_at_ties_and_extremes() {
    check(Unit::Requantisers, 200);
}

#[test]
fn row_unit_matches_on_flat_and_extreme_rows() {
    check(Unit::RowUnit, 60);
}

#[test]
fn wide_unit_matches_at_ties_and_extremes() {
    check(Unit::WideUnit, 100);
}

#[test]
fn ring_conserves_packets_and_never_deadlocks() {
    check(Unit::Ring, 40);
}

#[test]
fn shared_memory_is_right_and_fair() {
    check(Unit::SharedMemory, 60);
}

#[test]
fn mover_copies_rows_at_any_alignment() {
    check(Unit::Mover, 100);
}

#[test]
fn weight_unpacker_gives_every_row_once() {
    check(Unit::WeightUnpacker, 60);
}

#[test]
fn axi_ports_keep_the_protocol_and_the_bounds() {
    check(Unit::AxiPorts, 100);
}
