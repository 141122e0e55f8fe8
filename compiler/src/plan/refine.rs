//! Improves a plan layer by layer. The quick estimate names a few rivals for each, and the event model decides.

use super::segment::Segment;
use super::trials::{Trial, Trials};

/// A rival is tried if its quick estimate is at most this many times the layer's cycles.
const PROMISE: f32 = 1.1;
/// Most proposals that are tried for one layer.
const PROPOSALS: usize = 3;
/// The compiler guesses at the activations, so a smaller gain may as well be a loss.
pub const LEAST_GAIN: f64 = 0.01;
/// A change to a segment shows in its cycles and in those of its neighbours, so segments that are this far
/// apart can be tried at once.
const REACH: usize = 3;

/// `proposals` has, for each layer, other ways to run it alone and their quick estimates, fastest first.
pub fn refine(trials: &mut Trials, mut best: Trial, proposals: &[Vec<(Segment, f32)>]) -> Trial {
    let promising = |(segment, &cycles): (&Segment, &u64)| {
        let own = proposals[segment.layers.start].iter().filter(|(other, _)| other.layers == segment.layers);
        own.filter(|(_, quick)| *quick < PROMISE * cycles as f32).map(|(other, _)| other.clone()).collect()
    };
    let promising: Vec<Vec<Segment>> = best.segments.iter().zip(&best.cycles).map(promising).collect();
    let rivals = |index: usize| {
        let variants =
            (1..best.variants[index]).map(|variant| Segment { variant, ..best.segments[index].clone() });
        let mut proposals = promising[index].iter().take(PROPOSALS).cloned();
        proposals.next().into_iter().chain(variants).chain(proposals).collect()
    };
    let rivals: Vec<Vec<Segment>> = (0..best.segments.len()).map(rivals).collect();
    for rank in 0..rivals.iter().map(Vec::len).max().unwrap_or(0) {
        for phase in 0..REACH {
            let changes = (phase..rivals.len())
                .step_by(REACH)
                .filter_map(|index| Some((index, rivals[index].get(rank)?)));
            best = keep_gains(trials, best, changes.collect());
        }
    }
    chains(trials, best, &promising)
}

/// The best of two plans and of a third, which has the faster one's segments between each two cuts that they share.
pub fn splice(trials: &mut Trials, first: Trial, second: Trial) -> Trial {
    let segments = mixed([&first, &second], 0.0);
    let best = first.or_better(Some(second));
    let spliced = trials.attempt(&best, &segments).and_then(Result::ok);
    best.or_better(spliced)
}

/// Between each two cuts that two plans share, the second's segments if they take less than `1 + favour` times as
/// long as the first's.
pub fn mixed(plans @ [first, second]: [&Trial; 2], favour: f64) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut taken = [0; 2];
    for end in first.segments.iter().map(|segment| segment.layers.end) {
        let counts = plans.map(|plan| plan.segments.partition_point(|segment| segment.layers.end <= end));
        if second.segments[..counts[1]].last().is_some_and(|last| last.layers.end == end) {
            let cost = |plan: usize| plans[plan].costs[taken[plan]..counts[plan]].iter().sum::<f64>();
            let faster = usize::from(cost(1) < (1.0 + favour) * cost(0));
            segments.extend_from_slice(&plans[faster].segments[taken[faster]..counts[faster]]);
            taken = counts;
        }
    }
    segments
}

fn changed(trial: &Trial, changes: &[(usize, &Segment)]) -> Vec<Segment> {
    let mut segments = trial.segments.clone();
    changes.iter().for_each(|&(index, segment)| segments[index] = segment.clone());
    segments
}

/// Tries the changes together, less those whose segments turn out not to fit.
fn try_changes(trials: &mut Trials, best: &Trial, changes: &mut Vec<(usize, &Segment)>) -> Option<Trial> {
    loop {
        match trials.attempt(best, &changed(best, changes))? {
            Ok(trial) => return Some(trial),
            Err(layer) => {
                _ = changes.remove(changes.iter().position(|(_, segment)| segment.layers.contains(&layer))?)
            }
        }
    }
}

/// Tries changes that are [`REACH`] apart, and keeps those that make their neighbourhood faster.
fn keep_gains(trials: &mut Trials, best: Trial, mut changes: Vec<(usize, &Segment)>) -> Trial {
    let Some(all) = try_changes(trials, &best, &mut changes) else { return best };
    let near = |trial: &Trial, index: usize| {
        trial.costs.iter().take(index + 2).skip(index.saturating_sub(1)).sum::<f64>()
    };
    let tried = changes.len();
    changes.retain(|&(index, _)| near(&all, index) + LEAST_GAIN * best.costs[index] < near(&best, index));
    let gaining = if changes.len() == tried { Some(all) } else { try_changes(trials, &best, &mut changes) };
    best.or_better(gaining)
}

/// A dataflow that leaves its results in the cores may gain only where consecutive layers all have it.
fn chains(trials: &mut Trials, mut best: Trial, promising: &[Vec<Segment>]) -> Trial {
    let mut tried: Vec<&Segment> = Vec::new();
    for first in promising.iter().flatten().filter(|segment| segment.scheduler.takes_kept_results()) {
        if !tried.iter().any(|other| other.has_scheduler(&first.scheduler)) {
            tried.push(first);
            let same =
                |index: usize| promising[index].iter().find(|other| other.has_scheduler(&first.scheduler));
            let in_chain = |&index: &usize| {
                index > 0 && same(index - 1).is_some()
                    || index + 1 < promising.len() && same(index + 1).is_some()
            };
            let changes: Vec<_> = (0..promising.len())
                .filter(in_chain)
                .filter_map(|index| Some((index, same(index)?)))
                .collect();
            let chained = trials.attempt(&best, &changed(&best, &changes)).and_then(Result::ok);
            best = best.or_better(chained);
        }
    }
    best
}
