// The counts of the latest job, in the order of their registers.
module pecring_counters (
  input  logic         clk_i,
  input  logic         rst_ni,
  input  logic         clear_i,
  input  logic         add_cycles_i,
  input  logic         add_retired_i,
  input  logic [5:0]   add_read_bytes_i,
  input  logic [5:0]   add_write_bytes_i,
  input  logic [6:0]   add_ring_bytes_i,
  input  logic [2:0]   add_shared_reads_i,
  input  logic [2:0]   add_shared_writes_i,
  input  logic [11:0]  activities_i,
  output logic [863:0] counts_o
);

  // The totals have no reset of their own, so an FPGA's flops can clear them without logic.
  logic fresh_q;
  logic clear;
  assign clear = clear_i || fresh_q;

  pecring_counter #(
    .StepBits(1)
  ) u_cycles (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_cycles_i),
    .total_o(counts_o[31:0])
  );

  pecring_counter #(
    .StepBits(1)
  ) u_retired (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_retired_i),
    .total_o(counts_o[63:32])
  );

  pecring_counter #(
    .StepBits(6)
  ) u_read_bytes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_read_bytes_i),
    .total_o(counts_o[95:64])
  );

  pecring_counter #(
    .StepBits(6)
  ) u_write_bytes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_write_bytes_i),
    .total_o(counts_o[127:96])
  );

  pecring_counter #(
    .StepBits(7)
  ) u_ring_bytes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_ring_bytes_i),
    .total_o(counts_o[159:128])
  );

  pecring_counter #(
    .StepBits(3)
  ) u_shared_reads (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_shared_reads_i),
    .total_o(counts_o[191:160])
  );

  pecring_counter #(
    .StepBits(3)
  ) u_shared_writes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_shared_writes_i),
    .total_o(counts_o[223:192])
  );

  for (genvar i = 0; i < 4; i++) begin : gen_core
    // Every activity but idle.
    for (genvar j = 0; j < 5; j++) begin : gen_activity
      pecring_counter #(
        .StepBits(1)
      ) u_time (
        .clk_i,
        .rst_ni,
        .clear_i(clear),
        .step_i (activities_i[i*3 +: 3] == 3'(j+1)),
        .total_o(counts_o[(i*5+j+7)*32 +: 32])
      );
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      fresh_q <= 1'b1;
    end else begin
      fresh_q <= 1'b0;
    end
  end

endmodule
