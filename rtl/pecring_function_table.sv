// Replaces each byte by its entry, or passes it on, in one cycle. The entries are flops with a read
// port for each lane, which is smaller than a macro for each.
module pecring_function_table #(
  localparam int unsigned StepLanes = pecring_pkg::StepLanes
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   table_write_i,
  input  logic [5:0]             table_row_i,
  input  logic [31:0]            table_data_i,
  input  logic                   level_valid_i,
  input  logic [StepLanes*8-1:0] level_values_i,
  input  logic                   level_lookup_i,
  input  logic                   level_tag_i,
  output logic                   out_valid_o,
  output logic [StepLanes*8-1:0] bytes_o,
  output logic                   tag_o
);

  logic [31:0] rows_q [64];

  always_ff @(posedge clk_i) begin
    if (table_write_i) begin
      rows_q[table_row_i] <= table_data_i;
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
    logic [7:0]  level;
    logic [31:0] row;
    logic [7:0]  result_q;

    assign level             = level_values_i[i*8 +: 8];
    assign row               = rows_q[level[7:2]];
    assign bytes_o[i*8 +: 8] = result_q;

    always_ff @(posedge clk_i) begin
      result_q <= level_lookup_i ? row[level[1:0]*8 +: 8] : level;
    end
  end

endmodule
