//! The instruction set. `docs/instructions.md` explains the machine that runs it.

use crate::Config;
pub use crate::coding::{Coding, RowFormat};
use crate::record::{Kind, Layout, Overflow, Record, bits_for, index_bits};
use crate::requant::{Channel, Finish, NarrowChannel};

/// Raised whenever an instruction changes its meaning but not its layout.
const REVISION: u32 = 2;
/// Most bytes of a word of code, which is otherwise a beat of the bus. Instructions are whole words.
pub const UNIT_BYTES: u32 = 32;
/// Code that the controller fetches at the start, before it has read `Begin`.
pub const FIRST_BLOCK_BYTES: u32 = 512;
/// No build has more `Compute` and `Transfer` instructions that are dispatched and not yet retired.
pub const WINDOW: u32 = 128;
/// An `overlap` that waits for nothing.
pub const NO_WAIT: u32 = 255;
/// Entries of the controller's stage table.
pub const STAGES: u32 = 32;
/// Bits of an offset into one of the job's buffers.
pub const OFFSET_BITS: u32 = 28;
/// Bits of a count of rows or columns.
pub const COUNT_BITS: u32 = 15;
/// Bits of a count of taps, and of a stride or dilation in rows.
pub const TAP_BITS: u32 = 8;
/// Bits of a count of blocks.
pub const BLOCK_BITS: u32 = 8;
/// Bits of the length of a part's code.
pub const PART_CODE_BITS: u32 = 16;
/// Most beats of an AXI burst. Bursts never cross a multiple of this many beats, so never 4 KiB.
pub const BURST_BEATS: u32 = 16;
/// Bits of the count of beats that may be due from memory.
pub const READ_AHEAD_BITS: u32 = 9;
pub const TABLE_WORD_BYTES: u32 = 4;
/// Bytes of a partial sum in memory.
pub const SUM_BYTES: u32 = 4;
/// Bits of a weight in the buffer.
pub const WEIGHT_BITS: u32 = 8;
/// Adjacent activations of which 2:4 weights meet only `SPARSE_KEPT` in each lane.
pub const SPARSE_GROUP: u32 = 4;
pub const SPARSE_KEPT: u32 = 2;
/// Bits of the index of a 2:4 weight. A group's weight `k` meets its activation `k + index`.
pub const INDEX_BITS: u32 = 2;
/// Rows of 2:4 weights whose indices share a row.
pub const INDICES_PER_BYTE: u32 = 8 / INDEX_BITS;
/// Cycles that loading a block's indices takes beyond one for each row.
pub const INDEX_GAP_CYCLES: u32 = 2;

/// The weight that a byte of the buffer stands for; see [`Layer::weight_zero`].
pub fn weight_of(byte: u8, zero: i8) -> i16 {
    i16::from((byte as i8).wrapping_add(zero)) - i16::from(zero)
}

choice! {
    /// What an instruction does.
    Opcode {
        /// Cleared memory is no program.
        Illegal,
        /// Checks the fingerprint and fetches the rest of the first run of code.
        Begin,
        /// Does nothing.
        Nop,
        /// Describes the layer of the `Compute` instructions that follow.
        Layer,
        /// Computes part of a layer on one core.
        Compute,
        /// Copies bytes.
        Transfer,
        /// Writes an entry of the stage table.
        Stage,
        /// Runs the stages depth first.
        Run,
        /// Ends the job.
        End,
        /// The first words of a `Compute`. Its others are those of the last instruction that had so many.
        ShortCompute,
    }
}

choice! {
    /// Where bytes are. The first four are the job's buffers in external memory.
    Space {
        /// The program image: code and constants.
        Program,
        /// The model's inputs.
        Input,
        /// The model's outputs.
        Output,
        /// Activations that do not fit on chip.
        Scratch,
        /// A core's own memory.
        Local,
        /// The memory that all cores share.
        Shared,
        /// The tail of a core's weight buffer.
        Weights,
        /// The tail of a core's buffer of biases and scales.
        Channels,
        /// A core's 256-byte function table.
        Table,
        /// The controller's instruction buffer. Only the controller's own fetches go there.
        Code,
    }
}

choice! {
    /// The unit that runs a transfer. Each runs its own in order.
    Carrier {
        /// One row from external memory to `Weights` or `Channels`. It runs ahead as far as those have room.
        WeightLoader,
        /// External memory to `Local`, `Shared` or `Table`.
        DataLoader,
        /// The controller's mover: `Shared` to `Local` (not over the ring), `Shared` or external memory.
        Controller,
        /// A core's mover: its `Local` or `Shared` to any core's `Local` (over the ring), `Shared`, its
        /// own `Weights` or external memory.
        Core,
    }
}

