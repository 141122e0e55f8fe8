//! The constants of the wide unit, which makes 16-bit values of sums. `docs/int16.md` explains their use.

use crate::Config;
use crate::record::Record;
use crate::requant::{
    Channel, DOUBLE_BITS, FUSED_STEPS, Finish, MULTIPLIER_BITS, Pair, Rounding, TERM_SHIFT_BITS,
};

pub const WIDE_BITS: u32 = 16;
/// Bits of a sum plus its bias.
pub const WIDE_SUM_BITS: u32 = 48;
/// The multiplier's leading bits, which are all that one pass uses.
pub const SHORT_BITS: u32 = 15;
pub const MAX_WIDE_EXPONENT: i32 = SHORT_BITS as i32 - 1;
/// What TFLite shifts the 16-bit inputs of `Add` left by before it scales them.
pub const WIDE_HEADROOM: u32 = 15;
/// Bits of a position between two entries of [`LOGISTIC`].
pub const SEGMENT_BITS: u32 = 9;

/// TFLite's table of the logistic, in 65536ths and with 24 entries to the unit.
pub const LOGISTIC: [u16; 256] = [
    32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794, 41432, 42064,
    42688, 43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443, 48964, 49475, 49975, 50464,
    50942, 51409, 51865, 52311, 52745, 53169, 53581, 53983, 54374, 54755, 55125, 55485, 55834, 56174, 56503,
    56823, 57133, 57433, 57724, 58007, 58280, 58544, 58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370,
    60565, 60753, 60935, 61110, 61279, 61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666,
    62778, 62886, 62990, 63090, 63186, 63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968,
    64030, 64090, 64148, 64204, 64257, 64308, 64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652, 64687,
    64721, 64754, 64786, 64816, 64845, 64873, 64900, 64926, 64950, 64974, 64997, 65019, 65039, 65060, 65079,
    65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208, 65221, 65234, 65246, 65258, 65269, 65280, 65291,
    65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360, 65367, 65374, 65381, 65387, 65393, 65399, 65404,
    65410, 65415, 65420, 65425, 65429, 65433, 65438, 65442, 65445, 65449, 65453, 65456, 65459, 65462, 65465,
    65468, 65471, 65474, 65476, 65479, 65481, 65483, 65485, 65488, 65489, 65491, 65493, 65495, 65497, 65498,
    65500, 65501, 65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513, 65514, 65515, 65516,
    65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524, 65525, 65525,
    65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529, 65529, 65530, 65530, 65530,
    65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532, 65532, 65532, 65532, 65533, 65533, 65533,
    65533, 65533, 65533, 65533, 65533, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534,
    65535,
];

choice! {
    /// What the wide unit makes of a sum. Those from `Multiply` on take the 16-bit value whose bytes are a pair of
    /// lanes' sums, and a side operand, each less its zero point.
    WideOp {
        /// Nothing: the requantisers take it.
        None,
        /// Adds the bias and scales it.
        Scale,
        /// The same in one pass, with the multiplier's leading 15 bits and one rounding.
        ScaleShort,
        /// As `ScaleShort`, which gives a position in the table of the logistic.
        Logistic,
        /// The same for tanh.
        Tanh,
        /// Scales the product of the two.
        Multiply,
        /// Scales TFLite's sum. The first is scaled by `bias` and `shift`, and the second by a half.
        Add,
        /// Likewise the first less the second.
        Subtract,
        /// Likewise the second less the first.
        SubtractFrom,
        /// Half the larger one, with the headroom of `Add`, as `ScaleShort` scales it. `bias` is 0.
        Max,
        /// Likewise the smaller one.
        Min,
    }
}

record! {
    /// The wide unit's constants for a layer.
    WideConstants(config) {
        zero: i32 = WIDE_BITS,
        min: i32 = WIDE_BITS,
        max: i32 = WIDE_BITS,
        /// The zero points of an element-wise operator's inputs.
        first_zero: i32 = WIDE_BITS,
        second_zero: i32 = WIDE_BITS,
        /// How far the first term of a sum is shifted right.
        shift: u32 = TERM_SHIFT_BITS,
    }
}

impl WideOp {
    /// Whether it multiplies by all of TFLite's multiplier, which takes two passes.
    pub const fn is_long(self) -> bool {
        matches!(self, Self::Scale | Self::Multiply | Self::Add | Self::Subtract | Self::SubtractFrom)
    }

    pub const fn combines(self) -> bool {
        self as u32 >= Self::Multiply as u32
    }

    pub const fn is_sigmoid(self) -> bool {
        matches!(self, Self::Logistic | Self::Tanh)
    }

    /// Cycles from a value's last pass until its result is complete.
    pub const fn latency(self) -> u32 {
        8 + 3 * (self.combines() as u32 + self.is_sigmoid() as u32)
    }

    /// Bits of a bias that it adds. Those above a channel's own lie in the multiplier's lowest.
    pub const fn bias_bits(self) -> u32 {
        if self.is_long() { i32::BITS + MULTIPLIER_BITS - DOUBLE_BITS } else { WIDE_SUM_BITS }
    }

    /// A channel with TFLite's 31-bit `multiplier`, if the bias fits.
    pub fn channel(self, bias: i64, multiplier: u32, exponent: i32) -> Option<Channel> {
        let spare = (1 << (self.bias_bits() - i32::BITS)) - 1;
        let multiplier = u64::from(multiplier) << (MULTIPLIER_BITS - DOUBLE_BITS) & !spare
            | (bias >> i32::BITS) as u64 & spare;
        matches!(bias >> (self.bias_bits() - 1), 0 | -1).then_some(Channel {
            bias: bias as i32,
            multiplier,
            exponent,
        })
    }
}

impl Finish {
    /// [`Rounding::Double`] is TFLite's. With any other, and in one pass, ties go up.
    pub fn wide(
        op: WideOp,
        paired: bool,
        rounding: Rounding,
        constants: WideConstants,
        config: &Config,
    ) -> Self {
        let bytes = constants.encode(config).expect("the constants are 16-bit values");
        Self { wide: op, paired, rounding, pair: Pair::decode(&bytes, 0, config), ..Self::default() }
    }

    /// Bytes of the destination for each lane.
    pub fn lane_bytes(&self) -> u32 {
        1 + u32::from(self.wide != WideOp::None && !self.paired)
    }

    /// Cycles from one step to the next, on average.
    pub fn step_cycles(&self, config: &Config) -> u32 {
        match self.wide {
            WideOp::None => self.combine.step_cycles(),
            op => ((config.step_lanes() << u32::from(op.is_long())) >> u32::from(self.paired)).max(1),
        }
    }

    /// Cycles from the one in which a step is taken to the one in which its bytes leave.
    pub fn latency(&self) -> u32 {
        match self.wide {
            WideOp::None => self.combine.latency() + if self.fused.present { FUSED_STEPS } else { 0 },
            wide => wide.latency(),
        }
    }
}

impl Config {
    /// Whether 16-bit values run. Their two bytes go to neighbouring lanes and PECs, and drain in one step or two.
    pub fn has_int16(&self) -> bool {
        let pairs = [self.lanes, self.pecs_per_chain, self.step_lanes().max(2)];
        self.int16 && pairs.iter().all(|count| count.is_multiple_of(2))
    }
}
