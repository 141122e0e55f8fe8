//! The mover.

use pecring_spec::isa::{Carrier, Space};
use pecring_sv::*;

use super::*;
use crate::Types;
use crate::cells::{low, min, rotate, skid, to_boundary};
use crate::control::{TURN_BITS, has_come, queue_transfers};

structure! {
    /// A flit whose bytes are still to be read.
    PlannedFlit = planned_flit(t) {
        address: 32;
        bytes: t.n.word_bytes.bits_for();
        last: 1;
        shift: t.n.word_bytes.clog2(), "From a byte's place in its source word to that in its destination.";
    }
}

structure! {
    /// A mover's read, and what it is for.
    FlitRead = flit_read(t) {
        request: read_request(t) => ReadRequest;
        planned: planned_flit(t) => PlannedFlit;
    }
}

pub fn mover(t: &Types) -> Module {
    let mut m = Module::new(
        "mover",
        "Runs transfers out of on-chip memory, one at a time. Each flit lies within one word of its source \
         and one granule of its destination, so rows that are aligned alike move a word a cycle.",
    );
    let (word, offset_bits, bits) = (t.word_bytes(), t.word_bytes().ilog2(), bits_for(t.word_bytes()));
    let push = m.input("transfer_push", 1);
    let transfer_order = m.input("transfer_order", transfer_order(t));
    let retired = m.input("retired", TURN_BITS);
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
    let cut = cut_rows(&mut m, start, transfers.data, [t.address_bits(), 32, bits]);
    m.assign(sent.d, (sent.q & !landed) | (cut.take & cut.last));

    m.section("Reading");
    let up_to = |space| to_boundary(cut.dest, t.granule(space).min(word), bits);
    let to_weights = to.eq(t.variant(Space::Weights));
    let dest_room = is_external(t, to).mux(
        up_to(Space::Output),
        to_weights.mux(to_boundary(cut.dest, t.weight_row_bytes().min(word), bits), up_to(Space::Local)),
    );
    let dest_room = match (t.matrix_products, t.transposed_bytes()) {
        (false, _) => dest_room,
        (true, 1) => matrix.transposed.mux(1, dest_room),
        (true, unit) => matrix.transposed.mux(to_boundary(cut.dest, unit, bits), dest_room),
    };
    let dest_room = m.wire("dest_room", dest_room);
    let source_room = m.wire("source_room", to_boundary(cut.source, word, bits));
    m.assign(cut.most, min(source_room, dest_room));
    let shift = low(cut.dest, offset_bits) - low(cut.source, offset_bits);
    let planned = PlannedFlit { address: cut.dest, bytes: cut.bytes, last: cut.last, shift };
    let planned = m.pack("planned", planned_flit(t), planned);
    let request =
        m.pack("request", read_request(t), ReadRequest { shared: from_shared, word: word_of(t, cut.source) });
    let next = m.pack("next", flit_read(t), FlitRead { request, planned });
    let accepts = m.signal("accepts", 1);
    let asked = skid(&mut m, "asked", Stream { valid: cut.valid, ready: accepts, data: next });
    m.assign(cut.take, cut.valid & accepts);
    let (words, planned) =
        buffered_reads(&mut m, port, asked.with(asked.data.request), asked.data.planned, Landing::Buffered);

    m.section("Sending");
    let PlannedFlit { address, bytes, last, shift } = *planned;
    let data = rotate(&mut m, "rotated", words.data, shift);
    m.assign(out.valid, words.valid);
    m.assign(words.ready, out.ready);
    m.assign_fields(out.data, Flit { to, to_core, cores, matrix, address, bytes, last, data });
    m.unused_rest("fields", transfers.data);
    m
}