choice! {
    /// How a window is combined.
    Operator {
        /// Every activation meets a weight in every lane. Zeros are skipped.
        Convolve,
        /// Each lane has its own activation, as it is stored, and its own weight for each tap.
        Depthwise,
        /// As `Depthwise`, with one row of weights for all taps.
        Sum,
        /// As `Sum`, keeping the largest product, which must fit int8.
        Max,
        /// The softmax of the `block_x_step` bytes at each position. The side operand holds the constants of
        /// [`crate::rows`], and there are no weights. It needs `row_operators`.
        Softmax,
        /// Their normalisation, likewise.
        LayerNorm,
    }
}

choice! {
    /// What the source's bytes are. All but the first need `int16`.
    Operands {
        /// Signed values.
        Bytes,
        /// The halves of 16-bit values. Each low one is unsigned, and its padding and its zero are 0. A lanewise
        /// operator takes 128 off it, and `Max` compares pairs of lanes. `Convolve` deals every beat as a window's first.
        Halves,
        /// As `Halves`, and the products of the high bytes count 256 times. Only for `Convolve`.
        Words,
    }
}

choice! {
    /// What joins each sum on its way to the requantiser.
    Side {
        /// Nothing.
        None,
        /// `side_terms` int32 partial sums for each lane, which are added.
        Sums,
        /// An int8 for each lane: the second operand of an element-wise operator.
        Bytes,
        /// One int8 for all lanes and blocks.
        Scalar,
    }
}

choice! {
    /// Which of a stage's moving offsets is added to an address in the stage's code.
    Follow {
        /// None.
        Fixed,
        /// That of the stage's first input.
        Source,
        /// That of its second input.
        Side,
    }
}

record! {
    /// The start of every instruction.
    Header(config) {
        opcode: Opcode,
        /// How many of the `Compute` and `Transfer` instructions just before this one may be unfinished
        /// when it starts. All earlier ones have finished.
        overlap: u32 = bits_for(NO_WAIT),
        /// The instruction belongs to a stage's code, and is moved to the current part.
        in_part: bool,
        /// It is the last one there.
        ends_part: bool,
    }
}

record! {
    /// The first instruction. Its layout is the same in every build.
    Begin(config) {
        fingerprint: u32,
        /// Bytes of code after the first block, up to and including the first `Run` or `End`.
        more_bytes: u32 = OFFSET_BITS,
        /// No read is asked for while more beats than this are due. It suits the latency of the memory.
        read_ahead: u32 = READ_AHEAD_BITS,
    }
}

record! {
    /// What all parts of a layer have in common. The controller sends the latest with each `Compute`.
    Layer(config) {
        op: Operator,
        /// The value of padding. `Convolve` also subtracts it from every activation and skips what equals it.
        zero: i8,
        /// Weights run from `-128 - weight_zero` to `127 - weight_zero`, and the buffer holds their low bytes.
        /// It is 0 in a build without `uint8_weights`.
        weight_zero: i8,
        operands: Operands,
        /// Input rows from one output row to the next.
        y_step: u32 = TAP_BITS,
        /// Input rows from one tap to the next below.
        tap_y_step: u32 = TAP_BITS,
        /// Input bytes from one output column to the next.
        x_step: u32 = config.address_bits(),
        /// Input bytes from one tap to the next on its right.
        tap_x_step: u32 = config.address_bits(),
        /// Input bytes from one block to the next. `Softmax` and `LayerNorm` have one block of this many.
        block_x_step: u32 = config.address_bits(),
        /// Lanewise only: columns of taps that a window shares with the one on its left and does not read
        /// again. If not 0, a window has at most `task_taps` taps.
        kept_columns: u32 = TAP_BITS,
        /// The taps in those columns.
        kept_taps: u32 = bits_for(config.task_taps()),
        /// Input bytes from where a window starts to its first column that is read.
        kept_x: u32 = config.address_bits(),
        finish: Finish,
    }
}

