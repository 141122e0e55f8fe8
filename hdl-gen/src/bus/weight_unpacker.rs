//! From the packed weights of a program to whole rows.

use pecring_spec::coding::{GROUP_BYTES, NARROW_PLANES, OPENING_BYTES};
use pecring_spec::isa::{Coding, RowFormat, Space};
use pecring_sv::*;

use super::row_decoder::{coded_bytes, row_decoder};
use super::{Piece, piece, varies};
use crate::array::lane_bits;
use crate::cells::{byte_mask, low};
use crate::{Of, Types};

bundle! {
    /// Rows of weights for the cores whose `valid` is set. `rows` has a bit for each row that is there. Each
    /// PEC's rows are adjacent.
    pub UnpackedRows(t: &Types, cores: impl Into<Dim> + Copy) ["unpacked_"] {
        valid: cores.into();
        rows: t.fill_rows();
        data: t.n.pecs * lane_bits(t) * t.fill_rows();
    }
}

/// Declares `name`: the bytes that a row of this format has in the program, if that does not vary.
pub fn packed_row_bytes(m: &mut Module, t: &Types, name: &str, format: Of<RowFormat>, bits: Dim) -> Expr {
    if t.lanes == 1 {
        m.unused(&format!("{name}_format"), format);
        return lit(bits, t.n.pecs);
    }
    let unit = t.packed_unit();
    let lanes = m.wire(&format!("{name}_lanes"), lit(bits, t.n.lanes) - format.unused_lanes.resize(bits));
    let once = if unit > 1 { (lanes + (unit - 1)) / unit * unit } else { lanes };
    let plain = format.repeated.mux(once, lanes * t.n.pecs);
    if !t.packs_weights() {
        return m.wire(name, plain);
    }
    let plain = m.wire(&format!("{name}_plain"), plain);
    let narrow = (plain + (GROUP_BYTES - 1)) / GROUP_BYTES * NARROW_PLANES;
    m.wire(name, format.coding.eq(t.variant(Coding::Narrow)).mux(narrow, plain))
}

/// The unpacker's ports.
#[derive(Clone, Copy)]
struct Ports {
    input: Stream<Rec<Piece>>,
    out: UnpackedRows,
    closing: Expr,
    closed: Expr,
}

impl Ports {
    fn declare(m: &mut Module, t: &Types) -> Self {
        let (input, out) = (m.stream_in("piece", piece(t)), UnpackedRows::output(m, t, t.n.cores));
        m.port_group("A load's last piece is taken and its rows have not all left; they now have");
        let [closing, closed] = ["closing", "closed"].map(|name| m.output(name, 1));
        m.assert("takes_only_weights", input.valid.implies(input.data.to.eq(t.variant(Space::Weights))));
        Self { input, out, closing, closed }
    }
}

pub fn weight_unpacker(t: &Types) -> Module {
    if row_unit(t) == t.bus_bytes && t.fill_rows() == 1 { of_whole_beats(t) } else { of_any_length(t) }
}

/// Every row starts at a multiple of this many bytes.
fn row_unit(t: &Types) -> u32 {
    if t.packs_weights() { 1 } else { t.packed_unit() }
}

/// Where every row is a whole number of beats, no byte has to be shifted.
fn of_whole_beats(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_unpacker",
        "Gathers the pieces of a weight load into rows, each of which is a whole number of beats. It takes a \
         piece in every cycle, and a row leaves the cycle after its last.",
    );
    let Ports { input, out, closing, closed } = Ports::declare(&mut m, t);
    let (piece, size) = (input.data, m.local("RowBytes", t.n.pecs * t.n.lanes));
    let bits = m.local("PlaceBits", size.bits_for());
    let place = m.reg("place", bits, 0);
    let pitch = packed_row_bytes(&mut m, t, "pitch", piece.format, bits);
    let reached = m.wire("reached", place.q + piece.bytes.resize(bits));
    let completes = m.wire("completes", reached.ge(pitch));
    m.assign(place.d, input.valid.mux((completes | piece.last).mux(0, reached), place.q));
    m.assign(input.ready, 1);

    let row = m.signal("row_q", size * 8);
    m.comment("A beat's later bytes are written early too, and again by the piece that has them.");
    let beat_bits = t.n.bus_bytes.clog2();
    let is_due = |i: Dim| (place.q >> beat_bits).eq(i / t.n.bus_bytes) & place.q.le(i);
    m.clocked(|b| {
        b.each("i", size, |b, i| {
            b.when(input.valid & is_due(i), |b| b.set(row.part(i, 8), piece.data.part(i % t.n.bus_bytes, 8)));
        });
    });
    let cores = (input.valid & completes).mux(piece.cores, 0);
    let whole = stage!(m, "out", ones(1); cores_valid = cores, end_valid = input.valid & piece.last, format = piece.format);
    m.assign(out.valid, whole.cores_valid);
    m.assign(out.rows, 1);
    m.assign(closing, whole.end_valid);
    m.assign(closed, whole.end_valid);
    spread(&mut m, t, row, whole.format, out.data);
    m.unused_rest("fields", (piece, whole.format));
    m
}

