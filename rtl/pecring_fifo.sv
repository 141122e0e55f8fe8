// SPDX-License-Identifier: Apache-2.0

// A queue in flops, of any depth. Latency 1, one entry a cycle from a depth of 2 on. The writer
// watches spare_o, so a pipeline can count the entries that it has under way. No input reaches an
// output in the same cycle.
module pecring_fifo #(
  parameter  int unsigned Width       = 256,
  parameter  int unsigned Depth       = 32,
  localparam int unsigned AddressBits = $clog2(Depth > 2 ? Depth : 2),
  localparam int unsigned DepthW      = $clog2(Depth+1)
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic              push_i,
  input  logic [Width-1:0]  data_i,
  output logic [DepthW-1:0] spare_o,
  output logic              pop_valid_o,
  input  logic              pop_ready_i,
  output logic [Width-1:0]  pop_data_o
);

  logic [AddressBits-1:0] tail_d, tail_q;
  logic [AddressBits-1:0] head_d, head_q;
  logic [DepthW-1:0]      spare_d, spare_q;

  always_comb begin
    tail_d  = tail_q;
    head_d  = head_q;
    spare_d = spare_q;
    if (push_i) begin
      tail_d = (tail_q == AddressBits'(Depth-1)) ? '0 : tail_q + 1'b1;
    end
    if (pop_valid_o && pop_ready_i) begin
      head_d = (head_q == AddressBits'(Depth-1)) ? '0 : head_q + 1'b1;
    end
    if (push_i != (pop_valid_o && pop_ready_i)) begin
      spare_d = push_i ? spare_q - 1'b1 : spare_q + 1'b1;
    end
  end

  assign spare_o     = spare_q;
  assign pop_valid_o = spare_q != DepthW'(Depth);

  pecring_register_file #(
    .Width      (Width),
    .Depth      (Depth),
    .AddressBits(AddressBits)
  ) u_entries (
    .clk_i,
    .write_i        (push_i),
    .write_address_i(tail_q),
    .write_data_i   (data_i),
    .read_address_i (head_q),
    .read_data_o    (pop_data_o)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tail_q  <= '0;
      head_q  <= '0;
      spare_q <= DepthW'(Depth);
    end else begin
      tail_q  <= tail_d;
      head_q  <= head_d;
      spare_q <= spare_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      never_overflows: assert (!push_i || (|spare_q));
    end
  end

  pecring_stream_checker #(.Width(Width)) u_pop_checker (
    .clk_i,
    .rst_ni,
    .valid_i(pop_valid_o),
    .ready_i(pop_ready_i),
    .data_i (pop_data_o)
  );
`endif

endmodule
