//! What each dataflow is for, as the trace ports and the counters show it.

use std::ops::Range;

use pecring_compiler::Dataflow::{Broadcast, DataRelay, PsumExchange, WeightRelay};
use pecring_compiler::Transport::{Ring, Shared};
use pecring_compiler::{Bands, Handover, Passing, PlanOptions, Program, Slices, WeightLoading};
use pecring_golden::{Builder, Filter, random};
use pecring_model::{Arithmetic, Graph, Sample, Shape};
use pecring_sim::axi::Timing;
use pecring_sim::{Cycle, Outcome};
use pecring_spec::isa::{Body, Space};
use pecring_spec::trace::{Activity, CoreTrace};

use crate::{EIGHT_CORES, EXCHANGES, TRANSPORTS, plan};

/// A run with all its cycles.
struct Recording {
    program: Program,
    outcome: Outcome,
    cycles: Vec<Cycle>,
}

/// What the trace showed of one `Compute`.
#[derive(Clone, Debug, Default)]
struct Computed {
    /// Non-zero activations, once for each block.
    operands: u32,
    stored_bytes: u32,
    /// From its first result to its last.
    storing: Range<usize>,
}

fn is_busy(core: &CoreTrace) -> bool {
    core.activity == Activity::Busy
}

fn multiplies(core: &CoreTrace) -> bool {
    is_busy(core) && core.operands > 0
}

impl Recording {
    fn of(graph: &Graph, options: &PlanOptions) -> Self {
        Self::on(graph, &random::inputs(graph, 1), options)
    }

    fn on(graph: &Graph, inputs: &Sample, options: &PlanOptions) -> Self {
        let mut cycles = Vec::new();
        let record = |cycle: &Cycle| cycles.push(cycle.clone());
        let (program, outcome) =
            crate::run(&EIGHT_CORES, (graph, inputs), options, (Timing::Fixed, 1), record);
        Self { program, outcome, cycles }
    }

    fn count(&self, happens: impl Fn(&Cycle) -> bool) -> usize {
        self.cycles.iter().filter(|cycle| happens(cycle)).count()
    }

    fn computes(&self, core: usize) -> Vec<Computed> {
        let (mut all, mut current) = (Vec::new(), Computed::default());
        for (time, trace) in self.cycles.iter().map(|cycle| &cycle.cores[core]).enumerate() {
            current.operands += if is_busy(trace) { trace.operands } else { 0 };
            if trace.result {
                current.storing =
                    if current.stored_bytes == 0 { time } else { current.storing.start }..time + 1;
                current.stored_bytes += trace.bytes;
            }
            if trace.result && trace.last {
                all.push(std::mem::take(&mut current));
            }
        }
        all
    }

    fn operands(&self, core: usize) -> Vec<u32> {
        self.computes(core).iter().map(|computed| computed.operands).collect()
    }

    /// Words on the link that leaves each core.
    fn links(&self) -> [usize; 8] {
        std::array::from_fn(|link| self.count(|cycle| cycle.hub.ring_links >> link & 1 == 1))
    }

    fn first_product(&self) -> usize {
        self.cycles.iter().position(|cycle| cycle.cores.iter().any(multiplies)).unwrap()
    }
}

fn dense(sizes: &[usize]) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(1, 1, sizes[0]));
    let output = sizes[1..].iter().fold(input, |x, &size| net.dense(x, size, false));
    net.finish(&[output])
}

fn convolutions([rows, columns, depth]: [usize; 3], channels: &[usize], filter: Filter) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::new(rows, columns, depth));
    let output = channels.iter().fold(input, |x, &channels| net.conv(x, channels, filter));
    net.finish(&[output])
}

/// An input whose `k`th quarter has `k` values that are not zero, so that the multipliers tell which it is.
fn numbered_quarters(graph: &Graph) -> Sample {
    let input = &graph[graph.inputs[0]];
    let (zero, quarter) = (input.quantization.zero_byte(), input.shape.elements() / 4);
    let value = |index: usize| if index % quarter <= index / quarter { zero ^ 1 } else { zero };
    vec![(0..4 * quarter).map(value).collect()]
}

