// SPDX-License-Identifier: Apache-2.0

// Single-port banks with a read and a write port for each core and for the controller. A bank takes
// its readers in turn, and its writers in turn. Reads go first, since a scan has no time to spare;
// but a port that has asked to write for three cycles running gets every other cycle of a bank that
// readers want. The word read comes two cycles after its grant.
module pecring_shared_memory #(
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth,
  localparam int unsigned SharedPorts       = pecring_pkg::SharedPorts,
  localparam int unsigned WordBits          = pecring_pkg::WordBits,
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth,
  localparam int unsigned Banks             = 8,
  localparam int unsigned BankWords         = 512
) (
  input  logic                                     clk_i,
  input  logic                                     rst_ni,
  input  logic [SharedPorts-1:0]                   read_valid_i,
  output logic [SharedPorts-1:0]                   read_ready_o,
  input  logic [SharedPorts*ReadRequestWidth-1:0]  read_data_i,
  output logic [SharedPorts*WordBits-1:0]          read_words_o,
  input  logic [SharedPorts-1:0]                   write_valid_i,
  output logic [SharedPorts-1:0]                   write_ready_o,
  input  logic [SharedPorts*WriteRequestWidth-1:0] write_data_i
);

  localparam int unsigned Log2BankWords   = $clog2(BankWords);
  localparam int unsigned Log2Banks       = $clog2(Banks);
  localparam int unsigned Log2SharedPorts = $clog2(SharedPorts);

  (* mem2reg *) logic [Log2Banks-1:0]   read_bank [SharedPorts];
  (* mem2reg *) logic [Log2Banks-1:0]   write_bank [SharedPorts];
  (* mem2reg *) logic [SharedPorts-1:0] read_grants [Banks];
  (* mem2reg *) logic [SharedPorts-1:0] write_grants [Banks];
  (* mem2reg *) logic [WordBits-1:0]    words [Banks];

  for (genvar i = 0; i < SharedPorts; i++) begin : gen_port
    pecring_pkg::read_request_t  read;
    pecring_pkg::write_request_t write;
    logic [Log2Banks-1:0]        bank_in_ram_q;
    logic [Log2Banks-1:0]        bank_q;
    logic                        unused_fields;

    assign read          = read_data_i[i*ReadRequestWidth +: ReadRequestWidth];
    assign write         = write_data_i[i*WriteRequestWidth +: WriteRequestWidth];
    assign read_bank[i]  = read.word[2:0] ^ read.word[5:3] ^ read.word[8:6] ^ read.word[11:9] ^
                           3'(read.word[12]);
    assign write_bank[i] = write.word[2:0] ^ write.word[5:3] ^ write.word[8:6] ^ write.word[11:9] ^
                           3'(write.word[12]);
    assign read_words_o[i*WordBits +: WordBits] = words[bank_q];
    assign unused_fields = ^{read.shared, write.shared, write.mask, write.data};

    always_ff @(posedge clk_i) begin
      bank_in_ram_q <= read_bank[i];
      bank_q        <= bank_in_ram_q;
    end
  end

  logic [SharedPorts-1:0] asked_q;
  logic [SharedPorts-1:0] urgent_q;

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic [SharedPorts-1:0] readers;
    logic [SharedPorts-1:0] writers;

    for (genvar j = 0; j < SharedPorts; j++) begin : gen_wanted
      assign readers[j] = read_valid_i[j] && read_bank[j] == Log2Banks'(i);
      assign writers[j] = write_valid_i[j] && write_bank[j] == Log2Banks'(i);
    end

    logic                       writing_d, writing_q;
    logic [SharedPorts-1:0]     read_grant;
    logic [Log2SharedPorts-1:0] read_index;

    assign writing_d = (|readers) ? (|(writers & urgent_q)) && !writing_q : |writers;

    pecring_arbiter #(
      .IndexBits(Log2SharedPorts),
      .Count    (SharedPorts)
    ) u_read_arbiter (
      .clk_i,
      .rst_ni,
      .request_i(readers),
      .served_i (!writing_d),
      .grant_o  (read_grant),
      .index_o  (read_index)
    );

    logic [SharedPorts-1:0]     write_grant;
    logic [Log2SharedPorts-1:0] write_index;

    pecring_arbiter #(
      .IndexBits(Log2SharedPorts),
      .Count    (SharedPorts)
    ) u_write_arbiter (
      .clk_i,
      .rst_ni,
      .request_i(writers),
      .served_i (writing_d),
      .grant_o  (write_grant),
      .index_o  (write_index)
    );

    pecring_pkg::read_request_t  read;
    pecring_pkg::write_request_t write;
    logic [WordBits-1:0]         word;

    assign read_grants[i]  = writing_d ? '0 : read_grant;
    assign write_grants[i] = writing_d ? write_grant : '0;
    assign read            = read_data_i[read_index*ReadRequestWidth +: ReadRequestWidth];
    assign write           = write_data_i[write_index*WriteRequestWidth +: WriteRequestWidth];

    pecring_ram_1rw #(
      .Width(WordBits),
      .Depth(BankWords),
      .Slice(8)
    ) u_bank (
      .clk_i,
      .select_i    (writing_d || (|readers)),
      .write_i     (writing_d),
      .address_i   (writing_d ? write.word[Log2Banks +: Log2BankWords] :
                    read.word[Log2Banks +: Log2BankWords]),
      .write_mask_i(write.mask),
      .write_data_i(write.data),
      .read_data_o (word)
    );

    // A RAM's data comes too late in the cycle for any logic.
    logic                was_read_q;
    logic [WordBits-1:0] word_q;
    logic                unused_fields;

    assign words[i]      = word_q;
    assign unused_fields = ^{read.shared, read.word[2:0], read.word[12], write.shared,
                             write.word[2:0], write.word[12]};

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        writing_q <= 1'b0;
      end else begin
        writing_q <= writing_d;
      end
    end

    always_ff @(posedge clk_i) begin
      was_read_q <= (|readers) && !writing_d;
      if (was_read_q) begin
        word_q <= word;
      end
    end

`ifndef SYNTHESIS
    always @(posedge clk_i) begin
      if (rst_ni) begin
        begin : write_goes_before_a_read
          cover (writing_d && (|readers));
        end
      end
    end
`endif
  end

  always_comb begin
    read_ready_o = '0;
    for (int i = 0; i < Banks; i++) begin
      read_ready_o = read_ready_o | read_grants[i];
    end
    write_ready_o = '0;
    for (int i = 0; i < Banks; i++) begin
      write_ready_o = write_ready_o | write_grants[i];
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      asked_q  <= '0;
      urgent_q <= '0;
    end else begin
      asked_q  <= write_valid_i;
      urgent_q <= write_valid_i & asked_q;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      reads_compete: cover (|(read_valid_i & ~read_ready_o));
      writes_compete: cover (|(write_valid_i & ~write_ready_o));
    end
  end
`endif

endmodule
