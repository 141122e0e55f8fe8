//! The parts of a TFLite file that the importer reads: its subgraphs' tensors and operators.

use super::table::{Schema, Table, out_of_bounds};
use crate::import::constant::Scaling;
use crate::import::{Constant, Failure, Lowered, checked_dims, short_name};
use crate::limits;
use crate::{Data, Element};
use planus::Vector;
use std::borrow::Cow;

/// The names of `BuiltinOperator`, in the order of their codes.
const BUILTINS: &str = include_str!("builtins.txt");
/// The names of `TensorType`, in the order of their codes.
const TYPES: &str = "float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 \
                     uint64 resource variant uint32 uint16 int4 bfloat16 int2 uint4";

pub fn type_name(code: i64) -> &'static str {
    TYPES.split_whitespace().nth(code as usize).unwrap_or("of an unknown type")
}

pub struct Tensor<'a> {
    /// Never empty.
    pub name: String,
    /// Its shape, or why that is refused.
    pub dims: Result<Vec<usize>, String>,
    /// The axes whose size is known only when it runs. Their sizes in `dims` are placeholders.
    pub open_axes: Vec<usize>,
    pub type_name: &'static str,
    /// Empty unless it is a constant.
    pub bytes: &'a [u8],
    scales: Vector<'a, f32>,
    zero_points: Vector<'a, i64>,
    scaled_axis: usize,
    /// Whether its operator changes it, and finds it so at the next inference.
    pub is_variable: bool,
    /// A field that it sets and that the importer does not know what to do with.
    pub unread: Option<String>,
}

impl Tensor<'_> {
    pub fn element(&self) -> Result<Element, String> {
        match self.type_name {
            "int8" => Ok(Element::Int8),
            "uint8" => Ok(Element::Uint8),
            "int16" => Ok(Element::Int16),
            "float32" => Ok(Element::Float32),
            other => Err(format!("its activations are {other}, and the NPU takes int8, uint8 and int16")),
        }
    }

    /// Its shape, with -1 for an open axis.
    pub fn declared_dims(&self) -> Result<Vec<i64>, String> {
        let size =
            |(axis, size): (usize, usize)| if self.open_axes.contains(&axis) { -1 } else { size as i64 };
        Ok(self.dims.clone()?.into_iter().enumerate().map(size).collect())
    }

    pub fn scaling(&self) -> Result<Option<Scaling>, String> {
        let dims = self.dims.clone()?;
        let longest_axis = dims.iter().copied().max().unwrap_or(1).max(1);
        let count = self.scales.len().max(self.zero_points.len());
        ensure!(count <= longest_axis, "it has a tensor with more scales than channels");
        // Some converters give a bias the axis that its layer's weights are scaled along.
        let axis = if dims.len() == 1 { 0 } else { self.scaled_axis };
        let scaling = Scaling {
            scales: self.scales.iter().collect(),
            zero_points: self.zero_points.iter().collect(),
            axis,
        };
        Ok((!self.scales.is_empty()).then_some(scaling))
    }

    pub fn constant(&self) -> Lowered<Constant> {
        let dims = self.dims.clone()?;
        ensure!(!self.bytes.is_empty() || dims.contains(&0), "nothing gives {:?} a value", self.name);
        let data = Data::from_le_bytes(self.type_name, self.bytes, limits::product(&dims))?;
        let (constant, scaling) = (Constant::plain(dims, data), self.scaling()?);
        // Floats keep the ranges that calibration measured, which mean nothing to their kernels.
        match scaling.filter(|_| self.type_name != "float32") {
            Some(scaling) => constant.with_scaling(scaling),
            None => Ok(constant),
        }
    }
}

pub struct Operator<'a> {
    pub name: Cow<'static, str>,
    /// An optional input that is left out is none.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    pub options: Table<'a>,
    /// Empty unless it is a custom operator.
    pub custom_options: &'a [u8],
    /// As in [`Tensor`].
    pub unread: Option<String>,
}

