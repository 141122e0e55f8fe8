//! The wide unit, with the compiler's constants, against the golden model.

use std::collections::VecDeque;

use hdl_gen::Types;
use pecring_compiler::rescale::RescaleError;
use pecring_compiler::rescale::wide::Wide;
use pecring_model::*;
use pecring_spec::record::Record;
use pecring_spec::requant::{Channel, Finish};
use pecring_verilator::Sim;
use proptest::prelude::*;
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::requantisers::Layers;
use crate::{Bits, Failure, Pace, ensure, ensure_eq};

const VALUES: usize = 96;
/// Enough to meet most entries of the table.
const SIGMOID_VALUES: usize = 960;
/// What the lanes take off a value's low byte.
const LOW_OFFSET: i64 = 128;
const PATIENCE: u64 = 100;

/// Each instruction's arithmetic and operator. `Reshape` stands for a convolution.
pub fn cases() -> impl Strategy<Value = Vec<(Arithmetic, Op)>> {
    let sigmoids = [false, true].map(|tanh| Op::Sigmoid { tanh, step: 1.0 });
    let ops = [Op::Reshape, Op::Reshape, Op::Reshape, Op::Add, Op::Sub, Op::Sub, Op::Mul, Op::Max, Op::Min];
    let ops = prop::sample::select([&ops[..], &sigmoids].concat());
    let arithmetics = prop::sample::select(&[Arithmetic::Tflite, Arithmetic::Tflite64, Arithmetic::Onnx][..]);
    prop::collection::vec((arithmetics, ops), 1..8)
}

/// What the array and the drain give for one lane.
#[derive(Clone, Copy)]
struct Lane {
    sum: i32,
    operand: u8,
    channel: Channel,
}

struct Instruction {
    finish: Finish,
    lanes: Vec<Lane>,
    expected: Vec<i16>,
}

/// An extreme, or a value of any size.
fn word(rng: &mut SmallRng) -> i16 {
    *[i16::MIN, i16::MAX, rng.random(), rng.random(), rng.random()].choose(rng).expect("there are values")
        >> [0, rng.random_range(0..16)][rng.random_range(0..2)]
}

/// One node on 16-bit tensors.
fn graph(layers: &mut Layers, op: Op, inputs: &[Shape], values: usize) -> Graph {
    let mut graph = layers.graph(op, inputs, Shape::new(1, 1, values), 5);
    let (node, rng) = (&mut graph.nodes[0], &mut layers.rng);
    for tensor in &mut graph.tensors {
        tensor.data_type = DataType::Int16;
        tensor.quantization.zero_point = if node.arithmetic.is_onnx() { word(rng) } else { 0 };
    }
    let [a, b] = [word(rng), word(rng)];
    node.clamp = if rng.random_ratio(1, 4) { Clamp { min: a.min(b), max: a.max(b) } } else { Clamp::NONE };
    graph
}

fn golden(graph: &Graph, inputs: &[Vec<i16>]) -> Vec<i16> {
    let inputs: Vec<_> = inputs.iter().map(|values| DataType::Int16.store(values.iter().copied())).collect();
    DataType::Int16.load(&pecring_golden::run(graph, &inputs).outputs(graph)[0])
}

/// Each channel's whole total is its bias in the graph. For the hardware, one lane or two hold a part of it.
fn convolution(layers: &mut Layers) -> Result<Instruction, RescaleError> {
    let mut graph = graph(layers, Op::Reshape, &[Shape::new(1, 1, 1)], VALUES);
    let (rng, [from, to]) = (&mut layers.rng, [0, 1].map(|index| graph.tensors[index].quantization.scale));
    let most_bits = if graph.nodes[0].arithmetic == Arithmetic::Tflite64 { 44 } else { 31 };
    let channel = |_| {
        let factor =
            layers.mantissa.unwrap_or(rng.random_range(1.0..2.0)) * 2f32.powi(rng.random_range(-30..3));
        let total =
            (f64::from(word(rng)) + 0.5) * [1.0, 1.0, 1.0, 40.0][rng.random_range(0..4)] / f64::from(factor);
        let total = total as i64 + rng.random_range(-1..=1);
        (total.clamp(-1 << most_bits, (1 << most_bits) - 1), factor * to / from)
    };
    let (totals, weight_scales): (Vec<_>, Vec<_>) = (0..VALUES).map(channel).unzip();
    let paired = rng.random();
    let sums: Vec<[i32; 2]> = (0..VALUES)
        .map(|_| [rng.random::<i32>() >> 1, i32::from(paired) * (rng.random::<i32>() >> 10)])
        .collect();
    let biases: Vec<_> = totals
        .iter()
        .zip(&sums)
        .map(|(total, [low, high])| total - i64::from(*low) - 256 * i64::from(*high))
        .collect();
    let constants = Wide { config: &layers.config, graph: &graph, node: &graph.nodes[0] };
    let (finish, channels) = constants.convolution(&weight_scales, &biases, paired)?;
    let lanes = sums.iter().zip(channels).flat_map(|(sums, channel)| {
        sums[..1 + usize::from(paired)].iter().map(move |&sum| Lane { sum, operand: sum as u8, channel })
    });
    let (weights, window) = (vec![0; VALUES], Window::POINT);
    graph.nodes[0].op =
        Op::Conv(Conv { window, groups: 1, weights, bias: totals, weight_scales, bias_fraction_bits: 0 });
    Ok(Instruction { finish, lanes: lanes.collect(), expected: golden(&graph, &[vec![0]]) })
}

