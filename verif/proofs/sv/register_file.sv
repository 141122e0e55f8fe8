// Stands in for the register file in proofs. It remembers only the words that the harness peeks at,
// and any other word reads as anything, so whatever the real one does, this can do. A harness starts
// to peek at a word no later than the cycle after it is written.
module pecring_register_file #(
  parameter int unsigned Width       = 8,
  parameter int unsigned Depth       = 2,
  parameter int unsigned AddressBits = 1
) (
  input  logic                   clk_i,
  input  logic                   write_i,
  input  logic [AddressBits-1:0] write_address_i,
  input  logic [Width-1:0]       write_data_i,
  input  logic [AddressBits-1:0] read_address_i,
  output logic [Width-1:0]       read_data_o
);

  logic                   written_q;
  logic [AddressBits-1:0] written_address_q;
  logic [Width-1:0]       written_data_q;

  for (genvar i = 0; i < 2; i++) begin : gen_peek
    // The project's script drives these two from the harness.
    logic                   used;
    logic [AddressBits-1:0] address;
    assign used = 1'b0;

    logic [AddressBits-1:0] address_q;
    logic [Width-1:0]       data, data_q;
    logic                   is_read;
    assign is_read = used && read_address_i == address;
    assign data    = written_q && written_address_q == address ? written_data_q :
                     address == address_q                      ? data_q : $anyseq;
    always_ff @(posedge clk_i) {address_q, data_q} <= {address, data};
  end

  // Two peeks at one word see the same.
  always_comb begin
    if (gen_peek[1].used && gen_peek[0].address == gen_peek[1].address) begin
      assume (gen_peek[0].data == gen_peek[1].data);
    end
  end

  assign read_data_o = gen_peek[0].is_read ? gen_peek[0].data :
                       gen_peek[1].is_read ? gen_peek[1].data : $anyseq;

  always_ff @(posedge clk_i) begin
    {written_q, written_address_q, written_data_q} <= {write_i, write_address_i, write_data_i};
  end

endmodule
