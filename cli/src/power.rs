//! An inference's energy from the gates: the RTL runs it, and the gates then get the same inputs.

use anyhow::{Result, ensure};
use pecring_sim::Recording;
use pecring_synth::power::{Circuit, Conditions, Energy, GateSimulator};
use pecring_tools::Progress;

const RESET_CYCLES: usize = 4;
const PROGRESS_CYCLES: usize = 100;

pub struct Measurement {
    pub job: Energy,
    /// Between jobs, with the clock running.
    pub idle: Energy,
}

/// Fails if an output of the gates ever differs from the RTL's.
pub fn measure(circuit: &Circuit, recording: &Recording, conditions: &Conditions) -> Result<Measurement> {
    let progress = Progress::new(&format!("Simulating {} cells", circuit.cell_count()));
    let mut gates = GateSimulator::new(circuit, 1)?;
    for _ in 0..RESET_CYCLES {
        gates.settle();
        gates.tick();
    }
    gates.set("rst_ni", &[1]);

    let (inputs, outputs): (Vec<_>, Vec<_>) = recording.ports.iter().partition(|port| port.is_input);
    let mut play = |cycles: std::ops::Range<usize>| {
        for cycle in cycles {
            // An idle channel holds its last payload, as a real memory's does.
            for port in &inputs {
                recording.value(cycle, port).into_iter().for_each(|value| gates.set(&port.name, value));
            }
            gates.settle();
            for port in &outputs {
                let agrees = recording.agrees(cycle, port, &gates.get(&port.name));
                ensure!(
                    agrees,
                    "the gates differ from the RTL at {} in cycle {cycle}; check the library's functions",
                    port.name
                );
            }
            gates.tick();
            if cycle.is_multiple_of(PROGRESS_CYCLES) {
                progress.detail(format!("cycle {cycle} of {}", recording.idle.end));
            }
        }
        Ok(gates.take_activity())
    };
    play(0..recording.job.start)?;
    let job = play(recording.job.clone())?;
    play(recording.job.end..recording.idle.start)?;
    let idle = play(recording.idle.clone())?;
    Ok(Measurement { job: circuit.energy(&job, conditions), idle: circuit.energy(&idle, conditions) })
}
