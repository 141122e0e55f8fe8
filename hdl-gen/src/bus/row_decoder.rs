//! From a coded row of weights to its bytes.
//!
//! Every coding leaves some bytes out: planes above a group's width, or zeros. So one network serves them all.
//! It moves each byte up by the count of those that are left out up to its place.

use pecring_spec::coding::{GROUP_BYTES, NARROW_PLANES, WIDTH_BITS};
use pecring_spec::isa::Coding;
use pecring_sv::*;

use crate::Types;

/// The longest header and the longest row.
pub fn coded_bytes(t: &Types) -> u32 {
    t.row_groups() * (1 + GROUP_BYTES)
}

#[derive(Clone, Copy)]
struct Sizes {
    groups: Dim,
    group: Dim,
    /// Bytes of a row.
    places: Dim,
}

pub fn row_decoder(t: &Types) -> Module {
    let mut m = Module::new(
        "row_decoder",
        "Restores the bytes that a row's coding leaves out. The row's header ends where byte Groups of \
         coded_i starts. Latency 2, and a row in every cycle.",
    );
    let (groups, group) = (m.local("Groups", t.row_groups()), m.local("GroupBytes", GROUP_BYTES));
    let sizes @ Sizes { places, .. } = Sizes { groups, group, places: m.local("Places", groups * group) };
    let (valid, coding) = (m.input("valid", 1), m.input("coding", t.choice::<Coding>()));
    let coded = m.input("coded", (groups + places) * 8);
    let bytes = m.output("bytes", places * 8);

    m.section("Which bytes are stored");
    let stored = stored_bytes(&mut m, t, sizes, coding, coded.bits(0, groups * 8));
    let in_planes = coding.eq(t.variant(Coding::Narrow)) | coding.eq(t.variant(Coding::Widths));
    let counting = m.flop("counting", valid, 0);
    let b = stage!(m, "b", valid; stored, in_planes, bytes = coded.bits(groups * 8, places * 8));

    m.section("How far each moves");
    let moves = count_gaps(&mut m, sizes, b.stored);
    let c = stage!(m, "c", counting; stored = b.stored, in_planes = b.in_planes, bytes = b.bytes, moves);

    m.section("The row");
    m.comment("A gap gets the byte below it. Among planes, that extends the sign.");
    let steps = 0..index_bits(places.value());
    let moved = steps.rev().fold(c.bytes, |bytes, step| move_up(&mut m, places, bytes, c.moves, step));
    m.generate("gen_output", "i", groups, |m, i| {
        m.generate("gen_byte", "j", group, |m, j| {
            let gathered = m.signal("gathered", 8);
            m.generate("gen_plane", "k", 8, |m, k| {
                m.assign(gathered.bit(k), moved.bit((i * group + k) * group + j));
            });
            let as_planes = m.wire("as_planes", c.in_planes & c.stored.bit(i * group));
            let as_byte = m.wire("as_byte", !c.in_planes & c.stored.bit(i * group + j));
            let byte = (gathered & as_planes.repeat(8)) | (moved.part(i * group + j, 8) & as_byte.repeat(8));
            m.assign(bytes.part(i * group + j, 8), byte);
        });
    });
    m
}

/// A bit for each byte of the row, or for each plane of each group.
fn stored_bytes(m: &mut Module, t: &Types, sizes: Sizes, coding: Expr, header: Expr) -> Expr {
    let Sizes { groups, group, places } = sizes;
    let width_bits = m.local("WidthBits", WIDTH_BITS);
    let widths_bytes = m.local("WidthsBytes", Coding::Widths.header_bytes(t));
    let widths = m.wire("widths", header.bits((groups - widths_bytes) * 8, groups * width_bits));
    let narrow = m.mask("NarrowPlanes", group, |plane| plane < NARROW_PLANES, "The planes of an int4.");
    let stored = m.signal("stored", places);
    m.generate("gen_header", "i", groups, |m, i| {
        let (top, own) = (m.wire("top_plane", widths.part(i, width_bits)), m.signal("own", group));
        m.comb(&[], |b| {
            b.case(coding, |c| {
                c.arm(t.variant(Coding::Plain), |b| b.set(own, ones(group)));
                c.arm(t.variant(Coding::Narrow), |b| b.set(own, narrow));
                c.arm(t.variant(Coding::Widths), |b| b.set(own, top.any().mux(ones(group) >> !top, 0)));
                c.arm(t.variant(Coding::Masked), |b| b.set(own, header.part(i, group)));
            });
        });
        m.assign(stored.part(i, group), own);
    });
    stored
}

/// For each bit of a count, lowest first, and each place: that bit of the count of gaps up to the place.
fn count_gaps(m: &mut Module, Sizes { groups, group, places }: Sizes, stored: Expr) -> Expr {
    let bits = m.local("GapBits", places.index_bits());
    let (gaps, mut below) = (m.wire("gaps", !stored), m.signal("in_last_1", bits * groups));
    m.comment("The gaps in the last 1, 2, 4 and more groups below each group.");
    m.assign(below.part(0, bits), 0);
    if groups.value() > 1 {
        m.generate("gen_group", "i", groups - 1, |m, i| {
            m.assign(below.part(i + 1, bits), gaps.part(i, group).count_ones(bits));
        });
    }
    for span in (0..).map(|level| 1 << level).take_while(|span| span + 1 < groups.value()) {
        let wider = m.signal(&format!("in_last_{}", 2 * span), bits * groups);
        m.assign(wider.part(0, bits * span), below.part(0, bits * span));
        m.generate(&format!("gen_span_{span}"), "i", groups - span, |m, i| {
            m.assign(wider.part(i + span, bits), below.part(i + span, bits) + below.part(i, bits));
        });
        below = wider;
    }
    let moves = m.signal("moves", bits * places);
    m.generate("gen_count", "i", groups, |m, i| {
        m.generate("gen_place", "j", group, |m, j| {
            let own = m.wire("own", gaps.part(i, group) & !(ones(group) << (j + 1)));
            let count = m.wire("count", below.part(i, bits) + own.count_ones(bits));
            m.generate("gen_bit", "k", bits, |m, k| {
                m.assign(moves.bit(k * places + i * group + j), count.bit(k))
            });
        });
    });
    moves
}

/// One step of the network. The longest moves come first, so a place can go by its own count.
fn move_up(m: &mut Module, places: Dim, bytes: Expr, moves: Expr, step: u32) -> Expr {
    let by = 1 << step;
    let (moved, own) = (m.signal(&format!("moved_by_{by}"), bytes.dim()), moves.part(step, places));
    let takes = m.wire(&format!("takes_{by}"), own);
    m.assign(moved.bits(0, 8 * by), bytes.bits(0, 8 * by));
    m.generate(&format!("gen_move_{by}"), "i", places - by, |m, i| {
        m.assign(moved.part(i + by, 8), takes.bit(i + by).mux(bytes.part(i, 8), bytes.part(i + by, 8)));
    });
    m.unused_rest(&format!("below_{by}"), takes);
    moved
}
