// SPDX-License-Identifier: Apache-2.0

// Packs the non-zero bytes of each beat, with their weight rows, into consecutive slots of the
// operand queue, and counts them. A task starts on a fresh group of multipliers. The count follows
// the beat at once, and the slots a cycle later.
module pecring_compactor #(
  localparam int unsigned Multipliers      = pecring_pkg::Multipliers,
  localparam int unsigned OperandCountBits = pecring_pkg::OperandCountBits,
  localparam int unsigned OperandWidth     = pecring_pkg::OperandWidth,
  localparam int unsigned Slots            = pecring_pkg::Slots,
  localparam int unsigned WeightRowBits    = pecring_pkg::WeightRowBits,
  localparam int unsigned SlotBits         = $clog2(Slots),
  localparam int unsigned PlaceBits        = $clog2(Slots*2+Multipliers)
) (
  input  logic                          clk_i,
  input  logic                          rst_ni,
  input  logic                          valid_i,
  input  logic [Slots*8-1:0]            bytes_i,
  input  logic [WeightRowBits-1:0]      row_i,

  // Operands of the task so far, this beat's included
  output logic [OperandCountBits-1:0]   count_o,

  // For each slot: whether it is written, whether in the queue's next row, and with what. Then the
  // rows that are completed.
  output logic [Slots-1:0]              write_o,
  output logic [Slots-1:0]              ahead_o,
  output logic [Slots*OperandWidth-1:0] entries_o,
  output logic [1:0]                    filled_o,

  // The value that is skipped, and whether the beat ends its task
  input  logic [7:0]                    zero_i,
  input  logic                          close_i,

  // The beat is a group for 2:4 weights, which counts two operands; it only completes the open row
  input  logic                          grouped_i,
  input  logic                          aligns_i
);

  logic [Slots-1:0]    keep;
  logic [SlotBits-1:0] next_slot_d, next_slot_q;
  logic [Slots-1:0]    non_zero;

  for (genvar i = 0; i < Slots; i++) begin : gen_keep
    assign non_zero[i] = valid_i && bytes_i[i*8 +: 8] != zero_i;
  end

  // A group is kept or skipped whole, and takes one row. Zeros fill the row before the first.
  logic [Slots-1:0]     filling;
  logic [Slots-1:0]     kept_singly;
  logic [PlaceBits-1:0] first;

  assign filling     = (valid_i && aligns_i) ? ~({Slots{1'b1}} << -next_slot_q) : '0;
  assign kept_singly = non_zero | filling;
  assign keep        = kept_singly | {Slots{grouped_i && (|non_zero)}};
  assign first       = PlaceBits'(next_slot_q);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      next_slot_q <= '0;
    end else begin
      next_slot_q <= next_slot_d;
    end
  end

  /////////////
  // Packing //
  /////////////

  (* mem2reg *) logic [SlotBits-1:0] places [Slots];

  for (genvar i = 0; i < Slots; i++) begin : gen_place
    logic [Slots-1:0]     earlier;
    logic [PlaceBits-1:0] place;
    logic                 unused_carry;

    assign earlier      = keep & ~({Slots{1'b1}} << i);
    assign place        = first + PlaceBits'($countones(earlier));
    assign places[i]    = place[SlotBits-1:0];
    assign unused_carry = ^place[3:2];
  end

  (* mem2reg *) logic [SlotBits-1:0] sources [Slots];
  logic [Slots-1:0]    taken;

  always_comb begin
    taken = '0;
    for (int entry = 0; entry < Slots; entry++) begin
      sources[entry] = '0;
    end
    for (int i = 0; i < Slots; i++) begin
      if (keep[i]) begin
        taken[places[i]]   = 1'b1;
        sources[places[i]] = SlotBits'(i);
      end
    end
  end

  logic [Slots-1:0]         written_q;
  logic [Slots*8-1:0]       bytes_held_q;
  logic [WeightRowBits-1:0] row_held_q;
  logic [SlotBits-1:0]      start_q;

  assign write_o = written_q;
  assign ahead_o = ~({Slots{1'b1}} << start_q);

  for (genvar i = 0; i < Slots; i++) begin : gen_slot
    logic [SlotBits-1:0]   source_q;
    pecring_pkg::operand_t slot;
    assign slot.value = bytes_held_q[source_q*8 +: 8];
    assign slot.row   = row_held_q + WeightRowBits'(source_q);
    assign entries_o[i*OperandWidth +: OperandWidth] = slot;

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        source_q <= sources[i];
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      written_q <= '0;
    end else begin
      written_q <= taken;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      bytes_held_q <= bytes_i;
      row_held_q   <= row_i;
    end
    start_q <= next_slot_q;
  end

  //////////////
  // Counting //
  //////////////

  logic [OperandCountBits-1:0] count_d, count_q;
  logic [PlaceBits-1:0]        kept;
  logic                        finish;
  logic [PlaceBits-1:0]        reached;
  logic [1:0]                  filled_q;

  assign kept        = PlaceBits'($countones(keep));
  assign finish      = valid_i && close_i;
  assign reached     = first + kept;
  assign next_slot_d = reached[SlotBits-1:0];
  assign filled_o    = filled_q;
  assign count_o     = count_q +
                       OperandCountBits'($unsigned(PlaceBits'(grouped_i ?
                           (keep[0] ? PlaceBits'(2) : '0) : PlaceBits'($countones(kept_singly)))));
  assign count_d     = finish ? '0 : count_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      count_q  <= '0;
      filled_q <= '0;
    end else begin
      count_q  <= count_d;
      filled_q <= {reached >= PlaceBits'(Slots*2),
                   reached >= PlaceBits'(Slots) && reached < PlaceBits'(Slots*2)};
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      skips_a_zero: cover (valid_i && !(&keep));
    end
  end
`endif

endmodule
