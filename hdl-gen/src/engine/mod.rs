//! A core's compute engine: from a queued instruction to stored results.

mod channel_buffer;
mod drain;
mod gather;
mod issue;
mod matrix_writer;
mod position_walker;
mod reader;
mod records;
mod result_writer;
mod row_buffer;
mod row_port;
mod side_walker;
mod tap_walker;
mod weight_filter;
mod weight_store;

pub use records::{Ask, Loads, Message, NewResult, Orders, ResultPlace, Stored, Usage, ask, message, result};

use pecring_spec::isa::{Compute, Layer};
use pecring_spec::trace::Activity;
use pecring_sv::*;

use crate::array::{self, Beat, Feed, Fill, pec_array, total_bits, window_banks};
use crate::bus::UnpackedRows;
use crate::fabric::{ReadPort, flit, write_request};
use crate::requantiser::TableWrite;
use crate::{Of, Types};
use records::*;
pub(crate) use records::{busy_count_bits, channel_bits, side_term_bits, tap_count_bits};
use row_port::{Detour, Ends};
use weight_filter::Marks;

bundle! {
    /// A beat that leaves the reader.
    Scanned(t: &Types) { beat_valid: 1; beat: array::beat(t) => Beat; beat_bytes: beat_bytes(t) * 8; }
}

pub fn engine(t: &Types) -> Module {
    let mut m = Module::new(
        "engine",
        "Runs a core's compute instructions: walks the windows, reads and pads them, multiplies, requantises \
         and stores. Queues part the stages, so one instruction's scan overlaps the drain of the one before.",
    );
    m.port_group("From the controller");
    let orders = Orders::input(&mut m, t);
    let taken = m.output("message_taken", 1);
    m.port_group("Weights, channel constants and the function table");
    let loader = Loads::input(&mut m, t);
    let fits = m.output("fits", 1);
    let unpacked = UnpackedRows::input(&mut m, t, 1);
    let moved = m.stream_in("moved", flit(t));
    m.port_group("The core's memory ports");
    let read = (ReadPort::declare(&mut m, t), t.has_shared().then(|| m.input("shared_spans", 1)));
    let write = m.stream_out("write", write_request(t));
    m.port_group("Each stored result, and what the multipliers do");
    let (stored, usage) = (Stored::output(&mut m, t), Usage::output(&mut m, t));

    m.section("Instructions and their weights");
    let stock = m.signal("stock", stock(t));
    let [claim, spent] = ["claim", "spent"].map(|name| m.signal(name, rows(t)));
    let op = m.stream("op", t.of::<Compute>());
    let layer = m.signal("layer", t.of::<Layer>());
    let waiting = m.signal("waiting", t.choice::<Activity>());
    m.instance(&issue::issue(t), "u_issue")
        .alike(orders)
        .alike((taken, stock, claim, layer, waiting))
        .stream("op", op)
        .done();
    let weights = Fill::signals(&mut m, t, t.n.pecs);
    let channel_read = [m.signal("channel_read", 1), m.signal("channel_row", channel_bits(t))];
    let channels = m.signal("channels", channel_row_bits(t));
    let table = TableWrite::signals(&mut m, t);
    let marks = t.skips_weights().then(|| Marks::signals(&mut m, t));
    m.instance(&weight_store::weight_store(t), "u_weight_store")
        .alike(marks)
        .alike((loader, unpacked, weights, channel_read, table, fits, stock, claim, spent, channels))
        .stream("moved", moved)
        .done();

    m.section("Scan");
    let [array_room, side_room] = ["array_room", "side_room"].map(|name| m.signal(name, 1));
    let beat_room = m.flop("beat_room", array_room & side_room, 0);
    let pending = m.signal("pending", 1);
    let (scanned, notes, detour) =
        place_scan(&mut m, t, (op, layer, stock), (read, marks), [beat_room, pending]);

    m.section("Multiply");
    let sums = m.stream("sums", t.n.lanes * total_bits(t));
    let [busy, summed, blocked] = ["busy", "summed", "blocked"].map(|name| m.signal(name, 1));
    let live = [m.signal("live", t.n.pecs * t.n.multipliers), m.signal("tap_live", window_banks(t))];
    let fed = m.wire("fed", cat(live));
    m.assign(usage.operands, fed.count_ones(usage.operands.dim()));
    let done = m.signal("unused_done", t.n.pecs);
    let nearly_full = t.zero_skip.then(|| m.signal("nearly_full", 1));
    let beat = nearly_full.map_or(scanned.beat, |nearly_full| {
        m.comment("The walker cannot see the zeros, so a task that has few is cut short here.");
        m.cover("task_is_cut_short", scanned.beat_valid & nearly_full & !scanned.beat.close);
        m.pack("cut_beat", array::beat(t), Beat { close: scanned.beat.close | nearly_full, ..*scanned.beat })
    });
    m.instance(&pec_array(t), "u_pec_array")
        .alike((weights, scanned.beat_valid, nearly_full, busy, summed, live, blocked))
        .port("beat", beat)
        .port("beat_bytes", scanned.beat_bytes.bits(0, 8 * t.scan_bytes().max(t.lanes)))
        .ports(&[("room", array_room), ("done", done)])
        .stream("sums", sums)
        .done();

    m.section("Finish");
    let step = m.stream("step", step(t));
    let result = NewResult::signals(&mut m, t);
    m.instance(&drain::drain(t), "u_drain")
        .port("side_valid", scanned.beat_valid & scanned.beat.feed.eq(t.variant(Feed::Side)))
        .port("side", scanned.beat_bytes.bits(0, side_bytes(t) * 8))
        .alike((sums, notes, side_room, pending, step, channel_read, result, spent))
        .done();
    let gathered = [m.signal("gathered_valid", 1), m.signal("gathered", side_bytes(t) * 8)];
    m.instance(&gather::gather(t), "u_gather").alike((step, channels, table, gathered)).done();
    let ends = Ends { result, gathered, busy, summed };
    let Ends { result, gathered, busy, summed } =
        detour.map_or(ends, |detour| detour.place(&mut m, t, (op, layer), scanned, stored, ends));
    m.instance(&result_writer::result_writer(t), "u_result_writer")
        .bundle("result_", result)
        .ports(&[("gathered_valid", gathered[0]), ("gathered", gathered[1])])
        .alike((stored, write))
        .done();
    m.assign(usage.summed, summed);

    m.section("What the multipliers do");
    let draining = step.valid | !sums.ready | write.valid;
    let (activity, state) = (usage.activity, |activity| t.variant(activity));
    m.comb(&[], |b| {
        b.when(busy, |b| b.set(activity, state(Activity::Busy)))
            .else_when(weights.valid & !blocked & pending, |b| b.set(activity, state(Activity::WaitWeights)))
            .else_when(blocked, |b| b.set(activity, state(Activity::WaitOutput)))
            .else_when(op.valid | pending, |b| b.set(activity, state(Activity::WaitScan)))
            .else_when(draining, |b| b.set(activity, state(Activity::WaitOutput)))
            .otherwise(|b| b.set(activity, waiting));
    });
    m
}

