//! A core's compute engine: from a queued instruction to stored results.

mod channel_buffer;
mod drain;
mod gather;
mod issue;
mod position_walker;
mod reader;
mod records;
mod result_writer;
mod row_buffer;
mod tap_walker;
mod weight_store;

pub use records::{Ask, Loads, Message, Orders, ask, message, result};

use pecring_spec::isa::{Compute, Layer};
use pecring_spec::trace::Activity;
use pecring_sv::*;

use crate::Types;
use crate::array::{self, Feed, SCAN_SLACK, pec_array};
use crate::cells::queue;
use crate::fabric::{flit, read_request, write_request};
use crate::requantiser::TableWrite;
use records::*;

pub fn engine(t: &Types) -> Module {
    let mut m = Module::new(
        "engine",
        "Runs a core's compute instructions: walks the windows, reads and pads them, multiplies, requantises \
         and stores. Queues part the stages, so one instruction's scan overlaps the drain of the one before.",
    );
    let word = 8 * t.word_bytes();
    m.port_group("From the controller");
    let orders = Orders::input(&mut m, t);
    let room = m.output("message_room", 1);
    m.port_group("Weights, channel constants and the function table");
    let loader = Loads::input(&mut m, t);
    let fits = m.output("fits", 1);
    let moved = m.stream_in("moved", flit(t));
    m.port_group("The core's memory ports");
    let read = m.stream_out("read", read_request(t));
    let read_word = m.input("read_word", word);
    let write = m.stream_out("write", write_request(t));
    m.port_group("Each stored result, and what the multipliers do");
    let stored = m.output("stored", 1);
    let stored_result = m.output("stored_result", result(t));
    let stored_bytes = m.output("stored_bytes", word);
    let summed = m.output("summed", 1);
    let activity = m.output("activity", t.choice::<Activity>());
    let operands = m.output("operands", bits_for(t.chain_multipliers()));

    m.section("Instructions and their weights");
    let stock = m.signal("stock", stock(t));
    let [claim, spent] = ["claim", "spent"].map(|name| m.signal(name, rows(t)));
    let op = m.stream("op", t.of::<Compute>());
    let layer = m.signal("layer", t.of::<Layer>());
    let waiting = m.signal("waiting", t.choice::<Activity>());
    m.instance(&issue::issue(t), "u_issue")
        .alike(orders)
        .alike((room, stock, claim, layer, waiting))
        .stream("op", op)
        .done();
    let weights = array::Fill::signals(&mut m, t, t.pecs_per_chain);
    let channel_read = [m.signal("channel_read", 1), m.signal("channel_row", channel_bits(t))];
    let channels = m.signal("channels", channel_row_bits(t));
    let table = TableWrite::signals(&mut m);
    m.instance(&weight_store::weight_store(t), "u_weight_store")
        .alike((loader, weights, channel_read, table, fits, stock, claim, spent, channels))
        .stream("moved", moved)
        .done();

    m.section("Scan");
    let position = m.stream("position", position(t));
    m.instance(&position_walker::position_walker(t), "u_position_walker")
        .stream("op", op)
        .alike((layer, stock))
        .stream("position", position)
        .done();
    let scan = m.stream("scan", scan(t));
    let [scan_room, array_room, ticket_valid] =
        ["scan_room", "array_room", "new_ticket_valid"].map(|name| m.signal(name, 1));
    let ticket = m.signal("new_ticket", ticket(t));
    m.instance(&tap_walker::tap_walker(t), "u_tap_walker")
        .ports(&[
            ("op", op.data.whole),
            ("layer", layer.whole),
            ("room", scan_room),
            ("ticket_valid", ticket_valid),
            ("ticket", ticket.whole),
        ])
        .stream("position", position)
        .stream("scan", scan)
        .done();
    let (beat_valid, beat) = (m.signal("beat_valid", 1), m.signal("beat", array::beat(t)));
    let bytes = m.signal("beat_bytes", 8 * beat_bytes(t));
    m.instance(&reader::reader(t), "u_reader")
        .stream("scan", scan)
        .stream("read", read)
        .alike((read_word, beat_valid, beat, bytes))
        .done();
    let tickets = queue(&mut m, "ticket", ticket_valid, ticket);
    let sides = queue(
        &mut m,
        "side",
        beat_valid & beat.feed.eq(t.variant(Feed::Side)),
        bytes.bits(0, 8 * side_bytes(t)),
    );
    let roomy = m.flop("room", array_room & tickets.spare.gt(1) & sides.spare.gt(SCAN_SLACK), 0);
    m.assign(scan_room, roomy);

    m.section("Multiply");
    let sums = m.stream("sums", 32 * t.lanes);
    let [busy, blocked] = ["busy", "blocked"].map(|name| m.signal(name, 1));
    let live = [m.signal("live", t.chain_multipliers()), m.signal("tap_live", t.window_taps())];
    let fed = m.wire("fed", cat(live));
    m.assign(operands, fed.count_ones(operands.width()));
    let done = m.signal("unused_done", t.pecs_per_chain);
    m.instance(&pec_array(t), "u_pec_array")
        .ports(&[("room", array_room), ("beat_bytes", bytes.bits(0, 8 * t.scan_bytes().max(t.lanes)))])
        .alike(weights)
        .alike((beat_valid, beat, busy, summed, live[0], live[1], blocked))
        .port("done", done)
        .stream("sums", sums)
        .done();

    m.section("Finish");
    let step = m.stream("step", step(t));
    let results = (m.signal("result_valid", 1), m.signal("result", result(t)), m.signal("result_room", 1));
    m.instance(&drain::drain(t), "u_drain")
        .stream("sums", sums)
        .stream("ticket", tickets.out)
        .stream("side", sides.out)
        .stream("step", step)
        .alike((channel_read, results, spent))
        .done();
    let gathered = [m.signal("gathered_valid", 1), m.signal("gathered", 8 * side_bytes(t))];
    m.instance(&gather::gather(t), "u_gather")
        .stream("step", step)
        .alike(channels)
        .alike(table)
        .alike(gathered)
        .done();
    m.instance(&result_writer::result_writer(t), "u_result_writer")
        .alike((results, gathered, stored, stored_result, stored_bytes))
        .stream("write", write)
        .done();

    m.section("What the multipliers do");
    m.comment("Sums whose walk is complete and whose multiplication is not.");
    let open = m.reg("open_sums", 7, 0);
    m.assign(open.d, open.q + ticket_valid.resize(7) - sums.fire().resize(7));
    let draining = step.valid | !sums.ready | write.valid;
    let state = |activity| t.variant(activity);
    m.comb(&[], |b| {
        b.when(busy, |b| b.set(activity, state(Activity::Busy)))
            .else_when(blocked, |b| b.set(activity, state(Activity::WaitOutput)))
            .else_when(op.valid | open.q.any(), |b| b.set(activity, state(Activity::WaitScan)))
            .else_when(draining, |b| b.set(activity, state(Activity::WaitOutput)))
            .otherwise(|b| b.set(activity, waiting));
    });
    m
}
