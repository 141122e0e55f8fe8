//! The three kinds of array: a RAM with one port, a RAM with two, and a register file.

use pecring_sv::*;

use crate::Types;

/// The modules that an ASIC replaces with macros, and the ports of each.
pub const RAM_KINDS: [(&str, &str); 2] = [("ram_1rw", "1RW"), ("ram_1r1w", "1R1W")];

/// A write to a RAM. The mask's width sets the size of a slice.
#[derive(Clone, Copy)]
pub struct RamWrite {
    pub enable: Expr,
    pub address: Expr,
    pub mask: Expr,
    pub data: Expr,
}

impl RamWrite {
    pub fn whole(enable: Expr, address: Expr, data: impl Wire) -> Self {
        Self { enable, address, mask: lit(1, 1), data: data.expr() }
    }

    fn store(self, b: &mut Block, words: Expr, slice: Dim) {
        b.each("i", self.mask.dim(), |b, i| {
            b.when(self.mask.bit(i), |b| {
                b.set(words.at(self.address).part(i, slice), self.data.part(i, slice))
            });
        });
    }
}

/// The parameters of a RAM's module.
#[derive(Clone, Copy)]
pub struct RamShape {
    pub width: Dim,
    pub depth: Dim,
    pub slice: Dim,
}

impl RamShape {
    pub fn declare(m: &mut Module, width: u32, depth: u32, slice: u32) -> Self {
        Self {
            width: m.parameter("Width", width),
            depth: m.parameter("Depth", depth),
            slice: m.parameter("Slice", slice),
        }
    }

    fn write_port(self, m: &mut Module, address: &str) -> RamWrite {
        RamWrite {
            enable: m.input("write", 1),
            address: m.input(address, self.depth.clog2()),
            mask: m.input("write_mask", self.width / self.slice),
            data: m.input("write_data", self.width),
        }
    }

    /// Declares the select, the access and the read data.
    pub fn one_port(self, m: &mut Module) -> (Expr, RamWrite, Expr) {
        (m.input("select", 1), self.write_port(m, "address"), m.output("read_data", self.width))
    }

    /// Declares the write port, and the read port's enable, address and data.
    pub fn two_ports(self, m: &mut Module) -> (RamWrite, [Expr; 3]) {
        m.port_group("Write port");
        let write = self.write_port(m, "write_address");
        m.port_group("Read port");
        (
            write,
            [
                m.input("read", 1),
                m.input("read_address", self.depth.clog2()),
                m.output("read_data", self.width),
            ],
        )
    }
}

fn with_pins(t: &Types, mut ram: Module) -> Module {
    if t.ram_pins > 0 {
        let pins =
            ram.global("ram_pins", t.size("RamPins", t.ram_pins, "Pins of the top that reach every RAM."));
        ram.comment("Connect these to the macros' margin, power and test inputs.");
        ram.unused("ram_pins", pins);
    }
    ram
}

/// [`ram_1rw`] of this width, depth and slice, with any pins that pass through to its macros.
pub fn ram_1rw_with(t: &Types, [width, depth, slice]: [u32; 3]) -> Module {
    with_pins(t, ram_1rw(width, depth, slice))
}

/// Likewise for [`ram_1r1w`].
pub fn ram_1r1w_with(t: &Types, [width, depth, slice]: [u32; 3]) -> Module {
    with_pins(t, ram_1r1w(width, depth, slice))
}

/// A bit of the write mask covers `slice` bits.
pub fn ram_1rw(width: u32, depth: u32, slice: u32) -> Module {
    let mut m = Module::new(
        "ram_1rw",
        "A single-port RAM; put vendor macros here. In a cycle with select_i it writes the slices in the \
         mask if write_i is set, and else reads. Read data comes one cycle later and holds until the next \
         read, through writes too.",
    );
    let shape @ RamShape { width, depth, slice } = RamShape::declare(&mut m, width, depth, slice);
    let (select, write, read_data) = shape.one_port(&mut m);

    let words = m.signal("words_q", width.array(depth));
    m.clocked(|b| {
        b.when(select, |b| {
            b.when(write.enable, |b| write.store(b, words, slice))
                .otherwise(|b| b.set(read_data, words.at(write.address)));
        });
    });
    m
}

