//! How the cores are joined to each other and to the hub, which is the controller and the DMA.

use crate::Config;

/// Most branches or cores that one register of the tree drives, or one arbiter serves.
pub const FAN_OUT: u32 = 4;
/// Entries of the queue in which the two directions of a ring meet before a core.
pub const INBOX_DEPTH: u32 = 2;

impl Config {
    /// Registers between the hub and each core. A shared memory's crossbar spans the cores anyway, so only a
    /// build without one has any.
    pub fn tree_levels(&self) -> u32 {
        if self.has_shared() { 0 } else { (self.cores - 1).max(1).ilog(FAN_OUT) }
    }

    /// Whether nothing spans all cores: the hub reaches them through a tree, and the ring runs both ways.
    pub fn is_distributed(&self) -> bool {
        self.tree_levels() > 0
    }

    /// The branches that are `height` levels above the cores. At height 0 they are the cores.
    pub fn branches(&self, height: u32) -> u32 {
        self.cores.div_ceil(FAN_OUT.pow(height))
    }

    /// The cores or branches that the hub is wired to.
    pub fn hub_branches(&self) -> u32 {
        self.branches(self.tree_levels())
    }

    /// Whether a packet goes against the order of the cores, which it does where that is the shorter way.
    pub fn goes_back(&self, from: u32, to: u32) -> bool {
        self.is_distributed() && (to + self.cores - from) % self.cores > self.cores / 2
    }

    /// The links that a packet takes. Link `i` leaves core `i` forward, and link `cores + i` leaves it backward.
    pub fn ring_path(&self, from: u32, to: u32) -> impl ExactSizeIterator<Item = u32> + use<> {
        let (cores, back) = (self.cores, self.goes_back(from, to));
        let hops = if back { from + cores - to } else { to + cores - from } % cores;
        (0..hops)
            .map(move |hop| if back { cores + (from + cores - hop) % cores } else { (from + hop) % cores })
    }

    /// Cycles from when a packet is sent until its sender knows that it has been received.
    pub fn ring_latency(&self, from: u32, to: u32) -> u32 {
        let hops = self.ring_path(from, to).len() as u32;
        if self.is_distributed() && hops > 0 { 2 * hops + 1 } else { hops }
    }

    /// Whether the controller can run fused groups. Their rows lie in the shared memory, or in strips in the cores.
    pub fn has_sequencer(&self) -> bool {
        self.has_shared() || self.cores > 1
    }
}

#[test]
fn no_level_of_the_tree_fans_out_further_than_it_may() {
    for cores in 1..=32 {
        let config = Config { cores, shared_kib: 0, ..Config::default() };
        assert!(config.hub_branches() <= FAN_OUT, "{cores}");
        assert_eq!(config.tree_levels(), u32::from(cores > 4) + u32::from(cores > 16));
    }
}

#[test]
fn a_packet_takes_the_shorter_way_if_there_are_two() {
    let path = |shared_kib, to| -> Vec<_> {
        Config { cores: 6, shared_kib, ..Config::default() }.ring_path(1, to).collect()
    };
    assert_eq!([path(0, 4), path(0, 5), path(64, 5)], [&[1, 2, 3][..], &[7, 6], &[1, 2, 3, 4]]);
}
