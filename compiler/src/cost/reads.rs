//! How long reads of on-chip memory take.

use pecring_spec::Config;

pub(super) fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Cycles of the memory port for `bytes` that start `first` bytes, plus any multiple of `step`, into a word.
pub(super) fn read_cycles(bytes: usize, first: usize, step: usize, word: usize) -> f32 {
    let step = gcd(step, word);
    let inside = (word + step).saturating_sub(bytes + first % step) / step;
    2.0 - (inside * step) as f32 / word as f32
}

/// What a read of the shared memory takes when all cores keep reading, and meet at random banks. Cores
/// that read `run` words in a row soon fall into step, unless the run is unaligned: then they read each twice.
pub(super) fn contention(run: usize, aligned: bool, config: &Config) -> f32 {
    let weight = if aligned || run < 2 { 1.0 / run.clamp(1, 4) as f32 } else { 1.5 };
    1.0 + weight * (config.cores - 1) as f32 / (2 * config.shared_banks) as f32
}
