//! The constants that turn an int32 sum into an int8 output.

/// Bytes that one channel's constants take in a transfer.
pub const CHANNEL_BYTES: u32 = 16;

record! {
    /// How a layer's sums become outputs.
    Finish(config) {
        zero: i8,
        min: i8,
        max: i8,
    }
}

record! {
    /// The constants of one output channel.
    Channel(config) {
        bias: i32,
        multiplier: u32 = 31,
        shift: u32 = 6,
    }
}
