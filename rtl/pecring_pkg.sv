// SPDX-License-Identifier: Apache-2.0

// The build's sizes, the instruction formats, and the records that units pass on.
package pecring_pkg;

  // Not every module or configuration uses every constant.
  // verilator lint_off UNUSEDPARAM

  localparam int unsigned Cores              = 4;     // Cores on the ring.
  localparam int unsigned Pecs               = 4;     // PECs in a core's chain.
  localparam int unsigned Multipliers        = 1;     // Multipliers of a PEC, for each lane.
  localparam int unsigned Lanes              = 16;    // Output channels computed at once.
  localparam int unsigned StepLanes          = 4;     // Requantisers of a core.
  localparam int unsigned ScanBytes          = 16;    // Activations scanned a cycle.
  localparam int unsigned WordBytes          = 16;    // A word of the on-chip memories.
  localparam int unsigned WordBits           = 8*WordBytes;  // The same in bits.
  localparam int unsigned ByteCountBits      = $clog2(WordBytes+1);  // A count of a word's bytes.
  // The bytes on all links of the ring.
  localparam int unsigned RingByteBits       = $clog2(Cores*WordBytes+1);
  localparam int unsigned BusBytes           = 32;    // A beat of the AXI bus.
  localparam int unsigned BusBits            = 8*BusBytes;  // The same in bits.
  localparam int unsigned AddressBits        = 17;    // An on-chip byte address or size.
  localparam int unsigned LengthBits         = 17;    // A transfer's row length.
  localparam int unsigned CoreBits           = 2;     // A core's index.
  localparam int unsigned StatusCoreBits     = 5;     // The core that a status names.
  localparam int unsigned CountBits          = 15;    // A count of rows or columns.
  localparam int unsigned OffsetBits         = 28;    // An offset into a buffer.
  localparam int unsigned SharedPorts        = Cores+1;  // The cores, then the DMA.
  localparam int unsigned ActivityBits       = 3;     // What a core does in a cycle.
  localparam int unsigned WatchdogBits       = 24;    // The watchdog's period.
  localparam int unsigned Buffers            = 4;     // A job's buffers in external memory.
  // An address there, without any bits above the low 32.
  localparam int unsigned AxiAddressBits     = 32;
  localparam int unsigned AxiPortAddressBits = 32;    // An address on the AXI port.
  localparam int unsigned AxiIdBits          = 1;     // An ID on the AXI port.
  localparam int unsigned BufferSizeBits     = OffsetBits+1;  // A buffer's size.
  localparam int unsigned RegAddressBits     = 12;    // A register's byte address.
  localparam int unsigned RegBits            = 32;    // A register, and so a performance counter.
  // A count of a lane's multipliers.
  localparam int unsigned BusyCountBits      = $clog2(Pecs*Multipliers+1);
  localparam int unsigned StageBits          = 5;     // An index into the stage table.
  localparam int unsigned BurstBits          = 10;    // A read burst's length in bytes.
  localparam int unsigned CodeWordBytes      = 32;    // Code that the controller takes a cycle.
  // A count of beats that may be due from memory.
  localparam int unsigned ReadAheadBits      = 9;
  // The weight loader, the data loader and the controller's mover.
  localparam int unsigned HubUnits           = 3;
  // Units that have an instruction queue: the engines, the cores' movers, then those of the hub.
  localparam int unsigned Units              = 2*Cores+HubUnits;
  localparam int unsigned TurnBits           = 9;     // A count of instructions, which wraps.
  localparam int unsigned BlockBits          = 8;     // A count of blocks of output channels.
  localparam int unsigned WeightRowBits      = 8;     // A row of the weight buffer.
  localparam int unsigned WeightRows         = 256;   // Rows of a core's weight buffer.
  localparam int unsigned ChannelRowBits     = 4;     // A row of the channel buffer.
  localparam int unsigned ChannelRows        = 16;    // Rows of a core's channel buffer.
  // A count of a window's rows or columns, or a stride in rows.
  localparam int unsigned TapBits            = 8;
  // A count of the adjacent bytes at a tap.
  localparam int unsigned RunBits            = $clog2(WeightRows*Pecs+1);
  // A count of the partial sums that a lane adds.
  localparam int unsigned SideTermBits       = 5;
  localparam int unsigned TaskTapBits        = 5;     // A task's count of taps.
  localparam int unsigned SumShiftBits       = 4;     // How far a sum is shifted.
  localparam int unsigned CentredBits        = 9;     // A requantised value less its zero point.
  localparam int unsigned FloatBits          = 24;    // Significant bits of a float32.
  localparam int unsigned TermShiftBits      = 5;     // How far an input of an addition is shifted.
  localparam int unsigned ExponentBits       = 6;     // A scale's exponent.
  localparam int unsigned MultiplierBits     = 34;    // A scale's multiplier.
  localparam int unsigned InstructionWords   = 2;     // Words of the longest instruction.
  // A unit's index, or Units for a prefetch, which none reports.
  localparam int unsigned OwnerBits          = 4;
  localparam int unsigned PartCodeBits       = 16;    // The length of a stage's code.
  localparam int unsigned NoWait             = 255;   // The overlap that waits for nothing.
  localparam int unsigned HeaderBits         = 16;    // What comes before an instruction's body.
  localparam int unsigned EngineQueueDepth   = 1;     // Instructions that may wait at an engine.
  localparam int unsigned MoverDepth         = 8;     // Transfers that a mover may queue.
  localparam int unsigned WeightLoaderDepth  = 32;    // Transfers that the weight loader may queue.
  localparam int unsigned DataLoaderDepth    = 4;     // Transfers that the data loader may queue.
  localparam int unsigned StageWordBits      = 74;    // A word of the stage table.
  // An on-chip word's address.
  localparam int unsigned WordAddressBits    = AddressBits-$clog2(WordBytes);
  localparam int unsigned BlockBytesBits     = Lanes*8;  // A byte for each lane.
  // Instruction fetch, the weight loader and the data loader.
  localparam int unsigned Requesters         = 3;
  // A byte's place in a beat of the bus.
  localparam int unsigned BeatOffsetBits     = $clog2(BusBytes);
  localparam int unsigned ReadLengthBits     = 4;     // The beats of a read burst, less one.
  localparam int unsigned WidthsOffset       = 4;     // Bytes of such a row before its weights.
  localparam int unsigned MaskedOffset       = 9;     // Bytes of such a row before its weights.
  localparam int unsigned WriteLengthBits    = 2;     // The beats of a write burst, less one.
  // Write bursts that may wait for their responses.
  localparam int unsigned OpenWrites         = 64;
  // Most branches or cores below one branch of the tree.
  localparam int unsigned FanOut             = 4;
  // Units that read through a core's port: the engine and the mover.
  localparam int unsigned PortReaders        = 2;
  // Those that write through it: these, the ring and the controller.
  localparam int unsigned PortWriters        = 4;
  localparam int unsigned TableRows          = 8;     // Words of the function table.
  localparam int unsigned TableRowBits       = $clog2(TableRows);  // An index of one.
  localparam int unsigned OutputBits         = 8;     // A requantised value.
  localparam int unsigned TableWordBits      = OutputBits*32;  // One such word.
  localparam int unsigned Slots              = 4;     // Activations that a PEC scans a cycle.
  localparam int unsigned NarrowBiasBits     = 24;    // Sizes the field bias of narrow_channel_t.
  localparam int unsigned ChannelRowBytes    = 64;    // A row of channel constants in a transfer.
  // A side operand or a result: a block of int8, or a step of int32.
  localparam int unsigned ResultBytes        = 16;
  localparam int unsigned BeatBytes          = 16;    // The longest read of the scan.
  localparam int unsigned LaneTotalBits      = 32;    // A lane's whole sum.
  // Lanewise taps that a core multiplies a cycle.
  localparam int unsigned WindowBanks        = 4;
  // One PEC's count of operands in a task, in whole cycles.
  localparam int unsigned OperandCountBits   = 6;
  // The sum of a PEC's products of one cycle, in one lane.
  localparam int unsigned CycleSumBits       = 17;
  localparam int unsigned IndexRowBits       = 3;     // A row of a block's 2:4 indices.
  localparam int unsigned PeriodBits         = 6;     // A task's cycles.
  // An activation less its zero point, which is signed.
  localparam int unsigned ActivationBits     = 9;
  // A weight as a multiplier takes it, which is signed.
  localparam int unsigned WeightBits         = 9;
  localparam int unsigned SumBits            = 32;    // A sum of products.
  localparam int unsigned PassBits           = 2;     // A pass of an element-wise operator.
  // Bits after the point of such an input's scale.
  localparam int unsigned TermPoint          = 34;
  // The fixed point in which the combiner adds.
  localparam int unsigned FloatSumBits       = TermPoint+CentredBits+2;
  localparam int unsigned TotalBits          = FloatSumBits;  // What a requantiser scales.
  // Also the cycles between a square's two entries into the scaler.
  localparam int unsigned ScalerStages       = 4;
  localparam int unsigned DoubleBits         = 31;    // One of TFLite's multipliers.
  // How far TFLite shifts the inputs of an addition left.
  localparam int unsigned AddHeadroom        = 20;
  localparam int unsigned SquareHeadroom     = 7;     // And those of a squared difference.
  // A sum times its multiplier.
  localparam int unsigned ScaledBits         = SumBits+MultiplierBits;
  // How far a float32 can move within a sum.
  localparam int unsigned FloatSlack         = SumBits-1-FloatBits;
  // Bits after the point that a requantiser rounds by.
  localparam int unsigned FractionBits       = FloatBits+2;
  // A product in output steps.
  localparam int unsigned FixedBits          = CentredBits+FractionBits;
  // Those within which float32 can round onto a tie.
  localparam int unsigned ReachBits          = OutputBits+2;
  localparam int unsigned WideResultValues   = 8;     // The 16-bit values of one result.
  localparam int unsigned WideBits           = 16;    // A 16-bit value.
  // The product of two 16-bit values less their zero points.
  localparam int unsigned WideTermBits       = WideBits*2+2;
  localparam int unsigned WideSumBits        = 48;    // A sum plus its bias.
  localparam int unsigned SpareBiasBits      = 3;     // What a long multiplier leaves a bias.
  // A scaled sum, saturated well outside the range of any result.
  localparam int unsigned LevelBits          = WideBits+4;
  localparam int unsigned LogisticEntryBits  = 8;     // An entry of the table of the logistic.
  // The distance from one such entry to the next.
  localparam int unsigned LogisticSlopeBits  = 10;
  // The length of a row of a softmax or a normalisation.
  localparam int unsigned RowLengthBits      = 13;
  localparam int unsigned RowReadBytes       = 8;     // Its longest read.
  // Values that the row unit reads or stores at a time.
  localparam int unsigned ChunkBytes         = 8;
  // A factor of its multiplier, which is a fraction with a sign.
  localparam int unsigned RowFactorBits      = 32;
  // A normalised value with its guard bits.
  localparam int unsigned GuardedBits        = RowFactorBits+4;
  localparam int unsigned RowOffsetBits      = 28;    // The offset of a channel of a normalisation.
  // How far a softmax's products are shifted right.
  localparam int unsigned RowShiftBits       = 5;
  localparam int unsigned RowTotalBits       = 62;    // The total of a row.
  localparam int unsigned RowTotalPoint      = 18;    // Bits after the point of a row's total.
  // Bits after the point of the length and of the sum of the distances.
  localparam int unsigned RowHeadroom        = 3;
  localparam int unsigned LocalWords         = 256;   // A core's local memory.
  localparam int unsigned SharedWords        = 4096;  // The shared memory.

  // What a core's multipliers do in a cycle.
  typedef enum logic [2:0] {
    ActivityIdle        = 3'd0,  // The core has no instruction.
    ActivityBusy        = 3'd1,  // They work on a task.
    // The next instruction waits for earlier ones: its input, or room for its output.
    ActivityWaitInput   = 3'd2,
    // The next instruction waits for its weights, or arriving weights have the port of their RAM.
    ActivityWaitWeights = 3'd3,
    ActivityWaitScan    = 3'd4,  // Operands are still being scanned.
    ActivityWaitOutput  = 3'd5   // Finished sums are still being requantised or stored.
  } activity_e;

  // One write to on-chip memory, by any unit.
  typedef struct packed {
    logic [WordBytes-1:0]                     mask;    // The bytes written, a bit each.
    logic [AddressBits-$clog2(WordBytes)-1:0] word;    // The address in words.
    logic                                     shared;
    logic                                     valid;
  } write_trace_t;
  localparam int unsigned WriteTraceWidth = 31;

  // One core. `trace_core_o` has one for each, and `trace_data_o` a word for each: the result's
  // bytes, the first lowest.
  typedef struct packed {
    write_trace_t                   write;     // The core's write port.
    logic                           received;  // A flit arrives from the ring.
    logic                           sent;      // The mover sends a flit.
    logic [$clog2(WordBytes+1)-1:0] bytes;
    logic [AddressBits-1:0]         address;
    logic                           last;      // It is the last of its `Compute`.
    // A result has been stored. Results come in loop order: one for each block at each output
    // position, or, if raw, one for each step of it.
    logic                           result;
    logic                           summed;    // These are the last operands of a block of sums.
    // Multipliers of a lane that have a real operand; the others compute zeros.
    logic [BusyCountBits-1:0]       operands;
    activity_e                      activity;
  } core_trace_t;
  localparam int unsigned CoreTraceWidth = 64;

  // Everything outside the cores: `trace_hub_o`.
  typedef struct packed {
    // The controller's own write port on the shared memory.
    write_trace_t                   write;
    logic [Cores-1:0]               ring_links;  // Links of the ring that carry a flit.
    // Bytes that the controller's mover sends this cycle.
    logic [$clog2(WordBytes+1)-1:0] sent_bytes;
    logic [StageBits-1:0]           stage;
    logic                           part;        // The controller has chosen a stage's next part.
    logic                           retired;     // The oldest `Compute` or `Transfer` retires.
  } hub_trace_t;
  localparam int unsigned HubTraceWidth = 47;

  // Commands. Writing 1 gives one.
  typedef struct packed {
    logic acknowledge;  // Clears `done`, and with it the interrupt.
    // Stops the running job, lets the bus drain and resets the engine. The job ends as aborted.
    logic soft_reset;
    logic start;        // Starts a job, unless one is running. Clears the status and the counters.
  } control_t;
  localparam int unsigned ControlWidth = 3;

  // Why a job stopped early.
  typedef enum logic [3:0] {
    CauseNone        = 4'd0,  // It did not.
    CauseFingerprint = 4'd1,  // The program was compiled for another hardware build; recompile it.
    // The program holds an illegal instruction; check that it was loaded whole.
    CauseInstruction = 4'd2,
    // An address lies outside the job's buffers or the on-chip memory; check the base and size
    // registers.
    CauseAddress     = 4'd3,
    CauseReadError   = 4'd4,  // Memory answered a read with an error; check the base registers.
    CauseWriteError  = 4'd5,  // Memory answered a write with an error; check the base registers.
    // Nothing moved for as long as the watchdog allows; check that memory answers.
    CauseWatchdog    = 4'd6,
    CauseAborted     = 4'd7,  // The host asked for a soft reset.
    // An on-chip RAM gave a word with wrong parity; discard the output and run the job again.
    CauseParity      = 4'd8
  } cause_e;

  // The unit that has the oldest unfinished instruction.
  typedef enum logic [2:0] {
    UnitFetch        = 3'd0,  // None has one: the controller is fetching.
    UnitWeightLoader = 3'd1,  // The loader of weights.
    UnitDataLoader   = 3'd2,  // The loader of activations.
    UnitController   = 3'd3,  // The controller's mover.
    UnitMover        = 3'd4,  // A core's mover.
    UnitEngine       = 3'd5   // A core's compute engine.
  } unit_e;

  // The state of the job.
  typedef struct packed {
    logic [StatusCoreBits-1:0] core;   // Its core, if it is in one.
    unit_e                     unit;   // The blocked unit, if there is a cause.
    cause_e                    cause;
    // A job has ended, well or not. The interrupt is this bit, if enabled. With `busy`, memory has
    // stopped answering, and the buffers are in use until `busy` falls.
    logic                      done;
    logic                      busy;   // A job is running, or the bus is still draining after one.
  } status_t;
  localparam int unsigned StatusWidth = 14;

  // The counts of the whole accelerator.
  typedef struct packed {
    logic [RegBits-1:0] shared_writes;
    logic [RegBits-1:0] shared_reads;
    logic [RegBits-1:0] ring_bytes;
    logic [RegBits-1:0] write_bytes;
    logic [RegBits-1:0] read_bytes;
    logic [RegBits-1:0] retired;
    logic [RegBits-1:0] cycles;
  } job_counts_t;
  localparam int unsigned JobCountsWidth = 224;

  // The cycles that one core has spent on each activity.
  typedef struct packed {
    logic [RegBits-1:0] wait_output;
    logic [RegBits-1:0] wait_scan;
    logic [RegBits-1:0] wait_weights;
    logic [RegBits-1:0] wait_input;
    logic [RegBits-1:0] busy;
  } core_counts_t;
  localparam int unsigned CoreCountsWidth = 160;

  // Identifies the hardware build.
  localparam logic [RegAddressBits-1:0] RegFingerprint = 12'h000;

  // Identifies the configuration and the instruction set.
  localparam logic [31:0] Fingerprint = 32'h58eaee02;

  // Commands.
  localparam logic [RegAddressBits-1:0] RegControl = 12'h004;

  // The state of the job.
  localparam logic [RegAddressBits-1:0] RegStatus = 12'h008;

  // Lets the end of a job interrupt.
  localparam logic [RegAddressBits-1:0] RegInterruptEnable = 12'h00c;

  // Cycles without progress that stop a job; 0 for never.
  localparam logic [RegAddressBits-1:0] RegWatchdog = 12'h010;

  // Address of the program buffer, a multiple of the bus width.
  localparam logic [RegAddressBits-1:0] RegProgramBase = 12'h020;

  // Bytes of the program buffer.
  localparam logic [RegAddressBits-1:0] RegProgramSize = 12'h024;

  // Address of the input buffer, at any alignment.
  localparam logic [RegAddressBits-1:0] RegInputBase = 12'h028;

  // Bytes of the input buffer.
  localparam logic [RegAddressBits-1:0] RegInputSize = 12'h02c;

  // Address of the output buffer, at any alignment.
  localparam logic [RegAddressBits-1:0] RegOutputBase = 12'h030;

  // Bytes of the output buffer.
  localparam logic [RegAddressBits-1:0] RegOutputSize = 12'h034;

  // Address of the scratch buffer, at any alignment.
  localparam logic [RegAddressBits-1:0] RegScratchBase = 12'h038;

  // Bytes of the scratch buffer.
  localparam logic [RegAddressBits-1:0] RegScratchSize = 12'h03c;

  // Clock cycles from the start command to the end of the job.
  localparam logic [RegAddressBits-1:0] RegCycles = 12'h040;

  // Compute and transfer instructions finished, in program order.
  localparam logic [RegAddressBits-1:0] RegRetired = 12'h044;

  // Bytes read over AXI, in whole beats.
  localparam logic [RegAddressBits-1:0] RegReadBytes = 12'h048;

  // Bytes written over AXI.
  localparam logic [RegAddressBits-1:0] RegWriteBytes = 12'h04c;

  // Bytes carried by the ring, once a hop.
  localparam logic [RegAddressBits-1:0] RegRingBytes = 12'h050;

  // Words read from the shared memory.
  localparam logic [RegAddressBits-1:0] RegSharedReads = 12'h054;

  // Words written to the shared memory.
  localparam logic [RegAddressBits-1:0] RegSharedWrites = 12'h058;

  // Cycles of core 0's multipliers in this state: They work on a task.
  localparam logic [RegAddressBits-1:0] RegCore0Busy = 12'h104;

  // Cycles of core 0's multipliers in this state: The next instruction waits for earlier ones: its
  // input, or room for its output.
  localparam logic [RegAddressBits-1:0] RegCore0WaitInput = 12'h108;

  // Cycles of core 0's multipliers in this state: The next instruction waits for its weights, or
  // arriving weights have the port of their RAM.
  localparam logic [RegAddressBits-1:0] RegCore0WaitWeights = 12'h10c;

  // Cycles of core 0's multipliers in this state: Operands are still being scanned.
  localparam logic [RegAddressBits-1:0] RegCore0WaitScan = 12'h110;

  // Cycles of core 0's multipliers in this state: Finished sums are still being requantised or
  // stored.
  localparam logic [RegAddressBits-1:0] RegCore0WaitOutput = 12'h114;

  // Cycles of core 1's multipliers in this state: They work on a task.
  localparam logic [RegAddressBits-1:0] RegCore1Busy = 12'h124;

  // Cycles of core 1's multipliers in this state: The next instruction waits for earlier ones: its
  // input, or room for its output.
  localparam logic [RegAddressBits-1:0] RegCore1WaitInput = 12'h128;

  // Cycles of core 1's multipliers in this state: The next instruction waits for its weights, or
  // arriving weights have the port of their RAM.
  localparam logic [RegAddressBits-1:0] RegCore1WaitWeights = 12'h12c;

  // Cycles of core 1's multipliers in this state: Operands are still being scanned.
  localparam logic [RegAddressBits-1:0] RegCore1WaitScan = 12'h130;

  // Cycles of core 1's multipliers in this state: Finished sums are still being requantised or
  // stored.
  localparam logic [RegAddressBits-1:0] RegCore1WaitOutput = 12'h134;

  // Cycles of core 2's multipliers in this state: They work on a task.
  localparam logic [RegAddressBits-1:0] RegCore2Busy = 12'h144;

  // Cycles of core 2's multipliers in this state: The next instruction waits for earlier ones: its
  // input, or room for its output.
  localparam logic [RegAddressBits-1:0] RegCore2WaitInput = 12'h148;

  // Cycles of core 2's multipliers in this state: The next instruction waits for its weights, or
  // arriving weights have the port of their RAM.
  localparam logic [RegAddressBits-1:0] RegCore2WaitWeights = 12'h14c;

  // Cycles of core 2's multipliers in this state: Operands are still being scanned.
  localparam logic [RegAddressBits-1:0] RegCore2WaitScan = 12'h150;

  // Cycles of core 2's multipliers in this state: Finished sums are still being requantised or
  // stored.
  localparam logic [RegAddressBits-1:0] RegCore2WaitOutput = 12'h154;

  // Cycles of core 3's multipliers in this state: They work on a task.
  localparam logic [RegAddressBits-1:0] RegCore3Busy = 12'h164;

  // Cycles of core 3's multipliers in this state: The next instruction waits for earlier ones: its
  // input, or room for its output.
  localparam logic [RegAddressBits-1:0] RegCore3WaitInput = 12'h168;

  // Cycles of core 3's multipliers in this state: The next instruction waits for its weights, or
  // arriving weights have the port of their RAM.
  localparam logic [RegAddressBits-1:0] RegCore3WaitWeights = 12'h16c;

  // Cycles of core 3's multipliers in this state: Operands are still being scanned.
  localparam logic [RegAddressBits-1:0] RegCore3WaitScan = 12'h170;

  // Cycles of core 3's multipliers in this state: Finished sums are still being requantised or
  // stored.
  localparam logic [RegAddressBits-1:0] RegCore3WaitOutput = 12'h174;

  // Where bytes are. The first four are the job's buffers in external memory.
  typedef enum logic [3:0] {
    SpaceProgram  = 4'd0,  // The program image: code and constants.
    SpaceInput    = 4'd1,  // The model's inputs.
    SpaceOutput   = 4'd2,  // The model's outputs.
    SpaceScratch  = 4'd3,  // Activations that do not fit on chip.
    SpaceLocal    = 4'd4,  // A core's own memory.
    SpaceShared   = 4'd5,  // The memory that all cores share.
    SpaceWeights  = 4'd6,  // The tail of a core's weight buffer.
    SpaceChannels = 4'd7,  // The tail of a core's buffer of biases and scales.
    SpaceTable    = 4'd8,  // A core's 256-byte function table.
    // The controller's instruction buffer. Only the controller's own fetches go there.
    SpaceCode     = 4'd9
  } space_e;

  // How the bytes of a row are stored. All but the first need `packed_weights`.
  typedef enum logic [1:0] {
    CodingPlain  = 2'd0,  // As they are.
    // In half the room: weights as the low four planes of each group, and channels as
    // `NarrowChannel`.
    CodingNarrow = 2'd1,
    // The next row's length, a width for each group, and then the planes of each group up to its
    // width.
    CodingWidths = 2'd2,
    // The next row's length, a bit for each byte, and then the bytes whose bits are set. The others
    // are 0.
    CodingMasked = 2'd3
  } coding_e;

  // How rows of weights are packed in external memory. A row holds, for each lane that is used in
  // turn, a weight for each PEC. Rows follow each other without a gap.
  typedef struct packed {
    // `Channels` have only this field, which is `Plain` or `Narrow`.
    coding_e                  coding;
    // A row holds one weight a lane, which every PEC gets, and is padded to a multiple of
    // `packed_unit` bytes. A build with one lane ignores this.
    logic                     repeated;
    // The last lanes, which a row leaves out. Their weights become 0.
    logic [$clog2(Lanes)-1:0] unused_lanes;
  } row_format_t;
  localparam int unsigned RowFormatWidth = 7;

  // One AXI read, and where its bytes go.
  typedef struct packed {
    logic                      last;    // The transfer's last.
    logic [BurstBits-1:0]      bytes;
    logic [AddressBits-1:0]    dest;
    logic [AxiAddressBits-1:0] source;
    row_format_t               format;
    logic [Cores-1:0]          cores;
    space_e                    to;
    space_e                    from;
  } burst_t;
  localparam int unsigned BurstWidth = 79;

  // What joins each sum on its way to the requantiser.
  typedef enum logic [1:0] {
    SideNone   = 2'd0,  // Nothing.
    SideSums   = 2'd1,  // `side_terms` int32 partial sums for each lane, which are added.
    SideBytes  = 2'd2,  // An int8 for each lane: the second operand of an element-wise operator.
    SideScalar = 2'd3   // One int8 for all lanes and blocks.
  } side_e;

  // Part of a layer, for one core. The loops are, outermost first: block of `lanes` channels,
  // output row, output column, tap column, tap row, byte of the run. Every count is at least 1.
  typedef struct packed {
    // In a part, `rows` becomes the part's own count.
    logic                             follow_rows;
    logic                             follow_dest;
    logic                             follow_side;
    // In a part, `y` always moves. This moves `source` too, which wraps as a row address does.
    logic                             follow_source;
    logic [AddressBits-1:0]           dest_y_step;
    logic [AddressBits-1:0]           dest_x_step;
    logic                             dest_shared;
    // Store int32 sums, without bias, in place of requantised bytes.
    logic                             raw;
    logic [AddressBits-1:0]           side_term_step;
    logic [SideTermBits-1:0]          side_terms;
    logic [AddressBits-1:0]           side_y_step;
    logic [AddressBits-1:0]           side_x_step;
    logic                             side_shared;
    side_e                            side;
    // Whether each block has `block_steps` channel rows of its own; else all use the same.
    logic                             channel_step;
    logic [AddressBits-1:0]           source_wrap;
    // A row address that reaches this has `source_wrap` taken off.
    logic [AddressBits-1:0]           source_end;
    // Added to it for the next tap row; likewise.
    logic [AddressBits-1:0]           source_tap_step;
    // Added to a row's address for the next output row; less than or equal to `source_wrap`.
    logic [AddressBits-1:0]           source_step;
    logic                             source_shared;    // In a part, the drive mode decides this.
    // Weight rows of a run. Byte `i` of it meets row `i / pecs_per_chain` of the PEC that it is
    // dealt to. A `Depthwise` tap has one row, the same in every PEC.
    logic [$clog2(WeightRows+1)-1:0]  run_rows;
    // `Convolve` only: adjacent bytes at each tap. Lanewise operators read one byte a lane.
    logic [RunBits-1:0]               run_bytes;
    // `Convolve` only. If not 0 the weights are 2:4, and so many rows of indices lie before each
    // block's.
    logic [3:0]                       index_rows;
    logic [TapBits-1:0]               tap_columns;
    logic [TapBits-1:0]               tap_rows;
    // The first output. Lanes and blocks are adjacent.
    logic [AddressBits-1:0]           dest;
    // The first output's side operand. Lanes and blocks are adjacent.
    logic [AddressBits-1:0]           side_address;
    // Whether `weight_rows` and `channel_rows` leave the buffers afterwards.
    logic                             release_rows;
    // Rows that must be in that buffer before the instruction starts.
    logic [$clog2(ChannelRows+1)-1:0] channel_rows;
    // The first block's biases and scales, in rows from the head of their buffer.
    logic [ChannelRowBits-1:0]        channel_offset;
    // Rows that must be in the buffer before the instruction starts.
    logic [$clog2(WeightRows+1)-1:0]  weight_rows;
    logic [WeightRowBits-1:0]         weight_step;      // Weight rows from one block to the next.
    // The first block's weights, in rows from the head of the buffer.
    logic [WeightRowBits-1:0]         weight_offset;
    // The address of byte 0 of row `y`. The source is a ring of rows, so for a negative `y` it
    // wraps.
    logic [AddressBits-1:0]           source;
    logic [AddressBits-1:0]           row_bytes;
    // The first tap's byte in its row. Bytes outside `0..row_bytes` are padding.
    logic signed [AddressBits:0]      x;
    logic [CountBits-1:0]             height;
    // The input row of the first tap. Rows outside `0..height` are padding.
    logic signed [CountBits+1:0]      y;
    logic [CountBits-1:0]             columns;
    logic [CountBits-1:0]             rows;
    logic [$clog2(Lanes+1)-1:0]       last_lanes;       // Lanes that the last block uses.
    logic [BlockBits-1:0]             blocks;
    logic [CoreBits-1:0]              core;
  } compute_t;
  localparam int unsigned ComputeWidth = 407;

  // How a window is combined.
  typedef enum logic [2:0] {
    OperatorConvolve  = 3'd0,  // Every activation meets a weight in every lane. Zeros are skipped.
    // Each lane has its own activation, as it is stored, and its own weight for each tap.
    OperatorDepthwise = 3'd1,
    OperatorSum       = 3'd2,  // As `Depthwise`, with one row of weights for all taps.
    OperatorMax       = 3'd3,  // As `Sum`, keeping the largest product, which must fit int8.
    // The softmax of the `block_x_step` bytes at each position. The side operand holds the
    // constants of [`crate::rows`], and there are no weights. It needs `row_operators`.
    OperatorSoftmax   = 3'd4,
    OperatorLayerNorm = 3'd5   // Their normalisation, likewise.
  } operator_e;

  // What the source's bytes are. All but the first need `int16`.
  typedef enum logic [1:0] {
    OperandsBytes  = 2'd0,  // Signed values.
    // The halves of 16-bit values. Each low one is unsigned, and its padding and its zero are 0. A
    // lanewise operator takes 128 off it, and `Max` compares pairs of lanes. `Convolve` deals every
    // beat as a window's first.
    OperandsHalves = 2'd1,
    // As `Halves`, and the products of the high bytes count 256 times. Only for `Convolve`.
    OperandsWords  = 2'd2
  } operands_e;

  // How a product becomes an integer.
  typedef enum logic [1:0] {
    // At bit 31 with ties up, then after the exponent's shift with ties away from zero.
    RoundingDouble        = 2'd0,
    RoundingSingle        = 2'd1,  // Once, with ties away from zero.
    // The value and the product to float32, then to an integer, all with ties to even.
    RoundingFloat         = 2'd2,
    RoundingFloatWithZero = 2'd3   // As `Float`, but the zero point is added in float32 first.
  } rounding_e;

  // What is scaled: the sum, or a function of two bytes. Those are the sum's low byte and the side
  // operand.
  typedef enum logic [3:0] {
    CombineNone          = 4'd0,  // The sum plus the bias.
    CombineMultiply      = 4'd1,  // The product of the two.
    // That product if the first is negative. Else the first alone, with `bias` and `bias_exponent`
    // as its scale.
    CombinePrelu         = 4'd2,
    CombineMax           = 4'd3,  // The larger one.
    CombineMin           = 4'd4,  // The smaller one.
    // TFLite's sum. The first is scaled by `bias` and its shift, and the second by a half.
    CombineAdd           = 4'd5,
    CombineSquare        = 4'd6,  // The square of such a sum, made with less headroom.
    // `fma(second, fma(first, bias))` in float32, each with its own scale.
    CombineFloatAdd      = 4'd7,
    // The float32 sum of two float32 products. `bias` holds 32 more bits of the multiplier.
    CombineFloatSubtract = 4'd8
  } combine_e;

  // One input of an element-wise operator.
  typedef struct packed {
    logic [TermShiftBits-1:0]      shift;       // How far its product is shifted right.
    logic [FloatBits-1:0]          multiplier;  // The mantissa of its scale, in float32.
    logic signed [CentredBits-1:0] offset;      // Added to the byte.
    // The byte is inverted, so that the offset can complete its negation.
    logic                          inverted;
  } term_t;
  localparam int unsigned TermWidth = 39;

  // The constants of an element-wise operator.
  typedef struct packed {
    // The exponent of `bias`, as the constant of `FloatAdd` or the multiplier of `Prelu`.
    logic signed [ExponentBits-1:0] bias_exponent;
    term_t                          second;
    term_t                          first;
    // The first input is the side operand; else the second is.
    logic                           swapped;
  } pair_t;
  localparam int unsigned PairWidth = 85;

  // What the wide unit makes of a sum. Those from `Multiply` on take the 16-bit value whose bytes
  // are a pair of lanes' sums, and a side operand, each less its zero point.
  typedef enum logic [3:0] {
    WideOpNone         = 4'd0,  // Nothing: the requantisers take it.
    WideOpScale        = 4'd1,  // Adds the bias and scales it.
    // The same in one pass, with the multiplier's leading 15 bits and one rounding.
    WideOpScaleShort   = 4'd2,
    // As `ScaleShort`, which gives a position in the table of the logistic.
    WideOpLogistic     = 4'd3,
    WideOpTanh         = 4'd4,  // The same for tanh.
    WideOpMultiply     = 4'd5,  // Scales the product of the two.
    // Scales TFLite's sum. The first is scaled by `bias` and `shift`, and the second by a half.
    WideOpAdd          = 4'd6,
    WideOpSubtract     = 4'd7,  // Likewise the first less the second.
    WideOpSubtractFrom = 4'd8,  // Likewise the second less the first.
    // Half the larger one, with the headroom of `Add`, as `ScaleShort` scales it. `bias` is 0.
    WideOpMax          = 4'd9,
    WideOpMin          = 4'd10  // Likewise the smaller one.
  } wide_op_e;

  // The constants of one output channel. An element-wise operator takes those of its first lane.
  typedef struct packed {
    logic signed [ExponentBits-1:0] exponent;
    logic [MultiplierBits-1:0]      multiplier;
    // Added to the sum. `Combine` gives its other uses.
    logic signed [31:0]             bias;
  } channel_t;
  localparam int unsigned ChannelWidth = 72;

  // How a sum becomes the byte that an element-wise operator takes in its place. It needs
  // `fused_elementwise`.
  typedef struct packed {
    // The operator's constants, since the channel buffer has those of the sums.
    channel_t          channel;
    rounding_e         rounding;
    logic              lookup;
    logic signed [7:0] max;
    logic signed [7:0] min;
    // These five are the byte's, and those of the `Finish` are the operator's.
    logic signed [7:0] zero;
    logic              present;
  } fused_t;
  localparam int unsigned FusedWidth = 100;

  // How a layer's sums become outputs.
  typedef struct packed {
    fused_t                  fused;
    // Two lanes make one value, in which the odd lane's sum counts 256 times. Else each lane gives
    // two bytes.
    logic                    paired;
    // What the wide unit does in the requantisers' place. Of the fields above it takes only
    // `rounding`.
    wide_op_e                wide;
    pair_t                   pair;      // With `wide`, these bits hold a `WideConstants`.
    combine_e                combine;
    // How far the sum is shifted left before the bias is added. Only with `onnx_rounding`.
    logic [SumShiftBits-1:0] sum_shift;
    logic                    as_uint8;  // `FloatWithZero` sees the zero point 128 higher.
    rounding_e               rounding;
    logic                    lookup;    // The clamped value goes through the core's function table.
    logic signed [7:0]       max;
    logic signed [7:0]       min;
    logic signed [7:0]       zero;
  } finish_t;
  localparam int unsigned FinishWidth = 226;

  // What all parts of a layer have in common. The controller sends the latest with each `Compute`.
  typedef struct packed {
    finish_t                finish;
    // Input bytes from where a window starts to its first column that is read.
    logic [AddressBits-1:0] kept_x;
    logic [TaskTapBits-1:0] kept_taps;     // The taps in those columns.
    // Lanewise only: columns of taps that a window shares with the one on its left and does not
    // read again. If not 0, a window has at most `task_taps` taps.
    logic [TapBits-1:0]     kept_columns;
    // Input bytes from one block to the next. `Softmax` and `LayerNorm` have one block of this
    // many.
    logic [AddressBits-1:0] block_x_step;
    logic [AddressBits-1:0] tap_x_step;    // Input bytes from one tap to the next on its right.
    logic [AddressBits-1:0] x_step;        // Input bytes from one output column to the next.
    logic [TapBits-1:0]     tap_y_step;    // Input rows from one tap to the next below.
    logic [TapBits-1:0]     y_step;        // Input rows from one output row to the next.
    operands_e              operands;
    // Weights run from `-128 - weight_zero` to `127 - weight_zero`, and the buffer holds their low
    // bytes. It is 0 in a build without `uint8_weights`.
    logic signed [7:0]      weight_zero;
    // The value of padding. `Convolve` also subtracts it from every activation and skips what
    // equals it.
    logic signed [7:0]      zero;
    operator_e              op;
  } layer_t;
  localparam int unsigned LayerWidth = 344;

  // The controller's word to a core: which layer, and which part of it.
  typedef struct packed {
    layer_t              layer;
    compute_t            op;
    logic [TurnBits-1:0] turn;   // It may start when this many instructions have retired.
  } message_t;
  localparam int unsigned MessageWidth = 760;

  // How a core's mover makes one block of weights of a matrix. The transfer has a row for each
  // depth of the sum, with a byte for each lane. Its `dest_step` is `matrix_step`, and `dest`
  // counts from the block's start.
  typedef struct packed {
    logic signed [7:0] zero;     // Taken off each byte. It is 0 in a build without `uint8_weights`.
    // It is the block's last, so the rows up to that of its last byte join the buffer.
    logic              completes;
    // It has a row for each lane instead, with a byte for each depth.
    logic              transposed;
    logic              present;  // The transfer is such a one. It needs `matrix_products`.
  } matrix_format_t;
  localparam int unsigned MatrixFormatWidth = 11;

  // A transfer, as its carrier gets it.
  typedef struct packed {
    logic [OffsetBits-1:0]     dest_step;
    logic [AxiAddressBits-1:0] dest;         // Likewise.
    logic [OffsetBits-1:0]     source_step;
    logic [AxiAddressBits-1:0] source;       // In external memory, the AXI address.
    logic [LengthBits-1:0]     row_bytes;
    logic [CountBits-1:0]      rows;
    logic [Cores-1:0]          cores;
    logic [CoreBits-1:0]       to_core;
    space_e                    to;
    space_e                    from;
    matrix_format_t            matrix;
    row_format_t               format;
    // For the weight loader: it need not wait for its turn, and has retired.
    logic                      prefetch;
    // It may start when this many instructions have retired.
    logic [TurnBits-1:0]       turn;
  } transfer_order_t;
  localparam int unsigned TransferOrderWidth = 194;

  // Code to fetch.
  typedef struct packed {
    logic [OffsetBits-1:0] bytes;
    logic [OffsetBits-1:0] offset;
  } code_block_t;
  localparam int unsigned CodeBlockWidth = 56;

  // What an instruction does.
  typedef enum logic [3:0] {
    OpcodeIllegal      = 4'd0,  // Cleared memory is no program.
    // Checks the fingerprint and fetches the rest of the first run of code.
    OpcodeBegin        = 4'd1,
    OpcodeNop          = 4'd2,  // Does nothing.
    OpcodeLayer        = 4'd3,  // Describes the layer of the `Compute` instructions that follow.
    OpcodeCompute      = 4'd4,  // Computes part of a layer on one core.
    OpcodeTransfer     = 4'd5,  // Copies bytes.
    OpcodeStage        = 4'd6,  // Writes an entry of the stage table.
    OpcodeRun          = 4'd7,  // Runs the stages depth first.
    OpcodeEnd          = 4'd8,  // Ends the job.
    // The first words of a `Compute`. Its others are those of the last instruction that had so
    // many.
    OpcodeShortCompute = 4'd9
  } opcode_e;

  // What a stage needs of an earlier stage.
  typedef struct packed {
    // How many more than that it may have made without overwriting one that the part reads.
    logic [CountBits-1:0]        slack;
    // Rows that the producer must have made, or all that it has, before the first part. Each later
    // part needs `y_step` more.
    logic signed [CountBits+1:0] rows;
    logic [StageBits-1:0]        producer;
    logic                        present;   // False if the input is complete before the stages run.
  } need_t;
  localparam int unsigned NeedWidth = 38;

  // An offset that starts at 0 and moves with each part.
  typedef struct packed {
    // An offset that reaches this has it taken off; 0 for a buffer that does not roll.
    logic [AddressBits-1:0] wrap;
    logic [OffsetBits-1:0]  step;
  } cursor_t;
  localparam int unsigned CursorWidth = 45;

  // One layer of a fused group.
  typedef struct packed {
    cursor_t                 dest;
    cursor_t                 side;
    cursor_t                 source;
    need_t                   second;
    need_t                   first;
    logic [CountBits-1:0]    y_step;      // Input rows from one part to the next.
    // Output rows of each part but the last, which may have fewer.
    logic [CountBits-1:0]    part_rows;
    logic [CountBits-1:0]    rows;        // Output rows in all.
    logic [PartCodeBits-1:0] code_bytes;
    // The offset of the instructions that compute the first part.
    logic [OffsetBits-1:0]   code;
  } stage_t;
  localparam int unsigned StageWidth = 300;

  // Writes a stage table entry, with no row made yet.
  typedef struct packed {
    stage_t               stage;
    logic [StageBits-1:0] index;
  } set_stage_t;
  localparam int unsigned SetStageWidth = 305;

  // Ends a run of code, and runs stages `0..=last` to their ends. For each part the controller
  // starts at the last unfinished stage and steps to a producer (the first, then the second) while
  // one is short of rows.
  typedef struct packed {
    logic [OffsetBits-1:0] resume_bytes;
    // The code that follows, up to and including its `Run` or `End`.
    logic [OffsetBits-1:0] resume;
    // Sets the controller's drive mode. Data-driven, it sends each part's source to the cores,
    // whose `Compute`s read their local memory. Otherwise it sends them addresses in the shared
    // memory, if there is one.
    logic                  data_driven;
    logic [StageBits-1:0]  last;
  } run_t;
  localparam int unsigned RunWidth = 62;

  // The part of a layer that a stage's code is moved to.
  typedef struct packed {
    logic [OffsetBits-1:0] dest;
    logic [OffsetBits-1:0] side;
    logic [OffsetBits-1:0] source;  // Offsets from the first part's addresses.
    logic [CountBits+1:0]  y;       // Input rows from the first part.
    logic [CountBits-1:0]  rows;    // Its output rows.
  } part_t;
  localparam int unsigned PartWidth = 116;

  // The start of every instruction.
  typedef struct packed {
    logic                        ends_part;  // It is the last one there.
    // The instruction belongs to a stage's code, and is moved to the current part.
    logic                        in_part;
    // How many of the `Compute` and `Transfer` instructions just before this one may be unfinished
    // when it starts. All earlier ones have finished.
    logic [$clog2(NoWait+1)-1:0] overlap;
    opcode_e                     opcode;
  } header_t;
  localparam int unsigned HeaderWidth = 14;

  // The first instruction. Its layout is the same in every build.
  typedef struct packed {
    // No read is asked for while more beats than this are due. It suits the latency of the memory.
    logic [ReadAheadBits-1:0] read_ahead;
    // Bytes of code after the first block, up to and including the first `Run` or `End`.
    logic [OffsetBits-1:0]    more_bytes;
    logic [31:0]              fingerprint;
  } begin_t;
  localparam int unsigned BeginWidth = 69;

  // The unit that runs a transfer. Each runs its own in order.
  typedef enum logic [1:0] {
    // One row from external memory to `Weights` or `Channels`. It runs ahead as far as those have
    // room.
    CarrierWeightLoader = 2'd0,
    CarrierDataLoader   = 2'd1,  // External memory to `Local`, `Shared` or `Table`.
    // The controller's mover: `Shared` to `Local` (not over the ring), `Shared` or external memory.
    CarrierController   = 2'd2,
    // A core's mover: its `Local` or `Shared` to any core's `Local` (over the ring), `Shared`, its
    // own `Weights` or external memory.
    CarrierCore         = 2'd3
  } carrier_e;

  // Which of a stage's moving offsets is added to an address in the stage's code.
  typedef enum logic [1:0] {
    FollowFixed  = 2'd0,  // None.
    FollowSource = 2'd1,  // That of the stage's first input.
    FollowSide   = 2'd2   // That of its second input.
  } follow_e;

  // Copies `rows` rows of `row_bytes` bytes, each at least 1, at any alignment.
  typedef struct packed {
    matrix_format_t         matrix;       // For a core's mover, in place of padded rows.
    // For the weight loader. A mover's rows are padded: see `weight_row_bytes`.
    row_format_t            format;
    // For the weight loader: the transfer ignores `overlap`, and retires without waiting for its
    // bytes. A `Compute` waits for its rows in any case.
    logic                   prefetch;
    logic                   follow_rows;  // In a part, `rows` becomes the part's own count.
    logic                   follow_dest;
    logic [AddressBits-1:0] source_wrap;
    // In a part, a moved `source` that reaches this has `source_wrap` taken off, once for all rows.
    logic [AddressBits-1:0] source_end;
    follow_e                follow_source;
    // For `Weights` and `Channels`: `row_bytes`, or the count of weight rows if their length
    // varies.
    logic [OffsetBits-1:0]  dest_step;
    // For `Weights` and `Channels`, which take whole buffer rows in order: 0.
    logic [OffsetBits-1:0]  dest;
    logic [OffsetBits-1:0]  source_step;
    logic [OffsetBits-1:0]  source;
    logic [LengthBits-1:0]  row_bytes;
    logic [CountBits-1:0]   rows;
    space_e                 to;
    space_e                 from;
    logic [Cores-1:0]       cores;        // The cores that any other carrier writes to, a bit each.
    logic [CoreBits-1:0]    to_core;      // The core that such a mover writes `Local` of.
    logic [CoreBits-1:0]    core;         // The core whose mover runs it, if the carrier is `Core`.
    carrier_e               carrier;
  } transfer_t;
  localparam int unsigned TransferWidth = 219;

  // What the depth-first sequencer does.
  typedef enum logic [2:0] {
    SearchIdle    = 3'd0,  // No group runs.
    SearchLook    = 3'd1,  // Asks for a stage's progress.
    SearchWait    = 3'd2,  // Waits for it.
    SearchDecide  = 3'd3,  // Steps to that stage, or stays at the current one.
    SearchAdvance = 3'd4,  // Runs the current stage's next part.
    SearchResume  = 3'd5   // Fetches the code after the group.
  } search_e;

  // What a stage's next part needs of an earlier stage.
  typedef struct packed {
    logic signed [CountBits+1:0] rows;
    logic [StageBits-1:0]        producer;
    logic                        present;
  } demand_t;
  localparam int unsigned DemandWidth = 23;

  // All that the search for the next part reads of a stage.
  typedef struct packed {
    demand_t              second;
    demand_t              first;
    logic                 finished;
    logic [CountBits-1:0] made;      // Output rows so far.
  } stage_progress_t;
  localparam int unsigned StageProgressWidth = 62;

  // A stage's code, and what an assertion holds its producers to.
  typedef struct packed {
    logic [CountBits-1:0]    second_slack;
    logic [CountBits-1:0]    first_slack;
    logic [PartCodeBits-1:0] bytes;
    logic [OffsetBits-1:0]   offset;
  } stage_code_t;
  localparam int unsigned StageCodeWidth = 74;

  // The words of a stage's entry, in the order in which a part goes through them.
  typedef enum logic [2:0] {
    StageWordRows     = 3'd0,  // Its rows.
    StageWordSource   = 3'd1,  // The cursor of its first input.
    StageWordSide     = 3'd2,  // That of its second.
    StageWordDest     = 3'd3,  // That of its output.
    StageWordCode     = 3'd4,  // Where its code is.
    StageWordProgress = 3'd5   // The rows that it has made and needs.
  } stage_word_e;

  // What the stage table does with a word as it moves a stage on.
  typedef enum logic [1:0] {
    WordPhaseRead  = 2'd0,  // Asks the RAM for it.
    WordPhaseCopy  = 2'd1,  // Copies it into a register.
    WordPhaseAdd   = 2'd2,  // Adds its step.
    WordPhaseWrite = 2'd3   // Wraps the sum and writes it back.
  } word_phase_e;

  // A stage's rows.
  typedef struct packed {
    logic [CountBits-1:0] rows;
    logic [CountBits-1:0] part_rows;
    logic [CountBits-1:0] y_step;
    logic [CountBits+1:0] y;          // Input rows from the first part to the next one.
  } stage_rows_t;
  localparam int unsigned StageRowsWidth = 62;

  // One of a stage's moving offsets.
  typedef struct packed {
    logic [AddressBits-1:0] wrap;
    logic [OffsetBits-1:0]  step;
    logic [OffsetBits-1:0]  offset;
  } stage_cursor_t;
  localparam int unsigned StageCursorWidth = 73;

  // Which stage the sequencer looks at.
  typedef enum logic [1:0] {
    SoughtGoal   = 2'd0,  // The last one that may be unfinished.
    SoughtFirst  = 2'd1,  // The producer of the current stage's first input.
    SoughtSecond = 2'd2   // That of its second.
  } sought_e;

  // A read of on-chip memory. The word comes two cycles after it is accepted.
  typedef struct packed {
    // So many low bytes are wanted from the next word. The shared memory may oblige.
    logic [$clog2(WordBytes)-1:0] spill;
    logic [WordAddressBits-1:0]   word;
    logic                         shared;
  } read_request_t;
  localparam int unsigned ReadRequestWidth = 18;

  // A write to on-chip memory.
  typedef struct packed {
    logic [WordBits-1:0]        data;
    logic [WordBytes-1:0]       mask;
    logic [WordAddressBits-1:0] word;
    logic                       shared;
  } write_request_t;
  localparam int unsigned WriteRequestWidth = 158;

  // The room that the weight loader's next burst needs.
  typedef struct packed {
    logic [BurstBits+5:0] bytes;     // Weights count as whole padded rows.
    logic                 channels;  // For the channel buffer, not the weight buffer.
  } ask_t;
  localparam int unsigned AskWidth = 17;

  // Bytes of one AXI beat that lie within one granule of their destination.
  typedef struct packed {
    logic [BusBits-1:0]            data;     // Each byte at its address.
    logic                          last;     // The transfer's last.
    logic [$clog2(BusBytes+1)-1:0] bytes;
    logic [AddressBits-1:0]        address;
    row_format_t                   format;
    logic [Cores-1:0]              cores;
    space_e                        to;
  } piece_t;
  localparam int unsigned PieceWidth = 295;

  // What a mover sends in a cycle: bytes within one word of their destination.
  typedef struct packed {
    logic [WordBits-1:0]            data;     // Each byte at its address.
    logic                           last;     // The transfer's last.
    logic [$clog2(WordBytes+1)-1:0] bytes;
    logic [AxiAddressBits-1:0]      address;
    matrix_format_t                 matrix;
    logic [Cores-1:0]               cores;
    logic [CoreBits-1:0]            to_core;
    space_e                         to;
  } flit_t;
  localparam int unsigned FlitWidth = 187;

  // A transfer as the weight loader queues it.
  typedef struct packed {
    logic [WeightRowBits:0]    rows;      // Its weight rows, if their length varies.
    logic [LengthBits-1:0]     bytes;
    logic [AxiAddressBits-1:0] source;
    row_format_t               format;
    logic [Cores-1:0]          cores;
    logic                      channels;  // For the channel buffer, not the weight buffer.
    space_e                    from;
    logic                      prefetch;  // It ignores its turn, and its end is not reported.
    logic [TurnBits-1:0]       turn;
  } weight_load_t;
  localparam int unsigned WeightLoadWidth = 84;

  // A transfer as it is queued. One end is always on the chip, where addresses are short.
  typedef struct packed {
    logic [OffsetBits-1:0]     other_step;
    logic [AxiAddressBits-1:0] other;         // The other end.
    logic [AddressBits-1:0]    on_chip_step;
    logic [AddressBits-1:0]    on_chip;       // A mover's source, or a loader's destination.
    logic [LengthBits-1:0]     row_bytes;
    logic [CountBits-1:0]      rows;
    matrix_format_t            matrix;
    logic [Cores-1:0]          cores;
    logic [CoreBits-1:0]       to_core;
    space_e                    to;
    space_e                    from;
    logic [TurnBits-1:0]       turn;
  } queued_transfer_t;
  localparam int unsigned QueuedTransferWidth = 160;

  // AxID of every access.
  localparam logic [AxiIdBits-1:0] AxiId = 1'b0;

  // AxPROT of every access.
  localparam logic [2:0] AxiProt = 3'h2;

  // ARCACHE.
  localparam logic [3:0] AxiReadCache = 4'h3;

  // A read whose beats are due, and where its bytes go.
  typedef struct packed {
    logic                      last;        // The transfer's last.
    logic [BurstBits-1:0]      bytes;
    logic [AddressBits-1:0]    dest;
    logic [BeatOffsetBits-1:0] first_byte;  // Its place in the first beat.
    row_format_t               format;
    logic [Cores-1:0]          cores;
    space_e                    to;
  } open_burst_t;
  localparam int unsigned OpenBurstWidth = 48;

  // A flit whose bytes are still to be read.
  typedef struct packed {
    logic                           last;
    logic [$clog2(WordBytes+1)-1:0] bytes;
    logic [AxiAddressBits-1:0]      address;
  } planned_flit_t;
  localparam int unsigned PlannedFlitWidth = 38;

  // A mover's read, and what it is for.
  typedef struct packed {
    // From a byte's place in its source word to that in its destination.
    logic [$clog2(WordBytes)-1:0] shift;
    planned_flit_t                planned;
    read_request_t                request;
  } flit_read_t;
  localparam int unsigned FlitReadWidth = 60;

  // A write on its way to several memories.
  typedef struct packed {
    logic           last;     // The transfer's last.
    logic           moved;    // It is the mover's, not the loader's.
    logic [Cores:0] targets;  // The cores, and last the shared memory.
    write_request_t write;
  } multicast_t;
  localparam int unsigned MulticastWidth = 165;

  // A beat of a write burst.
  typedef struct packed {
    logic                last;
    logic [BusBytes-1:0] strobes;
    logic [BusBits-1:0]  data;
  } write_beat_t;
  localparam int unsigned WriteBeatWidth = 289;

  // Where a write burst goes.
  typedef struct packed {
    logic [AxiPortAddressBits-BeatOffsetBits-1:0] first_beat;  // Its address in beats.
    logic [WriteLengthBits-1:0]                   more_beats;
  } write_address_t;
  localparam int unsigned WriteAddressWidth = 29;

  // AWCACHE. Unless bit 0 is set, memory itself answers, so the interrupt cannot overtake the data.
  localparam logic [3:0] AxiWriteCache = 4'h2;

  // A flit on the ring.
  typedef struct packed {
    logic [WordBits-1:0]            data;
    // The transfer's last; its arrival is reported to the sender.
    logic                           last;
    logic [$clog2(WordBytes+1)-1:0] bytes;
    logic [AddressBits-1:0]         address;
    logic [CoreBits-1:0]            from_core;
    logic [CoreBits-1:0]            to_core;
  } packet_t;
  localparam int unsigned PacketWidth = 155;

  // A write on its way to a core's memories.
  typedef struct packed {
    logic                   is_result;  // It is the engine's.
    logic [PortReaders-1:0] closes;     // It ends an instruction of the engine or of the mover.
    write_request_t         request;
  } held_write_t;
  localparam int unsigned HeldWriteWidth = 161;

  // Where finished bytes go.
  typedef struct packed {
    logic                           last;     // The instruction's last.
    logic [$clog2(WordBytes+1)-1:0] bytes;
    logic [AddressBits-1:0]         address;
    logic                           shared;
  } result_t;
  localparam int unsigned ResultWidth = 24;

  // Counts of rows in the weight buffer and the channel buffer.
  typedef struct packed {
    logic [ChannelRowBits:0] channels;
    logic [WeightRowBits:0]  weights;
  } rows_t;
  localparam int unsigned RowsWidth = 14;

  // The weights and channel constants that the next instruction may use.
  typedef struct packed {
    logic [ChannelRowBits-1:0] channel_head;
    logic [WeightRowBits-1:0]  weight_head;   // The first of them.
    // Rows that have arrived and that no earlier instruction releases.
    rows_t                     level;
  } stock_t;
  localparam int unsigned StockWidth = 26;

  // A `Channel` in half of `CHANNEL_BYTES`.
  typedef struct packed {
    logic signed [ExponentBits-1:0]   exponent;
    logic [MultiplierBits-1:0]        multiplier;
    logic signed [NarrowBiasBits-1:0] bias;
  } narrow_channel_t;
  localparam int unsigned NarrowChannelWidth = 64;

  // One block of outputs and its window.
  typedef struct packed {
    logic                        last;          // The instruction's last.
    logic                        ends_block;
    logic                        last_column;
    logic                        first_column;
    logic [AddressBits-1:0]      dest;
    logic [AddressBits-1:0]      side;
    logic [$clog2(Lanes+1)-1:0]  lanes;
    logic [ChannelRowBits-1:0]   channel_row;
    logic [WeightRowBits-1:0]    weight_row;
    logic [AddressBits-1:0]      source;        // The address of row y.
    logic signed [CountBits+1:0] y;
    logic signed [AddressBits:0] x;             // The first byte that is read, within its row.
  } position_t;
  localparam int unsigned PositionWidth = 107;

  // Which queue a beat goes to.
  typedef enum logic [1:0] {
    FeedOperands = 2'd0,  // Activations of a convolution, for the compactors.
    FeedTaps     = 2'd1,  // One tap of a lanewise window.
    FeedSide     = 2'd2,  // Partial sums or second operands, for the drain.
    FeedRow      = 2'd3   // Values or constants, for the row unit.
  } feed_e;

  // A run of products that the PECs share and finish together.
  typedef struct packed {
    // It adds nothing, and loads the indices that lie in as many rows below its row as it has taps.
    logic                     loads_indices;
    // Its weights are 2:4, so each PEC gets a whole group in a beat. Its row is its block's first.
    logic                     grouped;
    logic                     last;           // The task completes a sum.
    logic [TaskTapBits-1:0]   spent;          // Lanewise: entries that leave the queue afterwards.
    // Lanewise: entries of the window queue that the task multiplies.
    logic [TaskTapBits-1:0]   taps;
    logic [WeightRowBits-1:0] row;            // The first weight row.
    // The largest weight. A byte above it stands for a negative one.
    logic [7:0]               top_weight;
    logic [7:0]               zero;           // The activation that counts as zero.
    operands_e                operands;
    operator_e                op;
  } task_t;
  localparam int unsigned TaskWidth = 42;

  // What one read of the scan is for.
  typedef struct packed {
    // Complete in that beat; before it, only op, operands, zero and the flags of 2:4 weights hold.
    task_t                          work;
    logic                           close;  // The beat is the last of its task.
    logic [WeightRowBits-1:0]       row;    // The weight row of each PEC's first byte.
    logic [$clog2(WordBytes+1)-1:0] bytes;  // How many bytes the beat has.
    feed_e                          feed;
  } beat_t;
  localparam int unsigned BeatWidth = 58;

  // What becomes of a beat's bytes.
  typedef struct packed {
    beat_t                          beat;
    // How many PECs earlier each byte is dealt than in a window's first beat.
    logic [$clog2(Pecs)-1:0]        rotation;
    logic [$clog2(WordBytes+1)-1:0] high;      // So are those from this one on.
    logic [$clog2(WordBytes+1)-1:0] low;       // Bytes before this one are padding.
  } purpose_t;
  localparam int unsigned PurposeWidth = 70;

  // A read of one beat, at any alignment.
  typedef struct packed {
    purpose_t               purpose;
    logic                   blank;    // All its bytes are padding, so no memory is read.
    logic [AddressBits-1:0] address;
    logic                   shared;
  } scan_t;
  localparam int unsigned ScanWidth = 89;

  // How the drain finishes all the sums of one instruction.
  typedef struct packed {
    rows_t                   spent;       // Rows that are released at the end.
    finish_t                 finish;
    logic [SideTermBits-1:0] side_terms;
    side_e                   side;
    logic                    raw;
    logic                    shared;
  } drain_settings_t;
  localparam int unsigned DrainSettingsWidth = 249;

  // Where one block of sums goes.
  typedef struct packed {
    logic                       last;         // The instruction's last.
    logic [ChannelRowBits-1:0]  channel_row;
    logic [$clog2(Lanes+1)-1:0] lanes;
    logic [AddressBits-1:0]     dest;
  } target_t;
  localparam int unsigned TargetWidth = 27;

  // What one word of a beat is for.
  typedef struct packed {
    purpose_t                     purpose;
    logic                         complete;  // The beat needs no further word.
    logic                         second;    // The beat crosses into this word.
    logic [$clog2(WordBytes)-1:0] offset;    // Where the beat starts in its first word.
  } beat_word_t;
  localparam int unsigned BeatWordWidth = 76;

  // A task that waits for its period to be agreed.
  typedef struct packed {
    logic [Pecs*OperandCountBits-1:0] counts;  // Each PEC's count of operands.
    task_t                            work;
  } counted_task_t;
  localparam int unsigned CountedTaskWidth = 66;

  // An activation that is to be multiplied.
  typedef struct packed {
    logic [WeightRowBits-1:0] row;    // The row of its weights.
    logic [7:0]               value;
  } operand_t;
  localparam int unsigned OperandWidth = 16;

  // One sum for each requantiser.
  typedef struct packed {
    finish_t                            finish;
    logic                               closes;    // The instruction's last step.
    logic                               last;      // The block's last step.
    logic                               raw;
    logic [StepLanes*8-1:0]             operands;  // Second operands of an element-wise operator.
    logic [StepLanes*LaneTotalBits-1:0] sums;
  } step_t;
  localparam int unsigned StepWidth = 389;

  // What a fused step needs for its second way through the requantisers.
  typedef struct packed {
    logic                            closes;    // The instruction's last step.
    logic                            tag;
    logic [StepLanes*OutputBits-1:0] operands;
  } fused_step_t;
  localparam int unsigned FusedStepWidth = 34;

  // How the requantisers turn a step's products into bytes.
  typedef struct packed {
    logic                         tag;       // Comes out with the bytes.
    logic                         as_uint8;
    rounding_e                    rounding;
    logic                         lookup;
    logic signed [OutputBits-1:0] max;
    logic signed [OutputBits-1:0] min;
    logic signed [OutputBits-1:0] zero;
  } ending_t;
  localparam int unsigned EndingWidth = 29;

  // What a requantiser multiplies by.
  typedef struct packed {
    logic signed [ExponentBits-1:0] exponent;
    logic [MultiplierBits-1:0]      multiplier;
  } scale_t;
  localparam int unsigned ScaleWidth = 40;

  // What the scaler does with one pass of an element-wise operator.
  typedef struct packed {
    ending_t                        ending;
    logic signed [ExponentBits-1:0] bias_exponent;
    // With its exponent, the scale of the lanes that ask for it.
    logic signed [SumBits-1:0]      bias;
    scale_t                         scale;
    logic                           gives;          // Its product becomes a byte.
    // Multiplies it by itself, and then scales that.
    logic                           squares;
    // The pass before had the low bits of the multiplier.
    logic                           lengthens;
    logic                           accumulates;    // Adds it to the total of the pass before.
  } term_use_t;
  localparam int unsigned TermUseWidth = 111;

  // What the combiner's lanes do with one pass.
  typedef struct packed {
    logic                     by_bias;     // The scaler multiplies it by the bias.
    logic                     rounds;      // It is rounded to float32.
    logic                     starts;      // The bias is added to it.
    logic                     floats;      // The term keeps its fraction.
    logic                     squares;     // The same, with less headroom.
    logic                     adds;        // It rounds twice, and adds half of the other input.
    logic                     slopes;      // So it is where the first is negative.
    logic                     multiplies;  // The other input is its scale.
    logic                     negated;     // The input that is scaled is subtracted.
    logic [TermShiftBits-1:0] shift;
  } lane_op_t;
  localparam int unsigned LaneOpWidth = 14;

  // The wide unit's constants for a layer.
  typedef struct packed {
    logic [TermShiftBits-1:0]   shift;        // How far the first term of a sum is shifted right.
    logic signed [WideBits-1:0] second_zero;
    // The zero points of an element-wise operator's inputs.
    logic signed [WideBits-1:0] first_zero;
    logic signed [WideBits-1:0] max;
    logic signed [WideBits-1:0] min;
    logic signed [WideBits-1:0] zero;
  } wide_constants_t;
  localparam int unsigned WideConstantsWidth = 85;

  // What travels beside a value.
  typedef struct packed {
    logic ends;   // The value is the last of its result.
    logic gives;  // It is the value's last pass.
    logic valid;
  } wide_pass_t;
  localparam int unsigned WidePassWidth = 3;

  // What all rows of an instruction have in common.
  typedef struct packed {
    logic [AddressBits-1:0]   constants;
    logic                     constants_shared;
    logic                     dest_shared;
    logic                     source_shared;
    logic signed [7:0]        zero;              // The output's zero point.
    logic [RowLengthBits-1:0] length;
    logic                     rounds_terms;      // The exponentials are added up as in TFLite.
    logic                     softmax;           // Else they are normalised.
  } row_settings_t;
  localparam int unsigned RowSettingsWidth = 43;

  // Where one row is, and where its outputs go.
  typedef struct packed {
    logic                   last;    // The instruction's last.
    logic [AddressBits-1:0] dest;
    logic [AddressBits-1:0] source;
  } row_t;
  localparam int unsigned RowWidth = 35;

  // A read of the row unit, at any alignment.
  typedef struct packed {
    logic [$clog2(RowReadBytes+1)-1:0] bytes;
    logic [AddressBits-1:0]            address;
    logic                              shared;
  } row_read_t;
  localparam int unsigned RowReadWidth = 22;

  // What a read of the row unit brings.
  typedef enum logic [1:0] {
    ReadUsePeak   = 2'd0,  // A chunk of the row, in the pass that finds its largest value.
    ReadUseChunk  = 2'd1,  // A chunk in a later pass.
    ReadUseValue  = 2'd2,  // A value's constants.
    ReadUseHeader = 2'd3   // The header of the constants, after the last term.
  } read_use_e;

  // What such a read is for.
  typedef struct packed {
    // How far the value lies below the row's largest; 0 once a softmax has used that as an address.
    logic [7:0] distance;
    logic       last;      // It ends one.
    logic       first;     // It starts a pass.
    logic       outputs;   // It belongs to the last pass.
    read_use_e  usage;
  } row_tag_t;
  localparam int unsigned RowTagWidth = 13;

  // A read and its tag.
  typedef struct packed {
    row_tag_t  tag;
    row_read_t read;
  } tagged_read_t;
  localparam int unsigned TaggedReadWidth = 35;

  // How far the row unit's fetcher is with a row.
  typedef enum logic [2:0] {
    RowPassPeak     = 3'd0,  // It reads the row for its largest value.
    RowPassTerms    = 3'd1,  // For its total.
    RowPassOutputs  = 3'd2,  // For its outputs.
    RowPassDraining = 3'd3,  // It waits for the instruction's last results.
    RowPassLeaving  = 3'd4   // It takes the row.
  } row_pass_e;

  // Some values of a row.
  typedef struct packed {
    logic [7:0]              largest;  // Of the whole row.
    logic [8*ChunkBytes-1:0] values;
  } row_chunk_t;
  localparam int unsigned RowChunkWidth = 72;

  // What the row unit's lookup asks for next.
  typedef enum logic [1:0] {
    LookupPhaseTerms   = 2'd0,  // The constants of each term.
    LookupPhaseHeader  = 2'd1,  // The header.
    LookupPhaseWaiting = 2'd2,  // Nothing, until the solver is done.
    LookupPhaseOutputs = 2'd3   // The constants of each output.
  } lookup_phase_e;

  // A read of constants whose address is still to be made.
  typedef struct packed {
    logic [RowLengthBits-1:0] channel;
    row_tag_t                 tag;
  } row_entry_t;
  localparam int unsigned RowEntryWidth = 26;

  // A value's constants, or the header.
  typedef struct packed {
    // Its term of the total, or in the last pass its distance times the gain.
    logic [GuardedBits-1:0]    value;
    logic [8*RowReadBytes-1:0] word;
    row_tag_t                  tag;
  } row_term_t;
  localparam int unsigned RowTermWidth = 113;

  // What the row unit's solver does next. From `AddSquares` on, but for the two that say so, it
  // waits for a product.
  typedef enum logic [3:0] {
    SolverStepStreaming  = 4'd0,  // It adds up terms, or makes outputs.
    SolverStepSquareSum  = 4'd1,  // It squares the sum of the distances.
    SolverStepAddSquares = 4'd2,  // It adds the length times the sum of their squares to epsilon.
    SolverStepTakeSquare = 4'd3,  // It takes the squared sum off that.
    SolverStepNormalise  = 4'd4,  // It shifts the total left, at once.
    SolverStepGuess      = 4'd5,  // It starts a linear guess, at once.
    // It updates the estimate, and multiplies that by the total or, in the end, by the gain.
    SolverStepRefine     = 4'd6,
    SolverStepSquare     = 4'd7,  // For a root, it multiplies by the estimate again.
    SolverStepCorrect    = 4'd8,  // It multiplies the estimate by its error.
    SolverStepGain       = 4'd9,  // It stores the gain.
    SolverStepCentre     = 4'd10  // It stores the centre.
  } solver_step_e;

  // What a normalisation's row total starts from.
  typedef struct packed {
    // In squared input steps, times the square of the row's length.
    logic [RowTotalBits-2:0] epsilon;
  } norm_header_t;
  localparam int unsigned NormHeaderWidth = 61;

  // A probability of 1 is `factor * 2^(UNIT_SHIFT - shift - UNIT_POINT)` output steps.
  typedef struct packed {
    logic [RowShiftBits-1:0] shift;
    logic [31:0]             factor;
  } softmax_header_t;
  localparam int unsigned SoftmaxHeaderWidth = 37;

  // One channel of a normalisation, in output steps.
  typedef struct packed {
    logic signed [RowOffsetBits-1:0] offset;
    logic signed [31:0]              gain;
  } norm_channel_t;
  localparam int unsigned NormChannelWidth = 60;

  // verilator lint_on UNUSEDPARAM

endpackage

// The asynchronous reset also switches the assertions off, which Verilator takes for a second,
// synchronous use.
`ifdef VERILATOR
`verilator_config
lint_off -rule SYNCASYNCNET -file "*pecring_*.sv"
`verilog
`endif
