// A processing-element cluster, for all lanes. It packs its share of a task's non-zero activations,
// offers ceil(count / Multipliers) as its period, and then spends exactly the sync period on the
// task, computing zeros once its own operands run out.
module pecring_pec #(
  localparam int unsigned Lanes       = pecring_pkg::Lanes,
  localparam int unsigned Multipliers = pecring_pkg::Multipliers
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,

  // This PEC's share of each beat, and its count of operands in the task so far
  input  logic                       beat_valid_i,
  input  pecring_pkg::beat_t         beat_i,
  input  logic [63:0]                bytes_i,
  output logic [7:0]                 count_o,
  output logic                       room_o,

  // Towards the head: the largest period so far
  input  logic                       up_valid_i,
  input  logic [6:0]                 up_period_i,
  output logic                       up_valid_o,
  output logic [6:0]                 up_period_o,

  // Back towards the tail: the sync period
  input  logic                       down_valid_i,
  input  logic [6:0]                 down_period_i,
  output logic                       down_valid_o,
  output logic [6:0]                 down_period_o,

  // Stage A: the oldest task. It runs when every PEC has its sync period.
  input  pecring_pkg::task_t         job_i,
  input  logic [7:0]                 count_i,
  output logic                       agreed_o,
  output logic                       ending_o,
  output logic [Multipliers-1:0]     live_o,

  // Stage A spends a cycle; A to C move; D to F move
  input  logic                       run_i,
  input  logic                       step_i,
  input  logic                       advance_i,

  // Lanewise taps: valid and rows in stage C, bytes in stage D
  input  logic [Multipliers-1:0]     tap_valid_i,
  input  logic [Multipliers*9-1:0]   tap_rows_i,
  input  logic [Multipliers*128-1:0] tap_bytes_i,

  // Weight writes
  input  logic                       fill_valid_i,
  input  logic [8:0]                 fill_row_i,
  input  logic                       fill_mask_i,
  input  logic [127:0]               fill_data_i,
  output logic                       conflict_o,

  // Stage F: each lane's sum of one cycle's products, and whether the sync period is reached
  output logic                       valid_o,
  output logic                       done_o,
  output logic [Lanes*17-1:0]        sums_o
);

  /////////////
  // Packing //
  /////////////

  logic [7:0]   write;
  logic [7:0]   ahead;
  logic [135:0] entries;
  logic [1:0]   filled;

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
    .zero_i   (beat_i.job.zero),
    .close_i  (beat_i.close)
  );

  logic [Multipliers*17-1:0] operands;

  pecring_operand_queue u_operand_queue (
    .clk_i,
    .rst_ni,
    .write_i   (write),
    .ahead_i   (ahead),
    .entries_i (entries),
    .filled_i  (filled),
    .room_o,
    .read_i    (live_o[0]),
    .operands_o(operands)
  );

  ////////////////////////////
  // Agreeing on the period //
  ////////////////////////////

  logic [6:0] own_period;
  logic       close;
  assign own_period = (beat_i.job.op == pecring_pkg::OperatorConvolve) ?
                      7'($unsigned(8'(count_o + 1'b1) / 8'd2)) : 7'(beat_i.job.taps + 7'd3) / 7'd4;
  assign close      = beat_valid_i && beat_i.close;

  pecring_period_link u_period_link (
    .clk_i,
    .rst_ni,
    .own_valid_i (close),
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
  logic       sync_period_valid;
  logic       sync_period_ready;
  logic [6:0] sync_period_data;
  logic [6:0] sync_period_spare;

  pecring_ram_fifo #(
    .Width(7),
    .Depth(64)
  ) u_sync_period_queue (
    .clk_i,
    .rst_ni,
    .push_i     (down_valid_i),
    .data_i     (down_period_i),
    .spare_o    (sync_period_spare),
    .pop_valid_o(sync_period_valid),
    .pop_ready_i(sync_period_ready),
    .pop_data_o (sync_period_data)
  );

  /////////////////////
  // Stage A: pacing //
  /////////////////////

  logic [6:0] cycle_d, cycle_q;
  logic [7:0] used;
  assign agreed_o          = sync_period_valid;
  assign ending_o          = cycle_q + 1'b1 == sync_period_data;
  assign sync_period_ready = run_i && ending_o;
  assign cycle_d           = run_i ? (ending_o ? '0 : cycle_q + 1'b1) : cycle_q;
  assign used              = 8'(cycle_q) * 8'(Multipliers);

  for (genvar j = 0; j < Multipliers; j++) begin : gen_live
    assign live_o[j] = run_i && 8'(used + 8'(j)) < count_i;
  end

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
          assert (!(run_i && ending_o) || 8'(used + 8'(Multipliers)) >= count_i);
      every_multiplier_has_an_operand: cover (&live_o);
      task_without_operands:
          cover (run_i && count_i == '0 && job_i.op == pecring_pkg::OperatorConvolve);
      later_periods_wait_in_the_queue: cover (run_i && sync_period_spare < 7'd63);
      pads_with_zeros: cover (run_i && live_o == '0 && job_i.op == pecring_pkg::OperatorConvolve);
    end
  end
`endif

  ///////////////////////
  // Stage B: operands //
  ///////////////////////

  logic                     valid_b_d, valid_b_q;
  logic                     valid_c_d, valid_c_q;
  logic                     valid_d_d, valid_d_q;
  logic                     valid_e_d, valid_e_q;
  logic                     valid_f_d, valid_f_q;
  logic [Multipliers-1:0]   live_q;
  logic                     done_b_q;
  logic [7:0]               zero_q;
  logic [8:0]               first_row_q;
  logic [Multipliers*9-1:0] picked;
  logic [Multipliers*9-1:0] picked_rows;

  assign valid_b_d = step_i ? run_i : valid_b_q;

  for (genvar j = 0; j < Multipliers; j++) begin : gen_operand
    logic [16:0] entry;
    assign entry = operands[j*17 +: 17];

    // An idle multiplier takes zero times a weight that is sure to be loaded.
    assign picked_rows[j*9 +: 9] = live_q[j] ? entry[16:8] : first_row_q;
    assign picked[j*9 +: 9]      = live_q[j] ?
                                   $unsigned(9'($signed(entry[7:0])) - 9'($signed(zero_q))) : '0;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_b_q <= 1'b0;
      valid_c_q <= 1'b0;
      valid_d_q <= 1'b0;
      valid_e_q <= 1'b0;
      valid_f_q <= 1'b0;
    end else begin
      valid_b_q <= valid_b_d;
      valid_c_q <= valid_c_d;
      valid_d_q <= valid_d_d;
      valid_e_q <= valid_e_d;
      valid_f_q <= valid_f_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      live_q      <= live_o;
      done_b_q    <= ending_o;
      zero_q      <= job_i.zero;
      first_row_q <= job_i.row;
    end
  end

  //////////////////////
  // Stage C: weights //
  //////////////////////

  logic [Multipliers*9-1:0] values_c_q;
  logic [Multipliers*9-1:0] rows_q;
  logic                     done_c_q;
  logic [Multipliers*9-1:0] weight_rows;

  assign valid_c_d = step_i ? valid_b_q : valid_c_q;

  for (genvar j = 0; j < Multipliers; j++) begin : gen_row
    assign weight_rows[j*9 +: 9] = tap_valid_i[j] ? tap_rows_i[j*9 +: 9] : rows_q[j*9 +: 9];
  end

  logic [Multipliers-1:0]     conflicts;
  logic [Multipliers*128-1:0] weights;

  for (genvar k = 0; k < Multipliers; k++) begin : gen_copy
    pecring_weight_ram u_weights (
      .clk_i,
      .fill_valid_i,
      .fill_row_i,
      .fill_mask_i,
      .fill_data_i,
      .want_i    (valid_c_q),
      .row_i     (weight_rows[k*9 +: 9]),
      .conflict_o(conflicts[k]),
      .step_i,
      .word_o    (weights[k*128 +: 128])
    );
  end

  assign conflict_o = |conflicts;

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      values_c_q <= picked;
      rows_q     <= picked_rows;
      done_c_q   <= done_b_q;
    end
  end

  ///////////////////////////////////////////////////////
  // Stages D and E: operand registers and multipliers //
  ///////////////////////////////////////////////////////

  logic [Multipliers*9-1:0] values_q;
  logic [Multipliers-1:0]   is_tap_q;
  logic                     done_d_q;

  assign valid_d_d = advance_i ? valid_c_q && step_i : valid_d_q;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    logic [Multipliers*9-1:0] activations;
    logic [Multipliers*8-1:0] lane_weights;

    for (genvar j = 0; j < Multipliers; j++) begin : gen_multiplier
      // A multiplier that has a tap has the value zero.
      assign activations[j*9 +: 9]  = values_q[j*9 +: 9] |
                                      ($unsigned(9'($signed(tap_bytes_i[(j*Lanes+i)*8 +: 8]))) &
                                       {9{is_tap_q[j]}});
      assign lane_weights[j*8 +: 8] = weights[(j*Lanes+i)*8 +: 8];
    end

    logic [16:0]              sum;
    logic [Multipliers*9-1:0] activations_q;
    logic [Multipliers*8-1:0] weights_q;

    pecring_dot_product u_dot_product (
      .activations_i(activations_q),
      .weights_i    (weights_q),
      .sum_o        (sum)
    );

    logic [16:0] sum_q;
    assign sums_o[i*17 +: 17] = sum_q;

    always_ff @(posedge clk_i) begin
      if (advance_i) begin
        activations_q <= activations;
        weights_q     <= lane_weights;
        sum_q         <= sum;
      end
    end
  end

  logic done_e_q;
  logic done_f_q;
  logic unused_bits;

  assign valid_e_d   = advance_i ? valid_d_q : valid_e_q;
  assign valid_f_d   = advance_i ? valid_e_q : valid_f_q;
  assign valid_o     = valid_f_q;
  assign done_o      = valid_f_q && done_f_q;
  assign unused_bits = ^{beat_i.bytes, beat_i.job.row, beat_i.job.spent, beat_i.job.last, job_i.op,
                         job_i.taps, job_i.spent, job_i.last, sync_period_spare};

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      values_q <= values_c_q;
      is_tap_q <= tap_valid_i;
      done_d_q <= done_c_q;
    end
    if (advance_i) begin
      done_e_q <= done_d_q;
      done_f_q <= done_e_q;
    end
  end

endmodule
