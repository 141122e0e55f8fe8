// Banks of RAM with a port for each core and one for the controller. Each bank serves one read and
// one write a cycle, round robin. The word read comes the cycle after its grant. A word's bank is
// the XOR of the digits of its address, so that strided walks spread over all banks.
module pecring_shared_memory #(
  localparam int unsigned ReadRequestWidth  = pecring_pkg::ReadRequestWidth,
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth,
  localparam int unsigned Ports             = 5,
  localparam int unsigned Banks             = 8
) (
  input  logic                               clk_i,
  input  logic                               rst_ni,
  input  logic [Ports-1:0]                   read_valid_i,
  output logic [Ports-1:0]                   read_ready_o,
  input  logic [Ports*ReadRequestWidth-1:0]  read_data_i,
  output logic [Ports*128-1:0]               read_words_o,
  input  logic [Ports-1:0]                   write_valid_i,
  output logic [Ports-1:0]                   write_ready_o,
  input  logic [Ports*WriteRequestWidth-1:0] write_data_i
);

  (* mem2reg *) logic [2:0]       read_bank [Ports];
  (* mem2reg *) logic [2:0]       write_bank [Ports];
  (* mem2reg *) logic [Ports-1:0] read_grants [Banks];
  (* mem2reg *) logic [Ports-1:0] write_grants [Banks];
  (* mem2reg *) logic [127:0]     words [Banks];

  for (genvar i = 0; i < Ports; i++) begin : gen_port
    pecring_pkg::read_request_t  read;
    pecring_pkg::write_request_t write;
    logic [2:0]                  bank_q;
    logic                        unused_fields;

    assign read                       = read_data_i[i*ReadRequestWidth +: ReadRequestWidth];
    assign write                      = write_data_i[i*WriteRequestWidth +: WriteRequestWidth];
    assign read_bank[i]               = read.word[2:0] ^ read.word[5:3] ^ read.word[8:6] ^
                                        read.word[11:9] ^ 3'(read.word[13:12]);
    assign write_bank[i]              = write.word[2:0] ^ write.word[5:3] ^ write.word[8:6] ^
                                        write.word[11:9] ^ 3'(write.word[13:12]);
    assign read_words_o[i*128 +: 128] = words[bank_q];
    assign unused_fields              = ^{read.shared, write.shared, write.mask, write.data};

    always_ff @(posedge clk_i) begin
      bank_q <= read_bank[i];
    end
  end

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic [Ports-1:0] read_wanted;

    for (genvar j = 0; j < Ports; j++) begin : gen_read
      assign read_wanted[j] = read_valid_i[j] && read_bank[j] == 3'(i);
    end

    logic [Ports-1:0] read_grant;
    logic [2:0]       read_index;

    pecring_arbiter #(
      .IndexBits(3),
      .Count    (5)
    ) u_read_arbiter (
      .clk_i,
      .rst_ni,
      .request_i(read_wanted),
      .served_i (1'b1),
      .grant_o  (read_grant),
      .index_o  (read_index)
    );

    logic [Ports-1:0] write_wanted;
    assign read_grants[i] = read_grant;

    for (genvar j = 0; j < Ports; j++) begin : gen_write
      assign write_wanted[j] = write_valid_i[j] && write_bank[j] == 3'(i);
    end

    logic [Ports-1:0] write_grant;
    logic [2:0]       write_index;

    pecring_arbiter #(
      .IndexBits(3),
      .Count    (5)
    ) u_write_arbiter (
      .clk_i,
      .rst_ni,
      .request_i(write_wanted),
      .served_i (1'b1),
      .grant_o  (write_grant),
      .index_o  (write_index)
    );

    pecring_pkg::read_request_t  read;
    pecring_pkg::write_request_t write;
    assign write_grants[i] = write_grant;
    assign read            = read_data_i[read_index*ReadRequestWidth +: ReadRequestWidth];
    assign write           = write_data_i[write_index*WriteRequestWidth +: WriteRequestWidth];

    pecring_ram_1r1w #(
      .Width(128),
      .Depth(1536),
      .Slice(8)
    ) u_bank (
      .clk_i,
      .write_i        (|write_wanted),
      .write_address_i(write.word[13:3]),
      .write_mask_i   (write.mask),
      .write_data_i   (write.data),
      .read_i         (|read_wanted),
      .read_address_i (read.word[13:3]),
      .read_data_o    (words[i])
    );

    logic unused_bits;
    assign unused_bits = ^{read.shared, read.word[2:0], write.shared, write.word[2:0]};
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
    end
  end
`endif

endmodule