/// The most bytes that leave in a cycle.
fn longest(t: &Types) -> u32 {
    t.fill_rows() * t.pecs_per_chain * t.lanes
}

/// Plain rows never hold up the bus, and the longest coded row fits.
pub fn ring_bytes(t: &Types) -> u32 {
    let coded = if t.packs_weights() { coded_bytes(t) + t.bus_bytes } else { 0 };
    (longest(t) + 2 * t.bus_bytes - t.packed_unit()).max(coded).next_power_of_two()
}

fn of_any_length(t: &Types) -> Module {
    let doc = format!(
        "Gathers the pieces of a weight load in a ring of bytes, and gives a whole row a cycle, whatever its \
         length and alignment. A piece that does not continue the rows in the ring waits until those have \
         left. A row leaves {} cycles after its last piece is taken.",
        2 + t.decode_cycles()
    );
    let mut m = Module::new("weight_unpacker", &doc);
    let size = m.local("RingBytes", ring_bytes(t));
    let (place_bits, bits) = (size.clog2(), m.local("LevelBits", size.bits_for()));
    let Ports { input, out, closing, closed } = Ports::declare(&mut m, t);
    let piece = input.data;

    m.section("Pieces");
    let [head, tail] = ["head", "tail"].map(|name| m.reg(name, place_bits, 0));
    let (level, pitch) = (m.reg("level", bits, 0), m.reg("pitch", bits, 1));
    let (cores, format) = (m.reg("cores", t.n.cores, 0), m.reg("format", t.of::<RowFormat>(), 0));
    let is_closing = m.reg("closing", 1, 0);
    let place = m.wire("place", low(piece.address, place_bits));
    let continues =
        m.wire("continues", place.eq(tail.q) & piece.cores.eq(cores.q) & piece.format.whole.eq(format.q));
    let rows = m.signal("rows", t.fill_rows());
    m.generate("gen_row", "i", t.fill_rows(), |m, i| m.assign(rows.bit(i), level.q.ge(pitch.q * (i + 1))));
    let has_row = rows.bit(0);
    m.assign(input.ready, !is_closing.q & continues.mux(level.q.le(size - t.n.bus_bytes), !has_row));
    let take = m.wire("take", input.fire());
    let new_pitch = packed_row_bytes(&mut m, t, "new_pitch", piece.format, bits);
    let ring = m.signal("ring_q", size * 8);
    let varying = t.packs_weights().then(|| m.wire("varying", varies(t, format.q.coding)));
    let new_pitch =
        varying.map_or(new_pitch, |_| varies(t, piece.format.coding).mux(OPENING_BYTES, new_pitch));
    let leaving = m.wire(
        "leaving",
        if t.fill_rows() > 1 { rows.count_ones(bits) * t.n.pecs } else { has_row.mux(pitch.q, 0) },
    );
    m.comb(&[head, tail, level, pitch, cores, format.whole()], |b| {
        b.set(head.d, head.q + low(leaving, place_bits));
        b.set(level.d, level.q - leaving);
        if let Some(varying) = varying {
            b.comment("A row's first byte is the length of the next.");
            b.when(varying & has_row, |b| b.set(pitch.d, low(ring.part(head.q, 8), bits)));
        }
        b.when(take & !continues, |b| {
            b.set(head.d, place);
            b.set(level.d, 0);
            b.set(pitch.d, new_pitch);
            b.set(cores.d, piece.cores);
            b.set(format.d, piece.format);
        });
        b.when(take, |b| {
            b.set(tail.d, place + low(piece.bytes, place_bits));
            b.set(level.d, level.d + piece.bytes.resize(bits));
        });
    });
    let mut ends = vec![is_closing.q & !has_row];
    for stage in 0..t.decode_cycles() {
        ends.push(m.flop(&format!("end_{stage}"), ends[stage as usize], 0));
    }
    m.assign(closing, ends[1..].iter().fold(is_closing.q, |closing, &end| closing | end));
    m.assign(closed, ends[t.decode_cycles() as usize]);
    m.assign(is_closing.d, (take & piece.last) | (is_closing.q & has_row));
    m.cover("row_wraps_round_the_ring", has_row & (head.q.resize(bits) + pitch.q).gt(size));

    let written = m.wire("written", take.mux(byte_mask(place, piece.bytes, size.value()), 0));
    m.clocked(|b| {
        b.each("i", size, |b, i| {
            b.when(written.bit(i), |b| b.set(ring.part(i, 8), piece.data.part(i % t.n.bus_bytes, 8)));
        });
    });

    m.section("Rows");
    m.comment(
        "A row's bytes count as taken only from the next cycle, so none is overwritten before it is read.",
    );
    if let Some(varying) = varying {
        let is_row = m.wire("is_row", has_row & !(varying & pitch.q.eq(OPENING_BYTES)));
        decode(&mut m, t, (ring, head.q), (is_row, cores.q, format.q), out);
    } else {
        let chosen = stage!(m, "out", ones(1); cores_valid = has_row.mux(cores.q, 0), rows, head = head.q, format = format.q);
        m.assign(out.valid, chosen.cores_valid);
        m.assign(out.rows, chosen.rows);
        let bytes = line_up(&mut m, t, ring, chosen.head, longest(t));
        spread(&mut m, t, bytes, chosen.format, out.data);
        m.unused_rest("chosen", (chosen.head, chosen.format));
    }
    m.unused_rest("fields", piece);
    m
}

