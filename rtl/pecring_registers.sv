// SPDX-License-Identifier: Apache-2.0

// The host's view of the accelerator, one read and one write at a time. An address without a
// register reads as 0. While a job runs, its buffers' registers ignore writes.
module pecring_registers #(
  localparam int unsigned AxiAddressBits  = pecring_pkg::AxiAddressBits,
  localparam int unsigned BufferSizeBits  = pecring_pkg::BufferSizeBits,
  localparam int unsigned Buffers         = pecring_pkg::Buffers,
  localparam int unsigned CoreCountsWidth = pecring_pkg::CoreCountsWidth,
  localparam int unsigned Cores           = pecring_pkg::Cores,
  localparam int unsigned RegAddressBits  = pecring_pkg::RegAddressBits,
  localparam int unsigned RegBits         = pecring_pkg::RegBits,
  localparam int unsigned WatchdogBits    = pecring_pkg::WatchdogBits
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,

  // AXI4-Lite registers
  input  logic                              s_axil_awvalid_i,
  input  logic [RegAddressBits-1:0]         s_axil_awaddr_i,
  input  logic [2:0]                        s_axil_awprot_i,
  input  logic                              s_axil_wvalid_i,
  input  logic [RegBits-1:0]                s_axil_wdata_i,
  input  logic [RegBits/8-1:0]              s_axil_wstrb_i,
  input  logic                              s_axil_bready_i,
  input  logic                              s_axil_arvalid_i,
  input  logic [RegAddressBits-1:0]         s_axil_araddr_i,
  input  logic [2:0]                        s_axil_arprot_i,
  input  logic                              s_axil_rready_i,
  output logic                              s_axil_awready_o,
  output logic                              s_axil_wready_o,
  output logic                              s_axil_bvalid_o,
  output logic [1:0]                        s_axil_bresp_o,
  output logic                              s_axil_arready_o,
  output logic                              s_axil_rvalid_o,
  output logic [RegBits-1:0]                s_axil_rdata_o,
  output logic [1:0]                        s_axil_rresp_o,

  // The job
  output pecring_pkg::control_t             control_o,
  input  pecring_pkg::status_t              status_i,
  output logic                              irq_o,
  output logic [WatchdogBits-1:0]           watchdog_o,
  output logic [Buffers*AxiAddressBits-1:0] bases_o,
  output logic [Buffers*BufferSizeBits-1:0] sizes_o,
  input  pecring_pkg::job_counts_t          job_counts_i,
  input  logic [Cores*CoreCountsWidth-1:0]  core_counts_i
);

  pecring_pkg::core_counts_t core0_counts;
  pecring_pkg::core_counts_t core1_counts;
  pecring_pkg::core_counts_t core2_counts;
  pecring_pkg::core_counts_t core3_counts;

  assign core0_counts = core_counts_i[CoreCountsWidth-1:0];
  assign core1_counts = core_counts_i[CoreCountsWidth +: CoreCountsWidth];
  assign core2_counts = core_counts_i[2*CoreCountsWidth +: CoreCountsWidth];
  assign core3_counts = core_counts_i[3*CoreCountsWidth +: CoreCountsWidth];

  ////////////
  // Writes //
  ////////////

  // Ready follows valid by a cycle, as AXI allows no path from an input to an output.
  logic                      writing_d, writing_q;
  logic                      bvalid_d, bvalid_q;
  logic [RegAddressBits-1:0] target;
  logic                      interrupt_enable_d, interrupt_enable_q;

  assign writing_d        = s_axil_awvalid_i && s_axil_wvalid_i && !writing_q && !bvalid_q;
  assign bvalid_d         = writing_q || (bvalid_q && !s_axil_bready_i);
  assign s_axil_awready_o = writing_q;
  assign s_axil_wready_o  = writing_q;
  assign s_axil_bvalid_o  = bvalid_q;
  assign s_axil_bresp_o   = '0;
  assign target           = {s_axil_awaddr_i[RegAddressBits-1:2], 2'd0};
  assign control_o        = (writing_q && target == pecring_pkg::RegControl && s_axil_wstrb_i[0]) ?
                            s_axil_wdata_i[2:0] : '0;

  always_comb begin
    interrupt_enable_d = interrupt_enable_q;
    if (writing_q && target == pecring_pkg::RegInterruptEnable) begin
      if (s_axil_wstrb_i[0]) begin
        interrupt_enable_d = s_axil_wdata_i[0];
      end
    end
  end

  logic [WatchdogBits-1:0] watchdog_d, watchdog_q;
  assign irq_o = interrupt_enable_q && status_i.done;

  always_comb begin
    watchdog_d = watchdog_q;
    if (writing_q && target == pecring_pkg::RegWatchdog) begin
      if (s_axil_wstrb_i[0]) begin
        watchdog_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        watchdog_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        watchdog_d[23:16] = s_axil_wdata_i[23:16];
      end
    end
  end

  logic [AxiAddressBits-1:0] program_base_d, program_base_q;
  assign watchdog_o = watchdog_q;

  always_comb begin
    program_base_d = program_base_q;
    if (writing_q && target == pecring_pkg::RegProgramBase && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        program_base_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        program_base_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        program_base_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        program_base_d[31:24] = s_axil_wdata_i[31:24];
      end
    end
  end

  logic [BufferSizeBits-1:0] program_size_d, program_size_q;
  assign bases_o[AxiAddressBits-1:0] = program_base_q;

  always_comb begin
    program_size_d = program_size_q;
    if (writing_q && target == pecring_pkg::RegProgramSize && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        program_size_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        program_size_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        program_size_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        program_size_d[28:24] = s_axil_wdata_i[28:24];
      end
    end
  end

  logic [AxiAddressBits-1:0] input_base_d, input_base_q;
  assign sizes_o[BufferSizeBits-1:0] = program_size_q;

  always_comb begin
    input_base_d = input_base_q;
    if (writing_q && target == pecring_pkg::RegInputBase && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        input_base_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        input_base_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        input_base_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        input_base_d[31:24] = s_axil_wdata_i[31:24];
      end
    end
  end

  logic [BufferSizeBits-1:0] input_size_d, input_size_q;
  assign bases_o[AxiAddressBits +: AxiAddressBits] = input_base_q;

  always_comb begin
    input_size_d = input_size_q;
    if (writing_q && target == pecring_pkg::RegInputSize && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        input_size_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        input_size_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        input_size_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        input_size_d[28:24] = s_axil_wdata_i[28:24];
      end
    end
  end

  logic [AxiAddressBits-1:0] output_base_d, output_base_q;
  assign sizes_o[BufferSizeBits +: BufferSizeBits] = input_size_q;

  always_comb begin
    output_base_d = output_base_q;
    if (writing_q && target == pecring_pkg::RegOutputBase && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        output_base_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        output_base_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        output_base_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        output_base_d[31:24] = s_axil_wdata_i[31:24];
      end
    end
  end

  logic [BufferSizeBits-1:0] output_size_d, output_size_q;
  assign bases_o[2*AxiAddressBits +: AxiAddressBits] = output_base_q;

  always_comb begin
    output_size_d = output_size_q;
    if (writing_q && target == pecring_pkg::RegOutputSize && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        output_size_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        output_size_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        output_size_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        output_size_d[28:24] = s_axil_wdata_i[28:24];
      end
    end
  end

  logic [AxiAddressBits-1:0] scratch_base_d, scratch_base_q;
  assign sizes_o[2*BufferSizeBits +: BufferSizeBits] = output_size_q;

  always_comb begin
    scratch_base_d = scratch_base_q;
    if (writing_q && target == pecring_pkg::RegScratchBase && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        scratch_base_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        scratch_base_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        scratch_base_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        scratch_base_d[31:24] = s_axil_wdata_i[31:24];
      end
    end
  end

  logic [BufferSizeBits-1:0] scratch_size_d, scratch_size_q;
  assign bases_o[3*AxiAddressBits +: AxiAddressBits] = scratch_base_q;

  always_comb begin
    scratch_size_d = scratch_size_q;
    if (writing_q && target == pecring_pkg::RegScratchSize && !status_i.busy) begin
      if (s_axil_wstrb_i[0]) begin
        scratch_size_d[7:0] = s_axil_wdata_i[7:0];
      end
      if (s_axil_wstrb_i[1]) begin
        scratch_size_d[15:8] = s_axil_wdata_i[15:8];
      end
      if (s_axil_wstrb_i[2]) begin
        scratch_size_d[23:16] = s_axil_wdata_i[23:16];
      end
      if (s_axil_wstrb_i[3]) begin
        scratch_size_d[28:24] = s_axil_wdata_i[28:24];
      end
    end
  end

  assign sizes_o[3*BufferSizeBits +: BufferSizeBits] = scratch_size_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      writing_q          <= 1'b0;
      bvalid_q           <= 1'b0;
      interrupt_enable_q <= 1'b0;
      watchdog_q         <= 24'h100000;
      program_base_q     <= '0;
      program_size_q     <= '0;
      input_base_q       <= '0;
      input_size_q       <= '0;
      output_base_q      <= '0;
      output_size_q      <= '0;
      scratch_base_q     <= '0;
      scratch_size_q     <= '0;
    end else begin
      writing_q          <= writing_d;
      bvalid_q           <= bvalid_d;
      interrupt_enable_q <= interrupt_enable_d;
      watchdog_q         <= watchdog_d;
      program_base_q     <= program_base_d;
      program_size_q     <= program_size_d;
      input_base_q       <= input_base_d;
      input_size_q       <= input_size_d;
      output_base_q      <= output_base_d;
      output_size_q      <= output_size_d;
      scratch_base_q     <= scratch_base_d;
      scratch_size_q     <= scratch_size_d;
    end
  end

  ///////////
  // Reads //
  ///////////

  logic               rvalid_d, rvalid_q;
  logic [RegBits-1:0] rdata_d, rdata_q;
  assign rvalid_d = rvalid_q ? !s_axil_rready_i : s_axil_arvalid_i;

  always_comb begin
    rdata_d = rdata_q;
    if (s_axil_arvalid_i && !rvalid_q) begin
      unique case ({s_axil_araddr_i[RegAddressBits-1:2], 2'd0})
        pecring_pkg::RegFingerprint: rdata_d = pecring_pkg::Fingerprint;
        pecring_pkg::RegStatus: rdata_d = RegBits'(status_i);
        pecring_pkg::RegInterruptEnable: rdata_d = RegBits'(interrupt_enable_q);
        pecring_pkg::RegWatchdog: rdata_d = RegBits'(watchdog_q);
        pecring_pkg::RegProgramBase: rdata_d = program_base_q;
        pecring_pkg::RegProgramSize: rdata_d = RegBits'(program_size_q);
        pecring_pkg::RegInputBase: rdata_d = input_base_q;
        pecring_pkg::RegInputSize: rdata_d = RegBits'(input_size_q);
        pecring_pkg::RegOutputBase: rdata_d = output_base_q;
        pecring_pkg::RegOutputSize: rdata_d = RegBits'(output_size_q);
        pecring_pkg::RegScratchBase: rdata_d = scratch_base_q;
        pecring_pkg::RegScratchSize: rdata_d = RegBits'(scratch_size_q);
        pecring_pkg::RegCycles: rdata_d = job_counts_i.cycles;
        pecring_pkg::RegRetired: rdata_d = job_counts_i.retired;
        pecring_pkg::RegReadBytes: rdata_d = job_counts_i.read_bytes;
        pecring_pkg::RegWriteBytes: rdata_d = job_counts_i.write_bytes;
        pecring_pkg::RegRingBytes: rdata_d = job_counts_i.ring_bytes;
        pecring_pkg::RegSharedReads: rdata_d = job_counts_i.shared_reads;
        pecring_pkg::RegSharedWrites: rdata_d = job_counts_i.shared_writes;
        pecring_pkg::RegCore0Busy: rdata_d = core0_counts.busy;
        pecring_pkg::RegCore0WaitInput: rdata_d = core0_counts.wait_input;
        pecring_pkg::RegCore0WaitWeights: rdata_d = core0_counts.wait_weights;
        pecring_pkg::RegCore0WaitScan: rdata_d = core0_counts.wait_scan;
        pecring_pkg::RegCore0WaitOutput: rdata_d = core0_counts.wait_output;
        pecring_pkg::RegCore1Busy: rdata_d = core1_counts.busy;
        pecring_pkg::RegCore1WaitInput: rdata_d = core1_counts.wait_input;
        pecring_pkg::RegCore1WaitWeights: rdata_d = core1_counts.wait_weights;
        pecring_pkg::RegCore1WaitScan: rdata_d = core1_counts.wait_scan;
        pecring_pkg::RegCore1WaitOutput: rdata_d = core1_counts.wait_output;
        pecring_pkg::RegCore2Busy: rdata_d = core2_counts.busy;
        pecring_pkg::RegCore2WaitInput: rdata_d = core2_counts.wait_input;
        pecring_pkg::RegCore2WaitWeights: rdata_d = core2_counts.wait_weights;
        pecring_pkg::RegCore2WaitScan: rdata_d = core2_counts.wait_scan;
        pecring_pkg::RegCore2WaitOutput: rdata_d = core2_counts.wait_output;
        pecring_pkg::RegCore3Busy: rdata_d = core3_counts.busy;
        pecring_pkg::RegCore3WaitInput: rdata_d = core3_counts.wait_input;
        pecring_pkg::RegCore3WaitWeights: rdata_d = core3_counts.wait_weights;
        pecring_pkg::RegCore3WaitScan: rdata_d = core3_counts.wait_scan;
        pecring_pkg::RegCore3WaitOutput: rdata_d = core3_counts.wait_output;
        default: rdata_d = '0;
      endcase
    end
  end

  logic unused_bits;
  assign s_axil_arready_o = !rvalid_q;
  assign s_axil_rvalid_o  = rvalid_q;
  assign s_axil_rdata_o   = rdata_q;
  assign s_axil_rresp_o   = '0;
  assign unused_bits      = ^{s_axil_awaddr_i[1:0], s_axil_awprot_i, s_axil_araddr_i[1:0],
                              s_axil_arprot_i};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      rvalid_q <= 1'b0;
      rdata_q  <= '0;
    end else begin
      rvalid_q <= rvalid_d;
      rdata_q  <= rdata_d;
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(2)) u_response_checker (
    .clk_i,
    .rst_ni,
    .valid_i(s_axil_bvalid_o),
    .ready_i(s_axil_bready_i),
    .data_i (s_axil_bresp_o)
  );

  pecring_stream_checker #(.Width(RegBits)) u_read_checker (
    .clk_i,
    .rst_ni,
    .valid_i(s_axil_rvalid_o),
    .ready_i(s_axil_rready_i),
    .data_i (s_axil_rdata_o)
  );
`endif

endmodule
