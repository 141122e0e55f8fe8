// SPDX-License-Identifier: Apache-2.0

// Holds lanewise taps, a byte for each lane, column by column. A task multiplies the oldest ones
// and drops only those that the next window does not share. Entry n lies in bank n % WindowBanks,
// and each bank feeds one multiplier of every lane, so the weight rows rotate and the data does
// not.
module pecring_window_queue #(
  localparam int unsigned BlockBytesBits = pecring_pkg::BlockBytesBits,
  localparam int unsigned IndexRowBits   = pecring_pkg::IndexRowBits,
  localparam int unsigned WeightRowBits  = pecring_pkg::WeightRowBits,
  localparam int unsigned WindowBanks    = pecring_pkg::WindowBanks,
  localparam int unsigned Entries        = 32,
  localparam int unsigned EntryBits      = $clog2(Entries)
) (
  input  logic                                  clk_i,
  input  logic                                  rst_ni,
  input  logic                                  push_i,
  input  logic [BlockBytesBits-1:0]             data_i,
  output logic                                  room_o,

  // Stage A: the task, and the banks that have one of its taps this cycle
  input  pecring_pkg::task_t                    work_i,
  input  logic                                  step_i,
  input  logic                                  run_i,
  input  logic                                  finish_i,
  output logic [WindowBanks-1:0]                live_o,

  // Those banks again and their weight rows in stage C, and the taps in stage D
  output logic [WindowBanks-1:0]                tap_valid_o,
  output logic [WindowBanks*WeightRowBits-1:0]  tap_rows_o,
  output logic [WindowBanks*BlockBytesBits-1:0] tap_bytes_o,

  // While it holds no taps, each bank holds the 2:4 indices of its PEC
  input  logic [WindowBanks*IndexRowBits-1:0]   index_read_row_i,
  input  logic [WindowBanks-1:0]                index_write_i,
  input  logic [WindowBanks*IndexRowBits-1:0]   index_write_row_i,
  input  logic [WindowBanks*BlockBytesBits-1:0] index_data_i
);

  localparam int unsigned TaskTapBits     = pecring_pkg::TaskTapBits;
  localparam int unsigned Log2WindowBanks = $clog2(WindowBanks);

  logic [EntryBits:0]     tail_d, tail_q;
  logic [EntryBits:0]     head_d, head_q;
  logic [TaskTapBits-1:0] first_tap_d, first_tap_q;
  logic                   lanewise;

  assign lanewise = work_i.op != pecring_pkg::OperatorConvolve;
  assign tail_d   = tail_q + (EntryBits+1)'(push_i);

  always_comb begin
    head_d      = head_q;
    first_tap_d = first_tap_q;
    if (lanewise && finish_i) begin
      head_d      = head_q + (EntryBits+1)'(work_i.spent);
      first_tap_d = '0;
    end else if (lanewise && run_i) begin
      first_tap_d = first_tap_q + TaskTapBits'(WindowBanks);
    end
  end

  // An entry is free once the task that dropped it has left stage D.
  logic [EntryBits:0]       head_b_d, head_b_q;
  logic [EntryBits:0]       head_c_d, head_c_q;
  logic [EntryBits:0]       head_d_d, head_d_q;
  logic [EntryBits:0]       level;
  logic [WeightRowBits-1:0] first_row_b_q;

  assign head_b_d = step_i ? head_q : head_b_q;
  assign head_c_d = step_i ? head_b_q : head_c_q;
  assign head_d_d = step_i ? head_c_q : head_d_q;
  assign level    = tail_q - head_d_q;
  assign room_o   = level <= (EntryBits+1)'(Entries-2);

  for (genvar i = 0; i < WindowBanks; i++) begin : gen_bank
    logic [TaskTapBits-1:0]               tap;
    logic [EntryBits-1:0]                 entry;
    logic                                 valid_b_q;
    logic [EntryBits-Log2WindowBanks-1:0] address_b_q;
    logic [WeightRowBits-1:0]             offset_b_q;
    logic                                 valid_c_q;
    logic [EntryBits-Log2WindowBanks-1:0] address_c_q;
    logic [WeightRowBits-1:0]             row_c_q;
    logic [EntryBits-Log2WindowBanks-1:0] address_d_q;

    assign tap            = first_tap_q |
                            TaskTapBits'($unsigned(Log2WindowBanks'(Log2WindowBanks'(i) -
                              head_q[Log2WindowBanks-1:0])));
    assign entry          = head_q[EntryBits-1:0] + EntryBits'(tap);
    assign live_o[i]      = run_i && lanewise && tap < work_i.taps;
    assign tap_valid_o[i] = valid_c_q;
    assign tap_rows_o[i*WeightRowBits +: WeightRowBits] = row_c_q;

    pecring_register_file #(
      .Width      (BlockBytesBits),
      .Depth      (8),
      .AddressBits(EntryBits-Log2WindowBanks)
    ) u_bank (
      .clk_i,
      .write_i        ((push_i && tail_q[Log2WindowBanks-1:0] == Log2WindowBanks'(i)) ||
                       index_write_i[i]),
      .write_address_i(index_write_i[i] ?
                       (EntryBits-Log2WindowBanks)'(index_write_row_i[i*IndexRowBits +: IndexRowBits]) :
                       tail_q[EntryBits-1:Log2WindowBanks]),
      .write_data_i   (index_write_i[i] ? index_data_i[i*BlockBytesBits +: BlockBytesBits] :
                       data_i),
      .read_address_i (address_d_q),
      .read_data_o    (tap_bytes_o[i*BlockBytesBits +: BlockBytesBits])
    );

    logic unused_bank;
    assign unused_bank = ^entry[1:0];

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        valid_b_q <= 1'b0;
        valid_c_q <= 1'b0;
      end else if (step_i) begin
        valid_b_q <= live_o[i];
        valid_c_q <= valid_b_q;
      end
    end

    always_ff @(posedge clk_i) begin
      if (step_i) begin
        address_b_q <= entry[EntryBits-1:Log2WindowBanks];
        offset_b_q  <= (work_i.op == pecring_pkg::OperatorDepthwise) ? WeightRowBits'(tap) : '0;
        address_c_q <= address_b_q;
        row_c_q     <= first_row_b_q + offset_b_q;
        address_d_q <= valid_c_q ? address_c_q :
                       (EntryBits-Log2WindowBanks)'(index_read_row_i[i*IndexRowBits +: IndexRowBits]);
      end
    end

`ifndef SYNTHESIS
    always @(posedge clk_i) begin
      if (rst_ni) begin
        begin : indices_meet_no_taps
          assert (!index_write_i[i] || (!push_i && tail_q == head_q));
        end
      end
    end
`endif
  end

  logic unused_fields;
  assign unused_fields = ^{work_i.operands, work_i.zero, work_i.top_weight, work_i.last,
                           work_i.grouped, work_i.loads_indices};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tail_q      <= '0;
      head_q      <= '0;
      first_tap_q <= '0;
      head_b_q    <= '0;
      head_c_q    <= '0;
      head_d_q    <= '0;
    end else begin
      tail_q      <= tail_d;
      head_q      <= head_d;
      first_tap_q <= first_tap_d;
      head_b_q    <= head_b_d;
      head_c_q    <= head_c_d;
      head_d_q    <= head_d_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      first_row_b_q <= work_i.row;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      never_overflows: assert (level <= (EntryBits+1)'(Entries));
      window_reuses_taps: cover (lanewise && finish_i && work_i.spent < work_i.taps);
    end
  end
`endif

endmodule
