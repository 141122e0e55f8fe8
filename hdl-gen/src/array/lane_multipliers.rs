//! A PEC's multipliers, for all lanes.

use pecring_sv::*;

use super::dot_product::{dot_product, paired_dot_product};
use super::records::{WEIGHT_BITS, activation_bits, factor_bits, lane_bits, sum_bits};
use super::two_of_four::Choice;
use crate::Types;

pub fn lane_multipliers(t: &Types) -> Module {
    let mut m = Module::new(
        "lane_multipliers",
        "Registers each lane's activations and weights, multiplies them, and registers their sum. Latency \
         2; both registers hold unless advance_i is set. The weights come from RAM and go straight into \
         theirs. Without valid_i the operands hold too, and the sums are zero.",
    );
    let (multipliers, lanes, together) = (t.n.multipliers, t.n.lanes, t.lanes_per_multiplier());
    let [advance, valid] = ["advance", "valid"].map(|name| m.input(name, 1));
    m.port_group(
        "For each multiplier, one value for all lanes or a tap with a byte for each. The other is zero.",
    );
    let values = m.input("values", multipliers * activation_bits(t));
    let is_tap = m.input("is_tap", multipliers);
    let tap_bytes = m.input("tap_bytes", multipliers * lane_bits(t));
    let takes_odd = t.paired_multipliers.then(|| m.input("takes_odd_lanes", multipliers));
    let weights = m.input("weights", multipliers * lane_bits(t));
    let top_weight = t.uint8_weights.then(|| m.input("top_weight", WEIGHT_BITS));
    let sums = m.output("sums", lanes * sum_bits(t));
    let two_of_four = t.runs_two_of_four().then(|| {
        m.port_group("For 2:4 weights the tap bytes are indices. They came from the registered weights.");
        (Choice::input(&mut m, t), m.output("index_data", lane_bits(t)))
    });
    let takes = m.wire("takes", advance & valid);
    let multiplying = stage!(m, "e", advance; valid).valid;
    let are_zero = m.reg("are_zero", 1, 0);
    m.assign(are_zero.d, advance.mux(!multiplying, are_zero.q));
    let changes = m.wire("changes", advance & (multiplying | !are_zero.q));
    let top_weight = top_weight.map(|top_weight| stage!(m, "e", takes; top_weight).top_weight);

    let label = if t.paired_multipliers { "gen_pair" } else { "gen_lane" };
    m.generate(label, "i", lanes / together, |m, i| {
        let activations = m.signal("activations", multipliers * activation_bits(t));
        let own = m.signal("own_weights", multipliers * (together * WEIGHT_BITS));
        m.generate("gen_multiplier", "j", multipliers, |m, j| {
            let lane = |offset: u32| j * lanes + i * together + offset;
            let (tap, weight) =
                (|offset| tap_bytes.part(lane(offset), 8), |offset| weights.part(lane(offset), WEIGHT_BITS));
            let (tap, weight) = match takes_odd.map(|odd| odd.bit(j)) {
                None => (tap(0), weight(0)),
                Some(odd) => {
                    m.comment("A tap is for one lane of the pair, so the other's weight is cleared.");
                    let kept =
                        [(1, !odd), (0, odd)].map(|(lane, idle)| (is_tap.bit(j) & idle).mux(0, weight(lane)));
                    (odd.mux(tap(1), tap(0)), cat(kept))
                }
            };
            let value = values.part(j, activation_bits(t));
            let value = two_of_four.map_or(value, |(choice, _)| choice.pick(m, value, tap));
            let tap =
                tap.signed().resize(activation_bits(t)).unsigned() & is_tap.bit(j).repeat(activation_bits(t));
            m.assign(activations.part(j, activation_bits(t)), value | tap);
            m.assign(own.part(j, together * WEIGHT_BITS), weight);
        });
        let e = stage!(m, "e", takes; activations, weights = own);
        if let Some((_, index_data)) = two_of_four {
            m.assign(index_data.part(i, WEIGHT_BITS), e.weights);
        }
        let factors = top_weight.map_or(e.weights, |top_weight| with_signs(m, t, e.weights, top_weight));
        let sum = m.signal("sum", sum_bits(t) * together);
        let multiplier = if t.paired_multipliers { paired_dot_product(t) } else { dot_product(t) };
        m.instance(&multiplier, "u_dot_product")
            .ports(&[("activations", e.activations), ("weights", factors), ("sum", sum)])
            .done();
        let f = stage!(m, "f", changes; sum = multiplying.mux(sum, 0));
        m.assign(sums.part(i, sum_bits(t) * together), f.sum);
    });
    m
}

/// Gives each multiplier's weight its ninth bit.
fn with_signs(m: &mut Module, t: &Types, bytes: Expr, top_weight: Expr) -> Expr {
    m.comment("A layer's weights span at most 256 values, so the low byte tells the sign.");
    let factors = m.signal("factors", t.n.multipliers * factor_bits(t));
    m.generate("gen_sign", "j", t.n.multipliers, |m, j| {
        let byte = bytes.part(j, WEIGHT_BITS);
        m.assign(factors.part(j, factor_bits(t)), cat([byte.gt(top_weight), byte]));
    });
    factors
}
