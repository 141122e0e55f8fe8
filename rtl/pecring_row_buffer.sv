// SPDX-License-Identifier: Apache-2.0

// Keeps the books of a ring of rows. Bytes are reserved before they are fetched. A row is in stock
// from when it is written until an instruction claims it, and free once that instruction has spent
// it.
module pecring_row_buffer #(
  parameter  int unsigned Rows     = 256,
  parameter  int unsigned RowBytes = 64,
  localparam int unsigned RowBits  = $clog2(Rows),
  localparam int unsigned ByteBits = RowBits+$clog2(RowBytes)+1
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                reserve_i,
  input  logic [ByteBits-1:0] asked_i,
  input  logic [ByteBits-1:0] moved_i,
  input  logic [RowBits:0]    filled_i,
  input  logic [RowBits:0]    claim_i,
  input  logic [RowBits:0]    spent_i,
  output logic [ByteBits-1:0] free_o,
  output logic [RowBits-1:0]  tail_o,
  output logic [RowBits-1:0]  head_o,
  output logic [RowBits:0]    level_o
);

  localparam int unsigned Log2RowBytes = $clog2(RowBytes);

  logic [ByteBits-1:0] free_d, free_q;
  logic [RowBits:0]    head_d, head_q;
  logic [RowBits:0]    tail_d, tail_q;

  // Registered, as it comes at the end of the drain's handshake.
  logic [RowBits:0] spent_q;

  // So is a reservation, which follows the read port's grant. The next question comes after it.
  logic [ByteBits-1:0] reserved_q;
  assign free_d  = free_q + (ByteBits'(spent_q) << Log2RowBytes) - (reserved_q | moved_i);
  assign head_d  = head_q + claim_i;
  assign tail_d  = tail_q + filled_i;
  assign free_o  = free_q;
  assign tail_o  = tail_q[RowBits-1:0];
  assign head_o  = head_q[RowBits-1:0];
  assign level_o = tail_q - head_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      free_q     <= ByteBits'(Rows*RowBytes);
      head_q     <= '0;
      tail_q     <= '0;
      spent_q    <= '0;
      reserved_q <= '0;
    end else begin
      free_q     <= free_d;
      head_q     <= head_d;
      tail_q     <= tail_d;
      spent_q    <= spent_i;
      reserved_q <= reserve_i ? asked_i : '0;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      one_takes_at_a_time: assert (!((|reserved_q) && (|moved_i)));
      never_overdrawn: assert (free_q <= ByteBits'(Rows*RowBytes) && level_o <= (RowBits+1)'(Rows));
    end
  end
`endif

endmodule
