// The accelerator with a memory, a protocol checker and a host's access to its registers. On a four-state
// simulator, an X on any output is fatal.
module {{ prefix }}_tb_system #(
  parameter logic [31:0] MemoryBase = 32'h8000_0000
) (
  output logic clk,
  output logic irq
);

  localparam int unsigned BusBytes = {{ prefix }}_pkg::BusBytes;
  localparam int unsigned AddressBits = {{ prefix }}_pkg::AxiPortAddressBits;
  localparam logic [{{ prefix }}_pkg::AxiIdBits-1:0] Id = {{ prefix }}_pkg::AxiId;
  localparam logic [3:0] ReadCache = {{ prefix }}_pkg::AxiReadCache;
  localparam logic [3:0] WriteCache = {{ prefix }}_pkg::AxiWriteCache;
  localparam logic [2:0] Prot = {{ prefix }}_pkg::AxiProt;

  logic rst_n = 1'b1;
  // Whether the memory pauses at random, answers nothing, or refuses every write.
  logic stalls = 1'b0, silent = 1'b0, refuses_writes = 1'b0;
  logic idle;

  initial begin
    clk = 1'b0;
    forever #5 clk = !clk;
  end

  ////////////////////////////////////
  // The accelerator and its memory //
  ////////////////////////////////////

  logic        host_writes = 1'b0, host_reads = 1'b0;
  logic        host_takes = 1'b0;
  logic [3:0]  host_wstrb = '1;
  logic [11:0] host_address = '0;
  logic [31:0] host_wdata = '0, host_rdata;
  logic        host_awready, host_wready, host_bvalid, host_arready, host_rvalid;
  logic [1:0]  host_bresp, host_rresp;

  logic                  arvalid, arready, rvalid, rready, rlast;
  logic                  awvalid, awready, wvalid, wready, wlast, bvalid, bready;
  logic [7:0]            arlen, awlen;
  logic [3:0]            arcache, awcache;
  logic [2:0]            arsize, awsize, arprot, awprot;
  logic [1:0]            arburst, awburst, rresp, bresp;
  logic [8*BusBytes-1:0] rdata, wdata;
  logic [BusBytes-1:0]   wstrb;

  logic [AddressBits-1:0] araddr, awaddr;
  logic [$bits(Id)-1:0]   arid, awid;

  // The trace ports, if the build has them, are left open.
  // verilator lint_off PINMISSING
  {{ prefix }}_top u_dut (
    .clk_i           (clk),
    .rst_ni          (rst_n),
    .test_mode_i     (1'b0),
{% if has_ram_pins %}
    .ram_pins_i      ('0),
{% endif %}
    .irq_o           (irq),
    .idle_o          (idle),
    .s_axil_awvalid_i(host_writes),
    .s_axil_awready_o(host_awready),
    .s_axil_awaddr_i (host_address),
    .s_axil_awprot_i (3'b000),
    .s_axil_wvalid_i (host_writes),
    .s_axil_wready_o (host_wready),
    .s_axil_wdata_i  (host_wdata),
    .s_axil_wstrb_i  (host_wstrb),
    .s_axil_bvalid_o (host_bvalid),
    .s_axil_bready_i (host_takes),
    .s_axil_bresp_o  (host_bresp),
    .s_axil_arvalid_i(host_reads),
    .s_axil_arready_o(host_arready),
    .s_axil_araddr_i (host_address),
    .s_axil_arprot_i (3'b000),
    .s_axil_rvalid_o (host_rvalid),
    .s_axil_rready_i (host_takes),
    .s_axil_rdata_o  (host_rdata),
    .s_axil_rresp_o  (host_rresp),
    .m_axi_arvalid_o (arvalid),
    .m_axi_arready_i (arready),
    .m_axi_arid_o    (arid),
    .m_axi_araddr_o  (araddr),
    .m_axi_arlen_o   (arlen),
    .m_axi_arsize_o  (arsize),
    .m_axi_arburst_o (arburst),
    .m_axi_arcache_o (arcache),
    .m_axi_arprot_o  (arprot),
    .m_axi_rvalid_i  (rvalid),
    .m_axi_rready_o  (rready),
    .m_axi_rid_i     (Id),
    .m_axi_rdata_i   (rdata),
    .m_axi_rresp_i   (rresp),
    .m_axi_rlast_i   (rlast),
    .m_axi_awvalid_o (awvalid),
    .m_axi_awready_i (awready),
    .m_axi_awid_o    (awid),
    .m_axi_awaddr_o  (awaddr),
    .m_axi_awlen_o   (awlen),
    .m_axi_awsize_o  (awsize),
    .m_axi_awburst_o (awburst),
    .m_axi_awcache_o (awcache),
    .m_axi_awprot_o  (awprot),
    .m_axi_wvalid_o  (wvalid),
    .m_axi_wready_i  (wready),
    .m_axi_wdata_o   (wdata),
    .m_axi_wstrb_o   (wstrb),
    .m_axi_wlast_o   (wlast),
    .m_axi_bvalid_i  (bvalid),
    .m_axi_bready_o  (bready),
    .m_axi_bid_i     (Id),
    .m_axi_bresp_i   (bresp)
  );
  // verilator lint_on PINMISSING

  {{ prefix }}_tb_memory #(
    .BusBytes(BusBytes),
    .Base    (MemoryBase)
  ) u_memory (
    .clk_i    (clk),
    .rst_ni   (rst_n),
    .stalls_i (stalls),
    .silent_i (silent),
    .refuses_i(refuses_writes),
    .arvalid_i(arvalid),
    .arready_o(arready),
    .araddr_i (araddr[31:0]),
    .arlen_i  (arlen),
    .rvalid_o (rvalid),
    .rready_i (rready),
    .rdata_o  (rdata),
    .rresp_o  (rresp),
    .rlast_o  (rlast),
    .awvalid_i(awvalid),
    .awready_o(awready),
    .awaddr_i (awaddr[31:0]),
    .wvalid_i (wvalid),
    .wready_o (wready),
    .wdata_i  (wdata),
    .wstrb_i  (wstrb),
    .wlast_i  (wlast),
    .bvalid_o (bvalid),
    .bready_i (bready),
    .bresp_o  (bresp)
  );

  {{ prefix }}_tb_checker #(
    .BusBytes(BusBytes)
  ) u_checker (
    .clk_i         (clk),
    .rst_ni        (rst_n),
    .irq_i         (irq && !silent),
    .arvalid_i     (arvalid),
    .arready_i     (arready),
    .araddr_i      (araddr[31:0]),
    .arlen_i       (arlen),
    .arsize_i      (arsize),
    .arburst_i     (arburst),
    .rvalid_i      (rvalid),
    .rready_i      (rready),
    .rlast_i       (rlast),
    .awvalid_i     (awvalid),
    .awready_i     (awready),
    .awaddr_i      (awaddr[31:0]),
    .awlen_i       (awlen),
    .awsize_i      (awsize),
    .awburst_i     (awburst),
    .wvalid_i      (wvalid),
    .wready_i      (wready),
    .wdata_i       (wdata),
    .wstrb_i       (wstrb),
    .wlast_i       (wlast),
    .bvalid_i      (bvalid),
    .bready_i      (bready)
  );

  /////////////////////////
  // No output is ever X //
  /////////////////////////

  task automatic check_known(input string name, input logic parity);
    if ($isunknown(parity)) $fatal(1, "FAIL: X on %s at time %0t", name, $time);
  endtask

  always @(posedge clk) begin
    check_known("the interrupt or idle_o", ^{irq, idle});
    if (idle && (arvalid || awvalid || wvalid)) $fatal(1, "FAIL: idle_o is set during an access, at time %0t", $time);
    check_known("the register port", ^{host_awready, host_wready, host_bvalid, host_bresp,
                                       host_arready, host_rvalid, host_rdata, host_rresp});
    check_known("AR", ^{arvalid, arid, araddr, arlen, arsize, arburst, arcache, arprot});
    check_known("AW", ^{awvalid, awid, awaddr, awlen, awsize, awburst, awcache, awprot});
    check_known("W", ^{wvalid, wdata, wstrb, wlast});
    check_known("R or B", ^{rready, bready});
  end

  // The attributes are those of the configuration, and every buffer lies in the first 4 GiB.
  always @(posedge clk) begin
    if (arvalid && {arid, arcache, arprot, araddr >> 32} !== {Id, ReadCache, Prot, AddressBits'(0)}) begin
      $fatal(1, "FAIL: wrong ARID, ARCACHE, ARPROT or high bits of ARADDR, at time %0t", $time);
    end
    if (awvalid && {awid, awcache, awprot, awaddr >> 32} !== {Id, WriteCache, Prot, AddressBits'(0)}) begin
      $fatal(1, "FAIL: wrong AWID, AWCACHE, AWPROT or high bits of AWADDR, at time %0t", $time);
    end
  end

{% if has_trace %}
  always @(posedge clk) begin
    check_known("the trace", ^{u_dut.trace_core_o, u_dut.trace_data_o, u_dut.trace_hub_o});
  end

{% endif %}
  // What has crossed the bus.
  int unsigned cycles = 0, read_bytes = 0, write_bytes = 0;

  always @(posedge clk) begin
    cycles <= cycles + 1;
    if (rvalid && rready) read_bytes <= read_bytes + BusBytes;
    if (wvalid && wready) write_bytes <= write_bytes + $countones(wstrb);
  end

  //////////////
  // The host //
  //////////////

  int unsigned waited = 0, written_at;

  task automatic await_register;
    @(negedge clk) waited++;
    if (waited > 100) $fatal(1, "FAIL: the register port does not answer for %h", host_address);
  endtask

  // While the memory pauses, the host lets each response wait a cycle.
  task automatic take_response(input logic is_read);
    waited = 0;
    if (stalls) @(negedge clk);
    if ({host_rvalid, host_bvalid} != {is_read, !is_read} || (is_read ? host_rresp : host_bresp) != 0) begin
      $fatal(1, "FAIL: the register port refuses %h, or withdraws its response", host_address);
    end
    host_takes = 1'b1;
    @(negedge clk) host_takes = 1'b0;
  endtask

  // The host acts between rising edges. The port takes a write's address and data together.
  task automatic write_register(input logic [11:0] address, input logic [31:0] value);
    {host_writes, host_address, host_wdata} = {1'b1, address, value};
    while (!(host_awready && host_wready)) await_register();
    @(negedge clk) {host_writes, host_wdata} = {1'b0, ~value};
    written_at = cycles;
    while (!host_bvalid) await_register();
    take_response(1'b0);
  endtask

  task automatic read_register(input logic [11:0] address, output logic [31:0] value);
    {host_reads, host_address} = {1'b1, address};
    while (!host_arready) await_register();
    @(negedge clk) host_reads = 1'b0;
    while (!host_rvalid) await_register();
    value = host_rdata;
    take_response(1'b1);
  endtask

  task automatic reset;
    #1 rst_n = 1'b0;
    repeat (2) @(negedge clk);
    rst_n = 1'b1;
    @(negedge clk);
{% if has_parity %}
    // The RAMs are being cleared, which would count towards the job's cycles.
    repeat (2 ** {{ prefix }}_pkg::RamClearBits) @(negedge clk);
{% endif %}
  endtask

endmodule
