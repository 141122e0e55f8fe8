//! Every directed test passes on a build that has all the units, and fails at a fault that it is there for.

use pecring_sim::{Features, Simulator, build_of};
use pecring_spec::Config;

use super::CHECKS;
use crate::detectors::with_mutants;

/// A test, a module, and the start and the end of a change to it.
const FAULTS: [(&str, &str, &str, &str); CHECKS.len()] = [
    ("idle", "sleep_timer", "if before left_d: `needed_i`", "`1'b0`"),
    ("test-mode", "top", "job_rst_n:", "becomes `awake`"),
    ("polling", "job", "starts_o:", "becomes `control_i.start`"),
    ("registers", "registers", "reset of interrupt_enable_q", ""),
    ("products", "compactor", "keep[i]:", "becomes `valid_i`"),
    ("addresses", "local_memory", "write_bank:", "|| write_i.word[10]`"),
    ("raw-after-bytes", "gather", "step_ready_o:", "becomes `accepts`"),
    ("weights-wait-for-room", "weight_store", "moved_ready_o:", ""),
    ("crowded-writes", "result_writer", "second_d:", "write_ready_i` becomes `write_valid_o`"),
    ("full-neighbour", "weight_loader", "all_fit:", "becomes `~fits_i`"),
    ("long-retirement", "accelerator", "progress_q:", "retires` becomes `|core_progress`"),
    ("full-window", "dispatcher", "places:", "'0` becomes `(9'd1 << unit) & room`"),
    ("watchdog-period", "job", "quiet_d:", "`24'd0` becomes `24'd1`"),
    ("stages", "sequencer", "if before step_d:", "SoughtGoal`"),
    ("unfinished-stages", "sequencer", "goal_d:", "becomes `goal_q + 1'b1`"),
    ("blame", "tracker", "oldest_core_o:", ""),
    ("illegal", "dispatcher", "legal:", "transfer_legal` becomes `begun_q`"),
    ("transfer-rates", "scatter", "served_d:", "write_ready_i)` becomes `served_q`"),
    ("compute-rates", "engine", "if before activity_o: `blocked`", "`1'b0`"),
    ("flood", "dispatcher", "places:", "room` becomes `9'd1 << unit`"),
];

#[test]
fn each_check_can_fail() {
    let config = Config {
        cores: 3,
        shared_kib: 8,
        weight_rows: 128,
        bus_bytes: 32,
        clock_gates: true,
        ..Config::preset("mac16").unwrap()
    };
    let design = hdl_gen::design(&config, hdl_gen::PREFIX);
    let all = design.mutations();
    let chosen = FAULTS.map(|(name, module, start, end)| {
        let mut own = all.iter().filter(|mutation| mutation.module == module);
        let found = own.find(|mutation| mutation.change.starts_with(start) && mutation.change.ends_with(end));
        found.unwrap_or_else(|| panic!("the fault for {name} is gone from the design")).clone()
    });
    let model =
        build_of(&design.mutated(&chosen), Features { brief: true, ..Features::default() }).load().unwrap();
    let mut blind = Vec::new();
    for (index, (check, (name, ..))) in CHECKS.iter().zip(FAULTS).enumerate() {
        assert_eq!(check.name, name);
        let run = |mutants: &[usize]| {
            check.run(
                &Simulator { config: config.clone(), model: with_mutants(model, mutants, 1 << 20) },
                1,
                None,
            )
        };
        run(&[]).unwrap_or_else(|fault| panic!("{name}: {fault}"));
        blind.extend(run(&[index]).is_ok().then_some(name));
    }
    assert_eq!(blind, [""; 0]);
}

#[test]
fn timed_checks_hold_on_builds_unlike_any_preset() {
    let small = Config { weight_rows: 1024, ..Config::preset("mac16").unwrap() };
    let dense_with_short_rows = Config {
        zero_skip: false,
        pecs_per_chain: 2,
        multipliers_per_pec: 2,
        lanes: 3,
        requantisers: 3,
        depthwise_taps: 1,
        window_entries: 16,
        onnx_rounding: false,
        shared_kib: 8,
        bus_bytes: 128,
        ..small.clone()
    };
    let slow_scan_and_drain = Config {
        pecs_per_chain: 5,
        scan_ratio: 1,
        lanes: 12,
        shared_kib: 0,
        local_banks: 1,
        ..small.clone()
    };
    let results_meet_moves = Config {
        pecs_per_chain: 4,
        lanes: 5,
        scan_ratio: 1,
        bus_bytes: 8,
        local_kib: 2,
        local_banks: 1,
        shared_kib: 100,
        shared_banks: 8,
        weight_rows: 128,
        ..small.clone()
    };
    let sums_fill_their_queue = Config { pecs_per_chain: 1, lanes: 6, scan_ratio: 1, ..small.clone() };
    let many_rows_a_beat = Config { pecs_per_chain: 1, lanes: 2, bus_bytes: 128, ..small.clone() };
    let one_lane = Config { pecs_per_chain: 7, lanes: 1, bus_bytes: 64, weight_rows: 256, ..small };
    for config in [
        dense_with_short_rows,
        slow_scan_and_drain,
        one_lane,
        results_meet_moves,
        sums_fill_their_queue,
        many_rows_a_beat,
    ] {
        let simulator = Simulator::new(&config, Features { brief: true, ..Features::default() }).unwrap();
        for check in CHECKS
            .iter()
            .filter(|check| check.name.ends_with("-rates") || check.name == "weights-wait-for-room")
        {
            check.run(&simulator, 1, None).unwrap_or_else(|fault| panic!("{}: {fault}", check.name));
        }
    }
}
