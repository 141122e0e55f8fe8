//! The arbiters of the local and the shared memory's banks.

use hdl_gen::Types;
use hdl_gen::fabric::{WriteRequest, local_memory, read_request, shared_memory, write_request};
use pecring_spec::Config;
use pecring_spec::queues::{READ_RUN, WRITE_PATIENCE};
use pecring_sv::*;

use crate::Proof;
use crate::harness::{Harness, Unit};
use crate::sby::{About, Method};

/// What one bank's RAM is told to do.
struct Ram {
    reads: Expr,
    writes: Expr,
    row: Expr,
    /// The write's mask and data.
    payload: Expr,
}

impl Ram {
    fn probe(h: &mut Harness, t: &Types, path: &str, rows: u32) -> Ram {
        let ports = [("select", 1), ("write", 1), ("address", index_bits(rows))];
        let mut probe = |(port, width)| h.probe(&format!("{path}.u_bank.{port}_i"), width);
        let [select, write, row] = ports.map(&mut probe);
        let payload = cat([("write_mask", t.word_bytes()), ("write_data", 8 * t.word_bytes())].map(probe));
        Ram { reads: select & !write, writes: select & write, row, payload }
    }

    fn is_at(&self, word: Expr, banks: u32) -> Expr {
        self.row.eq(word.bits(banks.ilog2(), self.row.width()))
    }

    fn stores(&self, write: Rec<WriteRequest>, banks: u32) -> Expr {
        self.writes & self.is_at(write.word, banks) & self.payload.eq(cat([write.mask, write.data]))
    }
}

fn local(h: &mut Harness, t: &Types) {
    h.section("The local memory");
    let (read, write) = (h.input("local_read", read_request(t)), h.input("local_write", write_request(t)));
    let unit = h.place(&local_memory(t), "local", &[("read", read.whole), ("write", write.whole)]);
    let (banks, rows) = (t.local_banks, t.local_bytes() / t.word_bytes() / t.local_banks);
    let rams: Vec<_> =
        (0..banks).map(|bank| Ram::probe(h, t, &format!("u_local.gen_bank[{bank}]"), rows)).collect();
    let reading = cat(rams.iter().map(|ram| ram.reads & ram.is_at(read.word, banks)));
    let writing = cat(rams.iter().map(|ram| ram.stores(write, banks)));
    let [reads, granted, writes] = ["read_valid", "read_granted", "write_valid"].map(|port| unit.get(port));
    let [reading, writing] = [reading, writing].map(|banks| banks.count_ones(4));
    let gives_way = unit.get("write_waits");
    h.assert("local_write_is_made_unless_it_waits", writing.eq((writes & !gives_way).resize(4)));
    h.assert("local_write_waits_only_if_it_may", gives_way.implies(unit.get("write_may_wait") & granted));
    h.assert("local_read_is_granted_if_it_is_made", reading.eq(granted.resize(4)));
    h.assert("local_read_waits_only_for_a_write", (reads & !writes).implies(granted));
    h.cover("local_read_waits", reads & !granted);
    h.fault("grants_in_vain", "u_local.read_granted_o", 1);
}

/// The ports that ask one bank to read and to write, and those of them that are granted.
fn contest(h: &mut Harness, t: &Types, unit: &Unit, bank: u32) -> [[Expr; 2]; 2] {
    [("readers", "read_ready"), ("writers", "write_ready")].map(|(side, ready)| {
        let asking = h.probe(&format!("u_shared.gen_bank[{bank}].{side}"), t.cores + 1);
        [asking, asking & unit.get(ready)]
    })
}

