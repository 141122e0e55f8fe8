// SPDX-License-Identifier: Apache-2.0

// A processing-element cluster, for all lanes. It packs its share of a task's non-zero activations,
// offers ceil(count / Multipliers) as its period, and then spends exactly the sync period on the
// task, computing zeros once its own operands run out.
module pecring_pec #(
  localparam int unsigned BlockBytesBits   = pecring_pkg::BlockBytesBits,
  localparam int unsigned CycleSumBits     = pecring_pkg::CycleSumBits,
  localparam int unsigned IndexRowBits     = pecring_pkg::IndexRowBits,
  localparam int unsigned Lanes            = pecring_pkg::Lanes,
  localparam int unsigned Multipliers      = pecring_pkg::Multipliers,
  localparam int unsigned OperandCountBits = pecring_pkg::OperandCountBits,
  localparam int unsigned PeriodBits       = pecring_pkg::PeriodBits,
  localparam int unsigned Slots            = pecring_pkg::Slots,
  localparam int unsigned WeightRowBits    = pecring_pkg::WeightRowBits,
  localparam int unsigned SyncPeriodDepth  = 12
) (
  input  logic                                  clk_i,
  input  logic                                  rst_ni,

  // This PEC's share of each beat, and its count of operands in the task so far
  input  logic                                  beat_valid_i,
  input  pecring_pkg::beat_t                    beat_i,
  input  logic [Slots*8-1:0]                    bytes_i,
  output logic [OperandCountBits-1:0]           count_o,
  output logic                                  room_o,

  // Towards the head: the largest period so far
  input  logic                                  up_valid_i,
  input  logic [PeriodBits-1:0]                 up_period_i,
  output logic                                  up_valid_o,
  output logic [PeriodBits-1:0]                 up_period_o,

  // Back towards the tail: the sync period
  input  logic                                  down_valid_i,
  input  logic [PeriodBits-1:0]                 down_period_i,
  output logic                                  down_valid_o,
  output logic [PeriodBits-1:0]                 down_period_o,
  input  logic                                  skips_chain_i,

  // Stage A: the oldest task. It runs when every PEC has its sync period.
  input  pecring_pkg::task_t                    work_i,
  input  logic [OperandCountBits-1:0]           count_i,
  output logic                                  agreed_o,
  output logic                                  ending_o,
  output logic [Multipliers-1:0]                live_o,

  // Stage A spends a cycle; A to C move; D to F move
  input  logic                                  run_i,
  input  logic                                  step_i,
  input  logic                                  advance_i,

  // Lanewise taps: valid and rows in stage C, bytes in stage D
  input  logic [Multipliers-1:0]                tap_valid_i,
  input  logic [Multipliers*WeightRowBits-1:0]  tap_rows_i,
  input  logic [Multipliers*BlockBytesBits-1:0] tap_bytes_i,

  // Of 16-bit values, this PEC is dealt the low bytes
  input  logic                                  takes_low_bytes_i,

  // Weight writes
  input  logic                                  fill_valid_i,
  input  logic [WeightRowBits-1:0]              fill_row_i,
  input  logic [15:0]                           fill_mask_i,
  input  logic [BlockBytesBits-1:0]             fill_data_i,
  output logic                                  conflict_o,

  // To its bank of the window queue
  output logic [IndexRowBits-1:0]               index_read_row_o,
  output logic                                  index_write_o,
  output logic [IndexRowBits-1:0]               index_write_row_o,
  output logic [BlockBytesBits-1:0]             index_data_o,

  // Stage F: each lane's sum of one cycle's products, and whether the sync period is reached
  output logic                                  valid_o,
  output logic                                  done_o,
  output logic [Lanes*CycleSumBits-1:0]         sums_o
);

  localparam int unsigned ActivationBits   = pecring_pkg::ActivationBits;
  localparam int unsigned OperandWidth     = pecring_pkg::OperandWidth;
  localparam int unsigned WindowBanks      = pecring_pkg::WindowBanks;
  localparam int unsigned SyncPeriodDepthW = $clog2(SyncPeriodDepth+1);

  /////////////
  // Packing //
  /////////////

  logic [Slots-1:0]              write;
  logic [Slots-1:0]              ahead;
  logic [Slots*OperandWidth-1:0] entries;
  logic [1:0]                    filled;
  logic [15:0]                   later_values;

  pecring_compactor u_compactor (
    .clk_i,
    .rst_ni,
    .valid_i  (beat_valid_i && beat_i.feed == pecring_pkg::FeedOperands),
    .bytes_i,
    .row_i    (beat_i.row),
    .count_o,
    .write_o  (write),
    .ahead_o  (ahead),
    .entries_o(entries),
    .filled_o (filled),
    .zero_i   ((takes_low_bytes_i && beat_i.work.operands != pecring_pkg::OperandsBytes) ? '0 :
               beat_i.work.zero),
    .close_i  (beat_i.close),
    .grouped_i(beat_i.work.grouped),
    .aligns_i (beat_i.work.loads_indices)
  );

  logic [Multipliers*OperandWidth-1:0] operands;

  pecring_operand_queue u_operand_queue (
    .clk_i,
    .rst_ni,
    .write_i       (write),
    .ahead_i       (ahead),
    .entries_i     (entries),
    .filled_i      (filled),
    .room_o,
    .read_i        (live_o),
    .operands_o    (operands),
    .grouped_i     (work_i.grouped),
    .later_values_o(later_values)
  );

  ////////////////////////////
  // Agreeing on the period //
  ////////////////////////////

  logic                  close;
  logic [PeriodBits-1:0] own_period;
  assign close      = beat_valid_i && beat_i.close;
  assign own_period = (beat_i.work.op == pecring_pkg::OperatorConvolve) ?
                      (beat_i.work.loads_indices ? PeriodBits'(beat_i.work.taps) + 6'd2 : count_o) :
                      6'(6'(beat_i.work.taps) + 6'(WindowBanks-1)) / {6'(WindowBanks)};

  pecring_period_link u_period_link (
    .clk_i,
    .rst_ni,
    .own_valid_i (close && !skips_chain_i),
    .own_period_i(own_period),
    .up_valid_i,
    .up_period_i,
    .up_valid_o,
    .up_period_o,
    .down_valid_i,
    .down_period_i,
    .down_valid_o,
    .down_period_o
  );

  // It cannot overflow: the array's task queue is as deep and holds each task for longer.
  logic                        sync_period_valid;
  logic                        sync_period_ready;
  logic [PeriodBits-1:0]       sync_period_data;
  logic [SyncPeriodDepthW-1:0] sync_period_spare;

  pecring_fifo #(
    .Width(PeriodBits),
    .Depth(SyncPeriodDepth)
  ) u_sync_period_queue (
    .clk_i,
    .rst_ni,
    .push_i     (down_valid_i || (close && skips_chain_i)),
    .data_i     (down_valid_i ? down_period_i :
                 6'(6'(beat_i.work.taps) + 6'(WindowBanks-1)) / {6'(WindowBanks)}),
    .spare_o    (sync_period_spare),
    .pop_valid_o(sync_period_valid),
    .pop_ready_i(sync_period_ready),
    .pop_data_o (sync_period_data)
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      sync_period_queue_fills: cover (sync_period_valid && (sync_period_spare >> 1) == '0);
    end
  end
`endif

  /////////////////////
  // Stage A: pacing //
  /////////////////////

  logic [PeriodBits-1:0] cycle_d, cycle_q;
  logic [6:0]            used;
  assign agreed_o          = sync_period_valid;
  assign ending_o          = cycle_q + 1'b1 == sync_period_data;
  assign sync_period_ready = run_i && ending_o;
  assign cycle_d           = run_i ? (ending_o ? '0 : cycle_q + 1'b1) : cycle_q;
  assign used              = 7'(cycle_q) * 7'(Multipliers);

  for (genvar j = 0; j < Multipliers; j++) begin : gen_live
    assign live_o[j] = run_i && 7'(used + 7'(j)) < 7'(count_i);
  end

  logic reads_indices;
  assign reads_indices = work_i.loads_indices && cycle_q < 6'(work_i.taps);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      cycle_q <= '0;
    end else begin
      cycle_q <= cycle_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      period_covers_operands:
          assert (!(run_i && ending_o) || 7'(used + 7'(Multipliers)) >= 7'(count_i));
      every_multiplier_has_an_operand: cover (&live_o);
      task_without_operands:
          cover (run_i && work_i.op == pecring_pkg::OperatorConvolve && 7'(count_i) == '0);
      later_periods_wait_in_the_queue: cover (run_i && sync_period_spare < SyncPeriodDepthW'(11));
      pads_with_zeros: cover (run_i && work_i.op == pecring_pkg::OperatorConvolve && live_o == '0);
    end
  end
`endif

  ///////////////////////
  // Stage B: operands //
  ///////////////////////

  logic                                  valid_b_q;
  logic                                  done_b_q;
  logic [Multipliers-1:0]                live_b_q;
  logic [7:0]                            zero_b_q;
  logic [WeightRowBits-1:0]              row_b_q;
  logic                                  is_unsigned_b_q;
  logic [Multipliers-1:0]                has_row_b_q;
  logic [Multipliers*ActivationBits-1:0] values;
  logic [Multipliers*WeightRowBits-1:0]  rows;

  for (genvar j = 0; j < Multipliers; j++) begin : gen_operand
    pecring_pkg::operand_t picked;
    assign picked = operands[j*OperandWidth +: OperandWidth];

    // An idle multiplier takes zero times a weight that is sure to be loaded.
    assign values[j*ActivationBits +: ActivationBits] =
        live_b_q[j] ?
        $unsigned($signed({picked.value[7] && !is_unsigned_b_q, picked.value}) -
                  ActivationBits'($signed(zero_b_q))) : '0;
    assign rows[j*WeightRowBits +: WeightRowBits]     = has_row_b_q[j] ? picked.row : row_b_q;
  end

  logic                        grouped_b_q;
  logic                        write_valid_b_q;
  logic [IndexRowBits-1:0]     index_row_b_q;
  logic [IndexRowBits+1:0]     place_in_block;
  logic [Multipliers-1:0]      chooses;
  logic [ActivationBits*2-1:0] later;

  assign place_in_block = rows[IndexRowBits+1:0] - row_b_q[IndexRowBits+1:0];
  assign chooses        = live_b_q & grouped_b_q;

  for (genvar j = 0; j < 2; j++) begin : gen_later
    assign later[j*ActivationBits +: ActivationBits] =
        ActivationBits'($signed(later_values[j*8 +: 8])) - ActivationBits'($signed(zero_b_q));
  end

  logic                        write_valid_c_q;
  logic [IndexRowBits-1:0]     index_row_c_q;
  logic [3:0]                  field_c_q;
  logic [ActivationBits*2-1:0] later_c_q;
  logic [IndexRowBits-1:0]     index_row_d_q;
  logic [3:0]                  field_d_q;
  logic [ActivationBits*2-1:0] later_d_q;
  logic                        write_valid_d_q;
  logic                        write_valid_e_q;
  logic [IndexRowBits-1:0]     index_row_e_q;

  assign index_read_row_o  = index_row_c_q;
  assign index_write_o     = write_valid_e_q;
  assign index_write_row_o = index_row_e_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_b_q       <= 1'b0;
      write_valid_b_q <= 1'b0;
      write_valid_c_q <= 1'b0;
      write_valid_d_q <= 1'b0;
      write_valid_e_q <= 1'b0;
    end else begin
      if (step_i) begin
        valid_b_q       <= run_i;
        write_valid_b_q <= run_i && reads_indices;
        write_valid_c_q <= write_valid_b_q;
      end
      if (advance_i) begin
        write_valid_d_q <= write_valid_c_q && step_i;
        write_valid_e_q <= write_valid_d_q;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      done_b_q        <= ending_o;
      live_b_q        <= live_o;
      zero_b_q        <= (takes_low_bytes_i && work_i.operands != pecring_pkg::OperandsBytes) ? '0 :
                         work_i.zero;
      row_b_q         <= reads_indices ? work_i.row + ~(WeightRowBits'(cycle_q)) : work_i.row;
      is_unsigned_b_q <= takes_low_bytes_i && work_i.operands != pecring_pkg::OperandsBytes;
      has_row_b_q     <= live_o & !work_i.loads_indices;
      grouped_b_q     <= work_i.grouped;
      index_row_b_q   <= cycle_q[IndexRowBits-1:0];
      index_row_c_q   <= chooses ? place_in_block[2 +: IndexRowBits] : index_row_b_q;
      field_c_q       <= chooses ? 4'd1 << place_in_block[1:0] : '0;
      index_row_d_q   <= index_row_c_q;
      field_d_q       <= field_c_q;
    end
    if (step_i && chooses) begin
      later_c_q <= later;
    end
    if (step_i && (|field_c_q)) begin
      later_d_q <= later_c_q;
    end
    if (advance_i) begin
      index_row_e_q <= index_row_d_q;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      picks_from_a_group: cover (chooses);
    end
  end
`endif

  //////////////////////
  // Stage C: weights //
  //////////////////////

  logic                                  valid_c_q;
  logic                                  done_c_q;
  logic [Multipliers*ActivationBits-1:0] values_c_q;
  logic [Multipliers*WeightRowBits-1:0]  rows_c_q;
  logic [Multipliers*BlockBytesBits-1:0] weights;

  assign conflict_o = fill_valid_i && valid_c_q;

  // A cycle that only pads reads no weights, and leaves the multipliers as they are.
  logic wanted_b_q;
  logic wanted_c_q;
  logic works;

  assign works = step_i && valid_c_q && (wanted_c_q || (|tap_valid_i));

  for (genvar j = 0; j < Multipliers; j++) begin : gen_weights
    pecring_weight_ram u_weights (
      .clk_i,
      .rst_ni,
      .fill_valid_i,
      .fill_row_i,
      .fill_mask_i,
      .fill_data_i,
      .read_i(works),
      .row_i (tap_valid_i[j] ? tap_rows_i[j*WeightRowBits +: WeightRowBits] :
              rows_c_q[j*WeightRowBits +: WeightRowBits]),
      .word_o(weights[j*BlockBytesBits +: BlockBytesBits])
    );
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_c_q <= 1'b0;
    end else if (step_i) begin
      valid_c_q <= valid_b_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      done_c_q   <= done_b_q;
      values_c_q <= values;
      rows_c_q   <= rows;
      wanted_b_q <= (|live_o) || reads_indices;
      wanted_c_q <= wanted_b_q;
    end
  end

  ////////////////////////////////
  // Stages D to F: multipliers //
  ////////////////////////////////

  logic                                  valid_d_q;
  logic                                  operands_valid_d_q;
  logic                                  done_d_q;
  logic [Multipliers*ActivationBits-1:0] values_d_q;
  logic [Multipliers-1:0]                is_tap_d_q;
  logic                                  valid_e_q;
  logic                                  done_e_q;
  logic                                  valid_f_q;
  logic                                  done_f_q;
  logic [7:0]                            top_weight_b_q;
  logic [7:0]                            top_weight_c_q;
  logic [7:0]                            top_weight_d_q;

  pecring_lane_multipliers u_multipliers (
    .clk_i,
    .rst_ni,
    .advance_i,
    .valid_i        (operands_valid_d_q),
    .values_i       (values_d_q),
    .is_tap_i       (is_tap_d_q),
    .tap_bytes_i,
    .weights_i      (weights),
    .top_weight_i   (top_weight_d_q),
    .sums_o,
    .choice_values_i(later_d_q),
    .choice_field_i (field_d_q),
    .index_data_o
  );

  logic unused_fields;
  assign valid_o       = valid_f_q;
  assign done_o        = valid_f_q && done_f_q;
  assign unused_fields = ^{beat_i.bytes, beat_i.work.top_weight, beat_i.work.row, beat_i.work.spent,
                           beat_i.work.last, work_i.op, work_i.spent, work_i.last,
                           sync_period_spare};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_d_q          <= 1'b0;
      operands_valid_d_q <= 1'b0;
      valid_e_q          <= 1'b0;
      valid_f_q          <= 1'b0;
    end else if (advance_i) begin
      valid_d_q          <= valid_c_q && step_i;
      operands_valid_d_q <= works;
      valid_e_q          <= valid_d_q;
      valid_f_q          <= valid_e_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      done_d_q       <= done_c_q;
      values_d_q     <= values_c_q;
      is_tap_d_q     <= tap_valid_i;
      top_weight_b_q <= work_i.top_weight;
      top_weight_c_q <= top_weight_b_q;
      top_weight_d_q <= top_weight_c_q;
    end
    if (advance_i) begin
      done_e_q <= done_d_q;
      done_f_q <= done_e_q;
    end
  end

endmodule
