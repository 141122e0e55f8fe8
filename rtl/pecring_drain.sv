// Takes a block of sums, so that the aggregator can start the next, and passes it on in steps of
// one sum for each requantiser. On the way it adds partial sums, a term a cycle, reads the step's
// channel constants, and tells the writer where the bytes will go.
module pecring_drain (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 sums_valid_i,
  output logic                 sums_ready_o,
  input  logic [511:0]         sums_data_i,
  input  logic                 ticket_valid_i,
  output logic                 ticket_ready_o,
  input  pecring_pkg::ticket_t ticket_data_i,
  input  logic                 side_valid_i,
  output logic                 side_ready_o,
  input  logic [127:0]         side_data_i,
  output logic                 step_valid_o,
  input  logic                 step_ready_i,
  output pecring_pkg::step_t   step_data_o,
  output logic                 channel_read_o,
  output logic [5:0]           channel_row_o,
  output logic                 result_valid_o,
  output pecring_pkg::result_t result_o,
  input  logic                 result_room_i,

  // Buffer rows that are free again
  output pecring_pkg::rows_t   spent_o
);

  localparam int unsigned StepLanes = pecring_pkg::StepLanes;
  localparam int unsigned StepWidth = pecring_pkg::StepWidth;

  /////////////////////
  // Steps and terms //
  /////////////////////

  logic                 full_d, full_q;
  logic                 valid_d, valid_q;
  logic [511:0]         block_q;
  pecring_pkg::ticket_t ticket_q;
  logic [1:0]           index_d, index_q;
  logic [2:0]           term_d, term_q;
  logic [4:0]           lanes_left_d, lanes_left_q;
  logic                 last_step_d, last_step_q;
  logic                 last_term;
  logic                 go;
  logic                 step_ends;
  logic                 block_ends;

  assign ticket_ready_o = sums_valid_i && sums_ready_o;
  assign last_term      = ticket_q.side != pecring_pkg::SideSums || term_q == ticket_q.side_terms;
  assign go             = full_q && result_room_i &&
                          (side_valid_i || ticket_q.side == pecring_pkg::SideNone) &&
                          (!valid_q || step_ready_i);
  assign step_ends      = go && last_term;
  assign block_ends     = step_ends && last_step_q;

  always_comb begin
    index_d      = index_q;
    term_d       = term_q;
    lanes_left_d = lanes_left_q;
    last_step_d  = last_step_q;
    if (go) begin
      term_d = last_term ? 3'd1 : term_q + 1'b1;
    end
    if (step_ends) begin
      index_d = last_step_q ? '0 : index_q + 1'b1;
    end
    if (sums_ready_o) begin
      lanes_left_d = ticket_data_i.lanes;
      last_step_d  = ticket_data_i.lanes <= 5'd4;
    end else if (step_ends) begin
      lanes_left_d = lanes_left_q - 5'd4;
      last_step_d  = lanes_left_q - 5'd4 <= 5'd4;
    end
  end

  assign sums_ready_o = !full_q || block_ends;
  assign full_d       = sums_ready_o ? sums_valid_i : full_q;
  assign valid_d      = step_ends || (valid_q && !step_ready_i);
  assign side_ready_o = go &&
                        (ticket_q.side == pecring_pkg::SideSums ||
                         (last_step_q && ticket_q.side != pecring_pkg::SideNone));
  assign spent_o      = (block_ends && ticket_q.last) ? ticket_q.spent : '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      full_q  <= 1'b0;
      valid_q <= 1'b0;
      index_q <= '0;
      term_q  <= 3'd1;
    end else begin
      full_q  <= full_d;
      valid_q <= valid_d;
      index_q <= index_d;
      term_q  <= term_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (sums_valid_i && sums_ready_o) begin
      block_q  <= sums_data_i;
      ticket_q <= ticket_data_i;
    end
    lanes_left_q <= lanes_left_d;
    last_step_q  <= last_step_d;
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      sums_have_a_ticket: assert (!sums_valid_i || ticket_valid_i);
      adds_several_partial_sums: cover (go && !last_term);
    end
  end
`endif

  //////////////
  // The step //
  //////////////

  logic [127:0]            own;
  logic [StepLanes*32-1:0] totals_d, totals_q;
  assign own = block_q[index_q*128 +: 128];

  for (genvar i = 0; i < StepLanes; i++) begin : gen_lane
    assign totals_d[i*32 +: 32] = go ?
                                  ((term_q == 3'd1) ? own[i*32 +: 32] : totals_q[i*32 +: 32]) +
                                  ((ticket_q.side == pecring_pkg::SideSums) ?
                                   side_data_i[i*32 +: 32] : '0) : totals_q[i*32 +: 32];
  end

  logic [31:0]          operands_out_q;
  logic                 raw_out_q;
  logic                 last_out_q;
  pecring_pkg::finish_t finish_out_q;

  assign step_valid_o         = valid_q;
  assign step_data_o.sums     = totals_q;
  assign step_data_o.operands = operands_out_q;
  assign step_data_o.raw      = raw_out_q;
  assign step_data_o.last     = last_out_q;
  assign step_data_o.finish   = finish_out_q;
  assign channel_read_o       = go;
  assign channel_row_o        = ticket_q.channel_row + 6'(index_q);

  always_ff @(posedge clk_i) begin
    totals_q <= totals_d;
    if (go) begin
      operands_out_q <= (ticket_q.side == pecring_pkg::SideBytes ||
                         ticket_q.side == pecring_pkg::SideScalar) ?
                        ((ticket_q.side == pecring_pkg::SideBytes) ? side_data_i[index_q*32 +: 32] :
                         {4{side_data_i[7:0]}}) : '0;
      raw_out_q      <= ticket_q.raw;
      last_out_q     <= last_step_q;
      finish_out_q   <= ticket_q.finish;
    end
  end

  ///////////////////
  // Where it goes //
  ///////////////////

  // Raw sums are stored a step at a time, and bytes a block at a time.
  assign result_valid_o   = step_ends && (ticket_q.raw || last_step_q);
  assign result_o.shared  = ticket_q.shared;
  assign result_o.address = ticket_q.dest + (ticket_q.raw ? 18'(index_q) * 18'd16 : '0);
  assign result_o.bytes   = ticket_q.raw ? (last_step_q ? lanes_left_q : 5'd4) << 2 :
                            ticket_q.lanes;
  assign result_o.last    = ticket_q.last && last_step_q;

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(StepWidth)) u_step_checker (
    .clk_i, .rst_ni, .valid_i(step_valid_o), .ready_i(step_ready_i), .data_i(step_data_o)
  );
`endif

endmodule
