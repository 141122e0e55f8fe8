//! The stages of a fused group, and the instructions that run them.

use super::*;

record! {
    /// What a stage needs of an earlier stage.
    Need(config) {
        /// False if the input is complete before the stages run.
        present: bool,
        producer: u32 = index_bits(STAGES),
        /// Rows that the producer must have made, or all that it has, before the first part. Each later
        /// part needs `y_step` more.
        rows: i32 = COUNT_BITS + 2,
        /// How many more than that it may have made without overwriting one that the part reads.
        slack: u32 = COUNT_BITS,
    }
}

record! {
    /// An offset that starts at 0 and moves with each part.
    Cursor(config) {
        step: u32 = OFFSET_BITS,
        /// An offset that reaches this has it taken off; 0 for a buffer that does not roll.
        wrap: u32 = config.address_bits(),
    }
}

record! {
    /// One layer of a fused group.
    Stage(config) {
        /// The offset of the instructions that compute the first part.
        code: u32 = OFFSET_BITS,
        code_bytes: u32 = PART_CODE_BITS,
        /// Output rows in all.
        rows: u32 = COUNT_BITS,
        /// Output rows of each part but the last, which may have fewer.
        part_rows: u32 = COUNT_BITS,
        /// Input rows from one part to the next.
        y_step: u32 = COUNT_BITS,
        first: Need,
        second: Need,
        source: Cursor,
        side: Cursor,
        dest: Cursor,
    }
}

record! {
    /// Writes a stage table entry, with no row made yet.
    SetStage(config) {
        index: u32 = index_bits(STAGES),
        stage: Stage,
    }
}

record! {
    /// Ends a run of code, and runs stages `0..=last` to their ends. For each part the controller starts at
    /// the last unfinished stage and steps to a producer (the first, then the second) while one is short of rows.
    Run(config) {
        last: u32 = index_bits(STAGES),
        /// Sets the controller's drive mode. Data-driven, it sends each part's source to the cores, whose
        /// `Compute`s read their local memory. Otherwise it sends them addresses in the shared memory, if there is one.
        data_driven: bool,
        /// The code that follows, up to and including its `Run` or `End`.
        resume: u32 = OFFSET_BITS,
        resume_bytes: u32 = OFFSET_BITS,
    }
}
