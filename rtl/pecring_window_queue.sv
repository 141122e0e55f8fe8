// Holds lanewise taps, a byte for each lane, column by column. A task multiplies the oldest ones
// and drops only those that the next window does not share. Entry n lies in bank n % Banks, and
// each bank feeds one multiplier of every lane, so the weight rows rotate and the data does not.
module pecring_window_queue #(
  localparam int unsigned Banks = 4
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 push_i,
  input  logic [127:0]         data_i,
  output logic                 room_o,

  // Stage A: the task, and the banks that have one of its taps this cycle
  input  pecring_pkg::task_t   job_i,
  input  logic                 step_i,
  input  logic                 run_i,
  input  logic                 finish_i,
  output logic [Banks-1:0]     live_o,

  // Stage C: those banks again, and their weight rows
  output logic [Banks-1:0]     tap_valid_o,
  output logic [Banks*9-1:0]   tap_rows_o,

  // Stage D: the taps
  output logic [Banks*128-1:0] tap_bytes_o
);

  logic [8:0] tail_d, tail_q;
  logic [8:0] head_d, head_q;
  logic [6:0] first_tap_d, first_tap_q;
  logic       lanewise;

  assign lanewise = job_i.op != pecring_pkg::OperatorConvolve;
  assign tail_d   = tail_q + 9'(push_i);

  always_comb begin
    head_d      = head_q;
    first_tap_d = first_tap_q;
    if (lanewise && finish_i) begin
      head_d      = head_q + 9'(job_i.spent);
      first_tap_d = '0;
    end else if (lanewise && run_i) begin
      first_tap_d = first_tap_q + 7'd4;
    end
  end

  // Stages B and C may each still have to read an entry of each bank that was just dropped.
  logic [8:0] first_row_q;
  assign room_o = tail_q - head_q < 9'd241;

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    logic [6:0] tap;
    logic [8:0] weight_q;
    logic [8:0] row_q;
    logic [5:0] address_b_q;
    logic [5:0] address_c_q;
    logic [1:0] is_tap_d, is_tap_q;

    assign tap                  = first_tap_q | 7'($unsigned(2'(2'(i) - head_q[1:0])));
    assign live_o[i]            = run_i && lanewise && tap < job_i.taps;
    assign is_tap_d             = step_i ? {is_tap_q[0], live_o[i]} : is_tap_q;
    assign tap_valid_o[i]       = is_tap_q[1];
    assign tap_rows_o[i*9 +: 9] = row_q;

    pecring_ram_1r1w #(
      .Width(128),
      .Depth(64),
      .Slice(128)
    ) u_bank (
      .clk_i,
      .write_i        (push_i && tail_q[1:0] == 2'(i)),
      .write_address_i(tail_q[7:2]),
      .write_mask_i   (1'b1),
      .write_data_i   (data_i),
      .read_i         (step_i && tap_valid_o[i]),
      .read_address_i (address_c_q),
      .read_data_o    (tap_bytes_o[i*128 +: 128])
    );

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        is_tap_q <= '0;
      end else begin
        is_tap_q <= is_tap_d;
      end
    end

    always_ff @(posedge clk_i) begin
      if (step_i) begin
        weight_q    <= (job_i.op == pecring_pkg::OperatorDepthwise) ? 9'(tap) : '0;
        row_q       <= first_row_q + weight_q;
        address_b_q <= 6'($unsigned(head_q[7:0] + 8'(tap)) >> 2);
        address_c_q <= address_b_q;
      end
    end
  end

  logic unused_job;
  assign unused_job = ^{job_i.zero, job_i.last};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tail_q      <= '0;
      head_q      <= '0;
      first_tap_q <= '0;
    end else begin
      tail_q      <= tail_d;
      head_q      <= head_d;
      first_tap_q <= first_tap_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      first_row_q <= job_i.row;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      never_overflows: assert (tail_q - head_q <= 9'd248);
      window_reuses_taps: cover (lanewise && finish_i && job_i.spent < job_i.taps);
    end
  end
`endif

endmodule
