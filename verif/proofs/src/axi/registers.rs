//! The AXI4-Lite port.

use hdl_gen::Types;

use super::channel;
use crate::Proof;
use crate::harness::Harness;
use crate::sby::{About, Method};

pub fn registers(t: &Types) -> Proof {
    let mut h = Harness::new();
    let unit = h.place(&hdl_gen::control::registers(t), "registers", &[]);
    let reply = channel(&unit, "s_axil_r", &["data", "resp"]);
    let answer = channel(&unit, "s_axil_b", &["resp"]);
    for (name, response) in [("r", reply), ("b", answer)] {
        let steady = h.is_steady(name, response);
        h.assert(&format!("{name}_is_steady"), steady);
        h.cover(&format!("{name}_waits"), response.valid & !response.ready);
    }

    let requests = [("ar", "addr", reply), ("aw", "addr", answer), ("w", "data", answer)];
    let [read, address, data] = requests.map(|(name, payload, response)| {
        let request = channel(&unit, &format!("s_axil_{name}"), &[payload]);
        let steady = h.is_steady(name, request);
        h.assume(&format!("{name}_is_steady"), steady);
        let open = h.tally(&format!("{name}_open"), 2, request.fire(), response.fire());
        h.assert(&format!("{name}_is_answered_once"), open.eq(response.valid.resize(2)));
        request
    });
    let waits = address.valid & data.valid & !address.ready & !answer.valid;
    let waited = h.flop("waited", waits, 0);
    h.assert("requests_are_taken", (read.ready | reply.valid) & waited.implies(address.ready & data.ready));
    h.fault("forgets_its_answer", "u_registers.bvalid_q", 0);
    h.finish(
        t,
        About {
            name: "axi_lite_keeps_the_rules",
            claim: "The register port takes every request and answers it once, steadily until the answer is taken.",
            limits: "The host keeps its requests steady.",
            method: Method::Induction(3),
            quick: true,
        },
    )
}
