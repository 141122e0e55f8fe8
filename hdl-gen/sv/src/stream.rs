//! Valid/ready handshakes.

use crate::{Dim, Expr, Module, Rec, Record, Role, Shape, StructOf, Value, Wire};

/// A valid/ready handshake and its payload.
#[derive(Clone, Copy, Debug)]
pub struct Stream<W = Expr> {
    pub valid: Expr,
    pub ready: Expr,
    pub data: W,
}

/// The assertions on one stream, or on several side by side.
#[derive(Clone, Debug)]
pub(crate) struct Handshake {
    pub name: &'static str,
    pub stream: Stream,
    /// Of one payload.
    pub width: Dim,
}

impl<W: Wire> Stream<W> {
    /// High in the cycle of a transfer.
    pub fn fire(self) -> Expr {
        self.valid & self.ready
    }

    /// The same handshake with another payload.
    pub fn with<V>(self, data: V) -> Stream<V> {
        Stream { valid: self.valid, ready: self.ready, data }
    }
}

impl Module {
    #[track_caller]
    fn declare_stream<S: Shape>(&mut self, role: Role, name: &str, count: Dim, ty: S) -> Stream<S::Wire> {
        Stream {
            valid: self.declare(role, &format!("{name}_valid"), count),
            ready: self.declare(role.back(), &format!("{name}_ready"), count),
            data: self.declare(role, &format!("{name}_data"), ty),
        }
    }

    /// The ports `<name>_valid_i`, `<name>_ready_o` and `<name>_data_i`.
    #[track_caller]
    pub fn stream_in<S: Shape>(&mut self, name: &str, ty: S) -> Stream<S::Wire> {
        self.declare_stream(Role::Input, name, 1.into(), ty)
    }

    /// The ports `<name>_valid_o`, `<name>_ready_i` and `<name>_data_o`, with assertions that an offer
    /// stays, unchanged, until it is taken.
    #[track_caller]
    pub fn stream_out<S: Shape>(&mut self, name: &str, ty: S) -> Stream<S::Wire> {
        let stream = self.request_out(name, ty);
        self.assert_handshake(name, stream);
        stream
    }

    /// The same ports for a request to an arbiter, which may change or be withdrawn before it is granted.
    #[track_caller]
    pub fn request_out<S: Shape>(&mut self, name: &str, ty: S) -> Stream<S::Wire> {
        self.declare_stream(Role::Output, name, 1.into(), ty)
    }

    /// Gives the assertions of [`stream_out`](Self::stream_out) to a stream that is not declared by it.
    #[track_caller]
    pub fn assert_handshake(&mut self, name: &str, stream: Stream<impl Wire>) {
        let data = stream.data.expr();
        self.handshake(name, stream.with(data), data.dim());
    }

    /// The same for one payload that is offered to several receivers, with a bit of `valid` and `ready` for each.
    #[track_caller]
    pub fn assert_handshakes(&mut self, name: &str, stream: Stream<impl Wire>) {
        let data = stream.data.expr();
        self.handshake(name, stream.with(data.repeat(stream.valid.dim())), data.dim());
    }

    #[track_caller]
    fn handshake(&mut self, name: &str, stream: Stream, width: Dim) {
        self.clock();
        self.reset();
        let name = self.claim(&format!("u_{name}_checker"));
        self.handshakes.push(Handshake { name, stream, width });
    }

    /// The signals `<name>_valid`, `<name>_ready` and `<name>_data`.
    #[track_caller]
    pub fn stream<S: Shape>(&mut self, name: &str, ty: S) -> Stream<S::Wire> {
        self.declare_stream(Role::Signal, name, 1.into(), ty)
    }

    /// Passes one stream on as another.
    #[track_caller]
    pub fn connect<W: Wire>(&mut self, to: Stream<W>, from: Stream<W>) {
        self.assign(to.valid, from.valid);
        self.assign(to.data, from.data);
        self.assign(from.ready, to.ready);
    }
}

/// Several streams of one type side by side, as flat vectors.
pub struct Streams<R> {
    pub all: Stream,
    pub ty: StructOf<R>,
}

impl<R: Record> Streams<R> {
    #[track_caller]
    pub fn input(m: &mut Module, name: &str, count: impl Into<Dim>, ty: StructOf<R>) -> Self {
        Self::declare(m, Role::Input, name, count.into(), ty)
    }

    /// Each has the assertions of [`Module::stream_out`].
    #[track_caller]
    pub fn output(m: &mut Module, name: &str, count: impl Into<Dim>, ty: StructOf<R>) -> Self {
        let streams = Self::declare(m, Role::Output, name, count.into(), ty);
        m.handshake(name, streams.all, ty.dim());
        streams
    }

    #[track_caller]
    pub fn signals(m: &mut Module, name: &str, count: impl Into<Dim>, ty: StructOf<R>) -> Self {
        Self::declare(m, Role::Signal, name, count.into(), ty)
    }

    #[track_caller]
    fn declare(m: &mut Module, role: Role, name: &str, count: Dim, ty: StructOf<R>) -> Self {
        Self { all: m.declare_stream(role, name, count, count * ty.dim()), ty }
    }

    /// One of them. To read fields of its payload, first give that a name with [`Module::wire`].
    #[track_caller]
    pub fn at(self, index: impl Into<Value> + Copy) -> Stream<Rec<R>> {
        let Stream { valid, ready, data } = self.all;
        Stream {
            valid: valid.bit(index),
            ready: ready.bit(index),
            data: data.part(index, self.ty.dim()).cast(self.ty),
        }
    }
}

impl<R> Clone for Streams<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Streams<R> {}
