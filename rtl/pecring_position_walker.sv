// SPDX-License-Identifier: Apache-2.0

// Walks an instruction's blocks, output rows and output columns, a position a cycle. While no
// instruction runs it keeps loading the first position of the next. The counts start at 1.
module pecring_position_walker #(
  localparam int unsigned ChannelStep = 4
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  logic                   op_valid_i,
  output logic                   op_ready_o,
  input  pecring_pkg::compute_t  op_data_i,
  input  pecring_pkg::layer_t    layer_i,
  input  pecring_pkg::stock_t    stock_i,
  output logic                   position_valid_o,
  input  logic                   position_ready_i,
  output pecring_pkg::position_t position_data_o
);

  localparam int unsigned AddressBits    = pecring_pkg::AddressBits;
  localparam int unsigned BlockBits      = pecring_pkg::BlockBits;
  localparam int unsigned ChannelRowBits = pecring_pkg::ChannelRowBits;
  localparam int unsigned CountBits      = pecring_pkg::CountBits;
  localparam int unsigned Lanes          = pecring_pkg::Lanes;
  localparam int unsigned PositionWidth  = pecring_pkg::PositionWidth;
  localparam int unsigned WeightRowBits  = pecring_pkg::WeightRowBits;
  localparam int unsigned LanesW         = $clog2(Lanes+1);

  logic last_column;
  logic last_row;
  logic next;
  logic new_row;
  logic new_block;

  assign next      = position_valid_o && position_ready_i;
  assign new_row   = !op_valid_i || (next && last_column);
  assign new_block = !op_valid_i || (new_row && last_row);

  ////////////
  // Blocks //
  ////////////

  logic [BlockBits-1:0]        block_d, block_q;
  logic signed [AddressBits:0] block_x_d, block_x_q;
  logic [AddressBits-1:0]      block_side_d, block_side_q;
  logic [AddressBits-1:0]      block_dest_d, block_dest_q;
  logic [WeightRowBits-1:0]    weight_row_d, weight_row_q;
  logic [ChannelRowBits-1:0]   channel_row_d, channel_row_q;

  always_comb begin
    block_d       = block_q;
    block_x_d     = block_x_q;
    block_side_d  = block_side_q;
    block_dest_d  = block_dest_q;
    weight_row_d  = weight_row_q;
    channel_row_d = channel_row_q;
    if (!op_valid_i) begin
      block_d       = 8'd1;
      block_x_d     = op_data_i.x;
      block_side_d  = op_data_i.side_address;
      block_dest_d  = op_data_i.dest;
      weight_row_d  = stock_i.weight_head + op_data_i.weight_offset;
      channel_row_d = stock_i.channel_head + op_data_i.channel_offset;
    end else if (new_block) begin
      block_d      = block_q + 1'b1;
      block_x_d    = block_x_q + $signed((AddressBits+1)'(layer_i.block_x_step));
      block_side_d = block_side_q +
                     ((op_data_i.side == pecring_pkg::SideScalar) ? '0 :
                      (op_data_i.side == pecring_pkg::SideSums) ? AddressBits'(Lanes*4) :
                      AddressBits'(Lanes));
      block_dest_d = block_dest_q +
                     (op_data_i.raw ? AddressBits'(Lanes*4) :
                      (layer_i.finish.wide != pecring_pkg::WideOpNone && !layer_i.finish.paired) ?
                      AddressBits'(Lanes*2) : AddressBits'(Lanes));
      weight_row_d = weight_row_q + op_data_i.weight_step;
      if (op_data_i.channel_step) begin
        channel_row_d = channel_row_q + ChannelRowBits'(ChannelStep);
      end
    end
  end

  logic last_block;
  assign last_block = block_q == op_data_i.blocks;

  always_ff @(posedge clk_i) begin
    block_q       <= block_d;
    block_x_q     <= block_x_d;
    block_side_q  <= block_side_d;
    block_dest_q  <= block_dest_d;
    weight_row_q  <= weight_row_d;
    channel_row_q <= channel_row_d;
  end

  //////////
  // Rows //
  //////////

  logic [CountBits-1:0]        row_d, row_q;
  logic signed [CountBits+1:0] y_d, y_q;
  logic [AddressBits-1:0]      source_d, source_q;
  logic [AddressBits-1:0]      row_side_d, row_side_q;
  logic [AddressBits-1:0]      row_dest_d, row_dest_q;
  logic [AddressBits:0]        next_source_unwrapped;
  logic [AddressBits-1:0]      next_source;

  assign next_source_unwrapped = (AddressBits+1)'(source_q) +
                                 (AddressBits+1)'(op_data_i.source_step);
  assign next_source           = (next_source_unwrapped >= (AddressBits+1)'(op_data_i.source_end)) ?
                                 source_q + op_data_i.source_step - op_data_i.source_wrap :
                                 next_source_unwrapped[AddressBits-1:0];
  assign last_row              = row_q == op_data_i.rows;

  always_comb begin
    row_d      = row_q;
    y_d        = y_q;
    source_d   = source_q;
    row_side_d = row_side_q;
    row_dest_d = row_dest_q;
    if (new_block) begin
      row_d      = 15'd1;
      y_d        = op_data_i.y;
      source_d   = op_data_i.source;
      row_side_d = block_side_d;
      row_dest_d = block_dest_d;
    end else if (new_row) begin
      row_d      = row_q + 1'b1;
      y_d        = y_q + $signed((CountBits+2)'(layer_i.y_step));
      source_d   = next_source;
      row_side_d = row_side_q + op_data_i.side_y_step;
      row_dest_d = row_dest_q + op_data_i.dest_y_step;
    end
  end

  always_ff @(posedge clk_i) begin
    row_q      <= row_d;
    y_q        <= y_d;
    source_q   <= source_d;
    row_side_q <= row_side_d;
    row_dest_q <= row_dest_d;
  end

  /////////////
  // Columns //
  /////////////

  logic [CountBits-1:0]        column_d, column_q;
  logic signed [AddressBits:0] x_d, x_q;
  logic [AddressBits-1:0]      side_d, side_q;
  logic [AddressBits-1:0]      dest_d, dest_q;
  logic                        first_column_d, first_column_q;

  assign first_column_d = new_row || (first_column_q && !next);
  assign last_column    = column_q == op_data_i.columns;

  // Past the first column, a window's kept columns are not read again.
  logic signed [AddressBits:0] x_step;
  assign x_step = $signed((AddressBits+1)'(layer_i.x_step)) +
                  (first_column_q ? $signed((AddressBits+1)'(layer_i.kept_x)) : 18'sd0);

  always_comb begin
    column_d = column_q;
    x_d      = x_q;
    side_d   = side_q;
    dest_d   = dest_q;
    if (new_row) begin
      column_d = 15'd1;
      x_d      = block_x_d;
      side_d   = row_side_d;
      dest_d   = row_dest_d;
    end else if (next) begin
      column_d = column_q + 1'b1;
      x_d      = x_q + x_step;
      side_d   = side_q + op_data_i.side_x_step;
      dest_d   = dest_q + op_data_i.dest_x_step;
    end
  end

  logic last;
  logic unused_fields;
  assign last                         = last_column && last_row && last_block;
  assign position_valid_o             = op_valid_i;
  assign position_data_o.x            = x_q;
  assign position_data_o.y            = y_q;
  assign position_data_o.source       = source_q;
  assign position_data_o.weight_row   = weight_row_q;
  assign position_data_o.channel_row  = channel_row_q;
  assign position_data_o.lanes        = last_block ? op_data_i.last_lanes : LanesW'(Lanes);
  assign position_data_o.side         = side_q;
  assign position_data_o.dest         = dest_q;
  assign position_data_o.first_column = first_column_q;
  assign position_data_o.last_column  = last_column;
  assign position_data_o.ends_block   = last_column && last_row;
  assign position_data_o.last         = last;
  assign op_ready_o                   = position_ready_i && last;
  assign unused_fields                = ^{op_data_i, layer_i, stock_i.level};

  always_ff @(posedge clk_i) begin
    column_q       <= column_d;
    x_q            <= x_d;
    side_q         <= side_d;
    dest_q         <= dest_d;
    first_column_q <= first_column_d;
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(PositionWidth)) u_position_checker (
    .clk_i,
    .rst_ni,
    .valid_i(position_valid_o),
    .ready_i(position_ready_i),
    .data_i (position_data_o)
  );
`endif

endmodule
