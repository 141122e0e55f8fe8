//! One copy of a PEC's weights.

use pecring_sv::*;

use super::records::{fill_ports, row_bits, weight_slice_bytes};
use crate::Types;
use crate::cells::ram;

pub fn weight_ram(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_ram",
        "Serves two multipliers at any rows while new rows are written. Even and odd rows lie in two \
         two-port banks, and a write takes whichever port of its bank is free. If both reads want that \
         bank, the write wins and conflict_o tells them to try again.",
    );
    let (width, slice, bits) = (8 * t.lanes, 8 * weight_slice_bytes(t), row_bits(t));
    let [fill_valid, fill_row, fill_mask, fill_data] =
        fill_ports(t, 1).map(|(name, width)| m.input(name, width));
    m.port_group("Two reads, which happen if step_i is set; the words come a cycle later and hold");
    let want = m.input("want", 2);
    let rows = m.input("rows", 2 * bits);
    let conflict = m.output("conflict", 1);
    let step = m.input("step", 1);
    let words = m.output("words", 2 * width);

    let row = |port: usize| rows.part(port, bits);
    let clash = m.signal("clash", 2);
    let outputs = ["a_words", "b_words"].map(|name| m.signal(name, Type::from(width).array(2)));
    m.generate("gen_bank", "i", 2, |m, i| {
        let fill = m.wire("fill", fill_valid & fill_row.bit(0).eq(i));
        let wants = [("wants_a", 0), ("wants_b", 1)]
            .map(|(name, port)| m.wire(name, want.bit(port) & row(port).bit(0).eq(i)));
        let writes = [m.wire("fill_a", fill & wants[1]), m.wire("fill_b", fill & !wants[1])];
        m.assign(clash.bit(i), writes[0] & wants[0]);
        let mut bank = m.instance(&ram(width, t.weight_rows / 2, slice), "u_bank");
        for (port, name) in ["a", "b"].into_iter().enumerate() {
            let address = writes[port].mux(fill_row.bits(1, bits - 1), row(port).bits(1, bits - 1));
            bank = bank
                .port(&format!("{name}_read"), step & wants[port])
                .port(&format!("{name}_write"), writes[port])
                .port(&format!("{name}_address"), address)
                .port(&format!("{name}_mask"), fill_mask)
                .port(&format!("{name}_data_i"), fill_data)
                .port(&format!("{name}_data_o"), outputs[port].at(i));
        }
        bank.done();
    });
    m.assign(conflict, clash.any());
    let odd = m.capture("odd", step, cat([row(1).bit(0), row(0).bit(0)]));
    m.assign(words, cat([1, 0].map(|port| outputs[port].at(odd.bit(port)))));
    m
}