/// A file's main subgraph. Every index in it is in range.
pub struct File<'a> {
    pub tensors: Vec<Tensor<'a>>,
    pub operators: Vec<Operator<'a>>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// Those after the main one, which have none themselves.
    pub subgraphs: Vec<File<'a>>,
    is_main: bool,
}

impl<'a> File<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let model = Table::root(bytes)?;
        let graphs = model.tables("subgraphs", "SubGraph", limits::OPERATORS)?;
        let buffers = model.tables("buffers", "Buffer", limits::TENSORS)?;
        let codes = model.tables("operator_codes", "OperatorCode", limits::OPERATORS)?;
        let names = codes.iter().map(operator_name).collect::<Result<Vec<_>, _>>()?;
        let (mut parsed, mut totals) = (Vec::new(), [0; 3]);
        for graph in &graphs {
            let tensors = graph.tables("tensors", "Tensor", limits::TENSORS)?;
            let tensors =
                tensors.iter().enumerate().map(|(index, table)| tensor(index, table, &buffers, bytes));
            let tensors = tensors.collect::<Result<Vec<_>, _>>()?;
            let operators = graph.tables("operators", "Operator", limits::OPERATORS)?;
            let operators = operators
                .iter()
                .map(|table| operator(table, &names, tensors.len()))
                .collect::<Result<_, _>>()?;
            let [inputs, outputs] =
                ["inputs", "outputs"].map(|field| required_operands(graph, field, tensors.len()));
            let file = Self {
                operators,
                inputs: inputs?,
                outputs: outputs?,
                tensors,
                subgraphs: Vec::new(),
                is_main: false,
            };
            file.add_sizes(&mut totals)?;
            parsed.push(file);
        }
        let mut parsed = parsed.into_iter();
        let main = parsed.next().ok_or("it has no graph".to_owned())?;
        Ok(Self { subgraphs: parsed.collect(), is_main: true, ..main })
    }

    /// Whether the user gives a tensor its values.
    pub fn is_model_input(&self, index: usize) -> bool {
        self.is_main && self.inputs.contains(&index)
    }

    /// The subgraph that an operator of the main one calls.
    pub fn subgraph(&self, index: i64) -> Result<&Self, String> {
        let found = usize::try_from(index - 1).ok().and_then(|index| self.subgraphs.get(index));
        found.ok_or(format!("it calls subgraph {index}, which is not one that it can call"))
    }

    /// Adds its tensors, operators and bytes of constants to `totals`, if those stay within the limits.
    fn add_sizes(&self, totals: &mut [usize; 3]) -> Result<(), Failure> {
        let sizes = [
            (limits::TENSORS, self.tensors.len()),
            (limits::OPERATORS, self.operators.len()),
            (limits::CONSTANT_VALUES, self.constant_bytes()),
        ];
        for (total, (limit, size)) in totals.iter_mut().zip(sizes) {
            *total += size;
            limit.check(*total).map_err(Failure::TooLarge)?;
        }
        Ok(())
    }

    /// Many tensors and operators can share one buffer, and each use decodes it.
    fn constant_bytes(&self) -> usize {
        let uses = self
            .operators
            .iter()
            .flat_map(|operator| operator.inputs.iter().flatten().chain(&operator.outputs));
        let size = |Tensor { bytes, scales, zero_points, .. }: &Tensor| {
            bytes.len() + scales.len() + zero_points.len()
        };
        uses.chain(&self.inputs).map(|&index| size(&self.tensors[index])).sum()
    }
}

/// A list of indices among so many `tensors`, where -1 leaves one out.
fn operands(table: &Table, field: &str, tensors: usize) -> Result<Vec<Option<usize>>, Failure> {
    let indices = table.vector::<i32>(field)?;
    limits::OPERANDS.check(indices.len()).map_err(Failure::TooLarge)?;
    let index = |index: i32| {
        ensure!((-1..tensors as i32).contains(&index), "it names tensor {index} of {tensors}");
        Ok(usize::try_from(index).ok())
    };
    indices.iter().map(index).collect()
}

