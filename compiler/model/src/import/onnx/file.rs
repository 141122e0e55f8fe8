//! An ONNX file, checked and put in order, with its external weights read in.

use super::census;
use super::proto::{self, Node};
use crate::error::read_file;
use crate::import::{Constant, Failure, checked_dims, short_name};
use crate::limits::{self, Limit, product};
use crate::{Data, Fault};
use prost::Message;
use prost::bytes::Bytes;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

pub struct File {
    /// The version of the default operator set.
    pub opset: i64,
    /// Those that an output depends on, each after its inputs.
    pub nodes: Vec<Node>,
    /// How many of the nodes, from the first, depend on no input.
    pub constant_nodes: usize,
    pub initializers: HashMap<String, Result<Constant, String>>,
    pub inputs: Vec<proto::ValueInfo>,
    pub outputs: Vec<proto::ValueInfo>,
    /// The inner tensors' shapes, where the file has them.
    pub shapes: HashMap<String, Vec<i64>>,
}

impl File {
    pub fn parse(bytes: Vec<u8>, path: &Path) -> Result<Self, Failure> {
        let bytes = Bytes::from(bytes);
        let within = |limit: Limit, count: usize| limit.check(count).map_err(Failure::TooLarge);

        within(limits::ONNX_ENTRIES, census::entries(&bytes, limits::ONNX_ENTRIES.most as usize))?;

        let mut weights = WeightFiles { model: path, bytes: bytes.len() as u64, files: HashMap::new() };
        let model =
            proto::Model::decode(bytes).map_err(|error| format!("it does not decode as ONNX ({error})"))?;
        let mut graph = model.graph.ok_or("it has no graph".to_owned())?;
        within(limits::OPERATORS, graph.node.len())?;
        within(limits::TENSORS, graph.initializer.len())?;
        within(limits::OPERANDS, graph.output.len())?;
        let opset = model.opset_import.iter().find(|set| ["", "ai.onnx"].contains(&set.domain.as_str()));
        let opset = opset.ok_or("it names no operator set".to_owned())?.version;
        graph
            .node
            .iter()
            .try_for_each(|node| within(limits::OPERANDS, node.input.len().max(node.output.len())))?;

        let attributes = graph.node.iter_mut().flat_map(|node| &mut node.attribute);
        for tensor in
            graph.initializer.iter_mut().chain(attributes.filter_map(|attribute| attribute.t.as_deref_mut()))
        {
            weights.fill(tensor).map_err(|reason| {
                let fault =
                    Fault { name: short_name(tensor.name.as_bytes()), op: "initializer".into(), reason };
                Failure::Unsupported(fault)
            })?;
        }
        let values = graph.initializer.iter().map(|tensor| tensor.raw_data.len()).sum();
        within(limits::CONSTANT_VALUES, values)?;
        let initializers: HashMap<_, _> =
            graph.initializer.into_iter().map(|t| (t.name.clone(), constant(&t))).collect();
        graph.input.retain(|input| !initializers.contains_key(&input.name));
        within(limits::OPERANDS, graph.input.len())?;

        let shapes =
            graph.value_info.iter().filter_map(|info| Some((info.name.clone(), info.dims()?))).collect();
        let mut file = Self {
            opset,
            nodes: graph.node,
            constant_nodes: 0,
            initializers,
            inputs: graph.input,
            outputs: graph.output,
            shapes,
        };
        file.sort()?;
        Ok(file)
    }

    fn sort(&mut self) -> Result<(), String> {
        let inputs: HashSet<_> = self.inputs.iter().map(|input| &input.name).collect();
        ensure!(inputs.len() == self.inputs.len(), "two inputs have one name");
        let is_given =
            |name: &String| name.is_empty() || inputs.contains(name) || self.initializers.contains_key(name);
        let mut producers = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            for name in node.output.iter().filter(|name| !name.is_empty()) {
                ensure!(
                    !is_given(name) && producers.insert(name, index).is_none(),
                    "{name:?} has two sources"
                );
            }
        }
        let sources = |names: &[String]| -> Result<Vec<usize>, String> {
            let source =
                |name| producers.get(name).copied().ok_or_else(|| format!("nothing gives {name:?} a value"));
            names.iter().filter(|name| !is_given(name)).map(source).collect()
        };

