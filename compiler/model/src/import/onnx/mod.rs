//! The ONNX importer.
//!
//! Handlers see a model in QDQ form, where float operators sit between DequantizeLinear and QuantizeLinear.
//! A QOperator is taken apart into that form first. An operator that computes rounds its result at once,
//! to the quantisation that its readers will ask for.

mod arithmetic;
mod call;
mod census;
mod demands;
mod file;
mod functions;
mod fusion;
mod inputs;
mod movement;
mod operators;
mod pools;
mod proto;
mod quantization;
mod resize;
mod shapes;
mod weighted;
mod window;

use super::signal::{Encoding, Meaning};
use super::wiring::{Links, Wiring};
use super::*;
use crate::Arithmetic;
use crate::layout::in_order;
use call::Call;
use demands::Demand;
pub(super) use file::File;
pub(super) use operators::support;
use proto::Node;
use std::collections::{HashMap, HashSet};

/// The tag of `ir_version`, which writers put first.
pub(super) const FIRST_BYTE: u8 = 0x08;

struct Importer<'a> {
    file: &'a File,
    net: Lowering,
    /// The model's outputs, once it is cut where the user says.
    outputs: Vec<&'a str>,
    readers: HashMap<&'a str, Vec<&'a Node>>,
    producers: HashMap<&'a str, &'a Node>,
    /// The tensors that a layer of the NPU depends on.
    inner: HashSet<&'a str>,
    /// The results so far. A refused operator's are missing.
    values: HashMap<&'a str, Value>,
    demands: HashMap<&'a str, Demand>,
    /// Encodings that replace the file's, by the node's result.
    merged: HashMap<&'a str, Encoding>,
    /// The results of the nodes that normalise an input, which the host runs.
    on_host: HashSet<&'a str>,
}

fn named(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().map(String::as_str).filter(|name| !name.is_empty())
}

fn wiring<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Wiring<&'a str> {
    let links = |node: &'a Node| Links {
        inputs: named(&node.input).collect(),
        outputs: named(&node.output).collect(),
    };
    Wiring(nodes.into_iter().map(links).collect())
}

impl Format for File {
    const CHANNELS_FIRST: bool = true;

    fn ports(&self) -> [Vec<Port>; 2] {
        let port = |port: &proto::ValueInfo| Port {
            name: short_name(port.name.as_bytes()),
            type_name: port.type_name(),
            dims: port.dims().unwrap_or_default(),
        };
        [&self.inputs, &self.outputs].map(|ports| ports.iter().map(port).collect())
    }

    fn import(&self, channels_first: bool, options: &ImportOptions) -> Result<Imported, Failure> {
        ensure!(!self.outputs.is_empty(), "it has no output");
        let takes_floats = self.inputs.iter().any(|input| input.type_name().contains("float"));
        let varying = &self.nodes[self.constant_nodes..];
        if takes_floats && !varying.iter().any(|node| operators::takes_scales(&node.op_type)) {
            return Err(Failure::NotQuantized("ONNX Runtime's quantize_static"));
        }
        let results = || varying.iter().flat_map(|node| named(&node.output));
        let until =
            find_until(options, |name| results().find(|result| short_name(result.as_bytes()) == name))?;
        let outputs: Vec<_> = self.outputs.iter().map(|output| output.name.as_str()).collect();
        let (outputs, stays) = wiring(&self.nodes).cut(&outputs, &until);
        let nodes: Vec<_> =
            self.nodes.iter().zip(&stays).filter(|(_, stays)| **stays).map(|(node, _)| node).collect();
        let wiring = wiring(nodes.iter().copied());

        let mut importer = Importer::new(self, &nodes, outputs);
        importer.inner = wiring.feeding(|index| !operators::may_end_on_host(&nodes[index].op_type));
        if let Some(reference) = options.reference {
            importer
                .net
                .log
                .warnings
                .push(format!("an ONNX model follows ONNX Runtime, and never {reference}"));
        }
        let (constant_nodes, nodes) =
            nodes.split_at(stays[..self.constant_nodes].iter().filter(|&&stays| stays).count());
        constant_nodes.iter().for_each(|node| importer.lower(node));
        importer.merge_repeated_pairs(nodes);
        importer.find_demands(nodes);
        for (index, input) in self.inputs.iter().enumerate() {
            importer.net.log.begin(&short_name(input.name.as_bytes()), "input");
            let dims = input
                .dims()
                .ok_or("it has no shape".into())
                .and_then(|dims| options.input_dims(index, &dims));
            let declared = dims.and_then(|dims| importer.input(input, dims, channels_first));
            importer.net.log.record(declared).ok();
        }
        nodes.iter().for_each(|node| importer.lower(node));
        for name in importer.outputs.clone() {
            importer.net.log.begin(&short_name(name.as_bytes()), "output");
            let output = importer.output(name, options.logits);
            importer.net.log.record(output).ok();
        }
        let Importer { net, values, .. } = importer;
        net.finish(&wiring, |name| values.get(name)?.signal_dims().map(|_| short_name(name.as_bytes())))
    }
}

