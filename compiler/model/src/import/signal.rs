//! Tensors that depend on the model's inputs: what their values mean, and how the host could finish them.
//!
//! Whether a logistic or a change of type is the model's last step shows only later. So it is lowered both
//! ways, an output takes the host's way, and nodes that nothing reads are dropped.

use super::layers::UNBOUNDED;
use super::{Lowered, Lowering, NOT_WIDE, View};
use crate::host::{Softmax, Step};
use crate::layout::{Layout, in_order};
use crate::{Element, Graph, Output, Quantization, Table, TensorId};
use std::sync::Arc;

/// Floats that are a function of 8-bit values, one for one.
#[derive(Clone)]
pub struct Reals {
    /// The float for `x` is at `x + 128`.
    pub values: Arc<[f32; 256]>,
    /// Set while the function is only this dequantisation.
    pub plain: Option<Quantization>,
    /// The operators that make up the function.
    ops: Vec<&'static str>,
    approximate: bool,
}

#[derive(Clone)]
pub enum Meaning {
    Integers,
    Reals(Reals),
    /// 16-bit values, dequantised by this operator. They are too many for a function of them to be a table.
    WideReals(Quantization, &'static str),
    /// The floats that the host's steps end with.
    HostFloats,
    /// The positions that the host's argmax gives.
    Indices,
}

/// The way from a tensor of the graph to a signal, on the host.
#[derive(Clone)]
struct HostPath {
    source: View,
    element: Element,
    steps: Vec<Step>,
    ops: Vec<&'static str>,
    /// It begins with a softmax or a logistic.
    from_logits: bool,
    /// The graph has no way to the signal.
    only: bool,
}

#[derive(Clone)]
pub struct Signal {
    pub view: View,
    /// The type that the source model stores the view's values in.
    pub element: Element,
    pub meaning: Meaning,
    host: Option<Box<HostPath>>,
    /// What `--logits` gives in its place, if it comes from a logistic that only the NPU runs.
    pub logits: Option<Box<Signal>>,
}

fn lookup(table: &Table) -> Step {
    Step::Lookup(Arc::new(table.0.map(f32::from)))
}

impl Signal {
    pub fn integers(view: View, element: Element) -> Self {
        Self { view, element, meaning: Meaning::Integers, host: None, logits: None }
    }

    /// The view, if the NPU can have its values.
    pub fn on_npu(&self) -> Lowered<&View> {
        match &self.host {
            Some(path) if path.only => {
                let op = path.ops.last().copied().unwrap_or_default();
                Err(format!("it follows the host's {op}, which can only end a model").into())
            }
            _ => Ok(&self.view),
        }
    }

    /// The result of copying its values on the NPU.
    pub fn moved(&self, view: View) -> Self {
        Self { view, host: None, logits: None, ..self.clone() }
    }

    /// The same values under another shape or order of axes.
    pub fn viewed(&self, view: View) -> Lowered<Self> {
        if view.tensor == self.view.tensor {
            return Ok(Self { view, ..self.clone() });
        }
        self.on_npu()?;
        Ok(self.moved(view))
    }

    pub fn reals(&self) -> Lowered<&Reals> {
        match &self.meaning {
            Meaning::Reals(reals) => Ok(reals),
            Meaning::WideReals(..) => Err(NOT_WIDE.into()),
            Meaning::HostFloats => self.on_npu().and(Err("its input is not quantised".into())),
            Meaning::Integers | Meaning::Indices => Err("it needs a dequantised input".into()),
        }
    }

    /// Set while it is only a dequantisation.
    pub fn plain(&self) -> Option<Quantization> {
        match self.meaning {
            Meaning::WideReals(from, _) => Some(from),
            _ => self.reals().ok()?.plain,
        }
    }

    /// Its type in the source model.
    pub fn type_name(&self) -> String {
        match self.meaning {
            Meaning::Integers | Meaning::Indices => self.element,
            Meaning::Reals(_) | Meaning::WideReals(..) | Meaning::HostFloats => Element::Float32,
        }
        .to_string()
    }

    pub fn is_host_only(&self) -> bool {
        self.host.as_ref().is_some_and(|path| path.only)
    }

    /// The host's path to continue: a new one from here, unless only the host has these values.
    fn path(&self, from_logits: bool) -> Box<HostPath> {
        self.host.clone().filter(|path| path.only).unwrap_or_else(|| {
            let (source, element) = (self.view.clone(), self.element);
            Box::new(HostPath {
                source,
                element,
                steps: Vec::new(),
                ops: Vec::new(),
                from_logits,
                only: false,
            })
        })
    }