record! {
    /// Part of a layer, for one core. The loops are, outermost first: block of `lanes` channels, output row,
    /// output column, tap column, tap row, byte of the run. Every count is at least 1.
    Compute(config) {
        core: u32 = config.core_bits(),
        blocks: u32 = BLOCK_BITS,
        /// Lanes that the last block uses.
        last_lanes: u32 = bits_for(config.lanes),
        rows: u32 = COUNT_BITS,
        columns: u32 = COUNT_BITS,
        /// The input row of the first tap. Rows outside `0..height` are padding.
        y: i32 = COUNT_BITS + 2,
        height: u32 = COUNT_BITS,
        /// The first tap's byte in its row. Bytes outside `0..row_bytes` are padding.
        x: i32 = config.address_bits() + 1,
        row_bytes: u32 = config.address_bits(),
        /// The address of byte 0 of row `y`. The source is a ring of rows, so for a negative `y` it wraps.
        source: u32 = config.address_bits(),
        /// The first block's weights, in rows from the head of the buffer.
        weight_offset: u32 = index_bits(config.weight_rows),
        /// Weight rows from one block to the next.
        weight_step: u32 = index_bits(config.weight_rows),
        /// Rows that must be in the buffer before the instruction starts.
        weight_rows: u32 = bits_for(config.weight_rows),
        /// The first block's biases and scales, in rows from the head of their buffer.
        channel_offset: u32 = index_bits(config.channel_rows),
        /// Rows that must be in that buffer before the instruction starts.
        channel_rows: u32 = bits_for(config.channel_rows),
        /// Whether `weight_rows` and `channel_rows` leave the buffers afterwards.
        release_rows: bool,
        /// The first output's side operand. Lanes and blocks are adjacent.
        side_address: u32 = config.address_bits(),
        /// The first output. Lanes and blocks are adjacent.
        dest: u32 = config.address_bits(),
        tap_rows: u32 = TAP_BITS,
        tap_columns: u32 = TAP_BITS,
        /// `Convolve` only. If not 0 the weights are 2:4, and so many rows of indices lie before each block's.
        index_rows: u32 = bits_for(config.index_rows()),
        /// `Convolve` only: adjacent bytes at each tap. Lanewise operators read one byte a lane.
        run_bytes: u32 = bits_for(config.weight_rows * config.pecs_per_chain),
        /// Weight rows of a run. Byte `i` of it meets row `i / pecs_per_chain` of the PEC that it is dealt to.
        /// A `Depthwise` tap has one row, the same in every PEC.
        run_rows: u32 = bits_for(config.weight_rows),
        /// In a part, the drive mode decides this.
        source_shared: bool,
        /// Added to a row's address for the next output row; less than or equal to `source_wrap`.
        source_step: u32 = config.address_bits(),
        /// Added to it for the next tap row; likewise.
        source_tap_step: u32 = config.address_bits(),
        /// A row address that reaches this has `source_wrap` taken off.
        source_end: u32 = config.address_bits(),
        source_wrap: u32 = config.address_bits(),
        /// Whether each block has `block_steps` channel rows of its own; else all use the same.
        channel_step: bool,
        side: Side,
        side_shared: bool,
        side_x_step: u32 = config.address_bits(),
        side_y_step: u32 = config.address_bits(),
        side_terms: u32 = bits_for(config.cores + 1),
        side_term_step: u32 = config.address_bits(),
        /// Store int32 sums, without bias, in place of requantised bytes.
        raw: bool,
        dest_shared: bool,
        dest_x_step: u32 = config.address_bits(),
        dest_y_step: u32 = config.address_bits(),
        /// In a part, `y` always moves. This moves `source` too, which wraps as a row address does.
        follow_source: bool,
        follow_side: bool,
        follow_dest: bool,
        /// In a part, `rows` becomes the part's own count.
        follow_rows: bool,
    }
}

/// The fields of a `Compute` from this one on seldom change within a layer.
const FIRST_SHARED_FIELD: &str = "tap_rows";

impl Compute {
    /// Whether a `ShortCompute` can stand for it after `earlier`: only fields before the shared ones differ.
    pub fn can_follow(&self, earlier: &Self) -> bool {
        let Self {
            core,
            blocks,
            last_lanes,
            rows,
            columns,
            y,
            height,
            x,
            row_bytes,
            source,
            weight_offset,
            weight_step,
            weight_rows,
            channel_offset,
            channel_rows,
            release_rows,
            side_address,
            dest,
            ..
        } = *self;
        *self
            == Self {
                core,
                blocks,
                last_lanes,
                rows,
                columns,
                y,
                height,
                x,
                row_bytes,
                source,
                weight_offset,
                weight_step,
                weight_rows,
                channel_offset,
                channel_rows,
                release_rows,
                side_address,
                dest,
                ..*earlier
            }
    }
}