impl<'a> Importer<'a> {
    fn new(file: &'a File, nodes: &[&'a Node], outputs: Vec<&'a str>) -> Self {
        let (mut readers, mut producers) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for &node in nodes {
            named(&node.input).for_each(|name| readers.entry(name).or_default().push(node));
            producers.extend(named(&node.output).map(|name| (name, node)));
        }
        let net = Lowering::new(Reference::OnnxRuntime, Arithmetic::Onnx);
        let (inner, values, demands, merged, on_host) = Default::default();
        Self { file, net, outputs, readers, producers, inner, values, demands, merged, on_host }
    }

    fn value(&self, name: &str) -> Lowered<Value> {
        ensure!(!name.is_empty(), "it lacks an input");
        match self.file.initializers.get(name) {
            Some(constant) => Ok(Value::Constant(constant.clone()?)),
            None => self.values.get(name).cloned().ok_or(Refusal::UPSTREAM),
        }
    }

    fn lower(&mut self, node: &'a Node) {
        let name =
            named(std::slice::from_ref(&node.name)).chain(named(&node.output)).next().unwrap_or_default();
        self.net.log.begin(&short_name(name.as_bytes()), &short_name(node.op_type.as_bytes()));
        let results = named(&node.output).map(|name| short_name(name.as_bytes())).collect();
        if named(&node.output).any(|result| self.on_host.contains(result)) {
            return self.net.log.end(results, None, Some(Place::Host));
        }
        let values = operators::lower(&mut Call::new(self, node));
        let (values, refused) = match self.net.log.record(values) {
            Ok(values) => (values, None),
            Err(place) => (self.stand_in(node).into_iter().collect(), Some(place)),
        };
        self.net.log.end(results, values.first().and_then(Value::signal_dims), refused);
        self.values.extend(node.output.iter().map(String::as_str).zip(values));
    }

    /// A value with a refused quantiser's declared shape and encoding, so that later operators are checked too.
    fn stand_in(&mut self, node: &'a Node) -> Option<Value> {
        let to =
            Call::new(self, node).quantizer_encoding().ok().filter(|_| node.op_type == "QuantizeLinear")?;
        let mut dims = named(&node.output)
            .chain(named(&node.input).take(1))
            .find_map(|name| self.file.shapes.get(name))?
            .clone();
        dims.iter_mut().take(1).for_each(|batch| *batch = 1.max(*batch));
        let dims = checked_dims(&dims).ok()?;
        let view = self.net.source(&dims, in_order(dims.len()), to).ok()?;
        Some(Signal::integers(view, to.element).into())
    }

    fn output(&mut self, name: &str, logits: bool) -> Lowered<()> {
        let Value::Signal(signal) = self.value(name)? else {
            return Err("it does not depend on any input".into());
        };
        let declared =
            self.file.outputs.iter().find(|output| output.name == name).map(proto::ValueInfo::type_name);
        let (declared, found) = (declared.unwrap_or("undefined"), signal.type_name());
        ensure!(
            ["undefined", &found].contains(&declared),
            "it is declared as {declared}, and its operator gives {found}"
        );
        self.net.output(signal, logits)
    }
}

fn is_integers(signal: &Signal) -> bool {
    matches!(signal.meaning, Meaning::Integers)
}
