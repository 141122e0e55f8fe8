//! Keeps track of each core's queues of weights and channel constants.

use pecring_model::{DataType, Table};
use pecring_spec::Config;
use pecring_spec::isa::{Carrier, Compute, RowFormat, Space, Transfer};

use super::filters::{Filters, Rows};
use super::matrix::Takers;
use super::pool::{Constant, Packed};
use super::{Code, MOVER, MatrixPlace, Place, Route, Step, Task, WEIGHT_LOADER, Work, core_mask};
use crate::view::Bounds;

/// What one core has been sent since its last release.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    held: Vec<(Filters, Rows)>,
    rows: Rows,
    /// The steps that use them, each with its entry of `held`.
    users: Vec<(usize, usize)>,
}

impl Loaded {
    fn entry(&self, filters: &Filters) -> Option<usize> {
        self.held.iter().position(|(held, _)| held == filters)
    }

    /// The rows before an entry, or all rows if there is none.
    fn offsets(&self, entry: usize) -> [u32; 2] {
        self.held.get(entry).map_or(self.rows, |&(_, offsets)| offsets).map(|rows| rows as u32)
    }

    /// Points the `Compute` that will be step `step` at its constants.
    pub(super) fn address(&mut self, task: &Task, compute: &mut Compute, step: usize) {
        let entry = self.entry(&Filters::of(task)).expect("weights are loaded before their use");
        let [weights, channels] = self.offsets(entry);
        compute.weight_offset = weights + compute.index_rows;
        compute.channel_offset = if task.finishes { channels } else { 0 };
        [compute.weight_rows, compute.channel_rows] = self.offsets(entry + 1);
        self.users.push((step, entry));
    }

    /// Makes the last user free what is left. If `early`, each one frees the oldest rows that no later one needs.
    fn release(self, steps: &mut [Step], early: bool) {
        let mut kept = vec![self.held.len(); self.users.len()];
        for index in (1..kept.len()).rev() {
            kept[index - 1] = if early { kept[index].min(self.users[index].1) } else { 0 };
        }
        let mut freed = [0; 2];
        for (index, (&(step, entry), &kept)) in self.users.iter().zip(&kept).enumerate() {
            let Some(Step { work: Work::Compute(user), .. }) = steps.get_mut(step) else { continue };
            let compute = &mut user.compute;
            // It frees all that it waits for, which may not include rows that are sent only after it.
            compute.release_rows = kept > entry;
            let end = self.offsets(if index + 1 == self.users.len() { kept } else { entry + 1 });
            compute.weight_offset -= freed[0];
            compute.channel_offset = compute.channel_offset.saturating_sub(freed[1]);
            [compute.weight_rows, compute.channel_rows] = [end[0] - freed[0], end[1] - freed[1]];
            freed = if compute.release_rows { end } else { freed };
        }
    }
}

impl Task {
    /// The bytes of its weights, as they are relayed.
    pub fn weight_bytes(&self, config: &Config) -> usize {
        Constant::Weights(Filters::of(self)).bytes(config)
    }

    /// The rows that its constants take.
    pub fn rows(&self, config: &Config) -> Rows {
        Filters::of(self).rows(config)
    }
}