    pub fn dequantized(&self, from: Quantization, op: &'static str) -> Lowered<Self> {
        ensure!(matches!(self.meaning, Meaning::Integers), "its input is not a quantised integer");
        if self.element.is_wide() {
            return Ok(Self { meaning: Meaning::WideReals(from, op), ..self.clone() });
        }
        let values = Arc::new(Table::from_fn(|x| x).0.map(|x| from.dequantize(x)));
        let reals = Reals { values, plain: Some(from), ops: vec![op], approximate: false };
        Ok(Self { meaning: Meaning::Reals(reals), ..self.clone() })
    }

    /// A function of each float, given the float and its index in [`Reals::values`].
    pub fn mapped(&self, op: &'static str, function: impl Fn(f32, usize) -> f32) -> Lowered<Self> {
        let mut reals = self.reals()?.clone();
        reals.values = Arc::new(std::array::from_fn(|index| function(reals.values[index], index)));
        reals.plain = None;
        if !reals.ops.contains(&op) {
            reals.ops.push(op);
        }
        let host = self.host.clone().filter(|path| path.only);
        Ok(Self { meaning: Meaning::Reals(reals), host, logits: None, ..self.clone() })
    }

    /// A function of each float that libraries round differently.
    pub fn approximated(&self, op: &'static str, function: impl Fn(f32) -> f32) -> Lowered<Self> {
        let mut signal = self.mapped(op, |x, _| function(x))?;
        if let Meaning::Reals(reals) = &mut signal.meaning {
            reals.approximate = true;
        }
        Ok(signal)
    }

    /// A logistic of floats, which is the model's tail if nothing but conversions follows.
    pub fn logistic(&self, op: &'static str, function: impl Fn(f32) -> f32) -> Lowered<Self> {
        Ok(Self { host: Some(self.path(true)), ..self.approximated(op, function)? })
    }

    /// The logarithm of floats, which may be those of a softmax.
    pub fn logarithm(&self, op: &'static str) -> Lowered<Self> {
        match self.meaning {
            Meaning::HostFloats => Ok(self.on_host(Step::Log, op, Meaning::HostFloats)),
            _ => self.approximated(op, f32::ln),
        }
    }

    /// A softmax over `axes`. An integer rule gives integers, and reads them even if they were dequantised.
    pub fn softmax(&self, op: &'static str, rule: Softmax, axes: std::ops::Range<usize>) -> Self {
        let (layouts, length) = self.rows(axes);
        let step = Step::Softmax { rule, layouts, length };
        let is_float = matches!(rule, Softmax::Float { .. });
        let mut input = self.clone();
        if !is_float {
            input.meaning = Meaning::Integers;
        }
        input.on_host(step, op, if is_float { Meaning::HostFloats } else { Meaning::Integers })
    }

    /// The position of the largest value along `axis`, which is left with size 1.
    pub fn arg_max(&self, op: &'static str, axis: usize, last: bool, element: Element) -> Lowered<Self> {
        ensure!(!matches!(self.meaning, Meaning::Indices), "its input is itself an argmax");
        let (layouts, length) = self.rows(axis..axis + 1);
        ensure!(length <= 1 << f32::MANTISSA_DIGITS, "its axis is longer than 2^24");
        let mut input = self.clone();
        input.host = Some(Box::new(HostPath { only: true, ..*self.path(false) }));
        let mut dims = self.view.dims.clone();
        dims[axis] = 1;
        let view = View::new(self.view.tensor, dims, in_order(self.view.dims.len()));
        Ok(Self {
            view,
            element,
            ..input.on_host(Step::ArgMax { layouts, length, last }, op, Meaning::Indices)
        })
    }

    /// The layouts that in turn make the values along `axes` adjacent, and how many those are.
    fn rows(&self, axes: std::ops::Range<usize>) -> ([Layout; 2], usize) {
        let View { dims, layout, .. } = &self.view;
        let mut order = in_order(dims.len());
        order[axes.start..].rotate_left(axes.len());
        ([layout.clone(), Layout::seen_in(dims, &order)], dims[axes].iter().product())
    }

    fn on_host(&self, step: Step, op: &'static str, meaning: Meaning) -> Self {
        let mut path = self.path(true);
        if let Meaning::Reals(reals) = &self.meaning {
            path.steps.push(Step::Lookup(reals.values.clone()));
            path.ops.extend(&reals.ops);
        } else if let Meaning::WideReals(from, op) = self.meaning {
            path.steps.push(Step::Dequantize(from));
            path.ops.push(op);
        }
        path.steps.push(step);
        path.ops.push(op);
        path.only = true;
        Self { meaning, host: Some(path), logits: None, ..self.clone() }
    }

