//! Runs a written program, and logs what the ports show.

use pecring_sim::axi::Access;
use pecring_sim::script::{Step, assemble};
pub use pecring_sim::script::{constants, set_layer};
use pecring_sim::{Activities, Chip, Fault};
use pecring_spec::Config;
use pecring_spec::isa::*;
use pecring_spec::registers::{BUFFERS, Cause, Control, Counter, Name, Status};

use crate::host::expect;

/// Enough for the widest weight row, or the longest burst.
const BUFFER_BYTES: usize = 4096;

#[derive(Default)]
pub struct Log {
    /// From the start command to the interrupt.
    pub cycles: u64,
    pub retired_at: Vec<u64>,
    /// The last cycle in which memory gave a beat.
    pub last_read: u64,
    /// For each core.
    pub activities: Vec<Activities>,
    pub writes: Vec<u64>,
    /// Into on-chip memory, by the cores' ports and the controller's.
    pub written_bytes: u32,
    /// Those of them that came before any instruction had retired.
    pub written_before_retiring: u32,
    /// The bytes and the address of each result, of any core.
    pub results: Vec<Vec<u8>>,
    pub addresses: Vec<u32>,
    /// The stage of each part.
    pub parts: Vec<u32>,
    pub shared_reads: u64,
    pub status: Status,
    pub output: Vec<u8>,
}

/// Far more cycles than any of these programs takes, even one that fills the weight buffers.
pub fn patience(config: &Config) -> u64 {
    200_000 + 16 * u64::from(config.weight_rows * config.weight_row_bytes().div_ceil(config.bus_bytes))
}

/// Bytes of the input and of the scratch buffer, from which a buffer of constants can be filled.
fn source_bytes(config: &Config) -> usize {
    let buffers =
        [config.weight_rows * config.weight_row_bytes(), config.channel_rows * config.channel_row_bytes()];
    buffers.into_iter().fold(BUFFER_BYTES, |most, bytes| most.max(bytes as usize))
}

pub fn fill(config: &Config, core: u32, ends: [Space; 2], rows: u32) -> Step {
    (NO_WAIT, Body::Transfer(constants(config, core, ends, rows)))
}

/// Starts a job whose buffers are as large as they can be. Only the program is in memory.
pub fn start(chip: &mut Chip, image: Vec<u8>, bases: [u32; 4]) -> Result<(), Fault> {
    chip.memory.storage = Default::default();
    chip.memory.storage.map(bases[0], image, Access::ReadOnly);
    for (space, base) in BUFFERS.into_iter().zip(bases) {
        chip.write(Name::Base(space), base)?;
        chip.write(Name::Size(space), 1 << OFFSET_BITS)?;
    }
    chip.write(Name::InterruptEnable, 1)?;
    chip.command(Control { start: true, ..Control::default() })
}

/// Waits for the job's end, and acknowledges it.
pub fn finish(chip: &mut Chip) -> Result<Log, Fault> {
    let (cores, word) = (chip.config.cores as usize, chip.config.word_bytes() as usize);
    let mut log =
        Log { activities: vec![Activities::default(); cores], writes: vec![0; cores], ..Log::default() };
    let patience = patience(&chip.config);
    while !chip.interrupt() && log.cycles < patience {
        chip.step()?;
        log.cycles += 1;
        log.retired_at.extend(chip.seen.hub.retired.then_some(log.cycles));
        log.parts.extend(chip.seen.hub.part.then_some(chip.seen.hub.stage));
        let writes = chip.seen.cores.iter().map(|core| core.write).chain([chip.seen.hub.write]);
        log.written_bytes += writes.map(|write| write.mask.count_ones()).sum::<u32>();
        if log.retired_at.is_empty() {
            log.written_before_retiring = log.written_bytes;
        }
        if chip.memory.is_reading() {
            log.last_read = log.cycles + 1;
        }
        for (core, trace) in chip.seen.cores.iter().enumerate() {
            log.activities[core][trace.activity as usize] += 1;
            log.writes[core] += u64::from(trace.write.valid);
            log.addresses.extend(trace.result.then_some(trace.address));
            log.results
                .extend(trace.result.then(|| chip.seen.data[core * word..][..trace.bytes as usize].to_vec()));
        }
    }
    expect("whether the job has ended and drained", chip.interrupt() && chip.memory.is_idle(), true)?;
    log.status = chip.status()?;
    log.shared_reads = chip.read(Name::Count(Counter::SharedReads))?.into();
    chip.command(Control { acknowledge: true, ..Control::default() })?;
    Ok(log)
}

/// Runs an image to any end, on an input of ones.
pub fn attempt_image(chip: &mut Chip, image: Vec<u8>, scratch: &[u8]) -> Result<Log, Fault> {
    let bases = [0, 1, 2, 3].map(|index| index << 30);
    start(chip, image, bases)?;
    let input = vec![1; source_bytes(&chip.config)];
    for (base, bytes) in bases[1..].iter().zip([&input, &[0; BUFFER_BYTES][..], scratch]) {
        chip.memory.storage.map(*base, bytes.into(), Access::ReadWrite);
    }
    let log = finish(chip)?;
    Ok(Log { output: chip.memory.storage.buffer(bases[Space::Output as usize]).into(), ..log })
}

/// Runs the steps to any end, on an input of ones and a scratch buffer of zeros.
pub fn attempt(chip: &mut Chip, steps: &[Step]) -> Result<Log, Fault> {
    attempt_image(chip, assemble(&chip.config, steps), &vec![0; source_bytes(&chip.config)])
}

/// Likewise, but all of them must run.
pub fn run(chip: &mut Chip, steps: &[Step]) -> Result<Log, Fault> {
    let log = attempt(chip, steps)?;
    let tracked = steps.iter().filter(|step| matches!(step.1, Body::Compute(_) | Body::Transfer(_)));
    let ending = (log.status.cause, log.retired_at.len());
    expect("the cause and the instructions retired", ending, (Cause::None, tracked.count()))?;
    Ok(log)
}
