//! The controller's count of the room in each unit's queue.

use pecring_spec::isa::Carrier;
use pecring_sv::*;

use super::{HUB_CARRIERS, carrier_queue_depth, engine_queue_depth, units};
use crate::Types;

fn credit_counter(depth: Dim) -> Module {
    let mut m = Module::new("credit_counter", "Counts the entries of a distant queue that are free.");
    let depth = m.parameter("Depth", depth);
    let [sent, taken] = ["sent", "taken"].map(|name| m.input(name, 1));
    let room = m.output("room", 1);
    let credits = m.reg("credits", (depth + 1).clog2(), depth);
    m.comb(&[credits], |b| {
        b.when(sent.ne(taken), |b| b.set(credits.d, sent.mux(credits.q - 1, credits.q + 1)));
    });
    m.assign(room, credits.q.any());
    m.assert("only_what_was_sent_is_taken", taken.implies(credits.q.ne(depth)));
    m
}

pub fn credits(t: &Types) -> Module {
    let mut m = Module::new("credits", "Tells which units have room for another instruction.");
    let [sent, taken] = ["sent", "taken"].map(|name| m.input(name, units(t)));
    let room = m.output("room", units(t));
    let count = |m: &mut Module, name: &str, depth: Dim, unit: Dim| {
        m.instance(&credit_counter(depth), name)
            .ports(&[("sent", sent.bit(unit)), ("taken", taken.bit(unit)), ("room", room.bit(unit))])
            .done();
    };
    m.generate("gen_core", "i", t.n.cores, |m, i| {
        count(m, "u_engine", engine_queue_depth(t), i);
        count(m, "u_mover", carrier_queue_depth(t, Carrier::Core), t.n.cores + i);
    });
    let names = ["u_weight_loader", "u_data_loader", "u_controller"];
    for (index, (carrier, name)) in HUB_CARRIERS.into_iter().zip(names).enumerate() {
        count(&mut m, name, carrier_queue_depth(t, carrier), 2 * t.n.cores + index);
    }
    m
}
