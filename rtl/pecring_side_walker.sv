// SPDX-License-Identifier: Apache-2.0

// Walks the side operands of one block: a single read of bytes, or each term of each step's partial
// sums. While it is not active it keeps loading the first.
module pecring_side_walker #(
  localparam int unsigned AddressBits = pecring_pkg::AddressBits,
  localparam int unsigned Lanes       = pecring_pkg::Lanes,
  localparam int unsigned WordBytes   = pecring_pkg::WordBytes,
  localparam int unsigned LanesW      = $clog2(Lanes+1),
  localparam int unsigned WordBytesW  = $clog2(WordBytes+1)
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  pecring_pkg::compute_t  op_i,
  input  logic [AddressBits-1:0] first_i,
  input  logic [LanesW-1:0]      lanes_i,
  input  logic                   active_i,
  input  logic                   next_i,

  // The next read, and whether it is the block's last
  output logic [AddressBits-1:0] address_o,
  output logic [WordBytesW-1:0]  bytes_o,
  output logic                   last_o
);

  localparam int unsigned SideTermBits = pecring_pkg::SideTermBits;
  localparam int unsigned StepLanes    = pecring_pkg::StepLanes;

  logic [SideTermBits-1:0] term_d, term_q;
  logic [LanesW-1:0]       lanes_left_d, lanes_left_q;
  logic [AddressBits-1:0]  step_address_d, step_address_q;
  logic [AddressBits-1:0]  term_address_d, term_address_q;
  logic                    last_step;
  logic                    last_term;

  assign last_step = lanes_left_q <= LanesW'(StepLanes);
  assign last_term = term_q == op_i.side_terms;
  assign last_o    = op_i.side != pecring_pkg::SideSums || (last_term && last_step);

  always_comb begin
    term_d         = term_q;
    lanes_left_d   = lanes_left_q;
    step_address_d = step_address_q;
    term_address_d = term_address_q;
    if (!active_i) begin
      lanes_left_d   = lanes_i;
      step_address_d = first_i;
      term_address_d = first_i;
    end else if (next_i && (last_o || last_term)) begin
      term_d         = 5'd1;
      lanes_left_d   = lanes_left_q - LanesW'(StepLanes);
      step_address_d = step_address_q + AddressBits'(StepLanes*4);
      term_address_d = step_address_d;
    end else if (next_i) begin
      term_d         = term_q + 1'b1;
      term_address_d = term_address_q + op_i.side_term_step;
    end
  end

  logic unused_fields;
  assign address_o     = term_address_q;
  assign bytes_o       = (op_i.side == pecring_pkg::SideSums) ?
                         (last_step ? lanes_left_q : LanesW'(StepLanes)) << 2 :
                         (op_i.side == pecring_pkg::SideBytes) ? lanes_i : 5'd1;
  assign unused_fields = ^op_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      term_q <= 5'd1;
    end else begin
      term_q <= term_d;
    end
  end

  always_ff @(posedge clk_i) begin
    lanes_left_q   <= lanes_left_d;
    step_address_q <= step_address_d;
    term_address_q <= term_address_d;
  end

endmodule
