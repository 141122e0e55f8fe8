// SPDX-License-Identifier: Apache-2.0

// Queues the controller's messages, and starts each once its turn has come and its weights are
// there. The instruction and its layer are stable from the cycle before op_valid_o.
module pecring_issue #(
  localparam int unsigned TurnBits = pecring_pkg::TurnBits
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   message_push_i,
  input  pecring_pkg::message_t  message_i,
  input  logic [TurnBits-1:0]    retired_i,
  output logic                   message_taken_o,

  // Rows in the buffers, and those that an instruction takes out of stock as its walk ends
  input  pecring_pkg::stock_t    stock_i,
  output pecring_pkg::rows_t     claim_o,

  // The running instruction
  output logic                   op_valid_o,
  input  logic                   op_ready_i,
  output pecring_pkg::compute_t  op_data_o,
  output pecring_pkg::layer_t    layer_o,

  // Why none runs
  output pecring_pkg::activity_e waiting_o
);

  localparam int unsigned ComputeWidth      = pecring_pkg::ComputeWidth;
  localparam int unsigned EngineQueueDepth  = pecring_pkg::EngineQueueDepth;
  localparam int unsigned MessageWidth      = pecring_pkg::MessageWidth;
  localparam int unsigned EngineQueueDepthW = $clog2(EngineQueueDepth+1);

  logic                         next_valid;
  logic                         next_ready;
  pecring_pkg::message_t        next_data;
  logic [EngineQueueDepthW-1:0] next_spare;

  pecring_fifo #(
    .Width(MessageWidth),
    .Depth(EngineQueueDepth)
  ) u_next_queue (
    .clk_i,
    .rst_ni,
    .push_i     (message_push_i),
    .data_i     (message_i),
    .spare_o    (next_spare),
    .pop_valid_o(next_valid),
    .pop_ready_i(next_ready),
    .pop_data_o (next_data)
  );

  logic                  current_ready;
  logic                  current_valid_q;
  pecring_pkg::message_t current_q;

  assign message_taken_o = next_valid && next_ready;
  assign next_ready      = !current_valid_q || current_ready;

  // It leaves a cycle after its walk, as the walk's handshake has no time to steer so many flops.
  logic ended_q;
  logic in_turn;
  logic stocked;
  logic active_d, active_q;
  logic releasing;
  logic unused_fields;

  assign current_ready    = ended_q;
  assign in_turn          = $signed(retired_i - current_q.turn) >= 9'sd0;
  assign stocked          = stock_i.level.weights >= current_q.op.weight_rows &&
                            stock_i.level.channels >= current_q.op.channel_rows;
  assign active_d         = active_q ? !op_ready_i :
                            current_valid_q && !ended_q && in_turn && stocked;
  assign op_valid_o       = active_q;
  assign op_data_o        = current_q.op;
  assign layer_o          = current_q.layer;
  assign releasing        = ended_q && current_q.op.release_rows;
  assign claim_o.weights  = releasing ? current_q.op.weight_rows : '0;
  assign claim_o.channels = releasing ? current_q.op.channel_rows : '0;
  assign waiting_o        = pecring_pkg::activity_e'(current_valid_q ?
                                                     (in_turn ?
                                                      (stocked ? pecring_pkg::ActivityWaitScan :
                                                       pecring_pkg::ActivityWaitWeights) :
                                                      pecring_pkg::ActivityWaitInput) :
                                                     pecring_pkg::ActivityIdle);
  assign unused_fields    = ^{stock_i.weight_head, stock_i.channel_head, next_spare};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      current_valid_q <= 1'b0;
      ended_q         <= 1'b0;
      active_q        <= 1'b0;
    end else begin
      if (next_ready) begin
        current_valid_q <= next_valid;
      end
      ended_q  <= op_valid_o && op_ready_i;
      active_q <= active_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (next_valid && next_ready) begin
      current_q <= next_data;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      next_queue_fills: cover (next_valid);
    end
  end

  pecring_stream_checker #(.Width(ComputeWidth)) u_op_checker (
    .clk_i,
    .rst_ni,
    .valid_i(op_valid_o),
    .ready_i(op_ready_i),
    .data_i (op_data_o)
  );
`endif

endmodule
