// An AXI4 memory for the testbench. It takes whole-word INCR bursts, answers them in order after
// Latency cycles, and answers DECERR outside itself. A byte that was never written reads as X.
// A write to any byte that has not been made writable is fatal. With stalls_i, every channel pauses
// at random. With silent_i they all stop, and with refuses_i every write is answered with an error.
module {{ prefix }}_tb_memory #(
  parameter int unsigned BusBytes = 4,
  parameter int unsigned Latency = 32,
  parameter logic [31:0] Base = 32'h8000_0000
) (
  input  logic                  clk_i,
  input  logic                  rst_ni,
  input  logic                  stalls_i,
  input  logic                  silent_i,
  input  logic                  refuses_i,

  input  logic                  arvalid_i,
  output logic                  arready_o,
  input  logic [31:0]           araddr_i,
  input  logic [7:0]            arlen_i,

  output logic                  rvalid_o,
  input  logic                  rready_i,
  output logic [8*BusBytes-1:0] rdata_o,
  output logic [1:0]            rresp_o,
  output logic                  rlast_o,

  input  logic                  awvalid_i,
  output logic                  awready_o,
  input  logic [31:0]           awaddr_i,

  input  logic                  wvalid_i,
  output logic                  wready_o,
  input  logic [8*BusBytes-1:0] wdata_i,
  input  logic [BusBytes-1:0]   wstrb_i,
  input  logic                  wlast_i,

  output logic                  bvalid_o,
  input  logic                  bready_i,
  output logic [1:0]            bresp_o
);

  localparam logic [1:0] Okay = 2'b00, DecodeError = 2'b11;

  logic [7:0]  contents[];
  bit   [0:0]  writable[];
  int unsigned cycle;

  task automatic allocate(input int unsigned size);
    contents = new[size];
    writable = new[size];
  endtask

  task automatic make_writable(input logic [31:0] address, input int unsigned size);
    for (int unsigned i = 0; i < size; i++) writable[address - Base + i] = 1'b1;
  endtask

  task automatic store(input logic [31:0] address, input logic [7:0] value);
    if (address - Base >= writable.size() || !writable[address - Base]) begin
      $fatal(1, "FAIL: byte %h was written, which is outside the output and scratch buffers", address);
    end
    poke(address, value);
  endtask

  task automatic poke(input logic [31:0] address, input logic [7:0] value);
    contents[address - Base] = value;
  endtask

  function automatic logic [7:0] peek(input logic [31:0] address);
    peek = contents[address - Base];
  endfunction

  function automatic logic [1:0] response(input logic [31:0] address);
    response = address - Base < contents.size() ? Okay : DecodeError;
  endfunction

  always @(posedge clk_i or negedge rst_ni) cycle <= !rst_ni ? 0 : cycle + 1;

  // A multiplicative hash of the cycle, so that every simulator makes the same pauses.
  logic [31:0] square, noise;
  logic        ar_pause, r_pause, aw_pause, w_pause, b_pause;

  assign square = (cycle + 1) * (cycle + 32'h9e37_79b9);
  assign noise  = (square ^ square >> 15) * 32'h85eb_ca6b;
  assign {ar_pause, r_pause, aw_pause, w_pause, b_pause} = silent_i ? '1 : stalls_i ? 5'(noise >> 27) : '0;

  // The queues and the contents belong to one process each, and no port shows them directly.
  // verilator lint_off BLKSEQ

  ///////////
  // Reads //
  ///////////

  // An entry for each beat that is owed.
  int unsigned read_due[$];
  logic [32:0] read_beats[$];
  logic [31:0] read_address;
  logic        read_last;

  assign arready_o = !ar_pause;

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      rvalid_o <= 1'b0;
    end else begin
      for (int beat = 0; arvalid_i && arready_o && beat <= arlen_i; beat++) begin
        read_due.push_back(cycle + Latency - 1);
        read_beats.push_back({beat == int'(arlen_i), araddr_i + beat * BusBytes});
      end
      if (!rvalid_o || rready_i) begin
        rvalid_o <= 1'b0;
        if (!r_pause && read_due.size() != 0 && read_due[0] <= cycle) begin
          read_due.delete(0);
          {read_last, read_address} = read_beats.pop_front();
          rvalid_o <= 1'b1;
          rlast_o  <= read_last;
          rresp_o  <= response(read_address);
          for (int i = 0; i < BusBytes; i++) rdata_o[8*i+:8] <= peek(read_address + i);
        end
      end
    end
  end

  ////////////
  // Writes //
  ////////////

  // An entry for each response that is owed.
  int unsigned write_due[$];
  logic [31:0] write_address;
  logic        in_burst;

  // One burst at a time: its address, then its data.
  assign awready_o = !in_burst && !aw_pause;
  assign wready_o  = in_burst && !w_pause;
  assign bresp_o   = refuses_i ? DecodeError : Okay;

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      in_burst <= 1'b0;
      bvalid_o <= 1'b0;
    end else begin
      if (awvalid_i && awready_o) begin
        write_address <= awaddr_i;
        in_burst      <= 1'b1;
      end
      if (wvalid_i && wready_o) begin
        for (int i = 0; i < BusBytes; i++) begin
          if (wstrb_i[i]) store(write_address + i, wdata_i[8*i+:8]);
        end
        write_address <= write_address + BusBytes;
        in_burst      <= !wlast_i;
        if (wlast_i) begin
          write_due.push_back(cycle + Latency - 1);
        end
      end
      if (!bvalid_o || bready_i) begin
        bvalid_o <= 1'b0;
        if (!b_pause && write_due.size() != 0 && write_due[0] <= cycle) begin
          write_due.delete(0);
          bvalid_o <= 1'b1;
        end
      end
    end
  end

  // verilator lint_on BLKSEQ

endmodule
