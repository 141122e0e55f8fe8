//! Every forced dataflow, on builds and networks that nothing divides evenly.

use clap::ValueEnum;
use pecring_compiler::{Dataflow, Groups, Listing, Passing, PlanOptions, Program, Transport, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_golden::{Builder, Filter};
use pecring_model::Op;
use pecring_model::{Arithmetic, Graph, Shape};
use pecring_spec::isa::{Body, Carrier, Space};
use pecring_spec::{Config, MemoryKind, MemoryOptions};
use proptest::prelude::*;
use proptest::sample::select;

use super::{ARITHMETICS, chain, check, configs, depth_first, settings};

const KINDS: &[Kind] = {
    use Kind::*;
    &[Conv, Conv, Conv, Conv, Conv, Dense, Dense, GroupedConv, Depthwise, Add, Table, Concat, Slice, MaxPool]
};

fn any_of<T: ValueEnum + std::fmt::Debug + 'static>() -> impl Strategy<Value = T> {
    select(T::value_variants())
}

/// A build, and options that it can follow.
fn plans() -> impl Strategy<Value = (Config, PlanOptions)> {
    let dataflows =
        any_of().prop_filter("it cannot be asked for", |&dataflow| dataflow != Dataflow::Resident);
    let main = (dataflows, any::<bool>(), proptest::collection::vec(1..=5_u32, 0..4));
    let fine = (any_of(), any_of(), any_of(), any_of(), any_of());
    (configs(&[0, 8, 15, 64]), main, fine).prop_map(|(config, (dataflow, ring, groups), fine)| {
        let config = Config { cores: config.cores.max(groups.iter().sum()).max(2), ..config };
        let transport = match (ring && dataflow != Dataflow::Direct, config.has_shared()) {
            (true, _) => Transport::Ring,
            (false, true) => Transport::Shared,
            (false, false) => Transport::Auto,
        };
        let (slices, weight_loading, passing, handover, bands) = fine;
        let fine = PlanOptions { slices, weight_loading, passing, handover, bands, ..PlanOptions::default() };
        (config, PlanOptions { dataflow, transport, groups: Groups(groups), ..fine })
    })
}

proptest! {
    #![proptest_config(settings())]

    #[test]
    fn any_network_follows_any_forced_choice(
        (config, options) in plans().no_shrink(),
        case in random::strategy(Options { arithmetics: ARITHMETICS, kinds: KINDS, ..Options::new(12, 14) }),
    ) {
        let program = check(&case.graph, &case.inputs, &config, &options);
        let description = &program.description;
        for (index, (node, layer)) in program.graph.nodes.iter().zip(&description.layers).enumerate() {
            let is_noted = |note: &String| {
                let (layers, remark) = note.split_once(':').unwrap_or_default();
                remark.contains("run direct") && layers.split([' ', ',']).any(|word| word == index.to_string())
            };
            let is_forced = !matches!(options.dataflow, Dataflow::Auto | Dataflow::Direct);
            if is_forced && matches!(node.op, Op::Conv(_)) && !description.notes.iter().any(is_noted) {
                prop_assert_eq!(layer.dataflow, options.dataflow);
                prop_assert!([Transport::Auto, layer.transport].contains(&options.transport));
            }
        }
        let uses_ring = program.tracked.iter().any(|tracked| {
            let Body::Transfer(transfer) = tracked.body else { return false };
            (transfer.carrier, transfer.to) == (Carrier::Core, Space::Local) && transfer.core != transfer.to_core
        });
        prop_assert!(!uses_ring || options.transport != Transport::Shared);
        prop_assert!(description.handover_bytes == 0 || options.groups.0.len() > 1);
    }
}

