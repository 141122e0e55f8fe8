//! The graph under construction, and views of its tensors under the source model's shapes.

use super::{Failure, Lowered, Refusal, Signal};
use crate::layout::{Factor, Layout, channels_last, in_order, inverse, permuted};
use crate::limits::{self, product};
use crate::*;

/// A tensor of the graph, seen as an array of the source model.
#[derive(Clone, PartialEq)]
pub struct View {
    pub tensor: TensorId,
    pub dims: Vec<usize>,
    pub layout: Layout,
    /// The order of axes in which to store it for an operator that has no preference. It is the order
    /// that it is stored in already, if there is one.
    pub order: Vec<usize>,
}

impl View {
    /// A view of a tensor that stores the axes in `order`.
    pub fn new(tensor: TensorId, dims: Vec<usize>, order: Vec<usize>) -> Self {
        Self { tensor, layout: Layout::stored_in(&dims, &order), dims, order }
    }
}

/// The last three of `dims` as an image, with any before them merged into the rows.
pub fn image_shape(dims: &[usize]) -> Shape {
    match *dims {
        [] => Shape::new(1, 1, 1),
        [channels] => Shape::new(1, 1, channels),
        [ref rows @ .., width, channels] => Shape::new(product(rows), width, channels),
    }
}

pub struct Lowering {
    pub graph: Graph,
    /// What new nodes follow.
    pub arithmetic: Arithmetic,
    pub inputs: Vec<Input>,
    outputs: Vec<Output>,
    warnings: Vec<String>,
    inexact: Vec<String>,
    faults: Vec<Fault>,
    /// The name and the operator that new nodes, warnings and faults are put down to.
    name: String,
    op: String,
    /// The format keeps channels on axis 1.
    format_channels_first: bool,
    constant_values: usize,
    activation_values: usize,
}

impl Lowering {
    pub fn new(arithmetic: Arithmetic) -> Self {
        Self {
            graph: Graph::default(),
            arithmetic,
            inputs: Vec::new(),
            outputs: Vec::new(),
            warnings: Vec::new(),
            inexact: Vec::new(),
            faults: Vec::new(),
            name: String::new(),
            op: String::new(),
            format_channels_first: arithmetic.is_onnx(),
            constant_values: 0,
            activation_values: 0,
        }
    }

    /// Names what is lowered next.
    pub fn begin(&mut self, name: &str, op: &str) {
        (self.name, self.op) = (name.into(), op.into());
    }

    /// Notes a refusal, so that one message can list them all.
    pub fn record<T>(&mut self, result: Lowered<T>) -> Option<T> {
        let reason = match result {
            Ok(value) => return Some(value),
            Err(Refusal::Because(reason)) => reason,
            // With no earlier fault to blame, it reads a result that is never made, such as a dropout's mask.
            Err(Refusal::Upstream) if self.faults.is_empty() => {
                "it needs a tensor that the NPU does not have".into()
            }
            Err(Refusal::Upstream) => return None,
        };
        self.faults.push(Fault { name: self.name.clone(), op: self.op.clone(), reason });
        None
    }

    pub fn warn(&mut self, text: &str) {
        self.warnings.push(format!("{} {:?} {text}", self.op, self.name));
    }

    pub fn mark_inexact(&mut self, why: &str) {
        let Self { op, name, .. } = self;
        self.inexact.push(format!("{op} {name:?} may differ from the reference runtime by one step: {why}"));
    }

    /// Counts constant values before they are made, since a small file can use one constant many times.
    pub fn charge(&mut self, values: usize) -> Lowered<()> {
        let total = self.constant_values.saturating_add(values);
        limits::CONSTANT_VALUES.check(total)?;
        self.constant_values = total;
        Ok(())
    }

    pub fn quantization(&self, view: &View) -> Quantization {
        self.graph[view.tensor].quantization
    }

    fn tensor(
        &mut self,
        shape: Shape,
        quantization: Quantization,
        constant: Option<Vec<i8>>,
    ) -> Lowered<TensorId> {
        let tensor = Tensor { constant, ..Tensor::new(self.name.clone(), shape, quantization) };
        tensor.check()?;
        limits::TENSORS.check(self.graph.tensors.len() + 1)?;
        self.activation_values += shape.elements();
        limits::ACTIVATION_VALUES.check(self.activation_values)?;
        Ok(self.graph.add_tensor(tensor))
    }

