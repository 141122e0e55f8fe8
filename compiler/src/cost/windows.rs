//! The start of a row of lanewise windows that keep their columns.
//!
//! The first window of a row is read whole, and the window queue has room for it only as the last ones of
//! the row before leave. No formula says what that costs, so a few windows are played.

/// Windows of a row after which its start no longer shows.
pub const PLAYED_COLUMNS: usize = 5;
/// From a task's end until the scan uses the entries that it frees, and from its last tap until it can start.
const RELEASE_CYCLES: f32 = 3.0;
const START_CYCLES: f32 = 1.0;

#[derive(Clone, Copy)]
pub struct Windows {
    pub taps: usize,
    /// Those that a window shares with the one before.
    pub kept: usize,
    /// Of the window queue.
    pub entries: usize,
    /// Cycles of the memory port for each tap, and beyond them for each window.
    pub read: f32,
    pub port: f32,
    /// Cycles of the multipliers for each window.
    pub task: f32,
}

impl Windows {
    /// Cycles of a row of `columns` windows that follows another.
    pub fn row_cycles(self, columns: usize) -> f32 {
        let new = self.taps - self.kept;
        // When each tap's entry is free again.
        let mut freed = Vec::with_capacity(2 * (self.kept + columns * new));
        let (mut read, mut scanned, mut multiplied) = (0_usize, 0.0_f32, 0.0_f32);
        let [first, second] = [(); 2].map(|()| {
            for column in 0..columns {
                for _ in 0..if column == 0 { self.taps } else { new } {
                    let room = read.checked_sub(self.entries - 1).map_or(0.0, |earlier| freed[earlier]);
                    (read, scanned) = (read + 1, scanned.max(room) + self.read);
                }
                scanned += self.port;
                multiplied = multiplied.max(scanned + START_CYCLES) + self.task;
                freed.resize(
                    if column + 1 == columns { read } else { read - self.kept },
                    multiplied + RELEASE_CYCLES,
                );
            }
            multiplied
        });
        second - first
    }
}
