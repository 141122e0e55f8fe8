//! The ONNX importer.
//!
//! Handlers see a model in QDQ form, where float operators sit between DequantizeLinear and QuantizeLinear.
//! A QOperator is taken apart into that form first. An operator that computes rounds its result at once,
//! to the quantisation that its readers will ask for.

mod call;
mod census;
mod demands;
mod file;
mod functions;
mod inputs;
mod layers;
mod movement;
mod operators;
mod proto;

use super::signal::{Encoding, Meaning};
use super::{Failure, Lowered, Lowering, Refusal, Signal, Value, short_name};
use crate::{Arithmetic, Model, Tail};
use call::Call;
pub(super) use file::File;
pub(super) use operators::support;
use std::collections::{HashMap, HashSet};

/// The tag of `ir_version`, which writers put first.
pub(super) const FIRST_BYTE: u8 = 0x08;

struct Importer<'a> {
    file: &'a File,
    net: Lowering,
    /// The results so far. A refused operator's are missing.
    values: HashMap<&'a str, Value>,
    /// For each tensor, the one encoding that all its readers give it, or none if they do not.
    demands: HashMap<&'a str, Option<Encoding>>,
    /// Encodings that replace the file's, by the node's result.
    merged: HashMap<&'a str, Encoding>,
    /// The results of the nodes that normalise an input, which the host runs.
    on_host: HashSet<&'a str>,
}

impl File {
    pub(super) fn import(&self, channels_first: bool, tail: Tail) -> Result<Model, Failure> {
        let (constant_nodes, nodes) = self.nodes.split_at(self.constant_nodes);
        ensure!(!self.outputs.is_empty(), "it has no output");
        let mut types = self
            .inputs
            .iter()
            .filter_map(|input| Some(input.r#type.as_ref()?.tensor_type.as_ref()?.elem_type));
        let takes_floats = types.any(|code| proto::type_name(code.into()).contains("float"));
        if takes_floats && !nodes.iter().any(|node| operators::takes_scales(&node.op_type)) {
            return Err(Failure::NotQuantized("ONNX Runtime's quantize_static"));
        }
        let net = Lowering::new(Arithmetic::Onnx);
        let (values, demands, merged, on_host) = Default::default();
        let mut importer = Importer { file: self, net, values, demands, merged, on_host };
        constant_nodes.iter().for_each(|node| importer.lower(node));
        importer.merge_repeated_pairs(nodes);
        importer.find_demands(nodes);
        for input in &self.inputs {
            importer.net.begin(&short_name(input.name.as_bytes()), "input");
            let declared = importer.input(input, channels_first);
            importer.net.record(declared);
        }
        nodes.iter().for_each(|node| importer.lower(node));
        for name in &self.outputs {
            importer.net.begin(&short_name(name.as_bytes()), "output");
            let output = match importer.value(name) {
                Ok(Value::Signal(signal)) => importer.net.output(signal, tail),
                Ok(Value::Constant(_)) => Err("it does not depend on any input".into()),
                Err(refusal) => Err(refusal),
            };
            importer.net.record(output);
        }
        importer.net.finish()
    }
}

impl<'a> Importer<'a> {
    fn value(&self, name: &str) -> Lowered<Value> {
        ensure!(!name.is_empty(), "it lacks an input");
        match self.file.initializers.get(name) {
            Some(constant) => Ok(Value::Constant(constant.clone()?)),
            None => self.values.get(name).cloned().ok_or(Refusal::Upstream),
        }
    }

    fn lower(&mut self, node: &'a proto::Node) {
        if node.output.iter().any(|result| self.on_host.contains(result.as_str())) {
            return;
        }
        let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
        self.net.begin(
            &short_name(name.map_or(b"", |name| name.as_bytes())),
            &short_name(node.op_type.as_bytes()),
        );
        let values = operators::lower(&mut Call::new(self, node));
        let values = self.net.record(values).unwrap_or_default();
        self.values.extend(node.output.iter().map(String::as_str).zip(values));
    }
}

fn is_integers(signal: &Signal) -> bool {
    matches!(signal.meaning, Meaning::Integers)
}
