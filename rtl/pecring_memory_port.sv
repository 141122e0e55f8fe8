// Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory,
// which is here and never waits, or to the shared memory. The word read comes the cycle after its
// grant. Writes pass through a buffer and stay in order.
module pecring_memory_port #(
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth,
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth
) (
  input  logic                           clk_i,
  input  logic                           rst_ni,
  input  logic [1:0]                     read_valid_i,
  output logic [1:0]                     read_ready_o,
  input  logic [2*ReadRequestWidth-1:0]  read_data_i,
  output logic [127:0]                   read_word_o,
  input  logic [3:0]                     write_valid_i,
  output logic [3:0]                     write_ready_o,
  input  logic [4*WriteRequestWidth-1:0] write_data_i,

  // The writers whose write ends an instruction; a write that does has reached its memory
  input  logic [3:0]                     closes_i,
  output logic [3:0]                     closed_o,

  // The write that reaches its memory
  output logic                           wrote_o,
  output pecring_pkg::write_request_t    written_o,
  output logic                           shared_read_valid_o,
  input  logic                           shared_read_ready_i,
  output pecring_pkg::read_request_t     shared_read_data_o,
  output logic                           shared_write_valid_o,
  input  logic                           shared_write_ready_i,
  output pecring_pkg::write_request_t    shared_write_data_o,
  input  logic [127:0]                   shared_word_i
);

  logic read_served;
  logic write_served;

  ///////////
  // Reads //
  ///////////

  // The engine has the port unless the mover asked a cycle ago. While both ask, they alternate.
  logic                       mover_reads_d, mover_reads_q;
  logic                       asks;
  pecring_pkg::read_request_t read;
  logic                       yields;
  logic                       read_local;

  assign asks                = read_valid_i[mover_reads_q];
  assign read                = read_data_i[mover_reads_q*ReadRequestWidth +: ReadRequestWidth];
  assign yields              = !asks || read_served;
  assign mover_reads_d       = read_valid_i[1] &&
                               (mover_reads_q ? !yields || !read_valid_i[0] : yields);
  assign read_ready_o        = {read_served && mover_reads_q, read_served && !mover_reads_q};
  assign read_local          = asks && !read.shared;
  assign shared_read_valid_o = asks && read.shared;
  assign shared_read_data_o  = read;
  assign read_served         = read_local || shared_read_ready_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      mover_reads_q <= 1'b0;
    end else begin
      mover_reads_q <= mover_reads_d;
    end
  end

  ////////////
  // Writes //
  ////////////

  logic       accepts;
  logic       enters;
  logic [3:0] writer_grant;
  logic [1:0] writer_index;

  pecring_arbiter #(
    .IndexBits(2),
    .Count    (4)
  ) u_writer_arbiter (
    .clk_i,
    .rst_ni,
    .request_i(write_valid_i),
    .served_i (enters),
    .grant_o  (writer_grant),
    .index_o  (writer_index)
  );

  logic                         held_valid;
  logic                         held_ready;
  logic [WriteRequestWidth+3:0] held_data;

  assign write_ready_o = enters ? writer_grant : '0;

  pecring_skid_buffer #(
    .Width(WriteRequestWidth+4)
  ) u_held_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i ((|write_valid_i) && enters),
    .in_ready_o (accepts),
    .in_data_i  ({writer_grant & closes_i,
                  write_data_i[writer_index*WriteRequestWidth +: WriteRequestWidth]}),
    .out_valid_o(held_valid),
    .out_ready_i(held_ready),
    .out_data_o (held_data)
  );

  pecring_pkg::write_request_t write;
  assign write = held_data[158:0];

  // The ring and the controller count a write as done once it is taken, so it may not wait in the
  // buffer.
  logic write_local;
  assign enters               = accepts && !((|writer_grant[3:2]) && held_valid && write.shared);
  assign held_ready           = write_served;
  assign closed_o             = write_served ? held_data[162:159] : '0;
  assign write_local          = held_valid && !write.shared;
  assign shared_write_valid_o = held_valid && write.shared;
  assign shared_write_data_o  = write;
  assign write_served         = write_local || shared_write_ready_i;

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      outside_writes_never_wait: assert (write_ready_o[3:2] == '0 || !held_valid || held_ready);
    end
  end
`endif

  //////////////////////
  // The local memory //
  //////////////////////

  logic [127:0] local_word;

  pecring_ram_1r1w #(
    .Width(128),
    .Depth(256),
    .Slice(8)
  ) u_local (
    .clk_i,
    .write_i        (write_local),
    .write_address_i(write.word[7:0]),
    .write_mask_i   (write.mask),
    .write_data_i   (write.data),
    .read_i         (read_local),
    .read_address_i (read.word[7:0]),
    .read_data_o    (local_word)
  );

  logic was_local_q;
  assign read_word_o = was_local_q ? local_word : shared_word_i;
  assign wrote_o     = write_served;
  assign written_o   = write;

  always_ff @(posedge clk_i) begin
    was_local_q <= read_local;
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_shared_read_checker (
    .clk_i, .rst_ni, .valid_i(shared_read_valid_o), .ready_i(shared_read_ready_i),
        .data_i(shared_read_data_o)
  );
  pecring_stream_checker #(.Width(WriteRequestWidth)) u_shared_write_checker (
    .clk_i, .rst_ni, .valid_i(shared_write_valid_o), .ready_i(shared_write_ready_i),
        .data_i(shared_write_data_o)
  );
`endif

endmodule
