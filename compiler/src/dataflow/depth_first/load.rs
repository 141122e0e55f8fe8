//! What one part of a fused layer asks of the machine.

use pecring_model::Axis::{Height, Width};

use super::rows::LayerRows;
use super::strips::StripKernel;
use crate::dataflow::direct::{load_of, loads_on_chip};
use crate::estimate::{Load, move_cycles};
use crate::target::Target;

/// The bytes of each row of a layer's source that a strip reads of its neighbours.
pub fn halo_bytes(target: &Target, layer: usize) -> usize {
    let kernel = &target.network.layers[layer].kernels[0];
    kernel.window.spans()[Width].saturating_sub(kernel.window.stride[Width])
        * kernel.source.byte_strides()[Width]
}

/// What each kernel of a layer asks of the machine for one part, on this many cores.
pub fn part_loads(
    target: &Target,
    layer: usize,
    cores: usize,
    part_rows: usize,
    sends_source: bool,
) -> Option<Vec<Load>> {
    let lowered = &target.network.layers[layer];
    let part_rows = part_rows.min(LayerRows::of(lowered, target.network)?.dest.rows);
    if target.config.has_shared() {
        return loads_on_chip(target, lowered, cores, Some(part_rows), sends_source);
    }
    let strips = StripKernel::all(target, layer, &(0..cores), part_rows);
    let mut loads: Vec<_> =
        strips.iter().map(|cut| load_of(&cut.kernel, &cut.site(target))).collect::<Option<_>>()?;
    let halo = halo_bytes(target, layer) * part_rows * lowered.kernels[0].window.stride[Height];
    if halo > 0 && cores > 1 {
        let hops = target.config.ring_path(1, 0).len();
        loads[0].exposed += move_cycles(halo / 2, target) + move_cycles(halo / 2 * hops, target);
        loads[0].instructions += 2.0 * cores as f32;
    }
    Some(loads)
}