    pub fn constant(
        &mut self,
        shape: Shape,
        quantization: Quantization,
        values: Vec<i8>,
    ) -> Lowered<TensorId> {
        self.charge(values.len())?;
        self.tensor(shape, quantization, Some(values))
    }

    /// A tensor that no node writes.
    pub fn source(&mut self, dims: &[usize], order: Vec<usize>, quantization: Quantization) -> Lowered<View> {
        let tensor = self.tensor(image_shape(&permuted(dims, &order)), quantization, None)?;
        Ok(View::new(tensor, dims.to_vec(), order))
    }

    /// Declares an input of the model. Only one of three or four axes can have its channels first.
    pub fn input(
        &mut self,
        dims: Vec<usize>,
        element: Element,
        to: Quantization,
        first: bool,
    ) -> Lowered<View> {
        let (name, rank) = (self.name.clone(), dims.len());
        let channels_first = first && (3..=4).contains(&rank);
        let view =
            self.source(&dims, if channels_first { channels_last(rank) } else { in_order(rank) }, to)?;
        let host_ops = if view.layout.is_contiguous() { Vec::new() } else { vec![self.transpose_name()] };
        self.inputs.push(Input {
            name,
            element,
            dims,
            quantization: to,
            arithmetic: self.arithmetic,
            channels_first,
            adjustments: Vec::new(),
            conversion: None,
            host_ops,
        });
        self.graph.inputs.push(view.tensor);
        Ok(view)
    }

    /// Declares an output of the model.
    pub fn output(&mut self, signal: Signal, tail: Tail) -> Lowered<()> {
        let (mut tensor, mut output) = signal.into_output(self.name.clone(), tail);
        if !output.layout.is_contiguous() {
            output.host_ops.push(self.transpose_name());
        }
        // Each output has a buffer of its own, which a node must fill.
        if self.graph.inputs.contains(&tensor) || self.graph.outputs.contains(&tensor) {
            tensor = self.copy(Op::Reshape, &[tensor], self.graph[tensor].shape)?;
        }
        self.graph.outputs.push(tensor);
        self.outputs.push(output);
        Ok(())
    }