const ROTATIONS: [[u32; 4]; 4] = [[1, 4, 3, 2], [2, 1, 4, 3], [3, 2, 1, 4], [4, 3, 2, 1]];

#[test]
fn the_first_of_four_cores_sees_slices_1_4_3_2() {
    let by_depth = (dense(&[64, 64]), Slices::Depth);
    let by_rows = (convolutions([4, 3, 8], &[64], Filter::same(1, 1)), Slices::Rows);
    for (graph, slices) in [by_depth, by_rows] {
        for transport in TRANSPORTS {
            let options = PlanOptions { slices, ..plan(DataRelay, transport, &[4]) };
            let run = Recording::on(&graph, &numbered_quarters(&graph), &options);
            let seen = |core: usize| {
                let traces = run.cycles.iter().map(|cycle| &cycle.cores[core]);
                traces.filter(|trace| multiplies(trace)).map(|trace| trace.operands).collect::<Vec<_>>()
            };
            assert_eq!([0, 1, 2, 3].map(seen), ROTATIONS, "{options:?}");
        }
    }
}

#[test]
fn a_core_sends_only_to_its_neighbour_and_the_last_closes_the_loop_through_the_others() {
    let run = Recording::of(&dense(&[128, 64]), &plan(DataRelay, Ring, &[4]));
    // A slice is two words and moves three times. Any other route would load some link more.
    assert_eq!(run.links(), [6; 8]);
    let received: [usize; 8] = std::array::from_fn(|core| run.count(|cycle| cycle.cores[core].received));
    assert_eq!(received, [6, 6, 6, 6, 0, 0, 0, 0]);
}

#[test]
fn a_core_can_send_its_own_slice_to_another_core_in_each_step() {
    let graph = dense(&[64, 64]);
    let options = PlanOptions { passing: Passing::Own, ..plan(DataRelay, Ring, &[4]) };
    let run = Recording::on(&graph, &numbered_quarters(&graph), &options);
    assert_eq!([0, 1, 2, 3].map(|core| run.operands(core)), ROTATIONS);
    // A slice is one word. Of the twelve messages, half pass each link.
    assert_eq!(run.links(), [6; 8]);
}

#[test]
fn depth_slices_are_added_and_row_slices_are_joined() {
    let graph = convolutions([8, 4, 16], &[16], Filter::same(3, 1));
    let stored = |slices| {
        let run = Recording::of(&graph, &PlanOptions { slices, ..plan(DataRelay, Ring, &[4]) });
        run.computes(0).iter().map(|computed| computed.stored_bytes).sum::<u32>()
    };
    // A core owns 8 x 4 x 4 outputs. Three of four steps by depth store them as 32-bit sums.
    assert_eq!([stored(Slices::Rows), stored(Slices::Depth)], [128, 128 * (3 * 4 + 1)]);
}

#[test]
fn a_relay_multiplies_sooner_than_a_broadcast() {
    for graph in [dense(&[256, 64]), convolutions([2, 4, 128], &[64], Filter::same(1, 1))] {
        for transport in TRANSPORTS {
            let [relay, broadcast] = [DataRelay, Broadcast]
                .map(|dataflow| Recording::of(&graph, &plan(dataflow, transport, &[4])).first_product());
            assert!(relay < broadcast, "{relay} against {broadcast} with {transport}");
        }
    }
}

#[test]
fn a_core_works_on_one_slice_while_the_next_arrives() {
    let run =
        Recording::of(&convolutions([32, 16, 32], &[64], Filter::same(3, 1)), &plan(DataRelay, Ring, &[4]));
    let arrivals = run.count(|cycle| cycle.cores[1].received);
    let works = |core: &CoreTrace| matches!(core.activity, Activity::Busy | Activity::WaitScan);
    let hidden = run.count(|cycle| cycle.cores[1].received && works(&cycle.cores[1]));
    assert!(
        3 * hidden > 2 * arrivals,
        "{hidden} of {arrivals} words arrive while the core scans or multiplies"
    );
}

