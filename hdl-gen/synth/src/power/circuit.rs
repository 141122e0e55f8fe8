//! The mapped pieces of a design, joined into one flat circuit.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::cells::Library;
use crate::liberty::MacroCell;
use crate::netlist::{Cell, Module, Netlist};
use crate::pieces::Mapped;
use crate::{Error, read_json};

pub(super) type Net = u32;
pub(super) const LOW: Net = 0;
pub(super) const HIGH: Net = 1;

/// The share of a placed block that its cells cover.
const UTILISATION: f64 = 0.7;
/// A wire's length for each pin that it drives, in the pitch of the cells.
const PITCHES_PER_PIN: f64 = 2.0;
/// A wire's length from its cell to the edge of a unit, in the unit's side.
const SIDES_TO_EDGE: f64 = 1.0 / 3.0;

/// A standard cell.
pub(super) struct Instance {
    /// Its place among the library's cells.
    pub kind: usize,
    pub unit: usize,
    /// Where the nets of its pins start in [`Circuit::pins`].
    first_pin: usize,
}

/// A RAM macro.
pub(super) struct Ram {
    pub unit: usize,
    pub words: u32,
    pub pins: BTreeMap<String, Vec<Net>>,
}

pub(super) struct Port {
    pub is_input: bool,
    pub nets: Vec<Net>,
}

pub struct Circuit {
    pub(super) library: Library,
    /// The name of each distinct unit.
    pub(super) units: Vec<String>,
    pub(super) top: usize,
    pub(super) cells: Vec<Instance>,
    pins: Vec<Net>,
    pub(super) rams: Vec<Ram>,
    pub(super) ports: BTreeMap<String, Port>,
    /// For each net, its length in µm between units.
    pub(super) long_wires: Vec<f64>,
    /// A wire's length in µm for each pin that it drives.
    pub(super) pin_wire: f64,
}

struct Builder<'a> {
    circuit: Circuit,
    modules: &'a [Module],
    macros: &'a BTreeMap<String, MacroCell>,
    macro_area: &'a dyn Fn(&MacroCell) -> f64,
    kinds: HashMap<String, usize>,
    /// Nets that ports join form sets. Each points towards its set's lowest.
    joined: Vec<Net>,
}

/// One placed copy of a unit.
struct Block {
    area_um2: f64,
    ports: BTreeMap<String, Vec<Net>>,
}

fn side(area_um2: f64) -> f64 {
    (area_um2 / UTILISATION).sqrt()
}

impl Circuit {
    pub(crate) fn new(
        library: Library,
        (top, pieces): (&str, &[Mapped]),
        macros: &BTreeMap<String, MacroCell>,
        macro_area: &dyn Fn(&MacroCell) -> f64,
    ) -> Result<Self, Error> {
        let module = |piece: &Mapped| {
            let path = piece.folder.join("netlist.json");
            read_json::<Netlist>(&path)?.modules.remove(&piece.name).ok_or(Error::Unreadable(path))
        };
        let modules = pieces.iter().map(module).collect::<Result<Vec<_>, _>>()?;
        let kinds = library.cells.iter().enumerate().map(|(kind, cell)| (cell.name.clone(), kind)).collect();
        let top = pieces.iter().position(|piece| piece.name == top).expect("the top is a piece");
        let circuit = Circuit {
            library,
            units: pieces.iter().map(|piece| piece.name.clone()).collect(),
            top,
            cells: Vec::new(),
            pins: Vec::new(),
            rams: Vec::new(),
            ports: BTreeMap::new(),
            long_wires: vec![0.0; 2],
            pin_wire: 0.0,
        };
        let mut builder =
            Builder { circuit, modules: &modules, macros, macro_area, kinds, joined: vec![LOW, HIGH] };
        for (name, nets) in builder.place(top)?.ports {
            let is_input = modules[top].ports[&name].direction == "input";
            builder.circuit.ports.insert(name, Port { is_input, nets });
        }
        Ok(builder.finish())
    }

    /// The net at each pin of a cell, in the library's order.
    pub(super) fn pins(&self, cell: &Instance) -> &[Net] {
        &self.pins[cell.first_pin..][..self.library.cells[cell.kind].pins.len()]
    }

    pub(super) fn net_at(&self, cell: &Instance, pin: &str) -> Option<Net> {
        let position = self.library.cells[cell.kind].pins.iter().position(|own| own.name == pin)?;
        Some(self.pins(cell)[position])
    }

    pub(super) fn nets(&self) -> usize {
        self.long_wires.len()
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }
}

