//! The three stages that interpolate in the table of the logistic.

use pecring_spec::wide::{LOGISTIC, SEGMENT_BITS};
use pecring_sv::*;

use super::{Flow, Pass, follow, level_bits, wide_bits, wide_pass};
use crate::Types;

fn entry_bits(t: &Types) -> Dim {
    t.size("LogisticEntryBits", LOGISTIC.len().ilog2(), "An entry of the table of the logistic.")
}

fn slope_bits(t: &Types) -> Dim {
    let steepest = LOGISTIC.windows(2).map(|two| two[1] - two[0]).max().unwrap_or(0);
    t.size(
        "LogisticSlopeBits",
        bits_for(u32::from(steepest)),
        "The distance from one such entry to the next.",
    )
}

fn logistic_table(t: &Types) -> Module {
    let mut m =
        Module::new("logistic_table", "How far each entry lies above a half, and below the next entry.");
    let entry = m.input("entry", entry_bits(t));
    let (base, slope) = (m.output("base", wide_bits(t) - 1), m.output("slope", slope_bits(t)));
    let line = m.signal("line", base.dim() + slope.dim());
    m.comb(&[], |b| {
        b.case(entry, |case| {
            for (index, two) in (0_u32..).zip(LOGISTIC.windows(2)) {
                let fields = [
                    lit(base.width(), u32::from(two[0] - LOGISTIC[0])),
                    lit(slope.width(), u32::from(two[1] - two[0])),
                ];
                case.arm(index, |b| b.set(line, cat(fields)));
            }
            case.default(|b| b.set(line, 0));
        });
    });
    m.assign(base, line.bits(slope.dim(), base.dim()));
    m.assign(slope, line.bits(0, slope.dim()));
    m
}

/// `scaled` is a position in the table. The tanh of `x` is twice the logistic of `2x`, less one.
pub(super) fn sigmoid(m: &mut Module, t: &Types, scaled: &Flow, curves: Expr, tanh: Expr) -> Flow {
    let (bits, entry_bits, segment) = (wide_bits(t), entry_bits(t), m.local("SegmentBits", SEGMENT_BITS));
    let wanted = m.pack("wanted", wide_pass(t), Pass { valid: scaled.pass.valid & curves, ..*scaled.pass });
    let passes = follow(m, ["position", "line", "height"], wanted);
    let magnitude = m.wire("magnitude", scaled.value.msb().mux(-scaled.value, scaled.value).unsigned());
    let position = stage!(m, "position", wanted.valid; value = tanh.mux(magnitude << 1, magnitude), negative = scaled.value.msb());

    let entry = position.value.bits(segment, entry_bits);
    let (base, slope) = (m.signal("base", bits - 1), m.signal("slope", slope_bits(t)));
    m.instance(&logistic_table(t), "u_logistic_table")
        .ports(&[("entry", entry), ("base", base), ("slope", slope)])
        .done();
    let beyond =
        position.value.bits(segment + entry_bits, level_bits(t) - segment - entry_bits).any() | entry.all();
    let line = stage!(m, "line", passes[0].valid;
        base, slope, fraction = position.value.bits(0, segment), beyond, negative = position.negative,
    );

    let width = bits - 1 + segment;
    let half_step = cat([!tanh, tanh, zeros(segment - 1)]).resize(width);
    let rise = line.fraction.resize(width) * line.slope.resize(width);
    let height = m.wire("height", cat([line.base, zeros(segment)]) + half_step + rise);
    let steps = tanh.mux(height.bits(segment, bits - 1), cat([ones(1), height.bits(segment + 1, bits - 2)]));
    let height_q = stage!(m, "height", passes[1].valid; steps = line.beyond.mux(ones(bits - 1), steps), negative = line.negative);
    m.unused_rest("height_fraction", height);

    let above_zero = cat([zeros(1), height_q.steps]);
    let value = height_q.negative.mux(cat([!tanh, zeros(bits - 1)]) - above_zero, above_zero);
    Flow { pass: passes[2], value, busy: any_of(passes.map(|pass| pass.valid)) }
}
