//! From a circuit's toggles to its energy.

use pecring_spec::RamModel;
use serde::Serialize;

use super::cells::{Behaviour, CellType};
use super::circuit::{Circuit, Instance, Net};
use super::simulator::Activity;
use crate::liberty::MACRO_PIN_PF;

/// The transition time of clocks, ports and macros.
const GIVEN_SLEW_NS: f64 = 0.1;
/// Layout buffers any net that would be slower than this.
const SLOWEST_NS: f64 = 0.5;
/// What one buffer of the clock tree, or one clock gate, drives.
const CLOCK_LOAD_PF: f64 = 0.15;

/// What the gates do not say.
#[derive(Clone, Debug)]
pub struct Conditions {
    /// It decides how long the cells leak.
    pub clock_mhz: f64,
    pub wire_ff_per_um: f64,
    pub ram_model: RamModel,
}

/// For sky130.
impl Default for Conditions {
    fn default() -> Self {
        Self { clock_mhz: 200.0, wire_ff_per_um: 0.15, ram_model: RamModel::default() }
    }
}

/// In µJ.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Kinds {
    /// Inside combinational cells.
    pub logic: f64,
    /// Inside flops, without their clock.
    pub flops: f64,
    /// Clock pins, gates, buffers and wires.
    pub clock: f64,
    /// Charging the pins that all other nets drive, and their wires.
    pub pins: f64,
    pub wires: f64,
    pub rams: f64,
    pub leakage: f64,
}

impl Kinds {
    pub fn named(&self) -> [(&'static str, f64); 7] {
        let Self { logic, flops, clock, pins, wires, rams, leakage } = *self;
        [
            ("logic", logic),
            ("flops", flops),
            ("clock", clock),
            ("pins", pins),
            ("wires", wires),
            ("RAMs", rams),
            ("leakage", leakage),
        ]
    }

    pub fn total(&self) -> f64 {
        self.named().iter().map(|(_, energy)| energy).sum()
    }

    fn add(&mut self, other: &Self, factor: f64) {
        self.logic += factor * other.logic;
        self.flops += factor * other.flops;
        self.clock += factor * other.clock;
        self.pins += factor * other.pins;
        self.wires += factor * other.wires;
        self.rams += factor * other.rams;
        self.leakage += factor * other.leakage;
    }
}

/// All copies of a unit, without the units inside them. A net belongs to the unit that drives it.
#[derive(Clone, Debug, Serialize)]
pub struct UnitEnergy {
    pub name: String,
    pub energy_uj: f64,
    pub kinds: Kinds,
}

#[derive(Clone, Debug, Serialize)]
pub struct Energy {
    pub energy_uj: f64,
    pub cycles: u64,
    pub kinds: Kinds,
    /// The largest first.
    pub units: Vec<UnitEnergy>,
}

impl Energy {
    /// Without leakage.
    pub fn pj_per_cycle(&self) -> f64 {
        (self.energy_uj - self.kinds.leakage) * 1e6 / self.cycles.max(1) as f64
    }
}

/// Works in pJ.
struct Meter<'a> {
    circuit: &'a Circuit,
    activity: &'a Activity,
    conditions: &'a Conditions,
    /// For each net, the capacitance of the pins that it drives, and how many those are.
    pins: Vec<(f64, u32)>,
    slews: Vec<f64>,
    is_clock: Vec<bool>,
    buffer: Option<&'a CellType>,
}

impl Circuit {
    pub fn energy(&self, activity: &Activity, conditions: &Conditions) -> Energy {
        let meter = Meter::new(self, activity, conditions);
        let mut units = vec![Kinds::default(); self.units.len()];
        self.cells.iter().for_each(|cell| meter.add_cell(cell, &mut units[cell.unit]));
        for (ram, &accesses) in self.rams.iter().zip(&activity.accesses) {
            let (outputs, kinds) = (&ram.pins["read_data"], &mut units[ram.unit]);
            kinds.rams += accesses as f64 * conditions.ram_model.access_pj(ram.words, outputs.len() as u32);
            outputs.iter().for_each(|&net| meter.add_net(net, kinds));
        }
        let top = &mut units[self.top];
        for &net in self.ports.values().filter(|port| port.is_input).flat_map(|port| &port.nets) {
            match meter.is_clock[net as usize] {
                true => top.clock += meter.clock_tree(net),
                false => meter.add_net(net, top),
            }
        }
        let (mut kinds, mut named) = (Kinds::default(), Vec::new());
        for (name, picojoules) in self.units.iter().zip(&units) {
            let mut own = Kinds::default();
            own.add(picojoules, 1e-6);
            kinds.add(&own, 1.0);
            named.push(UnitEnergy { name: name.clone(), energy_uj: own.total(), kinds: own });
        }
        named.sort_by(|a, b| b.energy_uj.total_cmp(&a.energy_uj));
        Energy { energy_uj: kinds.total(), cycles: activity.cycles, kinds, units: named }
    }
}

impl<'a> Meter<'a> {
    fn new(circuit: &'a Circuit, activity: &'a Activity, conditions: &'a Conditions) -> Self {
        let mut pins = vec![(0.0, 0); circuit.nets()];
        let mut load = |net: Net, more: f64| {
            pins[net as usize] = (pins[net as usize].0 + more, pins[net as usize].1 + 1)
        };
        for cell in &circuit.cells {
            let own = circuit.library.cells[cell.kind].pins.iter().zip(circuit.pins(cell));
            own.filter(|(pin, _)| !pin.is_output).for_each(|(pin, &net)| load(net, pin.capacitance));
        }
        let inputs = circuit.rams.iter().flat_map(|ram| &ram.pins).filter(|(name, _)| *name != "read_data");
        inputs.flat_map(|(_, nets)| nets).for_each(|&net| load(net, MACRO_PIN_PF));
        let mut is_clock = vec![false; circuit.nets()];
        activity.clocks.iter().for_each(|&net| is_clock[net as usize] = true);
        let slews = vec![GIVEN_SLEW_NS; circuit.nets()];
        let mut meter =
            Self { circuit, activity, conditions, pins, slews, is_clock, buffer: clock_buffer(circuit) };
        // A cell's transition depends little on its inputs', so a second round is the last that changes much.
        (0..2).for_each(|_| circuit.cells.iter().for_each(|cell| meter.update_slews(cell)));
        meter
    }

