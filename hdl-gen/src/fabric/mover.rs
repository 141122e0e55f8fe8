//! The mover.

use pecring_spec::isa::{Carrier, Space};
use pecring_spec::queues::READ_LATENCY;
use pecring_sv::*;

use super::*;
use crate::Types;
use crate::cells::{low, min, rotate, skid, to_boundary};
use crate::control::{has_come, queue_transfers, turn_bits};

structure! {
    /// A flit whose bytes are still to be read.
    PlannedFlit = planned_flit(t) {
        address: t.n.axi_address_bits;
        bytes: t.n.word_bytes.bits_for();
        last: 1;
    }
}

structure! {
    /// A mover's read, and what it is for.
    FlitRead = flit_read(t) {
        request: read_request(t) => ReadRequest;
        planned: planned_flit(t) => PlannedFlit;
        shift: t.n.word_bytes.clog2(), "From a byte's place in its source word to that in its destination.";
    }
}

pub fn mover(t: &Types) -> Module {
    let mut m = Module::new(
        "mover",
        "Runs transfers out of on-chip memory, one at a time. Each flit lies within one word of its source \
         and one granule of its destination, so rows that are aligned alike move a word a cycle.",
    );
    let (word, offset_bits, bits) = (t.n.word_bytes, t.n.word_bytes.clog2(), t.n.word_bytes.bits_for());
    let push = m.input("transfer_push", 1);
    let transfer_order = m.input("transfer_order", transfer_order(t));
    let retired = m.input("retired", turn_bits(t));
    let port = ReadPort::declare(&mut m, t);
    let out = m.stream_out("flit", flit(t));
    m.port_group("The last flit is written, which ends the transfer");
    let landed = m.input("landed", 1);

    let transfers = queue_transfers(&mut m, t, Carrier::Core, push, transfer_order);
    let oldest = transfers.data;
    m.assign(transfers.ready, landed);
    m.comment("Copied out of the queue, as they steer every flit.");
    let from_shared = m.delay("from_shared", oldest.from.eq(t.variant(Space::Shared)));
    let [to, to_core, cores] = [("to", oldest.to), ("to_core", oldest.to_core), ("cores", oldest.cores)]
        .map(|(name, field)| m.delay(name, field));
    let matrix = m.delay("matrix", oldest.matrix);
    let sent = m.reg("sent", 1, 0);
    let start = transfers.valid & !sent.q & has_come(oldest.turn, retired);
    let cut = cut_rows(&mut m, start, transfers.data, [t.n.address_bits, t.n.axi_address_bits, bits]);
    m.assign(sent.d, (sent.q & !landed) | (cut.take & cut.last));

    m.section("Reading");
    let dest_room = dest_room(&mut m, t, cut.dest, to, matrix.transposed);
    let source_room = m.wire("source_room", to_boundary(cut.source, word, bits));
    m.assign(cut.most, min(source_room, dest_room));
    let shift = low(cut.dest, offset_bits) - low(cut.source, offset_bits);
    let planned = PlannedFlit { address: cut.dest, bytes: cut.bytes, last: cut.last };
    let planned = m.pack("planned", planned_flit(t), planned);
    let request = m.pack(
        "request",
        read_request(t),
        ReadRequest {
            shared: from_shared,
            word: word_of(t, cut.source),
            spill: zeros(t.n.word_bytes.clog2()),
        },
    );
    let next = m.pack("next", flit_read(t), FlitRead { request, planned, shift });
    let accepts = m.signal("accepts", 1);
    let asked = skid(&mut m, "asked", Stream { valid: cut.valid, ready: accepts, data: next });
    m.assign(cut.take, cut.valid & accepts);
    let port = ReadPort { word: align(&mut m, port, asked.data.shift), ..port };
    let (words, planned) = buffered_reads(
        &mut m,
        port,
        (asked.with(asked.data.request), None),
        asked.data.planned,
        Landing::Buffered,
    );

    m.section("Sending");
    let PlannedFlit { address, bytes, last } = *planned;
    m.assign(out.valid, words.valid);
    m.assign(words.ready, out.ready);
    m.assign_fields(out.data, Flit { to, to_core, cores, matrix, address, bytes, last, data: words.data });
    m.unused_rest("fields", transfers.data);
    m
}

/// Declares the word that arrives, rotated by the `shift` that its request had.
fn align(m: &mut Module, port: ReadPort, shift: Expr) -> Expr {
    const { assert!(READ_LATENCY == 2) };
    m.comment(
        "A word is rotated as it arrives, since a flit has far to go. Other units' words are kept out.",
    );
    let granted = m.flop("granted", port.request.fire(), 0);
    let arrives = m.flop("arrives", granted, 0);
    let shift = m.capture("granted_shift", port.request.valid, shift);
    let shift = m.capture("shift", granted, shift);
    rotate(m, "rotated", arrives.mux(port.word, 0), shift)
}

/// Declares the bytes from `dest` to the end of its granule: a word, unless the destination is narrower.
fn dest_room(m: &mut Module, t: &Types, dest: Expr, to: Expr, is_transposed: Expr) -> Expr {
    let up_to = |granule: Dim| to_boundary(dest, granule, t.n.word_bytes.bits_for());
    let mut room = up_to(t.n.word_bytes);
    if t.weight_row_bytes() < t.word_bytes() {
        let row = m.local("WeightRowBytes", t.weight_row_bytes());
        room = to.eq(t.variant(Space::Weights)).mux(up_to(row), room);
    }
    if t.bus_bytes < t.word_bytes() {
        room = is_external(t, to).mux(up_to(t.n.bus_bytes), room);
    }
    let room = match (t.matrix_products, t.transposed_bytes()) {
        (false, _) => room,
        (true, 1) => is_transposed.mux(1, room),
        (true, bytes) => is_transposed.mux(up_to(m.local("TransposedBytes", bytes)), room),
    };
    m.wire("dest_room", room)
}