    fn transpose_name(&self) -> &'static str {
        if self.format_channels_first { "Transpose" } else { "TRANSPOSE" }
    }

    pub fn finish(mut self) -> Result<Model, Failure> {
        if !self.faults.is_empty() {
            return Err(Failure::Unsupported(self.faults));
        }
        ensure!(!self.outputs.is_empty(), "it has no output");
        self.graph.remove_unused();
        self.graph.check_totals().map_err(Failure::TooLarge)?;
        self.graph.check()?;
        Ok(Model {
            graph: self.graph,
            inputs: self.inputs,
            outputs: self.outputs,
            warnings: self.warnings,
            inexact: self.inexact,
        })
    }

    pub fn node(
        &mut self,
        op: Op,
        inputs: &[TensorId],
        shape: Shape,
        to: Quantization,
        clamp: Clamp,
    ) -> Lowered<TensorId> {
        let output = self.tensor(shape, to, None)?;
        let node = Node {
            name: self.name.clone(),
            source_op: self.op.clone(),
            op,
            arithmetic: self.arithmetic,
            inputs: inputs.to_vec(),
            output,
            clamp,
        };
        self.graph.check_node(&node)?;
        self.graph.nodes.push(node);
        Ok(output)
    }

    /// A node that keeps its input's quantisation.
    pub fn copy(&mut self, op: Op, inputs: &[TensorId], shape: Shape) -> Lowered<TensorId> {
        self.node(op, inputs, shape, self.graph[inputs[0]].quantization, Clamp::NONE)
    }

    /// The view's values through `table`, in a tensor quantised as `to`.
    pub fn table(&mut self, view: &View, table: Table, to: Quantization) -> Lowered<View> {
        let Tensor { shape, quantization, ref constant, .. } = self.graph[view.tensor];
        let tensor = match constant {
            _ if quantization == to && table.is_identity() => view.tensor,
            Some(values) => self.constant(shape, to, values.iter().map(|&x| table.get(x)).collect())?,
            None => self.node(Op::Table(table), &[view.tensor], shape, to, Clamp::NONE)?,
        };
        Ok(View { tensor, ..view.clone() })
    }

    /// The same stored values, read with the quantisation that an operator gives its input.
    pub fn read_as(&mut self, view: &View, quantization: Quantization) -> Lowered<View> {
        self.table(view, Table::from_fn(|x| x), quantization)
    }

    /// The same values under `dims`, which hold as many. No node is needed.
    pub fn reshaped(&self, view: &View, dims: Vec<usize>) -> View {
        let rank = dims.len();
        let mut orders = [in_order(rank), channels_last(rank), inverse(&channels_last(rank))];
        if self.format_channels_first {
            orders.swap(0, 1);
        }
        let stored = orders.into_iter().find(|order| Layout::stored_in(&dims, order) == view.layout);
        View { order: stored.unwrap_or(in_order(rank)), dims, ..view.clone() }
    }

    /// Axis `i` of the result is axis `order[i]` of the view. It seldom needs a node.
    pub fn transposed(&mut self, view: &View, order: &[usize]) -> Lowered<View> {
        let (tensor, layout) = match view.layout.transposed(&view.dims, order) {
            Some(layout) => (view.tensor, layout),
            None => (self.straighten(view.tensor, &view.layout)?, Layout::seen_in(&view.dims, order)),
        };
        Ok(View {
            tensor,
            layout,
            dims: permuted(&view.dims, order),
            order: permuted(&inverse(order), &view.order),
        })
    }

    /// A tensor of `shape` that stores the view's axes in `order`.
    pub fn stored(&mut self, view: &View, order: &[usize], shape: Shape) -> Lowered<TensorId> {
        let view = self.transposed(view, order)?;
        let tensor = self.straighten(view.tensor, &view.layout)?;
        self.with_shape(tensor, shape)
    }

    pub fn with_shape(&mut self, tensor: TensorId, shape: Shape) -> Lowered<TensorId> {
        match &self.graph[tensor] {
            same if same.shape == shape => Ok(tensor),
            Tensor { constant: Some(values), quantization, .. } => {
                self.constant(shape, *quantization, values.clone())
            }
            _ => self.copy(Op::Reshape, &[tensor], shape),
        }
    }

    /// Moves values until they are stored in the order that `layout` reads them.
    fn straighten(&mut self, mut tensor: TensorId, layout: &Layout) -> Lowered<TensorId> {
        if layout.is_contiguous() {
            return Ok(tensor);
        }
        if let Tensor { constant: Some(values), shape, quantization, .. } = &self.graph[tensor] {
            return self.constant(*shape, *quantization, layout.gather(values));
        }
        let wanted = layout.factors();
        let mut current = wanted.to_vec();
        current.sort_by_key(|factor| std::cmp::Reverse(factor.stride));
        let place =
            |factors: &[Factor], factor: &Factor| factors.iter().take_while(|&other| other != factor).count();
        let sizes = |factors: &[Factor]| factors.iter().map(|factor| factor.size).collect::<Vec<_>>();
        if wanted.len() <= 3 {
            let spare = 3 - wanted.len();
            let order =
                std::array::from_fn(
                    |i| if i < spare { i } else { spare + place(&current, &wanted[i - spare]) },
                );
            return self.transpose(tensor, image_shape(&sizes(&current)), order);
        }
        // The factors that are in order stay, and each of the others moves to the end in turn.
        let in_place = 1 + wanted
            .windows(2)
            .take_while(|two| place(&current, &two[0]) < place(&current, &two[1]))
            .count();
        for factor in &wanted[in_place..] {
            let at = place(&current, factor);
            let shape =
                Shape::new(product(&sizes(&current[..at])), factor.size, product(&sizes(&current[at + 1..])));
            tensor = self.transpose(tensor, shape, [0, 2, 1])?;
            current[at..].rotate_left(1);
        }
        Ok(tensor)
    }

    fn transpose(&mut self, tensor: TensorId, shape: Shape, order: [usize; 3]) -> Lowered<TensorId> {
        let input = self.with_shape(tensor, shape)?;
        self.copy(
            Op::Transpose(order.map(|axis| Axis::ALL[axis])),
            &[input],
            order.map(|axis| shape.dims()[axis]).into(),
        )
    }
}
