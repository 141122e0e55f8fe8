//! Where a program's state lies in its `Scratch` buffer. `docs/state.md` draws it.

use serde::Serialize;

/// The host starts job `n` of a stream with the buffer's base moved on by `n % positions * step_bytes`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateLayout {
    pub step_bytes: usize,
    pub positions: usize,
    /// In the order of the graph's states.
    pub tensors: Vec<StateTensor>,
}

/// The latest frames of one tensor, oldest first and `step_bytes` apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateTensor {
    pub name: String,
    /// Of the oldest frame, from the moved base.
    pub offset: usize,
    pub frames: usize,
    pub frame_bytes: usize,
    /// What the host puts in the frames before a stream's first job.
    pub initial: Vec<i8>,
}

impl StateLayout {
    /// How far the base is moved for a stream's job number `job`.
    pub fn base_offset(&self, job: usize) -> usize {
        job % self.positions * self.step_bytes
    }

    /// The two places at which a job writes its frame of a tensor.
    pub fn frame_offsets(&self, tensor: &StateTensor) -> [usize; 2] {
        let latest = tensor.offset + tensor.frames * self.step_bytes;
        [latest, latest - self.positions * self.step_bytes]
    }

    /// Gives a buffer the state with which a stream begins.
    pub fn reset(&self, scratch: &mut [u8]) {
        for tensor in &self.tensors {
            for (index, frame) in tensor.initial.chunks(tensor.frame_bytes).enumerate() {
                let bytes = &mut scratch[tensor.offset + index * self.step_bytes..];
                bytes.iter_mut().zip(frame).for_each(|(byte, value)| *byte = value.cast_unsigned());
            }
        }
    }
}
