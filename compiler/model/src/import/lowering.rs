//! The graph under construction, and views of its tensors under the source model's shapes.

use super::log::Log;
use super::signal::Encoding;
use super::wiring::Wiring;
use super::{Failure, Imported, Lowered, NOT_WIDE, Signal};
use crate::layout::{Factor, Layout, channels_last, in_order, inverse, permuted};
use crate::limits::{self, product};
use crate::*;
use std::hash::Hash;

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
    /// The type of what they compute, if not that of their first input.
    result_type: Option<DataType>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub tail: Option<tail::Tail>,
    pub reference: Reference,
    pub log: Log,
    constant_values: usize,
    activation_values: usize,
}

impl Lowering {
    pub fn new(reference: Reference, arithmetic: Arithmetic) -> Self {
        Self {
            graph: Graph::default(),
            arithmetic,
            result_type: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            tail: None,
            reference,
            log: Log::default(),
            constant_values: 0,
            activation_values: 0,
        }
    }

    /// Whether the format keeps channels on axis 1.
    fn format_channels_first(&self) -> bool {
        self.reference == Reference::OnnxRuntime
    }

    /// Lowers something in an arithmetic of its own.
    pub fn following<T>(&mut self, arithmetic: Arithmetic, lower: impl FnOnce(&mut Self) -> T) -> T {
        let usual = std::mem::replace(&mut self.arithmetic, arithmetic);
        let result = lower(self);
        self.arithmetic = usual;
        result
    }

    /// Lowers something whose results have a type of their own.
    pub fn giving<T>(&mut self, data_type: DataType, lower: impl FnOnce(&mut Self) -> T) -> T {
        let usual = self.result_type.replace(data_type);
        let result = lower(self);
        self.result_type = usual;
        result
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

    pub fn data_type(&self, view: &View) -> DataType {
        self.graph[view.tensor].data_type
    }

    fn tensor(
        &mut self,
        shape: Shape,
        data_type: DataType,
        quantization: Quantization,
        constant: Option<Vec<i8>>,
    ) -> Lowered<TensorId> {
        let tensor =
            Tensor { constant, data_type, ..Tensor::new(self.log.name.clone(), shape, quantization) };
        tensor.check()?;
        limits::TENSORS.check(self.graph.tensors.len() + 1)?;
        self.activation_values += shape.elements();
        limits::ACTIVATION_VALUES.check(self.activation_values)?;
        Ok(self.graph.add_tensor(tensor))
    }

    pub fn constant(
        &mut self,
        shape: Shape,
        data_type: DataType,
        quantization: Quantization,
        values: Vec<i16>,
    ) -> Lowered<TensorId> {
        self.charge(values.len())?;
        self.tensor(shape, data_type, quantization, Some(data_type.store(values)))
    }

    /// A tensor that no node writes.
    pub fn source(&mut self, dims: &[usize], order: Vec<usize>, to: Encoding) -> Lowered<View> {
        let tensor =
            self.tensor(image_shape(&permuted(dims, &order)), to.element.data_type(), to.quantization, None)?;
        Ok(View::new(tensor, dims.to_vec(), order))
    }

    /// Declares an input of the model. Only one of three or four axes can have its channels first.
    pub fn input(&mut self, dims: Vec<usize>, element: Element, to: Encoding, first: bool) -> Lowered<View> {
        let (name, rank) = (self.log.name.clone(), dims.len());
        let channels_first = first && (3..=4).contains(&rank);
        let view =
            self.source(&dims, if channels_first { channels_last(rank) } else { in_order(rank) }, to)?;
        let host_ops = if view.layout.is_contiguous() { Vec::new() } else { vec![self.transpose_name()] };
        self.inputs.push(Input {
            name,
            element,
            dims,
            data_type: to.element.data_type(),
            quantization: to.quantization,
            arithmetic: self.arithmetic,
            channels_first,
            adjustments: Vec::new(),
            embedding: None,
            conversion: None,
            host_ops,
        });
        self.graph.inputs.push(view.tensor);
        Ok(view)
    }

    /// Declares an input of tokens, which the host looks up in the rows of `table`. It gives those rows.
    pub fn tokens(
        &mut self,
        dims: Vec<usize>,
        element: Element,
        table: &View,
        op: &'static str,
    ) -> Lowered<View> {
        let (Tensor { constant: Some(rows), quantization, .. }, [_, row @ ..]) =
            (&self.graph[table.tensor], &table.dims[..])
        else {
            return Err("its tokens must index the rows of a constant".into());
        };
        ensure!(self.data_type(table) == DataType::Int8, "its table of embeddings must have 8 bits");
        let to = Encoding { element: Element::Int8, quantization: *quantization };
        let embedding = Some(Embedding { rows: rows[..].into(), width: product(row) });
        limits::RANK.check(dims.len() + row.len())?;
        let view = self.input([&dims, row].concat(), element, to, false)?;
        if let Some(input) = self.inputs.last_mut() {
            (input.dims, input.embedding, input.host_ops) = (dims, embedding, vec![op]);
        }
        Ok(view)
    }

    /// Declares an output of the model.
    pub fn output(&mut self, signal: Signal, logits: bool) -> Lowered<()> {
        let (mut tensor, mut output) = signal.into_output(self.log.name.clone(), logits, &self.graph);
        if !output.layout.is_contiguous() {
            output.host_ops.push(self.transpose_name());
        }
        // Each output has a buffer of its own, which a node must fill.
        if self.graph.given().any(|given| given == tensor) || self.graph.outputs.contains(&tensor) {
            tensor = self.copy(Op::Reshape, &[tensor], self.graph[tensor].shape)?;
        }
        self.graph.outputs.push(tensor);
        self.outputs.push(output);
        Ok(())
    }

    fn transpose_name(&self) -> &'static str {
        if self.format_channels_first() { "Transpose" } else { "TRANSPOSE" }
    }

