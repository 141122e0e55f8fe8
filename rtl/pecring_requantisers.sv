// SPDX-License-Identifier: Apache-2.0

// Turns steps of sums into bytes, in order. Sums go straight to the scaler and leave 7 cycles
// later; element-wise operators take 5 more in the combiner. No stage ever stalls, so when a step
// is taken depends only on the operators. It must hold still until then.
module pecring_requantisers #(
  localparam int unsigned ChannelWidth  = pecring_pkg::ChannelWidth,
  localparam int unsigned OutputBits    = pecring_pkg::OutputBits,
  localparam int unsigned StepLanes     = pecring_pkg::StepLanes,
  localparam int unsigned SumBits       = pecring_pkg::SumBits,
  localparam int unsigned TableRowBits  = pecring_pkg::TableRowBits,
  localparam int unsigned TableWordBits = pecring_pkg::TableWordBits
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,

  // Sums in
  input  logic                              in_valid_i,
  output logic                              in_ready_o,
  input  logic [StepLanes*SumBits-1:0]      sums_i,
  input  logic [StepLanes*OutputBits-1:0]   operands_i,
  input  logic [StepLanes*ChannelWidth-1:0] channels_i,
  input  pecring_pkg::finish_t              finish_i,
  input  logic                              tag_i,

  // Bytes out, with no back-pressure
  output logic                              out_valid_o,
  output logic [StepLanes*OutputBits-1:0]   bytes_o,
  output logic                              tag_o,

  // The function table, which is indexed by the unsigned byte
  input  logic                              table_write_i,
  input  logic [TableRowBits-1:0]           table_row_i,
  input  logic [TableWordBits-1:0]          table_data_i
);

  localparam int unsigned ExponentBits = pecring_pkg::ExponentBits;
  localparam int unsigned PassBits     = pecring_pkg::PassBits;
  localparam int unsigned ScaledBits   = pecring_pkg::ScaledBits;
  localparam int unsigned TotalBits    = pecring_pkg::TotalBits;

  logic holds_any;
  logic holds_square;
  logic square_collides;
  logic looping;

  ///////////////////
  // Taking a step //
  ///////////////////

  // No step may overtake one on a longer way. A square enters the scaler again 4 cycles after it
  // leaves the combiner, which must then have nothing to give.
  logic                plain;
  logic                waits;
  logic                goes;
  logic [PassBits-1:0] pass_d, pass_q;
  logic                last_pass;

  assign plain      = finish_i.combine == pecring_pkg::CombineNone;
  assign waits      = plain ? holds_any || looping :
                      (finish_i.combine == pecring_pkg::CombineSquare) ? square_collides :
                      holds_square;
  assign goes       = in_valid_i && !waits;
  assign last_pass  = (finish_i.combine == pecring_pkg::CombineFloatAdd) ? pass_q == 2'd1 :
                      finish_i.combine != pecring_pkg::CombineFloatSubtract || pass_q == 2'd2;
  assign pass_d     = goes ? (last_pass ? '0 : pass_q + 1'b1) : pass_q;
  assign in_ready_o = !waits && last_pass;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      pass_q <= '0;
    end else begin
      pass_q <= pass_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      sums_wait_for_the_combiner: cover (in_valid_i && plain && holds_any);
      sums_wait_for_a_square: cover (in_valid_i && plain && looping);
    end
  end
`endif

  //////////////////
  // The pipeline //
  //////////////////

  pecring_pkg::ending_t            ending;
  pecring_pkg::channel_t           first_channel;
  logic [StepLanes*OutputBits-1:0] low_bytes;

  assign ending.zero     = finish_i.zero;
  assign ending.min      = finish_i.min;
  assign ending.max      = finish_i.max;
  assign ending.lookup   = finish_i.lookup;
  assign ending.rounding = finish_i.rounding;
  assign ending.as_uint8 = finish_i.as_uint8;
  assign ending.tag      = tag_i;
  assign first_channel   = channels_i[ChannelWidth-1:0];

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    assign low_bytes[i*OutputBits +: OutputBits] = sums_i[i*SumBits +: OutputBits];
  end

  logic                           term_valid;
  logic [StepLanes*TotalBits-1:0] term_values;
  logic [StepLanes-1:0]           term_by_bias;
  pecring_pkg::term_use_t         term_usage;

  pecring_requant_combiner u_combiner (
    .clk_i,
    .rst_ni,
    .valid_i          (goes && !plain),
    .pass_i           (pass_q),
    .last_pass_i      (last_pass),
    .low_bytes_i      (low_bytes),
    .operands_i,
    .combine_i        (finish_i.combine),
    .pair_i           (finish_i.pair),
    .channel_i        (first_channel),
    .ending_i         (ending),
    .holds_any_o      (holds_any),
    .holds_square_o   (holds_square),
    .square_collides_o(square_collides),
    .term_valid_o     (term_valid),
    .term_values_o    (term_values),
    .term_by_bias_o   (term_by_bias),
    .term_usage_o     (term_usage)
  );

  logic                              product_valid;
  logic [StepLanes*ScaledBits-1:0]   product_values;
  logic [StepLanes*ExponentBits-1:0] product_exponents;
  pecring_pkg::ending_t              product_ending;

  pecring_requant_scaler u_scaler (
    .clk_i,
    .rst_ni,
    .valid_i            (goes && plain),
    .sums_i,
    .sum_shift_i        (finish_i.sum_shift),
    .channels_i,
    .ending_i           (ending),
    .term_valid_i       (term_valid),
    .term_values_i      (term_values),
    .term_by_bias_i     (term_by_bias),
    .term_usage_i       (term_usage),
    .looping_o          (looping),
    .product_valid_o    (product_valid),
    .product_values_o   (product_values),
    .product_exponents_o(product_exponents),
    .product_ending_o   (product_ending)
  );

  logic                            level_valid;
  logic [StepLanes*OutputBits-1:0] level_values;
  logic                            level_lookup;
  logic                            level_tag;

  pecring_requant_rounder u_rounder (
    .clk_i,
    .rst_ni,
    .product_valid_i    (product_valid),
    .product_values_i   (product_values),
    .product_exponents_i(product_exponents),
    .product_ending_i   (product_ending),
    .level_valid_o      (level_valid),
    .level_values_o     (level_values),
    .level_lookup_o     (level_lookup),
    .level_tag_o        (level_tag)
  );

  pecring_function_table u_table (
    .clk_i,
    .rst_ni,
    .table_write_i,
    .table_row_i,
    .table_data_i,
    .level_valid_i (level_valid),
    .level_values_i(level_values),
    .level_lookup_i(level_lookup),
    .level_tag_i   (level_tag),
    .out_valid_o,
    .bytes_o,
    .tag_o
  );

  logic unused_other_fields;
  assign unused_other_fields = ^{finish_i.wide, finish_i.paired, finish_i.fused};

endmodule
