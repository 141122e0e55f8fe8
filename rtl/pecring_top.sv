// SPDX-License-Identifier: Apache-2.0

// A sparse int8 neural accelerator with 256 multipliers: 4 cores x 4 PECs x 1 multipliers x 16
// lanes. The host gives the addresses of a program and its buffers, starts the job and waits for
// irq_o.
module pecring_top #(
  localparam int unsigned AxiIdBits          = pecring_pkg::AxiIdBits,
  localparam int unsigned AxiPortAddressBits = pecring_pkg::AxiPortAddressBits,
  localparam int unsigned BusBits            = pecring_pkg::BusBits,
  localparam int unsigned BusBytes           = pecring_pkg::BusBytes,
  localparam int unsigned CoreTraceWidth     = pecring_pkg::CoreTraceWidth,
  localparam int unsigned Cores              = pecring_pkg::Cores,
  localparam int unsigned RegAddressBits     = pecring_pkg::RegAddressBits,
  localparam int unsigned RegBits            = pecring_pkg::RegBits,
  localparam int unsigned WordBits           = pecring_pkg::WordBits
) (
  input  logic                            clk_i,
  input  logic                            rst_ni,
  input  logic                            test_mode_i,
  output logic                            irq_o,
  output logic                            idle_o,

  // AXI4-Lite registers
  input  logic                            s_axil_awvalid_i,
  input  logic [RegAddressBits-1:0]       s_axil_awaddr_i,
  input  logic [2:0]                      s_axil_awprot_i,
  input  logic                            s_axil_wvalid_i,
  input  logic [RegBits-1:0]              s_axil_wdata_i,
  input  logic [RegBits/8-1:0]            s_axil_wstrb_i,
  input  logic                            s_axil_bready_i,
  input  logic                            s_axil_arvalid_i,
  input  logic [RegAddressBits-1:0]       s_axil_araddr_i,
  input  logic [2:0]                      s_axil_arprot_i,
  input  logic                            s_axil_rready_i,
  output logic                            s_axil_awready_o,
  output logic                            s_axil_wready_o,
  output logic                            s_axil_bvalid_o,
  output logic [1:0]                      s_axil_bresp_o,
  output logic                            s_axil_arready_o,
  output logic                            s_axil_rvalid_o,
  output logic [RegBits-1:0]              s_axil_rdata_o,
  output logic [1:0]                      s_axil_rresp_o,

  // AXI4 read address
  output logic                            m_axi_arvalid_o,
  output logic [AxiIdBits-1:0]            m_axi_arid_o,
  output logic [AxiPortAddressBits-1:0]   m_axi_araddr_o,
  output logic [7:0]                      m_axi_arlen_o,
  output logic [2:0]                      m_axi_arsize_o,
  output logic [1:0]                      m_axi_arburst_o,
  output logic [3:0]                      m_axi_arcache_o,
  output logic [2:0]                      m_axi_arprot_o,
  input  logic                            m_axi_arready_i,

  // AXI4 read data
  input  logic                            m_axi_rvalid_i,
  input  logic [AxiIdBits-1:0]            m_axi_rid_i,
  input  logic [BusBits-1:0]              m_axi_rdata_i,
  input  logic [1:0]                      m_axi_rresp_i,
  input  logic                            m_axi_rlast_i,
  output logic                            m_axi_rready_o,

  // AXI4 write address
  output logic                            m_axi_awvalid_o,
  output logic [AxiIdBits-1:0]            m_axi_awid_o,
  output logic [AxiPortAddressBits-1:0]   m_axi_awaddr_o,
  output logic [7:0]                      m_axi_awlen_o,
  output logic [2:0]                      m_axi_awsize_o,
  output logic [1:0]                      m_axi_awburst_o,
  output logic [3:0]                      m_axi_awcache_o,
  output logic [2:0]                      m_axi_awprot_o,
  input  logic                            m_axi_awready_i,

  // AXI4 write data
  output logic                            m_axi_wvalid_o,
  output logic [BusBits-1:0]              m_axi_wdata_o,
  output logic [BusBytes-1:0]             m_axi_wstrb_o,
  output logic                            m_axi_wlast_o,
  input  logic                            m_axi_wready_i,

  // AXI4 write response
  input  logic                            m_axi_bvalid_i,
  input  logic [AxiIdBits-1:0]            m_axi_bid_i,
  input  logic [1:0]                      m_axi_bresp_i,
  output logic                            m_axi_bready_o,

  // Trace, for simulation; leave open
  output logic [Cores*CoreTraceWidth-1:0] trace_core_o,
  output logic [Cores*WordBits-1:0]       trace_data_o,
  output pecring_pkg::hub_trace_t         trace_hub_o
);

  localparam int unsigned ActivityBits    = pecring_pkg::ActivityBits;
  localparam int unsigned AxiAddressBits  = pecring_pkg::AxiAddressBits;
  localparam int unsigned BufferSizeBits  = pecring_pkg::BufferSizeBits;
  localparam int unsigned Buffers         = pecring_pkg::Buffers;
  localparam int unsigned CoreCountsWidth = pecring_pkg::CoreCountsWidth;
  localparam int unsigned RingByteBits    = pecring_pkg::RingByteBits;
  localparam int unsigned SharedPorts     = pecring_pkg::SharedPorts;
  localparam int unsigned StatusCoreBits  = pecring_pkg::StatusCoreBits;
  localparam int unsigned WatchdogBits    = pecring_pkg::WatchdogBits;
  localparam int unsigned BusBytesW       = $clog2(BusBytes+1);
  localparam int unsigned Log2BusBytes    = $clog2(BusBytes);
  localparam int unsigned SharedPortsW    = $clog2(SharedPorts+1);

  ///////////////
  // Registers //
  ///////////////

  pecring_pkg::control_t             control;
  pecring_pkg::status_t              status;
  logic [WatchdogBits-1:0]           watchdog;
  logic [Buffers*AxiAddressBits-1:0] bases;
  logic [Buffers*BufferSizeBits-1:0] sizes;
  pecring_pkg::job_counts_t          job_counts;
  logic [Cores*CoreCountsWidth-1:0]  core_counts;

  pecring_registers u_registers (
    .clk_i,
    .rst_ni,
    .s_axil_awvalid_i,
    .s_axil_awaddr_i,
    .s_axil_awprot_i,
    .s_axil_wvalid_i,
    .s_axil_wdata_i,
    .s_axil_wstrb_i,
    .s_axil_bready_i,
    .s_axil_arvalid_i,
    .s_axil_araddr_i,
    .s_axil_arprot_i,
    .s_axil_rready_i,
    .s_axil_awready_o,
    .s_axil_wready_o,
    .s_axil_bvalid_o,
    .s_axil_bresp_o,
    .s_axil_arready_o,
    .s_axil_rvalid_o,
    .s_axil_rdata_o,
    .s_axil_rresp_o,
    .control_o    (control),
    .status_i     (status),
    .irq_o,
    .watchdog_o   (watchdog),
    .bases_o      (bases),
    .sizes_o      (sizes),
    .job_counts_i (job_counts),
    .core_counts_i(core_counts)
  );

  /////////////
  // The job //
  /////////////

  logic                      starts;
  logic                      awake;
  logic                      halt;
  logic                      idle;
  logic                      progress;
  logic                      ended;
  logic                      read_failed;
  logic                      write_failed;
  logic                      outside;
  logic                      foreign;
  logic                      illegal;
  pecring_pkg::unit_e        oldest;
  logic [StatusCoreBits-1:0] oldest_core;

  // Code and weights are fetched in whole words, so the program must be aligned to the bus.
  logic misaligned;
  assign misaligned = |bases[Log2BusBytes-1:0];

  pecring_job u_job (
    .clk_i,
    .rst_ni,
    .control_i     (control),
    .status_o      (status),
    .starts_o      (starts),
    .watchdog_i    (watchdog),
    .awake_o       (awake),
    .halt_o        (halt),
    .idle_i        (idle),
    .progress_i    (progress),
    .ended_i       (ended),
    .oldest_i      (oldest),
    .oldest_core_i (oldest_core),
    .read_failed_i (read_failed),
    .write_failed_i(write_failed),
    .outside_i     (outside || misaligned),
    .foreign_i     (foreign),
    .illegal_i     (illegal)
  );

  /////////////////////
  // The accelerator //
  /////////////////////

  logic                               add_retired;
  logic [RingByteBits-1:0]            add_ring_bytes;
  logic [$clog2(2*SharedPorts+1)-1:0] add_shared_reads;
  logic [SharedPortsW-1:0]            add_shared_writes;
  logic [Cores*ActivityBits-1:0]      activities;

  // In test mode every flop is reset by the pin alone.
  logic job_rst_n;
  logic accelerator_clk;
  logic accelerator_asleep;

  assign job_rst_n = test_mode_i ? rst_ni : awake;

  pecring_sleep_timer u_accelerator_timer (
    .clk_i,
    .rst_ni,
    .test_mode_i,
    .needed_i(starts || awake),
    .clk_o   (accelerator_clk),
    .asleep_o(accelerator_asleep)
  );

  assign idle_o = accelerator_asleep;

  pecring_accelerator u_accelerator (
    .clk_i              (accelerator_clk),
    .rst_ni             (job_rst_n),
    .test_mode_i,
    .bases_i            (bases),
    .sizes_i            (sizes),
    .halt_i             (halt),
    .idle_o             (idle),
    .progress_o         (progress),
    .ended_o            (ended),
    .read_failed_o      (read_failed),
    .write_failed_o     (write_failed),
    .outside_o          (outside),
    .foreign_o          (foreign),
    .illegal_o          (illegal),
    .oldest_o           (oldest),
    .oldest_core_o      (oldest_core),
    .add_retired_o      (add_retired),
    .add_ring_bytes_o   (add_ring_bytes),
    .add_shared_reads_o (add_shared_reads),
    .add_shared_writes_o(add_shared_writes),
    .activities_o       (activities),
    .m_axi_arvalid_o,
    .m_axi_arid_o,
    .m_axi_araddr_o,
    .m_axi_arlen_o,
    .m_axi_arsize_o,
    .m_axi_arburst_o,
    .m_axi_arcache_o,
    .m_axi_arprot_o,
    .m_axi_arready_i,
    .m_axi_rvalid_i,
    .m_axi_rid_i,
    .m_axi_rdata_i,
    .m_axi_rresp_i,
    .m_axi_rlast_i,
    .m_axi_rready_o,
    .m_axi_awvalid_o,
    .m_axi_awid_o,
    .m_axi_awaddr_o,
    .m_axi_awlen_o,
    .m_axi_awsize_o,
    .m_axi_awburst_o,
    .m_axi_awcache_o,
    .m_axi_awprot_o,
    .m_axi_awready_i,
    .m_axi_wvalid_o,
    .m_axi_wdata_o,
    .m_axi_wstrb_o,
    .m_axi_wlast_o,
    .m_axi_wready_i,
    .m_axi_bvalid_i,
    .m_axi_bid_i,
    .m_axi_bresp_i,
    .m_axi_bready_o,
    .trace_core_o,
    .trace_data_o,
    .trace_hub_o
  );

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      job_wakes_the_accelerator: cover (accelerator_asleep && starts);
    end
  end
`endif

  //////////////
  // Counters //
  //////////////

  logic [BusBytesW-1:0] add_read_bytes;
  logic [BusBytesW-1:0] add_write_bytes;
  assign add_read_bytes  = (m_axi_rvalid_i && m_axi_rready_o) ? BusBytesW'(BusBytes) : '0;
  assign add_write_bytes = (m_axi_wvalid_o && m_axi_wready_i) ?
                           BusBytesW'($countones(m_axi_wstrb_o)) : '0;

  pecring_counters u_counters (
    .clk_i,
    .rst_ni,
    .clear_i            (starts),
    .add_cycles_i       (status.busy),
    .add_read_bytes_i   (add_read_bytes),
    .add_write_bytes_i  (add_write_bytes),
    .add_retired_i      (add_retired),
    .add_ring_bytes_i   (add_ring_bytes),
    .add_shared_reads_i (add_shared_reads),
    .add_shared_writes_i(add_shared_writes),
    .activities_i       (activities),
    .job_counts_o       (job_counts),
    .core_counts_o      (core_counts)
  );

endmodule
