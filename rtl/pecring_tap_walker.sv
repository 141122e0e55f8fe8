// Turns each position into reads, one a cycle: the window's beats, cut into tasks, then any side
// operands. It marks the bytes that lie outside the image, and writes the ticket that tells the
// drain how to finish the sums.
module pecring_tap_walker (
  input  logic                   clk_i,
  input  logic                   rst_ni,
  input  pecring_pkg::compute_t  op_i,
  input  pecring_pkg::layer_t    layer_i,
  input  logic                   position_valid_i,
  output logic                   position_ready_o,
  input  pecring_pkg::position_t position_data_i,

  // Whether every queue downstream can take a beat
  input  logic                   room_i,
  output logic                   scan_valid_o,
  input  logic                   scan_ready_i,
  output pecring_pkg::scan_t     scan_data_o,
  output logic                   ticket_valid_o,
  output pecring_pkg::ticket_t   ticket_o
);

  localparam int unsigned TapBits = pecring_pkg::TapBits;

  // What the loops test is decoded a cycle ahead.
  logic               sparse_q;
  logic               has_side_q;
  logic               short_run_q;
  logic [TapBits-1:0] tap_rows_q;
  logic [TapBits-1:0] tap_columns_q;
  logic [TapBits-1:0] new_columns_q;
  logic               in_side_d, in_side_q;
  logic               window_beat;

  assign scan_valid_o = position_valid_i && room_i;
  assign window_beat  = scan_valid_o && scan_ready_i && !in_side_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      in_side_q <= 1'b0;
    end else begin
      in_side_q <= in_side_d;
    end
  end

  always_ff @(posedge clk_i) begin
    sparse_q      <= layer_i.op == pecring_pkg::OperatorConvolve;
    has_side_q    <= op_i.side != pecring_pkg::SideNone;
    short_run_q   <= layer_i.op != pecring_pkg::OperatorConvolve || op_i.run_bytes <= 11'd16;
    tap_rows_q    <= op_i.tap_rows;
    tap_columns_q <= op_i.tap_columns;
    new_columns_q <= op_i.tap_columns - layer_i.kept_columns;
  end

  ////////////////
  // The window //
  ////////////////

  // The counts start at 1. Offsets are from the position.
  logic [7:0]         tap_row_d, tap_row_q;
  logic [7:0]         tap_column_d, tap_column_q;
  logic [18:0]        column_x_d, column_x_q;
  logic [18:0]        beat_x_d, beat_x_q;
  logic               in_run_d, in_run_q;
  logic [10:0]        run_rest_d, run_rest_q;
  logic [8:0]         run_row_d, run_row_q;
  logic [8:0]         beat_row_d, beat_row_q;
  logic signed [16:0] lower_y_d, lower_y_q;
  logic [17:0]        lower_source_d, lower_source_q;
  logic               top_row;
  logic signed [16:0] y;
  logic [17:0]        source;
  logic [18:0]        next_source_unwrapped;
  logic [17:0]        next_source;
  logic [10:0]        run_left;
  logic               run_ends;
  logic               column_ends;
  logic               window_ends;

  assign top_row               = tap_row_q == 8'd1;
  assign y                     = top_row ? $signed(position_data_i.y) : lower_y_q;
  assign source                = top_row ? position_data_i.source : lower_source_q;
  assign next_source_unwrapped = 19'(source) + 19'(op_i.source_tap_step);
  assign next_source           = (next_source_unwrapped >= 19'(op_i.source_end)) ?
                                 source + op_i.source_tap_step - op_i.source_wrap :
                                 next_source_unwrapped[17:0];
  assign run_left              = in_run_q ? run_rest_q : op_i.run_bytes;
  assign run_ends              = in_run_q ? run_rest_q <= 11'd16 : short_run_q;
  assign column_ends           = run_ends && tap_row_q == tap_rows_q;
  assign window_ends           = column_ends &&
                                 tap_column_q ==
                                 (position_data_i.first_column ? tap_columns_q : new_columns_q);

  always_comb begin
    tap_row_d      = tap_row_q;
    tap_column_d   = tap_column_q;
    column_x_d     = column_x_q;
    beat_x_d       = beat_x_q;
    in_run_d       = in_run_q;
    run_rest_d     = run_rest_q;
    run_row_d      = run_row_q;
    beat_row_d     = beat_row_q;
    lower_y_d      = lower_y_q;
    lower_source_d = lower_source_q;
    if (window_beat && !run_ends) begin
      in_run_d   = 1'b1;
      run_rest_d = run_left - 11'd16;
      beat_x_d   = beat_x_q + 19'd16;
      beat_row_d = beat_row_q + 9'd8;
    end else if (window_beat) begin
      tap_row_d      = column_ends ? 8'd1 : tap_row_q + 1'b1;
      lower_y_d      = y + $signed(17'(layer_i.tap_y_step));
      lower_source_d = next_source;
      if (sparse_q || layer_i.op == pecring_pkg::OperatorDepthwise) begin
        run_row_d = run_row_q + (sparse_q ? op_i.run_rows[8:0] : 9'd1);
      end
      if (window_ends) begin
        tap_column_d = 8'd1;
        column_x_d   = '0;
        run_row_d    = '0;
      end else if (column_ends) begin
        tap_column_d = tap_column_q + 1'b1;
        column_x_d   = column_x_q + 19'(layer_i.tap_x_step);
      end
      in_run_d   = 1'b0;
      beat_x_d   = column_x_d;
      beat_row_d = run_row_d;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      tap_row_q    <= 8'd1;
      tap_column_q <= 8'd1;
      column_x_q   <= '0;
      beat_x_q     <= '0;
      in_run_q     <= 1'b0;
      run_row_q    <= '0;
      beat_row_q   <= '0;
    end else begin
      tap_row_q    <= tap_row_d;
      tap_column_q <= tap_column_d;
      column_x_q   <= column_x_d;
      beat_x_q     <= beat_x_d;
      in_run_q     <= in_run_d;
      run_row_q    <= run_row_d;
      beat_row_q   <= beat_row_d;
    end
  end

  always_ff @(posedge clk_i) begin
    run_rest_q     <= run_rest_d;
    lower_y_q      <= lower_y_d;
    lower_source_q <= lower_source_d;
  end

  /////////////
  // Padding //
  /////////////

  logic signed [18:0] x;
  logic [4:0]         window_bytes;
  logic               in_rows;
  logic signed [19:0] to_start;
  logic signed [19:0] to_end;

  assign x            = $signed(position_data_i.x) + $signed(beat_x_q);
  assign window_bytes = sparse_q ? (run_ends ? run_left[4:0] : 5'd16) : position_data_i.lanes;
  assign in_rows      = !y[16] && $unsigned(y) < 17'(op_i.height);
  assign to_start     = -(20'(x));
  assign to_end       = $signed(20'(op_i.row_bytes)) - 20'(x);

  ///////////
  // Tasks //
  ///////////

  logic [6:0] beats_d, beats_q;
  logic [8:0] task_row_d, task_row_q;
  logic       close;

  assign close = window_ends ||
                 beats_q ==
                 (sparse_q ? 7'd24 : (layer_i.op == pecring_pkg::OperatorMax) ? 7'd1 : 7'd96);

  always_comb begin
    beats_d    = beats_q;
    task_row_d = task_row_q;
    if (window_beat && close) begin
      beats_d    = 7'd1;
      task_row_d = beat_row_d;
    end else if (window_beat) begin
      beats_d = beats_q + 1'b1;
    end
  end

  logic [6:0]         taps;
  pecring_pkg::task_t job;
  assign taps      = beats_q + (position_data_i.first_column ? '0 : layer_i.kept_taps);
  assign job.op    = layer_i.op;
  assign job.zero  = layer_i.zero;
  assign job.row   = position_data_i.weight_row + task_row_q;
  assign job.taps  = taps;
  assign job.spent = taps - (position_data_i.last_column ? '0 : layer_i.kept_taps);
  assign job.last  = window_ends;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      beats_q    <= 7'd1;
      task_row_q <= '0;
    end else begin
      beats_q    <= beats_d;
      task_row_q <= task_row_d;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      kept_window_is_one_task:
          assert (!(window_beat && close && (|layer_i.kept_taps)) || window_ends);
    end
  end
`endif

  ///////////////////
  // Side operands //
  ///////////////////

  // They follow the window, as the drain takes them only once it has the sums.
  logic [2:0]  term_d, term_q;
  logic [4:0]  lanes_left_d, lanes_left_q;
  logic [17:0] step_address_d, step_address_q;
  logic [17:0] side_address_d, side_address_q;
  logic        last_step;
  logic        last_term;
  logic        side_ends;

  assign last_step = lanes_left_q <= 5'd4;
  assign last_term = term_q == op_i.side_terms;
  assign side_ends = op_i.side != pecring_pkg::SideSums || (last_term && last_step);

  always_comb begin
    in_side_d      = in_side_q;
    term_d         = term_q;
    lanes_left_d   = lanes_left_q;
    step_address_d = step_address_q;
    side_address_d = side_address_q;
    if (!in_side_q) begin
      in_side_d      = window_beat && window_ends && has_side_q;
      lanes_left_d   = position_data_i.lanes;
      step_address_d = position_data_i.side;
      side_address_d = step_address_d;
    end else if (scan_valid_o && scan_ready_i && (side_ends || last_term)) begin
      in_side_d      = !side_ends;
      term_d         = 3'd1;
      lanes_left_d   = lanes_left_q - 5'd4;
      step_address_d = step_address_q + 18'd16;
      side_address_d = step_address_d;
    end else if (scan_valid_o && scan_ready_i) begin
      term_d         = term_q + 1'b1;
      side_address_d = side_address_q + op_i.side_term_step;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      term_q <= 3'd1;
    end else begin
      term_q <= term_d;
    end
  end

  always_ff @(posedge clk_i) begin
    lanes_left_q   <= lanes_left_d;
    step_address_q <= step_address_d;
    side_address_q <= side_address_d;
  end

  /////////////
  // Outputs //
  /////////////

  logic [4:0]         bytes;
  pecring_pkg::beat_t purpose;
  pecring_pkg::rows_t spent;
  logic               unused_fields;

  assign bytes                = in_side_q ?
                                ((op_i.side == pecring_pkg::SideSums) ?
                                 (last_step ? lanes_left_q : 5'd4) << 2 :
                                 (op_i.side == pecring_pkg::SideBytes) ? position_data_i.lanes :
                                 5'd1) : window_bytes;
  assign purpose.feed         = pecring_pkg::feed_e'(in_side_q ? pecring_pkg::FeedSide :
                                                     sparse_q ? pecring_pkg::FeedOperands :
                                                     pecring_pkg::FeedTaps);
  assign purpose.bytes        = bytes;
  assign purpose.row          = position_data_i.weight_row + beat_row_q;
  assign purpose.close        = close && !in_side_q;
  assign purpose.job          = job;
  assign scan_data_o.shared   = in_side_q ? op_i.side_shared : op_i.source_shared;
  assign scan_data_o.address  = in_side_q ? side_address_q : source + x[17:0];
  assign scan_data_o.low      = in_side_q ? '0 : to_start[19] ? '0 :
                                ((|to_start[18:5]) || to_start[4:0] > window_bytes) ? window_bytes :
                                to_start[4:0];
  assign scan_data_o.high     = in_side_q ? bytes :
                                in_rows ?
                                (to_end[19] ? '0 :
                                 ((|to_end[18:5]) || to_end[4:0] > window_bytes) ? window_bytes :
                                 to_end[4:0]) : '0;
  assign scan_data_o.beat     = purpose;
  assign position_ready_o     = scan_valid_o && scan_ready_i &&
                                (in_side_q ? side_ends : window_ends && !has_side_q);
  assign spent.weights        = op_i.release_rows ? op_i.weight_rows : '0;
  assign spent.channels       = op_i.release_rows ? op_i.channel_rows : '0;
  assign ticket_valid_o       = window_beat && window_ends;
  assign ticket_o.shared      = op_i.dest_shared;
  assign ticket_o.dest        = position_data_i.dest;
  assign ticket_o.lanes       = position_data_i.lanes;
  assign ticket_o.raw         = op_i.raw;
  assign ticket_o.side        = op_i.side;
  assign ticket_o.side_terms  = op_i.side_terms;
  assign ticket_o.channel_row = position_data_i.channel_row;
  assign ticket_o.finish      = layer_i.finish;
  assign ticket_o.last        = position_data_i.last;
  assign ticket_o.spent       = spent;
  assign unused_fields        = ^{op_i.core, op_i.slot, op_i.blocks, op_i.last_lanes, op_i.rows,
                                  op_i.columns, op_i.run_rows[9], $signed(op_i.y), $signed(op_i.x),
                                  op_i.source, op_i.source_step, op_i.weight_offset,
                                  op_i.weight_step, op_i.channel_offset, op_i.channel_step,
                                  op_i.side_address, op_i.side_x_step, op_i.side_y_step, op_i.dest,
                                  op_i.dest_x_step, op_i.dest_y_step, op_i.follow_source,
                                  op_i.follow_side, op_i.follow_dest, op_i.follow_rows,
                                  layer_i.y_step, layer_i.x_step, layer_i.block_x_step,
                                  layer_i.kept_x};

endmodule