    /// The graph's tensor that an output reads, and what the host does with it.
    pub fn into_output(self, name: String, logits: bool, graph: &Graph) -> (TensorId, Output) {
        if let Some(before) = self.logits.clone().filter(|_| logits) {
            return before.into_output(name, false, graph);
        }
        let mut path = self.host.clone().unwrap_or_else(|| self.path(false));
        let (mut view, mut element, mut approximate) = (self.view, self.element, false);
        match self.meaning {
            _ if path.from_logits && logits => {
                (view, element, path.steps, path.ops) =
                    (path.source.clone(), path.element, Vec::new(), Vec::new());
            }
            Meaning::Integers | Meaning::Indices => {}
            Meaning::Reals(reals) => {
                path.steps.push(Step::Lookup(reals.values));
                path.ops.extend(reals.ops);
                (element, approximate) = (Element::Float32, reals.approximate);
            }
            Meaning::WideReals(from, op) => {
                path.steps.push(Step::Dequantize(from));
                path.ops.push(op);
                element = Element::Float32;
            }
            Meaning::HostFloats => (element, approximate) = (Element::Float32, true),
        }
        let View { dims, layout, .. } = view;
        (
            path.source.tensor,
            Output {
                name,
                element,
                dims,
                data_type: graph[path.source.tensor].data_type,
                steps: path.steps,
                layout,
                approximate,
                host_ops: path.ops,
            },
        )
    }
}

/// A tensor's type and quantisation.
#[derive(Clone, Copy, PartialEq)]
pub struct Encoding {
    pub element: Element,
    pub quantization: Quantization,
}

/// What a function of 8-bit values is to the model, if it turns out to be its last step.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A layer like any other, for the NPU.
    Layer,
    /// A change of type, for the host.
    Conversion,
    /// A logistic, for the host.
    Logistic,
}

impl Lowering {
    /// The signal's 8-bit values through `table`.
    pub fn function(
        &mut self,
        input: &Signal,
        op: &'static str,
        table: Table,
        to: Encoding,
        role: Role,
    ) -> Lowered<Signal> {
        ensure!(!matches!(input.meaning, Meaning::Indices), "its input is an argmax");
        ensure!(!input.element.is_wide() && !to.element.is_wide(), "{NOT_WIDE}");
        let mut host = match role {
            Role::Layer => input.host.clone().filter(|path| path.only),
            Role::Conversion => input.host.clone().or_else(|| Some(input.path(false))),
            Role::Logistic => Some(input.path(true)),
        };
        if let Some(path) = &mut host {
            crate::limits::OPERANDS.check(path.steps.len())?;
            path.steps.push(lookup(&table));
            path.ops.push(op);
        }
        let view = if input.is_host_only() {
            input.view.clone()
        } else {
            self.table(&input.view, table, to.quantization)?
        };
        Ok(Signal { host, ..Signal::integers(view, to.element) })
    }

    /// The signal's floats, rounded to integers.
    pub fn quantize(&mut self, input: &Signal, op: &'static str, to: Encoding) -> Lowered<Signal> {
        let arithmetic = self.arithmetic;
        if let Meaning::HostFloats = input.meaning {
            let step = Step::Quantize(to.quantization, to.element.data_type(), arithmetic);
            return Ok(Signal { element: to.element, ..input.on_host(step, op, Meaning::Integers) });
        }
        if input.element.is_wide() || to.element.is_wide() {
            let from = input
                .plain()
                .ok_or("its input comes from a float operator, which is not supported on 16-bit values")?;
            if (input.element, from) == (to.element, to.quantization) && input.is_host_only() {
                return Ok(Signal { meaning: Meaning::Integers, ..input.clone() });
            }
            if from != to.quantization {
                self.log.mark_float();
            }
            let view = self.read_as(input.on_npu()?, from)?;
            return Ok(Signal::integers(self.convert(&view, to, UNBOUNDED)?, to.element));
        }
        let reals = input.reals()?;
        let table = Table(Box::new(reals.values.map(|real| to.quantization.quantize(real, arithmetic))));
        let mut input = input.clone();
        let role = input.host.as_mut().map_or(Role::Layer, |path| {
            path.ops.extend(&reals.ops);
            Role::Conversion
        });
        self.function(&input, op, table, to, role)
    }
}
