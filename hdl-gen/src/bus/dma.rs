//! The loaders, the controller's mover and the AXI ports, wired together.

use pecring_spec::isa::{Carrier, Space};
use pecring_sv::*;

use super::weight_loader::Reservation;
use super::*;
use crate::Types;
use crate::cells::refit;
use crate::control::{CodeArrival, Delivery, hub_units, read_ahead_bits, turn_bits};
use crate::fabric::*;

/// The transfers that the controller gives the three carriers here.
#[derive(Clone, Copy)]
struct Transfers {
    delivery: Delivery,
    transfer_order: Rec<TransferOrder>,
    retired: Expr,
}

impl Transfers {
    fn give<'a>(self, unit: InstanceBuilder<'a>, carrier: Carrier) -> InstanceBuilder<'a> {
        unit.port("transfer_push", self.delivery.push.bit(carrier as u32))
            .alike((self.transfer_order, self.retired))
    }

    fn taken(self, carrier: Carrier) -> Expr {
        self.delivery.taken.bit(carrier as u32)
    }
}

/// The bursts of the fetcher and both loaders, side by side.
fn requesters(
    m: &mut Module,
    t: &Types,
    transfers: Transfers,
    fetch: Stream<Rec<Burst>>,
    reservation: Reservation,
) -> Stream {
    let [weights, data] = ["weights", "data"].map(|name| m.stream(name, burst(t)));
    transfers
        .give(m.instance(&weight_loader(t), "u_weight_loader"), Carrier::WeightLoader)
        .port("transfer_taken", transfers.taken(Carrier::WeightLoader))
        .alike(reservation)
        .stream("read", weights)
        .done();
    transfers
        .give(m.instance(&data_loader(t), "u_data_loader"), Carrier::DataLoader)
        .port("transfer_taken", transfers.taken(Carrier::DataLoader))
        .stream("read", data)
        .done();
    let all: [_; REQUESTERS as usize] = [data, weights, fetch];
    Stream {
        valid: cat(all.map(|stream| stream.valid)),
        ready: cat(all.map(|stream| stream.ready)),
        data: cat(all.map(|stream| stream.data.whole)),
    }
}

/// Sends each piece where it belongs. Gives those of the data loader, and whether a weight load ends.
fn route(
    m: &mut Module,
    t: &Types,
    pieces: Stream<Rec<Piece>>,
    code: CodeArrival,
    (load_valid, unpacked): (Expr, UnpackedRows),
) -> (Stream<Rec<Piece>>, Expr) {
    let (piece, goes_to) = (pieces.data, |space| pieces.data.to.eq(t.variant(space)));
    m.comment("A table's pieces pass through the scatter too, so that the data loader finishes in order.");
    let to_memory = m.wire("to_memory", any_of([Space::Local, Space::Shared, Space::Table].map(goes_to)));
    let loaded = Stream { valid: pieces.valid & to_memory, ready: m.signal("loaded_ready", 1), data: piece };
    let weights = Stream {
        valid: pieces.valid & goes_to(Space::Weights),
        ready: m.signal("unpacker_ready", 1),
        data: piece,
    };
    let [closing, closed] = ["weights_closing", "weights_closed"].map(|name| m.signal(name, 1));
    m.instance(&weight_unpacker(t), "u_weight_unpacker")
        .stream("piece", weights)
        .ports(&[("closing", closing), ("closed", closed)])
        .alike(unpacked)
        .done();
    m.comment("The weight loader's transfers end in order.");
    let ends_channels = m.wire("ends_channels", goes_to(Space::Channels) & piece.last);
    let waits = m.wire("waits", ends_channels & closing);
    m.assign(pieces.ready, to_memory.mux(loaded.ready, goes_to(Space::Weights).mux(weights.ready, !waits)));
    m.assign(code.code_valid, pieces.valid & goes_to(Space::Code));
    m.assign(code.code, refit(piece.data, piece.address, t.granule(Space::Code)));
    m.assign(load_valid, (pieces.valid & !waits).mux(piece.cores, 0));
    (loaded, m.wire("buffered", closed | (pieces.valid & ends_channels & !closing)))
}

/// The flits of the controller's mover, which has this port on the shared memory.
fn own_mover(
    m: &mut Module,
    t: &Types,
    transfers: Transfers,
    port: Option<(Stream<Rec<ReadRequest>>, Expr)>,
) -> Stream<Rec<Flit>> {
    let (flits, landed) =
        (m.stream("flit", flit(t)), transfers.delivery.done.bit(Carrier::Controller as u32));
    m.assign(transfers.taken(Carrier::Controller), landed);
    if let Some(port) = port {
        let mover = transfers.give(m.instance(&mover(t), "u_mover"), Carrier::Controller);
        mover.alike((port, flits)).port("landed", landed).done();
    } else {
        m.comment("Without a shared memory there is none.");
        m.assign(flits.valid, 0);
        m.assign(flits.data, 0);
        m.unused("mover", transfers.delivery.push.bit(Carrier::Controller as u32));
    }
    flits
}

