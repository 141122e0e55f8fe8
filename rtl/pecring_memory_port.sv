// Gives a core's units one read and one write a cycle, in turn. Each goes to the local memory,
// which is here and never waits, or to the shared memory. The word read comes the cycle after its
// grant.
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
  output pecring_pkg::write_trace_t   trace_o,
  output logic                        shared_read_valid_o,
  input  logic                        shared_read_ready_i,
  output pecring_pkg::read_request_t  shared_read_data_o,
  output logic                        shared_write_valid_o,
  input  logic                        shared_write_ready_i,
  output pecring_pkg::write_request_t shared_write_data_o,
  input  logic [127:0]                shared_word_i
);

  logic       read_served;
  logic [1:0] read_grant;
  logic       read_index;

  pecring_arbiter #(
    .IndexBits(1),
    .Count    (2)
  ) u_read_arbiter (
    .clk_i    (clk_i),
    .rst_ni   (rst_ni),
    .request_i(read_valid_i),
    .served_i (read_served),
    .grant_o  (read_grant),
    .index_o  (read_index)
  );

  pecring_pkg::read_request_t read;
  logic                       read_local;
  logic                       write_served;
  logic [3:0]                 write_grant;
  logic [1:0]                 write_index;

  assign read                = read_data_i[read_index*15 +: 15];
  assign read_ready_o        = read_served ? read_grant : 2'd0;
  assign read_local          = |read_valid_i && !read.shared;
  assign shared_read_valid_o = |read_valid_i && read.shared;
  assign shared_read_data_o  = read;
  assign read_served         = read_local || (shared_read_valid_o && shared_read_ready_i);

  pecring_arbiter #(
    .IndexBits(2),
    .Count    (4)
  ) u_write_arbiter (
    .clk_i    (clk_i),
    .rst_ni   (rst_ni),
    .request_i(write_valid_i),
    .served_i (write_served),
    .grant_o  (write_grant),
    .index_o  (write_index)
  );

  pecring_pkg::write_request_t write;
  logic                        write_local;
  logic [127:0]                local_word;

  assign write                = write_data_i[write_index*159 +: 159];
  assign write_ready_o        = write_served ? write_grant : 4'd0;
  assign write_local          = |write_valid_i && !write.shared;
  assign shared_write_valid_o = |write_valid_i && write.shared;
  assign shared_write_data_o  = write;
  assign write_served         = write_local || (shared_write_valid_o && shared_write_ready_i);

  pecring_ram_1r1w #(
    .Width(128),
    .Depth(256),
    .Slice(8)
  ) u_local (
    .clk_i          (clk_i),
    .write_i        (write_local),
    .write_address_i(write.word[7:0]),
    .write_mask_i   (write.mask),
    .write_data_i   (write.data),
    .read_i         (read_local),
    .read_address_i (read.word[7:0]),
    .read_data_o    (local_word)
  );

  logic                      was_local_q;
  pecring_pkg::write_trace_t traced;
  assign read_word_o   = was_local_q ? local_word : shared_word_i;
  assign traced.valid  = write_served;
  assign traced.shared = write_served ? write.shared : 1'b0;
  assign traced.word   = write_served ? write.word : 14'd0;
  assign traced.mask   = write_served ? write.mask : 16'd0;
  assign trace_o       = traced;

  always_ff @(posedge clk_i) begin
    if (read_served) begin
      was_local_q <= read_local;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    // verilator lint_off SYNCASYNCNET
    if (rst_ni) begin  // Only gates the checks, so it is no synchronous reset.
      writes_stay_inside: assert (!write_local || write.word < 14'd256);
    end
    // verilator lint_on SYNCASYNCNET
  end
`endif

endmodule
