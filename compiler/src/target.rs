//! What is being compiled and for what: all that stays the same while plans are tried.

use std::ops::Range;

use pecring_model::Window;
use pecring_spec::{Config, ExternalMemory};

use crate::kernel::Kernel;
use crate::lower::{Home, LoweredLayer, Network};
use crate::options::{Order, PlanOptions};
use crate::view::{StorageId, View};

/// Adjacent cores of the ring that compute a layer together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoreGroup {
    pub index: usize,
    pub cores: Range<usize>,
}

pub struct Target<'a> {
    pub network: &'a Network,
    pub config: &'a Config,
    pub options: &'a PlanOptions,
    pub memory: ExternalMemory,
    /// For each layer.
    pub groups: Vec<CoreGroup>,
    /// For each storage, the layers from its first use to its last.
    pub lifetimes: Vec<Range<usize>>,
}

impl<'a> Target<'a> {
    pub fn new(network: &'a Network, config: &'a Config, options: &'a PlanOptions) -> Self {
        let mut lifetimes = vec![0..0; network.storages.len()];
        for (index, layer) in network.layers.iter().enumerate() {
            for view in layer.views() {
                let lifetime = &mut lifetimes[view.storage.0];
                *lifetime = if lifetime.end == 0 { index } else { lifetime.start }..index + 1;
            }
        }
        Self {
            network,
            config,
            options,
            memory: options.memory.resolve(config),
            groups: core_groups(network, config, options),
            lifetimes,
        }
    }

    /// Whether memory matters more than cycles.
    pub fn saves_memory(&self) -> bool {
        self.options.schedule == Order::DepthFirst
    }

    /// Whether the plan chooses where a storage is.
    pub fn is_free(&self, id: StorageId) -> bool {
        self.network[id].home == Home::Free
    }

    /// The result of an element-wise layer, and an input that it could overwrite value by value.
    pub fn in_place(&self, layer: usize) -> Option<(StorageId, StorageId)> {
        let [kernel] = &self.network.layers[layer].kernels[..] else { return None };
        let (dest, is_alike) = (kernel.dest.storage, |view: &View| {
            View { storage: kernel.dest.storage, ..*view } == kernel.dest
        });
        let is_spent = |&id: &StorageId| {
            self.is_free(id)
                && self.lifetimes[id.0].end == layer + 1
                && self.network[id].bytes == self.network[dest].bytes
                && kernel.reads().filter(|view| view.storage == id).all(is_alike)
        };
        let is_new = self.is_free(dest) && self.lifetimes[dest.0].start == layer;
        let is_elementwise = kernel.is_uniform() && kernel.window == Window::POINT;
        // A fused operator's second input is read value by value too.
        let may_overwrite =
            |&id: &StorageId| is_elementwise || kernel.finish.fused.present && id != kernel.source.storage;
        let input = kernel.reads().map(|view| view.storage).filter(may_overwrite).find(is_spent)?;
        is_new.then_some((dest, input))
    }

    /// Whether a storage only passes between some fused `layers`, so that it never exists whole.
    pub fn is_inside(&self, id: StorageId, layers: &Range<usize>) -> bool {
        let lifetime = &self.lifetimes[id.0];
        self.is_free(id) && layers.len() > 1 && layers.start <= lifetime.start && lifetime.end <= layers.end
    }
}

/// The groups take the layers in turn. A layer without filters stays with the group before.
fn core_groups(network: &Network, config: &Config, options: &PlanOptions) -> Vec<CoreGroup> {
    let (all, sizes) = ([config.cores], &options.groups.0[..]);
    let sizes = if sizes.is_empty() { &all } else { sizes };
    let mut turns = 0_usize;
    let group = |layer: &LoweredLayer| {
        turns += usize::from(layer.kernels.iter().any(Kernel::has_filters));
        let index = turns.saturating_sub(1) % sizes.len();
        let first = sizes[..index].iter().sum::<u32>() as usize;
        CoreGroup { index, cores: first..first + sizes[index] as usize }
    };
    network.layers.iter().map(group).collect()
}
