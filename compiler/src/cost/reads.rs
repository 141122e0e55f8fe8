//! How long reads of on-chip memory take.

use pecring_spec::Config;

use crate::view::gcd;

/// Cycles of the memory port for `bytes` that start `first` bytes, plus any multiple of `step`, into a word.
pub(super) fn read_cycles(bytes: usize, first: usize, step: usize, word: usize) -> f32 {
    let step = gcd(step, word);
    let inside = (word + step).saturating_sub(bytes + first % step) / step;
    2.0 - (inside * step) as f32 / word as f32
}

/// What a read of the shared memory takes when all cores keep reading, and meet at random banks.
pub(super) fn random_contention(config: &Config) -> f32 {
    1.0 + (config.cores - 1) as f32 / (2 * config.shared_banks) as f32
}

/// The same for cores that walk alike, in runs of `run` words. If they move by `whole_words` they soon fall into
/// step, a bank apart; else they keep meeting, the more so if each word of a run is read twice.
pub(super) fn walk_contention(run: usize, whole_words: bool, config: &Config) -> f32 {
    let share = match (whole_words, run) {
        (true, _) => 0.1,
        (false, 1) => 0.7,
        (false, _) => 1.0,
    };
    1.0 + share * (random_contention(config) - 1.0)
}

/// The share of the shared memory's reads that cross a word and find the next bank busy, so that they take a second.
pub(super) fn unspanned_share(config: &Config) -> f32 {
    1.0 - (1.0 - 1.0 / config.shared_banks as f32).powf(config.cores as f32 - 0.5)
}

/// Cycles that the scan of a block, which takes `reads` words, loses to the `writes` of its results in the same local
/// memory. They come in a row, and the last tries again for its bank until the next block's first comes.
pub(super) fn lost_to_writes(writes: usize, reads: usize, config: &Config) -> f32 {
    let meeting = 1.0 / config.local_banks as f32;
    writes.checked_sub(1).map_or(0.0, |others| others as f32 * meeting + meeting.powi(reads.max(1) as i32))
}
