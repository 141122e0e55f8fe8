// A RAM whose port A only writes and whose port B only reads.
module pecring_ram_1r1w #(
  parameter int unsigned Width = 256,
  parameter int unsigned Depth = 64,
  parameter int unsigned Slice = 256
) (
  input  logic                     clk_i,

  // Write port
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  logic [Width/Slice-1:0]   write_mask_i,
  input  logic [Width-1:0]         write_data_i,

  // Read port
  input  logic                     read_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output logic [Width-1:0]         read_data_o
);

  logic [Width-1:0] unused_data;

  pecring_ram #(
    .Width(Width),
    .Depth(Depth),
    .Slice(Slice)
  ) u_ram (
    .clk_i      (clk_i),
    .a_read_i   (1'b0),
    .a_write_i  (write_i),
    .a_address_i(write_address_i),
    .a_mask_i   (write_mask_i),
    .a_data_i   (write_data_i),
    .a_data_o   (unused_data),
    .b_read_i   (read_i),
    .b_write_i  (1'b0),
    .b_address_i(read_address_i),
    .b_mask_i   ('0),
    .b_data_i   ('0),
    .b_data_o   (read_data_o)
  );

endmodule
