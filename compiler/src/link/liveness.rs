//! How much memory holds values that are still needed, instruction by instruction.

use std::collections::HashMap;

use super::Linked;
use super::access::accesses;

/// Memory is followed in about this many cells, or byte by byte if it is smaller.
const CELLS: u64 = 1 << 16;

impl Linked {
    /// For each execution, the bytes of local memory, shared memory and scratch that lie between a write and
    /// the last use of what it wrote. An access counts from its first byte to its last.
    pub fn live_bytes(&self) -> Vec<[u64; 3]> {
        let cell_bytes = self.activation_bytes().div_ceil(CELLS).next_power_of_two() as u32;
        // Each cell's latest writer, and the first execution for which the cell is not yet counted.
        let mut cells = HashMap::new();
        let mut changes = vec![[0i64; 3]; self.executions.len() + 1];
        for (now, execution) in self.executions.iter().enumerate() {
            for access in accesses(&self.code, execution) {
                for (space, core) in access.activation_memories(&self.code.config) {
                    let memory: &mut Vec<_> = cells.entry((space, core)).or_default();
                    let touched = (access.bytes.start / cell_bytes) as usize
                        ..access.bytes.end.div_ceil(cell_bytes) as usize;
                    memory.resize(memory.len().max(touched.end), (None, 0));
                    for (writer, uncounted) in &mut memory[touched] {
                        if access.writer.is_some_and(|new| *writer != Some(new)) {
                            (*writer, *uncounted) = (access.writer, now.max(*uncounted));
                        }
                        if writer.is_some() {
                            changes[*uncounted][space] += i64::from(cell_bytes);
                            *uncounted = now + 1;
                            changes[now + 1][space] -= i64::from(cell_bytes);
                        }
                    }
                }
            }
        }
        let mut live = [0; 3];
        let sum = |change: &[i64; 3]| {
            live = std::array::from_fn(|space| live[space] + change[space]);
            live.map(|bytes| bytes as u64)
        };
        changes[..self.executions.len()].iter().map(sum).collect()
    }
}
