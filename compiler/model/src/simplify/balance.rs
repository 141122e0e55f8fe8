//! Orders the channels of inner tensors so that each PEC of a chain gets about as many non-zeros as the others.
//! A task lasts as long as its fullest PEC, so channels that are often non-zero together should go to different ones.

use std::collections::BTreeSet;

use super::order::{BLOCK, family, reorder};
use super::probe::{PIXELS, probe};
use crate::{Conv, Graph, Op};

/// Over more channels the zeros even out by themselves.
const MOST_CHANNELS: usize = 512;

/// Gives the same outputs. `pec_of` gives the PEC that a channel goes to.
pub fn balance_channels(graph: &mut Graph, pec_of: impl Fn(usize) -> usize) {
    let (planes, mut done) = (probe(graph), BTreeSet::new());
    for index in 0..graph.nodes.len() {
        let input = graph.nodes[index].inputs[0];
        let channels = graph[input].shape.channels;
        let is_weighted = matches!(graph.nodes[index].op, Op::Conv(Conv { groups: 1, .. }));
        let Some(planes) = planes[input.0].as_ref().filter(|_| is_weighted && channels <= MOST_CHANNELS)
        else {
            continue;
        };
        let non_zeros = |plane: &[f32; PIXELS]| -> [u64; PIXELS / 64] {
            std::array::from_fn(|word| {
                plane[64 * word..].iter().take(64).fold(0, |bits, &value| bits << 1 | u64::from(value != 0.0))
            })
        };
        let active: Vec<_> = planes.iter().map(non_zeros).collect();
        let together = |a: &[u64; PIXELS / 64]| -> Vec<i32> {
            active.iter().map(|b| a.iter().zip(b).map(|(a, b)| (a & b).count_ones() as i32).sum()).collect()
        };
        let together: Vec<_> = active.iter().map(together).collect();
        let has_zeros = (0..channels).map(|channel| together[channel][channel] as usize).sum::<usize>() * 10
            < 9 * channels * PIXELS;
        if let Some(family) = (has_zeros && !done.contains(&input.0)).then(|| family(graph, input)).flatten()
        {
            reorder(graph, &family, &balanced(&together, &(0..channels).map(&pec_of).collect::<Vec<_>>()));
            done.extend(family);
        }
    }
}

/// The channel for each place. It swaps two while that lowers the sum of the squares of the PECs' loads, given how
/// often each two channels are non-zero `together`.
fn balanced(together: &[Vec<i32>], pecs: &[usize]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..pecs.len()).collect();
    // For each PEC and channel, how often that is non-zero together with the PEC's own.
    let mut shared = vec![vec![0; pecs.len()]; pecs.iter().max().map_or(0, |last| last + 1)];
    let add = |sums: &mut [i32], channel: usize, sign: i32| {
        sums.iter_mut().zip(&together[channel]).for_each(|(sum, count)| *sum += sign * count);
    };
    pecs.iter().enumerate().for_each(|(channel, &pec)| add(&mut shared[pec], channel, 1));
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for place in 0..order.len() {
            let growth = |other: usize| {
                let ([a, b], [from, to]) =
                    ([order[place], order[other]], [&shared[pecs[place]], &shared[pecs[other]]]);
                to[a] - from[a] + from[b] - to[b] + together[a][a] + together[b][b] - 2 * together[a][b]
            };
            // Within a block, so that the filters whose zero weights line up stay together.
            let others =
                (place / BLOCK * BLOCK..order.len()).take(BLOCK).filter(|&other| pecs[other] != pecs[place]);
            if let Some(other) = others.min_by_key(|&other| growth(other)).filter(|&other| growth(other) < 0)
            {
                for (at, arrives) in [(place, other), (other, place)] {
                    add(&mut shared[pecs[at]], order[at], -1);
                    add(&mut shared[pecs[at]], order[arrives], 1);
                }
                order.swap(place, other);
                has_changed = true;
            }
        }
    }
    order
}
