// SPDX-License-Identifier: Apache-2.0

// Appends arriving weights and channel constants to their buffers, and holds the latter. The weight
// loader reserves room first, so what it sends is always accepted; the core's mover waits for room.
module pecring_weight_store #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned ChannelRowBits = pecring_pkg::ChannelRowBits,
  localparam int unsigned ChannelWidth   = pecring_pkg::ChannelWidth,
  localparam int unsigned Pecs           = pecring_pkg::Pecs,
  localparam int unsigned StepLanes      = pecring_pkg::StepLanes,
  localparam int unsigned TableRowBits   = pecring_pkg::TableRowBits,
  localparam int unsigned TableWordBits  = pecring_pkg::TableWordBits,
  localparam int unsigned WeightRowBits  = pecring_pkg::WeightRowBits,
  localparam int unsigned SlicesPerRow   = 16,
  localparam int unsigned SliceBytes     = 1,
  localparam int unsigned ChannelBytes   = 16
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  pecring_pkg::ask_t                 ask_i,
  input  logic                              reserve_i,
  input  logic                              load_valid_i,
  input  pecring_pkg::piece_t               load_i,
  output logic                              fits_o,
  input  logic                              unpacked_valid_i,
  input  logic                              unpacked_rows_i,
  input  logic [Pecs*BlockBytesBits-1:0]    unpacked_data_i,
  input  logic                              moved_valid_i,
  output logic                              moved_ready_o,
  input  pecring_pkg::flit_t                moved_data_i,
  output pecring_pkg::stock_t               stock_o,
  input  pecring_pkg::rows_t                claim_i,
  input  pecring_pkg::rows_t                spent_i,

  // To the PECs' weight RAMs
  output logic                              fill_valid_o,
  output logic [WeightRowBits-1:0]          fill_row_o,
  output logic [Pecs*16-1:0]                fill_mask_o,
  output logic [Pecs*BlockBytesBits-1:0]    fill_data_o,

  // To the weight filter
  output logic                              mark_rows_o,
  output logic [WeightRowBits-1:0]          mark_row_o,
  output logic [Pecs-1:0]                   mark_useful_o,

  // To the requantisers
  input  logic                              channel_read_i,
  input  logic [ChannelRowBits-1:0]         channel_row_i,
  output logic [StepLanes*ChannelWidth-1:0] channels_o,
  output logic                              table_write_o,
  output logic [TableRowBits-1:0]           table_row_o,
  output logic [TableWordBits-1:0]          table_data_o
);

  localparam int unsigned BusBits            = pecring_pkg::BusBits;
  localparam int unsigned Lanes              = pecring_pkg::Lanes;
  localparam int unsigned NarrowChannelWidth = pecring_pkg::NarrowChannelWidth;
  localparam int unsigned WordBits           = pecring_pkg::WordBits;

  /////////////
  // Weights //
  /////////////

  logic [14:0]                    free_weights;
  logic                           padded_ready;
  logic                           matrix_ready;
  logic                           matrix_valid;
  logic [WeightRowBits-1:0]       matrix_row;
  logic [Pecs*Lanes-1:0]          matrix_mask;
  logic [Pecs*BlockBytesBits-1:0] matrix_data;
  logic [WeightRowBits:0]         matrix_completed;

  assign moved_ready_o = moved_data_i.matrix.present ? matrix_ready : padded_ready;

  pecring_matrix_writer u_matrix_writer (
    .clk_i,
    .rst_ni,
    .flit_valid_i      (moved_valid_i && moved_data_i.matrix.present),
    .flit_ready_o      (matrix_ready),
    .flit_data_i       (moved_data_i),
    .free_rows_i       (free_weights[6 +: WeightRowBits+1]),
    .matrix_valid_o    (matrix_valid),
    .matrix_row_o      (matrix_row),
    .matrix_mask_o     (matrix_mask),
    .matrix_data_o     (matrix_data),
    .matrix_completed_o(matrix_completed)
  );

  // The mover writes part or all of one padded row, in which each PEC's lanes are adjacent.
  logic [63:0]                    moved_mask;
  logic [WordBits*4-1:0]          moved_row;
  logic [Pecs*Lanes-1:0]          either_mask;
  logic [Pecs*BlockBytesBits-1:0] either_row;

  assign moved_mask   = ~({64{1'b1}} << moved_data_i.bytes) << moved_data_i.address[5:0];
  assign moved_row    = {4{moved_data_i.data}};
  assign either_mask  = matrix_valid ? matrix_mask : moved_mask;
  assign either_row   = matrix_valid ? matrix_data : moved_row;
  assign fill_valid_o = unpacked_valid_i ||
                        (moved_valid_i && !moved_data_i.matrix.present && padded_ready) ||
                        matrix_valid;

  for (genvar i = 0; i < Pecs; i++) begin : gen_pec
    logic [SlicesPerRow-1:0] own_mask;

    for (genvar j = 0; j < SlicesPerRow; j++) begin : gen_slice
      assign own_mask[j] = either_mask[i*Lanes+j*SliceBytes];
    end

    assign fill_mask_o[i*SlicesPerRow +: SlicesPerRow] =
        unpacked_valid_i ? {SlicesPerRow{unpacked_rows_i}} : own_mask;
    assign fill_data_o[i*Lanes*8 +: Lanes*8]           =
        unpacked_valid_i ? unpacked_data_i[i*Lanes*8 +: Lanes*8] : either_row[i*Lanes*8 +: Lanes*8];
  end

  logic [WeightRowBits:0] filled;
  assign filled = unpacked_valid_i ? (WeightRowBits+1)'($countones(unpacked_rows_i)) :
                  (WeightRowBits+1)'(moved_valid_i && !moved_data_i.matrix.present &&
                                     padded_ready && moved_mask[63]) | matrix_completed;

  // A mover writes a row in pieces. A matrix comes in any order, so all of it counts as useful.
  logic [Pecs-1:0] useful_so_far_d, useful_so_far_q;
  logic [Pecs-1:0] useful;

  for (genvar j = 0; j < Pecs; j++) begin : gen_marked_pec
    logic [15:0] set;

    for (genvar k = 0; k < 16; k++) begin : gen_marked_slice
      assign set[k] = fill_mask_o[j*16+k] && (|fill_data_o[(j*16+k)*8 +: 8]);
    end

    assign useful[j] = (|set) || useful_so_far_q[j] || matrix_valid;
  end

  logic                     marked_rows_q;
  logic [WeightRowBits-1:0] row_marked_q;
  logic [Pecs-1:0]          useful_marked_q;
  logic                     reserves_weights;
  logic [WeightRowBits-1:0] weight_tail;

  assign useful_so_far_d  = fill_valid_o ? (((|filled) || matrix_valid) ? '0 : useful) :
                            useful_so_far_q;
  assign mark_rows_o      = marked_rows_q;
  assign mark_row_o       = row_marked_q;
  assign mark_useful_o    = useful_marked_q;
  assign reserves_weights = reserve_i && !ask_i.channels;
  assign fill_row_o       = weight_tail + matrix_row;

  pecring_row_buffer #(
    .Rows    (256),
    .RowBytes(64)
  ) u_weights (
    .clk_i,
    .rst_ni,
    .reserve_i(reserves_weights),
    .asked_i  (ask_i.bytes[14:0]),
    .moved_i  ((moved_valid_i && !moved_data_i.matrix.present && padded_ready) ?
               15'(moved_data_i.bytes) : {matrix_completed, 6'd0}),
    .filled_i (filled),
    .claim_i  (claim_i.weights),
    .spent_i  (spent_i.weights),
    .free_o   (free_weights),
    .tail_o   (weight_tail),
    .head_o   (stock_o.weight_head),
    .level_o  (stock_o.level.weights)
  );

  assign padded_ready = |free_weights;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      useful_so_far_q <= '0;
      marked_rows_q   <= 1'b0;
    end else begin
      useful_so_far_q <= useful_so_far_d;
      marked_rows_q   <= fill_valid_o;
    end
  end

  always_ff @(posedge clk_i) begin
    if (fill_valid_o) begin
      row_marked_q    <= fill_row_o;
      useful_marked_q <= useful;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      weight_row_is_useless_to_a_pec: cover (marked_rows_q && !(&useful_marked_q));
      one_writer_at_a_time: assert (!moved_valid_i || (!unpacked_valid_i && !reserves_weights));
    end
  end
`endif

  ///////////////////////
  // Channel constants //
  ///////////////////////

  logic [31:0]        narrow_mask;
  logic [BusBits-1:0] narrow_data;
  logic [63:0]        widened_mask;
  logic [511:0]       widened_data;

  assign narrow_mask = ~({32{1'b1}} << load_i.bytes) << load_i.address[4:0];
  assign narrow_data = load_i.data;

  for (genvar i = 0; i < 4; i++) begin : gen_narrow
    pecring_pkg::narrow_channel_t narrow;
    pecring_pkg::channel_t        wide;
    assign narrow          = narrow_data[i*NarrowChannelWidth +: NarrowChannelWidth];
    assign wide.bias       = 32'($signed(narrow.bias));
    assign wide.multiplier = narrow.multiplier;
    assign wide.exponent   = narrow.exponent;
    assign widened_data[i*ChannelBytes*8 +: ChannelBytes*8] = (ChannelBytes*8)'(wide);
    assign widened_mask[i*ChannelBytes +: ChannelBytes] =
        {ChannelBytes{narrow_mask[i*(ChannelBytes/2)]}};
  end

  logic                      unused_narrow_mask;
  logic                      is_narrow;
  logic [63:0]               channel_mask;
  logic [511:0]              channel_data;
  logic [ChannelRowBits-1:0] channel_tail;
  logic [10:0]               free_channels;

  assign unused_narrow_mask = ^{narrow_mask[7:1], narrow_mask[15:9], narrow_mask[23:17],
                                narrow_mask[31:25]};
  assign is_narrow          = load_i.format.coding == pecring_pkg::CodingNarrow;
  assign channel_mask       = (load_valid_i && load_i.to == pecring_pkg::SpaceChannels) ?
                              (is_narrow ? widened_mask :
                               ~({64{1'b1}} << load_i.bytes) << load_i.address[5:0]) : '0;
  assign channel_data       = is_narrow ? widened_data : {2{load_i.data}};

  pecring_row_buffer #(
    .Rows    (16),
    .RowBytes(64)
  ) u_channels (
    .clk_i,
    .rst_ni,
    .reserve_i(reserve_i && ask_i.channels),
    .asked_i  (ask_i.bytes[10:0]),
    .moved_i  ('0),
    .filled_i ((ChannelRowBits+1)'(channel_mask[63])),
    .claim_i  (claim_i.channels),
    .spent_i  (spent_i.channels),
    .free_o   (free_channels),
    .tail_o   (channel_tail),
    .head_o   (stock_o.channel_head),
    .level_o  (stock_o.level.channels)
  );

  pecring_channel_buffer u_channel_buffer (
    .clk_i,
    .write_row_i (channel_tail),
    .write_mask_i(channel_mask),
    .write_data_i(channel_data),
    .channel_read_i,
    .channel_row_i,
    .channels_o
  );

  assign fits_o = ask_i.bytes <= (ask_i.channels ? 16'(free_channels) : 16'(free_weights));

  ////////////////////
  // Function table //
  ////////////////////

  logic unused_fields;
  assign table_write_o = load_valid_i && load_i.to == pecring_pkg::SpaceTable;
  assign table_row_o   = load_i.address[5 +: TableRowBits];
  assign table_data_o  = load_i.data;
  assign unused_fields = ^{load_i.cores, load_i.format.unused_lanes, load_i.format.repeated,
                           load_i.address[16:8], load_i.last};

endmodule
