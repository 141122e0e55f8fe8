//! What became of each operator of a source model, for refusals and for `inspect`.

use super::wiring::Wiring;
use super::{Lowered, Refusal};
use crate::{Error, Fault, Model};
use std::collections::HashSet;
use std::hash::Hash;

/// An input or an output as the file declares it.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub type_name: &'static str,
    /// An open size is not above zero.
    pub dims: Vec<i64>,
}

/// Where an operator of the source model runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Npu,
    Host,
    /// It is part of a neighbour, or is worked out on import.
    Folded,
    Blocked(String),
    /// It cannot be checked until a blocked operator is out of the way.
    Unchecked,
}

/// An operator of the source model.
#[derive(Clone, Debug)]
pub struct SourceLayer {
    pub name: String,
    pub op: String,
    /// The names of its results, for `--until`.
    pub tensors: Vec<String>,
    /// The shape of its first result, if that is known and is not a constant.
    pub dims: Option<Vec<usize>>,
    pub place: Place,
}

/// A model as its file describes it, whether or not it can run.
#[derive(Debug)]
pub struct Inspection {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub layers: Vec<SourceLayer>,
    pub model: Result<Model, Error>,
}

#[derive(Default)]
pub struct Log {
    /// The name and the operator that new nodes, notes and faults are put down to.
    pub name: String,
    pub op: String,
    pub layers: Vec<SourceLayer>,
    pub warnings: Vec<String>,
    pub float_layers: Vec<String>,
    faults: Vec<Fault>,
    /// Faults that are most likely the effect of another.
    effects: Vec<Fault>,
}

impl Log {
    /// Names what is lowered next.
    pub fn begin(&mut self, name: &str, op: &str) {
        (self.name, self.op) = (name.into(), op.into());
    }

    /// Notes a refusal, so that one message can list them all.
    pub fn record<T>(&mut self, result: Lowered<T>) -> Result<T, Place> {
        let (list, reason, place) = match result {
            Ok(value) => return Ok(value),
            Err(Refusal::Because(reason)) => (&mut self.faults, reason.clone(), Place::Blocked(reason)),
            Err(Refusal::Neighbour(reason)) => (&mut self.effects, reason.into(), Place::Unchecked),
        };
        list.push(Fault { name: self.name.clone(), op: self.op.clone(), reason });
        Err(place)
    }

    /// Ends the operator at hand, which gave `tensors`, the first of them with the shape `dims`.
    pub fn end(&mut self, tensors: Vec<String>, dims: Option<Vec<usize>>, refused: Option<Place>) {
        let (name, op, place) = (self.name.clone(), self.op.clone(), refused.unwrap_or(Place::Folded));
        self.layers.push(SourceLayer { name, op, tensors, dims, place });
    }

    pub fn warn(&mut self, text: &str) {
        self.warnings.push(format!("{} {:?} {text}", self.op, self.name));
    }

    /// Notes that the format defines the operator at hand in float.
    pub fn mark_float(&mut self) {
        self.float_layers.push(self.name.clone());
    }

    /// The causes, or where none is known, the effects.
    pub fn faults(&self) -> &[Fault] {
        if self.faults.is_empty() { &self.effects } else { &self.faults }
    }

    pub fn is_refused(&self, layer: usize) -> bool {
        matches!(self.layers[layer].place, Place::Blocked(_) | Place::Unchecked)
    }

    /// Tells the operators that left a node in `model`, and those that its host runs, from those that were folded.
    pub fn place<T: Copy + Eq + Hash>(&mut self, model: &Model, wiring: &Wiring<T>) {
        let nodes: HashSet<_> = model.graph.nodes.iter().map(|node| (&node.name, &node.source_op)).collect();
        let on_npu: Vec<_> =
            self.layers.iter().map(|layer| nodes.contains(&(&layer.name, &layer.op))).collect();
        let (after_npu, before_npu) = (wiring.fed_by(|at| on_npu[at]), wiring.feeding(|at| on_npu[at]));
        let first: Vec<_> = model.inputs.iter().flat_map(|input| &input.host_ops).collect();
        let last: Vec<_> = model.host_ops_after().collect();
        for ((layer, links), on_npu) in self.layers.iter_mut().zip(&wiring.0).zip(on_npu) {
            let among = |ops: &[&&str]| ops.iter().any(|op| layer.op.ends_with(**op));
            let outside = |inner: &HashSet<T>| !links.outputs.iter().any(|output| inner.contains(output));
            if layer.place == Place::Folded && on_npu {
                layer.place = Place::Npu;
            } else if layer.place == Place::Folded
                && layer.dims.is_some()
                && (among(&first) && outside(&after_npu) || among(&last) && outside(&before_npu))
            {
                layer.place = Place::Host;
            }
        }
    }
}
