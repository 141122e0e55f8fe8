//! The limit is global, so one test covers the pool.

use std::collections::HashSet;
use std::sync::Mutex;

use pecring_tools::{limit_jobs, map_in_parallel};

#[test]
fn maps_keep_their_order_and_limit_and_nest_under_a_lock() {
    let items: Vec<usize> = (0..200).collect();
    limit_jobs(3.try_into().unwrap());
    let lock = Mutex::new(());
    let nested = map_in_parallel(&items, |_, &item| {
        let _held = lock.lock().unwrap();
        let parts = map_in_parallel(&[item; 4], |_, part| Ok::<_, ()>(*part))?;
        Ok::<_, ()>((parts[3], std::thread::current().id()))
    });
    let (results, threads): (Vec<_>, HashSet<_>) = nested.unwrap().into_iter().unzip();
    assert!(results == items && threads.len() <= 3);

    let fail_late = |_, &item: &usize| if item < 7 { Ok(()) } else { Err(item) };
    assert_eq!(map_in_parallel(&items, fail_late), Err(7));

    limit_jobs(1.try_into().unwrap());
    let started = Mutex::new(0);
    _ = map_in_parallel(&items, |index, item| {
        *started.lock().unwrap() += 1;
        fail_late(index, item)
    });
    assert_eq!(started.into_inner().unwrap(), 8);
}
