//! Checks a waveform, since Verilator's writer reports no error.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// An FST block starts with a byte for its kind and a big-endian length, which counts itself.
const LENGTH_BYTES: u64 = 8;
/// The kinds of block that hold the signals' names, by compression. A writer adds one as it closes the file.
const HIERARCHY: [u8; 3] = [4, 6, 7];

/// Whether the FST file was written to its end, which it is not on a full disk.
pub fn is_whole_wave(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let (size, mut offset, mut has_names) = (file.metadata()?.len(), 0u64, false);
    while offset.saturating_add(LENGTH_BYTES) < size {
        let mut start = [0; 1 + LENGTH_BYTES as usize];
        file.read_exact_at(&mut start, offset)?;
        let [kind, length @ ..] = start;
        let length = u64::from_be_bytes(length);
        if length < LENGTH_BYTES {
            return Ok(false);
        }
        has_names |= HIERARCHY.contains(&kind);
        offset = (offset + 1).saturating_add(length);
    }
    Ok(has_names && offset == size)
}
