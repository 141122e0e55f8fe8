//! Memory that remembers which instructions last touched each byte, and so sees every missing dependency.

use std::collections::HashMap;

use pecring_spec::isa::Space;

/// Instructions are numbered from 1; 0 is before the job.
#[derive(Clone, Copy, Default)]
struct Cell {
    value: u8,
    writer: usize,
    reader: usize,
}

#[derive(Default)]
pub struct Memory {
    /// Spaces that no core owns are under core 0.
    spaces: Vec<Vec<Cell>>,
    indices: HashMap<(Space, u32), usize>,
    /// The running instruction, and the last one that is sure to have retired.
    pub now: usize,
    pub retired: usize,
}

/// One core's memory, or one that there is only one of.
#[derive(Clone, Copy)]
pub struct Bank(usize, Space);

impl Memory {
    pub fn add(&mut self, space: Space, core: u32, bytes: impl Iterator<Item = u8>) {
        self.indices.insert((space, core), self.spaces.len());
        self.spaces.push(bytes.map(|value| Cell { value, ..Cell::default() }).collect());
    }

    pub fn bank(&self, space: Space, core: u32) -> Bank {
        Bank(
            self.indices[&(space, if matches!(space, Space::Local | Space::Table) { core } else { 0 })],
            space,
        )
    }

    pub fn contents(&self, space: Space, core: u32) -> Vec<u8> {
        self.spaces[self.bank(space, core).0].iter().map(|cell| cell.value).collect()
    }

    pub fn written(&self, space: Space, core: u32) -> Vec<u32> {
        (0..)
            .zip(&self.spaces[self.bank(space, core).0])
            .filter(|(_, cell)| cell.writer > 0)
            .map(|(address, _)| address)
            .collect()
    }

    pub fn read(&mut self, Bank(index, space): Bank, address: u32) -> u8 {
        let (now, cell) = (self.now, &mut self.spaces[index][address as usize]);
        assert!(
            cell.writer <= self.retired,
            "{now} may read {space:?} {address:#x} before {} writes it",
            cell.writer
        );
        cell.reader = now;
        cell.value
    }

    pub fn write(&mut self, Bank(index, space): Bank, address: u32, value: u8) {
        let (now, cell) = (self.now, &mut self.spaces[index][address as usize]);
        for other in [cell.writer, cell.reader] {
            assert!(
                other <= self.retired || other == now,
                "{now} may write {space:?} {address:#x} before {other} is done"
            );
        }
        (cell.value, cell.writer) = (value, now);
    }
}
