//! One ONNX node being lowered. It records which attributes and inputs its handler uses, so that a node with
//! any other is refused and never misread.

use super::proto::{Attribute, Kind, Node};
use super::{Importer, named};
use crate::import::signal::Encoding;
use crate::import::{Constant, Lowered, Lowering, Signal, Value, short_name};
use crate::limits;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// Attributes that change nothing at zero, which is their default in every operator that has them.
const ZERO_BY_DEFAULT: &[&str] =
    &["antialias", "block_size", "channels_last", "exclude_outside", "storage_order", "training_mode"];

/// The operands and the result's encoding of a QOperator, as its QDQ form would have them.
pub struct Unpacked {
    pub operands: Vec<Value>,
    pub target: Encoding,
}

pub struct Call<'i, 'a> {
    pub(super) importer: &'i mut Importer<'a>,
    pub node: &'a Node,
    /// The operator's name; for a QOperator, that of the float operator it stands for.
    pub name: &'static str,
    unpacked: Option<Unpacked>,
    /// Each with the kind that it was read as.
    used_attributes: RefCell<HashMap<&'static str, Kind>>,
    used_inputs: RefCell<HashSet<usize>>,
}

impl<'i, 'a> Call<'i, 'a> {
    pub(super) fn new(importer: &'i mut Importer<'a>, node: &'a Node) -> Self {
        let (used_attributes, used_inputs) = Default::default();
        Self { importer, node, name: "", unpacked: None, used_attributes, used_inputs }
    }

    pub fn net(&mut self) -> &mut Lowering {
        &mut self.importer.net
    }

    /// A QOperator names the version of the float operator that it follows.
    pub fn opset(&self) -> i64 {
        let own = self.importer.file.opset;
        if self.unpacked.is_some() { self.int("opset", own) } else { own }
    }

    pub fn attribute(&self, name: &'static str, kind: Kind) -> Option<&'a Attribute> {
        self.used_attributes.borrow_mut().insert(name, kind);
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    /// Accepts attributes that cannot change this node's result, whatever they hold.
    pub fn ignore(&self, names: &[&'static str]) {
        self.used_attributes.borrow_mut().extend(names.iter().map(|&name| (name, Kind::Undefined)));
    }

    /// The same for an input.
    pub fn ignore_input(&self, position: usize) {
        self.used_inputs.borrow_mut().insert(position);
    }

    pub fn int(&self, name: &'static str, default: i64) -> i64 {
        self.attribute(name, Kind::Int).map_or(default, |attribute| attribute.i)
    }

    pub fn flag(&self, name: &'static str, default: bool) -> Lowered<bool> {
        let value = self.int(name, default.into());
        ensure!([0, 1].contains(&value), "its {name} is {value}, and must be 0 or 1");
        Ok(value == 1)
    }

    pub fn float(&self, name: &'static str, default: f32) -> f32 {
        self.attribute(name, Kind::Float).map_or(default, |attribute| attribute.f)
    }

    /// One of the `supported` words, the first of which is the default.
    pub fn choice(&self, name: &'static str, supported: &[&'static str]) -> Lowered<&'static str> {
        let Some(attribute) = self.attribute(name, Kind::Text) else { return Ok(supported[0]) };
        let word = supported.iter().copied().find(|word| word.as_bytes() == attribute.s);
        Ok(word.ok_or_else(|| {
            format!("its {name} is {:?}, and must be one of {supported:?}", short_name(&attribute.s))
        })?)
    }

    pub fn ints(&self, name: &'static str) -> Lowered<Option<Vec<i64>>> {
        let Some(attribute) = self.attribute(name, Kind::Ints) else { return Ok(None) };
        limits::LIST.check(attribute.ints.len())?;
        Ok(Some(attribute.ints.clone()))
    }

    /// A list that older operator sets hold in the attribute `name`, and newer ones in an input.
    pub fn list(&self, name: &'static str, position: usize) -> Lowered<Option<Vec<i64>>> {
        match self.ints(name)? {
            None => self.has_input(position).then(|| self.constant(position, name)?.integers()).transpose(),
            list => Ok(list),
        }
    }

    pub fn input_count(&self) -> usize {
        self.unpacked.as_ref().map_or(self.node.input.len(), |unpacked| unpacked.operands.len())
    }

    pub fn has_input(&self, position: usize) -> bool {
        position < self.input_count() && (self.unpacked.is_some() || !self.node.input[position].is_empty())
    }

    pub fn value(&self, position: usize) -> Lowered<Value> {
        ensure!(self.has_input(position), "it lacks input {position}");
        self.used_inputs.borrow_mut().insert(position);
        match &self.unpacked {
            Some(unpacked) => Ok(unpacked.operands[position].clone()),
            None => self.importer.value(&self.node.input[position]),
        }
    }

    pub fn constant(&self, position: usize, role: &str) -> Lowered<Constant> {
        self.value(position)?.constant(role)
    }

    pub fn signal(&self, position: usize) -> Lowered<Signal> {
        self.value(position)?.signal()
    }

    /// The name of its first result.
    pub fn result(&self) -> &'a str {
        self.node.output.first().map_or("", String::as_str)
    }

    /// From here on the inputs are the QOperator's operands.
    pub fn unpack(&mut self, unpacked: Unpacked) -> Lowered<()> {
        self.check_inputs_used()?;
        self.used_inputs.take();
        self.unpacked = Some(unpacked);
        Ok(())
    }

    /// The result's encoding, if it is a QOperator.
    pub fn packed_target(&self) -> Option<Encoding> {
        self.unpacked.as_ref().map(|unpacked| unpacked.target)
    }

    fn check_inputs_used(&self) -> Lowered<()> {
        let unused =
            (0..self.input_count()).find(|at| self.has_input(*at) && !self.used_inputs.borrow().contains(at));
        unused.map_or(Ok(()), |position| Err(format!("its input {position} is not supported").into()))
    }

    /// Refuses whatever the handler, which gave so many `results`, did not look at.
    pub fn check_all_used(&self, results: usize) -> Lowered<()> {
        self.check_inputs_used()?;
        let mut further = named(self.node.output.get(results..).unwrap_or_default());
        let is_read =
            |name: &str| self.importer.readers.contains_key(name) || self.importer.outputs.contains(&name);
        ensure!(!further.any(is_read), "only its first output is supported");
        let mut seen = HashSet::new();
        for attribute in &self.node.attribute {
            let name = short_name(attribute.name.as_bytes());
            ensure!(seen.insert(&attribute.name), "it has the attribute {name:?} twice");
            let kind = match self.used_attributes.borrow().get(name.as_str()) {
                Some(&kind) => kind,
                None if ZERO_BY_DEFAULT.contains(&name.as_str()) && attribute.i == 0 => Kind::Int,
                None => return Err(format!("its attribute {name:?} is not supported").into()),
            };
            let fits = kind == Kind::Undefined || attribute.kind == kind as i32;
            ensure!(fits, "its attribute {name:?} is of the wrong type");
        }
        Ok(())
    }
}
