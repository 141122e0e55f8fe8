//! Every kind of instruction that a build cannot run.

use pecring_spec::Config;
use pecring_spec::isa::*;
use pecring_spec::record::Choice;
use pecring_spec::registers::BUFFERS;
use pecring_spec::requant::{Combine, Finish, Fused, Rounding};
use pecring_spec::wide::WideOp;

use crate::script::{assemble, constants, copy, encode, one_sum, set_layer};

/// The routes of the instruction set's manual.
fn has_route(config: &Config, &Transfer { carrier, from, to, .. }: &Transfer) -> bool {
    let outside = |space| BUFFERS.contains(&space);
    let memory = |space| space == Space::Local || (space == Space::Shared && config.has_shared());
    match carrier {
        Carrier::WeightLoader => outside(from) && matches!(to, Space::Weights | Space::Channels),
        Carrier::DataLoader => outside(from) && (memory(to) || to == Space::Table),
        Carrier::Controller => memory(from) && from != Space::Local && (outside(to) || memory(to)),
        Carrier::Core => memory(from) && (outside(to) || memory(to) || to == Space::Weights),
    }
}

/// The items whose feature is missing.
fn lacking<T>(items: impl IntoIterator<Item = (bool, T)>) -> impl Iterator<Item = T> {
    items.into_iter().filter(|(has, _)| !has).map(|(_, item)| item)
}

fn transfers(config: &Config) -> Vec<Transfer> {
    let (copy, mut transfers) = (copy(Carrier::Core, 0, [Space::Local; 2], 1), Vec::new());
    // The job's buffers are all alike here, so one stands for them.
    let spaces = || Space::ALL.iter().copied().filter(|space| *space >= Space::Scratch);
    for &carrier in Carrier::ALL {
        let all = spaces().flat_map(|from| spaces().map(move |to| Transfer { carrier, from, to, ..copy }));
        transfers.extend(all.filter(|transfer| !has_route(config, transfer)));
    }
    if config.cores < 1 << config.core_bits() {
        transfers
            .extend([Transfer { core: config.cores, ..copy }, Transfer { to_core: config.cores, ..copy }]);
    }
    let load = |to| constants(config, 0, [Space::Program, to], 1);
    let coded = |to, coding| Transfer { format: RowFormat { coding, ..RowFormat::default() }, ..load(to) };
    let matrix = MatrixFormat { present: true, ..MatrixFormat::default() };
    let product = Transfer { to: Space::Weights, matrix, ..copy };
    transfers.extend([
        Transfer { rows: 0, ..copy },
        Transfer { row_bytes: 0, ..copy },
        Transfer { rows: 2, ..load(Space::Weights) },
        Transfer { matrix, ..load(Space::Weights) },
        Transfer { matrix, ..copy },
        coded(Space::Channels, Coding::Masked),
    ]);
    transfers.extend(lacking([
        (config.packs_weights(), coded(Space::Weights, Coding::Narrow)),
        (config.packs_channels(), coded(Space::Channels, Coding::Narrow)),
        (config.matrix_products, product),
        (config.uint8_weights, Transfer { matrix: MatrixFormat { zero: 1, ..matrix }, ..product }),
    ]));
    transfers
}

fn computes(config: &Config) -> Vec<Compute> {
    let sum = one_sum(0);
    let mut computes = vec![
        Compute { blocks: 0, ..sum },
        Compute { last_lanes: 0, ..sum },
        Compute { rows: 0, ..sum },
        Compute { columns: 0, ..sum },
        Compute { tap_rows: 0, ..sum },
        Compute { tap_columns: 0, ..sum },
    ];
    computes.extend(lacking([
        (config.cores == 1 << config.core_bits(), Compute { core: config.cores, ..sum }),
        (config.has_shared(), Compute { source_shared: true, ..sum }),
        (config.has_shared(), Compute { dest_shared: true, ..sum }),
        (config.has_shared(), Compute { side: Side::Bytes, side_shared: true, ..sum }),
        (config.runs_two_of_four(), Compute { index_rows: 1, ..sum }),
    ]));
    computes
}

/// Those that no `Compute` may follow.
fn layers(config: &Config) -> impl Iterator<Item = Layer> {
    let (layer, finish) = (Layer::default(), Finish::default());
    let finishes = lacking([
        (config.has_int16(), Finish { wide: WideOp::Scale, ..finish }),
        (config.onnx_rounding, Finish { combine: Combine::FloatAdd, ..finish }),
        (config.onnx_rounding, Finish { rounding: Rounding::Float, ..finish }),
        (config.fused_elementwise, Finish { fused: Fused { present: true, ..finish.fused }, ..finish }),
        (
            config.onnx_rounding,
            Finish { fused: Fused { rounding: Rounding::Float, ..finish.fused }, ..finish },
        ),
        (config.onnx_rounding, Finish { sum_shift: 1, ..finish }),
    ]);
    let layers = lacking([
        (config.row_operators, Layer { op: Operator::Softmax, ..layer }),
        (config.row_operators, Layer { op: Operator::LayerNorm, ..layer }),
        (config.has_int16(), Layer { operands: Operands::Halves, ..layer }),
        (config.uint8_weights, Layer { weight_zero: 1, ..layer }),
    ]);
    layers.chain(finishes.map(move |finish| Layer { finish, ..layer }))
}

/// Images in which a choice of the layer has a code with no meaning: that of two variants together.
fn unknown_codes(config: &Config) -> [(String, Vec<u8>); 4] {
    let (layer, finish) = (Layer::default(), Finish::default());
    let image = |layer| assemble(config, &[set_layer(layer), (0, Body::Compute(one_sum(0)))]);
    let finishing = |finish| Layer { finish, ..layer };
    let pairs = [
        [Operator::Softmax, Operator::Sum].map(|op| Layer { op, ..layer }),
        [Operands::Halves, Operands::Words].map(|operands| Layer { operands, ..layer }),
        [WideOp::Min, WideOp::Scale].map(|wide| finishing(Finish { wide, ..finish })),
        [Combine::FloatSubtract, Combine::Multiply].map(|combine| finishing(Finish { combine, ..finish })),
    ];
    pairs.map(|[a, b]| {
        (format!("a blend of {a:?} and {b:?}"), image(a).iter().zip(image(b)).map(|(a, b)| a | b).collect())
    })
}

/// Descriptions and images of programs that must stop for a route, a core or a feature that does not exist, a count of 0, or no `Begin`
/// or `Layer` before it.
pub fn programs(config: &Config) -> Vec<(String, Vec<u8>)> {
    let (layer, stage, run) = Default::default();
    let (sum, copy) = (Body::Compute(one_sum(0)), copy(Carrier::Core, 0, [Space::Local; 2], 1));
    let bodies = transfers(config).into_iter().map(Body::Transfer);
    let bodies = bodies.chain(computes(config).into_iter().map(Body::Compute));
    let mut programs: Vec<_> = bodies.map(|body| vec![set_layer(layer), (0, body)]).collect();
    programs.extend(layers(config).map(|lacking| vec![set_layer(layer), set_layer(lacking), (0, sum)]));
    programs.push(vec![(0, sum)]);
    let mut images: Vec<_> =
        programs.iter().map(|steps| (format!("{steps:?}"), assemble(config, steps))).collect();
    images.extend(unknown_codes(config));
    for body in [
        Body::Nop,
        Body::Layer(layer),
        sum,
        Body::Transfer(copy),
        Body::Stage(stage),
        Body::Run(run),
        Body::End,
    ] {
        images.push((format!("{body:?} at the start"), encode(config, &[(0, body), (0, Body::End)])));
    }
    images
}
