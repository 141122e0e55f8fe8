//! A module of Yosys's JSON format, with the fields that the flow reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Netlist {
    pub modules: BTreeMap<String, Module>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Module {
    attributes: BTreeMap<String, Value>,
    #[serde(default, skip_serializing)]
    pub parameter_default_values: BTreeMap<String, String>,
    pub ports: BTreeMap<String, Port>,
    pub cells: BTreeMap<String, Cell>,
    netnames: BTreeMap<String, Net>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Port {
    pub direction: String,
    pub bits: Vec<Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    pub parameters: BTreeMap<String, String>,
    attributes: BTreeMap<String, Value>,
    #[serde(default, skip_serializing)]
    port_directions: BTreeMap<String, String>,
    pub connections: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Net {
    bits: Vec<Value>,
}

impl Module {
    pub fn is_black_box(&self) -> bool {
        self.attributes.contains_key("blackbox")
    }

    /// Paths are then named after registers, and the numbers in Yosys's own names, which depend on the rest of
    /// the design, do not spoil the cache.
    pub fn keep_only_register_names(&mut self) {
        self.netnames.retain(|name, _| name.ends_with("_q") && !name.contains('$'));
    }
}

impl Cell {
    pub fn parameter(&self, name: &str) -> Option<u32> {
        u32::from_str_radix(self.parameters.get(name)?, 2).ok()
    }

    pub fn rename_port(&mut self, old: &str, new: &str) {
        let (direction, bits) = (self.port_directions.remove(old), self.connections.remove(old));
        self.port_directions.extend(direction.map(|direction| (new.into(), direction)));
        self.connections.extend(bits.map(|bits| (new.into(), bits)));
    }

    /// A module with this cell's ports and nothing inside.
    pub fn black_box(&self) -> Module {
        let mut nets = 2..;
        let ports = self.port_directions.iter().map(|(name, direction)| {
            let width = self.connections.get(name).map_or(0, Vec::len);
            let bits = nets.by_ref().take(width).map(|net: usize| net.into()).collect();
            (name.clone(), Port { direction: direction.clone(), bits })
        });
        Module {
            attributes: [("blackbox".into(), 1.into())].into(),
            ports: ports.collect(),
            ..Module::default()
        }
    }
}
