//! Groups of signals that are declared and connected together.

use crate::{Expr, Module, Rec, Record, Shape, Stream, Wire};

/// Any number of signals: one, a stream, a bundle, or a tuple, array or option of those.
pub trait Signals {
    fn list(&self) -> Vec<Expr>;
}

/// Ports that belong together, as [`bundle!`](crate::bundle) declares them.
pub trait Bundle: Copy {
    /// Each member's name, without the prefix, and its expression.
    fn members(self) -> Vec<(&'static str, Expr)>;
}

/// How a bundle or a stream is declared, named after its members that flow forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Signal,
}

impl Role {
    /// The role of the members that flow back.
    pub fn back(self) -> Role {
        match self {
            Role::Input => Role::Output,
            Role::Output => Role::Input,
            Role::Signal => Role::Signal,
        }
    }
}

impl Module {
    #[track_caller]
    pub fn declare<S: Shape>(&mut self, role: Role, name: &str, ty: S) -> S::Wire {
        match role {
            Role::Input => self.input(name, ty),
            Role::Output => self.output(name, ty),
            Role::Signal => self.signal(name, ty),
        }
    }
}

/// Declares a bundle of ports: a Rust struct with the constructors `input`, `output` and `signals`.
///
/// ```
/// pecring_sv::bundle! {
///     /// A write, and whether it is taken.
///     Write(bytes: u32) ["write_"] { enable: 1; data: 8 * bytes; } back { taken: 1; }
/// }
///
/// let mut m = pecring_sv::Module::new("sink", "");
/// let write = Write::input(&mut m, 4);
/// m.assign(write.taken, write.enable & write.data.any());
/// assert!(m.text("demo").contains("write_taken_o = write_enable_i && (|write_data_i);"));
/// ```
#[macro_export]
macro_rules! bundle {
    (
        $(#[$meta:meta])* $vis:vis $name:ident($($argument:ident: $type:ty),*) $([$prefix:expr])?
        { $($forward:ident: $shape:expr $(=> $record:ty)?;)* }
        $(back { $($back:ident: $back_shape:expr $(=> $back_record:ty)?;)+ })?
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        $vis struct $name {
            $(pub $forward: $crate::member!($($record)?),)*
            $($(pub $back: $crate::member!($($back_record)?),)+)?
        }

        // Few bundles are declared in all three roles.
        #[allow(dead_code)]
        impl $name {
            #[track_caller]
            pub fn declare(m: &mut $crate::Module, role: $crate::Role $(, $argument: $type)*) -> Self {
                let name = |member: &str| [$(AsRef::<str>::as_ref(&$prefix),)? member].concat();
                Self {
                    $($forward: m.declare(role, &name(stringify!($forward)), $shape),)*
                    $($($back: m.declare(role.back(), &name(stringify!($back)), $back_shape),)+)?
                }
            }

            #[track_caller]
            pub fn input(m: &mut $crate::Module $(, $argument: $type)*) -> Self {
                Self::declare(m, $crate::Role::Input $(, $argument)*)
            }

            #[track_caller]
            pub fn output(m: &mut $crate::Module $(, $argument: $type)*) -> Self {
                Self::declare(m, $crate::Role::Output $(, $argument)*)
            }

            #[track_caller]
            pub fn signals(m: &mut $crate::Module $(, $argument: $type)*) -> Self {
                Self::declare(m, $crate::Role::Signal $(, $argument)*)
            }
        }

        impl $crate::Bundle for $name {
            fn members(self) -> Vec<(&'static str, $crate::Expr)> {
                vec![
                    $((stringify!($forward), $crate::Wire::expr(self.$forward)),)*
                    $($((stringify!($back), $crate::Wire::expr(self.$back)),)+)?
                ]
            }
        }

        impl $crate::Signals for $name {
            fn list(&self) -> Vec<$crate::Expr> {
                $crate::Bundle::members(*self).into_iter().map(|(_, member)| member).collect()
            }
        }
    };
}

impl Signals for Expr {
    fn list(&self) -> Vec<Expr> {
        vec![*self]
    }
}

impl<R: Record> Signals for Rec<R> {
    fn list(&self) -> Vec<Expr> {
        vec![self.whole]
    }
}

impl<W: Wire> Signals for Stream<W> {
    fn list(&self) -> Vec<Expr> {
        vec![self.valid, self.ready, self.data.expr()]
    }
}

impl<T: Signals> Signals for [T] {
    fn list(&self) -> Vec<Expr> {
        self.iter().flat_map(T::list).collect()
    }
}

impl<T: Signals, const N: usize> Signals for [T; N] {
    fn list(&self) -> Vec<Expr> {
        self[..].list()
    }
}

impl<T: Signals> Signals for Vec<T> {
    fn list(&self) -> Vec<Expr> {
        self[..].list()
    }
}

impl<T: Signals> Signals for Option<T> {
    fn list(&self) -> Vec<Expr> {
        self.as_slice().list()
    }
}

impl<T: Signals + ?Sized> Signals for &T {
    fn list(&self) -> Vec<Expr> {
        T::list(self)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Signals, $($rest: Signals),*> Signals for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn list(&self) -> Vec<Expr> {
                let ($first, $($rest),*) = self;
                [$first.list(), $($rest.list()),*].concat()
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P);
