//! A flatbuffer's tables, read by the names in `tables.txt`. Each records the fields that were read, so that one
//! with any other field that is not at its default can be refused.

use crate::import::Failure;
use crate::limits::{self, Limit};
use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector, VectorRead, VectorReadInner};
use std::cell::Cell;
use std::sync::LazyLock;

/// Fields up to this number are looked for, whether or not the schema here knows them.
const MOST_FIELDS: usize = u32::BITS as usize;

struct Field {
    name: &'static str,
    type_name: &'static str,
    default: i64,
}

/// One line of `tables.txt`.
#[derive(Default)]
pub struct Schema {
    /// Its name and, for options, their number and the operators that take them.
    heading: Vec<&'static str>,
    fields: Vec<Field>,
}

static SCHEMAS: LazyLock<Vec<Schema>> = LazyLock::new(|| {
    let field = |text: &'static str| {
        let parts: Vec<_> = text.split([':', '=']).collect();
        Field {
            name: parts[0],
            type_name: parts[1],
            default: parts.get(2).map_or(0, |text| text.parse().expect("a number")),
        }
    };
    let lines = include_str!("tables.txt").lines().filter_map(|line| line.split_once(" | "));
    let schema = |(heading, fields): (&'static str, &'static str)| Schema {
        heading: heading.split(' ').collect(),
        fields: fields.split(' ').map(field).collect(),
    };
    lines.map(schema).collect()
});

static NO_FIELDS: Schema = Schema { heading: Vec::new(), fields: Vec::new() };

impl Schema {
    pub fn named(name: &str) -> &'static Self {
        SCHEMAS.iter().find(|schema| schema.heading[0] == name).expect("tables.txt has it")
    }

    /// An operator's options, with their number in `BuiltinOptions` if they have any field.
    pub fn of_options(operator: &str) -> (&'static Self, Option<i64>) {
        let own = SCHEMAS.iter().find(|schema| schema.heading.iter().skip(2).any(|&name| name == operator));
        own.map_or((&NO_FIELDS, None), |schema| (schema, schema.heading[1].parse().ok()))
    }
}

#[derive(Clone, Copy)]
struct Raw<'a>(planus::table_reader::Table<'a>);

impl<'a> TableRead<'a> for Raw<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        planus::table_reader::Table::from_buffer(buffer, offset).map(Self)
    }
}

impl<'a> VectorReadInner<'a> for Raw<'a> {
    type Error = ErrorKind;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        TableRead::from_buffer(buffer, offset)
    }
}

pub fn out_of_bounds<E>(_: E) -> String {
    "a part of it lies past the end of the file".into()
}

/// A table whose every read is checked against the file's bounds. One that the file leaves out has its defaults.
#[derive(Clone)]
pub struct Table<'a> {
    raw: Option<Raw<'a>>,
    schema: &'static Schema,
    /// A bit for each field that was read.
    used: Cell<u32>,
}

impl<'a> Table<'a> {
    fn new(raw: Option<Raw<'a>>, schema: &'static Schema) -> Self {
        Self { raw, schema, used: Cell::new(0) }
    }

    pub fn root(bytes: &'a [u8]) -> Result<Self, String> {
        let buffer = SliceWithStartOffset { buffer: bytes, offset_from_start: 0 };
        Ok(Self::new(Some(TableRead::from_buffer(buffer, 0).map_err(out_of_bounds)?), Schema::named("Model")))
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.schema.fields.iter().any(|field| field.name == name)
    }

    /// Marks a field as read, and gives its number.
    fn mark(&self, name: &str) -> usize {
        let index =
            self.schema.fields.iter().position(|field| field.name == name).expect("tables.txt has it");
        self.used.set(self.used.get() | 1 << index);
        index
    }

    /// Accepts those of these fields that it has, since they cannot change the result.
    pub fn ignore(&self, names: &[&str]) {
        names.iter().filter(|name| self.has_field(name)).for_each(|name| _ = self.mark(name));
    }

    fn read<T: TableRead<'a>>(&self, index: usize) -> Result<Option<T>, String> {
        self.raw.map_or(Ok(None), |Raw(table)| table.access(index, "", "").map_err(out_of_bounds))
    }

    /// A scalar's bits, or the length of a list, or whether a table is there.
    fn number(&self, index: usize) -> Result<i64, String> {
        let Field { type_name, default, .. } = self.schema.fields[index];
        let value = match type_name {
            "i8" => self.read::<i8>(index)?.map(i64::from),
            "i32" | "f32" => self.read::<i32>(index)?.map(i64::from),
            "u32" => self.read::<u32>(index)?.map(i64::from),
            "u64" => self.read::<i64>(index)?,
            "list" => self.read::<&[u8]>(index)?.map(|list| list.len() as i64),
            _ => self.read::<Raw>(index)?.map(|_| 1),
        };
        Ok(value.unwrap_or(default))
    }

    pub fn int(&self, name: &str) -> Result<i64, String> {
        self.number(self.mark(name))
    }

    pub fn flag(&self, name: &str) -> Result<bool, String> {
        Ok(self.int(name)? != 0)
    }

    pub fn float(&self, name: &str) -> Result<f32, String> {
        Ok(self.read(self.mark(name))?.unwrap_or_default())
    }

    pub fn bytes(&self, name: &str) -> Result<&'a [u8], String> {
        Ok(self.read(self.mark(name))?.unwrap_or_default())
    }

    pub fn vector<T: VectorRead<'a>>(&self, name: &str) -> Result<Vector<'a, T>, String> {
        Ok(self.read(self.mark(name))?.unwrap_or(Vector::new_empty()))
    }

    /// A short list of 32-bit integers.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>, String> {
        let integers = self.vector::<i32>(name)?;
        limits::LIST.check(integers.len())?;
        Ok(integers.iter().map(i64::from).collect())
    }

    pub fn table(&self, name: &str, schema: &'static Schema) -> Result<Self, String> {
        Ok(Self::new(self.read(self.mark(name))?, schema))
    }

    pub fn tables(&self, name: &str, schema: &str, limit: Limit) -> Result<Vec<Self>, Failure> {
        let (tables, schema) = (self.vector::<Result<Raw, ErrorKind>>(name)?, Schema::named(schema));
        limit.check(tables.len()).map_err(Failure::TooLarge)?;
        Ok(tables
            .iter()
            .map(|raw| Ok(Self::new(Some(raw.map_err(out_of_bounds)?), schema)))
            .collect::<Result<_, String>>()?)
    }

    /// The name of the first field that was not read and is not at its default.
    pub fn unread(&self) -> Result<Option<String>, String> {
        for index in (0..MOST_FIELDS).filter(|index| self.used.get() >> index & 1 == 0) {
            match self.schema.fields.get(index) {
                Some(field) if self.number(index)? != field.default => return Ok(Some(field.name.into())),
                None if self.read::<u8>(index)?.is_some() => return Ok(Some(format!("number {index}"))),
                _ => {}
            }
        }
        Ok(None)
    }
}
