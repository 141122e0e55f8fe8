// A queue in a RAM, whose read register is the output. Latency 2, one entry a cycle. The writer
// watches spare_o, so a pipeline can count the entries that it has under way. Depth is a power of
// two.
module pecring_ram_fifo #(
  parameter  int unsigned Width       = 256,
  parameter  int unsigned Depth       = 64,
  localparam int unsigned AddressBits = $clog2(Depth)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 push_i,
  input  logic [Width-1:0]     data_i,
  output logic [AddressBits:0] spare_o,
  output logic                 pop_valid_o,
  input  logic                 pop_ready_i,
  output logic [Width-1:0]     pop_data_o
);

  logic [AddressBits-1:0] tail_d, tail_q;
  logic [AddressBits:0]   spare_d, spare_q;
  logic                   valid_d, valid_q;
  logic                   read;

  assign read = !spare_q[AddressBits] && (!valid_q || pop_ready_i);

  // The oldest entry lies as far past the tail as there are spare ones.
  logic [AddressBits-1:0] head;
  assign head    = tail_q + spare_q[AddressBits-1:0];
  assign tail_d  = tail_q + AddressBits'(push_i);
  assign valid_d = read || (valid_q && !pop_ready_i);

  always_comb begin
    spare_d = spare_q;
    if (read ^ push_i) begin
      spare_d = push_i ? spare_q - 1'b1 : spare_q + 1'b1;
    end
  end

  assign spare_o     = spare_q;
  assign pop_valid_o = valid_q;

  pecring_ram_1r1w #(
    .Width(Width),
    .Depth(Depth),
    .Slice(Width)
  ) u_entries (
    .clk_i,
    .write_i        (push_i),
    .write_address_i(tail_q),
    .write_mask_i   (1'b1),
    .write_data_i   (data_i),
    .read_i         (read),
    .read_address_i (head),
    .read_data_o    (pop_data_o)
  );

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tail_q  <= '0;
      spare_q <= (AddressBits+1)'(Depth);
      valid_q <= 1'b0;
    end else begin
      tail_q  <= tail_d;
      spare_q <= spare_d;
      valid_q <= valid_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      never_overflows: assert (!push_i || (|spare_q));
    end
  end
`endif

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(Width)) u_pop_checker (
    .clk_i, .rst_ni, .valid_i(pop_valid_o), .ready_i(pop_ready_i), .data_i(pop_data_o)
  );
`endif

endmodule
