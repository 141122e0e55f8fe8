// SPDX-License-Identifier: Apache-2.0

// The counts of the latest job.
module pecring_counters #(
  localparam int unsigned ActivityBits    = pecring_pkg::ActivityBits,
  localparam int unsigned BusBytes        = pecring_pkg::BusBytes,
  localparam int unsigned CoreCountsWidth = pecring_pkg::CoreCountsWidth,
  localparam int unsigned Cores           = pecring_pkg::Cores,
  localparam int unsigned RingByteBits    = pecring_pkg::RingByteBits,
  localparam int unsigned SharedPorts     = pecring_pkg::SharedPorts,
  localparam int unsigned BusBytesW       = $clog2(BusBytes+1),
  localparam int unsigned SharedPortsW    = $clog2(SharedPorts+1)
) (
  input  logic                               clk_i,
  input  logic                               rst_ni,
  input  logic                               clear_i,

  // What this cycle adds
  input  logic                               add_cycles_i,
  input  logic [BusBytesW-1:0]               add_read_bytes_i,
  input  logic [BusBytesW-1:0]               add_write_bytes_i,
  input  logic                               add_retired_i,
  input  logic [RingByteBits-1:0]            add_ring_bytes_i,
  input  logic [$clog2(2*SharedPorts+1)-1:0] add_shared_reads_i,
  input  logic [SharedPortsW-1:0]            add_shared_writes_i,
  input  logic [Cores*ActivityBits-1:0]      activities_i,

  // The totals
  output pecring_pkg::job_counts_t           job_counts_o,
  output logic [Cores*CoreCountsWidth-1:0]   core_counts_o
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
    .total_o(job_counts_o.cycles)
  );

  pecring_counter #(
    .StepBits(1)
  ) u_retired (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_retired_i),
    .total_o(job_counts_o.retired)
  );

  pecring_counter #(
    .StepBits(BusBytesW)
  ) u_read_bytes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_read_bytes_i),
    .total_o(job_counts_o.read_bytes)
  );

  pecring_counter #(
    .StepBits(BusBytesW)
  ) u_write_bytes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_write_bytes_i),
    .total_o(job_counts_o.write_bytes)
  );

  pecring_counter #(
    .StepBits(RingByteBits)
  ) u_ring_bytes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_ring_bytes_i),
    .total_o(job_counts_o.ring_bytes)
  );

  pecring_counter #(
    .StepBits($clog2(2*SharedPorts+1))
  ) u_shared_reads (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_shared_reads_i),
    .total_o(job_counts_o.shared_reads)
  );

  pecring_counter #(
    .StepBits(SharedPortsW)
  ) u_shared_writes (
    .clk_i,
    .rst_ni,
    .clear_i(clear),
    .step_i (add_shared_writes_i),
    .total_o(job_counts_o.shared_writes)
  );

  for (genvar i = 0; i < Cores; i++) begin : gen_core
    pecring_pkg::activity_e    activity;
    pecring_pkg::core_counts_t counts;
    assign activity = pecring_pkg::activity_e'(activities_i[i*ActivityBits +: ActivityBits]);
    assign core_counts_o[i*CoreCountsWidth +: CoreCountsWidth] = counts;

    pecring_counter #(
      .StepBits(1)
    ) u_busy (
      .clk_i,
      .rst_ni,
      .clear_i(clear),
      .step_i (activity == pecring_pkg::ActivityBusy),
      .total_o(counts.busy)
    );

    pecring_counter #(
      .StepBits(1)
    ) u_wait_input (
      .clk_i,
      .rst_ni,
      .clear_i(clear),
      .step_i (activity == pecring_pkg::ActivityWaitInput),
      .total_o(counts.wait_input)
    );

    pecring_counter #(
      .StepBits(1)
    ) u_wait_weights (
      .clk_i,
      .rst_ni,
      .clear_i(clear),
      .step_i (activity == pecring_pkg::ActivityWaitWeights),
      .total_o(counts.wait_weights)
    );

    pecring_counter #(
      .StepBits(1)
    ) u_wait_scan (
      .clk_i,
      .rst_ni,
      .clear_i(clear),
      .step_i (activity == pecring_pkg::ActivityWaitScan),
      .total_o(counts.wait_scan)
    );

    pecring_counter #(
      .StepBits(1)
    ) u_wait_output (
      .clk_i,
      .rst_ni,
      .clear_i(clear),
      .step_i (activity == pecring_pkg::ActivityWaitOutput),
      .total_o(counts.wait_output)
    );
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      fresh_q <= 1'b1;
    end else begin
      fresh_q <= 1'b0;
    end
  end

endmodule