#[test]
fn weights_come_before_the_first_step_or_step_by_step() {
    let loads_after_first_result = |weight_loading| {
        let options = PlanOptions { weight_loading, ..plan(DataRelay, Ring, &[4]) };
        let run = Recording::of(&dense(&[512, 64]), &options);
        let first_result = run.computes(0)[0].storing.start as u64;
        let retired = run.program.tracked.iter().zip(&run.outcome.counts.retired_at);
        let loads = retired.filter(|(tracked, _)| {
            matches!(tracked.body, Body::Transfer(load) if load.to == Space::Weights && load.cores == 1)
        });
        loads.map(|(_, &time)| time > first_result).collect::<Vec<_>>()
    };
    assert_eq!(loads_after_first_result(WeightLoading::UpFront), [false; 4]);
    assert_eq!(loads_after_first_result(WeightLoading::Stepwise), [false, true, true, true]);
}

#[test]
fn four_cores_hand_four_a_quarter_of_what_a_broadcast_does() {
    let graph = dense(&[64, 256, 64]);
    let [relay, broadcast] = [DataRelay, Broadcast].map(|dataflow| {
        let run = Recording::of(&graph, &plan(dataflow, Ring, &[4, 4]));
        // Each group's own loop passes both borders, and the hand-over only the first.
        let crossed = (run.links()[3] - run.links()[7]) as u32 * run.program.description.config.word_bytes();
        assert_eq!(run.program.description.handover_bytes, u64::from(crossed));
        crossed
    });
    assert_eq!([relay, broadcast], [256, 1024]);
}

#[test]
fn groups_of_different_sizes_merge_or_recut_the_results() {
    let first_slices = |channels, groups: [u32; 2], handover, transport| {
        let graph = dense(&[16, channels, 16]);
        let run = Recording::of(&graph, &PlanOptions { handover, ..plan(DataRelay, transport, &groups) });
        // The compiler may have reordered the channels.
        let graph = &run.program.graph;
        let (tensors, middle) =
            (pecring_golden::run(graph, &random::inputs(graph, 1)), graph.nodes[0].output);
        let zero = graph[middle].quantization.zero_byte();
        let operands = (groups[0]..groups[0] + groups[1]).map(|core| run.operands(core as usize)[0]);
        (operands.collect::<Vec<_>>(), tensors[middle].iter().map(|&value| value != zero).collect::<Vec<_>>())
    };
    let cases: [(usize, [u32; 2], Handover, &[usize]); 4] = [
        (400, [4, 3], Handover::Merged, &[0, 200, 300, 400]),
        (400, [4, 3], Handover::Even, &[0, 134, 267, 400]),
        (300, [3, 4], Handover::Merged, &[0, 100, 200, 250, 300]),
        (300, [3, 4], Handover::Even, &[0, 75, 150, 225, 300]),
    ];
    for (channels, groups, handover, cuts) in cases {
        for transport in TRANSPORTS {
            let (operands, non_zero) = first_slices(channels, groups, handover, transport);
            let count =
                |cut: &[usize]| non_zero[cut[0]..cut[1]].iter().filter(|&&value| value).count() as u32;
            assert_eq!(operands, cuts.windows(2).map(count).collect::<Vec<_>>(), "{groups:?}, {handover}");
        }
    }
}

#[test]
fn one_group_keeps_its_results_and_hands_over_nothing() {
    let run = Recording::of(&dense(&[128, 128, 128, 128]), &plan(DataRelay, Ring, &[8]));
    let counts = &run.outcome.counts;
    assert_eq!(run.program.description.handover_bytes, 0);
    // Nothing moves but the slices of one word, seven times in each of three layers.
    assert_eq!(run.links(), [21; 8]);
    assert_eq!(
        [counts.shared_read_bytes, counts.shared_write_bytes, run.outcome.traffic.write_bytes],
        [0, 0, 128]
    );
}

