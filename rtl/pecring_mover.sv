// Runs transfers out of on-chip memory, one at a time. Each flit lies within one word of its source
// and one granule of its destination, so rows that are aligned alike move a word a cycle.
module pecring_mover (
  input  logic                       clk_i,
  input  logic                       rst_ni,
  input  logic                       errand_push_i,
  input  pecring_pkg::errand_t       errand_i,
  output logic                       errand_room_o,
  input  logic [8:0]                 retired_i,
  output logic                       read_valid_o,
  input  logic                       read_ready_i,
  output pecring_pkg::read_request_t read_data_o,
  input  logic [127:0]               read_word_i,
  output logic                       flit_valid_o,
  input  logic                       flit_ready_i,
  output pecring_pkg::flit_t         flit_data_o,

  // The last flit is written, which ends the transfer
  input  logic                       landed_i
);

  localparam int unsigned ErrandWidth      = pecring_pkg::ErrandWidth;
  localparam int unsigned FlitWidth        = pecring_pkg::FlitWidth;
  localparam int unsigned ReadRequestWidth = pecring_pkg::ReadRequestWidth;

  logic                 queued_valid;
  logic                 queued_ready;
  pecring_pkg::errand_t queued_data;
  logic [6:0]           queued_spare;

  pecring_ram_fifo #(
    .Width(ErrandWidth),
    .Depth(64)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (errand_push_i),
    .data_i     (errand_i),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  // One transfer may be on its way.
  assign errand_room_o = queued_spare > 7'd1;
  assign queued_ready  = landed_i;

  // Copied out of the queue's RAM, as they steer every flit.
  logic                from_shared_q;
  pecring_pkg::space_e to_q;
  logic [1:0]          to_core_q;
  logic [3:0]          cores_q;
  logic                sent_d, sent_q;
  logic                cut_valid;
  logic [17:0]         cut_source;
  logic [31:0]         cut_dest;
  logic [4:0]          cut_most;
  logic                cut_take;
  logic [4:0]          cut_bytes;
  logic                cut_last;

  pecring_row_cutter #(
    .SourceBits(18),
    .DestBits  (32),
    .LengthBits(18),
    .PieceBits (5)
  ) u_row_cutter (
    .clk_i,
    .rst_ni,
    .start_i      (queued_valid && !sent_q && $signed(retired_i - queued_data.turn) >= 9'sd0),
    .rows_i       (queued_data.rows),
    .row_bytes_i  (queued_data.row_bytes),
    .source_i     (queued_data.source[17:0]),
    .source_step_i(queued_data.source_step[17:0]),
    .dest_i       (queued_data.dest),
    .dest_step_i  (32'(queued_data.dest_step)),
    .valid_o      (cut_valid),
    .source_o     (cut_source),
    .dest_o       (cut_dest),
    .most_i       (cut_most),
    .take_i       (cut_take),
    .bytes_o      (cut_bytes),
    .last_o       (cut_last)
  );

  assign sent_d = (sent_q && !landed_i) || (cut_take && cut_last);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      sent_q <= 1'b0;
    end else begin
      sent_q <= sent_d;
    end
  end

  always_ff @(posedge clk_i) begin
    from_shared_q <= queued_data.from == pecring_pkg::SpaceShared;
    to_q          <= queued_data.to;
    to_core_q     <= queued_data.to_core;
    cores_q       <= queued_data.cores;
  end

  /////////////
  // Reading //
  /////////////

  logic [4:0]  dest_room;
  logic [4:0]  source_room;
  logic [55:0] piece;
  logic        roomy;
  logic        accepts;
  logic        asked_valid;
  logic        asked_ready;
  logic [55:0] asked_data;

  assign dest_room   = (to_q <= pecring_pkg::SpaceScratch) ? 5'd16 - 5'(cut_dest[3:0]) :
                       (to_q == pecring_pkg::SpaceWeights) ? 5'd16 - 5'(cut_dest[3:0]) :
                       5'd16 - 5'(cut_dest[3:0]);
  assign source_room = 5'd16 - 5'(cut_source[3:0]);
  assign cut_most    = (source_room < dest_room) ? source_room : dest_room;
  assign piece       = {cut_source[17:4], cut_dest[3:0] - cut_source[3:0], cut_last, cut_bytes,
                        cut_dest};

  pecring_skid_buffer #(
    .Width(56)
  ) u_asked_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i (cut_valid && roomy),
    .in_ready_o (accepts),
    .in_data_i  (piece),
    .out_valid_o(asked_valid),
    .out_ready_i(asked_ready),
    .out_data_o (asked_data)
  );

  assign cut_take           = cut_valid && roomy && accepts;
  assign read_valid_o       = asked_valid;
  assign asked_ready        = read_ready_i;
  assign read_data_o.shared = from_shared_q;
  assign read_data_o.word   = asked_data[55:42];

  /////////////
  // Sending //
  /////////////

  logic         arrives_q;
  logic [3:0]   shift_q;
  logic [37:0]  place_q;
  logic [127:0] rotated;

  pecring_rotator #(
    .Bytes(16)
  ) u_rotated (
    .data_i  (read_word_i),
    .amount_i(shift_q),
    .data_o  (rotated)
  );

  logic         outgoing_valid;
  logic         outgoing_ready;
  logic [165:0] outgoing_data;
  logic [6:0]   outgoing_spare;

  pecring_ram_fifo #(
    .Width(166),
    .Depth(64)
  ) u_outgoing_queue (
    .clk_i,
    .rst_ni,
    .push_i     (arrives_q),
    .data_i     ({rotated, place_q}),
    .spare_o    (outgoing_spare),
    .pop_valid_o(outgoing_valid),
    .pop_ready_i(outgoing_ready),
    .pop_data_o (outgoing_data)
  );

  // Two pieces may be in the buffer and one in the memory, and the answer is a cycle old.
  logic room_q;
  logic unused_fields;
  assign roomy               = room_q;
  assign flit_valid_o        = outgoing_valid;
  assign outgoing_ready      = flit_ready_i;
  assign flit_data_o.to      = to_q;
  assign flit_data_o.to_core = to_core_q;
  assign flit_data_o.cores   = cores_q;
  assign flit_data_o.address = outgoing_data[31:0];
  assign flit_data_o.bytes   = outgoing_data[36:32];
  assign flit_data_o.last    = outgoing_data[37];
  assign flit_data_o.data    = outgoing_data[165:38];
  assign unused_fields       = ^{queued_data.source[31:18], queued_data.source_step[27:18]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      arrives_q <= 1'b0;
      room_q    <= 1'b0;
    end else begin
      arrives_q <= read_valid_o && read_ready_i;
      room_q    <= outgoing_spare > 7'd4;
    end
  end

  always_ff @(posedge clk_i) begin
    shift_q <= asked_data[41:38];
    place_q <= asked_data[37:0];
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_read_checker (
    .clk_i, .rst_ni, .valid_i(read_valid_o), .ready_i(read_ready_i), .data_i(read_data_o)
  );
  pecring_stream_checker #(.Width(FlitWidth)) u_flit_checker (
    .clk_i, .rst_ni, .valid_i(flit_valid_o), .ready_i(flit_ready_i), .data_i(flit_data_o)
  );
`endif

endmodule