/// The walkers and the reader, and the streams between them that pass the row unit.
fn place_scan(
    m: &mut Module,
    t: &Types,
    (op, layer, stock): (Stream<Of<Compute>>, Of<Layer>, Rec<Stock>),
    (read, marks): ((ReadPort, Option<Expr>), Option<Marks>),
    [room, pending]: [Expr; 2],
) -> (Scanned, DrainNotes, Option<Detour>) {
    let position = m.stream("position", position(t));
    m.instance(&position_walker::position_walker(t), "u_position_walker")
        .alike((op, layer, stock, position))
        .done();
    let (scan, notes) = (m.stream("scan", scan(t)), DrainNotes::signals(m, t));
    let detour = t.row_operators.then(|| Detour::signals(m, t, position, scan));
    m.instance(&tap_walker::tap_walker(t), "u_tap_walker")
        .port("op", op.data)
        .stream("position", detour.map_or(position, |detour| detour.window))
        .stream("scan", detour.map_or(scan, |detour| detour.tap))
        .alike((layer, notes, t.runs_two_of_four().then_some(pending)))
        .done();
    let scanned = Scanned::signals(m, t);
    m.instance(&reader::reader(t), "u_reader").alike((scan, read, marks, scanned)).port("room", room).done();
    (scanned, notes, detour)
}
