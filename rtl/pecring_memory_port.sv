// SPDX-License-Identifier: Apache-2.0

// Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory,
// which is here, or to the shared memory. The word read comes two cycles after its grant. Writes
// pass through a buffer and stay in order.
module pecring_memory_port #(
  localparam int unsigned PortReaders       = pecring_pkg::PortReaders,
  localparam int unsigned PortWriters       = pecring_pkg::PortWriters,
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth,
  localparam int unsigned WordBits          = pecring_pkg::WordBits,
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth
) (
  input  logic                                     clk_i,
  input  logic                                     rst_ni,
  input  logic [PortReaders-1:0]                   read_valid_i,
  output logic [PortReaders-1:0]                   read_ready_o,
  input  logic [PortReaders*ReadRequestWidth-1:0]  read_data_i,
  output logic [WordBits-1:0]                      read_word_o,
  input  logic [PortWriters-1:0]                   write_valid_i,
  output logic [PortWriters-1:0]                   write_ready_o,
  input  logic [PortWriters*WriteRequestWidth-1:0] write_data_i,

  // For the engine and the mover: their write ends an instruction; one that does has reached its
  // memory
  input  logic [PortReaders-1:0]                   closes_i,
  output logic [PortReaders-1:0]                   closed_o,

  // There is a write for the memories; it reaches its own in this cycle
  output logic                                     writing_o,
  output logic                                     wrote_o,
  output pecring_pkg::write_request_t              written_o,

  // The shared memory
  output logic                                     shared_read_valid_o,
  input  logic                                     shared_read_ready_i,
  output pecring_pkg::read_request_t               shared_read_data_o,
  input  logic [WordBits-1:0]                      shared_word_i,
  output logic                                     shared_write_valid_o,
  input  logic                                     shared_write_ready_i,
  output pecring_pkg::write_request_t              shared_write_data_o
);

  localparam int unsigned HeldWriteWidth  = pecring_pkg::HeldWriteWidth;
  localparam int unsigned Log2PortWriters = $clog2(PortWriters);

  // The ring and the controller.
  localparam logic [PortWriters-1:0] OutsideWriters = 4'b1100;

  ///////////
  // Reads //
  ///////////

  // The engine has the port unless the mover asked a cycle ago. While both ask, they alternate.
  logic                       mover_reads_d, mover_reads_q;
  logic                       asks;
  pecring_pkg::read_request_t read;
  logic                       read_served;
  logic                       yields;

  assign asks          = read_valid_i[mover_reads_q];
  assign read          = read_data_i[mover_reads_q*ReadRequestWidth +: ReadRequestWidth];
  assign yields        = !asks || read_served;
  assign mover_reads_d = read_valid_i[1] && (mover_reads_q ? !yields || !read_valid_i[0] : yields);
  assign read_ready_o  = {read_served && mover_reads_q, read_served && !mover_reads_q};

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

  logic                       accepts;
  logic                       enters;
  logic [PortWriters-1:0]     writer_grant;
  logic [Log2PortWriters-1:0] writer_index;

  pecring_arbiter #(
    .IndexBits(Log2PortWriters),
    .Count    (PortWriters)
  ) u_writer_arbiter (
    .clk_i,
    .rst_ni,
    .request_i(write_valid_i),
    .served_i (enters),
    .grant_o  (writer_grant),
    .index_o  (writer_index)
  );

  pecring_pkg::held_write_t chosen;
  logic                     held_valid;
  logic                     held_ready;
  pecring_pkg::held_write_t held_data;

  assign write_ready_o    = enters ? writer_grant : '0;
  assign chosen.request   = write_data_i[writer_index*WriteRequestWidth +: WriteRequestWidth];
  assign chosen.closes    = writer_grant[PortReaders-1:0] & closes_i;
  assign chosen.is_result = writer_grant[0];

  pecring_skid_buffer #(
    .Width(HeldWriteWidth)
  ) u_held_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i ((|write_valid_i) && enters),
    .in_ready_o (accepts),
    .in_data_i  (chosen),
    .out_valid_o(held_valid),
    .out_ready_i(held_ready),
    .out_data_o (held_data)
  );

  pecring_pkg::write_request_t write;
  assign write = held_data.request;

  // An outside writer counts a write as done once it is taken, so it may not wait in the buffer.
  assign enters    = accepts && !((|(writer_grant & OutsideWriters)) && held_valid && write.shared);
  assign closed_o  = (held_valid && held_ready) ? held_data.closes : '0;
  assign writing_o = held_valid;
  assign wrote_o   = held_valid && held_ready;
  assign written_o = write;

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      outside_writes_never_wait:
          assert ((write_ready_o & OutsideWriters) == '0 || !held_valid || held_ready);
    end
  end
`endif

  //////////////////
  // The memories //
  //////////////////

  logic                local_granted;
  logic [WordBits-1:0] local_word;
  logic                unused_is_result;
  logic                write_waits;

  assign unused_is_result = held_data.is_result;

  pecring_local_memory u_local (
    .clk_i,
    .rst_ni,
    .read_valid_i    (asks && !read.shared),
    .read_i          (read),
    .read_granted_o  (local_granted),
    .read_word_o     (local_word),
    .write_valid_i   (held_valid && !write.shared),
    .write_i         (write),
    .write_may_wait_i(1'b0),
    .write_waits_o   (write_waits)
  );

  logic was_shared_in_ram_q;
  logic was_shared_q;
  assign shared_read_valid_o  = asks && read.shared;
  assign shared_read_data_o   = read;
  assign read_served          = local_granted || shared_read_ready_i;
  assign read_word_o          = was_shared_q ? shared_word_i : local_word;
  assign shared_write_valid_o = held_valid && write.shared;
  assign shared_write_data_o  = write;
  assign held_ready           = (!write.shared && !write_waits) || shared_write_ready_i;

  always_ff @(posedge clk_i) begin
    was_shared_in_ram_q <= read.shared;
    was_shared_q        <= was_shared_in_ram_q;
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(ReadRequestWidth)) u_shared_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(shared_read_valid_o),
    .ready_i(shared_read_ready_i),
    .data_i (shared_read_data_o)
  );

  pecring_stream_checker #(.Width(WriteRequestWidth)) u_shared_write_checker (
    .clk_i,
    .rst_ni,
    .valid_i(shared_write_valid_o),
    .ready_i(shared_write_ready_i),
    .data_i (shared_write_data_o)
  );
`endif

endmodule
