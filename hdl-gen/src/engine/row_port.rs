//! How the row unit borrows an engine's position walker, reader and result writer.

use pecring_spec::isa::{Compute, Layer, Operator};
use pecring_spec::queues::INSTRUCTIONS_IN_FLIGHT;
use pecring_spec::requant::Rounding;
use pecring_sv::*;

use super::Scanned;
use super::records::*;
use crate::array::{Beat, Feed, Task, beat, task};
use crate::cells::low;
use crate::row_unit::{Row, RowSettings, row, row_read, row_settings, row_unit};
use crate::{Of, Types};

bundle! {
    /// A [`NewResult`] and its bytes, on their way to the result writer.
    Results(t: &Types, prefix: &str) [prefix] {
        place_valid: 1;
        place: result(t) => ResultPlace;
        bytes_valid: 1;
        bytes: side_bytes(t) * 8;
    } back {
        room: 1;
    }
}

/// What goes to the result writer and to the trace.
#[derive(Clone, Copy)]
pub struct Ends {
    pub result: NewResult,
    pub gathered: [Expr; 2],
    pub busy: Expr,
    pub summed: Expr,
}

/// The streams into the tap walker and out of it, on both sides of the port.
#[derive(Clone, Copy)]
pub struct Detour {
    position: Stream<Rec<Position>>,
    pub window: Stream<Rec<Position>>,
    pub tap: Stream<Rec<Scan>>,
    scan: Stream<Rec<Scan>>,
}

impl Detour {
    pub fn signals(
        m: &mut Module,
        t: &Types,
        position: Stream<Rec<Position>>,
        scan: Stream<Rec<Scan>>,
    ) -> Self {
        Self {
            position,
            window: m.stream("window", self::position(t)),
            tap: m.stream("tap", self::scan(t)),
            scan,
        }
    }

    /// Instantiates the port, which adds the row unit's to the engine's `own` ends.
    pub fn place(
        self,
        m: &mut Module,
        t: &Types,
        (op, layer): (Stream<Of<Compute>>, Of<Layer>),
        scanned: Scanned,
        stored: Stored,
        own: Ends,
    ) -> Ends {
        let (NewResult { valid: place_valid, place, room }, [bytes_valid, bytes]) =
            (own.result, own.gathered);
        let (merged, usage) =
            (Results::signals(m, t, "merged_"), ["row_busy", "row_ends"].map(|name| m.signal(name, 1)));
        m.instance(&row_port(t), "u_row_port")
            .port("op", op.data)
            .ports(&[("walked", op.fire()), ("finished", stored.valid & stored.place.last)])
            .port("word_valid", scanned.beat_valid & scanned.beat.feed.eq(t.variant(Feed::Row)))
            .port("word", scanned.beat_bytes.bits(0, 8 * t.row_read_bytes()))
            .bundle("drained_", Results { place_valid, place, bytes_valid, bytes, room })
            .alike((layer, self.position, self.window, self.tap, self.scan, merged, usage))
            .done();
        Ends {
            result: NewResult { valid: merged.place_valid, place: merged.place, room: merged.room },
            gathered: [merged.bytes_valid, merged.bytes],
            busy: own.busy | usage[0],
            summed: own.summed | usage[1],
        }
    }
}

