//! The LSTM and the SVDF, as TFLite Micro computes them. Their variable tensors are state.

use super::Call;
use super::wide::power_of_two;
use crate::import::constant::Filters;
use crate::import::movement::Span;
use crate::import::signal::Encoding;
use crate::import::{Lowered, Lowering, Signal, Value, View, sizes};
use crate::layout::{Layout, in_order};
use crate::limits::product;
use crate::{Arithmetic, Clamp, DataType, Element, Op, Quantization, Shape, Table, Window};

/// The positions of an LSTM's inputs. Each of the first three is the first of four, one for each gate.
const INPUT_WEIGHTS: usize = 1;
const RECURRENT_WEIGHTS: usize = 5;
const BIASES: usize = 12;
const HIDDEN: usize = 18;
const CELL: usize = 19;
/// The input, forget and output gates, which take a logistic, and then the cell's, by their order in the file.
const GATES: [usize; 4] = [0, 1, 3, 2];
/// What the gates' sums are rounded to.
const GATE: Quantization = Quantization::new(1.0 / 4096.0, 0);
const TANH_ACTIVATION: i64 = 4;

impl Call<'_> {
    /// The encoding of a variable tensor that holds so many values.
    fn variable_tensor(&self, position: usize, values: usize) -> Lowered<Encoding> {
        ensure!(
            self.follows_micro(),
            "it is supported only as TFLite Micro computes it, and the model follows LiteRT"
        );
        let (tensor, index) = (self.declared(position)?, self.index(position)?);
        let uses = self.file.operators.iter().flat_map(|operator| &operator.inputs);
        let is_own = tensor.is_variable
            && tensor.unread.is_none()
            && uses.filter(|&&id| id == Some(index)).count() == 1;
        ensure!(is_own, "its state must be a variable tensor that no other operator has");
        ensure!(
            product(&tensor.dims.clone()?) == values,
            "its state does not have the size that its weights need"
        );
        self.ignore_input(position);
        tensor.encoding()
    }

    /// A matrix of symmetric weights with one scale, and its bias if it has one.
    fn matrix(&mut self, position: usize, element: Element, bias: Option<usize>) -> Lowered<Filters> {
        let weights = self.constant(position, "weights")?;
        let is_plain =
            weights.scaling().is_some_and(|scaling| scaling.is_per_tensor() && scaling.is_symmetric());
        ensure!(
            is_plain && weights.element()? == element,
            "its weights must be symmetric {element} with one scale"
        );
        let mut filters = self.net.filters(&weights, &[0, 1])?;
        if let Some(position) = bias {
            filters.bias = self.constant(position, "bias")?.raw_bias()?;
        }
        Ok(filters)
    }

    /// The four gates' matrices as one.
    fn gates(&mut self, weights: usize, biases: Option<usize>) -> Lowered<Filters> {
        ensure!(self.has_input(weights), "it has no input gate, and TFLite Micro needs all four gates");
        let mut all = self.matrix(weights, Element::Int8, biases)?;
        let dims = all.dims.clone();
        for gate in &GATES[1..] {
            let own = self.matrix(weights + gate, Element::Int8, biases.map(|first| first + gate))?;
            ensure!(own.dims == dims && own.bias.len() == dims[0], "its gates differ in size");
            all.dims[0] += dims[0];
            all.weights.extend(own.weights);
            all.scales.extend(own.scales);
            all.bias.extend(own.bias);
        }
        Ok(all)
    }
}

impl Lowering {
    fn part(&mut self, view: &View, axis: usize, start: usize, count: usize) -> Lowered<View> {
        let whole = Signal::integers(view.clone(), Element::Int16).into();
        Ok(self.slice(&whole, axis, Span::range(start, count))?.signal()?.view)
    }
}

/// What every step of an LSTM has in common.
struct Lstm {
    recurrent: Filters,
    hidden: Encoding,
    cell: Quantization,
    clip: Clamp,
    arithmetic: Arithmetic,
}

impl Lstm {
    fn sums(&self, net: &mut Lowering, input: &View, filters: Filters) -> Lowered<View> {
        let dense = |net: &mut Lowering| net.dense(input, filters, (GATE, Clamp::NONE));
        net.following(self.arithmetic, |net| net.giving(DataType::Int16, dense))
    }

    /// The next hidden state and cell, from the last and from the input's part of the gates' sums.
    fn step(&self, net: &mut Lowering, sums: View, [hidden, cell]: [View; 2]) -> Lowered<[View; 2]> {
        let (units, to_gate, to_cell) =
            (self.recurrent.dims[1], (GATE, Clamp::NONE), (self.cell, Clamp::NONE));
        net.charge(self.recurrent.weights.len())?;
        let own = self.sums(net, &hidden, self.recurrent.clone())?;
        let sums = net.binary(Op::Add, [sums, own], to_gate)?;
        let (gates, candidate) = (net.part(&sums, 1, 0, 3 * units)?, net.part(&sums, 1, 3 * units, units)?);
        let (gates, candidate) =
            (net.sigmoid(&gates, false, GATE.scale)?, net.sigmoid(&candidate, true, GATE.scale)?);
        let [input, forget, output] = [0, 1, 2].map(|gate| net.part(&gates, 1, gate * units, units));
        let kept = net.binary(Op::Mul, [forget?, cell], to_cell)?;
        let added = net.binary(Op::Mul, [input?, candidate], to_cell)?;
        let cell = net.binary(Op::Add, [kept, added], (self.cell, self.clip))?;
        let power = power_of_two(self.cell.scale).ok_or("its cell's scale is not a power of two")?;
        let operands = [output?, net.sigmoid(&cell, true, 2f32.powi(power))?];
        let to = (self.hidden.quantization, Clamp::NONE);
        Ok([net.giving(self.hidden.element.data_type(), |net| net.binary(Op::Mul, operands, to))?, cell])
    }
}

