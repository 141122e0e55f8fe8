//! The sizes past which a model is refused. They bound the time and memory that any file can cost.

/// An upper bound, with the words that a refusal and the manual use for it.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub what: &'static str,
    pub most: u64,
}

impl Limit {
    /// The reason for refusing `found`, if it is too much.
    pub fn check(self, found: impl TryInto<u64>) -> Result<(), String> {
        match found.try_into().unwrap_or(u64::MAX) {
            found if found <= self.most => Ok(()),
            u64::MAX => Err(format!("too many {}; the limit is {}", self.what, self.most)),
            found => Err(format!("{found} {}; the limit is {}", self.what, self.most)),
        }
    }
}

pub const MODEL_BYTES: Limit = Limit { what: "bytes in a model and its weight files", most: 1 << 28 };
pub const OPERATORS: Limit = Limit { what: "operators in a model", most: 8192 };
pub const TENSORS: Limit = Limit { what: "tensors in a model", most: 32768 };
pub const ONNX_ENTRIES: Limit =
    Limit { what: "protobuf entries in an ONNX file, weights aside", most: 1 << 20 };
pub const OPERANDS: Limit = Limit { what: "inputs or outputs of an operator or a model", most: 256 };
pub const LIST: Limit = Limit { what: "numbers in a shape, a list of indices or the like", most: 256 };
pub const RANK: Limit = Limit { what: "axes in a tensor", most: 6 };
pub const TENSOR_VALUES: Limit = Limit { what: "values in an activation tensor", most: 1 << 26 };
pub const ACTIVATION_VALUES: Limit = Limit { what: "values in all activation tensors", most: 1 << 29 };
pub const CONSTANT_VALUES: Limit = Limit { what: "weights and other constants, once a use", most: 1 << 28 };
pub const WINDOW: Limit =
    Limit { what: "rows or columns in a kernel, stride, dilation or padding", most: 65535 };
pub const TAPS: Limit = Limit { what: "products and pooled values in one inference", most: 1 << 36 };
pub const RESCALE: Limit = Limit { what: "output steps for one step of a sum or an operand", most: 1 << 15 };
pub const MEAN_RESCALE: Limit = Limit { what: "output steps for one step of a mean's input", most: 1 << 29 };
pub const TAIL_VALUES: Limit = Limit { what: "values that the host computes after an argmax", most: 1 << 21 };
pub const DETECTIONS: Limit = Limit { what: "detections", most: 1024 };
pub const ARRAY_BYTES: Limit = Limit { what: "bytes in a .npy file", most: 1 << 30 };

pub const ALL: [Limit; 17] = [
    MODEL_BYTES,
    OPERATORS,
    TENSORS,
    ONNX_ENTRIES,
    OPERANDS,
    LIST,
    RANK,
    TENSOR_VALUES,
    ACTIVATION_VALUES,
    CONSTANT_VALUES,
    WINDOW,
    TAPS,
    RESCALE,
    MEAN_RESCALE,
    TAIL_VALUES,
    DETECTIONS,
    ARRAY_BYTES,
];

/// The product of `dims`, which saturates so that a limit can refuse it.
pub(crate) fn product(dims: &[usize]) -> usize {
    dims.iter().fold(1, |product, &dim| product.saturating_mul(dim))
}
