// SPDX-License-Identifier: Apache-2.0

// Holds packed operands, a register file for each slot of a row. It takes up to a row a cycle and
// gives one group, an operand for each multiplier, the cycle after a read.
module pecring_operand_queue #(
  localparam int unsigned Multipliers  = pecring_pkg::Multipliers,
  localparam int unsigned OperandWidth = pecring_pkg::OperandWidth,
  localparam int unsigned Slots        = pecring_pkg::Slots,
  localparam int unsigned Rows         = 16,
  localparam int unsigned RowBits      = $clog2(Rows),
  localparam int unsigned Groups       = Slots/Multipliers,
  localparam int unsigned RowsUnderWay = 3
) (
  input  logic                                clk_i,
  input  logic                                rst_ni,

  // From the compactor
  input  logic [Slots-1:0]                    write_i,
  input  logic [Slots-1:0]                    ahead_i,
  input  logic [Slots*OperandWidth-1:0]       entries_i,
  input  logic [1:0]                          filled_i,
  output logic                                room_o,

  // To the multipliers
  input  logic                                read_i,
  output logic [Multipliers*OperandWidth-1:0] operands_o,

  // For 2:4 weights a row gives two operands, each with the two values that follow it
  input  logic                                grouped_i,
  output logic [15:0]                         later_values_o
);

  localparam int unsigned Log2Groups = $clog2(Groups);

  logic [RowBits:0]      tail_d, tail_q;
  logic [RowBits:0]      head_d, head_q;
  logic [Log2Groups-1:0] group_d, group_q;

  assign tail_d = tail_q + (RowBits+1)'(filled_i);

  always_comb begin
    head_d  = head_q;
    group_d = group_q;
    if (read_i && (grouped_i ? group_q == Log2Groups'(1) : group_q == Log2Groups'(Groups-1))) begin
      group_d = '0;
      head_d  = head_q + 1'b1;
    end else if (read_i) begin
      group_d = group_q + 1'b1;
    end
  end

  logic [RowBits:0] rows;
  assign rows = tail_q - head_q;

  // The compactor holds a beat, and more may come before the scan stops.
  logic [RowBits-1:0]            next_row;
  logic [Slots*OperandWidth-1:0] row;
  assign room_o   = rows < (RowBits+1)'(Rows-RowsUnderWay);
  assign next_row = tail_q[RowBits-1:0] + 1'b1;

  for (genvar i = 0; i < Slots; i++) begin : gen_slot
    pecring_register_file #(
      .Width      (OperandWidth),
      .Depth      (16),
      .AddressBits(RowBits)
    ) u_slot (
      .clk_i,
      .write_i        (write_i[i]),
      .write_address_i(ahead_i[i] ? next_row : tail_q[RowBits-1:0]),
      .write_data_i   (entries_i[i*OperandWidth +: OperandWidth]),
      .read_address_i (head_q[RowBits-1:0]),
      .read_data_o    (row[i*OperandWidth +: OperandWidth])
    );
  end

  logic [Multipliers*OperandWidth-1:0] operands_q;
  logic [15:0]                         later;
  assign operands_o = operands_q;

  for (genvar i = 0; i < 2; i++) begin : gen_later
    pecring_pkg::operand_t after_first;
    pecring_pkg::operand_t after_second;
    logic                  unused_rows;

    assign after_first     = row[(i+1)*OperandWidth +: OperandWidth];
    assign after_second    = row[(i+2)*OperandWidth +: OperandWidth];
    assign later[i*8 +: 8] = group_q[0] ? after_second.value : after_first.value;
    assign unused_rows     = ^{after_first.row, after_second.row};
  end

  logic [15:0] later_q;
  assign later_values_o = later_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tail_q  <= '0;
      head_q  <= '0;
      group_q <= '0;
    end else begin
      tail_q  <= tail_d;
      head_q  <= head_d;
      group_q <= group_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      operands_q <= row[group_q*(Multipliers*OperandWidth) +: Multipliers*OperandWidth];
    end
    if (read_i && grouped_i) begin
      later_q <= later;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      never_overflows: assert (rows < (RowBits+1)'(Rows));
    end
  end
`endif

endmodule
