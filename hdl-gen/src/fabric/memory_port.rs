//! A core's way to its local memory and to the shared one.

use pecring_sv::*;

use super::banks::at_read;
use super::local_memory::local_memory;
use super::{ReadRequest, WriteRequest, read_request, write_request};
use crate::Types;
use crate::cells::{arbitrate, skid};

/// The readers and the writers, by their places. The last two write for units outside the core.
pub const ENGINE: u32 = 0;
pub const MOVER: u32 = 1;
pub const RING: u32 = 2;
pub const CONTROLLER: u32 = 3;

pub fn readers(t: &Types) -> Dim {
    t.size("PortReaders", MOVER + 1, "Units that read through a core's port: the engine and the mover.")
}

pub fn writers(t: &Types) -> Dim {
    t.size("PortWriters", CONTROLLER + 1, "Those that write through it: these, the ring and the controller.")
}

structure! {
    /// A write on its way to a core's memories.
    HeldWrite = held_write(t) {
        request: write_request(t) => WriteRequest;
        closes: readers(t), "It ends an instruction of the engine or of the mover.";
        is_result: 1, "It is the engine's.";
    }
}

/// A core's ports on the shared memory.
#[derive(Clone, Copy)]
pub struct SharedPort {
    read: Stream<Rec<ReadRequest>>,
    word: Expr,
    write: Stream<Rec<WriteRequest>>,
}

impl SharedPort {
    pub fn declare(m: &mut Module, t: &Types) -> Option<Self> {
        t.has_shared().then(|| {
            m.port_group("The shared memory");
            Self {
                read: m.stream_out("shared_read", read_request(t)),
                word: m.input("shared_word", t.n.word_bits),
                write: m.stream_out("shared_write", write_request(t)),
            }
        })
    }
}

impl Signals for SharedPort {
    fn list(&self) -> Vec<Expr> {
        (self.read, self.word, self.write).list()
    }
}

pub fn memory_port(t: &Types) -> Module {
    let mut m = Module::new(
        "memory_port",
        "Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory, which \
         is here, or to the shared memory. The word read comes two cycles after its grant. Writes pass \
         through a buffer and stay in order.",
    );
    let reads = Streams::input(&mut m, "read", readers(t), read_request(t));
    let read_word = m.output("read_word", t.n.word_bits);
    let writes = Streams::input(&mut m, "write", writers(t), write_request(t));
    m.port_group(
        "For the engine and the mover: their write ends an instruction; one that does has reached its memory",
    );
    let (closes, closed) = (m.input("closes", readers(t)), m.output("closed", readers(t)));
    m.port_group("There is a write for the memories; it reaches its own in this cycle");
    let [writing, wrote] = ["writing", "wrote"].map(|name| m.output(name, 1));
    let written = m.output("written", write_request(t));
    let shared = SharedPort::declare(&mut m, t);

    m.section("Reads");
    m.comment("The engine has the port unless the mover asked a cycle ago. While both ask, they alternate.");
    let mover_reads = m.reg("mover_reads", 1, 0);
    let reader = reads.at(mover_reads.q);
    let (asks, read) = (m.wire("asks", reader.valid), m.wire("read", reader.data));
    let read_served = m.signal("read_served", 1);
    let yields = m.wire("yields", !asks | read_served);
    let [engine_asks, mover_asks] = [ENGINE, MOVER].map(|unit| reads.at(unit).valid);
    m.assign(mover_reads.d, mover_asks & mover_reads.q.mux(!yields | !engine_asks, yields));
    m.assign(reads.all.ready, cat([read_served & mover_reads.q, read_served & !mover_reads.q]));

    m.section("Writes");
    let outside = m.mask("OutsideWriters", writers(t), |unit| unit >= RING, "The ring and the controller.");
    let requests = if t.is_distributed() {
        let first =
            m.mask("FirstWriter", writers(t), |unit| unit == CONTROLLER, "The tree cannot be held up.");
        m.wire("requests", writes.at(CONTROLLER).valid.mux(first, writes.all.valid))
    } else {
        writes.all.valid
    };
    let [accepts, enters] = ["accepts", "enters"].map(|name| m.signal(name, 1));
    let writer = arbitrate(&mut m, "writer", requests, enters);
    m.assign(writes.all.ready, enters.mux(writer.grant, 0));
    let chosen = HeldWrite {
        request: writes.at(writer.index).data,
        closes: writer.grant.bits(0, readers(t)) & closes,
        is_result: writer.grant.bit(ENGINE),
    };
    let chosen = m.pack("chosen", held_write(t), chosen);
    let held =
        skid(&mut m, "held", Stream { valid: writes.all.valid.any() & enters, ready: accepts, data: chosen });
    let write = m.wire("write", held.data.request);
    m.comment("An outside writer counts a write as done once it is taken, so it may not wait in the buffer.");
    let would_wait = (writer.grant & outside).any() & held.valid & write.shared;
    m.assign(enters, if t.has_shared() { accepts & !would_wait } else { accepts });
    m.assert(
        "outside_writes_never_wait",
        (writes.all.ready & outside).any().implies(!held.valid | held.ready),
    );
    m.assign(closed, held.fire().mux(held.data.closes, 0));
    m.assign(writing, held.valid);
    m.assign(wrote, held.fire());
    m.assign(written, write);

    m.section("The memories");
    let (local_granted, local_word) = (m.signal("local_granted", 1), m.signal("local_word", t.n.word_bits));
    let is_local = |valid: Expr, is_shared: Expr| if t.has_shared() { valid & !is_shared } else { valid };
    let may_wait = if t.local_banks > 1 {
        m.comment(
            "A result waits for its bank until the next write comes, since the scan soon goes on to another.",
        );
        m.wire("may_wait", held.data.is_result & !held.data.closes.any() & !writes.all.valid.any())
    } else {
        m.unused("is_result", held.data.is_result);
        zeros(1)
    };
    let write_waits = m.signal("write_waits", 1);
    m.instance(&local_memory(t), "u_local")
        .ports(&[("read_valid", is_local(asks, read.shared)), ("read", read.whole)])
        .ports(&[("read_granted", local_granted), ("read_word", local_word)])
        .ports(&[("write_valid", is_local(held.valid, write.shared)), ("write", write.whole)])
        .ports(&[("write_may_wait", may_wait), ("write_waits", write_waits)])
        .done();
    let Some(shared) = shared else {
        m.assign(read_served, local_granted);
        m.assign(read_word, local_word);
        m.assign(held.ready, !write_waits);
        return m;
    };
    m.assign(shared.read.valid, asks & read.shared);
    m.assign(shared.read.data, read);
    m.assign(read_served, local_granted | shared.read.ready);
    let was_shared = at_read(&mut m, "was_shared", read.shared);
    m.assign(read_word, was_shared.mux(shared.word, local_word));
    m.assign(shared.write.valid, held.valid & write.shared);
    m.assign(shared.write.data, write);
    m.assign(held.ready, (!write.shared & !write_waits) | shared.write.ready);
    m
}
