//! Values of any width.

/// Little-endian bytes, which continue with zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits(pub Vec<u8>);

impl Bits {
    /// Packs each value into its width, from the least significant bits up. Negative values wrap.
    pub fn pack(fields: impl IntoIterator<Item = (i64, u32)>) -> Bits {
        let bits: Vec<_> = fields
            .into_iter()
            .flat_map(|(value, width)| (0..width).map(move |bit| (value >> bit.min(63)) as u8 & 1))
            .collect();
        Bits(bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect())
    }

    /// Up to 64 bits, from bit `low` up.
    pub fn get(&self, low: u32, width: u32) -> u64 {
        let bit = |bit: u32| self.0.get(bit as usize / 8).map_or(0, |byte| byte >> (bit % 8) & 1);
        (low..low + width).rev().fold(0, |value, position| value << 1 | u64::from(bit(position)))
    }

    pub fn get_signed(&self, low: u32, width: u32) -> i64 {
        (self.get(low, width) << (64 - width)) as i64 >> (64 - width)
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
