// Holds packed operands, a RAM for each slot of a row. It takes up to a row a cycle and gives one
// group, an operand for each multiplier, the cycle after a read.
module pecring_operand_queue #(
  localparam int unsigned Slots = 8
) (
  input  logic                clk_i,
  input  logic                rst_ni,

  // From the compactor
  input  logic [Slots-1:0]    write_i,
  input  logic [Slots-1:0]    ahead_i,
  input  logic [Slots*17-1:0] entries_i,
  input  logic [1:0]          filled_i,
  output logic                room_o,

  // To the multipliers
  input  logic                read_i,
  output logic [33:0]         operands_o
);

  logic [6:0] tail_d, tail_q;
  logic [6:0] head_d, head_q;
  logic [1:0] group_d, group_q;

  assign tail_d = tail_q + 7'(filled_i);

  always_comb begin
    head_d  = head_q;
    group_d = group_q;
    if (read_i && group_q == 2'd3) begin
      group_d = '0;
      head_d  = head_q + 1'b1;
    end else if (read_i) begin
      group_d = group_q + 1'b1;
    end
  end

  logic [6:0] rows;
  assign rows = tail_q - head_q;

  // A beat that closes a task can complete two rows, and the compactor holds one more beat.
  logic [5:0]          next_row;
  logic [Slots*17-1:0] row;
  assign room_o   = rows < 7'd48;
  assign next_row = tail_q[5:0] + 1'b1;

  for (genvar i = 0; i < Slots; i++) begin : gen_slot
    pecring_ram_1r1w #(
      .Width(17),
      .Depth(64),
      .Slice(17)
    ) u_slot (
      .clk_i,
      .write_i        (write_i[i]),
      .write_address_i(ahead_i[i] ? next_row : tail_q[5:0]),
      .write_mask_i   (1'b1),
      .write_data_i   (entries_i[i*17 +: 17]),
      .read_i,
      .read_address_i (head_q[5:0]),
      .read_data_o    (row[i*17 +: 17])
    );
  end

  logic [1:0] read_group_q;
  assign operands_o = row[read_group_q*34 +: 34];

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
      read_group_q <= group_q;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      never_overflows: assert (rows < 7'd64);
    end
  end
`endif

endmodule