impl Code {
    /// Sends each core the constants of its task, unless it holds them. Cores that need the same share
    /// a transfer. The caller sees to it that they fit beside what is held.
    pub fn load_weights<'a>(&mut self, tasks: impl IntoIterator<Item = (usize, &'a Task)>) {
        let loads = self.newly_held(tasks).into_iter().map(|(cores, task)| (Filters::of(task), cores));
        for (filters, cores) in loads {
            let cores = core_mask(cores);
            self.load_channels(filters.clone(), cores);
            for (blocks, format) in filters.loads(&self.config) {
                let packed = Packed::new(&filters, blocks, format, &self.config);
                let (format, rows) = (packed.format, packed.rows(&self.config) as u32);
                let mut load = self.load(Space::Weights, Constant::Packed(packed), format, cores);
                if format.coding.varies() {
                    load.dest_step = rows;
                }
                self.push_transfer(load, WEIGHT_LOADER);
            }
        }
    }

    fn load_channels(&mut self, filters: Filters, cores: u32) {
        let coding = filters.channel_coding(&self.config);
        let format = RowFormat { coding, ..RowFormat::default() };
        let load = self.load(Space::Channels, Constant::Channels(filters, coding), format, cores);
        if load.row_bytes > 0 {
            self.push_transfer(load, WEIGHT_LOADER);
        }
    }

    /// Places a constant in the program, and gives the weight loader's transfer of it.
    fn load(&mut self, to: Space, constant: Constant, format: RowFormat, cores: u32) -> Transfer {
        let bytes = constant.bytes(&self.config) as u32;
        Transfer {
            carrier: Carrier::WeightLoader,
            cores,
            format,
            from: Space::Program,
            to,
            rows: 1,
            row_bytes: bytes,
            source: self.pool.offset(constant, &self.config) as u32,
            dest_step: bytes,
            ..Transfer::default()
        }
    }

    /// A task's rows of weights in the program, as one run of bytes.
    pub fn weights_home(&mut self, task: &Task) -> Place {
        let constant = Constant::Weights(Filters::of(task));
        let bytes = constant.bytes(&self.config);
        let address = self.pool.offset(constant, &self.config);
        let bounds = Bounds::image([1, 1, bytes]);
        Place::dense(DataType::Int8, bounds, Space::Program, address, WEIGHT_LOADER)
    }

    /// As [`Code::load_weights`], but the core's mover copies the weights from `address` in its own memory.
    pub fn take_weights(&mut self, core: usize, task: &Task, address: usize) {
        self.hold(core, task);
        self.load_channels(Filters::of(task), 1 << core);
        let bytes = Constant::Weights(Filters::of(task)).bytes(&self.config) as u32;
        let transfer = Transfer {
            rows: 1,
            row_bytes: bytes,
            source: address as u32,
            dest_step: bytes,
            ..Route::Core { from: core, to: core }.transfer(Space::Local, Space::Weights)
        };
        self.push_transfer(transfer, MOVER);
    }

    /// As [`Code::load_weights`], for the tasks whose weights are the matrix at `place`.
    pub fn take_matrix<'a>(
        &mut self,
        tasks: impl IntoIterator<Item = (usize, &'a Task)>,
        place: &MatrixPlace,
    ) {
        let loads = self.newly_held(tasks.into_iter().filter(|(_, task)| task.pass.term == 0));
        for (cores, task) in &loads {
            self.load_channels(Filters::of(task), core_mask(cores.iter().copied()));
        }
        if let Some(matrix) = loads.first().and_then(|(_, task)| task.kernel.weights.matrix()) {
            self.move_matrix(&loads, matrix, place);
        }
    }

    /// Holds the constants of the tasks that lack them, and gives the cores that need the same together.
    fn newly_held<'a>(&mut self, tasks: impl IntoIterator<Item = (usize, &'a Task)>) -> Vec<Takers<'a>> {
        let mut loads: Vec<Takers> = Vec::new();
        for (core, task) in tasks {
            let filters = Filters::of(task);
            if self.buffers[core].entry(&filters).is_none() {
                self.hold(core, task);
                match loads.iter_mut().find(|(_, other)| Filters::of(other) == filters) {
                    Some((cores, _)) => cores.push(core),
                    None => loads.push((vec![core], task)),
                }
            }
        }
        loads
    }

    /// Notes that a task's constants join a core's queues.
    fn hold(&mut self, core: usize, task: &Task) {
        let (buffer, rows) = (&mut self.buffers[core], task.rows(&self.config));
        buffer.held.push((Filters::of(task), buffer.rows));
        buffer.rows = [buffer.rows[0] + rows[0], buffer.rows[1] + rows[1]];
    }

    /// Makes a core's `Compute`s free all that the core holds.
    pub fn release_weights(&mut self, core: usize) {
        std::mem::take(&mut self.buffers[core]).release(&mut self.steps, !self.keeps_constants);
    }

    /// Appends the load of a table. The caller adds the cores that it goes to.
    pub fn load_table(&mut self, table: &Table) {
        let constant = Constant::Table(table.clone());
        let transfer = Transfer {
            rows: 1,
            row_bytes: constant.bytes(&self.config) as u32,
            source: self.pool.offset(constant, &self.config) as u32,
            ..Route::Loader(0).transfer(Space::Program, Space::Table)
        };
        let owner = self.owners.fresh();
        self.push_transfer(transfer, owner);
    }
}
