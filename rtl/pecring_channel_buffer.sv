// SPDX-License-Identifier: Apache-2.0

// Holds rows of channel constants, one channel for each requantiser, without the padding that they
// arrive with. A row that is read comes one cycle later and holds until the next read.
module pecring_channel_buffer #(
  localparam int unsigned ChannelRowBits  = pecring_pkg::ChannelRowBits,
  localparam int unsigned ChannelRowBytes = pecring_pkg::ChannelRowBytes,
  localparam int unsigned ChannelWidth    = pecring_pkg::ChannelWidth,
  localparam int unsigned StepLanes       = pecring_pkg::StepLanes,
  localparam int unsigned StoredBits      = ChannelWidth,
  localparam int unsigned ChannelBytes    = 16
) (
  input  logic                              clk_i,

  // Writes, with a mask bit for each byte
  input  logic [ChannelRowBits-1:0]         write_row_i,
  input  logic [ChannelRowBytes-1:0]        write_mask_i,
  input  logic [8*ChannelRowBytes-1:0]      write_data_i,

  // Reads
  input  logic                              channel_read_i,
  input  logic [ChannelRowBits-1:0]         channel_row_i,
  output logic [StepLanes*ChannelWidth-1:0] channels_o
);

  for (genvar i = 0; i < StepLanes; i++) begin : gen_requantiser
    logic                  writes;
    logic [StoredBits-1:0] data;
    logic [StoredBits-1:0] word;

    assign writes = write_mask_i[i*ChannelBytes];
    assign data   = write_data_i[i*ChannelBytes*8 +: StoredBits];

    pecring_register_file #(
      .Width      (72),
      .Depth      (16),
      .AddressBits(ChannelRowBits)
    ) u_piece_0 (
      .clk_i,
      .write_i        (writes),
      .write_address_i(write_row_i),
      .write_data_i   (data[71:0]),
      .read_address_i (channel_row_i),
      .read_data_o    (word[71:0])
    );

    logic [StoredBits-1:0] word_q;
    assign channels_o[i*ChannelWidth +: ChannelWidth] = word_q;

    always_ff @(posedge clk_i) begin
      if (channel_read_i) begin
        word_q <= word;
      end
    end
  end

  logic unused_transfer_padding;
  assign unused_transfer_padding = ^{write_mask_i[15:1], write_mask_i[31:17], write_mask_i[47:33],
                                     write_mask_i[63:49], write_data_i[127:72],
                                     write_data_i[255:200], write_data_i[383:328],
                                     write_data_i[511:456]};

endmodule
