//! The queue in which a mover or the data loader keeps its transfers.

use pecring_spec::isa::{Carrier, MatrixFormat, Space};
use pecring_sv::*;

use super::{carrier_queue_depth, turn_bits};
use crate::cells::flop_queue;
use crate::fabric::{TransferOrder, transfer_order};
use crate::{Spec, Types};

structure! {
    /// A transfer as it is queued. One end is always on the chip, where addresses are short.
    QueuedTransfer = queued_transfer(t) {
        turn: turn_bits(t);
        from: t.choice::<Space>();
        to: t.choice::<Space>();
        to_core: t.n.core_bits;
        cores: t.n.cores;
        matrix: t.of::<MatrixFormat>() => Spec<MatrixFormat>;
        rows: t.n.count_bits;
        row_bytes: t.n.length_bits;
        on_chip: t.n.address_bits, "A mover's source, or a loader's destination.";
        on_chip_step: t.n.address_bits;
        other: t.n.axi_address_bits, "The other end.";
        other_step: t.n.offset_bits;
    }
}

/// Declares the queue of `carrier`, and gives its oldest transfer. The caller drives `ready`.
pub fn queue_transfers(
    m: &mut Module,
    t: &Types,
    carrier: Carrier,
    push: Expr,
    given: Rec<TransferOrder>,
) -> Stream<Rec<TransferOrder>> {
    let swap = |[first, second]: [[Expr; 2]; 2]| {
        if carrier == Carrier::DataLoader { [second, first] } else { [first, second] }
    };
    let TransferOrder { turn, from, to, to_core, cores, matrix, rows, row_bytes, .. } = *given;
    let [on_chip, [other, other_step]] =
        swap([[given.source, given.source_step], [given.dest, given.dest_step]]);
    let [on_chip, on_chip_step] = on_chip.map(|wide| wide.bits(0, t.n.address_bits));
    let fields = QueuedTransfer {
        turn,
        from,
        to,
        to_core,
        cores,
        matrix,
        rows,
        row_bytes,
        on_chip,
        on_chip_step,
        other,
        other_step,
    };
    let narrowed = m.pack("narrowed", queued_transfer(t), fields);
    let queue = flop_queue(m, "waiting", carrier_queue_depth(t, carrier), push, narrowed);

    let QueuedTransfer {
        turn,
        from,
        to,
        to_core,
        cores,
        matrix,
        rows,
        row_bytes,
        on_chip,
        on_chip_step,
        other,
        other_step,
    } = *queue.out.data;
    let [[source, source_step], [dest, dest_step]] = swap([
        [on_chip.resize(t.n.axi_address_bits), on_chip_step.resize(t.n.offset_bits)],
        [other, other_step],
    ]);
    let prefetch = zeros(1);
    let fields = TransferOrder {
        format: crate::bus::no_format(t),
        matrix,
        turn,
        prefetch,
        from,
        to,
        to_core,
        cores,
        rows,
        row_bytes,
        source,
        source_step,
        dest,
        dest_step,
    };
    let oldest = m.pack("oldest", transfer_order(t), fields);
    m.unused_rest("given", (given, queue.spare));
    queue.out.with(oldest)
}
