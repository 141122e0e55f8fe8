//! The largest value of a row.

use pecring_sv::*;

use super::records::chunk_bytes;
use crate::Types;

pub fn peak(t: &Types) -> Module {
    let mut m = Module::new(
        "row_peak",
        "Keeps the largest value of the chunks since the first. It shows a chunk from the next cycle on.",
    );
    let [valid, first] = ["valid", "first"].map(|name| m.input(name, 1));
    let chunk = m.input("chunk", 8 * chunk_bytes(t));
    let largest = m.output("largest", 8);
    let larger = |a: Expr, b: Expr| a.signed().lt(b.signed()).mux(b, a);

    let mut level = chunk;
    while level.width() > 2 * 8 {
        let count = level.width() / 2 / 8;
        let next = m.signal(&format!("best_{count}"), 8 * count);
        m.generate(&format!("gen_best_{count}"), "i", count, |m, i| {
            m.assign(next.part(i, 8), larger(level.part(2 * i, 8), level.part(2 * i + 1, 8)));
        });
        level = next;
    }
    let (counts, held) = (m.flop("counts", valid, 0), stage!(m, "held", valid; pair = level, starts = first));
    let best = m.wire("best", larger(held.pair.part(0, 8), held.pair.part(1, 8)));
    let before = m.capture("earlier", counts, largest);
    m.assign(largest, held.starts.mux(best, larger(best, before)));
    m
}
