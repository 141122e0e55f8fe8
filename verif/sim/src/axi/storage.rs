//! The contents of external memory: a few buffers, with nothing between them.

use std::ops::Range;

use super::Violation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

struct Buffer {
    base: u64,
    /// Its address above bit 31, if that is to be checked.
    high: Option<u32>,
    bytes: Vec<u8>,
    written: Vec<bool>,
    access: Access,
}

impl Buffer {
    fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }
}

/// Every byte outside the buffers is a guard: writing it is a violation, and reading it gives garbage.
#[derive(Default)]
pub struct Storage(Vec<Buffer>);

impl Storage {
    /// Places a buffer, in place of any that it overlaps.
    pub fn map(&mut self, base: u32, bytes: Vec<u8>, access: Access) {
        let buffer =
            Buffer { base: base.into(), high: None, written: vec![false; bytes.len()], bytes, access };
        self.0.retain(|other| {
            other.base != buffer.base && (other.end() <= buffer.base || buffer.end() <= other.base)
        });
        self.0.push(buffer);
    }

    /// Gives the buffer at `base` address bits above the low 32.
    pub fn raise(&mut self, base: u32, high: u32) {
        self.0
            .iter_mut()
            .filter(|buffer| buffer.base == u64::from(base))
            .for_each(|buffer| buffer.high = Some(high));
    }

    /// Holds a burst's high address bits to those of the newest buffer that its first beat touches. One of an
    /// earlier job may lie in the same beat.
    pub(super) fn check_high(&self, address: u64, beat_bytes: u32) -> Result<(), Violation> {
        let (high, low) = ((address >> 32) as u32, address & u64::from(u32::MAX));
        let touched =
            self.0.iter().rfind(|buffer| low < buffer.end() && buffer.base < low + u64::from(beat_bytes));
        match touched.and_then(|buffer| buffer.high) {
            Some(own) if own != high => Err(Violation::WrongHighBits(address)),
            _ => Ok(()),
        }
    }

    /// The buffer that was placed at `base`.
    pub fn buffer(&self, base: u32) -> &[u8] {
        self.0.iter().find(|buffer| buffer.base == u64::from(base)).map_or(&[], |buffer| &buffer.bytes)
    }

    /// How many different bytes of the buffer at `base` the design has written.
    pub fn written_bytes(&self, base: u32) -> u64 {
        let buffer = self.0.iter().filter(|buffer| buffer.base == u64::from(base));
        buffer.flat_map(|buffer| &buffer.written).filter(|written| **written).count() as u64
    }

    /// Copies the mapped bytes of `span`. A bus word may reach past a buffer, but must touch one.
    pub(super) fn read(&self, span: Range<u64>, into: &mut [u8]) -> Result<(), Violation> {
        let mut result = Err(Violation::StrayRead(span.start));
        for buffer in &self.0 {
            let (start, end) = (span.start.max(buffer.base), span.end.min(buffer.end()));
            if start < end {
                let within = |base: u64| (start - base) as usize..(end - base) as usize;
                into[within(span.start)].copy_from_slice(&buffer.bytes[within(buffer.base)]);
                result = Ok(());
            }
        }
        result
    }

    pub(super) fn write(&mut self, address: u64, value: u8) -> Result<(), Violation> {
        let holds = |buffer: &&mut Buffer| {
            buffer.access == Access::ReadWrite && (buffer.base..buffer.end()).contains(&address)
        };
        let buffer = self.0.iter_mut().find(holds).ok_or(Violation::StrayWrite(address))?;
        buffer.bytes[(address - buffer.base) as usize] = value;
        buffer.written[(address - buffer.base) as usize] = true;
        Ok(())
    }
}

#[test]
fn an_earlier_jobs_buffer_in_the_same_beat_does_not_decide_the_high_bits() {
    let mut storage = Storage::default();
    for (base, high) in [(0, 1), (4, 2)] {
        storage.map(base, vec![0; 4], Access::ReadWrite);
        storage.raise(base, high);
    }
    assert_eq!([1, 2].map(|high| storage.check_high(high << 32, 8).is_ok()), [false, true]);
}
