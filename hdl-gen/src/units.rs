//! The units that have a bench of their own.

use pecring_spec::Config;
use pecring_sv::*;

use crate::bus::{REQUESTERS, burst, data_loader, read_port, write_port};
use crate::fabric::transfer_order;
use crate::{Types, array, cells, fabric, requantiser, row_unit, unit_design, wide};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Queue,
    Arbiter,
    PecArray,
    Requantisers,
    RowUnit,
    WideUnit,
    Ring,
    SharedMemory,
    Mover,
    WeightUnpacker,
    AxiPorts,
}

impl Unit {
    /// Those that a configuration has, each before any that contains it.
    pub fn all(config: &Config) -> Vec<Unit> {
        let mut all = vec![Unit::Queue, Unit::Arbiter, Unit::PecArray, Unit::Requantisers];
        all.extend(config.row_operators.then_some(Unit::RowUnit));
        all.extend(config.has_int16().then_some(Unit::WideUnit));
        all.extend((config.cores > 1).then_some(Unit::Ring));
        all.extend(config.has_shared().then_some(Unit::SharedMemory));
        all.extend([Unit::Mover, Unit::WeightUnpacker, Unit::AxiPorts]);
        all
    }

    pub fn name(self) -> String {
        heck::AsSnakeCase(format!("{self:?}")).to_string()
    }

    pub fn design(self, config: &Config) -> Design {
        unit_design(config, |t| match self {
            Unit::Queue => cells::fifo(8 * t.word_bytes(), t.task_depth()),
            Unit::Arbiter => cells::arbiter(t.cores + 1),
            Unit::PecArray => array::pec_array(t),
            Unit::Requantisers => requantiser::requantisers(t),
            Unit::RowUnit => row_unit::row_unit(t),
            Unit::WideUnit => wide::wide_unit(t),
            Unit::Ring => fabric::ring(t),
            Unit::SharedMemory => fabric::shared_memory(t),
            Unit::Mover => fabric::mover(t),
            Unit::WeightUnpacker => crate::bus::weight_unpacker(t),
            Unit::AxiPorts => axi_ports(t),
        })
    }
}

/// Both halves of the AXI port, so that one memory serves them, with a loader for each requester.
fn axi_ports(t: &Types) -> Module {
    let mut m = Module::new("axi_ports", "The read port, its loaders and the write port.");
    let transfers = Streams::input(&mut m, "transfer", REQUESTERS, transfer_order(t));
    let bursts = Streams::signals(&mut m, "burst", REQUESTERS, burst(t));
    let depth = t.transfer_queue_depth(pecring_spec::isa::Carrier::DataLoader);
    m.generate("gen_loader", "i", REQUESTERS, |m, i| {
        let transfer_order = transfers.at(i);
        let credits = m.reg("credits", bits_for(depth), depth);
        let taken = m.signal("taken", 1);
        m.assign(transfer_order.ready, credits.q.any());
        m.assign(
            credits.d,
            credits.q + taken.resize(credits.q.dim()) - transfer_order.fire().resize(credits.q.dim()),
        );
        m.instance(&data_loader(t), "u_loader")
            .ports(&[
                ("transfer_push", transfer_order.fire()),
                ("transfer_order", transfer_order.data.whole),
                ("transfer_taken", taken),
            ])
            .port("retired", 0)
            .stream("read", bursts.at(i))
            .done();
    });
    for (side, unit) in [("read", read_port(t)), ("write", write_port(t))] {
        let mut connections = Vec::new();
        for Port { name, direction, width, .. } in unit.ports() {
            let stem = name.strip_suffix("_i").or(name.strip_suffix("_o"));
            let Some(stem) = stem.filter(|stem| *stem != "clk" && !stem.starts_with("burst_")) else {
                continue;
            };
            let outer = if stem.starts_with("m_axi") { stem.into() } else { format!("{side}_{stem}") };
            let declare = if direction == Direction::Input { Module::input } else { Module::output };
            connections.push((name, declare(&mut m, &outer, width)));
        }
        let instance = m.instance(&unit, &format!("u_{side}_port")).ports(&connections);
        if side == "read" { instance.stream("burst", bursts.all) } else { instance }.done();
    }
    m
}
