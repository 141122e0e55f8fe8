// SPDX-License-Identifier: Apache-2.0

// Single-port banks with one reader and one writer. A read waits while its bank is written, unless
// the write gives way. The word read comes two cycles after its grant.
module pecring_local_memory #(
  localparam int unsigned WordBits  = pecring_pkg::WordBits,
  localparam int unsigned Banks     = 1,
  localparam int unsigned BankWords = 256
) (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic                        read_valid_i,
  input  pecring_pkg::read_request_t  read_i,
  output logic                        read_granted_o,
  output logic [WordBits-1:0]         read_word_o,
  input  logic                        write_valid_i,
  input  pecring_pkg::write_request_t write_i,

  // The write may give way to a read of its bank; it does
  input  logic                        write_may_wait_i,
  output logic                        write_waits_o
);

  localparam int unsigned Log2BankWords = $clog2(BankWords);
  localparam int unsigned Log2Banks     = $clog2(Banks);

  logic                read_bank;
  logic                write_bank;
  logic                meet;
  (* mem2reg *) logic [WordBits-1:0] words [Banks];

  assign read_bank      = 1'b0;
  assign write_bank     = 1'b0;
  assign meet           = read_valid_i && write_valid_i && write_bank == read_bank;
  assign write_waits_o  = meet && write_may_wait_i;
  assign read_granted_o = read_valid_i && (!meet || write_may_wait_i);

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic                reads;
    logic                writes;
    logic [WordBits-1:0] word;

    assign reads  = read_valid_i && read_bank == 1'(i);
    assign writes = write_valid_i && write_bank == 1'(i) && !(reads && write_may_wait_i);

    pecring_ram_1rw #(
      .Width(WordBits),
      .Depth(BankWords),
      .Slice(8)
    ) u_bank (
      .clk_i,
      .select_i    (writes || reads),
      .write_i     (writes),
      .address_i   (writes ? write_i.word[Log2Banks +: Log2BankWords] :
                    read_i.word[Log2Banks +: Log2BankWords]),
      .write_mask_i(write_i.mask),
      .write_data_i(write_i.data),
      .read_data_o (word)
    );

    // A RAM's data comes too late in the cycle for any logic.
    logic                was_read_q;
    logic [WordBits-1:0] word_q;
    assign words[i] = word_q;

    always_ff @(posedge clk_i) begin
      was_read_q <= reads && !writes;
      if (was_read_q) begin
        word_q <= word;
      end
    end
  end

  logic unused_fields;
  assign read_word_o   = words[0];
  assign unused_fields = ^{read_i.shared, read_i.word[12:8], read_i.spill, write_i.shared,
                           write_i.word[12:8]};

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      read_waits_for_a_write: cover (read_valid_i && !read_granted_o);
    end
  end
`endif

endmodule