/// Two values whose sum or difference is within a hair of a tie, where each term's own rounding decides.
fn closest_tie(graph: &Graph, rng: &mut SmallRng) -> [i16; 2] {
    let [a, b, output] = [0, 1, 2].map(|index| graph.tensors[index].quantization);
    let real =
        |value: i16, q: Quantization| (f64::from(value) - f64::from(q.zero_point)) * f64::from(q.scale);
    let sign = if graph.nodes[0].op == Op::Sub { -1.0 } else { 1.0 };
    let distance = |pair: &[i16; 2]| {
        let level = (real(pair[0], a) + sign * real(pair[1], b)) / f64::from(output.scale);
        (level.abs() > f64::from(i16::MAX), ((level.fract().abs() - 0.5).abs() * 1e9) as u32)
    };
    (0..4000)
        .map(|_| [(); 2].map(|()| rng.random::<i16>() >> 2))
        .min_by_key(distance)
        .expect("there are pairs")
}

/// An operator whose input's two bytes are the sums of a pair of lanes.
fn on_values(layers: &mut Layers, mut op: Op) -> Result<Instruction, RescaleError> {
    if let Op::Sigmoid { step, .. } = &mut op {
        *step = [1.0, 2.0, layers.rng.random_range(0.2..12.0)][layers.rng.random_range(0..3)] / 4096.0;
    }
    let (count, values) = if op.is_binary() { (2, VALUES) } else { (1, SIGMOID_VALUES) };
    let mut graph = graph(layers, op.clone(), &vec![Shape::new(1, 1, values); count], values);
    let (rng, first) = (&mut layers.rng, graph.tensors[0].quantization);
    match op {
        Op::Mul => graph.tensors[2].quantization.scale *= 2f32.powi(rng.random_range(0..12)),
        Op::Add | Op::Sub if rng.random_ratio(1, 4) => {
            graph.tensors[rng.random_range(0..2)].quantization.scale /= 2f32.powi(rng.random_range(0..24));
        }
        Op::Max | Op::Min => graph.tensors.iter_mut().for_each(|tensor| tensor.quantization = first),
        Op::Sigmoid { .. } => {
            (graph.tensors[1].quantization, graph.nodes[0].clamp) = (Quantization::FRACTION, Clamp::NONE);
        }
        _ => {}
    }
    let constants = Wide { config: &layers.config, graph: &graph, node: &graph.nodes[0] };
    let (first, uniform) = match op {
        Op::Sigmoid { tanh, step } => (0, constants.sigmoid(tanh, step, LOW_OFFSET)?),
        _ => constants.elementwise()?,
    };
    let mut inputs: Vec<Vec<_>> = (0..count).map(|_| (0..values).map(|_| word(rng)).collect()).collect();
    if matches!(op, Op::Add | Op::Sub) {
        for index in (0..values).step_by(2) {
            [inputs[0][index], inputs[1][index]] = closest_tie(&graph, rng);
        }
    }
    let lanes = inputs[first].iter().zip(&inputs[count - 1 - first]).flat_map(|(value, side)| {
        let sums = [i32::from(*value as u8) - LOW_OFFSET as i32, i32::from(value >> 8)];
        [0, 1].map(|byte| Lane {
            sum: sums[byte],
            operand: side.to_le_bytes()[byte],
            channel: uniform.channel,
        })
    });
    Ok(Instruction { finish: uniform.finish, lanes: lanes.collect(), expected: golden(&graph, &inputs) })
}

/// Some lanes of a block, and whether they end it and their instruction.
struct Step<'a> {
    lanes: &'a [Lane],
    ends: [bool; 2],
}

