// SPDX-License-Identifier: Apache-2.0

// Cuts a run of bytes at every multiple of Longest. While it has no burst it takes the next run,
// which may be empty.
module pecring_burst_cutter #(
  parameter  int unsigned RunBits        = 28,
  parameter  int unsigned Longest        = 256,
  localparam int unsigned AxiAddressBits = pecring_pkg::AxiAddressBits,
  localparam int unsigned BurstBits      = pecring_pkg::BurstBits
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic                      start_i,
  input  logic [AxiAddressBits-1:0] address_i,
  input  logic [RunBits-1:0]        bytes_i,
  output logic                      burst_valid_o,
  output logic [AxiAddressBits-1:0] burst_address_o,
  output logic [BurstBits-1:0]      burst_bytes_o,
  output logic                      burst_last_o,
  input  logic                      burst_take_i
);

  localparam int unsigned Log2Longest = $clog2(Longest);

  logic                      active_d, active_q;
  logic [AxiAddressBits-1:0] address_d, address_q;
  logic [RunBits-1:0]        left_d, left_q;
  logic [BurstBits-1:0]      most;

  assign most            = BurstBits'(Longest) - BurstBits'(address_q[Log2Longest-1:0]);
  assign burst_valid_o   = active_q;
  assign burst_address_o = address_q;
  assign burst_last_o    = left_q <= RunBits'(most);
  assign burst_bytes_o   = burst_last_o ? left_q[BurstBits-1:0] : most;
  assign active_d        = active_q ? !(burst_take_i && burst_last_o) : start_i && (|bytes_i);

  always_comb begin
    address_d = address_q;
    left_d    = left_q;
    if (!active_q) begin
      address_d = address_i;
      left_d    = bytes_i;
    end else if (burst_take_i) begin
      address_d = (address_q | AxiAddressBits'(Longest-1)) + 1'b1;
      left_d    = left_q - RunBits'(most);
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      active_q <= 1'b0;
    end else begin
      active_q <= active_d;
    end
  end

  always_ff @(posedge clk_i) begin
    address_q <= address_d;
    left_q    <= left_d;
  end

endmodule
