// SPDX-License-Identifier: Apache-2.0

// The PECs of a core and their aggregator. Beats of activations go in and one sum for each lane
// comes out. The PECs agree on each task's period while earlier tasks compute, then spend exactly
// that long on it together. Stages: A paces, B picks operands, C reads weights, D holds them, E
// multiplies, F aggregates.
module pecring_pec_array #(
  localparam int unsigned BlockBytesBits  = pecring_pkg::BlockBytesBits,
  localparam int unsigned LaneTotalBits   = pecring_pkg::LaneTotalBits,
  localparam int unsigned Lanes           = pecring_pkg::Lanes,
  localparam int unsigned Multipliers     = pecring_pkg::Multipliers,
  localparam int unsigned Pecs            = pecring_pkg::Pecs,
  localparam int unsigned WeightRowBits   = pecring_pkg::WeightRowBits,
  localparam int unsigned WindowBanks     = pecring_pkg::WindowBanks,
  localparam int unsigned OldestDepth     = 12,
  localparam int unsigned ClosingOperands = 28
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,

  // Beats. One more may follow in the cycle in which room_o falls.
  output logic                           room_o,
  input  logic                           beat_valid_i,
  input  pecring_pkg::beat_t             beat_i,
  input  logic [127:0]                   beat_bytes_i,

  // The open task has so many operands that its next beat must close it
  output logic                           nearly_full_o,

  // Weight writes, always accepted
  input  logic                           fill_valid_i,
  input  logic [WeightRowBits-1:0]       fill_row_i,
  input  logic [Pecs*16-1:0]             fill_mask_i,
  input  logic [Pecs*BlockBytesBits-1:0] fill_data_i,

  // Finished sums
  output logic                           sums_valid_o,
  input  logic                           sums_ready_i,
  output logic [Lanes*LaneTotalBits-1:0] sums_data_o,

  // Whether stage A spends this cycle on a task, whether that ends a sum, and which multipliers get
  // an operand
  output logic                           busy_o,
  output logic                           summed_o,
  output logic [Pecs*Multipliers-1:0]    live_o,
  output logic [WindowBanks-1:0]         tap_live_o,

  // The PECs whose done signal the aggregator takes; whether waiting sums hold the array
  output logic [Pecs-1:0]                done_o,
  output logic                           blocked_o
);

  localparam int unsigned CountedTaskWidth = pecring_pkg::CountedTaskWidth;
  localparam int unsigned CycleSumBits     = pecring_pkg::CycleSumBits;
  localparam int unsigned IndexRowBits     = pecring_pkg::IndexRowBits;
  localparam int unsigned OperandCountBits = pecring_pkg::OperandCountBits;
  localparam int unsigned PeriodBits       = pecring_pkg::PeriodBits;
  localparam int unsigned Slots            = pecring_pkg::Slots;
  localparam int unsigned OldestDepthW     = $clog2(OldestDepth+1);

  ///////////
  // Tasks //
  ///////////

  logic [Pecs-1:0]                    pec_room;
  logic [Pecs*OperandCountBits-1:0]   pec_counts;
  logic [Pecs-1:0]                    pec_agreed;
  logic [Pecs-1:0]                    pec_ending;
  logic [Pecs*Multipliers-1:0]        pec_live;
  logic [Pecs-1:0]                    pec_conflict;
  logic [Pecs-1:0]                    pec_valid;
  logic [Pecs-1:0]                    pec_done;
  logic [Pecs*Lanes*CycleSumBits-1:0] pec_sums;
  logic                               close;
  pecring_pkg::counted_task_t         closed;
  logic                               oldest_valid;
  logic                               oldest_ready;
  pecring_pkg::counted_task_t         oldest_data;
  logic [OldestDepthW-1:0]            oldest_spare;

  assign close         = beat_valid_i && beat_i.close;
  assign closed.work   = beat_i.work;
  assign closed.counts = pec_counts;

  pecring_fifo #(
    .Width(CountedTaskWidth),
    .Depth(OldestDepth)
  ) u_oldest_queue (
    .clk_i,
    .rst_ni,
    .push_i     (close),
    .data_i     (closed),
    .spare_o    (oldest_spare),
    .pop_valid_o(oldest_valid),
    .pop_ready_i(oldest_ready),
    .pop_data_o (oldest_data)
  );

  logic [Pecs-1:0] heavy;

  for (genvar i = 0; i < Pecs; i++) begin : gen_heavy
    assign heavy[i] = pec_counts[i*OperandCountBits +: OperandCountBits] >
                      OperandCountBits'(ClosingOperands);
  end

  logic                             nearly_full_q;
  pecring_pkg::task_t               work;
  logic [Pecs*OperandCountBits-1:0] counts;

  assign nearly_full_o = nearly_full_q;
  assign work          = oldest_data.work;
  assign counts        = oldest_data.counts;

  // Waiting sums hold every stage. A weight write that takes a needed RAM port holds A to C.
  logic advance;
  logic step;
  logic run;

  assign advance      = !sums_valid_o || sums_ready_i;
  assign step         = advance && pec_conflict == '0;
  assign run          = step && oldest_valid && (&pec_agreed);
  assign oldest_ready = run && (&pec_ending);
  assign busy_o       = run;
  assign summed_o     = oldest_ready && work.last;
  assign live_o       = pec_live;
  assign done_o       = advance ? pec_done : '0;
  assign blocked_o    = !advance;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      nearly_full_q <= 1'b0;
    end else begin
      nearly_full_q <= (|heavy) && !(beat_valid_i && beat_i.close);
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      oldest_queue_fills: cover (oldest_valid && (oldest_spare >> 1) == '0);
      pecs_end_together: assert (!run || (&pec_ending) || pec_ending == '0);
      weight_write_holds_the_array: cover (advance && !step);
    end
  end
`endif

  ///////////////////
  // Lanewise taps //
  ///////////////////

  logic                                  window_room;
  logic [WindowBanks-1:0]                bank_valid;
  logic [WindowBanks*WeightRowBits-1:0]  bank_rows;
  logic [WindowBanks*BlockBytesBits-1:0] bank_bytes;
  logic [Pecs*IndexRowBits-1:0]          index_read_row;
  logic [Pecs-1:0]                       index_write;
  logic [Pecs*IndexRowBits-1:0]          index_write_row;
  logic [Pecs*BlockBytesBits-1:0]        index_data;

  pecring_window_queue u_window_queue (
    .clk_i,
    .rst_ni,
    .push_i           (beat_valid_i && beat_i.feed == pecring_pkg::FeedTaps),
    .data_i           (beat_bytes_i),
    .room_o           (window_room),
    .work_i           (work),
    .step_i           (step),
    .run_i            (run),
    .finish_i         (oldest_ready),
    .live_o           (tap_live_o),
    .tap_valid_o      (bank_valid),
    .tap_rows_o       (bank_rows),
    .tap_bytes_o      (bank_bytes),
    .index_read_row_i (index_read_row),
    .index_write_i    (index_write),
    .index_write_row_i(index_write_row),
    .index_data_i     (index_data)
  );

  logic [Pecs*Multipliers-1:0]                tap_valid;
  logic [Pecs*Multipliers*WeightRowBits-1:0]  tap_rows;
  logic [Pecs*Multipliers*BlockBytesBits-1:0] tap_bytes;

  for (genvar i = 0; i < WindowBanks; i++) begin : gen_fed
    assign tap_valid[i]                                  = bank_valid[i];
    assign tap_rows[i*WeightRowBits +: WeightRowBits]    =
        bank_rows[i*WeightRowBits +: WeightRowBits];
    assign tap_bytes[i*BlockBytesBits +: BlockBytesBits] =
        bank_bytes[i*BlockBytesBits +: BlockBytesBits];
  end

  assign room_o = oldest_spare > OldestDepthW'(2) && (&pec_room) && window_room;

  ///////////////
  // The chain //
  ///////////////

  // Element i lies on the head's side of PEC i. A period of 1 enters at the tail.
  (* mem2reg *) logic                  up_valid [Pecs+1];
  (* mem2reg *) logic [PeriodBits-1:0] up_period [Pecs+1];
  (* mem2reg *) logic                  down_valid [Pecs+1];
  (* mem2reg *) logic [PeriodBits-1:0] down_period [Pecs+1];
  logic                  unused_tail;

  assign up_valid[Pecs]  = 1'b1;
  assign up_period[Pecs] = 6'd1;
  assign down_valid[0]   = up_valid[0];
  assign down_period[0]  = up_period[0];
  assign unused_tail     = ^{down_valid[Pecs], down_period[Pecs]};

  // All PECs have the same period for a lanewise task, so it skips the chain unless others are in
  // it.
  logic [3:0] tasks_in_chain_d, tasks_in_chain_q;
  logic       skips_chain;
  assign skips_chain      = beat_i.work.op != pecring_pkg::OperatorConvolve &&
                            tasks_in_chain_q == '0;
  assign tasks_in_chain_d = tasks_in_chain_q + 4'(beat_valid_i && beat_i.close && !skips_chain) -
                            4'(down_valid[Pecs-1]);

  for (genvar i = 0; i < Pecs; i++) begin : gen_pec
    // Bytes are dealt out in turn, so that a short beat loads the PECs evenly.
    logic [Slots*8-1:0] own_bytes;

    for (genvar j = 0; j < Slots; j++) begin : gen_byte
      assign own_bytes[j*8 +: 8] = beat_bytes_i[(j*Pecs+i)*8 +: 8];
    end

    pecring_pec u_pec (
      .clk_i,
      .rst_ni,
      .beat_valid_i,
      .beat_i,
      .bytes_i          (own_bytes),
      .count_o          (pec_counts[i*OperandCountBits +: OperandCountBits]),
      .room_o           (pec_room[i]),
      .up_valid_i       (up_valid[i+1]),
      .up_period_i      (up_period[i+1]),
      .up_valid_o       (up_valid[i]),
      .up_period_o      (up_period[i]),
      .down_valid_i     (down_valid[i]),
      .down_period_i    (down_period[i]),
      .down_valid_o     (down_valid[i+1]),
      .down_period_o    (down_period[i+1]),
      .skips_chain_i    (skips_chain),
      .work_i           (work),
      .count_i          (counts[i*OperandCountBits +: OperandCountBits]),
      .agreed_o         (pec_agreed[i]),
      .ending_o         (pec_ending[i]),
      .live_o           (pec_live[i*Multipliers +: Multipliers]),
      .run_i            (run),
      .step_i           (step),
      .advance_i        (advance),
      .tap_valid_i      (tap_valid[i*Multipliers +: Multipliers]),
      .tap_rows_i       (tap_rows[i*Multipliers*WeightRowBits +: Multipliers*WeightRowBits]),
      .tap_bytes_i      (tap_bytes[i*Multipliers*BlockBytesBits +: Multipliers*BlockBytesBits]),
      .takes_low_bytes_i(1'((i+1)%2)),
      .fill_valid_i,
      .fill_row_i,
      .fill_mask_i      (fill_mask_i[i*16 +: 16]),
      .fill_data_i      (fill_data_i[i*BlockBytesBits +: BlockBytesBits]),
      .conflict_o       (pec_conflict[i]),
      .index_read_row_o (index_read_row[i*IndexRowBits +: IndexRowBits]),
      .index_write_o    (index_write[i]),
      .index_write_row_o(index_write_row[i*IndexRowBits +: IndexRowBits]),
      .index_data_o     (index_data[i*BlockBytesBits +: BlockBytesBits]),
      .valid_o          (pec_valid[i]),
      .done_o           (pec_done[i]),
      .sums_o           (pec_sums[i*Lanes*CycleSumBits +: Lanes*CycleSumBits])
    );
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tasks_in_chain_q <= '0;
    end else begin
      tasks_in_chain_q <= tasks_in_chain_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      lanewise_task_follows_others_through_the_chain:
          cover (beat_valid_i && beat_i.close && beat_i.work.op != pecring_pkg::OperatorConvolve &&
                 !skips_chain);
    end
  end
`endif

  ////////////////
  // Aggregator //
  ////////////////

  // These follow the task to stage F.
  logic                   last_b_q;
  logic                   largest_b_q;
  pecring_pkg::operands_e operands_b_q;
  logic                   last_c_q;
  logic                   largest_c_q;
  pecring_pkg::operands_e operands_c_q;
  logic                   last_d_q;
  logic                   largest_d_q;
  pecring_pkg::operands_e operands_d_q;
  logic                   last_e_q;
  logic                   largest_e_q;
  pecring_pkg::operands_e operands_e_q;
  logic                   last_f_q;
  logic                   largest_f_q;
  pecring_pkg::operands_e operands_f_q;

  pecring_aggregator u_aggregator (
    .clk_i,
    .rst_ni,
    .valid_i   (pec_valid),
    .done_i    (pec_done),
    .products_i(pec_sums),
    .last_i    (last_f_q),
    .largest_i (largest_f_q),
    .operands_i(operands_f_q),
    .sums_valid_o,
    .sums_ready_i,
    .sums_data_o
  );

  always_ff @(posedge clk_i) begin
    if (step) begin
      last_b_q     <= work.last;
      largest_b_q  <= work.op == pecring_pkg::OperatorMax;
      operands_b_q <= work.operands;
      last_c_q     <= last_b_q;
      largest_c_q  <= largest_b_q;
      operands_c_q <= operands_b_q;
      last_d_q     <= last_c_q;
      largest_d_q  <= largest_c_q;
      operands_d_q <= operands_c_q;
    end
    if (advance) begin
      last_e_q     <= last_d_q;
      largest_e_q  <= largest_d_q;
      operands_e_q <= operands_d_q;
      last_f_q     <= last_e_q;
      largest_f_q  <= largest_e_q;
      operands_f_q <= operands_e_q;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(Lanes*LaneTotalBits)) u_sums_checker (
    .clk_i,
    .rst_ni,
    .valid_i(sums_valid_o),
    .ready_i(sums_ready_i),
    .data_i (sums_data_o)
  );
`endif

endmodule
