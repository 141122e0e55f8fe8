// Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory,
// which is here and never waits, or to the shared memory. The word read comes the cycle after its
// grant. Writes pass through a register.
module pecring_memory_port (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic [1:0]                  read_valid_i,
  output logic [1:0]                  read_ready_o,
  input  logic [29:0]                 read_data_i,
  output logic [127:0]                read_word_o,
  input  logic [3:0]                  write_valid_i,
  output logic [3:0]                  write_ready_o,
  input  logic [635:0]                write_data_i,

  // The writers whose write ends an instruction; a write that does has reached its memory
  input  logic [3:0]                  closes_i,
  output logic [3:0]                  closed_o,
  output pecring_pkg::write_trace_t   trace_o,
  output logic                        shared_read_valid_o,
  input  logic                        shared_read_ready_i,
  output pecring_pkg::read_request_t  shared_read_data_o,
  output logic                        shared_write_valid_o,
  input  logic                        shared_write_ready_i,
  output pecring_pkg::write_request_t shared_write_data_o,
  input  logic [127:0]                shared_word_i
);

  logic read_served;
  logic write_served;

  ///////////
  // Reads //
  ///////////

  logic [1:0] reader_grant;
  logic       reader_index;

  pecring_arbiter #(
    .IndexBits(1),
    .Count    (2)
  ) u_reader_arbiter (
    .clk_i    (clk_i),
    .rst_ni   (rst_ni),
    .request_i(read_valid_i),
    .served_i (read_served),
    .grant_o  (reader_grant),
    .index_o  (reader_index)
  );

  pecring_pkg::read_request_t read;
  logic                       read_local;
  assign read                = read_data_i[reader_index*15 +: 15];
  assign read_ready_o        = read_served ? reader_grant : 2'd0;
  assign read_local          = |read_valid_i && !read.shared;
  assign shared_read_valid_o = |read_valid_i && read.shared;
  assign shared_read_data_o  = read;
  assign read_served         = read_local || shared_read_ready_i;

  ////////////
  // Writes //
  ////////////

  logic       held_d, held_q;
  logic       free;
  logic [3:0] writer_grant;
  logic [1:0] writer_index;

  assign free = !held_q || write_served;

  pecring_arbiter #(
    .IndexBits(2),
    .Count    (4)
  ) u_writer_arbiter (
    .clk_i    (clk_i),
    .rst_ni   (rst_ni),
    .request_i(write_valid_i),
    .served_i (free),
    .grant_o  (writer_grant),
    .index_o  (writer_index)
  );

  pecring_pkg::write_request_t write_q;
  logic [3:0]                  closing_q;
  logic                        write_local;

  assign write_ready_o        = free ? writer_grant : 4'd0;
  assign held_d               = |write_valid_i || !free;
  assign closed_o             = write_served ? closing_q : 4'd0;
  assign write_local          = held_q && !write_q.shared;
  assign shared_write_valid_o = held_q && write_q.shared;
  assign shared_write_data_o  = write_q;
  assign write_served         = write_local || shared_write_ready_i;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      held_q <= 1'b0;
    end else begin
      held_q <= held_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (free) begin
      write_q   <= write_data_i[writer_index*159 +: 159];
      closing_q <= writer_grant & closes_i;
    end
  end

  //////////////////////
  // The local memory //
  //////////////////////

  logic [127:0] local_word;

  pecring_ram_1r1w #(
    .Width(128),
    .Depth(256),
    .Slice(8)
  ) u_local (
    .clk_i          (clk_i),
    .write_i        (write_local),
    .write_address_i(write_q.word[7:0]),
    .write_mask_i   (write_q.mask),
    .write_data_i   (write_q.data),
    .read_i         (read_local),
    .read_address_i (read.word[7:0]),
    .read_data_o    (local_word)
  );

  logic                      was_local_q;
  pecring_pkg::write_trace_t traced;
  assign read_word_o   = was_local_q ? local_word : shared_word_i;
  assign traced.valid  = write_served;
  assign traced.shared = write_served ? write_q.shared : 1'b0;
  assign traced.word   = write_served ? write_q.word : 14'd0;
  assign traced.mask   = write_served ? write_q.mask : 16'd0;
  assign trace_o       = traced;

  always_ff @(posedge clk_i) begin
    was_local_q <= read_local;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      writes_stay_inside: assert (!write_local || write_q.word < 14'd256);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

endmodule
