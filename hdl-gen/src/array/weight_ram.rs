//! One copy of a PEC's weights.

use pecring_sv::*;

use super::records::{fill_ports, row_bits, weight_slice_bytes};
use crate::Types;
use crate::cells::ram;

pub fn weight_ram(t: &Types) -> Module {
    let mut m = Module::new(
        "weight_ram",
        "Serves two multipliers at any rows while new rows are written. Consecutive rows lie in different \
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
    let banks = t.fill_rows().max(2);
    let (bank_bits, clash) = (banks.ilog2(), m.signal("clash", banks));
    let bank_of = |row: Expr| row.bits(0, bank_bits);
    let within = |row: Expr| row.bits(bank_bits, bits - bank_bits);
    let outputs = ["a_words", "b_words"].map(|name| m.signal(name, Type::from(width).array(banks)));
    m.generate("gen_bank", "i", banks, |m, i| {
        let (hits, target, mask, data) = if t.fill_rows() > 1 {
            m.comment("Which of the arriving rows is this bank's.");
            let own = m.wire("own", i.resize(bank_bits) - bank_of(fill_row));
            (fill_mask.bit(own), within(fill_row + own.resize(bits)), ones(1), fill_data.part(own, width))
        } else {
            (bank_of(fill_row).eq(i), within(fill_row), fill_mask, fill_data)
        };
        let fill = m.wire("fill", fill_valid & hits);
        let wants = [("wants_a", 0), ("wants_b", 1)]
            .map(|(name, port)| m.wire(name, want.bit(port) & bank_of(row(port)).eq(i)));
        let writes = [m.wire("fill_a", fill & wants[1]), m.wire("fill_b", fill & !wants[1])];
        m.assign(clash.bit(i), writes[0] & wants[0]);
        let mut bank = m.instance(&ram(width, t.weight_rows / banks, slice), "u_bank");
        for (port, name) in ["a", "b"].into_iter().enumerate() {
            let address = writes[port].mux(target, within(row(port)));
            bank = bank
                .port(&format!("{name}_read"), step & wants[port])
                .port(&format!("{name}_write"), writes[port])
                .port(&format!("{name}_address"), address)
                .port(&format!("{name}_mask"), mask)
                .port(&format!("{name}_data_i"), data)
                .port(&format!("{name}_data_o"), outputs[port].at(i));
        }
        bank.done();
    });
    m.assign(conflict, clash.any());
    let read = m.capture("banks", step, cat([bank_of(row(1)), bank_of(row(0))]));
    m.assign(words, cat([1, 0].map(|port| outputs[port].at(read.part(port, bank_bits)))));
    m
}