    /// `signal_name` gives the name of a tensor that depends on the model's inputs, and none for another.
    pub fn finish<T: Copy + Eq + Hash>(
        self,
        wiring: &Wiring<T>,
        signal_name: impl Fn(T) -> Option<String>,
    ) -> Result<Imported, Failure> {
        let Self { mut graph, inputs, outputs, tail, reference, mut log, .. } = self;
        let faults = log.faults().to_vec();
        if faults.is_empty() {
            ensure!(!outputs.is_empty(), "it has no output");
            graph.remove_unused();
            graph.check_totals().map_err(Failure::TooLarge)?;
            graph.check()?;
        }
        let (warnings, float_layers) = (log.warnings.clone(), log.float_layers.clone());
        let model = Model { graph, inputs, outputs, tail, reference, warnings, float_layers };
        log.place(&model, wiring);
        let frontier =
            wiring.frontier(|layer| log.is_refused(layer)).into_iter().filter_map(signal_name).collect();
        Ok(Imported {
            layers: log.layers,
            model: if faults.is_empty() { Ok(model) } else { Err(faults) },
            frontier,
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
        let data_type = self.result_type.filter(|_| op.computes()).unwrap_or(self.graph[inputs[0]].data_type);
        let output = self.tensor(shape, data_type, to, None)?;
        let node = Node {
            name: self.log.name.clone(),
            source_op: self.log.op.clone(),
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
        let Tensor { shape, quantization, ref constant, data_type, .. } = self.graph[view.tensor];
        ensure!(data_type == DataType::Int8, "{NOT_WIDE}");
        let tensor = match constant {
            _ if quantization == to && table.is_identity() => view.tensor,
            Some(values) => {
                self.constant(shape, data_type, to, values.iter().map(|&x| table.get(x).into()).collect())?
            }
            None => self.node(Op::Table(table), &[view.tensor], shape, to, Clamp::NONE)?,
        };
        Ok(View { tensor, ..view.clone() })
    }

    /// The same stored values, read with the quantisation that an operator gives its input.
    pub fn read_as(&mut self, view: &View, quantization: Quantization) -> Lowered<View> {
        let Tensor { shape, data_type, ref constant, .. } = self.graph[view.tensor];
        let tensor = match constant {
            _ if self.quantization(view) == quantization => view.tensor,
            Some(bytes) => self.constant(shape, data_type, quantization, data_type.load(bytes))?,
            None if data_type == DataType::Int8 => {
                return self.table(view, Table::from_fn(|x| x), quantization);
            }
            None => {
                ensure!(
                    self.quantization(view).zero_point == quantization.zero_point,
                    "it reads its input with another zero point"
                );
                return self.rescale(view, 1.0, (quantization, Clamp::NONE));
            }
        };
        Ok(View { tensor, ..view.clone() })
    }

    /// The same values under `dims`, which hold as many. No node is needed.
    pub fn reshaped(&self, view: &View, dims: Vec<usize>) -> View {
        let rank = dims.len();
        let mut orders = [in_order(rank), channels_last(rank), inverse(&channels_last(rank))];
        if self.format_channels_first() {
            orders.swap(0, 1);
        }
        let stored = orders.into_iter().find(|order| Layout::stored_in(&dims, order) == view.layout);
        View {
            order: stored.or_else(|| view.layout.stored_order(&dims)).unwrap_or(in_order(rank)),
            dims,
            ..view.clone()
        }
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
            Tensor { constant: Some(bytes), data_type, quantization, .. } => {
                self.constant(shape, *data_type, *quantization, data_type.load(bytes))
            }
            _ => self.copy(Op::Reshape, &[tensor], shape),
        }
    }

    /// Moves values until they are stored in the order that `layout` reads them.
    fn straighten(&mut self, mut tensor: TensorId, layout: &Layout) -> Lowered<TensorId> {
        if layout.is_contiguous() {
            return Ok(tensor);
        }
        if let Tensor { constant: Some(bytes), shape, data_type, quantization, .. } = &self.graph[tensor] {
            return self.constant(*shape, *data_type, *quantization, layout.gather(&data_type.load(bytes)));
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
