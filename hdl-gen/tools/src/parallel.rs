//! Work on several cores.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::Progress;

/// Zero until it is limited.
static JOBS: AtomicUsize = AtomicUsize::new(0);

/// Has each later map work on at most this many items at a time.
pub fn limit_jobs(jobs: NonZeroUsize) {
    JOBS.store(jobs.get(), Ordering::Relaxed);
}

/// The limit, or else the number of cores.
pub fn jobs() -> usize {
    let limit = NonZeroUsize::new(JOBS.load(Ordering::Relaxed));
    limit.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// Maps the items in parallel, with a progress bar. It stops at an error, and gives the earliest item's.
pub fn map_in_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    work: impl Fn(usize, &T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map_showing(&Progress::new("Running"), items, work)
}

/// [`map_in_parallel`] with the caller's own progress bar.
pub fn map_showing<T: Sync, R: Send, E: Send>(
    progress: &Progress,
    items: &[T],
    work: impl Fn(usize, &T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    progress.set_steps(items.len() as u64);
    let failed = AtomicBool::new(false);
    let map = || -> Vec<_> {
        let pending = items.iter().enumerate().take_while(|_| !failed.load(Ordering::Relaxed));
        let done = pending.par_bridge().map(|(index, item)| {
            let result = work(index, item);
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            progress.step();
            (index, result)
        });
        done.collect()
    };
    // Maps nest under locks, such as the cache's. A rayon thread that waits takes up other work, which may
    // want the lock that it holds, so each map has its own pool and waits for it on a plain thread.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs().min(items.len()).max(1)).build();
    let pool = pool.expect("threads can be started");
    let results = thread::scope(|scope| scope.spawn(|| pool.install(map)).join());
    let mut results = results.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
