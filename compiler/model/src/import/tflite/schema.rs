//! The parts of a TFLite flatbuffer that the importer reads. Fields go by their number in TFLite's schema.

use crate::import::constant::Scaling;
use crate::import::{Failure, checked_dims, short_name};
use crate::limits::{self, Limit};
use crate::{Data, Element};
use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector, VectorRead, VectorReadInner};
use std::borrow::Cow;
use std::rc::Rc;

/// The names of `BuiltinOperator`, in the order of their codes.
const BUILTINS: &str = include_str!("builtins.txt");
/// The names of `TensorType`, in the order of their codes.
const TYPES: &str = "float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 \
                     uint64 resource variant uint32 uint16 int4 bfloat16 int2 uint4";

/// A table whose every read is checked against the file's bounds. The default has no fields.
#[derive(Clone, Copy, Default)]
pub struct Table<'a>(Option<planus::table_reader::Table<'a>>);

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        planus::table_reader::Table::from_buffer(buffer, offset).map(|table| Self(Some(table)))
    }
}

impl<'a> VectorReadInner<'a> for Table<'a> {
    type Error = ErrorKind;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        TableRead::from_buffer(buffer, offset)
    }
}

fn out_of_bounds<E>(_: E) -> String {
    "a part of it lies past the end of the file".into()
}

impl<'a> Table<'a> {
    fn optional<T: TableRead<'a>>(self, field: usize) -> Result<Option<T>, String> {
        self.0.map_or(Ok(None), |table| table.access(field, "", "").map_err(out_of_bounds))
    }

    pub fn or<T: TableRead<'a>>(self, field: usize, default: T) -> Result<T, String> {
        Ok(self.optional(field)?.unwrap_or(default))
    }

    pub fn get<T: TableRead<'a> + Default>(self, field: usize) -> Result<T, String> {
        self.or(field, T::default())
    }

    fn vector<T: VectorRead<'a>>(self, field: usize) -> Result<Vector<'a, T>, String> {
        self.or(field, Vector::new_empty())
    }

    /// A short list of 32-bit integers.
    pub fn integers(self, field: usize) -> Result<Vec<i64>, String> {
        let integers = self.vector::<i32>(field)?;
        limits::OPERANDS.check(integers.len())?;
        Ok(integers.iter().map(i64::from).collect())
    }

    fn operands(self, field: usize) -> Result<Vec<i64>, Failure> {
        limits::OPERANDS.check(self.vector::<i32>(field)?.len()).map_err(Failure::TooLarge)?;
        Ok(self.integers(field)?)
    }

    fn tables(self, field: usize, limit: Limit) -> Result<Vec<Table<'a>>, Failure> {
        let tables = self.vector::<Result<Table, ErrorKind>>(field)?;
        limit.check(tables.len()).map_err(Failure::TooLarge)?;
        Ok(tables.iter().collect::<Result<_, _>>().map_err(out_of_bounds)?)
    }
}

pub struct Tensor<'a> {
    pub name: String,
    /// Its shape, or why that is refused.
    pub dims: Result<Vec<usize>, String>,
    /// The axes whose size is known only when it runs. Their sizes in `dims` are placeholders.
    pub open_axes: Vec<usize>,
    pub type_name: &'static str,
    /// Empty unless it is a constant.
    pub bytes: &'a [u8],
    is_sparse: bool,
    quantization: Table<'a>,
}

impl Tensor<'_> {
    pub fn element(&self) -> Result<Element, String> {
        match self.type_name {
            "int8" => Ok(Element::Int8),
            "uint8" => Ok(Element::Uint8),
            "float32" => Ok(Element::Float32),
            other => Err(format!("{:?} is {other}, and activations must be int8 or uint8", self.name)),
        }
    }

    pub fn scaling(&self) -> Result<Option<Rc<Scaling>>, String> {
        let (scales, zero_points) =
            (self.quantization.vector::<f32>(2)?, self.quantization.vector::<i64>(3)?);
        let longest_axis = self.dims.clone()?.into_iter().max().unwrap_or(1).max(1);
        ensure!(
            scales.len().max(zero_points.len()) <= longest_axis,
            "{:?} has more scales than channels",
            self.name
        );
        let axis = self.quantization.get::<u32>(6)? as usize;
        let scaling =
            Scaling { scales: scales.iter().collect(), zero_points: zero_points.iter().collect(), axis };
        Ok((!scales.is_empty()).then(|| Rc::new(scaling)))
    }

    pub fn data(&self) -> Result<Data, String> {
        ensure!(!self.is_sparse, "{:?} is stored in a sparse format; convert without sparsity", self.name);
        Data::from_le_bytes(self.type_name, self.bytes, limits::product(&self.dims.clone()?))
            .map_err(|reason| format!("{:?} {reason}", self.name))
    }
}