/// Sends the row at `head` through the decoder.
fn decode(
    m: &mut Module,
    t: &Types,
    (ring, head): (Expr, Expr),
    (is_row, cores, format): (Expr, Expr, Of<RowFormat>),
    out: UnpackedRows,
) {
    m.comment("The decoder wants the weights in one place, so it gets bytes from before a short header too.");
    let start = m.signal("start", head.dim());
    let longest_header = m.local("LongestHeader", t.row_groups());
    m.comb(&[], |b| {
        b.set(start, head - longest_header);
        for (coding, name) in [(Coding::Widths, "WidthsOffset"), (Coding::Masked, "MaskedOffset")] {
            let offset = t.size(name, 1 + coding.header_bytes(t), "Bytes of such a row before its weights.");
            b.when(format.coding.eq(t.variant(coding)), |b| b.set(start, head - longest_header + offset));
        }
    });
    let chosen = stage!(m, "a", is_row; start, format);
    let in_a = m.flop("cores_a", is_row.mux(cores, 0), 0);
    let in_b = m.flop("cores_b", in_a, 0);
    let in_c = m.flop("cores_c", in_b, 0);
    let coded = line_up(m, t, ring, chosen.start, coded_bytes(t));
    let bytes = m.signal("decoded", 8 * GROUP_BYTES * t.row_groups());
    m.instance(&row_decoder(t), "u_row_decoder")
        .ports(&[("valid", in_a.any()), ("coding", chosen.format.coding), ("coded", coded), ("bytes", bytes)])
        .done();
    let format = stage!(m, "b", in_a.any(); format = chosen.format).format;
    let format = stage!(m, "c", in_b.any(); format).format;
    m.assign(out.valid, in_c);
    m.assign(out.rows, 1);
    spread(m, t, bytes, format, out.data);
    m.unused_rest("padding", (bytes, format));
}

/// The `count` bytes of the ring from `head` on. The longest shift comes first, so each needs fewer bytes.
fn line_up(m: &mut Module, t: &Types, ring: Expr, head: Expr, count: u32) -> Expr {
    let unit = row_unit(t);
    let mut bytes = ring.repeat(2);
    for bit in (unit.ilog2()..head.width()).rev() {
        let (shift, all) = (1 << bit, bytes);
        let all = if bit + 1 == head.width() { m.wire("ring_twice", all) } else { all };
        let kept = 8 * (count + shift - unit);
        bytes = m.wire(
            &format!("shifted_by_{shift}"),
            head.bit(bit).mux(all.bits(8 * shift, kept), all.bits(0, kept)),
        );
        m.unused_rest(&format!("beyond_{shift}"), all);
    }
    bytes
}

/// Gives each PEC its weight for each lane.
fn spread(m: &mut Module, t: &Types, bytes: Expr, format: Of<RowFormat>, out: Expr) {
    let (pecs, lanes, rows) = (t.n.pecs, t.n.lanes, t.fill_rows());
    if t.lanes == 1 {
        return m.generate("gen_pec", "i", pecs, |m, i| {
            m.generate("gen_weight", "j", rows, |m, j| {
                m.assign(out.part(i * rows + j, 8), bytes.part(j * pecs + i, 8))
            });
        });
    }
    let used = m.wire("used_lanes", ones(lanes) >> format.unused_lanes);
    m.generate("gen_pec", "i", pecs, |m, i| {
        m.generate("gen_lane", "j", lanes, |m, j| {
            let weight = format.repeated.mux(bytes.part(j, 8), bytes.part(j * pecs + i, 8));
            m.assign(out.part(i * lanes + j, 8), used.bit(j).mux(weight, 0));
        });
    });
}
