// Packs the non-zero bytes of each beat, with their weight rows, into consecutive slots of the
// operand queue, and counts them. A task starts on a fresh group of multipliers. The count follows
// the beat at once, and the slots a cycle later.
module pecring_compactor #(
  localparam int unsigned Slots = 8
) (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                valid_i,
  input  logic [Slots*8-1:0]  bytes_i,
  input  logic [8:0]          row_i,

  // Operands of the task so far, this beat's included
  output logic [7:0]          count_o,

  // For each slot: whether it is written, whether in the queue's next row, and with what
  output logic [Slots-1:0]    write_o,
  output logic [Slots-1:0]    ahead_o,
  output logic [Slots*17-1:0] entries_o,

  // Rows of the queue that this beat completes
  output logic [1:0]          filled_o,

  // The value that is skipped, and whether the beat ends its task
  input  logic [7:0]          zero_i,
  input  logic                close_i
);

  logic [Slots-1:0] keep;

  for (genvar i = 0; i < Slots; i++) begin : gen_keep
    assign keep[i] = valid_i && bytes_i[i*8 +: 8] != zero_i;
  end

  logic [2:0] next_slot_d, next_slot_q;
  logic [4:0] first;
  assign first = 5'(next_slot_q);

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

  (* mem2reg *) logic [2:0] places [Slots];

  for (genvar i = 0; i < Slots; i++) begin : gen_place
    logic [Slots-1:0] earlier;
    logic [4:0]       place;
    logic             unused_carry;

    assign earlier      = keep & ~({Slots{1'b1}} << i);
    assign place        = first + 5'($countones(earlier));
    assign places[i]    = place[2:0];
    assign unused_carry = ^place[4:3];
  end

  (* mem2reg *) logic [2:0] source [Slots];
  logic [Slots-1:0]         taken;

  always_comb begin
    taken = '0;
    for (int entry = 0; entry < Slots; entry++) begin
      source[entry] = '0;
    end
    for (int i = 0; i < Slots; i++) begin
      if (keep[i]) begin
        taken[places[i]]  = 1'b1;
        source[places[i]] = 3'(i);
      end
    end
  end

  logic [Slots-1:0]   write_q;
  logic [2:0]         start_q;
  logic [Slots*8-1:0] bytes_q;
  logic [8:0]         row_q;

  assign write_o = write_q;
  assign ahead_o = ~({Slots{1'b1}} << start_q);

  for (genvar i = 0; i < Slots; i++) begin : gen_slot
    logic [2:0] source_q;
    assign entries_o[i*17 +: 17] = {row_q + 9'(source_q), bytes_q[source_q*8 +: 8]};

    always_ff @(posedge clk_i) begin
      source_q <= source[i];
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      write_q <= '0;
    end else begin
      write_q <= taken;
    end
  end

  always_ff @(posedge clk_i) begin
    start_q <= next_slot_q;
    bytes_q <= bytes_i;
    row_q   <= row_i;
  end

  //////////////
  // Counting //
  //////////////

  logic [7:0] count_d, count_q;
  logic [4:0] kept;
  logic       finish;
  logic [4:0] reached;
  logic [1:0] filled_q;

  assign kept        = 5'($countones(keep));
  assign finish      = valid_i && close_i;
  assign reached     = finish ? (5'(first + kept + 1'b1) / 5'd2) * 5'd2 : first + kept;
  assign next_slot_d = reached[2:0];
  assign filled_o    = filled_q;
  assign count_o     = count_q + 8'(kept);
  assign count_d     = finish ? '0 : count_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      count_q  <= '0;
      filled_q <= '0;
    end else begin
      count_q  <= count_d;
      filled_q <= {reached >= 5'd16, reached >= 5'd8 && reached < 5'd16};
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
