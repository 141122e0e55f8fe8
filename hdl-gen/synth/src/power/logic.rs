//! A circuit's cells as truth tables in order, and its flops by their clocks.

use std::collections::HashMap;

use super::cells::{Behaviour, Flop};
use super::circuit::{Circuit, HIGH, Instance, LOW, Net};
use super::function::{Function, MOST_INPUTS};
use crate::Error;

/// Over a flop's state, its clear and its preset: what it holds once those have acted.
const FORCED: u64 = 0b0011_0010;
/// Over a flop's state.
const INVERSE: u64 = 0b01;

#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub truth: u64,
    /// Those that it does not have are [`LOW`].
    pub inputs: [Net; MOST_INPUTS],
    pub output: Net,
    /// It also overwrites its first input, a flop's state, so that a reset acts without a clock.
    pub forces: bool,
}

/// One clock, and what runs on it.
#[derive(Default)]
pub(super) struct Domain {
    pub clock: Net,
    /// The clock that it is gated from, which comes earlier.
    pub parent: usize,
    /// Either lets the clock through.
    pub enables: [Net; 2],
    /// Each flop's next value and its state.
    pub flops: Vec<[Net; 2]>,
    pub rams: Vec<usize>,
}

pub(super) struct Logic {
    /// The circuit's nets, and then those inside cells.
    pub nets: usize,
    /// Each comes after those that it reads.
    pub gates: Vec<Gate>,
    pub domains: Vec<Domain>,
}

impl Logic {
    pub fn new(circuit: &Circuit, clock: Net) -> Result<Self, Error> {
        let mut logic = Self { nets: circuit.nets(), gates: Vec::new(), domains: domains(circuit, clock) };
        let clocks: HashMap<_, _> =
            logic.domains.iter().enumerate().map(|(at, domain)| (domain.clock, at)).collect();
        for cell in &circuit.cells {
            let kind = &circuit.library.cells[cell.kind];
            let added = match &kind.behaviour {
                Behaviour::Logic => logic.add_outputs(circuit, cell, &|pin| circuit.net_at(cell, pin)),
                Behaviour::Flop(flop) => logic.add_flop(circuit, cell, flop, &clocks),
                Behaviour::ClockGate(_) => Some(()),
                Behaviour::Unknown => None,
            };
            let unit = &circuit.units[cell.unit];
            added.ok_or_else(|| Error::Unsimulated { unit: unit.clone(), cell: kind.name.clone() })?;
        }
        for (index, ram) in circuit.rams.iter().enumerate() {
            let unclocked =
                || Error::Unsimulated { unit: circuit.units[ram.unit].clone(), cell: "RAM".into() };
            logic.domains[*clocks.get(&ram.pins["clk"][0]).ok_or_else(unclocked)?].rams.push(index);
        }
        logic.sort();
        Ok(logic)
    }

    fn fresh(&mut self) -> Net {
        self.nets += 1;
        self.nets as Net - 1
    }

    fn add(&mut self, truth: u64, inputs: &[Net], output: Net, forces: bool) -> Net {
        let inputs = std::array::from_fn(|position| inputs.get(position).copied().unwrap_or(LOW));
        self.gates.push(Gate { truth, inputs, output, forces });
        output
    }

    fn add_function(
        &mut self,
        function: &Function,
        net: &dyn Fn(&str) -> Option<Net>,
        output: Net,
    ) -> Option<Net> {
        let inputs: Option<Vec<_>> = function.variables.iter().map(|name| net(name)).collect();
        Some(self.add(function.truth, &inputs?, output, false))
    }

    fn add_outputs(
        &mut self,
        circuit: &Circuit,
        cell: &Instance,
        net: &dyn Fn(&str) -> Option<Net>,
    ) -> Option<()> {
        let pins = circuit.library.cells[cell.kind].pins.iter().zip(circuit.pins(cell));
        for (pin, &output) in pins.filter(|(pin, _)| pin.is_output) {
            self.add_function(pin.function.as_ref()?, net, output)?;
        }
        Some(())
    }

    fn add_flop(
        &mut self,
        circuit: &Circuit,
        cell: &Instance,
        flop: &Flop,
        clocks: &HashMap<Net, usize>,
    ) -> Option<()> {
        let pins = circuit.library.cells[cell.kind].pins.iter().zip(circuit.pins(cell));
        let outputs: Vec<_> = pins.filter(|(pin, _)| pin.is_output).collect();
        // Nearly all flops have one output, which is their state and needs no gate.
        let direct = match outputs[..] {
            [(pin, &net)] if pin.function.as_ref()?.as_variable() == Some(&flop.state[0]) => Some(net),
            _ => None,
        };
        let held = direct.unwrap_or_else(|| self.fresh());
        let inverse = direct.is_none().then(|| self.fresh());
        let net = |name: &str| match flop.state.iter().position(|state| state == name) {
            Some(0) => Some(held),
            Some(_) => inverse,
            None => circuit.net_at(cell, name),
        };
        if let Some(inverse) = inverse {
            self.add(INVERSE, &[held], inverse, false);
            self.add_outputs(circuit, cell, &net)?;
        }
        let mut value = |function: Option<&Function>| match function {
            None => Some(LOW),
            Some(function) => function.as_variable().map(net).unwrap_or_else(|| {
                let output = self.fresh();
                self.add_function(function, &net, output)
            }),
        };
        let [next, clear, preset] =
            [value(Some(&flop.next))?, value(flop.clear.as_ref())?, value(flop.preset.as_ref())?];
        let (mut taken, mut state) = (next, held);
        if [clear, preset] != [LOW; 2] {
            (taken, state) = (self.fresh(), self.fresh());
            self.add(FORCED, &[next, clear, preset], taken, false);
            self.add(FORCED, &[state, clear, preset], held, true);
        }
        self.domains[*clocks.get(&circuit.net_at(cell, &flop.clock)?)?].flops.push([taken, state]);
        Some(())
    }

    /// A search in depth keeps gates that feed one another close together in memory.
    fn sort(&mut self) {
        let mut drivers = vec![None; self.nets];
        self.gates.iter().for_each(|gate| drivers[gate.output as usize] = Some(*gate));
        let (mut sorted, mut path) = (Vec::with_capacity(self.gates.len()), Vec::new());
        for start in &self.gates {
            path.extend(drivers[start.output as usize].take());
            while let Some(&gate) = path.last() {
                match gate.inputs.iter().find_map(|&input| drivers[input as usize].take()) {
                    Some(driver) => path.push(driver),
                    None => sorted.extend(path.pop()),
                }
            }
        }
        self.gates = sorted;
    }
}

/// The clock at the top, and each that is gated from it.
fn domains(circuit: &Circuit, clock: Net) -> Vec<Domain> {
    let mut gated = HashMap::<Net, Vec<Domain>>::new();
    for cell in &circuit.cells {
        if let Behaviour::ClockGate(gate) = &circuit.library.cells[cell.kind].behaviour {
            let net = |pin: &String| circuit.net_at(cell, pin).expect("a gate has its pins");
            let enables = [net(&gate.enable), gate.test.as_ref().map_or(LOW, net)];
            let domain = Domain { clock: net(&gate.output), enables, ..Domain::default() };
            gated.entry(net(&gate.clock)).or_default().push(domain);
        }
    }
    let (mut domains, mut parent) = (vec![Domain { clock, enables: [HIGH; 2], ..Domain::default() }], 0);
    while let Some(&Domain { clock, .. }) = domains.get(parent) {
        domains.extend(gated.remove(&clock).into_iter().flatten().map(|domain| Domain { parent, ..domain }));
        parent += 1;
    }
    domains
}
