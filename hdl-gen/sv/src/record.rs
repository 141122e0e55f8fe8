//! Structs whose fields Rust knows by name.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::{Dim, Expr, Module, Struct, Type, Value};

/// The Rust side of a packed struct.
pub trait Record {
    /// A Rust struct with an expression for each field.
    type Fields: Copy;

    fn split(whole: Expr) -> Self::Fields;
    /// The fields from the least significant bits up.
    fn join(fields: Self::Fields) -> Vec<Expr>;
}

/// An expression that is a struct: `task.row` is one field, and `task.whole` is all of it.
pub struct Rec<R: Record> {
    pub whole: Expr,
    fields: R::Fields,
}

/// The type of a [`Rec`].
pub struct StructOf<R>(Struct, PhantomData<fn() -> R>);

/// One expression, with or without typed fields.
pub trait Wire: Copy + Into<Expr> + Into<Value> {
    fn of(expr: Expr) -> Self;

    fn expr(self) -> Expr {
        self.into()
    }
}

/// What a signal is declared as: a width, a [`Type`] or a [`StructOf`].
pub trait Shape {
    /// What the declaration returns.
    type Wire: Wire;

    fn into_type(self) -> Type;
}

impl Wire for Expr {
    fn of(expr: Expr) -> Expr {
        expr
    }
}

impl<R: Record> Wire for Rec<R> {
    #[track_caller]
    fn of(whole: Expr) -> Self {
        Self { whole, fields: R::split(whole) }
    }
}

impl<T: Into<Type>> Shape for T {
    type Wire = Expr;

    #[track_caller]
    fn into_type(self) -> Type {
        self.into()
    }
}

impl<R: Record> Shape for StructOf<R> {
    type Wire = Rec<R>;

    fn into_type(self) -> Type {
        self.0.into()
    }
}

impl<R: Record> Rec<R> {
    pub fn ty(self) -> StructOf<R> {
        StructOf::new(self.whole.ty().structure().expect("it has fields"))
    }

    pub fn width(self) -> u32 {
        self.whole.width()
    }

    pub fn dim(self) -> Dim {
        self.whole.dim()
    }
}

impl<R> StructOf<R> {
    /// `structure` must have the fields of `R`.
    pub fn new(structure: Struct) -> Self {
        Self(structure, PhantomData)
    }
}

impl Module {
    /// Declares a struct and assigns every field.
    #[track_caller]
    pub fn pack<R: Record>(&mut self, name: &str, ty: StructOf<R>, fields: R::Fields) -> Rec<R> {
        let signal = self.signal(name, ty);
        self.assign_fields(signal, fields);
        signal
    }

    /// Assigns every field of a struct.
    #[track_caller]
    pub fn assign_fields<R: Record>(&mut self, target: Rec<R>, fields: R::Fields) {
        for (field, value) in R::join(target.fields).into_iter().zip(R::join(fields)) {
            self.assign(field, value);
        }
    }

    /// Declares `name` as struct number `index` of a flat vector, so that its fields can be read by name.
    #[track_caller]
    pub fn unpack<R: Record>(
        &mut self,
        name: &str,
        ty: StructOf<R>,
        flat: Expr,
        index: impl Into<Value>,
    ) -> Rec<R> {
        self.wire(name, flat.part(index, ty.dim()).cast(ty))
    }
}

impl<R: Record> Clone for Rec<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Record> Copy for Rec<R> {}

impl<R> Clone for StructOf<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for StructOf<R> {}

impl<R: Record> Deref for Rec<R> {
    type Target = R::Fields;

    fn deref(&self) -> &R::Fields {
        &self.fields
    }
}

impl<R> Deref for StructOf<R> {
    type Target = Struct;

    fn deref(&self) -> &Struct {
        &self.0
    }
}

impl<R> From<StructOf<R>> for Struct {
    fn from(ty: StructOf<R>) -> Struct {
        ty.0
    }
}

impl<R: Record> From<Rec<R>> for Expr {
    fn from(record: Rec<R>) -> Expr {
        record.whole
    }
}

impl<R: Record> From<Rec<R>> for Value {
    fn from(record: Rec<R>) -> Value {
        Value::Expr(record.whole)
    }
}

/// The Rust type of a member that [`record!`] or [`bundle!`](crate::bundle) declares.
#[doc(hidden)]
#[macro_export]
macro_rules! member {
    () => { $crate::Expr };
    ($record:ty) => { $crate::Rec<$record> };
}

/// Declares a Rust struct of expressions as a [`Record`]. A field that is itself one is `name => Type`.
#[macro_export]
macro_rules! record {
    ($(#[$meta:meta])* $vis:vis $name:ident { $($field:ident $(=> $record:ty)?),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        $vis struct $name {
            $(pub $field: $crate::member!($($record)?),)+
        }

        impl $crate::Record for $name {
            type Fields = Self;

            fn split(whole: $crate::Expr) -> Self {
                Self { $($field: $crate::Wire::of(whole.field(stringify!($field))),)+ }
            }

            fn join(fields: Self) -> Vec<$crate::Expr> {
                vec![$($crate::Wire::expr(fields.$field)),+]
            }
        }
    };
}