#[test]
fn what_the_hardware_lacks_is_refused() {
    let (plain, mac256) = (PlanOptions::default, Config::default);
    let relay = || PlanOptions { dataflow: Dataflow::DataRelay, ..plain() };
    let cases = [
        (mac256(), PlanOptions { groups: Groups(vec![4, 3]), ..plain() }, "--set cores=7"),
        (mac256(), PlanOptions { groups: Groups(vec![u32::MAX; 2]), ..plain() }, "use smaller groups"),
        (mac256(), PlanOptions { transport: Transport::External, ..plain() }, "cannot be asked for"),
        (mac256(), PlanOptions { dataflow: Dataflow::DataRelay, ..depth_first(Default::default()) }, "leave"),
        (mac256(), PlanOptions { dataflow: Dataflow::Resident, ..plain() }, "cannot be asked for"),
        (Config { cores: 1, ..mac256() }, relay(), "single core"),
        (
            Config { shared_kib: 0, ..mac256() },
            PlanOptions { transport: Transport::Shared, ..relay() },
            "lacks",
        ),
    ];
    for (config, options, words) in cases {
        let message = compile(&chain(2, 4), &config, &options).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

/// The sender and the receiver of each transfer over the ring, and its bytes.
fn messages(program: &Program) -> Vec<([u32; 2], u32)> {
    let messages = program.tracked.iter().filter_map(|tracked| match tracked.body {
        Body::Transfer(transfer) if (transfer.carrier, transfer.to) == (Carrier::Core, Space::Local) => {
            Some(([transfer.core, transfer.to_core], transfer.rows * transfer.row_bytes))
        }
        _ => None,
    });
    messages.filter(|([from, to], _)| from != to).collect()
}

fn on_the_ring(dataflow: Dataflow) -> PlanOptions {
    PlanOptions { dataflow, transport: Transport::Ring, ..PlanOptions::default() }
}

fn convolution(input: [usize; 3], channels: usize, kernel: usize) -> Graph {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::from(input));
    let output = net.conv(input, channels, Filter::same(kernel, 1));
    net.finish(&[output])
}

#[test]
fn relays_run_side_by_side_where_one_would_leave_lanes_idle() {
    let (graph, config) = (convolution([8, 8, 32], 32, 3), Config::default());
    for dataflow in [Dataflow::DataRelay, Dataflow::WeightRelay, Dataflow::PsumExchange] {
        let [one, several] = [vec![4], vec![]].map(|sizes| {
            let options = PlanOptions { groups: Groups(sizes), ..on_the_ring(dataflow) };
            check(&graph, &random::inputs(&graph, 1), &config, &options)
        });
        let stays_in_pairs = |program| messages(program).iter().all(|([from, to], _)| from / 2 == to / 2);
        assert_eq!([&one, &several].map(stays_in_pairs), [false, true], "{dataflow}");
        assert!(several.estimate(None).cycles < one.estimate(None).cycles, "{dataflow}");
    }
}

#[test]
fn a_filter_with_few_channels_is_sliced_by_its_rows() {
    let (graph, config) = (convolution([16, 16, 3], 32, 7), Config::default());
    for dataflow in [Dataflow::WeightRelay, Dataflow::PsumExchange] {
        let program = check(&graph, &random::inputs(&graph, 1), &config, &on_the_ring(dataflow));
        let has_whole_pixels = program.tracked.iter().all(|tracked| match tracked.body {
            Body::Compute(compute) => !compute.raw || compute.run_bytes == 7 * 3,
            _ => true,
        });
        assert!(has_whole_pixels && !messages(&program).is_empty(), "{dataflow}");
    }
}

#[test]
fn a_relay_forwards_to_its_neighbour_or_sends_its_own_slice_to_each_core() {
    let (graph, config) = (chain(1, 4), Config { cores: 4, ..Config::default() });
    for dataflow in [Dataflow::DataRelay, Dataflow::WeightRelay] {
        for (passing, expected) in [(Passing::Forward, [1, 1, 1]), (Passing::Own, [1, 2, 3])] {
            let options = PlanOptions { passing, groups: Groups(vec![4]), ..on_the_ring(dataflow) };
            let program = check(&graph, &random::inputs(&graph, 1), &config, &options);
            let receivers =
                messages(&program).into_iter().filter(|([from, _], _)| *from == 0).map(|([_, to], _)| to);
            assert_eq!(receivers.take(3).collect::<Vec<_>>(), expected, "{dataflow}, {passing}");
        }
    }
}

#[test]
fn without_a_shared_memory_the_ring_carries_only_halos() {
    let (graph, config) =
        (chain(3, 48), Config { cores: 4, shared_kib: 0, local_kib: 8, ..Config::default() });
    let program = check(&graph, &random::inputs(&graph, 1), &config, &PlanOptions::default());
    assert!(program.description.layers.iter().all(|layer| layer.dataflow == Dataflow::Resident));
    assert_eq!(program.description.scratch_bytes, 0);
    // Two tensors each have three borders, and a row of 8 x 8 values crosses each both ways.
    let messages = messages(&program);
    assert!(messages.iter().all(|([from, to], _)| from.abs_diff(*to) == 1));
    assert_eq!(messages.iter().map(|(_, bytes)| bytes).sum::<u32>(), 2 * 3 * 2 * 64);
}

#[test]
fn bands_of_images_of_different_heights_lie_together() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let input = net.input(Shape::from([56, 4, 16]));
    let whole = net.conv(input, 16, Filter::same(1, 1));
    let halved = net.conv(whole, 16, Filter::same(3, 2));
    let (graph, config) = (net.finish(&[halved]), Config { cores: 8, shared_kib: 0, ..Config::default() });
    let program = check(&graph, &random::inputs(&graph, 1), &config, &PlanOptions::default());
    // Cores make seven rows each, and then three or four. So a row at most crosses each of the seven borders.
    let sent: u32 = messages(&program).iter().map(|(_, bytes)| bytes).sum();
    assert!((1..=7 * 4 * 16).contains(&sent), "{sent}");
}

#[test]
fn each_exchange_is_the_fastest_for_some_layer() {
    let config = Config::preset("ring256").unwrap();
    let memory = MemoryOptions::from(MemoryKind::Flash);
    for (dataflow, input, channels) in [
        (Dataflow::DataRelay, [14, 14, 128], 32),
        (Dataflow::WeightRelay, [14, 14, 256], 16),
        (Dataflow::PsumExchange, [19, 19, 256], 16),
    ] {
        let (graph, options) =
            (convolution(input, channels, 3), PlanOptions { memory, ..PlanOptions::default() });
        let program = check(&graph, &random::inputs(&graph, 1), &config, &options);
        assert_eq!(program.description.layers[0].dataflow, dataflow);
    }
}

#[test]
fn a_relayed_slice_serves_more_channels_than_the_weight_buffer_holds() {
    let mut net = Builder::new(Arithmetic::Tflite, 1);
    let image = net.input(Shape::new(14, 14, 3));
    let deep = net.conv(image, 128, Filter::same(1, 1).with_relu());
    let output = net.conv(deep, 120, Filter::same(3, 1));
    let graph = net.finish(&[output]);
    let config = Config { shared_kib: 128, ..Config::default() };
    let program = check(&graph, &random::inputs(&graph, 1), &config, &on_the_ring(Dataflow::DataRelay));
    let schedule = program.print(Listing::Schedule);
    let (_, last) = schedule.split_once("layer 1").unwrap();
    let sources = last.lines().filter(|line| line.trim_start().starts_with("core 0:"));
    let sources: Vec<_> = sources
        .map(|line| line.split_once("taps").unwrap().1.split(" and ").next().unwrap().split(" to ").next())
        .collect();
    assert!(last.contains("passes of 3x3x32") && sources[0] == sources[1], "{last}");
}