fn required_operands(table: &Table, field: &str, tensors: usize) -> Result<Vec<usize>, Failure> {
    let all = operands(table, field, tensors)?.into_iter().collect::<Option<_>>();
    Ok(all.ok_or(format!("one of its {field} is left out"))?)
}

fn operator<'a>(
    table: &Table<'a>,
    names: &[Cow<'static, str>],
    tensors: usize,
) -> Result<Operator<'a>, Failure> {
    let name =
        names.get(table.int("opcode_index")? as usize).ok_or("an operator has no code".to_owned())?.clone();
    let (inputs, outputs) =
        (operands(table, "inputs", tensors)?, required_operands(table, "outputs", tensors)?);
    let ((schema, own_kind), kind) = (Schema::of_options(&name), table.int("builtin_options_type")?);
    let options = table.table("builtin_options", schema)?;
    let custom_options = if name.starts_with("CUSTOM:") { table.bytes("custom_options")? } else { &[] };
    table.ignore(&["debug_metadata_index"]);
    if name == "UNIDIRECTIONAL_SEQUENCE_LSTM" {
        // TFLite Micro's kernel has scales of its own for them.
        table.ignore(&["intermediates"]);
    }
    // The runtimes would not read options of another kind.
    let is_foreign = own_kind.is_some_and(|own| own != kind) && options.unread()?.is_some();
    let unread = table.unread()?.or(is_foreign.then(|| "builtin_options_type".into()));
    Ok(Operator { name, inputs, outputs, options, custom_options, unread })
}

fn tensor<'a>(
    index: usize,
    table: &Table<'a>,
    buffers: &[Table<'a>],
    file: &'a [u8],
) -> Result<Tensor<'a>, String> {
    let bytes = match table.int("buffer")? {
        0 => &[],
        index => contents(buffers.get(index as usize).ok_or("a tensor's buffer is missing")?, file)?,
    };
    let quantization = table.table("quantization", Schema::named("QuantizationParameters"))?;
    table.ignore(&["has_rank"]);
    quantization.ignore(&["min", "max"]);
    let open = (0..).zip(table.integers("shape_signature")?).filter(|&(_, size)| size < 0);
    Ok(Tensor {
        name: Some(short_name(table.bytes("name")?))
            .filter(|name| !name.is_empty())
            .unwrap_or(format!("#{index}")),
        dims: checked_dims(&table.integers("shape")?),
        open_axes: open.map(|(axis, _)| axis).collect(),
        type_name: type_name(table.int("type")?),
        bytes,
        scales: quantization.vector("scale")?,
        zero_points: quantization.vector("zero_point")?,
        scaled_axis: quantization.int("quantized_dimension")? as usize,
        is_variable: table.flag("is_variable")?,
        unread: table.unread()?.or(quantization.unread()?),
    })
}

fn contents<'a>(buffer: &Table<'a>, file: &'a [u8]) -> Result<&'a [u8], String> {
    // Large models keep their buffers after the flatbuffer. Offsets 0 and 1 mean that this one is not there.
    match (buffer.int("offset")? as usize, buffer.int("size")? as usize) {
        (0 | 1, _) => buffer.bytes("data"),
        (offset, size) => file.get(offset..offset.saturating_add(size)).ok_or_else(|| out_of_bounds(())),
    }
}

fn operator_name(table: &Table) -> Result<Cow<'static, str>, String> {
    // Codes below 128 may be only in the older, narrower field.
    let code = table.int("builtin_code")?.max(table.int("deprecated_builtin_code")?);
    Ok(match BUILTINS.split_whitespace().nth(code as usize) {
        Some("CUSTOM") => format!("CUSTOM:{}", short_name(table.bytes("custom_code")?)).into(),
        Some(name) => name.into(),
        None => format!("BUILTIN:{code}").into(),
    })
}