pub struct Operator<'a> {
    pub name: Cow<'static, str>,
    /// An optional input that is left out is none.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    pub options: Table<'a>,
}

/// A file's main subgraph. Every index in it is in range.
pub struct File<'a> {
    pub tensors: Vec<Tensor<'a>>,
    pub operators: Vec<Operator<'a>>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

impl<'a> File<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let buffer = SliceWithStartOffset { buffer: bytes, offset_from_start: 0 };
        let model: Table = TableRead::from_buffer(buffer, 0).map_err(out_of_bounds)?;
        let graph = *model.tables(2, limits::OPERATORS)?.first().ok_or("it has no graph".to_owned())?;
        let buffers = model.tables(4, limits::TENSORS)?;
        let tensors =
            graph.tables(0, limits::TENSORS)?.into_iter().map(|table| tensor(table, &buffers, bytes));
        let tensors = tensors.collect::<Result<Vec<_>, _>>()?;
        let names = model
            .tables(1, limits::OPERATORS)?
            .into_iter()
            .map(operator_name)
            .collect::<Result<Vec<_>, _>>()?;

        let index = |index: i64| {
            let valid = usize::try_from(index).ok().filter(|&index| index < tensors.len());
            valid.ok_or(format!("it names tensor {index} of {}", tensors.len()))
        };
        let indices = |table: Table, field| -> Result<_, Failure> {
            Ok(table.operands(field)?.into_iter().map(index).collect::<Result<Vec<_>, _>>()?)
        };
        let operator = |table: Table<'a>| -> Result<_, Failure> {
            let inputs = table.operands(1)?.into_iter().map(|at| (at != -1).then(|| index(at)).transpose());
            Ok(Operator {
                name: names
                    .get(table.get::<u32>(0)? as usize)
                    .ok_or("an operator has no code".to_owned())?
                    .clone(),
                inputs: inputs.collect::<Result<_, _>>()?,
                outputs: indices(table, 2)?,
                options: table.get(4)?,
            })
        };
        let operators =
            graph.tables(3, limits::OPERATORS)?.into_iter().map(operator).collect::<Result<_, _>>()?;
        let file = Self { operators, inputs: indices(graph, 1)?, outputs: indices(graph, 2)?, tensors };
        limits::CONSTANT_VALUES.check(file.constant_bytes()?).map_err(Failure::TooLarge)?;
        Ok(file)
    }

    /// Many tensors and operators can share one buffer, and each use decodes it.
    fn constant_bytes(&self) -> Result<usize, String> {
        let uses = self
            .operators
            .iter()
            .flat_map(|operator| operator.inputs.iter().flatten().chain(&operator.outputs));
        let size = |&index: &usize| {
            let Tensor { bytes, quantization, .. } = &self.tensors[index];
            Ok(bytes.len() + quantization.vector::<f32>(2)?.len() + quantization.vector::<i64>(3)?.len())
        };
        uses.chain(&self.inputs).map(size).sum()
    }
}

fn tensor<'a>(table: Table<'a>, buffers: &[Table<'a>], file: &'a [u8]) -> Result<Tensor<'a>, String> {
    let buffer = match table.get::<u32>(2)? {
        0 => Table::default(),
        index => *buffers.get(index as usize).ok_or("a tensor's buffer is missing")?,
    };
    // Large models keep their buffers after the flatbuffer. Offsets 0 and 1 mean that this one is not there.
    let bytes = match (buffer.get::<u64>(1)? as usize, buffer.get::<u64>(2)? as usize) {
        (0 | 1, _) => buffer.get(0)?,
        (offset, size) => file.get(offset..offset.saturating_add(size)).ok_or_else(|| out_of_bounds(()))?,
    };
    Ok(Tensor {
        name: short_name(table.get(3)?),
        dims: checked_dims(&table.integers(0)?),
        open_axes: (0..)
            .zip(table.integers(7)?)
            .filter(|&(_, size)| size < 0)
            .map(|(axis, _)| axis)
            .collect(),
        type_name: TYPES.split_whitespace().nth(table.get::<u8>(1)?.into()).unwrap_or("of an unknown type"),
        bytes,
        is_sparse: table.optional::<Table>(6)?.is_some(),
        quantization: table.get(4)?,
    })
}

fn operator_name(table: Table) -> Result<Cow<'static, str>, String> {
    // Codes below 128 may be only in the older, narrower field.
    let code = table.get::<i32>(3)?.max(table.get::<i8>(0)?.into());
    Ok(match BUILTINS.split_whitespace().nth(code as usize) {
        Some("CUSTOM") => format!("CUSTOM:{}", short_name(table.get(1)?)).into(),
        Some(name) => name.into(),
        None => format!("BUILTIN:{code}").into(),
    })
}