/// Drives a step, or garbage. Unused lanes get garbage too. The layer's constants stay, and an element-wise operator's
/// channel is one of them.
fn offer(dut: &mut Sim, t: &Types, instruction: &Instruction, step: Option<&Step>, rng: &mut SmallRng) {
    let lanes = step.map_or(&[][..], |step| step.lanes);
    type Field<'a> = &'a dyn Fn(&Lane) -> Bits;
    let ports: [(_, Field); 3] = [
        ("sums", &|lane| (lane.sum as u64).into()),
        ("operands", &|lane| u64::from(lane.operand).into()),
        ("channels", &|lane| lane.channel.encode(t).expect("the constants fit").into()),
    ];
    let (finish, uniform) = (instruction.finish, vec![instruction.lanes[0]; t.step_lanes() as usize]);
    for (port, field) in ports {
        let lanes = if port == "channels" && finish.wide.combines() { &uniform } else { lanes };
        let (mut bits, width) = (Bits::random(rng, dut.width(port)), dut.width(port) / t.step_lanes());
        (0..).zip(lanes).for_each(|(index, lane)| bits.splice(index * width, width, &field(lane)));
        dut.set_bytes(port, &bits.0);
    }
    let [last, closes] = step.map_or(rng.random(), |step| step.ends);
    for (port, value) in [("in_valid", step.is_some()), ("last", last), ("closes", closes)] {
        dut.set(port, value.into());
    }
    dut.set_bytes("finish", &finish.encode(t).expect("the constants fit"));
}

fn feed(
    dut: &mut Sim,
    t: &Types,
    instruction: &Instruction,
    idle: f64,
    rng: &mut SmallRng,
) -> Result<(), Failure> {
    let (Instruction { finish, lanes, expected }, step_lanes) = (instruction, t.step_lanes() as usize);
    let (mut steps, mut results, mut expected) = (VecDeque::new(), VecDeque::new(), expected.iter().copied());
    for block in lanes.chunks(t.lanes as usize) {
        for lanes in block.chunks(step_lanes) {
            let [last, closes] =
                [block, &instruction.lanes].map(|whole| whole.as_ptr_range().end == lanes.as_ptr_range().end);
            steps.push_back(Step { lanes, ends: [last, closes] });
            let values = if finish.paired { usize::from(last) * block.len() / 2 } else { lanes.len() };
            results.extend((values > 0).then(|| expected.by_ref().take(values).collect::<Vec<_>>()));
        }
    }
    let (start, mut offering, mut moved) = (dut.cycle(), false, dut.cycle());
    let most_cycles = steps.len() as u32 * finish.step_cycles(t).max(1 + u32::from(finish.wide.is_long()));
    while !steps.is_empty() {
        if !offering {
            offering = !rng.random_bool(idle);
            offer(dut, t, instruction, steps.front().filter(|_| offering), rng);
        }
        if offering && dut.is_high("in_ready") {
            (offering, moved) = (false, dut.cycle());
            steps.pop_front();
        }
        if dut.is_high("out_valid") {
            let (found, expected) = (Bits::of(dut, "values"), results.pop_front());
            let found =
                (0..expected.as_ref().map_or(0, Vec::len) as u32).map(|at| found.get(16 * at, 16) as i16);
            ensure_eq!(Some(found.collect()), expected, "a result of {finish:?}");
        }
        ensure!(!offering || dut.cycle() < moved + PATIENCE + u64::from(t.lanes), "a step is never taken");
        moved = if offering { moved } else { dut.cycle() };
        dut.tick()?;
    }
    ensure_eq!(results.len(), 0, "the results that are missing when the last step is taken");
    let (cycles, most) = (dut.cycle() - start, u64::from(most_cycles + finish.latency() + 1));
    ensure!(idle > 0.0 || cycles <= most, "{finish:?} took {cycles} cycles, where {most} are enough");
    Ok(())
}

pub fn run(
    dut: &mut Sim,
    t: &Types,
    case: &impl AsRef<[(Arithmetic, Op)]>,
    pace: Pace,
) -> Result<(), Failure> {
    let mut rng = pace.rng("instructions");
    for (arithmetic, op) in case.as_ref() {
        let instruction = match (arithmetic, op) {
            (_, Op::Reshape) => convolution(&mut Layers::new(t, *arithmetic, rng.random())),
            // Only convolutions have 64-bit kernels.
            (Arithmetic::Tflite64, _) => {
                on_values(&mut Layers::new(t, Arithmetic::Tflite, rng.random()), op.clone())
            }
            _ => on_values(&mut Layers::new(t, *arithmetic, rng.random()), op.clone()),
        };
        // The compiler refuses the rare scales that the hardware cannot match.
        let instruction = instruction.map_err(|error| Failure::reject(error.to_string()))?;
        feed(dut, t, &instruction, pace.source_stall, &mut rng)?;
    }
    Ok(())
}