record! {
    /// How a core's mover makes one block of weights of a matrix. The transfer has a row for each depth of the
    /// sum, with a byte for each lane. Its `dest_step` is `matrix_step`, and `dest` counts from the block's start.
    MatrixFormat(config) {
        /// The transfer is such a one. It needs `matrix_products`.
        present: bool,
        /// It has a row for each lane instead, with a byte for each depth.
        transposed: bool,
        /// It is the block's last, so the rows up to that of its last byte join the buffer.
        completes: bool,
        /// Taken off each byte. It is 0 in a build without `uint8_weights`.
        zero: i8,
    }
}

record! {
    /// Copies `rows` rows of `row_bytes` bytes, each at least 1, at any alignment.
    Transfer(config) {
        carrier: Carrier,
        /// The core whose mover runs it, if the carrier is `Core`.
        core: u32 = config.core_bits(),
        /// The core that such a mover writes `Local` of.
        to_core: u32 = config.core_bits(),
        /// The cores that any other carrier writes to, a bit each.
        cores: u32 = config.cores,
        from: Space,
        to: Space,
        rows: u32 = COUNT_BITS,
        row_bytes: u32 = config.length_bits(),
        source: u32 = OFFSET_BITS,
        source_step: u32 = OFFSET_BITS,
        /// For `Weights` and `Channels`, which take whole buffer rows in order: 0.
        dest: u32 = OFFSET_BITS,
        /// For `Weights` and `Channels`: `row_bytes`, or the count of weight rows if their length varies.
        dest_step: u32 = OFFSET_BITS,
        follow_source: Follow,
        /// In a part, a moved `source` that reaches this has `source_wrap` taken off, once for all rows.
        source_end: u32 = config.address_bits(),
        source_wrap: u32 = config.address_bits(),
        follow_dest: bool,
        /// In a part, `rows` becomes the part's own count.
        follow_rows: bool,
        /// For the weight loader: the transfer ignores `overlap`, and retires without waiting for its bytes.
        /// A `Compute` waits for its rows in any case.
        prefetch: bool,
        /// For the weight loader. A mover's rows are padded: see `weight_row_bytes`.
        format: RowFormat,
        /// For a core's mover, in place of padded rows.
        matrix: MatrixFormat,
    }
}

impl Transfer {
    /// The rows that it appends to `Weights` or `Channels`.
    pub fn buffer_rows(&self, config: &Config) -> u32 {
        if self.matrix.present {
            let [row, byte] = [self.dest / self.dest_step, self.dest % self.dest_step];
            let depth = if self.matrix.transposed { byte + self.row_bytes } else { row + self.rows };
            return u32::from(self.matrix.completes) * depth.div_ceil(config.pecs_per_chain);
        }
        let bytes = self.rows * self.row_bytes;
        match (self.carrier, self.to) {
            (Carrier::WeightLoader, Space::Weights) if self.format.coding.varies() => self.dest_step,
            (Carrier::WeightLoader, Space::Weights) => bytes / self.format.bytes(config),
            (Carrier::WeightLoader, _) => bytes / self.dest_granule(config),
            _ => bytes / config.row_bytes(self.to),
        }
    }

    /// Most bytes that its destination accepts a cycle. A mover writes weights a row at a time.
    pub fn dest_granule(&self, config: &Config) -> u32 {
        if self.matrix.transposed {
            return config.transposed_bytes();
        }
        if (self.to, self.format.coding) == (Space::Channels, Coding::Narrow) {
            return config.channel_row_bytes() / 2;
        }
        let moves_weights = (self.carrier, self.to) == (Carrier::Core, Space::Weights);
        if moves_weights { config.weight_row_bytes() } else { config.granule(self.to) }
    }
}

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

/// An instruction less its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Begin(Begin),
    Nop,
    Layer(Layer),
    Compute(Compute),
    Transfer(Transfer),
    Stage(SetStage),
    Run(Run),
    End,
    /// Decoded by itself, it has zeros for the words that it leaves out.
    ShortCompute(Compute),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// See [`Header`] for these three.
    pub overlap: u32,
    pub in_part: bool,
    pub ends_part: bool,
    pub body: Body,
}

impl Body {
    pub fn opcode(&self) -> Opcode {
        match self {
            Self::Begin(_) => Opcode::Begin,
            Self::Nop => Opcode::Nop,
            Self::Layer(_) => Opcode::Layer,
            Self::Compute(_) => Opcode::Compute,
            Self::Transfer(_) => Opcode::Transfer,
            Self::Stage(_) => Opcode::Stage,
            Self::Run(_) => Opcode::Run,
            Self::End => Opcode::End,
            Self::ShortCompute(_) => Opcode::ShortCompute,
        }
    }
}

/// Bytes of the header. The body starts at the next one.
pub const HEADER_BYTES: u32 = 2;

