//! NumPy's `.npy` files.

use super::{Array, Data, shape_text};
use crate::error::read_file;
use crate::{Error, limits};
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};
use std::io::{self, Write};
use std::path::Path;

impl Array {
    /// Reads integers or floats, in either byte order and in C or Fortran order.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(&read_file(path, limits::ARRAY_BYTES)?)
            .map_err(|reason| Error::Array { path: path.into(), reason })
    }

    /// Replaces the file at `path` as a whole, or not at all.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let bytes = match &self.data {
            Data::Int8(values) => encode(&self.dims, values),
            Data::Uint8(values) => encode(&self.dims, values),
            Data::Int16(values) => encode(&self.dims, values),
            Data::Uint16(values) => encode(&self.dims, values),
            Data::Int32(values) => encode(&self.dims, values),
            Data::Int(values) => encode(&self.dims, values),
            Data::Float(values) => encode(&self.dims, values),
        };
        bytes
            .and_then(|bytes| replace(path, &bytes))
            .map_err(|cause| Error::Write { path: path.into(), cause })
    }
}

/// The header's text must be a flat dictionary. The parser's time grows exponentially with nesting, and it
/// multiplies the shape out unchecked.
fn check_header(bytes: &[u8]) -> Result<(), String> {
    let (length, text) = match *bytes.get(6..).unwrap_or_default() {
        [1, _, a, b, ref text @ ..] => (u32::from_le_bytes([a, b, 0, 0]), text),
        [_, _, a, b, c, d, ref text @ ..] => (u32::from_le_bytes([a, b, c, d]), text),
        _ => (u32::MAX, bytes),
    };
    let text = text.get(..length as usize).ok_or("it is truncated inside its header; save it again")?;
    let brackets = text.iter().filter(|byte| b"([{".contains(byte)).count();
    ensure!(
        brackets <= 2 && text.len() <= 4096,
        "it does not hold plain numbers; save an array of integers or floats"
    );
    let text = String::from_utf8_lossy(text);
    let shape = text.split(['(', ')']).nth(1).unwrap_or_default();
    let dims = shape.split(',').map(str::trim).filter(|dim| !dim.is_empty());
    let dims: Vec<usize> = dims.map(|dim| dim.parse().unwrap_or(usize::MAX).max(1)).collect();
    ensure!(limits::product(&dims) as u64 <= 1 << 40, "its header gives an impossible shape; save it again");
    Ok(())
}

fn parse(bytes: &[u8]) -> Result<Array, String> {
    ensure!(!bytes.starts_with(b"PK"), "it is an .npz archive; save each array on its own with numpy.save");
    ensure!(bytes.starts_with(b"\x93NUMPY"), "it is not a .npy file; save the array with numpy.save");
    check_header(bytes)?;
    let mut body = bytes;
    let header =
        npyz::NpyHeader::from_reader(&mut body).map_err(|_| "its header is corrupt; save it again")?;
    let mut dims: Vec<_> = header.shape().iter().map(|&dim| dim as usize).collect();
    let unsupported =
        || format!("it holds {}; save it as an integer type, float32 or float64", header.dtype().descr());
    let DType::Plain(element) = header.dtype() else { return Err(unsupported()) };
    let needed = limits::product(&dims).saturating_mul(element.size_field() as usize);
    let (shape, held) = (shape_text(&dims), body.len());
    ensure!(
        needed <= held,
        "it is truncated: the shape {shape} needs {needed} bytes and it has {held}; save it again"
    );
    ensure!(
        needed == held,
        "{} more bytes follow its array of shape {shape}, as when numpy.save appends to an open file; \
         join the arrays with numpy.stack and save them once",
        held - needed
    );

    let file = NpyFile::with_header(header.clone(), body);
    let data = match (element.type_char(), element.size_field()) {
        (TypeChar::Int, 1) => decode(file, |x: i8| x).map(Data::Int8),
        (TypeChar::Uint, 1) => decode(file, |x: u8| x).map(Data::Uint8),
        (TypeChar::Int, 2) => decode(file, |x: i16| x.into()).map(Data::Int),
        (TypeChar::Uint, 2) => decode(file, |x: u16| x.into()).map(Data::Int),
        (TypeChar::Int, 4) => decode(file, |x: i32| x).map(Data::Int32),
        (TypeChar::Uint, 4) => decode(file, |x: u32| x.into()).map(Data::Int),
        (TypeChar::Int, 8) => decode(file, |x: i64| x).map(Data::Int),
        (TypeChar::Uint, 8) => decode(file, |x: u64| x.try_into().unwrap_or(i64::MAX)).map(Data::Int),
        (TypeChar::Float, 4) => decode(file, |x: f32| x).map(Data::Float),
        (TypeChar::Float, 8) => decode(file, |x: f64| x as f32).map(Data::Float),
        _ => return Err(unsupported()),
    };
    let data = data.map_err(|error| format!("{error}; save it again"))?;
    if header.order() == Order::C {
        return Ok(Array::new(dims, data));
    }
    dims.reverse();
    let reversed: Vec<_> = (0..dims.len()).rev().collect();
    Ok(Array::new(dims, data).transposed(&reversed))
}

fn decode<T: Deserialize, U>(file: NpyFile<&[u8]>, convert: impl Fn(T) -> U) -> io::Result<Vec<U>> {
    file.data().map_err(io::Error::other)?.map(|value| value.map(&convert)).collect()
}

fn encode<T: AutoSerialize + Copy>(dims: &[usize], values: &[T]) -> io::Result<Vec<u8>> {
    let shape: Vec<_> = dims.iter().map(|&dim| dim as u64).collect();
    let mut bytes = Vec::new();
    let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename would put a file in the place of a device or a link.
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, bytes);
    }
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