fn shared(h: &mut Harness, t: &Types) {
    h.section("The shared memory");
    let (unit, banks) = (h.place(&shared_memory(t), "shared", &[]), t.shared_banks);
    let (reads, writes) = (unit.stream("read"), unit.stream("write"));
    let requests: Vec<_> = (0..=t.cores)
        .map(|port| {
            let read = reads.data.part(port, read_request(t).width()).cast(read_request(t));
            let write = writes.data.part(port, write_request(t).width()).cast(write_request(t));
            (h.wire(&format!("read{port}"), read), h.wire(&format!("write{port}"), write))
        })
        .collect();
    for bank in 0..banks {
        let ram = Ram::probe(
            h,
            t,
            &format!("u_shared.gen_bank[{bank}]"),
            t.shared_bytes() / t.word_bytes() / banks,
        );
        let [[readers, reading], [writers, writing]] = contest(h, t, &unit, bank);
        let granted = h.wire(&format!("bank{bank}_granted"), cat([reading, writing]));
        let is_one = !(granted & (granted - 1)).any() & granted.any().eq((readers | writers).any());
        h.assert(&format!("bank{bank}_grants_one"), is_one & ram.writes.eq(writing.any()));
        for (port, (read, write)) in (0_u32..).zip(&requests) {
            let asks =
                |stream: Stream, word: Expr| stream.valid.bit(port) & word.bits(0, banks.ilog2()).eq(bank);
            let is_heard =
                readers.bit(port).eq(asks(reads, read.word)) & writers.bit(port).eq(asks(writes, write.word));
            let is_done = reading.bit(port).implies(ram.reads & ram.is_at(read.word, banks))
                & writing.bit(port).implies(ram.stores(*write, banks));
            h.assert(&format!("bank{bank}_serves_port{port}"), is_heard & is_done);
        }
    }
    h.cover("reads_compete", (reads.valid & !reads.ready).any());
    h.fault("writes_for_another_port", "u_shared.gen_bank[0].write_index", 0);
}

/// The same ports and banks with the narrowest word, as a wide one only slows the solver.
fn narrowed(t: &Types) -> Types {
    let Config { cores, local_kib, local_banks, shared_kib, shared_banks, .. } = **t;
    let least =
        Config { pecs_per_chain: 1, lanes: 1, scan_ratio: 1, ..Config::preset("mac16").expect("a preset") };
    Types::new(&Config { cores, local_kib, local_banks, shared_kib, shared_banks, ..least })
}

pub fn grants(t: &Types) -> Proof {
    let (t, mut h) = (&narrowed(t), Harness::new());
    local(&mut h, t);
    if t.has_shared() {
        shared(&mut h, t);
    }
    h.finish(
        t,
        About {
            name: "banks_do_what_they_grant",
            claim: "A bank that is asked grants exactly one access, and its RAM makes that access.",
            limits: "Words are narrow, and those that are read are left out.",
            method: Method::Induction(1),
            quick: false,
        },
    )
}

pub fn turns(t: &Types) -> Proof {
    let (t, mut h, ports) = (&narrowed(t), Harness::new(), t.cores + 1);
    let unit = h.place(&shared_memory(t), "shared", &[]);
    let [watched, rival] =
        ["watched", "rival"].map(|name| lit(ports, 1) << h.constant(name, index_bits(ports)));
    let asks = h.wire("asks_to_write", (unit.get("write_valid") & watched).any());
    let is_due = (0..WRITE_PATIENCE).fold(asks, |due, age| asks & h.flop(&format!("has_asked{age}"), due, 0));
    let sides @ [[readers, reading], [writers, writing]] = contest(&mut h, t, &unit, 0);

    let due_writer = is_due & (writers & watched).any();
    let passes_over =
        h.wire("passes_over", cat([readers.any() & !reading.any(), due_writer & !writing.any()]));
    let passed_over = h.flop("passed_over", passes_over, 0);
    h.assert("reads_and_due_writes_alternate", !(passed_over & passes_over).any());
    for ([asking, granted], (name, most)) in sides.into_iter().zip([("readers", READ_RUN), ("writers", 1)]) {
        let waits = h.wire(&format!("{name}_wait"), (asking & !granted & watched).any());
        let passed = h.since(&format!("{name}_passed"), bits_for(most + 1), !waits, (granted & rival).any());
        h.assert(&format!("{name}_take_turns"), passed.le(most));
    }
    h.cover("due_write_waits", passes_over.bit(0));
    h.fault("starves_writers", "u_shared.urgent", 0);
    h.fault("starves_readers", "u_shared.gen_bank[0].ends_run", 0);
    h.finish(
        t,
        About {
            name: "banks_starve_nobody",
            claim: "While a port waits for a shared bank, each other gets at most one run of reads or one write, and \
                    reads alternate with writes that are due.",
            limits: "The first bank, as all are alike. Nothing is assumed.",
            method: Method::Reachability,
            quick: false,
        },
    )
}
