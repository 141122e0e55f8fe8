//! The weight loader.

use pecring_spec::isa::{BURST_BEATS, Carrier, Coding, RowFormat, Space};
use pecring_sv::*;

use super::weight_unpacker::packed_row_bytes;
use super::{Burst, burst, burst_bits, cut_bursts, varies};
use crate::array::row_bits;
use crate::cells::flop_queue;
use crate::control::{has_come, turn_bits};
use crate::engine::{Ask, ask};
use crate::fabric::{transfer_order, tree};
use crate::{Of, Spec, Types};

structure! {
    /// A transfer as the weight loader queues it.
    WeightLoad = weight_load(t) {
        turn: turn_bits(t);
        prefetch: 1, "It ignores its turn, and its end is not reported.";
        from: t.choice::<Space>();
        channels: 1, "For the channel buffer, not the weight buffer.";
        cores: t.n.cores;
        format: t.of::<RowFormat>() => Spec<RowFormat>;
        source: t.n.axi_address_bits;
        bytes: t.n.length_bits;
        rows: row_bits(t) + 1, "Its weight rows, if their length varies.";
    }
}

bundle! {
    /// Asks all cores whether a burst fits, and reserves its room in those that get it.
    pub Reservation(t: &Types) {
        ask: ask(t) => Ask;
        reserve: t.n.cores;
    } back {
        fits: t.n.cores;
    }
}

pub fn weight_loader(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_loader",
        "Cuts loads of weights and channel constants into bursts. It offers each only once every core that \
         gets it has room, so the data needs no queue however late it comes.",
    );
    let (push, given) = (m.input("transfer_push", 1), m.input("transfer_order", transfer_order(t)));
    let taken = m.output("transfer_taken", 1);
    let retired = m.input("retired", turn_bits(t));
    let reservation = Reservation::output(&mut m, t);
    let out = m.stream_out("read", burst(t));

    let fields = WeightLoad {
        turn: given.turn,
        prefetch: given.prefetch,
        from: given.from,
        channels: given.to.eq(t.variant(Space::Channels)),
        cores: given.cores,
        format: given.format,
        source: given.source,
        bytes: given.row_bytes,
        rows: if t.packs_weights() {
            given.dest_step.bits(0, row_bits(t) + 1)
        } else {
            zeros(row_bits(t) + 1)
        },
    };
    let narrowed = m.pack("narrowed", weight_load(t), fields);
    let queue = flop_queue(&mut m, "queued", t.transfer_queue_depth(Carrier::WeightLoader), push, narrowed);
    let oldest = queue.out.data;
    let start = m.wire("start", queue.out.valid & (oldest.prefetch | has_come(oldest.turn, retired)));
    let cut = cut_bursts(&mut m, t, BURST_BEATS * t.bus_bytes, start, oldest.source, oldest.bytes);
    m.assign(queue.out.ready, start & !cut.valid);
    m.assign(taken, queue.out.ready);
    let load = stage!(m, "load", !cut.valid; prefetch = oldest.prefetch, from = oldest.from,
        channels = oldest.channels, cores = oldest.cores, format = oldest.format, first = oldest.source.bits(0, t.n.address_bits));

    m.comment("The question takes a cycle to reach the cores, and their answer another.");
    let asked =
        stage!(m, "asked", ones(1); valid = cut.valid & !cut.take, bytes = cut.bytes, last = cut.last);
    let (rows, counted) =
        count_rows(&mut m, t, load.format, [cut.valid & !load.channels, asked.valid, cut.take], asked.bytes);
    let [bytes, rows] = [asked.bytes, rows].map(|count| count.resize(reservation.ask.bytes.dim()));
    let (mut bytes, mut rows, mut counted) = (bytes, rows, counted);
    if t.packs_weights() {
        m.comment("The first burst of rows of varying length reserves room for them all.");
        let unreserved = m.reg_no_reset("unreserved", oldest.rows.dim());
        m.assign(unreserved.d, cut.valid.mux(cut.take.mux(0, unreserved.q), oldest.rows));
        let varies = m.wire("varies", varies(t, load.format.coding));
        (rows, counted) = (varies.mux(unreserved.q.resize(rows.dim()), rows), counted | varies);
        bytes = load.format.coding.eq(t.variant(Coding::Narrow)).mux(bytes << 1, bytes);
    } else {
        m.unused("rows", oldest.rows);
    }
    let bytes = load.channels.mux(bytes, rows << t.weight_row_bytes().ilog2());
    m.assign_fields(reservation.ask, Ask { channels: load.channels, bytes });
    let answered = tree::is_answered(&mut m, t, asked.valid & !cut.take & (load.channels | counted));
    let fits = m.wire("all_fit", !(load.cores & !reservation.fits).any());
    let cleared = m.flop("cleared", answered & fits, 0);
    m.assign(out.valid, cleared);
    m.assign(cut.take, out.fire());
    m.assign(reservation.reserve, cut.take.mux(load.cores, 0));
    let fields = Burst {
        from: load.from,
        to: load.channels.mux(t.variant(Space::Channels), t.variant(Space::Weights)),
        cores: load.cores,
        format: load.format,
        source: cut.address,
        dest: cut.address.bits(0, t.n.address_bits) - load.first,
        bytes: asked.bytes,
        last: asked.last & !load.prefetch,
    };
    m.assign_fields(out.data, fields);
    m.unused_rest("fields", (given, queue.spare));
    m
}

/// Counts the weight rows that start in a burst of `bytes` bytes, and says when it has them all.
fn count_rows(
    m: &mut Module,
    t: &Types,
    format: Of<RowFormat>,
    [loading, asked, take]: [Expr; 3],
    bytes: Expr,
) -> (Expr, Expr) {
    let many = m.local("RowsAtOnce", t.counted_rows());
    let longest = (BURST_BEATS * t.bus_bytes).max(many.value() * t.pecs_per_chain * t.lanes);
    let bits = m.local("SpanBits", bits_for(2 * longest));
    let pitch = packed_row_bytes(m, t, "row_bytes", format, bits);
    let pitch = m.delay("pitch", pitch);
    m.comment("The bytes, from the burst's start on, of the rows that are counted so far.");
    let (covered, rows) = (m.reg_no_reset("covered", bits), m.reg_no_reset("rows", burst_bits(t)));
    let bytes = bytes.resize(bits);
    let counted = m.wire("counted", covered.q.ge(bytes));
    let further = m.wire("further", covered.q + pitch * many);
    m.comb(&[covered, rows], |b| {
        b.when(!loading | take, |b| {
            b.set(covered.d, loading.mux(covered.q - bytes, 0));
            b.set(rows.d, 0);
        })
        .else_when(asked & further.le(bytes), |b| {
            b.set(covered.d, further);
            b.set(rows.d, rows.q + many);
        })
        .else_when(asked & !counted, |b| {
            b.set(covered.d, covered.q + pitch);
            b.set(rows.d, rows.q + 1);
        });
    });
    (rows.q, counted)
}