#[test]
fn the_shared_transport_leaves_the_ring_idle() {
    let graph = convolutions([4, 4, 16], &[24, 16], Filter::same(3, 1));
    for dataflow in EXCHANGES {
        let [ring, shared] =
            [Ring, Shared].map(|transport| Recording::of(&graph, &plan(dataflow, transport, &[4, 3])));
        assert_eq!(shared.links(), [0; 8], "{dataflow}");
        assert!(ring.links()[3] > 0, "{dataflow}");
        assert!(
            shared.outcome.counts.shared_write_bytes > ring.outcome.counts.shared_write_bytes,
            "{dataflow}"
        );
    }
}

#[test]
fn groups_run_side_by_side() {
    // A group hands over a tile at a time, so the image must be too large for one.
    let graph = convolutions([96, 8, 16], &[32, 16], Filter::same(3, 1));
    for dataflow in EXCHANGES {
        let run = Recording::of(&graph, &plan(dataflow, Ring, &[4, 4]));
        let works = |cycle: &Cycle, group: usize| cycle.cores[4 * group..][..4].iter().any(is_busy);
        let (first, both) =
            (run.count(|cycle| works(cycle, 0)), run.count(|cycle| works(cycle, 0) && works(cycle, 1)));
        assert!(
            10 * both > first,
            "{dataflow}: the second group works in {both} of the first's {first} cycles"
        );
    }
}

#[test]
fn relayed_weights_are_read_once_while_the_input_stays() {
    let graph = convolutions([4, 2, 32], &[16], Filter::same(1, 1));
    let run = Recording::on(&graph, &numbered_quarters(&graph), &plan(WeightRelay, Ring, &[4]));
    // A core's row has all its non-zeros in the first eight channels, so they meet the first slice of weights.
    let expected = [[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, 3, 0], [0, 0, 0, 4]];
    assert_eq!([0, 1, 2, 3].map(|core| run.operands(core)), expected);
    // A slice of 8 x 16 weights is eight words, and moves three times.
    assert_eq!(run.links(), [24; 8]);
    let loaded = run.program.tracked.iter().map(|tracked| match tracked.body {
        Body::Transfer(load) if load.from == Space::Program && load.to != Space::Channels => load.row_bytes,
        _ => 0,
    });
    assert_eq!(loaded.sum::<u32>(), 32 * 16);
}

#[test]
fn after_an_exchange_all_cores_add_equal_shares_at_once() {
    let image = |dims| convolutions(dims, &[16], Filter::same(3, 1));
    let cases = [
        (image([4, 3, 32]), Bands::Rows),
        (image([3, 4, 32]), Bands::Columns),
        (dense(&[64, 192]), Bands::Auto),
    ];
    for (graph, bands) in cases {
        for transport in TRANSPORTS {
            let run = Recording::of(&graph, &PlanOptions { bands, ..plan(PsumExchange, transport, &[4]) });
            let computes = [0, 1, 2, 3].map(|core| run.computes(core));
            // Every core stores a partial sum for each of the 192 outputs, and then finishes a quarter of them.
            let adds = computes.map(|computes| {
                let (add, earlier) = computes.split_last().unwrap();
                assert_eq!(earlier.last().unwrap().stored_bytes, 4 * 192, "{bands}");
                add.clone()
            });
            assert_eq!(adds.each_ref().map(|add| add.stored_bytes), [48; 4], "{bands}");
            let last_start = adds.iter().map(|add| add.storing.start).max().unwrap();
            assert!(adds.iter().all(|add| add.storing.end > last_start), "{bands}, {transport}: {adds:?}");
        }
    }
}
