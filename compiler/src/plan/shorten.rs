//! Shortens a long program, where that costs hardly any cycles.
//!
//! The quick estimate favours small tiles, which start sooner, and does not see what each one's barrier costs. So
//! a layer that passes through external memory often runs about as fast in a quarter of the instructions. A
//! fused group has still fewer, since the controller repeats them.

use std::sync::Arc;

use super::refine::{LEAST_GAIN, mixed};
use super::segment::Segment;
use super::trials::{Trial, Trials};
use crate::dataflow::{Compact, Scheduler};

/// The prices of an instruction that are tried, in cycles, from the shortest program on.
const PRICES: [f32; 3] = [48.0, 24.0, 12.0];
/// The share of the cycles that is given for each share of the program's bytes: 1% for half of them.
const CYCLES_FOR_BYTES: f64 = 0.02;
/// About what an instruction takes.
const INSTRUCTION_BYTES: usize = 36;
/// A program is long from this many instructions on, if there is one for so many bytes of its constants.
const LEAST_INSTRUCTIONS: usize = 1000;
const CONSTANT_BYTES_EACH: usize = 256;

fn program_bytes(trial: &Trial) -> f64 {
    (trial.steps * INSTRUCTION_BYTES + trial.constant_bytes) as f64
}

pub fn is_long(trial: &Trial) -> bool {
    trial.spills && trial.steps >= LEAST_INSTRUCTIONS.max(trial.constant_bytes / CONSTANT_BYTES_EACH)
}

/// `fused` is a plan whose groups take the place of layers that are hardly faster.
pub fn shorten(trials: &mut Trials, best: Trial, fused: Option<Trial>, direct: &Arc<dyn Scheduler>) -> Trial {
    let with_groups =
        fused.map(|fused| mixed([&best, &fused], LEAST_GAIN)).filter(|other| *other != best.segments);
    let plans = with_groups.iter().chain([&best.segments]);
    let shorter =
        plans.flat_map(|plan| PRICES.map(|price| (plan, price))).find_map(|(plan, instruction_price)| {
            let compact: Arc<dyn Scheduler> = Arc::new(Compact { instruction_price });
            let replaced = |segment: &Segment| match segment.has_scheduler(direct) {
                true => Segment { scheduler: compact.clone(), ..segment.clone() },
                false => segment.clone(),
            };
            let trial = trials.attempt(&best, &plan.iter().map(replaced).collect::<Vec<_>>())?.ok()?;
            let saved = 1.0 - program_bytes(&trial) / program_bytes(&best);
            (saved > 0.0 && trial.score <= (1.0 + CYCLES_FOR_BYTES * saved) * best.score).then_some(trial)
        });
    shorter.unwrap_or(best)
}
