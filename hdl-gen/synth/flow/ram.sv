// Stands in for the RAM wrappers, as an ASIC's own would: macros, and the logic that joins them.
// The flow defines the wrappers' names and the size of the largest macro.

// Has a macro's timing. The flow writes a Liberty cell for each shape.
(* blackbox *)
module ram_macro #(
  parameter int unsigned Words       = 2,
  parameter int unsigned Bits        = 1,
  parameter int unsigned Slices      = 1,
  parameter int unsigned AddressBits = 1
) (
  input  logic                   clk,
  input  logic                   read, write,
  input  logic [AddressBits-1:0] read_address, write_address,
  input  logic [Slices-1:0]      write_mask,
  input  logic [Bits-1:0]        write_data,
  output logic [Bits-1:0]        read_data
);
endmodule

// Finds a word among `Rows` macros of `Words` words each.
module ram_decoder #(
  parameter int unsigned Rows        = 1,
  parameter int unsigned Words       = 2,
  parameter int unsigned AddressBits = 1
) (
  input  logic [AddressBits-1:0]      address,
  output logic [Rows-1:0]             selected,
  output logic [Rows*AddressBits-1:0] word
);
  for (genvar row = 0; row < Rows; row++) begin : gen_row
    if (Rows == 2 ** $clog2(Rows)) begin : gen_interleaved
      assign selected[row] = address % Rows == row;
      assign word[row*AddressBits +: AddressBits] = address / Rows;
    end else begin : gen_in_order
      assign selected[row] = address >= row * Words && address < (row + 1) * Words;
      assign word[row*AddressBits +: AddressBits] = address - row * Words;
    end
  end
endmodule

// The fewest equal macros that hold a RAM.
module ram_macros #(
  parameter int unsigned Width = 1,
  parameter int unsigned Depth = 2,
  parameter int unsigned Slice = 1
) (
  input  logic                     clk_i,
  input  logic                     read_i, write_i,
  input  logic [$clog2(Depth)-1:0] read_address_i, write_address_i,
  input  logic [Width/Slice-1:0]   write_mask_i,
  input  logic [Width-1:0]         write_data_i,
  output logic [Width-1:0]         read_data_o
);
  localparam int unsigned Rows        = (Depth + `MAX_WORDS - 1) / `MAX_WORDS;
  localparam int unsigned Columns     = (Width + `MAX_BITS - 1) / `MAX_BITS;
  localparam int unsigned Words       = (Depth + Rows - 1) / Rows;
  localparam int unsigned Bits        = (Width + Columns - 1) / Columns;
  localparam int unsigned RowBits     = Columns * Bits;
  localparam int unsigned AddressBits = $clog2(Depth);
  localparam int unsigned WordBits    = $clog2(Words);
  // The bits that one bit of a macro's mask covers.
  localparam int unsigned Grain       = Bits % Slice == 0 ? Slice : Slice % Bits == 0 ? Bits : 1;

  logic [Rows-1:0]             reads, writes, was_read_q;
  logic [Rows*AddressBits-1:0] read_word, write_word;
  logic [RowBits-1:0]          write_data;
  logic [RowBits/Grain-1:0]    write_mask;
  logic [Rows*RowBits-1:0]     read_data;

  ram_decoder #(Rows, Words, AddressBits) u_read (read_address_i, reads, read_word);
  ram_decoder #(Rows, Words, AddressBits) u_write (write_address_i, writes, write_word);
  assign write_data = write_data_i;
  for (genvar i = 0; i < RowBits / Grain; i++) begin : gen_mask
    assign write_mask[i] = write_mask_i[i * Grain % Width / Slice];
  end

  for (genvar row = 0; row < Rows; row++) begin : gen_row
    for (genvar column = 0; column < Columns; column++) begin : gen_column
      (* keep *)
      ram_macro #(
        .Words(Words), .Bits(Bits), .Slices(Bits / Grain), .AddressBits(WordBits)
      ) u_macro (
        .clk(clk_i),
        .read(read_i & reads[row]),
        .write(write_i & writes[row]),
        .read_address(read_word[row*AddressBits +: WordBits]),
        .write_address(write_word[row*AddressBits +: WordBits]),
        .write_mask(write_mask[column*Bits/Grain +: Bits/Grain]),
        .write_data(write_data[column*Bits +: Bits]),
        .read_data(read_data[row*RowBits + column*Bits +: Bits])
      );
    end
  end

  always_ff @(posedge clk_i) begin
    if (read_i) was_read_q <= reads;
  end

  always_comb begin
    read_data_o = '0;
    for (int row = 0; row < Rows; row++) begin
      if (Rows == 1 || was_read_q[row]) read_data_o |= read_data[row*RowBits +: Width];
    end
  end
endmodule

module `RAM_1RW #(
  parameter int unsigned Width = 1,
  parameter int unsigned Depth = 2,
  parameter int unsigned Slice = 1
) (
  input  logic                     clk_i,
`ifdef RAM_PINS
  input  logic [`RAM_PINS-1:0]     ram_pins_i,
`endif
  input  logic                     select_i, write_i,
  input  logic [$clog2(Depth)-1:0] address_i,
  input  logic [Width/Slice-1:0]   write_mask_i,
  input  logic [Width-1:0]         write_data_i,
  output logic [Width-1:0]         read_data_o
);
  ram_macros #(Width, Depth, Slice) u_macros (
    .read_i(select_i & !write_i),
    .write_i(select_i & write_i),
    .read_address_i(address_i),
    .write_address_i(address_i),
    .*
  );
endmodule

module `RAM_1R1W #(
  parameter int unsigned Width = 1,
  parameter int unsigned Depth = 2,
  parameter int unsigned Slice = 1
) (
  input  logic                     clk_i,
`ifdef RAM_PINS
  input  logic [`RAM_PINS-1:0]     ram_pins_i,
`endif
  input  logic                     read_i, write_i,
  input  logic [$clog2(Depth)-1:0] read_address_i, write_address_i,
  input  logic [Width/Slice-1:0]   write_mask_i,
  input  logic [Width-1:0]         write_data_i,
  output logic [Width-1:0]         read_data_o
);
  ram_macros #(Width, Depth, Slice) u_macros (.*);
endmodule
