//! Reads of on-chip memory for a unit that may stall.

use pecring_spec::queues::READ_LATENCY;
use pecring_sv::*;

use super::{ReadRequest, read_request};
use crate::Types;
use crate::cells::flop_queue;

/// A unit's way to read on-chip memory.
#[derive(Clone, Copy)]
pub struct ReadPort {
    pub request: Stream<Rec<ReadRequest>>,
    /// It comes `READ_LATENCY` cycles after the grant, and does not hold.
    pub word: Expr,
}

impl ReadPort {
    pub fn declare(m: &mut Module, t: &Types) -> Self {
        Self { request: m.stream_out("read", read_request(t)), word: m.input("read_word", t.n.word_bits) }
    }
}

impl Signals for ReadPort {
    fn list(&self) -> Vec<Expr> {
        (self.request, self.word).list()
    }
}

/// How a word reaches its user.
#[derive(Clone, Copy, PartialEq)]
pub enum Landing {
    /// In the cycle in which it arrives, unless older ones wait.
    Direct,
    /// From the buffer, a cycle later.
    Buffered,
}

/// Passes a request on only when there is room for its word, and gives the words as a stream, each with the
/// `tag` of its request. The caller drives that stream's ready. A request that is `blank` leaves the memory alone
/// and gets any word.
pub fn buffered_reads<W: Wire>(
    m: &mut Module,
    port: ReadPort,
    (request, blank): (Stream<Rec<ReadRequest>>, Option<Expr>),
    tag: W,
    landing: Landing,
) -> (Stream, W) {
    let latency = m.local("ReadLatency", READ_LATENCY);
    let depth = latency + if landing == Landing::Direct { 1 } else { 2 };
    let depth = m.local("OpenReads", depth);
    let granted = m.reg("reading", latency, 0);
    m.assign(granted.d, cat([granted.q.bits(0, latency - 1), request.fire()]));
    m.comment("A grant comes too late in its cycle to steer a queue, so its tag enters in the next.");
    let granted_tag = m.capture("granted_tag", request.valid, tag);
    let tags = flop_queue(m, "tag", depth, granted.q.bit(0), granted_tag);
    m.comment("A read's entry there reserves one for its word.");
    let has_room = m.wire("read_has_room", tags.spare.gt(granted.q.bit(0).resize(tags.spare.dim())));
    m.assign(port.request.valid, blank.map_or(request.valid, |blank| request.valid & !blank) & has_room);
    m.assign(port.request.data, request.data);
    m.assign(request.ready, blank.map_or(port.request.ready, |blank| port.request.ready | blank) & has_room);
    let arrives = granted.q.msb();

    let push = m.signal("word_waits", 1);
    let words = flop_queue(m, "waiting_word", depth, push, port.word);
    let out = match landing {
        Landing::Direct => {
            let valid = m.wire("word_valid", words.out.valid | arrives);
            let data = m.wire("word", words.out.valid.mux(words.out.data, port.word));
            m.assign(push, arrives & (words.out.valid | !words.out.ready));
            Stream { valid, data, ..words.out }
        }
        Landing::Buffered => {
            m.assign(push, arrives);
            words.out
        }
    };
    m.assign(tags.out.ready, out.fire());
    m.assert("word_has_a_tag", out.valid.implies(tags.out.valid));
    m.unused("spare_words", words.spare);
    (out, tags.out.data)
}
