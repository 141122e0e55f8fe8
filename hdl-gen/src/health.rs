//! What the watchdog, the bounds check and the counters are told, whether or not the build has a trace.

use pecring_spec::trace::Activity;
use pecring_sv::*;

use crate::Types;
use crate::fabric::WriteRequest;

bundle! {
    /// What a core says of each cycle: what its multipliers do, whether it gets anything done, and whether
    /// it writes past the end of a memory.
    pub Health(t: &Types) { activity: t.choice::<Activity>(); progress: 1; stray: 1; }
}

/// Whether a write lies past the end of its on-chip memory. It counts while it waits, as its grant comes late in the cycle.
pub fn is_stray(t: &Types, valid: Expr, write: Rec<WriteRequest>) -> Expr {
    let is_past = |name, bytes: u32, doc| write.word.ge(t.size(name, bytes / t.word_bytes(), doc));
    let local = is_past("LocalWords", t.local_bytes(), "A core's local memory.");
    if !t.has_shared() {
        return valid & local;
    }
    valid & write.shared.mux(is_past("SharedWords", t.shared_bytes(), "The shared memory."), local)
}
