// SPDX-License-Identifier: Apache-2.0

// Starts a job, and ends it at its last instruction or its first fault. Either way the bus drains
// before the host is told; if it stops draining, the host is told while the job is still busy, and
// again should the drain end. Between jobs the accelerator is held in reset, so nothing carries
// over.
module pecring_job #(
  localparam int unsigned StatusCoreBits = pecring_pkg::StatusCoreBits,
  localparam int unsigned WatchdogBits   = pecring_pkg::WatchdogBits
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  pecring_pkg::control_t     control_i,
  output pecring_pkg::status_t      status_o,
  output logic                      starts_o,
  input  logic [WatchdogBits-1:0]   watchdog_i,

  // The accelerator
  output logic                      awake_o,
  output logic                      halt_o,
  input  logic                      idle_i,
  input  logic                      progress_i,
  input  logic                      ended_i,
  input  pecring_pkg::unit_e        oldest_i,
  input  logic [StatusCoreBits-1:0] oldest_core_i,

  // Its faults
  input  logic                      read_failed_i,
  input  logic                      write_failed_i,
  input  logic                      outside_i,
  input  logic                      foreign_i,
  input  logic                      illegal_i
);

  logic                      busy_d, busy_q;
  logic                      draining_d, draining_q;
  logic                      stuck_d, stuck_q;
  logic                      done_d, done_q;
  pecring_pkg::cause_e       cause_d, cause_q;
  pecring_pkg::unit_e        unit_d, unit_q;
  logic [StatusCoreBits-1:0] core_d, core_q;

  // A flop of its own, as it is used as a reset.
  logic                    awake_q;
  logic [WatchdogBits-1:0] quiet_d, quiet_q;
  logic                    expires;
  pecring_pkg::cause_e     fault;

  assign expires = (|watchdog_i) && quiet_q >= watchdog_i;
  assign quiet_d = (progress_i || expires || !busy_q) ? '0 : quiet_q + 1'b1;

  always_comb begin
    if (read_failed_i) begin
      fault = pecring_pkg::CauseReadError;
    end else if (write_failed_i) begin
      fault = pecring_pkg::CauseWriteError;
    end else if (outside_i) begin
      fault = pecring_pkg::CauseAddress;
    end else if (foreign_i) begin
      fault = pecring_pkg::CauseFingerprint;
    end else if (illegal_i) begin
      fault = pecring_pkg::CauseInstruction;
    end else if (expires) begin
      fault = pecring_pkg::CauseWatchdog;
    end else if (control_i.soft_reset) begin
      fault = pecring_pkg::CauseAborted;
    end else begin
      fault = pecring_pkg::CauseNone;
    end
  end

  assign starts_o = control_i.start && !busy_q;

  always_comb begin
    busy_d     = busy_q;
    draining_d = draining_q;
    stuck_d    = stuck_q;
    done_d     = done_q;
    cause_d    = cause_q;
    unit_d     = unit_q;
    core_d     = core_q;
    if (control_i.acknowledge) begin
      done_d = 1'b0;
    end
    if (starts_o) begin
      busy_d  = 1'b1;
      done_d  = 1'b0;
      cause_d = pecring_pkg::CauseNone;
      unit_d  = pecring_pkg::UnitFetch;
      core_d  = '0;
    end else if (draining_q) begin
      if (idle_i) begin
        busy_d     = 1'b0;
        draining_d = 1'b0;
        stuck_d    = 1'b0;
        done_d     = 1'b1;
      end else if (expires && !stuck_q) begin
        if (cause_q == pecring_pkg::CauseNone) begin
          cause_d = pecring_pkg::CauseWatchdog;
        end
        stuck_d = 1'b1;
        done_d  = 1'b1;
      end
    end else if (busy_q && (ended_i || fault != pecring_pkg::CauseNone)) begin
      draining_d = 1'b1;
      cause_d    = fault;
      unit_d     = oldest_i;
      core_d     = oldest_core_i;
    end
  end

  assign awake_o        = awake_q;
  assign halt_o         = draining_q;
  assign status_o.busy  = busy_q;
  assign status_o.done  = done_q;
  assign status_o.cause = cause_q;
  assign status_o.unit  = unit_q;
  assign status_o.core  = core_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      busy_q     <= 1'b0;
      draining_q <= 1'b0;
      stuck_q    <= 1'b0;
      done_q     <= 1'b0;
      cause_q    <= pecring_pkg::CauseNone;
      unit_q     <= pecring_pkg::UnitFetch;
      core_q     <= '0;
      awake_q    <= 1'b0;
      quiet_q    <= '0;
    end else begin
      busy_q     <= busy_d;
      draining_q <= draining_d;
      stuck_q    <= stuck_d;
      done_q     <= done_d;
      cause_q    <= cause_d;
      unit_q     <= unit_d;
      core_q     <= core_d;
      awake_q    <= busy_d;
      quiet_q    <= quiet_d;
    end
  end

endmodule
