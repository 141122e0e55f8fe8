// Turns sums into bytes, in order, four cycles after they are taken. An input takes one cycle, or
// two in an addition and four in a multiplication, and holds still until it is taken. Each lane
// only estimates its product. Where that is too close to a tie to round, all lanes wait while the
// exact unit redoes it.
module pecring_requantisers #(
  localparam int unsigned StepLanes   = pecring_pkg::StepLanes,
  localparam int unsigned ProblemBits = 78
) (
  input  logic                     clk_i,
  input  logic                     rst_ni,

  // Sums in. Lane 0 is always used
  input  logic                     in_valid_i,
  output logic                     in_ready_o,
  input  logic [StepLanes*32-1:0]  sums_i,
  input  logic [StepLanes*8-1:0]   operands_i,
  input  logic [StepLanes*128-1:0] channels_i,
  input  pecring_pkg::finish_t     finish_i,
  input  logic [StepLanes-1:0]     used_i,
  input  logic                     tag_i,

  // Bytes out, with no back-pressure
  output logic                     out_valid_o,
  output logic [StepLanes*8-1:0]   bytes_o,
  output logic                     tag_o,

  // The function table, which is indexed by the unsigned byte
  input  logic                     table_write_i,
  input  logic [5:0]               table_row_i,
  input  logic [31:0]              table_data_i
);

  logic [StepLanes-1:0] doubts;
  logic                 advance;
  logic [2:0]           giving_d, giving_q;
  logic [2:0]           adding_d, adding_q;

  assign advance = !(|doubts);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      giving_q <= '0;
      adding_q <= '0;
    end else begin
      giving_q <= giving_d;
      adding_q <= adding_d;
    end
  end

  ////////////
  // Passes //
  ////////////

  // An addition sends the sum and then the operand through the lanes. A multiplication sends the
  // sum with the operand as its scale, waits for that product, and sends it through again.
  logic [1:0] phase_d, phase_q;
  logic       adds;
  logic       multiplies;
  logic       last_pass;
  logic       recipe_held;

  assign adds       = finish_i.combine == pecring_pkg::CombineAdd;
  assign multiplies = finish_i.combine == pecring_pkg::CombineMultiply;
  assign last_pass  = adds ? phase_q == 2'd1 : !multiplies || phase_q == 2'd3;
  assign in_ready_o = advance && (!in_valid_i || last_pass);

  always_comb begin
    phase_d = phase_q;
    if (in_valid_i && advance) begin
      if (last_pass) begin
        phase_d = '0;
      end else if (!adds || recipe_held) begin
        phase_d = phase_q + 2'd1;
      end
    end
  end

  logic                       second_pass;
  pecring_pkg::requant_pass_t pass;
  assign second_pass         = phase_q == 2'd1;
  assign pass.takes_bias     = !adds && !multiplies;
  assign pass.takes_operand  = second_pass;
  assign pass.takes_product  = phase_q == 2'd3;
  assign pass.offset         = second_pass ? $signed(finish_i.pair.operand_offset) :
                               $signed(finish_i.pair.sum_offset);
  assign pass.operand_offset = finish_i.pair.operand_offset;
  assign pass.negates        = adds && finish_i.pair.subtract &&
                               finish_i.pair.swapped ^ second_pass;
  assign pass.factors        = multiplies && !last_pass;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      phase_q <= '0;
    end else begin
      phase_q <= phase_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      lane_0_is_used: assume (!in_valid_i || used_i[0]);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

  ///////////////////////////////////
  // What travels beside the lanes //
  ///////////////////////////////////

  pecring_pkg::requant_ticket_t ticket;
  pecring_pkg::requant_ticket_t ticket_1_q;
  pecring_pkg::requant_ticket_t ticket_2_q;
  pecring_pkg::requant_ticket_t ticket_3_q;
  logic [StepLanes-1:0]         used_1_q;
  logic [StepLanes-1:0]         used_2_q;
  logic [StepLanes-1:0]         used_3_q;
  logic                         factors_1_q;
  logic                         factors_2_q;

  assign ticket.zero     = finish_i.zero;
  assign ticket.min      = finish_i.min;
  assign ticket.max      = finish_i.max;
  assign ticket.lookup   = finish_i.lookup;
  assign ticket.rounding = pecring_pkg::rounding_e'(finish_i.rounding);
  assign ticket.as_uint8 = finish_i.as_uint8;
  assign ticket.adds     = adds;
  assign ticket.tag      = tag_i;

  // Only an input's last pass gives a result.
  always_comb begin
    giving_d = giving_q;
    adding_d = adding_q;
    if (advance) begin
      giving_d = {giving_q[1:0], in_valid_i && last_pass};
      adding_d = {adding_q[1:0], in_valid_i && last_pass && adds};
    end
  end

  logic leaving;
  logic left_q;
  logic left_tag_q;
  logic looked_up_q;

  assign leaving     = giving_q[2] && advance;
  assign out_valid_o = left_q;
  assign tag_o       = left_tag_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      left_q <= 1'b0;
    end else begin
      left_q <= leaving;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance) begin
      ticket_1_q  <= ticket;
      ticket_2_q  <= ticket_1_q;
      ticket_3_q  <= ticket_2_q;
      used_1_q    <= used_i;
      used_2_q    <= used_1_q;
      used_3_q    <= used_2_q;
      factors_1_q <= pass.factors;
      factors_2_q <= factors_1_q;
    end
    left_tag_q  <= ticket_3_q.tag;
    looked_up_q <= ticket_3_q.lookup;
  end

  //////////////////////////////////
  // The constants of an addition //
  //////////////////////////////////

  // There is one copy, so an addition with other constants waits for those ahead of it.
  pecring_pkg::channel_t        first_channel;
  pecring_pkg::requant_recipe_t wanted_recipe;
  logic                         unused_first_channel;
  pecring_pkg::requant_recipe_t recipe_q;

  assign first_channel                 = channels_i[127:0];
  assign wanted_recipe.pair            = finish_i.pair;
  assign wanted_recipe.late_multiplier = first_channel.late_multiplier;
  assign wanted_recipe.last            = first_channel.bias;
  assign unused_first_channel          = ^{first_channel.multiplier,
                                           $signed(first_channel.exponent),
                                           first_channel.operand_multiplier,
                                           $signed(first_channel.operand_exponent)};
  assign recipe_held                   = !(|adding_q) || recipe_q == wanted_recipe;

  always_ff @(posedge clk_i) begin
    if (!(|adding_q)) begin
      recipe_q <= wanted_recipe;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      waits_for_recipe: cover (in_valid_i && adds && !recipe_held);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

  ///////////
  // Lanes //
  ///////////

  logic              nudges_q;
  logic [3:0]        margin;
  logic [10:0]       checked_q;
  logic signed [8:0] floor_q;
  logic signed [8:0] ceiling_q;

  assign margin = adding_q[1] ? recipe_q.pair.margin : 4'd0;

  // Empty lanes rest. An earlier pass is in them only while its input is valid.
  logic                             lanes_move;
  logic [StepLanes*ProblemBits-1:0] problems;
  logic [StepLanes-1:0]             solved;
  logic signed [10:0]               solution;

  assign lanes_move = advance && (in_valid_i || |giving_q[1:0]);

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    pecring_requant_lane u_lane (
      .clk_i        (clk_i),
      .rst_ni       (rst_ni),
      .advance_i    (lanes_move),
      .pass_i       (pass),
      .sum_i        (sums_i[i*32 +: 32]),
      .operand_i    (operands_i[i*8 +: 8]),
      .channel_i    (channels_i[i*128 +: 128]),
      .accumulates_i(adding_q[1]),
      .factors_i    (factors_2_q),
      .nudges_i     (nudges_q),
      .live_i       (giving_q[2] && used_3_q[i]),
      .checked_i    (checked_q),
      .floor_i      (floor_q),
      .ceiling_i    (ceiling_q),
      .zero_i       ($signed(ticket_3_q.zero)),
      .min_i        ($signed(ticket_3_q.min)),
      .max_i        ($signed(ticket_3_q.max)),
      .lookup_i     (ticket_3_q.lookup),
      .doubt_o      (doubts[i]),
      .problem_o    (problems[i*ProblemBits +: ProblemBits]),
      .solved_i     (solved[i]),
      .solution_i   (solution),
      .looked_up_i  (looked_up_q),
      .result_o     (bytes_o[i*8 +: 8]),
      .table_write_i(table_write_i),
      .table_row_i  (table_row_i),
      .table_data_i (table_data_i)
    );
  end

  pecring_requant_exact u_exact (
    .clk_i     (clk_i),
    .rst_ni    (rst_ni),
    .doubts_i  (doubts),
    .problems_i(problems),
    .recipe_i  (recipe_q),
    .zero_i    ($signed(ticket_3_q.zero)),
    .rounding_i(pecring_pkg::rounding_e'(ticket_3_q.rounding)),
    .as_uint8_i(ticket_3_q.as_uint8),
    .adds_i    (ticket_3_q.adds),
    .solved_o  (solved),
    .solution_o(solution)
  );

  always_ff @(posedge clk_i) begin
    if (advance) begin
      nudges_q  <= giving_q[0] && !ticket_1_q.adds &&
                   ticket_1_q.rounding == pecring_pkg::RoundingDouble;
      checked_q <= {11{1'b1}} << margin;
      floor_q   <= 9'($signed(ticket_2_q.min)) - 9'($signed(ticket_2_q.zero));
      ceiling_q <= 9'($signed(ticket_2_q.max)) - 9'($signed(ticket_2_q.zero));
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      several_lanes_doubt: cover (|(doubts & (doubts - 4'd1)));
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

endmodule
