// SPDX-License-Identifier: Apache-2.0

// Walks a transfer's rows in pieces of at most most_i bytes. It starts the cycle after start_i
// rises; the transfer stays unchanged until its last piece is taken.
module pecring_row_cutter #(
  parameter  int unsigned SourceBits = 32,
  parameter  int unsigned DestBits   = 17,
  parameter  int unsigned LengthBits = 17,
  parameter  int unsigned PieceBits  = 10,
  localparam int unsigned CountBits  = pecring_pkg::CountBits
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  start_i,
  input  logic [CountBits-1:0]  rows_i,
  input  logic [LengthBits-1:0] row_bytes_i,
  input  logic [SourceBits-1:0] source_i,
  input  logic [SourceBits-1:0] source_step_i,
  input  logic [DestBits-1:0]   dest_i,
  input  logic [DestBits-1:0]   dest_step_i,

  // The next piece
  output logic                  valid_o,
  output logic [SourceBits-1:0] source_o,
  output logic [DestBits-1:0]   dest_o,
  input  logic [PieceBits-1:0]  most_i,
  input  logic                  take_i,
  output logic [PieceBits-1:0]  bytes_o,
  output logic                  last_o
);

  logic                  active_d, active_q;
  logic [CountBits-1:0]  rows_left_d, rows_left_q;
  logic [LengthBits-1:0] left_d, left_q;
  logic [SourceBits-1:0] row_source_d, row_source_q;
  logic [SourceBits-1:0] source_d, source_q;
  logic [DestBits-1:0]   row_dest_d, row_dest_q;
  logic [DestBits-1:0]   dest_d, dest_q;

  // The transfer comes from a queue, which leaves no time for an addition.
  logic [SourceBits-1:0] source_step_q;
  logic [DestBits-1:0]   dest_step_q;
  logic                  row_ends;

  assign row_ends = left_q <= LengthBits'(most_i);
  assign bytes_o  = row_ends ? left_q[PieceBits-1:0] : most_i;
  assign last_o   = row_ends && rows_left_q == 15'd1;
  assign active_d = active_q ? !(take_i && last_o) : start_i;

  always_comb begin
    rows_left_d  = rows_left_q;
    left_d       = left_q;
    row_source_d = row_source_q;
    source_d     = source_q;
    row_dest_d   = row_dest_q;
    dest_d       = dest_q;
    if (!active_q || (take_i && row_ends)) begin
      rows_left_d  = active_q ? rows_left_q - 1'b1 : rows_i;
      left_d       = row_bytes_i;
      row_source_d = active_q ? row_source_q + source_step_q : source_i;
      source_d     = row_source_d;
      row_dest_d   = active_q ? row_dest_q + dest_step_q : dest_i;
      dest_d       = row_dest_d;
    end else if (take_i) begin
      left_d   = left_q - LengthBits'(most_i);
      source_d = source_q + SourceBits'(most_i);
      dest_d   = dest_q + DestBits'(most_i);
    end
  end

  assign valid_o  = active_q;
  assign source_o = source_q;
  assign dest_o   = dest_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      active_q <= 1'b0;
    end else begin
      active_q <= active_d;
    end
  end

  always_ff @(posedge clk_i) begin
    rows_left_q   <= rows_left_d;
    left_q        <= left_d;
    row_source_q  <= row_source_d;
    source_q      <= source_d;
    row_dest_q    <= row_dest_d;
    dest_q        <= dest_d;
    source_step_q <= source_step_i;
    dest_step_q   <= dest_step_i;
  end

endmodule