pub fn ram_1r1w(width: u32, depth: u32, slice: u32) -> Module {
    let mut m = Module::new(
        "ram_1r1w",
        "A RAM with a write port and a read port; put vendor macros here. Read data comes one cycle later \
         and holds until the next read. A slice that is read while it is written may give any value.",
    );
    let shape @ RamShape { width, depth, slice } = RamShape::declare(&mut m, width, depth, slice);
    let (write, [read, read_address, read_data]) = shape.two_ports(&mut m);

    let words = m.signal("words_q", width.array(depth));
    m.clocked(|b| {
        b.when(write.enable, |b| write.store(b, words, slice));
    });
    m.clocked(|b| {
        b.when(read, |b| b.set(read_data, words.at(read_address)));
    });
    m
}

pub fn register_file(width: u32, depth: u32) -> Module {
    let mut m = Module::new(
        "register_file",
        "A few words in flops, or in an FPGA's distributed RAM. The read is combinational, and shows a \
         write from the next cycle on.",
    );
    let (width, depth) = (m.parameter("Width", width), m.parameter("Depth", depth));
    let address_bits = m.parameter("AddressBits", index_bits(depth.value()));
    m.port_group("Write port");
    let write = m.input("write", 1);
    let write_address = m.input("write_address", address_bits);
    let write_data = m.input("write_data", width);
    m.port_group("Read port");
    let read_address = m.input("read_address", address_bits);
    let read_data = m.output("read_data", width);

    let words = m.signal("words_q", width.array(depth));
    m.clocked(|b| {
        b.when(write, |b| b.set(words.at(write_address), write_data));
    });
    m.assign(read_data, words.at(read_address));
    m
}

/// Instantiates `u_<name>`, a single-port RAM that drives `output`. While `select` is set it uses
/// `access.address`, for a write if `access.enable` is set and else for a read.
#[track_caller]
pub fn single_port(
    m: &mut Module,
    name: &str,
    depth: impl Into<Dim>,
    select: Expr,
    access: RamWrite,
    output: impl Wire,
) {
    let (width, depth) = (access.data.width(), depth.into());
    m.instance(&ram_1rw(width, depth.value(), width / access.mask.width()), &format!("u_{name}"))
        .parameters(&[("Depth", depth)])
        .ports(&[("select", select), ("write", access.enable), ("address", access.address)])
        .ports(&[("write_mask", access.mask), ("write_data", access.data), ("read_data", output.expr())])
        .done();
}

/// Instantiates `u_<name>`, a RAM with one write and one read port, which drives `output`.
#[track_caller]
pub fn storage(
    m: &mut Module,
    name: &str,
    depth: impl Into<Dim>,
    write: RamWrite,
    (read, address): (Expr, Expr),
    output: impl Wire,
) {
    let (width, depth) = (write.data.width(), depth.into());
    m.instance(&ram_1r1w(width, depth.value(), width / write.mask.width()), &format!("u_{name}"))
        .parameters(&[("Depth", depth)])
        .ports(&[("write", write.enable), ("write_address", write.address)])
        .ports(&[("write_mask", write.mask), ("write_data", write.data)])
        .ports(&[("read", read), ("read_address", address), ("read_data", output.expr())])
        .done();
}

/// Instantiates `u_<name>`, a register file, whose word at `address` drives `output` in the same cycle.
/// It is written a whole word at a time.
#[track_caller]
pub fn registers(
    m: &mut Module,
    name: &str,
    depth: impl Into<Dim>,
    write: RamWrite,
    address: Expr,
    output: impl Wire,
) {
    assert_eq!(write.mask.width(), 1, "a register file has no write mask");
    let depth = depth.into();
    m.instance(&register_file(write.data.width(), depth.value()), &format!("u_{name}"))
        .parameters(&[("Depth", depth)])
        .ports(&[("write", write.enable), ("write_address", write.address), ("write_data", write.data)])
        .ports(&[("read_address", address), ("read_data", output.expr())])
        .done();
}
