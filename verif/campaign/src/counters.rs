//! The hardware's counters and trace, against the memory and the program.

use pecring_compiler::Program;
use pecring_sim::{Chip, Cycle, Fault, Job, Outcome};
use pecring_spec::isa::{Carrier, Space, Transfer};
use pecring_spec::record::Choice;
use pecring_spec::registers::{Counter, Name};
use pecring_spec::trace::Activity;

use crate::host::expect;
use crate::methods::{parts, transfers};

/// Runs a job, and holds the hardware's counters to what the trace, the memory and the program say.
pub fn run_counted(
    chip: &mut Chip,
    program: &Program,
    golden: &pecring_golden::Trace,
) -> Result<Outcome, Fault> {
    let (mut shared_writes, mut sent_bytes, mut stages, mut is_tidy) = (0, 0, Vec::new(), true);
    let word = chip.config.word_bytes() as usize;
    let mut job = Job::load(chip, program, golden)?;
    job.start()?;
    let outcome = job.finish(|cycle: &Cycle| {
        let writes = cycle.cores.iter().map(|core| core.write).chain([cycle.hub.write]);
        shared_writes += writes.clone().filter(|write| write.valid && write.shared).count() as u64;
        sent_bytes += cycle.hub.sent_bytes;
        stages.extend(cycle.hub.part.then_some(cycle.hub.stage));
        is_tidy &= writes.filter(|write| !write.valid).all(|write| write == Default::default())
            && cycle
                .cores
                .iter()
                .all(|core| core.result || (core.last, core.address, core.bytes) == (false, 0, 0))
            && cycle.cores.iter().zip(cycle.data.chunks(word)).all(|(core, data)| {
                !core.result || data[core.bytes as usize..].iter().all(|byte| *byte == 0)
            })
            && cycle.cores.iter().all(|core| core.activity == Activity::Busy || core.operands == 0)
            && (cycle.hub.part || cycle.hub.stage == 0);
    })?;
    expect("whether the trace's idle fields stayed 0", is_tidy, true)?;
    expect("the order of the parts", stages, parts(program).into_iter().map(|part| part.0).collect())?;
    let bytes = |transfer: &Transfer| transfer.rows * transfer.row_bytes;
    let sent = transfers(program)
        .filter(|transfer| (transfer.carrier, transfer.to) == (Carrier::Core, Space::Local));
    let ring_bytes = sent.map(|transfer| {
        chip.config.ring_path(transfer.core, transfer.to_core).len() as u64 * u64::from(bytes(transfer))
    });
    let by_controller = transfers(program).filter(|transfer| transfer.carrier == Carrier::Controller);
    expect("the bytes that the controller sent", sent_bytes, by_controller.map(bytes).sum())?;
    let mut expected = vec![
        (Counter::Retired, program.tracked.len() as u64),
        (Counter::ReadBytes, outcome.traffic.read_bytes),
        (Counter::WriteBytes, outcome.traffic.write_bytes),
        (Counter::RingBytes, ring_bytes.sum()),
        (Counter::SharedWrites, shared_writes),
    ];
    for (core, cycles) in (0..).zip(&outcome.counts.cores) {
        expected.extend(
            Activity::ALL[1..]
                .iter()
                .map(|&activity| (Counter::Core(core, activity), cycles[activity as usize])),
        );
    }
    for (counter, value) in expected {
        expect(format!("the counter {counter:?}"), chip.read(Name::Count(counter))?, value as u32)?;
    }
    // The monitor also counts the cycles in which the command and the interrupt pass their registers.
    let lag = (outcome.counts.cycles as u32).wrapping_sub(chip.read(Name::Count(Counter::Cycles))?);
    expect("whether the cycle counter agrees with the monitor", lag <= 4, true)?;
    Ok(outcome)
}
