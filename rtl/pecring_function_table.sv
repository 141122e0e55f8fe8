// SPDX-License-Identifier: Apache-2.0

// Replaces each byte by its entry, or passes it on, in one cycle. The entries are flops with a read
// port for each lane, which is smaller than a macro for each.
module pecring_function_table #(
  localparam int unsigned OutputBits    = pecring_pkg::OutputBits,
  localparam int unsigned StepLanes     = pecring_pkg::StepLanes,
  localparam int unsigned TableRowBits  = pecring_pkg::TableRowBits,
  localparam int unsigned TableWordBits = pecring_pkg::TableWordBits,
  localparam int unsigned PlaceBits     = 5
) (
  input  logic                            clk_i,
  input  logic                            rst_ni,
  input  logic                            table_write_i,
  input  logic [TableRowBits-1:0]         table_row_i,
  input  logic [TableWordBits-1:0]        table_data_i,
  input  logic                            level_valid_i,
  input  logic [StepLanes*OutputBits-1:0] level_values_i,
  input  logic                            level_lookup_i,
  input  logic                            level_tag_i,
  output logic                            out_valid_o,
  output logic [StepLanes*OutputBits-1:0] bytes_o,
  output logic                            tag_o
);

  localparam int unsigned TableRows = pecring_pkg::TableRows;

  logic [TableWordBits-1:0] words_q [TableRows];

  always_ff @(posedge clk_i) begin
    if (table_write_i) begin
      words_q[table_row_i] <= table_data_i;
    end
  end

  logic valid_q;
  logic tag_q;
  assign out_valid_o = valid_q;
  assign tag_o       = tag_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      valid_q <= 1'b0;
    end else begin
      valid_q <= level_valid_i;
    end
  end

  always_ff @(posedge clk_i) begin
    tag_q <= level_tag_i;
  end

  ///////////
  // Lanes //
  ///////////

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    logic [OutputBits-1:0] level;
    assign level = level_values_i[i*OutputBits +: OutputBits];

    // The multiplexers stay still for a layer that has no table.
    logic [OutputBits-1:0]    entry;
    logic [TableWordBits-1:0] row;
    logic [OutputBits-1:0]    result_q;

    assign entry = level_lookup_i ? level : '0;
    assign row   = words_q[entry[OutputBits-1:PlaceBits]];
    assign bytes_o[i*OutputBits +: OutputBits] = result_q;

    always_ff @(posedge clk_i) begin
      if (level_valid_i) begin
        result_q <= level_lookup_i ? row[entry[PlaceBits-1:0]*OutputBits +: OutputBits] : level;
      end
    end
  end

endmodule
