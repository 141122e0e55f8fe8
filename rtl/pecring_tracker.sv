// Counts the instructions that are dispatched, and those that have retired: finished, along with
// all before them. Each unit finishes in order, so it only needs to know which unit has the oldest.
module pecring_tracker #(
  localparam int unsigned Units = 11
) (
  input  logic               clk_i,
  input  logic               rst_ni,
  input  logic               dispatch_i,
  input  logic [3:0]         unit_i,
  output logic               window_room_o,
  input  logic [Units-1:0]   done_i,
  output logic [8:0]         dispatched_o,
  output logic [8:0]         retired_o,
  output logic               retires_o,

  // Who has the oldest instruction
  output pecring_pkg::unit_e oldest_o,
  output logic [3:0]         oldest_core_o
);

  logic       order_valid;
  logic       order_ready;
  logic [3:0] order_data;
  logic [7:0] order_spare;

  pecring_ram_fifo #(
    .Width(4),
    .Depth(128)
  ) u_order_queue (
    .clk_i,
    .rst_ni,
    .push_i     (dispatch_i),
    .data_i     (unit_i),
    .spare_o    (order_spare),
    .pop_valid_o(order_valid),
    .pop_ready_i(order_ready),
    .pop_data_o (order_data)
  );

  logic [Units-1:0] finished;
  logic [Units-1:0] leaving;

  for (genvar i = 0; i < Units; i++) begin : gen_unit
    // Instructions of this unit that have finished and not retired.
    logic [7:0] count_d, count_q;
    assign finished[i] = (|count_q) || done_i[i];
    assign leaving[i]  = order_valid && order_data == 4'(i) && finished[i];

    always_comb begin
      count_d = count_q;
      if (done_i[i] && !leaving[i]) begin
        count_d = count_q + 1'b1;
      end else if (leaving[i] && !done_i[i]) begin
        count_d = count_q - 1'b1;
      end
    end

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        count_q <= '0;
      end else begin
        count_q <= count_d;
      end
    end
  end

  logic [8:0] dispatched_d, dispatched_q;
  logic [8:0] retired_d, retired_q;
  assign retires_o    = |leaving;
  assign order_ready  = retires_o;
  assign dispatched_d = dispatched_q + 9'(dispatch_i);
  assign dispatched_o = dispatched_q;
  assign retired_d    = retired_q + 9'(retires_o);
  assign retired_o    = retired_q;

  // One more sits in the queue's output register.
  assign window_room_o = order_spare > 8'd1;

  always_comb begin
    oldest_o      = pecring_pkg::UnitFetch;
    oldest_core_o = '0;
    if (order_valid) begin
      if (order_data < 4'd4) begin
        oldest_o      = pecring_pkg::UnitEngine;
        oldest_core_o = order_data;
      end else if (order_data < 4'd8) begin
        oldest_o      = pecring_pkg::UnitMover;
        oldest_core_o = order_data - 4'd4;
      end else if (order_data == 4'd8) begin
        oldest_o = pecring_pkg::UnitWeightLoader;
      end else if (order_data == 4'd9) begin
        oldest_o = pecring_pkg::UnitDataLoader;
      end else begin
        oldest_o = pecring_pkg::UnitController;
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      dispatched_q <= '0;
      retired_q    <= '0;
    end else begin
      dispatched_q <= dispatched_d;
      retired_q    <= retired_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      only_dispatched_instructions_finish: assert (finished == '0 || dispatched_o != retired_o);
    end
  end
`endif

endmodule
