// The PECs of a core and their aggregator. Beats of activations go in and one sum for each lane
// comes out. The PECs agree on each task's period while earlier tasks compute, then spend exactly
// that long on it together. Stages: A paces, B picks operands, C reads weights, D holds them, E
// multiplies, F aggregates.
module pecring_pec_array #(
  localparam int unsigned Pecs = pecring_pkg::Pecs
) (
  input  logic               clk_i,
  input  logic               rst_ni,

  // Beats. A few more may follow after room_o falls.
  output logic               room_o,
  input  logic               beat_valid_i,
  input  pecring_pkg::beat_t beat_i,
  input  logic [127:0]       beat_bytes_i,

  // Weight writes, always accepted
  input  logic               fill_valid_i,
  input  logic [8:0]         fill_row_i,
  input  logic [1:0]         fill_mask_i,
  input  logic [255:0]       fill_data_i,

  // Finished sums
  output logic               sums_valid_o,
  input  logic               sums_ready_i,
  output logic [511:0]       sums_data_o,

  // Whether stage A spends this cycle on a task, whether that ends a sum, and which multipliers get
  // an operand
  output logic               busy_o,
  output logic               summed_o,
  output logic [Pecs*2-1:0]  live_o,
  output logic [3:0]         tap_live_o,

  // The PECs whose done signal the aggregator takes; whether waiting sums hold the array
  output logic [Pecs-1:0]    done_o,
  output logic               blocked_o
);

  localparam int unsigned TaskWidth = pecring_pkg::TaskWidth;

  ///////////
  // Tasks //
  ///////////

  logic [Pecs*8-1:0]           counts;
  logic                        close;
  logic                        queued_valid;
  logic                        queued_ready;
  logic [Pecs*8+TaskWidth-1:0] queued_data;
  logic [6:0]                  queued_spare;

  assign close = beat_valid_i && beat_i.close;

  pecring_ram_fifo #(
    .Width(Pecs*8+TaskWidth),
    .Depth(64)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (close),
    .data_i     ({counts, beat_i.job}),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  pecring_pkg::task_t job;
  logic [15:0]        job_counts;
  logic [Pecs-1:0]    pec_room;
  logic [Pecs-1:0]    agreed;
  logic [Pecs-1:0]    ending;
  logic [Pecs-1:0]    conflict;
  logic [Pecs-1:0]    valid;
  logic [Pecs-1:0]    done;

  assign job        = queued_data[TaskWidth-1:0];
  assign job_counts = queued_data[TaskWidth +: 16];

  // Waiting sums hold every stage. A weight write that takes a needed RAM port holds A to C.
  logic advance;
  logic step;
  logic run;

  assign advance      = !sums_valid_o || sums_ready_i;
  assign step         = advance && conflict == '0;
  assign run          = step && queued_valid && (&agreed);
  assign queued_ready = run && (&ending);
  assign busy_o       = run;
  assign summed_o     = queued_ready && job.last;
  assign blocked_o    = !advance;

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      pecs_end_together: assert (!run || (&ending) || ending == '0);
    end
  end
`endif

  ///////////////////
  // Lanewise taps //
  ///////////////////

  logic         window_room;
  logic [3:0]   tap_valid;
  logic [35:0]  tap_rows;
  logic [511:0] tap_bytes;

  pecring_window_queue u_window_queue (
    .clk_i,
    .rst_ni,
    .push_i     (beat_valid_i && beat_i.feed == pecring_pkg::FeedTaps),
    .data_i     (beat_bytes_i),
    .room_o     (window_room),
    .job_i      (job),
    .step_i     (step),
    .run_i      (run),
    .finish_i   (queued_ready),
    .live_o     (tap_live_o),
    .tap_valid_o(tap_valid),
    .tap_rows_o (tap_rows),
    .tap_bytes_o(tap_bytes)
  );

  assign room_o = queued_spare > 7'd7 && (&pec_room) && window_room;

  ///////////////
  // The chain //
  ///////////////

  // Element i lies on the head's side of PEC i. A period of 1 enters at the tail.
  (* mem2reg *) logic       up_valid [Pecs+1];
  (* mem2reg *) logic [6:0] up_period [Pecs+1];
  (* mem2reg *) logic       down_valid [Pecs+1];
  (* mem2reg *) logic [6:0] down_period [Pecs+1];
  logic                     unused_tail;
  logic [Pecs*272-1:0]      products;

  assign up_valid[Pecs]  = 1'b1;
  assign up_period[Pecs] = 7'd1;
  assign unused_tail     = ^{down_valid[Pecs], down_period[Pecs]};
  assign down_valid[0]   = up_valid[0];
  assign down_period[0]  = up_period[0];

  for (genvar i = 0; i < Pecs; i++) begin : gen_pec
    // Bytes are dealt out in turn, so that a short beat loads the PECs evenly.
    logic [63:0] own_bytes;

    for (genvar j = 0; j < 8; j++) begin : gen_byte
      assign own_bytes[j*8 +: 8] = beat_bytes_i[(j*Pecs+i)*8 +: 8];
    end

    // Adjacent taps go to one PEC, so that its two weight reads are in different banks.
    pecring_pec u_pec (
      .clk_i,
      .rst_ni,
      .beat_valid_i,
      .beat_i,
      .bytes_i      (own_bytes),
      .count_o      (counts[i*8 +: 8]),
      .room_o       (pec_room[i]),
      .up_valid_i   (up_valid[i+1]),
      .up_period_i  (up_period[i+1]),
      .up_valid_o   (up_valid[i]),
      .up_period_o  (up_period[i]),
      .down_valid_i (down_valid[i]),
      .down_period_i(down_period[i]),
      .down_valid_o (down_valid[i+1]),
      .down_period_o(down_period[i+1]),
      .job_i        (job),
      .count_i      (job_counts[i*8 +: 8]),
      .agreed_o     (agreed[i]),
      .ending_o     (ending[i]),
      .live_o       (live_o[i*2 +: 2]),
      .run_i        (run),
      .step_i       (step),
      .advance_i    (advance),
      .tap_valid_i  (tap_valid[i*2 +: 2]),
      .tap_rows_i   (tap_rows[i*18 +: 18]),
      .tap_bytes_i  (tap_bytes[i*256 +: 256]),
      .fill_valid_i,
      .fill_row_i,
      .fill_mask_i  (fill_mask_i[i]),
      .fill_data_i  (fill_data_i[i*128 +: 128]),
      .conflict_o   (conflict[i]),
      .valid_o      (valid[i]),
      .done_o       (done[i]),
      .sums_o       (products[i*272 +: 272])
    );
  end

  assign done_o = advance ? done : '0;

  ////////////////
  // Aggregator //
  ////////////////

  // These follow the task to stage F.
  logic last_b_q;
  logic last_c_q;
  logic last_d_q;
  logic last_e_q;
  logic last_f_q;
  logic largest_b_q;
  logic largest_c_q;
  logic largest_d_q;
  logic largest_e_q;
  logic largest_f_q;

  pecring_aggregator u_aggregator (
    .clk_i,
    .rst_ni,
    .valid_i   (valid),
    .done_i    (done),
    .products_i(products),
    .last_i    (last_f_q),
    .largest_i (largest_f_q),
    .sums_valid_o,
    .sums_ready_i,
    .sums_data_o
  );

  always_ff @(posedge clk_i) begin
    if (step) begin
      last_b_q <= job.last;
      last_c_q <= last_b_q;
      last_d_q <= last_c_q;
    end
    if (advance) begin
      last_e_q <= last_d_q;
      last_f_q <= last_e_q;
    end
    if (step) begin
      largest_b_q <= job.op == pecring_pkg::OperatorMax;
      largest_c_q <= largest_b_q;
      largest_d_q <= largest_c_q;
    end
    if (advance) begin
      largest_e_q <= largest_d_q;
      largest_f_q <= largest_e_q;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(512)) u_sums_checker (
    .clk_i, .rst_ni, .valid_i(sums_valid_o), .ready_i(sums_ready_i), .data_i(sums_data_o)
  );
`endif

endmodule