pub(super) fn lstm(call: &mut Call) -> Lowered<Vec<Value>> {
    // The first acts only on float inputs and the second only on a projection, which are refused.
    call.options.ignore(&["asymmetric_quantize_inputs", "proj_clip"]);
    ensure!(call.options.int("fused_activation_function")? == TANH_ACTIVATION, "its activation must be TANH");
    let (input, time) = (call.operand(0)?, usize::from(!call.options.flag("time_major")?));
    ensure!(input.dims.len() == 3, "its input needs axes for the batch, the time and the features");
    let (filters, recurrent) =
        (call.gates(INPUT_WEIGHTS, Some(BIASES))?, call.gates(RECURRENT_WEIGHTS, None)?);
    let (batch, units) = (input.dims[1 - time], recurrent.dims[1]);
    ensure!([filters.dims[0], recurrent.dims[0]] == [4 * units; 2], "its gates differ in size");
    let [hidden, cell] = [HIDDEN, CELL].map(|position| call.variable_tensor(position, batch * units));
    let (hidden, cell, to) = (hidden?, cell?, call.result()?.encoding()?);
    let suits =
        hidden.element == to.element && to.element != Element::Uint8 && cell.element == Element::Int16;
    ensure!(suits, "its cell must be int16, and its hidden state int8 or int16 as its result is");
    let clip = f64::from(call.options.float("cell_clip")?);
    let most = (clip / f64::from(cell.quantization.scale)) as i16;
    let clip = if clip > 0.0 { Clamp { min: -most, max: most } } else { Clamp::NONE };
    let arithmetic = if to.element.is_wide() { Arithmetic::Tflite64 } else { Arithmetic::Tflite };
    let lstm = Lstm { recurrent, hidden, cell: cell.quantization, clip, arithmetic };

    let net = &mut *call.net;
    let sums = lstm.sums(net, &input, filters)?;
    let pasts = [net.state(&[batch, units], hidden, None)?, net.state(&[batch, units], cell, None)?];
    let (mut latest, mut results, mut dims) = (pasts.clone(), Vec::new(), vec![batch, units]);
    dims.insert(time, 1);
    for step in 0..input.dims[time] {
        let own = net.part(&sums, time, step, 1)?;
        latest = lstm.step(net, net.reshaped(&own, vec![batch, 4 * units]), latest)?;
        results.push(net.reshaped(&latest[0], dims.clone()));
    }
    pasts.iter().zip(&latest).try_for_each(|(past, next)| net.keep(past, next))?;
    let results = net.concat(&results, time as i64)?;
    let view = net.read_as(&results, to.quantization)?;
    call.gives(view)
}

pub(super) fn svdf(call: &mut Call) -> Lowered<Vec<Value>> {
    // The integer kernel reads neither.
    call.options.ignore(&["asymmetric_quantize_inputs", "fused_activation_function"]);
    let (input, to, rank) =
        (call.operand(0)?, call.result()?.encoding()?, sizes(&[call.options.int("rank")?])?[0]);
    ensure!(to.element == Element::Int8 && input.dims.len() == 2, "its input must be a matrix of int8");
    let (features, element) = (call.matrix(1, Element::Int8, None)?, call.declared(4)?.encoding()?.element);
    let mut time = call.matrix(2, element, call.has_input(3).then_some(3))?;
    let (batch, filters, memory) = (input.dims[0], time.dims[0], time.dims[1]);
    ensure!(
        features.dims[0] == filters && filters.is_multiple_of(rank),
        "its weights and its rank do not agree"
    );
    let (held, units) = (call.variable_tensor(4, batch * filters * memory)?, filters / rank);
    time.weights = Layout::seen_in(&[units, rank, memory], &[0, 2, 1]).gather(&time.weights);
    time.scales.truncate(units);
    if !call.has_input(3) {
        time.bias.truncate(units);
    }

    let net = &mut *call.net;
    let centred = (Quantization { zero_point: 0, ..held.quantization }, Clamp::NONE);
    let mut new = net.giving(element.data_type(), |net| net.dense(&input, features, centred))?;
    if held.quantization.zero_point != 0 {
        net.log.warn("wraps round where its state saturates, as TFLite Micro's kernel does");
        let zero = held.quantization.zero_byte();
        new = net.table(&new, Table::from_fn(|x| x.wrapping_add(zero)), held.quantization)?;
    }
    // Each row of the window is the filters' outputs at one inference.
    let mut window = net.reshaped(&new, vec![1, batch, filters]);
    if memory > 1 {
        let past = net.state(&[memory - 1, batch, filters], held, None)?;
        window = net.concat(&[past.clone(), window], 0)?;
        let next = net.part(&window, 0, 1, memory - 1)?;
        net.keep(&past, &next)?;
    }
    let window = net.stored(&window, &in_order(3), Shape::new(memory, batch, filters))?;
    let op = time.into_conv(Window { kernel: [memory, 1], ..Window::POINT }, units);
    let shape = Shape::new(1, batch, units);
    let tensor =
        net.giving(DataType::Int8, |net| net.node(op, &[window], shape, to.quantization, Clamp::NONE))?;
    call.gives(View::new(tensor, vec![batch, units], in_order(2)))
}
