//! Chooses how an exchange is laid over a group: how many relays run side by side, and where their buffers are.

use super::division::{Division, Members, Travels};
use super::space::{Limits, Tiling};
use crate::target::Target;
use crate::tiling::Found;

/// The plainest division is one relay with all its buffers in the cores. Another must take less than this share
/// of its cycles, since the quick estimate is no finer.
const WORTHWHILE: f32 = 0.95;

/// The divisions to try, the plainest first. Groups that the user has sized are one relay each, and so are cores
/// that are to send to every other. A broadcast stays the baseline that it is meant to be.
fn divisions(
    divide: impl Fn(Members) -> Division,
    members: Members,
    limits: Limits,
    target: &Target,
) -> Vec<Division> {
    let (mut all, config) = (vec![divide(members)], target.config);
    if all[0].travels == Travels::Nothing {
        return all;
    }
    if target.options.groups.0.is_empty() && !all[0].sends_own {
        let counts = (2..=members.count / 2).filter(|&relays| members.count.is_multiple_of(relays));
        all.extend(counts.filter_map(|relays| {
            divide(Members { count: members.count / relays, ..members })
                .side_by_side(relays, config.lanes as usize)
        }));
        all.extend(all.iter().filter_map(|division| division.by_filter_rows(config)).collect::<Vec<_>>());
    }
    if all[0].travels == Travels::Weights {
        all.extend(all.clone().into_iter().map(|division| Division { caches_weights: true, ..division }));
    }
    let unpacked: Vec<_> = all.iter().filter_map(Division::unpacked).collect();
    if limits.shared_bytes > 0 {
        all.extend(all.iter().map(Division::in_shared).collect::<Vec<_>>());
    }
    all.extend(unpacked);
    all
}

/// The fastest division and its tiling, if any fits.
pub fn fastest_division(
    divide: impl Fn(Members) -> Division,
    members: Members,
    limits: Limits,
    target: &Target,
) -> Option<(Division, Found<Tiling>)> {
    let tiled =
        divisions(divide, members, limits, target).into_iter().enumerate().filter_map(|(index, division)| {
            let found = Tiling::choose(&division, limits, target)?;
            Some((found.cycles * if index == 0 { WORTHWHILE } else { 1.0 }, (division, found)))
        });
    tiled.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best)
}
