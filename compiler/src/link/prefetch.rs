//! Moves loads of weights and channel constants up the program.
//!
//! The controller dispatches in order, and a core queues few `Compute` instructions. A load that stood just
//! before its first use would so be seen only a round or two ahead, however much room its buffer had.

use std::iter::Peekable;
use std::ops::Range;

use pecring_spec::Config;
use pecring_spec::isa::{Carrier, Space, Transfer};

use super::forecast::{Forecast, Timing};
use crate::code::{Code, Step, Work};

const BUFFERS: [Space; 2] = [Space::Weights, Space::Channels];

fn weight_load(step: &Step) -> Option<&Transfer> {
    match &step.work {
        Work::Transfer(transfer) if transfer.carrier == Carrier::WeightLoader => Some(transfer),
        _ => None,
    }
}

/// The core whose mover fills its weight buffer in this step.
fn relayed_to(step: &Step) -> Option<usize> {
    match &step.work {
        Work::Transfer(Transfer { carrier: Carrier::Core, to: Space::Weights, core, .. }) => {
            Some(*core as usize)
        }
        _ => None,
    }
}

fn filled_buffer(step: &Step) -> Option<Space> {
    weight_load(step).map(|load| load.to).or(relayed_to(step).map(|_| Space::Weights))
}

fn receivers(transfer: &Transfer, config: &Config) -> impl Iterator<Item = usize> + use<> {
    let mask = if transfer.carrier == Carrier::Core { 1 << transfer.core } else { transfer.cores };
    (0..config.cores as usize).filter(move |core| mask >> core & 1 == 1)
}

/// The rows that are free in each core's two buffers, in program order.
struct Room<'a> {
    config: &'a Config,
    free: Vec<[u32; 2]>,
}

impl Room<'_> {
    /// The buffer that a transfer fills, and by how many rows.
    fn need(&self, transfer: &Transfer) -> Option<(usize, u32)> {
        let buffer = BUFFERS.iter().position(|&space| space == transfer.to)?;
        Some((buffer, transfer.buffer_rows(self.config)))
    }

    fn fits(&self, transfer: &Transfer) -> bool {
        self.need(transfer).is_some_and(|(buffer, rows)| {
            receivers(transfer, self.config).all(|core| self.free[core][buffer] >= rows)
        })
    }

    fn apply(&mut self, step: &Step) {
        match &step.work {
            Work::Transfer(transfer) => {
                let Some((buffer, rows)) = self.need(transfer) else { return };
                receivers(transfer, self.config).for_each(|core| self.free[core][buffer] -= rows);
            }
            Work::Compute(computation) if computation.compute.release_rows => {
                let (compute, free) =
                    (computation.compute, &mut self.free[computation.compute.core as usize]);
                *free = [free[0] + compute.weight_rows, free[1] + compute.channel_rows];
            }
            Work::Compute(_) => {}
        }
    }

    /// The steps' indices, with each load behind a round after which it fits and the forecast wants it. Each of the
    /// two buffers keeps its own order, so that weights need not wait for room for channels.
    fn order(&mut self, steps: &[Step], mut forecast: Forecast) -> Vec<usize> {
        // The weight loader's queue must not keep the next round's instructions waiting.
        let most_early = self.config.transfer_queue_depth(Carrier::WeightLoader) / 2;
        let mut waiting = BUFFERS.map(|buffer| {
            (0..steps.len()).filter(move |&index| filled_buffer(&steps[index]) == Some(buffer)).peekable()
        });
        let mut order = Vec::with_capacity(steps.len());
        for (index, step) in steps.iter().enumerate() {
            let is_waiting = |fills: &mut Peekable<_>| fills.next_if_eq(&index).is_some();
            if filled_buffer(step).is_some() && !waiting.iter_mut().any(is_waiting) {
                continue;
            }
            self.apply(step);
            order.push(index);
            for _ in 0..if forecast.pass(index) { most_early } else { 0 } {
                let may_go = |&next: &usize| {
                    forecast.wants(next) && weight_load(&steps[next]).is_some_and(|load| self.fits(load))
                };
                let heads = waiting
                    .iter_mut()
                    .filter_map(|fills| Some((fills.peek().copied().filter(may_go)?, fills)));
                let Some((load, fills)) = heads.min_by_key(|&(load, _)| load) else { break };
                fills.next();
                forecast.take(load);
                self.apply(&steps[load]);
                order.push(load);
            }
        }
        order
    }
}

/// Puts `items[order[i]]` at `i`, in place.
fn permute<T>(items: &mut [T], mut order: Vec<usize>) {
    for start in 0..order.len() {
        let mut place = start;
        while let from = std::mem::replace(&mut order[place], place)
            && from != start
            && from != place
        {
            items.swap(place, from);
            place = from;
        }
    }
}

/// Makes every load a prefetch, but for those that keep the order with a mover's weights: the last one
/// before them, and the first one after. The loader runs in order, so those stand for the others.
fn mark(steps: &mut [Step], config: &Config) {
    let cores = config.cores as usize;
    let (mut last_load, mut relayed) = (vec![None; cores], vec![false; cores]);
    let mut prefetches = vec![false; steps.len()];
    for (index, step) in steps.iter().enumerate() {
        if let Some(core) = relayed_to(step) {
            relayed[core] = true;
            last_load[core].take().into_iter().for_each(|load: usize| prefetches[load] = false);
        }
        let Some(load) = weight_load(step) else { continue };
        prefetches[index] = true;
        for core in receivers(load, config).filter(|_| load.to == Space::Weights) {
            prefetches[index] &= !std::mem::take(&mut relayed[core]);
            last_load[core] = Some(index);
        }
    }
    for (step, prefetch) in steps.iter_mut().zip(prefetches) {
        if let Work::Transfer(transfer) = &mut step.work {
            transfer.prefetch = prefetch;
        }
    }
}

/// A fused group's steps keep their places, and no load passes them.
pub fn hoist(code: &mut Code, timing: Timing) {
    let Code { config, memory, steps, runs, .. } = code;
    let mut room =
        Room { config, free: vec![[config.weight_rows, config.channel_rows]; config.cores as usize] };
    let mut next = 0;
    let end = steps.len()..steps.len();
    for Range { start, end } in runs.iter().map(|run| run.steps()).chain([end]) {
        let order =
            room.order(&steps[next..start], Forecast::new(&steps[next..start], timing, config, memory));
        permute(&mut steps[next..start], order);
        steps[start..end].iter().for_each(|step| room.apply(step));
        next = end;
    }
    mark(steps, config);
}
