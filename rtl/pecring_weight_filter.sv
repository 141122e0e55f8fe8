// SPDX-License-Identifier: Apache-2.0

// Notes for each weight row which PECs have a weight other than zero in it, and tells which bytes
// of a dealt beat meet such a weight. Consecutive rows lie in different banks. The answer is
// combinational.
module pecring_weight_filter #(
  localparam int unsigned Pecs          = pecring_pkg::Pecs,
  localparam int unsigned Slots         = pecring_pkg::Slots,
  localparam int unsigned WeightRowBits = pecring_pkg::WeightRowBits,
  localparam int unsigned Banks         = 4,
  localparam int unsigned BankBits      = $clog2(Banks)
) (
  input  logic                     clk_i,
  input  logic                     mark_rows_i,
  input  logic [WeightRowBits-1:0] mark_row_i,
  input  logic [Pecs-1:0]          mark_useful_i,

  // A beat's first weight row, and a bit for each of its bytes
  input  logic [WeightRowBits-1:0] row_i,
  output logic [Slots*Pecs-1:0]    useful_o
);

  (* mem2reg *) logic [Pecs-1:0] words [Banks];

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic [BankBits-1:0]      written_ahead;
    logic [WeightRowBits-1:0] written_row;
    logic [BankBits-1:0]      read_ahead;
    logic [WeightRowBits-1:0] read_row;

    assign written_ahead = BankBits'(i) - mark_row_i[BankBits-1:0];
    assign written_row   = mark_row_i + WeightRowBits'(written_ahead);
    assign read_ahead    = BankBits'(i) - row_i[BankBits-1:0];
    assign read_row      = row_i + WeightRowBits'(read_ahead);

    pecring_register_file #(
      .Width      (Pecs),
      .Depth      (64),
      .AddressBits(WeightRowBits-BankBits)
    ) u_bank (
      .clk_i,
      .write_i        (mark_rows_i && written_ahead == '0),
      .write_address_i(written_row[WeightRowBits-1:BankBits]),
      .write_data_i   (mark_useful_i),
      .read_address_i (read_row[WeightRowBits-1:BankBits]),
      .read_data_o    (words[i])
    );

    logic unused_bank;
    assign unused_bank = ^{written_row[1:0], read_row[1:0]};
  end

  for (genvar i = 0; i < Slots; i++) begin : gen_slot
    logic [BankBits-1:0] bank;
    assign bank = row_i[BankBits-1:0] + BankBits'(i);
    assign useful_o[i*Pecs +: Pecs] = words[bank];
  end

endmodule