pub fn dma(t: &Types) -> Module {
    let mut m = Module::new(
        "dma",
        "All transfers that no core carries. Reads of external memory go to the instruction buffer, to the \
         cores' constants or to on-chip memory; the movers' writes go out.",
    );
    m.port_group("The weight loader, the data loader and the controller's mover, a bit each");
    let delivery = Delivery::input(&mut m, hub_units(t));
    let transfers = Transfers {
        delivery,
        transfer_order: m.input("transfer_order", transfer_order(t)),
        retired: m.input("retired", turn_bits(t)),
    };
    m.port_group("Instruction fetch");
    let (fetch, code) = (m.stream_in("fetch", burst(t)), CodeArrival::output(&mut m, t));
    let read_ahead = m.input("read_ahead", read_ahead_bits(t));
    m.port_group("The cores' constants");
    let reservation = Reservation::output(&mut m, t);
    let (load_valid, load) = (m.output("load_valid", t.n.cores), m.output("load", piece(t)));
    let unpacked = UnpackedRows::output(&mut m, t, t.n.cores);
    m.port_group("Writes to each core's local memory and, last, to the shared memory");
    let writes = Scattered::output(&mut m, t);
    m.port_group("The cores' writes to external memory");
    let stores = Streams::input(&mut m, "store", store_ports(t), flit(t));
    let stored = m.output("stored", store_ports(t));
    let shared = t.has_shared().then(|| {
        m.port_group("The mover's reads of the shared memory");
        (m.stream_out("read", read_request(t)), m.input("read_word", t.n.word_bits))
    });
    m.port_group("The job");
    let job = (Buffers::input(&mut m, t), m.input("halt", 1));
    let [idle, outside, read_failed, write_failed] =
        ["idle", "outside", "read_failed", "write_failed"].map(|name| m.output(name, 1));
    let sent_bytes = m.output("sent_bytes", t.n.word_bytes.bits_for());
    let (axi_reads, axi_writes) = (AxiReads::ports(&mut m, t), AxiWrites::ports(&mut m, t));
    let [reading, writing] = ["reads_", "writes_"].map(|prefix| PortStatus::signals(&mut m, prefix));
    m.assign(idle, reading.idle & writing.idle);
    m.assign(outside, reading.outside | writing.outside);
    m.assign(read_failed, reading.failed);
    m.assign(write_failed, writing.failed);

    m.section("Reads");
    let bursts = requesters(&mut m, t, transfers, fetch, reservation);
    let pieces = m.stream("piece", piece(t));
    m.instance(&read_port(t), "u_read_port")
        .stream("burst", bursts)
        .bundle("", reading)
        .alike((pieces, read_ahead, job, axi_reads))
        .done();
    let (loaded, buffered) = route(&mut m, t, pieces, code, (load_valid, unpacked));
    m.assign(load, pieces.data);

    m.section("The controller's mover");
    let flit = own_mover(&mut m, t, transfers, shared);
    let to_outside = m.wire("to_outside", is_external(t, flit.data.to));
    let [scattered, left, confirmed] = ["scattered", "left", "confirmed"].map(|name| m.signal(name, 1));
    m.assign(flit.ready, scattered | left);
    m.assign(sent_bytes, flit.fire().mux(flit.data.bytes, 0));
    let [load_closed, move_closed] = ["load_closed", "move_closed"].map(|name| m.signal(name, 1));
    m.instance(&scatter(t), "u_scatter")
        .stream("loaded", loaded)
        .stream("moved", Stream { valid: flit.valid & !to_outside, ready: scattered, data: flit.data })
        .alike((writes, load_closed, move_closed))
        .done();
    let finished = m.flop("finished", cat([confirmed | move_closed, load_closed, buffered]), 0);
    m.assign(delivery.done, finished);

    m.section("Writes");
    let flits = Stream {
        valid: cat([flit.valid & to_outside, stores.all.valid]),
        ready: cat([left, stores.all.ready]),
        data: cat([flit.data.whole, stores.all.data]),
    };
    m.instance(&write_port(t), "u_write_port")
        .stream("flit", flits)
        .port("written", cat([confirmed, stored]))
        .bundle("", writing)
        .alike((job, axi_writes))
        .done();
    m
}
