//! Float32's rounding, on numbers in fixed point.

use pecring_sv::*;

use super::records::{float_bits, total_bits};
use crate::Types;

/// The wire `name`, which has the highest set bit of `value` and all bits below it set.
pub fn filled_down(m: &mut Module, name: &str, value: Expr) -> Expr {
    let filled = m.signal(name, value.dim());
    m.comb(&[], |b| {
        b.set(filled, value);
        for step in (0..index_bits(value.width())).map(|level| 1 << level) {
            b.set(filled, filled | filled >> step);
        }
    });
    filled
}

/// The highest set bit of what [`filled_down`] gives.
pub fn highest(filled: Expr) -> Expr {
    filled & !(filled >> 1)
}

fn float_rounder(t: &Types) -> Module {
    let mut m = Module::new(
        "float_rounder",
        "Rounds a two's complement number to the 24 significant bits of a float32, with ties to even. It is \
         combinational.",
    );
    let bits = total_bits(t);
    let value = m.input("value", signed(bits));
    let enable = m.input("enable", 1);
    let rounded = m.output("rounded", signed(bits));

    let excess_bits = m.local("ExcessBits", bits - 1 - float_bits(t));
    m.comment(
        "Inverting is one short of negating. That matters only to a power of two, which is exact anyway.",
    );
    let excess = value.bits(float_bits(t), excess_bits) ^ value.msb().repeat(excess_bits);
    let dropped = filled_down(&mut m, "dropped", enable.mux(excess, 0));
    let half = m.wire("half", highest(dropped));
    m.comment("It goes up from a half on, unless that is all and the last place is even.");
    let others = m.wire("others", cat([half, zeros(1)]) | (dropped >> 1).resize(excess_bits + 1));
    let has = |mask: Expr| (value.bits(0, mask.dim()) & mask).any();
    let up = m.wire("up", has(half) & has(others));
    let filled = m.wire("filled", value.unsigned() | dropped.resize(bits));
    let carries = m.wire("carries", filled ^ (filled + 1));
    m.assign(rounded, ((value.unsigned() ^ up.mux(carries, 0)) & !dropped.resize(bits)).signed());
    m
}

/// The signal `rounded`: `value` as a float32 if enabled, and else as it is.
pub fn round_to_float(m: &mut Module, t: &Types, value: Expr, enable: Expr) -> Expr {
    let rounded = m.signal("rounded", value.ty());
    m.instance(&float_rounder(t), "u_float")
        .ports(&[("value", value), ("enable", enable), ("rounded", rounded)])
        .done();
    rounded
}
