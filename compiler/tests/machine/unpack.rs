//! What the weight loader makes of the bytes in a program. It shares no code with the encoder.

use pecring_spec::Config;
use pecring_spec::isa::{Coding, RowFormat, Space, Transfer};
use pecring_spec::record::{BitReader, Record};
use pecring_spec::requant::{CHANNEL_BYTES, Channel, NarrowChannel};

/// Eight signed weights, of which byte `p` holds the bits `p`.
fn from_planes(planes: &[u8]) -> [u8; 8] {
    let bit = |at: usize, plane: usize| planes.get(plane).or(planes.last()).map_or(0, |bits| bits >> at & 1);
    std::array::from_fn(|at| (0..8).map(|plane| bit(at, plane) << plane).sum())
}

/// A row of varying length, less its first byte.
fn varying_row(bytes: &[u8], coding: Coding, config: &Config) -> Vec<u8> {
    let (header, mut rest) = bytes.split_at(coding.header_bytes(config) as usize);
    let (mut header, mut row) = (BitReader::new(header, 0), Vec::new());
    let mut take = |count: u64| rest.split_off(..count as usize).expect("the row is long enough");
    for _ in 0..config.row_groups() {
        if coding == Coding::Widths {
            let code = header.take(3);
            row.extend(from_planes(take(code + u64::from(code > 0))));
        } else {
            row.extend((0..8).map(|_| take(header.take(1)).first().copied().unwrap_or(0)));
        }
    }
    assert!(rest.is_empty(), "a row has the length that the one before gives");
    row
}

fn rows(bytes: &[u8], format: RowFormat, config: &Config) -> Vec<Vec<u8>> {
    if format.coding.varies() {
        let (mut length, mut rest, mut rows) = (bytes[0], &bytes[1..], Vec::new());
        while let Some(row) = rest.split_off(..usize::from(length)) {
            rows.push(varying_row(&row[1..], format.coding, config));
            length = row[0];
        }
        assert_eq!((length, rest.len()), (1, 0), "the last row ends its load");
        return rows;
    }
    assert_eq!(bytes.len() % format.bytes(config) as usize, 0);
    let plain = |row: &[u8]| match format.coding {
        Coding::Narrow => row.chunks(4).flat_map(from_planes).collect(),
        _ => row.to_vec(),
    };
    bytes.chunks(format.bytes(config) as usize).map(plain).collect()
}

/// The bytes of a weight loader's transfer as padded rows.
pub fn unpacked(bytes: Vec<u8>, transfer: &Transfer, config: &Config) -> Vec<u8> {
    let format = transfer.format;
    if transfer.to == Space::Channels && format.coding == Coding::Plain {
        return bytes;
    }
    if transfer.to == Space::Channels {
        assert!(config.packs_channels() && format.coding == Coding::Narrow);
        let widened = |bytes: &[u8]| {
            let NarrowChannel { bias, multiplier, exponent } = Record::decode(bytes, 0, config);
            let bytes = Channel { bias, multiplier, exponent }.encode(config).unwrap();
            bytes.into_iter().chain(std::iter::repeat(0)).take(CHANNEL_BYTES as usize)
        };
        return bytes.chunks(CHANNEL_BYTES as usize / 2).flat_map(widened).collect();
    }
    assert!(config.packs_weights() || format.coding == Coding::Plain);
    let ([pecs, lanes], rows) =
        ([config.pecs_per_chain, config.lanes].map(|size| size as usize), rows(&bytes, format, config));
    assert_eq!(rows.len() as u32, transfer.buffer_rows(config));
    let weight = |row: &[u8], at: usize| {
        let is_used = at / lanes < pecs && at % lanes < lanes - format.unused_lanes as usize;
        if is_used { row[format.place(at / lanes, at % lanes, config)] } else { 0 }
    };
    rows.iter()
        .flat_map(|row| (0..config.weight_row_bytes() as usize).map(move |at| weight(row, at)))
        .collect()
}
