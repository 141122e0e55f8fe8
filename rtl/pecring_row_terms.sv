// SPDX-License-Identifier: Apache-2.0

// Gives each value's term of the total, which is its exponential or its squared distance. In a
// normalisation's last pass it multiplies the distance by the row's gain instead. Latency 1.
module pecring_row_terms #(
  localparam int unsigned GuardedBits  = pecring_pkg::GuardedBits,
  localparam int unsigned RowReadBytes = pecring_pkg::RowReadBytes,
  localparam int unsigned RoundedBits  = 12
) (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  pecring_pkg::row_settings_t settings_i,
  input  logic                       valid_i,
  input  pecring_pkg::row_tag_t      tag_i,
  input  logic [8*RowReadBytes-1:0]  word_i,
  input  logic [GuardedBits-1:0]     gain_i,
  output logic                       term_valid_o,
  output pecring_pkg::row_term_t     term_o
);

  localparam int unsigned RowFactorBits = pecring_pkg::RowFactorBits;

  logic [GuardedBits-1:0] exponential;
  logic [GuardedBits-1:0] summand;
  logic [GuardedBits-1:0] distance;
  logic [GuardedBits-1:0] factor;

  assign exponential = GuardedBits'(word_i[RowFactorBits-1:0]);
  assign summand     = settings_i.rounds_terms ?
                       ((exponential >> RoundedBits) +
                        GuardedBits'(word_i[RoundedBits-1])) << RoundedBits : exponential;
  assign distance    = GuardedBits'(tag_i.distance);
  assign factor      = tag_i.outputs ? gain_i : distance;

  // In a softmax the distance is 0.
  pecring_pkg::row_term_t next;
  logic                   valid_q;
  pecring_pkg::row_term_t term_q;
  logic                   unused_fields;

  assign next.tag      = tag_i;
  assign next.word     = word_i;
  assign next.value    = (settings_i.softmax ? summand : '0) | (distance * factor);
  assign term_valid_o  = valid_q;
  assign term_o        = term_q;
  assign unused_fields = ^{settings_i.length, settings_i.zero, settings_i.source_shared,
                           settings_i.dest_shared, settings_i.constants_shared,
                           settings_i.constants};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q <= 1'b0;
    end else begin
      valid_q <= valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      term_q <= next;
    end
  end

endmodule
