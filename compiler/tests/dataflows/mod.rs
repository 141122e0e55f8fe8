//! Every forced dataflow, on builds and networks that nothing divides evenly.

use clap::ValueEnum;
use pecring_compiler::{Dataflow, Groups, PlanOptions, Transport, compile};
use pecring_golden::random::{self, Kind, Options};
use pecring_model::Op;
use pecring_spec::Config;
use pecring_spec::isa::{Body, Carrier, Space};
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
    let main = (any_of(), any::<bool>(), proptest::collection::vec(1..=5_u32, 0..4));
    let fine = (any_of(), any_of(), any_of(), any_of());
    (configs(&[0, 8, 15, 64]), main, fine).prop_map(|(config, (dataflow, ring, groups), fine)| {
        let config = Config { cores: config.cores.max(groups.iter().sum()).max(2), ..config };
        let transport = match (ring && dataflow != Dataflow::Direct, config.has_shared()) {
            (true, _) => Transport::Ring,
            (false, true) => Transport::Shared,
            (false, false) => Transport::Auto,
        };
        let (slices, weight_loading, handover, bands) = fine;
        let fine = PlanOptions { slices, weight_loading, handover, bands, ..PlanOptions::default() };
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