fn row_port(t: &Types) -> Module {
    let mut m = Module::new(
        "row_port",
        "Gives the positions of a softmax or a normalisation to the row unit, once all earlier instructions \
         have stored their results, and passes on its reads and results. Everything else goes straight through.",
    );
    let (op, layer) = (m.input("op", t.of::<Compute>()), m.input("layer", t.of::<Layer>()));
    m.port_group("The walk of an instruction ends; the last result of one is stored");
    let [walked, finished] = ["walked", "finished"].map(|name| m.input(name, 1));
    m.port_group("From the position walker, and on to the tap walker");
    let (position, window) = (m.stream_in("position", position(t)), m.stream_out("window", position(t)));
    m.port_group("From the tap walker, on to the reader, and what that brings for the row unit");
    let (tap, out) = (m.stream_in("tap", scan(t)), m.request_out("scan", scan(t)));
    let word = (m.input("word_valid", 1), m.input("word", 8 * t.row_read_bytes()));
    m.port_group("From the drain and the requantisers");
    let drained = Results::input(&mut m, t, "drained_");
    m.port_group("To the result writer");
    let merged = Results::output(&mut m, t, "merged_");
    m.port_group("The row unit works; it ends a row");
    let [busy, row_ends] = ["row_busy", "row_ends"].map(|name| m.output(name, 1));

    m.section("Whose turn it is");
    let is = |operator| layer.op.eq(t.variant(operator));
    let softmax = m.delay("softmax", is(Operator::Softmax));
    let on_rows = m.delay("on_rows", is(Operator::Softmax) | is(Operator::LayerNorm));
    let bits = m.local("UnfinishedBits", bits_for(INSTRUCTIONS_IN_FLIGHT + t.result_depth()));
    let unfinished = m.reg("unfinished", bits, 0);
    m.assign(unfinished.d, unfinished.q + walked.resize(bits) - finished.resize(bits));
    let running = m.reg("running", 1, 0);
    m.assign(running.d, running.q.mux(!walked, position.valid & on_rows & !unfinished.q.any()));
    m.assign(window.valid, position.valid & !on_rows);
    m.assign(window.data, position.data);

    m.section("The row unit");
    let settings = RowSettings {
        softmax,
        rounds_terms: layer.finish.rounding.eq(t.variant(Rounding::Double)),
        length: low(layer.block_x_step, pecring_spec::rows::ROW_LENGTH_BITS),
        zero: layer.finish.zero,
        source_shared: op.source_shared,
        dest_shared: op.dest_shared,
        constants_shared: op.side_shared,
        constants: op.side_address,
    };
    let settings = m.pack("settings", row_settings(t), settings);
    let at = position.data;
    let next = Row { source: at.source + low(at.x, t.n.address_bits), dest: at.dest, last: at.last };
    let next = m.pack("next_row", row(t), next);
    let next = Stream { valid: running.q, ready: m.signal("row_taken", 1), data: next };
    m.assign(position.ready, on_rows.mux(next.ready, window.ready));
    let read = m.stream("read", row_read(t));
    let own =
        NewResult { valid: m.signal("reserves", 1), place: m.signal("place", result(t)), room: merged.room };
    let (bytes_valid, bytes) = (m.signal("bytes_valid", 1), m.signal("bytes", 8 * t.chunk_bytes()));
    m.instance(&row_unit(t), "u_row_unit")
        .alike((settings, read, word, bytes_valid, bytes, row_ends))
        .port("busy", busy)
        .stream("row", next)
        .bundle("result_", own)
        .done();

    m.section("Reads");
    let own_scan = as_scan(&mut m, t, [read.data.shared, read.data.address, read.data.bytes]);
    m.assign(out.valid, tap.valid | read.valid);
    m.assign(out.data, running.q.choose(own_scan, tap.data));
    m.assign(tap.ready, out.ready);
    m.assign(read.ready, out.ready);

    m.section("Results");
    m.assign(merged.place_valid, drained.place_valid | own.valid);
    m.assign(merged.place, running.q.choose(own.place, drained.place));
    m.assign(drained.room, merged.room);
    m.assign(merged.bytes_valid, drained.bytes_valid | bytes_valid);
    m.assign(merged.bytes, bytes_valid.mux(bytes.resize(drained.bytes.dim()), drained.bytes));
    m.assert("engine_is_empty", running.q.implies(!tap.valid & !drained.place_valid & !drained.bytes_valid));
    m.unused_rest("fields", (op, layer));
    m
}

/// A read as the reader takes it. The bytes after those asked for become the least value.
fn as_scan(m: &mut Module, t: &Types, [shared, address, bytes]: [Expr; 3]) -> Rec<Scan> {
    let bytes = low(bytes, t.n.word_bytes.bits_for());
    let no_task = m.signal("no_task", task(t));
    m.assign(no_task, 0);
    let work = m.pack("work", task(t), Task { zero: lit(8, i8::MIN as u8), ..*no_task });
    let fields = Beat { feed: t.variant(Feed::Row), bytes, row: no_task.row, close: zeros(1), work };
    let beat = m.pack("beat", beat(t), fields);
    let fields =
        Purpose { low: zeros(bytes.dim()), high: bytes, rotation: zeros(t.n.pecs.index_bits()), beat };
    let purpose = m.pack("purpose", purpose(t), fields);
    m.unused_rest("task_fields", no_task);
    m.pack("own_scan", scan(t), Scan { shared, address, blank: zeros(1), purpose })
}
