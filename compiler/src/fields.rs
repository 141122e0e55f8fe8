//! What the instructions' fields can hold.

/// The largest value of an unsigned field.
pub const fn field_max(bits: u32) -> usize {
    (1 << bits) - 1
}