impl Opcode {
    /// The layout of the body, if there is one.
    pub fn body(self, config: &Config) -> Option<Layout> {
        match self {
            Self::Begin => Some(Begin::layout(config)),
            Self::Layer => Some(Layer::layout(config)),
            Self::Compute | Self::ShortCompute => Some(Compute::layout(config)),
            Self::Transfer => Some(Transfer::layout(config)),
            Self::Stage => Some(SetStage::layout(config)),
            Self::Run => Some(Run::layout(config)),
            Self::Illegal | Self::Nop | Self::End => None,
        }
    }

    /// The length of an instruction with this opcode.
    pub fn bytes(self, config: &Config) -> u32 {
        let mut fields = self.body(config).map_or(Vec::new(), |layout| layout.fields);
        let mut least = 0;
        if self == Self::ShortCompute {
            fields.truncate(fields.iter().take_while(|field| field.name != FIRST_SHARED_FIELD).count());
            // Then a transfer in between leaves the other words alone.
            least = Self::Transfer.bytes(config).min(Self::Compute.bytes(config));
        }
        padded(HEADER_BYTES + fields.iter().map(|field| field.bits).sum::<u32>().div_ceil(8), config)
            .max(least)
    }
}

fn padded(bytes: u32, config: &Config) -> u32 {
    bytes.next_multiple_of(config.granule(Space::Code))
}

impl Instruction {
    /// The one at the start of `bytes`, unless its opcode is illegal.
    pub fn decode(bytes: &[u8], config: &Config) -> Option<Self> {
        let Header { opcode, overlap, in_part, ends_part } = Header::decode(bytes, 0, config);
        let start = 8 * HEADER_BYTES as usize;
        let body = match opcode {
            Opcode::Illegal => return None,
            Opcode::Begin => Body::Begin(Record::decode(bytes, start, config)),
            Opcode::Nop => Body::Nop,
            Opcode::Layer => Body::Layer(Record::decode(bytes, start, config)),
            Opcode::Compute => Body::Compute(Record::decode(bytes, start, config)),
            Opcode::ShortCompute => {
                let mut whole = bytes[..opcode.bytes(config) as usize].to_vec();
                whole.resize(Opcode::Compute.bytes(config) as usize, 0);
                Body::ShortCompute(Record::decode(&whole, start, config))
            }
            Opcode::Transfer => Body::Transfer(Record::decode(bytes, start, config)),
            Opcode::Stage => Body::Stage(Record::decode(bytes, start, config)),
            Opcode::Run => Body::Run(Record::decode(bytes, start, config)),
            Opcode::End => Body::End,
        };
        Some(Self { overlap, in_part, ends_part, body })
    }

    pub fn encode(&self, config: &Config) -> Result<Vec<u8>, Overflow> {
        let Self { overlap, in_part, ends_part, body } = *self;
        let mut bytes = Header { opcode: body.opcode(), overlap, in_part, ends_part }.encode(config)?;
        bytes.extend(match body {
            Body::Begin(body) => body.encode(config)?,
            Body::Layer(body) => body.encode(config)?,
            Body::Compute(body) | Body::ShortCompute(body) => body.encode(config)?,
            Body::Transfer(body) => body.encode(config)?,
            Body::Stage(body) => body.encode(config)?,
            Body::Run(body) => body.encode(config)?,
            Body::Nop | Body::End => Vec::new(),
        });
        let is_short = body.opcode() == Opcode::ShortCompute;
        let length = if is_short { body.opcode().bytes(config) } else { padded(bytes.len() as u32, config) };
        bytes.resize(length as usize, 0);
        Ok(bytes)
    }
}

/// Everything about the encodings that a program depends on, without the prose.
pub(crate) fn signature(config: &Config) -> String {
    fn describe(layout: &Layout) -> String {
        let fields = layout.fields.iter().map(|field| {
            let inner = match &field.kind {
                Kind::Record(layout) => describe(layout),
                Kind::Choice(choices) => choices.variants.iter().map(|(name, _)| *name).collect(),
                Kind::Signed | Kind::Unsigned => String::new(),
            };
            format!("{}:{}({inner})", field.name, field.bits)
        });
        fields.collect()
    }
    let bodies = <Opcode as crate::record::Choice>::ALL.iter().filter_map(|opcode| opcode.body(config));
    let layouts =
        bodies.chain([Header::layout(config), Channel::layout(config), NarrowChannel::layout(config)]);
    layouts.fold(REVISION.to_string(), |text, layout| text + &describe(&layout))
}
