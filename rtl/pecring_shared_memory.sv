// SPDX-License-Identifier: Apache-2.0

// Single-port banks with a read and a write port for each core and for the controller. A bank takes
// its writers in turn, and its readers too, but each for up to ReadRun reads in a row. Reads go
// first, since a scan has no time to spare; but a port that has asked to write for more than
// WritePatience cycles running gets every other cycle of a bank that readers want. The word read
// comes two cycles after its grant.
module pecring_shared_memory #(
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth,
  localparam int unsigned SharedPorts       = pecring_pkg::SharedPorts,
  localparam int unsigned WordBits          = pecring_pkg::WordBits,
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth,
  localparam int unsigned Banks             = 8,
  localparam int unsigned BankWords         = 512,
  localparam int unsigned WritePatience     = 6,
  localparam int unsigned ReadRun           = 8
) (
  input  logic                                     clk_i,
  input  logic                                     rst_ni,
  input  logic [SharedPorts-1:0]                   read_valid_i,
  output logic [SharedPorts-1:0]                   read_ready_o,
  input  logic [SharedPorts*ReadRequestWidth-1:0]  read_data_i,
  output logic [SharedPorts*WordBits-1:0]          read_words_o,
  input  logic [SharedPorts-1:0]                   write_valid_i,
  output logic [SharedPorts-1:0]                   write_ready_o,
  input  logic [SharedPorts*WriteRequestWidth-1:0] write_data_i,

  // The next word's bank is idle, so a read that is granted gets the bytes that spill too
  output logic [SharedPorts-1:0]                   read_spans_o
);

  localparam int unsigned WordAddressBits = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes       = pecring_pkg::WordBytes;
  localparam int unsigned Log2BankWords   = $clog2(BankWords);
  localparam int unsigned Log2Banks       = $clog2(Banks);
  localparam int unsigned Log2ReadRun     = $clog2(ReadRun);
  localparam int unsigned Log2SharedPorts = $clog2(SharedPorts);
  localparam int unsigned Log2WordBytes   = $clog2(WordBytes);

  (* mem2reg *) logic [Log2Banks-1:0]       read_bank [SharedPorts];
  (* mem2reg *) logic [Log2Banks-1:0]       write_bank [SharedPorts];
  (* mem2reg *) logic [WordAddressBits-1:0] next_word [SharedPorts];
  logic [SharedPorts-1:0]     spills;
  logic [SharedPorts-1:0]     urgent;
  (* mem2reg *) logic [SharedPorts-1:0]     read_grants [Banks];
  (* mem2reg *) logic [SharedPorts-1:0]     write_grants [Banks];
  logic [Banks-1:0]           idle;
  (* mem2reg *) logic [WordBits-1:0]        words [Banks];

  for (genvar i = 0; i < SharedPorts; i++) begin : gen_port
    pecring_pkg::read_request_t  read;
    pecring_pkg::write_request_t write;
    logic [Log2Banks-1:0]        next_bank;
    logic [Log2Banks-1:0]        bank_in_ram_q;
    logic [Log2Banks-1:0]        bank_q;
    logic [Log2WordBytes-1:0]    spill_in_ram_q;
    logic [Log2WordBytes-1:0]    spill_q;
    logic [WordBytes-1:0]        spilled;

    assign read            = read_data_i[i*ReadRequestWidth +: ReadRequestWidth];
    assign write           = write_data_i[i*WriteRequestWidth +: WriteRequestWidth];
    assign read_bank[i]    = read.word[Log2Banks-1:0];
    assign write_bank[i]   = write.word[Log2Banks-1:0];
    assign next_word[i]    = read.word + 1'b1;
    assign spills[i]       = |read.spill;
    assign next_bank       = next_word[i][Log2Banks-1:0];
    assign read_spans_o[i] = spills[i] && idle[next_bank];
    assign spilled         = ~({WordBytes{1'b1}} << spill_q);

    for (genvar j = 0; j < WordBytes; j++) begin : gen_byte
      assign read_words_o[(i*WordBytes+j)*8 +: 8] =
          words[Log2Banks'(spilled[j] ? bank_q + 1'b1 : bank_q)][j*8 +: 8];
    end

    logic [WritePatience-1:0] asked_d, asked_q;
    logic                     unused_fields;
    assign asked_d       = write_valid_i[i] ? {asked_q[WritePatience-2:0], 1'b1} : '0;
    assign urgent[i]     = asked_q[WritePatience-1];
    assign unused_fields = ^{read.shared, write.shared, write.word[12:3], write.mask, write.data};

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        asked_q <= '0;
      end else begin
        asked_q <= asked_d;
      end
    end

    always_ff @(posedge clk_i) begin
      bank_in_ram_q  <= read_bank[i];
      bank_q         <= bank_in_ram_q;
      spill_in_ram_q <= read.spill;
      spill_q        <= spill_in_ram_q;
    end
  end

  (* mem2reg *) logic [Log2SharedPorts-1:0] read_winners [Banks];

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic [SharedPorts-1:0] readers;
    logic [SharedPorts-1:0] writers;

    for (genvar j = 0; j < SharedPorts; j++) begin : gen_wanted
      assign readers[j] = read_valid_i[j] && read_bank[j] == Log2Banks'(i);
      assign writers[j] = write_valid_i[j] && write_bank[j] == Log2Banks'(i);
    end

    logic                       writing_d, writing_q;
    logic [SharedPorts-1:0]     holder_d, holder_q;
    logic [Log2ReadRun-1:0]     held_d, held_q;
    logic                       holder_returns;
    logic                       ends_run;
    logic [SharedPorts-1:0]     read_grant;
    logic [Log2SharedPorts-1:0] read_index;

    assign idle[i]        = (readers | writers) == '0;
    assign writing_d      = (|readers) ? (|(writers & urgent)) && !writing_q : |writers;
    assign holder_returns = |(readers & holder_q);
    assign ends_run       = !writing_d && holder_returns && held_q == Log2ReadRun'(ReadRun-1);

    pecring_arbiter #(
      .IndexBits(Log2SharedPorts),
      .Count    (SharedPorts)
    ) u_read_arbiter (
      .clk_i,
      .rst_ni,
      .request_i(readers),
      .served_i (ends_run),
      .grant_o  (read_grant),
      .index_o  (read_index)
    );

    always_comb begin
      holder_d = holder_q;
      held_d   = held_q;
      if (!writing_d) begin
        held_d = holder_returns ? held_q + 1'b1 : Log2ReadRun'(1);
      end
      if (!writing_d || !holder_returns) begin
        holder_d = (writing_d || ends_run) ? '0 : read_grant;
      end
    end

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
    assign read_grants[i]  = writing_d ? '0 : read_grant;
    assign write_grants[i] = writing_d ? write_grant : '0;
    assign read_winners[i] = read_index;
    assign read            = read_data_i[read_index*ReadRequestWidth +: ReadRequestWidth];
    assign write           = write_data_i[write_index*WriteRequestWidth +: WriteRequestWidth];

    // Without a reader of its own, it reads on for the winner of the bank before.
    logic                       reads_on;
    logic [WordAddressBits-1:0] wanted;
    logic [WordBits-1:0]        word;

    assign reads_on = |(read_grants[(i+Banks-1)%Banks] & spills);
    assign wanted   = (|readers) ? read.word : next_word[read_winners[(i+Banks-1)%Banks]];

    pecring_ram_1rw #(
      .Width(WordBits),
      .Depth(BankWords),
      .Slice(8)
    ) u_bank (
      .clk_i,
      .select_i    (writing_d || (|readers) || reads_on),
      .write_i     (writing_d),
      .address_i   (writing_d ? write.word[Log2Banks +: Log2BankWords] :
                    wanted[Log2Banks +: Log2BankWords]),
      .write_mask_i(write.mask),
      .write_data_i(write.data),
      .read_data_o (word)
    );

    // A RAM's data comes too late in the cycle for any logic.
    logic                was_read_q;
    logic [WordBits-1:0] word_q;
    logic                unused_fields;

    assign words[i]      = word_q;
    assign unused_fields = ^{read.shared, read.spill, write.shared, write.word[2:0], write.word[12],
                             wanted[2:0], wanted[12]};

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        writing_q <= 1'b0;
        holder_q  <= '0;
        held_q    <= '0;
      end else begin
        writing_q <= writing_d;
        holder_q  <= holder_d;
        held_q    <= held_d;
      end
    end

    always_ff @(posedge clk_i) begin
      was_read_q <= ((|readers) || reads_on) && !writing_d;
      if (was_read_q) begin
        word_q <= word;
      end
    end

`ifndef SYNTHESIS
    always @(posedge clk_i) begin
      if (rst_ni) begin
        begin : reader_gives_way
          cover (ends_run && (|(readers & ~holder_q)));
        end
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

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      reads_compete: cover (|(read_valid_i & ~read_ready_o));
      writes_compete: cover (|(write_valid_i & ~write_ready_o));
      read_spans_two_banks: cover (|(read_ready_o & read_spans_o));
      next_bank_is_busy: cover (|(read_ready_o & spills & ~read_spans_o));
    end
  end
`endif

endmodule
