// SPDX-License-Identifier: Apache-2.0

// Single-port banks with one reader and one writer. A write never waits, and a read waits while its
// bank is written. The word read comes two cycles after its grant.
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
  input  pecring_pkg::write_request_t write_i
);

  localparam int unsigned Log2BankWords = $clog2(BankWords);
  localparam int unsigned Log2Banks     = $clog2(Banks);

  logic                read_bank;
  logic                write_bank;
  (* mem2reg *) logic [WordBits-1:0] words [Banks];

  assign read_bank      = 1'b0;
  assign write_bank     = 1'b0;
  assign read_granted_o = read_valid_i && !(write_valid_i && write_bank == read_bank);

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic                writes;
    logic [WordBits-1:0] word;
    assign writes = write_valid_i && write_bank == 1'(i);

    pecring_ram_1rw #(
      .Width(WordBits),
      .Depth(BankWords),
      .Slice(8)
    ) u_bank (
      .clk_i,
      .select_i    (writes || (read_valid_i && read_bank == 1'(i))),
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
      was_read_q <= read_valid_i && read_bank == 1'(i) && !writes;
      if (was_read_q) begin
        word_q <= word;
      end
    end
  end

  logic unused_fields;
  assign read_word_o   = words[0];
  assign unused_fields = ^{read_i.shared, read_i.word[12:8], write_i.shared, write_i.word[12:8]};

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      read_waits_for_a_write: cover (read_valid_i && !read_granted_o);
    end
  end
`endif

endmodule