impl Builder<'_> {
    fn fresh(&mut self) -> Net {
        self.circuit.long_wires.push(0.0);
        self.joined.push(self.joined.len() as Net);
        self.joined.len() as Net - 1
    }

    /// `own` has the nets that a copy of a module has given its numbered bits.
    fn nets(&mut self, own: &mut HashMap<u64, Net>, bits: &[Value]) -> Vec<Net> {
        let net = |bit: &Value| match bit.as_u64() {
            Some(number) => *own.entry(number).or_insert_with(|| self.fresh()),
            None => Net::from(bit == "1"),
        };
        bits.iter().map(net).collect()
    }

    fn lowest(&self, mut net: Net) -> Net {
        while self.joined[net as usize] != net {
            net = self.joined[net as usize];
        }
        net
    }

    fn place(&mut self, unit: usize) -> Result<Block, Error> {
        let (module, mut own) = (&self.modules[unit], HashMap::new());
        // For each net, the side of the largest inner unit whose edge it has reached already.
        let (mut area_um2, mut crossed) = (0.0, HashMap::<Net, f64>::new());
        for cell @ Cell { kind, connections, .. } in module.cells.values() {
            if let Some(&kind) = self.kinds.get(kind) {
                area_um2 += self.place_cell(unit, kind, cell, &mut own);
                continue;
            }
            let pins: BTreeMap<_, _> =
                connections.iter().map(|(name, bits)| (name.clone(), self.nets(&mut own, bits))).collect();
            if let Some(shape) = self.macros.get(kind) {
                area_um2 += (self.macro_area)(shape);
                self.circuit.rams.push(Ram { unit, words: shape.words, pins });
                continue;
            }
            let inner = self.circuit.units.iter().position(|name| name == kind);
            let unknown = || Error::Uncounted { unit: self.circuit.units[unit].clone(), cell: kind.clone() };
            let block = self.place(inner.ok_or_else(unknown)?)?;
            area_um2 += block.area_um2;
            for (&outer, &inner) in pins.iter().flat_map(|(name, nets)| nets.iter().zip(&block.ports[name])) {
                let [a, b] = [outer, inner].map(|net| self.lowest(net));
                self.joined[a.max(b) as usize] = a.min(b);
                let reached = crossed.entry(outer).or_default();
                *reached = reached.max(side(block.area_um2));
            }
        }
        let ports: BTreeMap<_, _> =
            module.ports.iter().map(|(name, port)| (name.clone(), self.nets(&mut own, &port.bits))).collect();
        for net in ports.values().flatten() {
            let further = side(area_um2) - crossed.get(net).unwrap_or(&0.0);
            self.circuit.long_wires[*net as usize] = SIDES_TO_EDGE * further;
        }
        Ok(Block { area_um2, ports })
    }

    /// Gives its area.
    fn place_cell(&mut self, unit: usize, kind: usize, cell: &Cell, own: &mut HashMap<u64, Net>) -> f64 {
        self.circuit.cells.push(Instance { kind, unit, first_pin: self.circuit.pins.len() });
        for pin in 0..self.circuit.library.cells[kind].pins.len() {
            let bits = cell.connections.get(&self.circuit.library.cells[kind].pins[pin].name);
            let net = bits.and_then(|bits| self.nets(own, bits).pop()).unwrap_or_else(|| self.fresh());
            self.circuit.pins.push(net);
        }
        self.circuit.library.cells[kind].area_um2
    }

    /// Gives each set of joined nets one number.
    fn finish(self) -> Circuit {
        let (mut numbers, mut long_wires) = (Vec::<Net>::with_capacity(self.joined.len()), Vec::new());
        for (net, &lower) in self.joined.iter().enumerate() {
            if lower as usize == net {
                numbers.push(long_wires.len() as Net);
                long_wires.push(0.0);
            } else {
                numbers.push(numbers[lower as usize]);
            }
            long_wires[numbers[net] as usize] += self.circuit.long_wires[net];
        }
        let mut circuit = Circuit { long_wires, ..self.circuit };
        let ram_pins = circuit.rams.iter_mut().flat_map(|ram| ram.pins.values_mut());
        let ports = circuit.ports.values_mut().map(|port| &mut port.nets);
        for net in ram_pins.chain(ports).flatten().chain(&mut circuit.pins) {
            *net = numbers[*net as usize];
        }
        let area: f64 = circuit.cells.iter().map(|cell| circuit.library.cells[cell.kind].area_um2).sum();
        circuit.pin_wire = PITCHES_PER_PIN * side(area / circuit.cells.len().max(1) as f64);
        circuit
    }
}
