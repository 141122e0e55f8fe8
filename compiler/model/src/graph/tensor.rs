//! Tensors: images of integers, stored row by row with the channels of a pixel adjacent.

use std::fmt;

/// An index into [`Graph::tensors`](super::Graph::tensors).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId(pub usize);

/// An axis of a [`Shape`]. `axis as usize` indexes [`Shape::dims`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    Height,
    Width,
    Channels,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::Height, Axis::Width, Axis::Channels];
}

/// The size of one sample. No axis is empty, and a vector is one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    /// Each place in a tile of so many rows and columns, row by row, and the image of the pixels at that place
    /// when such tiles cover this one.
    pub fn phases(self, [rows, columns]: [usize; 2]) -> impl Iterator<Item = ([usize; 2], Shape)> {
        let phase = move |y: usize, x: usize| Shape {
            height: self.height.saturating_sub(y).div_ceil(rows),
            width: self.width.saturating_sub(x).div_ceil(columns),
            ..self
        };
        (0..rows).flat_map(move |y| (0..columns).map(move |x| ([y, x], phase(y, x))))
    }

    pub const fn new(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    pub const fn dims(self) -> [usize; 3] {
        [self.height, self.width, self.channels]
    }

    pub const fn pixels(self) -> usize {
        self.height * self.width
    }

    /// The number of values.
    pub const fn elements(self) -> usize {
        self.pixels() * self.channels
    }

    /// Where a value is stored.
    pub const fn offset(self, y: usize, x: usize, channel: usize) -> usize {
        (y * self.width + x) * self.channels + channel
    }

    /// The row, column and channel stored at `offset`.
    pub const fn coordinates(self, offset: usize) -> [usize; 3] {
        let pixel = offset / self.channels;
        [pixel / self.width, pixel % self.width, offset % self.channels]
    }
}

impl From<[usize; 3]> for Shape {
    fn from([height, width, channels]: [usize; 3]) -> Self {
        Self { height, width, channels }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.height, self.width, self.channels)
    }
}

/// A stored value `q` stands for `scale * (q - zero_point)`.
///
/// A uint8 tensor has 128 taken from its values and from its zero point, and a uint16 one 32768.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Quantization {
    /// Finite and above zero.
    pub scale: f32,
    pub zero_point: i16,
}

impl Quantization {
    /// What TFLite's softmax and logistic give.
    pub const PROBABILITY: Self = Self::new(1.0 / 256.0, i8::MIN as i16);
    /// What TFLite's 16-bit softmax, logistic and tanh give.
    pub const FRACTION: Self = Self::new(1.0 / 32768.0, 0);

    pub const fn new(scale: f32, zero_point: i16) -> Self {
        Self { scale, zero_point }
    }

    /// The zero point of an 8-bit tensor.
    pub const fn zero_byte(self) -> i8 {
        self.zero_point as i8
    }
}

/// The signed integer type that values are stored in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DataType {
    #[default]
    Int8,
    Int16,
    /// Only for partial sums. No tensor has it.
    Int32,
}

impl DataType {
    pub const fn bytes(self) -> usize {
        match self {
            DataType::Int8 => size_of::<i8>(),
            DataType::Int16 => size_of::<i16>(),
            DataType::Int32 => size_of::<i32>(),
        }
    }

    /// The values that a tensor of this type can hold.
    pub const fn range(self) -> Clamp {
        match self {
            DataType::Int8 => Clamp { min: i8::MIN as i16, max: i8::MAX as i16 },
            _ => Clamp::NONE,
        }
    }

    /// The values in a tensor's bytes.
    pub fn load(self, bytes: &[i8]) -> Vec<i16> {
        match self {
            DataType::Int8 => bytes.iter().map(|&byte| byte.into()).collect(),
            _ => {
                bytes.as_chunks().0.iter().map(|two| i16::from_le_bytes(two.map(i8::cast_unsigned))).collect()
            }
        }
    }

    /// The bytes of values that lie in its range, each value's lowest first.
    pub fn store(self, values: impl IntoIterator<Item = i16>) -> Vec<i8> {
        values
            .into_iter()
            .flat_map(|value| [value as i8, (value >> 8) as i8].into_iter().take(self.bytes()))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// The user's name for it. It is arbitrary text and need not be unique.
    pub name: String,
    pub shape: Shape,
    pub data_type: DataType,
    pub quantization: Quantization,
    /// Its bytes, where they are known before any input is.
    pub constant: Option<Vec<i8>>,
}

impl Tensor {
    /// An int8 tensor that is not a constant.
    pub fn new(name: String, shape: Shape, quantization: Quantization) -> Self {
        Self { name, shape, data_type: DataType::Int8, quantization, constant: None }
    }

    pub fn bytes(&self) -> usize {
        self.shape.elements() * self.data_type.bytes()
    }
}

/// The inclusive range of stored values that a fused activation lets through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Clamp {
    pub min: i16,
    pub max: i16,
}

impl Clamp {
    pub const NONE: Clamp = Clamp { min: i16::MIN, max: i16::MAX };

    /// The value in this range that is nearest to `value`.
    pub fn nearest(self, value: i64) -> i16 {
        value.clamp(self.min.into(), self.max.into()) as i16
    }

    /// What `outer` makes of this range.
    pub fn within(self, outer: Clamp) -> Clamp {
        Clamp { min: outer.nearest(self.min.into()), max: outer.nearest(self.max.into()) }
    }

    /// Its two ends, for an 8-bit tensor.
    pub fn bytes(self) -> [i8; 2] {
        [self.min, self.max].map(|end| end.clamp(i8::MIN.into(), i8::MAX.into()) as i8)
    }

    /// The nearest value, for an 8-bit tensor.
    pub fn apply(self, value: i32) -> i8 {
        let [min, max] = self.bytes();
        value.clamp(min.into(), max.into()) as i8
    }
}
