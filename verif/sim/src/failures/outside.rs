//! Failures that the memory or the host causes.

use pecring_spec::isa::{FIRST_BLOCK_BYTES, Space};
use pecring_spec::registers::{Cause, Control, Name, Unit};
use rand::Rng;

use super::{Trial, require};
use crate::axi::Response;
use crate::{Chip, Fault};

const WATCHDOG_CYCLES: u32 = 1000;
/// A buffer is shorter than this.
const BUFFER_SPAN: u64 = 1 << 28;

/// Memory answers with an error from an offset in a buffer on.
fn error(trial: &mut Trial, space: Space, offset: u32, cause: Cause) -> Result<(), Fault> {
    for response in [Response::SubordinateError, Response::DecodeError] {
        trial.start(&trial.program.image, |job| {
            let base = u64::from(job.base(space));
            job.chip.memory.faulty = Some((base + u64::from(offset)..base + BUFFER_SPAN, response));
            Ok(())
        })?;
        trial.expect(&format!("a {response:?} from byte {offset} of the {space:?} buffer on"), &[cause])?;
    }
    Ok(())
}

pub fn read_error(trial: &mut Trial) -> Result<(), Fault> {
    let in_code = trial.rng.random_range(1..FIRST_BLOCK_BYTES);
    let later = (trial.program.description.program_bytes / 2).max(in_code);
    let places = [(Space::Program, 0), (Space::Program, in_code), (Space::Program, later), (Space::Input, 0)];
    places.into_iter().try_for_each(|(space, offset)| error(trial, space, offset, Cause::ReadError))
}

pub fn write_error(trial: &mut Trial) -> Result<(), Fault> {
    let last = trial.program.description.outputs.iter().map(|port| port.offset + port.bytes - 1).max();
    [0, last.unwrap_or(0)]
        .into_iter()
        .try_for_each(|offset| error(trial, Space::Output, offset, Cause::WriteError))
}

fn has_written(chip: &mut Chip) -> bool {
    chip.memory.traffic.write_bytes > 0
}

/// The bus cannot drain, and the host is told all the same. If memory comes back, it is told again.
pub fn silent_memory(trial: &mut Trial) -> Result<(), Fault> {
    for moment in [0, trial.rng.random_range(1..trial.cycles), u64::MAX] {
        let case = "a memory that stops answering";
        trial.start(&trial.program.image, |job| job.chip.write(Name::Watchdog, WATCHDOG_CYCLES))?;
        trial.wait(moment.min(16 * trial.cycles), has_written)?;
        trial.chip.memory.silent = true;
        let status = trial.interrupt(case)?;
        let is_blocked = match moment {
            0 => status.unit == Unit::Fetch,
            u64::MAX => {
                [Unit::Mover, Unit::Controller, Unit::WeightLoader, Unit::DataLoader].contains(&status.unit)
            }
            _ => true,
        };
        require(status.busy && status.cause == Cause::Watchdog && is_blocked, || {
            format!("{case} gave {status:?}")
        })?;

        trial.chip.command(Control { start: true, soft_reset: true, ..Control::default() })?;
        trial.wait(3 * u64::from(WATCHDOG_CYCLES), Chip::interrupt)?;
        let later = trial.chip.status()?;
        require(later.busy && !later.done, || format!("{case} led on to {later:?}"))?;
        trial.chip.memory.silent = false;
        trial.expect("a memory that answers again", &[Cause::Watchdog])?;
    }
    Ok(())
}

/// Some resets come during the first fetch, some anywhere, and some once results are being written.
pub fn soft_reset(trial: &mut Trial) -> Result<(), Fault> {
    let reset = Control { soft_reset: true, ..Control::default() };
    trial.chip.command(reset)?;
    let status = trial.chip.status()?;
    require(!status.busy && !status.done, || format!("a soft reset between jobs gave {status:?}"))?;
    for round in 0..24 {
        trial.start(&trial.program.image, |_| Ok(()))?;
        let moment = trial.rng.random_range(0..if round % 3 == 0 { trial.cycles } else { 4 * round });
        if round % 3 == 2 {
            trial.wait(16 * trial.cycles, has_written)?;
        }
        trial.wait(moment, Chip::interrupt)?;
        trial.chip.command(reset)?;
        let may_have_ended = has_written(&mut trial.chip);
        let causes: &[_] = if may_have_ended { &[Cause::Aborted, Cause::None] } else { &[Cause::Aborted] };
        trial.expect(&format!("soft reset {round}"), causes)?;
    }
    Ok(())
}
