//! The constants that follow the code. They get their offsets at once and their bytes only at the end,
//! so that a plan which is tried and dropped costs little.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use pecring_model::Table;
use pecring_spec::Config;
use pecring_spec::isa::{Coding, RowFormat};
use pecring_spec::record::Overflow;

use super::filters::Filters;
use crate::weights::Coded;

/// One load of the weight loader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Packed {
    filters: Filters,
    blocks: Range<usize>,
    pub format: RowFormat,
    coded: Coded,
}

impl Packed {
    /// Some blocks, in the best coding of the rows of `format`.
    pub fn new(filters: &Filters, blocks: Range<usize>, format: RowFormat, config: &Config) -> Self {
        let coded = filters.coded(blocks.clone(), format, config);
        Self { filters: filters.clone(), blocks, format: RowFormat { coding: coded.coding, ..format }, coded }
    }

    pub fn rows(&self, config: &Config) -> usize {
        self.blocks.len() * self.filters.block_rows(config)
    }

    fn plain_rows(&self, config: &Config) -> Vec<u8> {
        self.filters.plain_rows(self.blocks.clone(), self.format, config)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Padded rows, as movers carry them.
    Weights(Filters),
    /// Some blocks, as the weight loader takes them.
    Packed(Packed),
    Channels(Filters, Coding),
    Table(Table),
    Tensor(Arc<[i8]>),
}

impl Constant {
    pub fn bytes(&self, config: &Config) -> usize {
        match self {
            Self::Weights(filters) => filters.rows(config)[0] * config.weight_row_bytes() as usize,
            Self::Packed(packed) => packed.coded.bytes,
            Self::Channels(filters, coding) => {
                (filters.rows(config)[1] * config.channel_row_bytes() as usize)
                    >> usize::from(*coding == Coding::Narrow)
            }
            Self::Table(table) => table.0.len(),
            Self::Tensor(values) => values.len(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pool {
    offsets: HashMap<Constant, usize>,
    /// The first load of each kind of content, and its offset. Layers that share weights share their bytes.
    loads: HashMap<(RowFormat, Coded), (Packed, usize)>,
    pub bytes: usize,
}

impl Pool {
    /// Every constant starts a beat of the bus.
    pub(super) fn offset(&mut self, constant: Constant, config: &Config) -> usize {
        if constant.bytes(config) == 0 {
            return 0;
        }
        *self.offsets.entry(constant).or_insert_with_key(|constant| {
            let offset = self.bytes;
            if let Constant::Packed(packed) = constant {
                let key = (packed.format, packed.coded);
                let (first, start) = self.loads.entry(key).or_insert_with(|| (packed.clone(), offset));
                if *start != offset && first.plain_rows(config) == packed.plain_rows(config) {
                    return *start;
                }
            }
            self.bytes += constant.bytes(config).next_multiple_of(config.bus_bytes as usize);
            offset
        })
    }

    /// The offset of a constant tensor.
    pub fn tensor(&mut self, values: &Arc<[i8]>, config: &Config) -> usize {
        self.offset(Constant::Tensor(values.clone()), config)
    }

    /// Fills `bytes`, which are zero.
    pub fn write(&self, bytes: &mut [u8], config: &Config) -> Result<(), Overflow> {
        for (constant, &offset) in &self.offsets {
            let bytes = &mut bytes[offset..];
            match constant {
                Constant::Weights(filters) => {
                    let layout =
                        (config.weight_row_bytes() as usize, |pec, lane| pec * config.lanes as usize + lane);
                    filters.write_weights(bytes, 0..usize::MAX, layout, config);
                }
                Constant::Packed(packed) => {
                    let coded = packed.format.pack(&packed.plain_rows(config), config);
                    bytes[..packed.coded.bytes].copy_from_slice(&coded);
                }
                Constant::Channels(filters, coding) => filters.write_channels(bytes, *coding, config)?,
                Constant::Table(table) => {
                    (0..=u8::MAX)
                        .for_each(|stored| bytes[usize::from(stored)] = table.get(stored as i8) as u8);
                }
                Constant::Tensor(values) => {
                    bytes.iter_mut().zip(values.iter()).for_each(|(byte, &value)| *byte = value as u8);
                }
            }
        }
        Ok(())
    }
}
