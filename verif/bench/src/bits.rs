//! Values of any width.

use pecring_sv::Struct;
use pecring_verilator::{Sim, ToPin};
use rand::Rng;

/// Little-endian bytes, which continue with zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits(pub Vec<u8>);

impl Bits {
    pub fn random(rng: &mut impl Rng, width: u32) -> Bits {
        let mut bytes = vec![0; width.div_ceil(8) as usize];
        rng.fill(&mut bytes[..]);
        Bits(bytes).trimmed(width)
    }

    pub fn of(dut: &mut Sim, port: impl ToPin) -> Bits {
        Bits(dut.bytes(port).into())
    }

    /// Packs each value into its width, from the least significant bits up. Negative values wrap.
    pub fn pack(fields: impl IntoIterator<Item = (i64, u32)>) -> Bits {
        let (mut bits, mut low) = (Bits::default(), 0);
        for (value, width) in fields {
            bits.splice(low, width, &Bits(i128::from(value).to_le_bytes().into()));
            low += width;
        }
        bits
    }

    /// The byte that starts at any bit.
    fn byte_at(&self, low: u32) -> u8 {
        let byte = |index: u32| self.0.get(index as usize).copied().unwrap_or(0);
        (u16::from_le_bytes([byte(low / 8), byte(low / 8 + 1)]) >> (low % 8)) as u8
    }

    fn trimmed(mut self, width: u32) -> Bits {
        if let Some(last) = self.0.last_mut() {
            *last &= u8::MAX >> (width.wrapping_neg() % 8);
        }
        self
    }

    pub fn slice(&self, low: u32, width: u32) -> Bits {
        Bits((low..low + width).step_by(8).map(|bit| self.byte_at(bit)).collect()).trimmed(width)
    }

    /// Replaces `width` bits, from bit `low` up.
    pub fn splice(&mut self, low: u32, width: u32, value: &Bits) {
        self.0.resize(self.0.len().max((low + width).div_ceil(8) as usize), 0);
        let mut done = 0;
        while done < width {
            let (byte, shift) = (&mut self.0[(low + done) as usize / 8], (low + done) % 8);
            let count = (8 - shift).min(width - done);
            let mask = u8::MAX >> (8 - count) << shift;
            *byte = *byte & !mask | value.byte_at(done) << shift & mask;
            done += count;
        }
    }

    /// Up to 64 bits, from bit `low` up.
    pub fn get(&self, low: u32, width: u32) -> u64 {
        let word = u64::from_le_bytes(std::array::from_fn(|byte| self.byte_at(low + 8 * byte as u32)));
        word & u64::MAX >> (64 - width)
    }

    pub fn get_signed(&self, low: u32, width: u32) -> i64 {
        (self.get(low, width) << (64 - width)) as i64 >> (64 - width)
    }

    pub fn field(&self, record: impl Into<Struct>, name: &str) -> Bits {
        let (_, ty, low) = record.into().locate(name);
        self.slice(low, ty.width())
    }

    /// A field of at most 64 bits.
    pub fn number(&self, record: impl Into<Struct>, name: &str) -> u64 {
        let (_, ty, low) = record.into().locate(name);
        self.get(low, ty.width())
    }

    /// This record with one field replaced.
    pub fn with(mut self, record: impl Into<Struct>, name: &str, value: impl Into<Bits>) -> Bits {
        let (_, ty, low) = record.into().locate(name);
        self.splice(low, ty.width(), &value.into());
        self
    }

    /// This record with several fields replaced.
    pub fn with_numbers(self, record: impl Into<Struct> + Copy, fields: &[(&str, u32)]) -> Bits {
        fields.iter().fold(self, |bits, &(name, value)| bits.with(record, name, u64::from(value)))
    }
}

impl From<u64> for Bits {
    fn from(value: u64) -> Bits {
        Bits(value.to_le_bytes().into())
    }
}

impl From<Vec<u8>> for Bits {
    fn from(bytes: Vec<u8>) -> Bits {
        Bits(bytes)
    }
}
