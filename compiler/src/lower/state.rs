//! State, as a ring of records at the start of the `Scratch` buffer. `docs/state.md` draws it.
//!
//! A record has one frame of each state. The driver moves the buffer's base on by a record with each inference, so the
//! pasts are always at the same offsets, and nothing is copied to make room. Each new frame is written twice, a ring
//! apart, so that the pasts are also there when the base goes back to the start.

use pecring_model::Axis::{self, Height};
use pecring_model::{DataType, Op, State};

use super::{Home, Lowering};
use crate::state::{StateLayout, StateTensor};
use crate::view::{Span, View};

/// The places that a state's frame is still to be copied to.
pub(super) type FrameCopies = Vec<View>;

impl Lowering<'_> {
    /// Gives each state's past its view, and each sliding window too, which then needs no copy.
    pub(super) fn place_states(&mut self) -> Vec<FrameCopies> {
        let (graph, mut step_bytes) = (self.graph, 0);
        let Some(longest) = graph.states.iter().map(|state| graph.frames(state)).max() else {
            return Vec::new();
        };
        let places = graph.states.iter().map(|state| {
            let offset = step_bytes;
            step_bytes += graph[state.frame].bytes().next_multiple_of(self.config.bus_bytes as usize);
            offset
        });
        let (places, positions) = (places.collect::<Vec<_>>(), longest + 1);
        let tensor = |(state, place): (&State, &usize)| StateTensor {
            name: graph[state.past].name.clone(),
            offset: (positions - graph.frames(state)) * step_bytes + place,
            frames: graph.frames(state),
            frame_bytes: graph[state.frame].bytes(),
            initial: state.initial.clone(),
        };
        let tensors = graph.states.iter().zip(&places).map(tensor).collect();
        let layout = StateLayout { step_bytes, positions, tensors };
        let copies =
            graph.states.iter().zip(&layout.tensors).map(|(state, at)| self.place_state(state, at, &layout));
        let copies = copies.collect();
        (self.network.state_bytes, self.network.state) = (2 * positions * step_bytes, Some(layout));
        copies
    }

    fn place_state(&mut self, state: &State, at: &StateTensor, layout: &StateLayout) -> FrameCopies {
        let (graph, [first, second]) = (self.graph, layout.frame_offsets(at));
        let dims = self.dims(state.frame);
        let mirror = self.new_storage(DataType::Int8, dims, Home::State(second));
        let past = self.new_storage(DataType::Int8, self.dims(state.past), Home::State(at.offset));
        self.network.storages[past.storage.0].bytes = first + at.frame_bytes - at.offset;
        let latest = View { offset: first - at.offset, ..past }.reshaped(dims);
        if at.frames == 1 {
            self.network.views[state.past.0] = Some(past);
            return vec![latest, mirror];
        }
        let mut window = past;
        (window.dims[Height], window.strides[Height]) = (at.frames + 1, layout.step_bytes);
        self.network.views[state.past.0] = Some(window.along(Height, Span::new(0, at.frames)));
        let joins = |node: &&pecring_model::Node| {
            node.op == Op::Concat(Axis::Height) && node.inputs == [state.past, state.frame]
        };
        match graph.nodes.iter().find(joins).map(|node| &mut self.network.views[node.output.0]) {
            Some(view @ None) => {
                *view = Some(window);
                vec![mirror]
            }
            _ => vec![latest, mirror],
        }
    }

    /// Adds the layers that store the frames. They come last, so that no other layer waits for them.
    pub(super) fn store_frames(&mut self, copies: Vec<FrameCopies>) {
        for (state, places) in self.graph.states.iter().zip(copies) {
            places.into_iter().for_each(|place| self.copy_last(state.frame, place));
        }
    }
}
