// Queues the controller's messages, looks up the layer that each names, and starts it once its turn
// has come and its weights are there. The instruction and its layer are stable from the cycle
// before op_valid_o.
module pecring_issue (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic                    message_push_i,
  input  pecring_pkg::message_t   message_i,
  input  logic                    set_layer_i,
  input  pecring_pkg::set_layer_t new_layer_i,
  input  logic [8:0]              retired_i,
  output logic                    message_room_o,

  // Rows in the buffers, and those that an instruction takes out of stock as its walk ends
  input  pecring_pkg::stock_t     stock_i,
  output pecring_pkg::rows_t      claim_o,

  // The running instruction
  output logic                    op_valid_o,
  input  logic                    op_ready_i,
  output pecring_pkg::compute_t   op_data_o,
  output pecring_pkg::layer_t     layer_o,

  // Why none runs
  output pecring_pkg::activity_e  waiting_o
);

  localparam int unsigned ComputeWidth = pecring_pkg::ComputeWidth;
  localparam int unsigned MessageWidth = pecring_pkg::MessageWidth;

  logic                  queued_valid;
  logic                  queued_ready;
  pecring_pkg::message_t queued_data;
  logic [6:0]            queued_spare;

  pecring_ram_fifo #(
    .Width(MessageWidth),
    .Depth(64)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (message_push_i),
    .data_i     (message_i),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  logic                active_d, active_q;
  logic                ended_q;
  logic                pending;
  logic                looking_q;
  logic                looked_up_q;
  pecring_pkg::layer_t entry;

  assign message_room_o = |queued_spare;
  assign pending        = queued_valid && !active_q && !ended_q;

  pecring_ram_1r1w #(
    .Width(223),
    .Depth(64),
    .Slice(223)
  ) u_layers (
    .clk_i,
    .write_i        (set_layer_i),
    .write_address_i(new_layer_i.slot),
    .write_mask_i   (1'b1),
    .write_data_i   (new_layer_i.layer),
    .read_i         (pending),
    .read_address_i (queued_data.op.slot),
    .read_data_o    (entry)
  );

  // The walkers add with nearly every field, which a RAM's output leaves no time for.
  pecring_pkg::compute_t op_q;
  pecring_pkg::layer_t   layer_q;

  always_comb begin
    layer_o        = layer_q;
    layer_o.finish = entry.finish;
  end

  logic in_turn;
  logic stocked;
  logic started;
  logic releasing;
  logic unused_fields;

  assign in_turn          = $signed(retired_i - queued_data.turn) >= 9'sd0;
  assign stocked          = stock_i.level.weights >= queued_data.op.weight_rows &&
                            stock_i.level.channels >= queued_data.op.channel_rows;
  assign started          = pending && looked_up_q && in_turn && stocked;
  assign active_d         = started || (active_q && !op_ready_i);
  assign op_valid_o       = active_q;
  assign op_data_o        = op_q;
  assign queued_ready     = ended_q;
  assign releasing        = ended_q && queued_data.op.release_rows;
  assign claim_o.weights  = releasing ? queued_data.op.weight_rows : '0;
  assign claim_o.channels = releasing ? queued_data.op.channel_rows : '0;
  assign waiting_o        = pecring_pkg::activity_e'(queued_valid ?
                                                     (in_turn ?
                                                      (stocked ? pecring_pkg::ActivityWaitScan :
                                                       pecring_pkg::ActivityWaitWeights) :
                                                      pecring_pkg::ActivityWaitInput) :
                                                     pecring_pkg::ActivityIdle);
  assign unused_fields    = ^{stock_i.weight_head, stock_i.channel_head};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      active_q    <= 1'b0;
      ended_q     <= 1'b0;
      looking_q   <= 1'b0;
      looked_up_q <= 1'b0;
    end else begin
      active_q    <= active_d;
      ended_q     <= op_valid_o && op_ready_i;
      looking_q   <= pending;
      looked_up_q <= pending && looking_q;
    end
  end

  always_ff @(posedge clk_i) begin
    op_q    <= queued_data.op;
    layer_q <= entry;
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ComputeWidth)) u_op_checker (
    .clk_i, .rst_ni, .valid_i(op_valid_o), .ready_i(op_ready_i), .data_i(op_data_o)
  );
`endif

endmodule
