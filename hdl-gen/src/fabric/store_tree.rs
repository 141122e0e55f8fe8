//! How the cores' writes to external memory go up the tree.

use pecring_spec::topology::FAN_OUT;
use pecring_sv::*;

use super::tree::{branches, fan_out, padded};
use super::{Flit, flit};
use crate::Types;
use crate::cells::{arbitrate, flop_queue, skid};

/// Chooses among movers in turn, and hears no other until a transfer's last flit. A flit is taken if `free`.
/// Gives the flit, and the bit of its sender.
pub fn choose_mover(m: &mut Module, flits: Streams<Flit>, free: Expr) -> (Stream<Rec<Flit>>, Expr) {
    let movers = flits.all.valid.dim();
    let allowed = m.reg("allowed", movers, ones(movers));
    let requests = m.wire("requests", flits.all.valid & allowed.q);
    let choice = arbitrate(m, "mover", requests, free);
    let chosen =
        Stream { valid: requests.any(), ready: free, data: m.wire("chosen", flits.at(choice.index).data) };
    m.assign(flits.all.ready, free.mux(choice.grant, 0));
    m.assign(allowed.d, chosen.fire().mux(chosen.data.last.mux(ones(movers), choice.grant), allowed.q));
    (chosen, choice.grant)
}

fn store_branch(t: &Types) -> Module {
    let mut m = Module::new(
        "store_branch",
        "Merges the transfers of the cores or branches below it, a whole one at a time. Memory confirms them \
         in order, so each confirmation goes down to the oldest sender. Either way takes a cycle.",
    );
    let flits = Streams::input(&mut m, "flit", fan_out(t), flit(t));
    let stored = m.output("stored", fan_out(t));
    let merged = m.stream_out("merged", flit(t));
    let confirmed = m.input("confirmed", 1);

    let accepts = m.signal("accepts", 1);
    let (chosen, sender) = choose_mover(&mut m, flits, accepts);
    let next = skid(&mut m, "next", chosen);
    m.connect(merged, next);
    m.comment("A mover has one transfer under way.");
    let senders =
        flop_queue(&mut m, "senders", FAN_OUT.pow(t.tree_levels()), chosen.fire() & chosen.data.last, sender);
    m.assign(senders.out.ready, confirmed);
    let told = m.flop("told", confirmed.mux(senders.out.data, 0), 0);
    m.assign(stored, told);
    m.assert("only_what_was_sent_is_confirmed", confirmed.implies(senders.out.valid));
    m.unused("room", (senders.spare, senders.out.valid));
    m
}

/// The cores' end of the streams that reach the write port, and of its confirmations.
pub fn store_tree(
    m: &mut Module,
    t: &Types,
    mut above: Streams<Flit>,
    mut confirmed: Expr,
) -> (Streams<Flit>, Expr) {
    let (fan, bits) = (fan_out(t), flit(t).dim());
    for height in (1..=t.tree_levels()).rev() {
        let (count, name) = (branches(t, height - 1), |signal: &str| format!("level{height}_{signal}"));
        let below = Streams::signals(m, &name("store"), count, flit(t));
        let valid = padded(m, t, &name("valid"), height, below.all.valid, 1.into());
        let data = padded(m, t, &name("flits"), height, below.all.data, bits);
        let [ready, stored] = ["ready", "stored"].map(|signal| m.signal(&name(signal), valid.dim()));
        m.generate(&format!("gen_store_level{height}"), "i", branches(t, height), |m, i| {
            let own = Stream {
                valid: valid.part(i, fan),
                ready: ready.part(i, fan),
                data: data.part(i, fan * bits),
            };
            m.instance(&store_branch(t), "u_branch")
                .stream("flit", own)
                .stream("merged", above.at(i))
                .ports(&[("stored", stored.part(i, fan)), ("confirmed", confirmed.bit(i))])
                .done();
        });
        m.assign(below.all.ready, ready.bits(0, count));
        if count.value() < ready.width() {
            let lacking = ready.dim() - count;
            m.unused(&name("lacking"), [ready, stored].map(|all| all.bits(count, lacking)));
        }
        (above, confirmed) = (below, stored.bits(0, count));
    }
    (above, confirmed)
}
