//! Arrays of any rank: a model's constants, and a user's inputs and outputs.

mod compare;
mod npy;

use crate::layout::{Layout, permuted};
pub use compare::Mismatch;

/// Row-major values. Integers of other widths are held as `i64`, and all floats as `f32`.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Int8(Vec<i8>),
    Uint8(Vec<u8>),
    Int16(Vec<i16>),
    Uint16(Vec<u16>),
    Int32(Vec<i32>),
    Int(Vec<i64>),
    Float(Vec<f32>),
}

impl Data {
    /// `count` values of a model's constant.
    pub(crate) fn from_le_bytes(type_name: &str, bytes: &[u8], count: usize) -> Result<Self, String> {
        fn read<const N: usize, T>(
            bytes: &[u8],
            count: usize,
            value: impl Fn([u8; N]) -> T,
        ) -> Result<Vec<T>, String> {
            ensure!(
                bytes.len() == count * N,
                "a constant has {} bytes for {count} values, so the file is corrupt",
                bytes.len()
            );
            Ok(bytes.as_chunks().0.iter().map(|&chunk| value(chunk)).collect())
        }
        match type_name {
            "int8" => read(bytes, count, i8::from_le_bytes).map(Data::Int8),
            "int4" => {
                let pairs = read(bytes, count.div_ceil(2), i8::from_le_bytes)?;
                Ok(Data::Int8(
                    pairs.into_iter().flat_map(|pair| [pair << 4 >> 4, pair >> 4]).take(count).collect(),
                ))
            }
            "uint8" | "bool" => read(bytes, count, u8::from_le_bytes).map(Data::Uint8),
            "int16" => read(bytes, count, i16::from_le_bytes).map(Data::Int16),
            "uint16" => read(bytes, count, u16::from_le_bytes).map(Data::Uint16),
            "int32" => read(bytes, count, i32::from_le_bytes).map(Data::Int32),
            "int64" => read(bytes, count, i64::from_le_bytes).map(Data::Int),
            "float32" => read(bytes, count, f32::from_le_bytes).map(Data::Float),
            other => {
                Err(format!("it has an operand of type {other}, and the NPU takes integers of 8 or 16 bits"))
            }
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Data::Int8(_) => "int8",
            Data::Uint8(_) => "uint8",
            Data::Int16(_) => "int16",
            Data::Uint16(_) => "uint16",
            Data::Int32(_) => "int32",
            Data::Int(_) => "int64",
            Data::Float(_) => "float32",
        }
    }

    /// The values in the named type. Integers are truncated and wrap, as in a C cast.
    pub(crate) fn cast(values: impl Iterator<Item = f64>, type_name: &str) -> Result<Self, String> {
        Ok(match type_name {
            "int8" => Data::Int8(values.map(|x| x as i64 as i8).collect()),
            "uint8" => Data::Uint8(values.map(|x| x as i64 as u8).collect()),
            "int16" => Data::Int16(values.map(|x| x as i64 as i16).collect()),
            "uint16" => Data::Uint16(values.map(|x| x as i64 as u16).collect()),
            "int32" => Data::Int32(values.map(|x| x as i64 as i32).collect()),
            "int64" => Data::Int(values.map(|x| x as i64).collect()),
            "float32" => Data::Float(values.map(|x| x as f32).collect()),
            other => return Err(format!("it gives {other}, which is not supported")),
        })
    }
}

/// Evaluates `$new` with `$values` bound to the vector inside, and keeps the type.
macro_rules! map_data {
    ($data:expr, $values:ident => $new:expr) => {
        match $data {
            Data::Int8($values) => Data::Int8($new),
            Data::Uint8($values) => Data::Uint8($new),
            Data::Int16($values) => Data::Int16($new),
            Data::Uint16($values) => Data::Uint16($new),
            Data::Int32($values) => Data::Int32($new),
            Data::Int($values) => Data::Int($new),
            Data::Float($values) => Data::Float($new),
        }
    };
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub dims: Vec<usize>,
    pub data: Data,
    /// Its values went through `exp` or `log` in floating point, so their last bits depend on the library.
    approximate: bool,
}

impl Array {
    /// # Panics
    /// If `data` does not fill `dims`.
    pub fn new(dims: Vec<usize>, data: Data) -> Self {
        let array = Self { dims, data, approximate: false };
        assert_eq!(array.len(), crate::limits::product(&array.dims), "values for the shape {:?}", array.dims);
        array
    }

    pub(crate) fn approximate(self, approximate: bool) -> Self {
        Self { approximate, ..self }
    }

    pub(crate) fn len(&self) -> usize {
        match &self.data {
            Data::Int8(values) => values.len(),
            Data::Uint8(values) => values.len(),
            Data::Int16(values) => values.len(),
            Data::Uint16(values) => values.len(),
            Data::Int32(values) => values.len(),
            Data::Int(values) => values.len(),
            Data::Float(values) => values.len(),
        }
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self.data, Data::Float(_))
    }

    pub fn get(&self, index: usize) -> f64 {
        match &self.data {
            Data::Int8(values) => values[index].into(),
            Data::Uint8(values) => values[index].into(),
            Data::Int16(values) => values[index].into(),
            Data::Uint16(values) => values[index].into(),
            Data::Int32(values) => values[index].into(),
            Data::Int(values) => values[index] as f64,
            Data::Float(values) => values[index].into(),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Floats are truncated.
    pub(crate) fn to_integers(&self) -> Vec<i64> {
        match &self.data {
            Data::Int(values) => values.clone(),
            _ => (0..self.len()).map(|index| self.get(index) as i64).collect(),
        }
    }

    pub(crate) fn to_floats(&self) -> Vec<f32> {
        (0..self.len()).map(|index| self.get(index) as f32).collect()
    }

    pub(crate) fn transposed(&self, order: &[usize]) -> Self {
        let layout = Layout::seen_in(&self.dims, order);
        Self::new(permuted(&self.dims, order), map_data!(&self.data, values => layout.gather(values)))
    }

    /// The given positions of one axis.
    pub(crate) fn select(&self, axis: usize, positions: &[usize]) -> Self {
        let outer: usize = self.dims[..axis].iter().product();
        let inner: usize = self.dims[axis + 1..].iter().product();
        let starts = || {
            (0..outer).flat_map(|row| positions.iter().map(move |at| (row * self.dims[axis] + at) * inner))
        };
        let mut dims = self.dims.clone();
        dims[axis] = positions.len();
        Self::new(
            dims,
            map_data!(&self.data, values => starts().flat_map(|at| &values[at..at + inner]).copied().collect()),
        )
    }
}

/// A shape as NumPy prints it.
pub(crate) fn shape_text(dims: &[impl ToString]) -> String {
    let dims: Vec<_> = dims.iter().map(ToString::to_string).collect();
    format!("({}{})", dims.join(", "), if dims.len() == 1 { "," } else { "" })
}

/// The position in an array of `dims` of the value at a row-major `index`.
pub(crate) fn position(dims: &[usize], index: usize) -> Vec<usize> {
    (0..dims.len()).map(|axis| index / dims[axis + 1..].iter().product::<usize>() % dims[axis]).collect()
}