        // For each node that an output needs: how many of its inputs are awaited, and who reads it.
        let (mut awaited, mut readers) = (HashMap::new(), vec![Vec::new(); self.nodes.len()]);
        let mut needed = sources(&self.outputs.iter().map(|output| output.name.clone()).collect::<Vec<_>>())?;
        while let Some(index) = needed.pop() {
            if let std::collections::hash_map::Entry::Vacant(slot) = awaited.entry(index) {
                let sources = sources(&self.nodes[index].input)?;
                slot.insert(sources.len());
                sources.iter().for_each(|&source| readers[source].push(index));
                needed.extend(sources);
            }
        }
        let mut varies: Vec<_> =
            self.nodes.iter().map(|node| node.input.iter().any(|name| inputs.contains(name))).collect();
        let ready =
            awaited.iter().filter(|&(_, &count)| count == 0).map(|(&index, _)| (varies[index], index));
        let (mut ready, mut order) = (ready.collect::<BTreeSet<_>>(), Vec::new());
        while let Some((_, index)) = ready.pop_first() {
            order.push(index);
            for &reader in &readers[index] {
                varies[reader] |= varies[index];
                if *awaited.entry(reader).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert((varies[reader], reader));
                }
            }
        }
        ensure!(order.len() == awaited.len(), "its operators form a cycle");
        self.constant_nodes = order.iter().filter(|&&index| !varies[index]).count();
        self.nodes = order.into_iter().map(|index| std::mem::take(&mut self.nodes[index])).collect();
        Ok(())
    }
}

pub fn constant(tensor: &proto::Tensor) -> Result<Constant, String> {
    let (dims, type_name) = (checked_dims(&tensor.dims)?, proto::type_name(tensor.data_type.into()));
    let narrow = tensor.int32_data.iter().copied();
    let listed: Vec<u8> = match type_name {
        "int8" | "uint8" | "int4" | "bool" => narrow.map(|value| value as u8).collect(),
        "int16" | "uint16" => narrow.flat_map(|value| (value as u16).to_le_bytes()).collect(),
        "int32" => narrow.flat_map(i32::to_le_bytes).collect(),
        "int64" => tensor.int64_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        _ => tensor.float_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
    };
    let bytes = if listed.is_empty() { &tensor.raw_data[..] } else { &listed };
    Ok(Constant::plain(dims.clone(), Data::from_le_bytes(type_name, bytes, product(&dims))?))
}

/// The files that hold a model's external weights.
struct WeightFiles<'a> {
    model: &'a Path,
    /// The size of the model and of the files read so far.
    bytes: u64,
    files: HashMap<PathBuf, Bytes>,
}

impl WeightFiles<'_> {
    fn fill(&mut self, tensor: &mut proto::Tensor) -> Result<(), String> {
        if tensor.data_location != 1 {
            return Ok(());
        }
        let entry =
            |key: &str| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
        let number =
            |key| entry(key).map(|text| text.parse::<usize>().map_err(|_| format!("its {key} is {text:?}")));
        let location = entry("location").ok_or("it names no file for its values")?;
        let file = self.read(Path::new(location))?;
        let start = number("offset").unwrap_or(Ok(0))?;
        let end = number("length").transpose()?.map_or(file.len(), |length| start.saturating_add(length));
        ensure!(
            start <= end && end <= file.len(),
            "its values lie past the end of {location:?}, which is truncated"
        );
        tensor.raw_data = file.slice(start..end);
        Ok(())
    }

    /// A model may name any path, so only files in its own folder are read, with links followed.
    fn read(&mut self, location: &Path) -> Result<Bytes, String> {
        let outside = || {
            format!("its values are in {location:?}, outside the model's folder; save them beside the model")
        };
        if !location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(outside());
        }
        let resolve =
            |path: PathBuf| path.canonicalize().map_err(|error| format!("cannot read {path:?}: {error}"));
        let folder = resolve(Path::new(".").join(self.model).with_file_name(""))?;
        let path = resolve(folder.join(location))?;
        if !path.starts_with(&folder) {
            return Err(outside());
        }
        if !self.files.contains_key(&path) {
            self.bytes += path.metadata().map_or(0, |metadata| metadata.len());
            limits::MODEL_BYTES.check(self.bytes)?;
            let bytes = read_file(&path, limits::MODEL_BYTES).map_err(|error| error.to_string())?;
            self.files.insert(path.clone(), bytes.into());
        }
        Ok(self.files[&path].clone())
    }
}