    fn wire_pf(&self, length_um: f64) -> f64 {
        length_um * self.conditions.wire_ff_per_um / 1e3
    }

    /// Without the wire between units, which layout gives buffers of its own.
    fn load(&self, net: Net) -> f64 {
        let (pins, count) = self.pins[net as usize];
        pins + self.wire_pf(f64::from(count) * self.circuit.pin_wire)
    }

    /// The energy of a toggle.
    fn charge(&self, capacitance: f64) -> f64 {
        capacitance * self.circuit.library.volts.powi(2) / 2.0
    }

    fn toggles(&self, net: Net) -> f64 {
        self.activity.toggles[net as usize]
    }

    fn cause(&self, cell: &Instance, related: &Option<String>) -> Option<Net> {
        self.circuit.net_at(cell, related.as_ref()?)
    }

    fn update_slews(&mut self, cell: &Instance) {
        let circuit = self.circuit;
        for (pin, &net) in circuit.library.cells[cell.kind].pins.iter().zip(circuit.pins(cell)) {
            let slews = pin.slews.iter().filter_map(|arc| {
                Some(arc.at(self.slews[self.cause(cell, &arc.related)? as usize], self.load(net)))
            });
            if let Some(slew) = slews.reduce(f64::max).filter(|_| !self.is_clock[net as usize]) {
                self.slews[net as usize] = slew.min(SLOWEST_NS);
            }
        }
    }

    fn add_net(&self, net: Net, kinds: &mut Kinds) {
        let pins = self.pins[net as usize].0;
        let wire = self.load(net) - pins + self.wire_pf(self.circuit.long_wires[net as usize]);
        kinds.wires += self.toggles(net) * self.charge(wire);
        kinds.pins += self.toggles(net) * self.charge(pins);
    }

    /// Charging a clock's pins and wires, through as many levels of buffers as that takes.
    fn clock_tree(&self, net: Net) -> f64 {
        let mut load = self.load(net) + self.wire_pf(self.circuit.long_wires[net as usize]);
        let mut toggle = self.charge(load);
        if let Some(buffer) = self.buffer {
            let input: f64 = buffer.pins.iter().filter(|pin| !pin.is_output).map(|pin| pin.capacitance).sum();
            let arcs = buffer.pins.iter().flat_map(|pin| &pin.energies);
            let inside: f64 = arcs.map(|arc| arc.at(GIVEN_SLEW_NS, CLOCK_LOAD_PF)).sum();
            while load > CLOCK_LOAD_PF {
                let buffers = (load / CLOCK_LOAD_PF).ceil();
                load = buffers * (input + self.wire_pf(self.circuit.pin_wire)).min(CLOCK_LOAD_PF / 4.0);
                toggle += buffers * inside + self.charge(load);
            }
        }
        self.toggles(net) * toggle
    }

    fn add_cell(&self, cell: &Instance, kinds: &mut Kinds) {
        let kind = &self.circuit.library.cells[cell.kind];
        let nanoseconds = self.activity.cycles as f64 * 1e3 / self.conditions.clock_mhz;
        kinds.leakage += kind.leakage_mw * nanoseconds;
        for (pin, &net) in
            kind.pins.iter().zip(self.circuit.pins(cell)).filter(|(_, net)| self.toggles(**net) > 0.0)
        {
            let is_clock = self.is_clock[net as usize];
            let load = if is_clock { self.load(net).min(CLOCK_LOAD_PF) } else { self.load(net) };
            // Each input takes a share of an output's toggles by how often it toggles itself.
            let (mut sum, mut weights) = (0.0, 0.0);
            for arc in &pin.energies {
                let cause = self.cause(cell, &arc.related).filter(|_| pin.is_output).unwrap_or(net);
                sum += self.toggles(cause) * arc.at(self.slews[cause as usize], load);
                weights += self.toggles(cause);
            }
            let mut energy = if weights > 0.0 { self.toggles(net) * sum / weights } else { 0.0 };
            match (pin.is_output, is_clock) {
                (true, true) => energy += self.clock_tree(net),
                (true, false) => self.add_net(net, kinds),
                (false, _) => {}
            }
            match kind.behaviour {
                Behaviour::Logic => kinds.logic += energy,
                Behaviour::Flop(_) if !is_clock => kinds.flops += energy,
                _ => kinds.clock += energy,
            }
        }
    }
}

/// The smallest buffer that drives a load of the clock tree quickly enough, or else the quickest.
fn clock_buffer(circuit: &Circuit) -> Option<&CellType> {
    let slew = |cell: &CellType| {
        let is_plain = matches!(cell.behaviour, Behaviour::Logic) && cell.pins.len() == 2;
        let output = cell.pins.iter().find(|pin| pin.is_output && is_plain)?;
        output.function.as_ref()?.as_variable()?;
        Some(output.slews.first()?.at(GIVEN_SLEW_NS, CLOCK_LOAD_PF).max(2.0 * GIVEN_SLEW_NS))
    };
    let buffers = circuit.library.cells.iter().filter_map(|cell| Some((slew(cell)?, cell)));
    buffers
        .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.area_um2.total_cmp(&b.1.area_um2)))
        .map(|(_, cell)| cell)
}
