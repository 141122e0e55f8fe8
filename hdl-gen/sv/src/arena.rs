//! Where nodes live. They outlast whatever refers to them, which lets expressions and types be `Copy`.

use std::any::Any;
use std::cell::RefCell;

thread_local! {
    /// The nodes that [`reclaiming`] will free. Outside it, nodes live until the generator exits.
    static RECLAIMED: RefCell<Option<Vec<*mut dyn Any>>> = const { RefCell::new(None) };
}

pub(crate) fn leak<T: 'static>(value: T) -> &'static T {
    let node = Box::into_raw(Box::new(value));
    RECLAIMED.with_borrow_mut(|nodes| nodes.iter_mut().for_each(|nodes| nodes.push(node)));
    // SAFETY: only `reclaiming` frees a node, and its caller keeps no reference to one.
    unsafe { &*node }
}

/// Frees the nodes that `work` makes, for a caller that measures thousands of designs.
///
/// # Safety
/// Nothing that this crate returns during `work`, names included, may be used after it.
pub unsafe fn reclaiming<R>(work: impl FnOnce() -> R) -> R {
    let outer = RECLAIMED.replace(Some(Vec::new()));
    let result = work();
    for node in RECLAIMED.replace(outer).into_iter().flatten() {
        // SAFETY: `leak` boxed it and listed it once.
        drop(unsafe { Box::from_raw(node) });
    }
    result
}
