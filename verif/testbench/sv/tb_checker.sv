// Holds the accelerator's AXI4 port to the protocol, and to the bursts that its manual promises.
module {{ prefix }}_tb_checker #(
  parameter int unsigned BusBytes = 4
) (
  input logic                  clk_i,
  input logic                  rst_ni,
  input logic                  irq_i,

  input logic                  arvalid_i,
  input logic                  arready_i,
  input logic [31:0]           araddr_i,
  input logic [7:0]            arlen_i,
  input logic [2:0]            arsize_i,
  input logic [1:0]            arburst_i,

  input logic                  rvalid_i,
  input logic                  rready_i,
  input logic                  rlast_i,

  input logic                  awvalid_i,
  input logic                  awready_i,
  input logic [31:0]           awaddr_i,
  input logic [7:0]            awlen_i,
  input logic [2:0]            awsize_i,
  input logic [1:0]            awburst_i,

  input logic                  wvalid_i,
  input logic                  wready_i,
  input logic [8*BusBytes-1:0] wdata_i,
  input logic [BusBytes-1:0]   wstrb_i,
  input logic                  wlast_i,

  input logic                  bvalid_i,
  input logic                  bready_i
);

  localparam logic [1:0] Incrementing = 2'b01;
  localparam int unsigned PageBytes = 4096;

  task automatic check(input logic holds, input string complaint);
    if (holds !== 1'b1) $fatal(1, "FAIL: %s, at time %0t", complaint, $time);
  endtask

  //////////////////////////////////////
  // An offer stays until it is taken //
  //////////////////////////////////////

  logic [45:0]           ar, aw, ar_q, aw_q;
  logic [9*BusBytes+1:0] w, w_q;
  logic                  ar_waits_q, aw_waits_q, w_waits_q;

  assign ar = {arvalid_i, araddr_i, arlen_i, arsize_i, arburst_i};
  assign aw = {awvalid_i, awaddr_i, awlen_i, awsize_i, awburst_i};
  assign w  = {wvalid_i, wdata_i, wstrb_i, wlast_i};

  always @(posedge clk_i) begin
    {ar_q, aw_q, w_q} <= {ar, aw, w};
    ar_waits_q <= rst_ni && arvalid_i && !arready_i;
    aw_waits_q <= rst_ni && awvalid_i && !awready_i;
    w_waits_q  <= rst_ni && wvalid_i && !wready_i;
    if (rst_ni) begin
      if (ar_waits_q) check(ar === ar_q, "AR changed before ARREADY");
      if (aw_waits_q) check(aw === aw_q, "AW changed before AWREADY");
      if (w_waits_q) check(w === w_q, "W changed before WREADY");
    end
  end

  ////////////
  // Bursts //
  ////////////

  task automatic check_burst(input logic [31:0] address, input logic [7:0] length,
                             input logic [2:0] size, input logic [1:0] kind);
    check(kind == Incrementing, "a burst is not INCR");
    check(1 << size == BusBytes && address % BusBytes == 0, "a burst is not of whole bus words");
    check(address % PageBytes + (32'(length) + 1) * BusBytes <= PageBytes, "a burst crosses 4 KiB");
  endtask

  // The memory takes one write burst at a time, and its address first.
  logic [7:0] later_beats_q;
  int         open_reads_q, open_writes_q;

  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      open_reads_q  <= 0;
      open_writes_q <= 0;
    end else begin
      if (arvalid_i && arready_i) check_burst(araddr_i, arlen_i, arsize_i, arburst_i);
      if (awvalid_i && awready_i) begin
        check_burst(awaddr_i, awlen_i, awsize_i, awburst_i);
        later_beats_q <= awlen_i;
      end
      if (wvalid_i && wready_i) begin
        check(wlast_i == (later_beats_q == 0), "WLAST is not on the last beat of its burst");
        later_beats_q <= later_beats_q - 1;
      end
      open_reads_q  <= open_reads_q + int'(arvalid_i && arready_i) - int'(rvalid_i && rready_i && rlast_i);
      open_writes_q <= open_writes_q + int'(awvalid_i && awready_i) - int'(bvalid_i && bready_i);
      if (irq_i) begin
        check(open_reads_q == 0 && open_writes_q == 0 && !(arvalid_i || awvalid_i || wvalid_i),
              "the interrupt rose while a burst was open");
      end
    end
  end

endmodule
