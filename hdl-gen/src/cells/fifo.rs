//! Queues: a short one in flops, and a long one in a RAM.

use pecring_sv::*;

use super::ram::{ram_1r1w, register_file};

pub fn fifo(width: impl Into<Dim>, depth: u32) -> Module {
    let width = width.into();
    let entries = register_file(width.value(), depth);
    let mut m = Module::new(
        "fifo",
        "A queue in flops, of any depth. Latency 1, one entry a cycle from a depth of 2 on. The writer \
         watches spare_o, so a pipeline can count the entries that it has under way. No input reaches an \
         output in the same cycle.",
    );
    let (width, depth) = (m.parameter("Width", width), m.parameter("Depth", depth));
    let bits = m.local("AddressBits", depth.at_least(2).clog2());
    let push = m.input("push", 1);
    let data = m.input("data", width);
    let spare = m.output("spare", (depth + 1).clog2());
    let pop = m.stream_out("pop", width);

    let [tail, head] = ["tail", "head"].map(|name| m.reg(name, bits, 0));
    let free = m.reg("spare", spare.dim(), depth);
    m.comb(&[tail, head, free], |b| {
        for (moves, pointer) in [(push, tail), (pop.fire(), head)] {
            b.when(moves, |b| b.set(pointer.d, pointer.q.eq(depth - 1).mux(0, pointer.q + 1)));
        }
        b.when(push.ne(pop.fire()), |b| b.set(free.d, push.mux(free.q - 1, free.q + 1)));
    });
    m.assign(spare, free.q);
    m.assign(pop.valid, free.q.ne(depth));
    m.instance(&entries, "u_entries")
        .parameters(&[("Width", width), ("Depth", depth), ("AddressBits", bits)])
        .ports(&[("write", push), ("write_address", tail.q), ("write_data", data)])
        .ports(&[("read_address", head.q), ("read_data", pop.data)])
        .done();
    m.assert("never_overflows", push.implies(free.q.any()));
    m
}

pub fn ram_fifo(width: impl Into<Dim>, depth: u32) -> Module {
    let width = width.into();
    let entries = ram_1r1w(width.value(), depth, width.value());
    let mut m = Module::new(
        "ram_fifo",
        "A queue in a RAM, whose read register is the output. Latency 2, one entry a cycle. The writer \
         watches spare_o, so a pipeline can count the entries that it has under way. Depth is a power of two.",
    );
    let (width, depth) = (m.parameter("Width", width), m.parameter("Depth", depth));
    let bits = m.local("AddressBits", depth.clog2());
    let push = m.input("push", 1);
    let data = m.input("data", width);
    let spare = m.output("spare", bits + 1);
    let pop = m.stream_out("pop", width);

    let tail = m.reg("tail", bits, 0);
    let free = m.reg("spare", bits + 1, depth);
    let valid = m.reg("valid", 1, 0);
    let read = m.wire("read", !free.q.msb() & (!valid.q | pop.ready));
    m.comment("The oldest entry lies as far past the tail as there are spare ones.");
    let head = m.wire("head", tail.q + free.q.bits(0, bits));
    m.assign(tail.d, tail.q + push.resize(bits));
    m.assign(valid.d, read | (valid.q & !pop.ready));
    m.comb(&[free], |b| {
        b.when(read ^ push, |b| b.set(free.d, push.mux(free.q - 1, free.q + 1)));
    });
    m.assign(spare, free.q);
    m.assign(pop.valid, valid.q);
    m.instance(&entries, "u_entries")
        .parameters(&[("Width", width), ("Depth", depth), ("Slice", width)])
        .ports(&[("write", push), ("write_address", tail.q), ("write_mask", lit(1, 1)), ("write_data", data)])
        .ports(&[("read", read), ("read_address", head), ("read_data", pop.data)])
        .done();
    m.assert("never_overflows", push.implies(free.q.any()));
    m
}

/// The far end of a queue. Its user drives `ready`.
#[derive(Clone, Copy)]
pub struct Queue<W = Expr> {
    pub out: Stream<W>,
    /// Entries that may still be pushed.
    pub spare: Expr,
}

/// Instantiates `u_<name>_queue` in flops. It takes `data` when `push` is set and gives the stream `<name>`.
#[track_caller]
pub fn flop_queue<W: Wire>(
    m: &mut Module,
    name: &str,
    depth: impl Into<Dim>,
    push: Expr,
    data: W,
) -> Queue<W> {
    let depth = named_depth(m, name, depth.into());
    place(m, &fifo(data.expr().dim(), depth.value()), name, depth, push, data)
}

/// As [`flop_queue`], in a RAM.
#[track_caller]
pub fn ram_queue<W: Wire>(
    m: &mut Module,
    name: &str,
    depth: impl Into<Dim>,
    push: Expr,
    data: W,
) -> Queue<W> {
    let depth = named_depth(m, name, depth.into());
    place(m, &ram_fifo(data.expr().dim(), depth.value()), name, depth, push, data)
}

/// A depth that is only a number becomes the `localparam` `<Name>Depth`.
#[track_caller]
fn named_depth(m: &mut Module, name: &str, depth: Dim) -> Dim {
    depth.number().map_or(depth, |_| m.local(&format!("{}Depth", heck::AsUpperCamelCase(name)), depth))
}

#[track_caller]
fn place<W: Wire>(m: &mut Module, cell: &Module, name: &str, depth: Dim, push: Expr, data: W) -> Queue<W> {
    let data = data.expr();
    let out = m.stream(name, data.ty());
    let spare = m.signal(&format!("{name}_spare"), depth.bits_for());
    m.instance(cell, &format!("u_{name}_queue"))
        .parameters(&[("Depth", depth)])
        .ports(&[("push", push), ("data", data), ("spare", spare)])
        .stream("pop", out)
        .done();
    // A queue that never holds its writer back keeps one entry for a push that comes with a pop.
    let fills = if spare.width() > 1 { out.valid & !(spare >> 1).any() } else { out.valid };
    m.cover(&format!("{name}_queue_fills"), fills);
    Queue { out: out.with(W::of(out.data)), spare }
}
