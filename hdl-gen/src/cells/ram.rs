//! The RAM wrapper, and its form with one read and one write port.

use pecring_sv::*;

/// The one module that holds a memory array. A bit of a write mask covers `slice` bits.
pub fn ram(width: u32, depth: u32, slice: u32) -> Module {
    let mut m = Module::new(
        "ram",
        "Every RAM of the design; put vendor macros here. Two ports, each of which reads or writes in a \
         cycle. Read data comes one cycle later and holds until that port's next read. The ports never \
         write one word together. Where one reads a word that the other writes, the slices that are not \
         written must be right.",
    );
    let (width, depth, slice) = parameters(&mut m, width, depth, slice);
    let ports = ["a", "b"].map(|port| {
        m.port_group(&format!("Port {}", port.to_uppercase()));
        let [read, write] = ["read", "write"].map(|name| m.input(&format!("{port}_{name}"), 1));
        let address = m.input(&format!("{port}_address"), depth.clog2());
        let mask = m.input(&format!("{port}_mask"), width / slice);
        let data = m.input(&format!("{port}_data"), width);
        (read, RamWrite { enable: write, address, mask, data }, m.output(&format!("{port}_data"), width))
    });
    let words = m.signal("words_q", width.array(depth));
    m.clocked(|b| {
        for (read, write, output) in ports {
            b.when(write.enable, |b| {
                b.each("i", width / slice, |b, i| {
                    b.when(write.mask.bit(i), |b| {
                        b.set(words.at(write.address).part(i, slice), write.data.part(i, slice))
                    });
                });
            })
            .else_when(read, |b| b.set(output, words.at(write.address)));
        }
    });
    m
}

fn parameters(m: &mut Module, width: u32, depth: u32, slice: u32) -> (Dim, Dim, Dim) {
    (m.parameter("Width", width), m.parameter("Depth", depth), m.parameter("Slice", slice))
}

pub fn ram_1r1w(width: u32, depth: u32, slice: u32) -> Module {
    let wrapper = ram(width, depth, slice);
    let mut m = Module::new("ram_1r1w", "A RAM whose port A only writes and whose port B only reads.");
    let (width, depth, slice) = parameters(&mut m, width, depth, slice);
    m.port_group("Write port");
    let write = m.input("write", 1);
    let write_address = m.input("write_address", depth.clog2());
    let write_mask = m.input("write_mask", width / slice);
    let write_data = m.input("write_data", width);
    m.port_group("Read port");
    let read = m.input("read", 1);
    let read_address = m.input("read_address", depth.clog2());
    let read_data = m.output("read_data", width);

    let unused = m.signal("unused_data", width);
    m.instance(&wrapper, "u_ram")
        .parameters(&[("Width", width), ("Depth", depth), ("Slice", slice)])
        .ports(&[("a_read", zeros(1)), ("a_write", write), ("a_address", write_address)])
        .ports(&[("a_mask", write_mask), ("a_data_i", write_data), ("a_data_o", unused)])
        .ports(&[("b_read", read), ("b_write", zeros(1)), ("b_address", read_address)])
        .ports(&[("b_mask", zeros(width / slice)), ("b_data_i", zeros(width)), ("b_data_o", read_data)])
        .done();
    m
}

/// A RAM's write port. The mask's width sets the size of a slice.
#[derive(Clone, Copy)]
pub struct RamWrite {
    pub enable: Expr,
    pub address: Expr,
    pub mask: Expr,
    pub data: Expr,
}

impl RamWrite {
    pub fn whole(enable: Expr, address: Expr, data: Expr) -> Self {
        Self { enable, address, mask: lit(1, 1), data }
    }
}

/// Instantiates `u_<name>`, a RAM with one write and one read port, which drives `output`.
#[track_caller]
pub fn storage(
    m: &mut Module,
    name: &str,
    depth: u32,
    write: RamWrite,
    (read, address): (Expr, Expr),
    output: Expr,
) {
    let width = write.data.width();
    m.instance(&ram_1r1w(width, depth, width / write.mask.width()), &format!("u_{name}"))
        .ports(&[("write", write.enable), ("write_address", write.address)])
        .ports(&[("write_mask", write.mask), ("write_data", write.data)])
        .ports(&[("read", read), ("read_address", address), ("read_data", output)])
        .done();
}
