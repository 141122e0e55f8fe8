// SPDX-License-Identifier: Apache-2.0

// Turns each position into reads, one a cycle: the window's beats, cut into tasks, then any side
// operands. It marks the bytes that lie outside the image, and tells the drain how to finish each
// instruction and where each block of sums goes.
module pecring_tap_walker #(
  localparam int unsigned BeatBits     = 6,
  localparam int unsigned TaskBeats    = 36,
  localparam int unsigned GroupedBeats = 9,
  localparam int unsigned TaskTaps     = 28,
  localparam int unsigned StreamedTaps = 8
) (
  input  logic                         clk_i,
  input  logic                         rst_ni,
  input  pecring_pkg::compute_t        op_i,
  input  pecring_pkg::layer_t          layer_i,
  input  logic                         position_valid_i,
  output logic                         position_ready_o,
  input  pecring_pkg::position_t       position_data_i,
  output logic                         scan_valid_o,
  input  logic                         scan_ready_i,
  output pecring_pkg::scan_t           scan_data_o,

  // To the drain's queues
  output logic                         settings_valid_o,
  output pecring_pkg::drain_settings_t settings_o,
  output logic                         target_valid_o,
  output pecring_pkg::target_t         target_o,
  input  logic                         settings_room_i,
  input  logic                         target_room_i,

  // A block is scanned and its sums have not come
  input  logic                         pending_i
);

  localparam int unsigned AddressBits   = pecring_pkg::AddressBits;
  localparam int unsigned CountBits     = pecring_pkg::CountBits;
  localparam int unsigned Pecs          = pecring_pkg::Pecs;
  localparam int unsigned RunBits       = pecring_pkg::RunBits;
  localparam int unsigned ScanBytes     = pecring_pkg::ScanBytes;
  localparam int unsigned Slots         = pecring_pkg::Slots;
  localparam int unsigned TapBits       = pecring_pkg::TapBits;
  localparam int unsigned TaskTapBits   = pecring_pkg::TaskTapBits;
  localparam int unsigned WeightRowBits = pecring_pkg::WeightRowBits;
  localparam int unsigned WordBytes     = pecring_pkg::WordBytes;
  localparam int unsigned Log2Pecs      = $clog2(Pecs);
  localparam int unsigned WordBytesW    = $clog2(WordBytes+1);

  // What the loops test is decoded a cycle ahead.
  logic sparse_q;
  logic has_side_q;
  logic announced_d, announced_q;
  logic in_side_d, in_side_q;
  logic has_indices_q;
  logic grouped;
  logic indices_loaded_d, indices_loaded_q;
  logic indices_held_d, indices_held_q;

  assign grouped          = sparse_q && has_indices_q;
  assign indices_loaded_d = (scan_valid_o && scan_ready_i) ?
                            !(position_ready_o && position_data_i.ends_block) : indices_loaded_q;

  // Indices lie in the window queue until the last sum that needs them is done.
  logic loads_indices;
  logic window_beat;
  assign indices_held_d = (scan_valid_o && scan_ready_i && grouped) ||
                          (indices_held_q && (pending_i || indices_loaded_q));
  assign loads_indices  = grouped && !indices_loaded_q;
  assign scan_valid_o   = position_valid_i && target_room_i && (announced_q || settings_room_i) &&
                          !(indices_held_q && !sparse_q);
  assign window_beat    = scan_valid_o && scan_ready_i && !loads_indices && !in_side_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      announced_q      <= 1'b0;
      in_side_q        <= 1'b0;
      indices_loaded_q <= 1'b0;
      indices_held_q   <= 1'b0;
    end else begin
      announced_q      <= announced_d;
      in_side_q        <= in_side_d;
      indices_loaded_q <= indices_loaded_d;
      indices_held_q   <= indices_held_d;
    end
  end

  always_ff @(posedge clk_i) begin
    sparse_q      <= layer_i.op == pecring_pkg::OperatorConvolve;
    has_side_q    <= op_i.side != pecring_pkg::SideNone;
    has_indices_q <= |op_i.index_rows;
  end

  ////////////////
  // The window //
  ////////////////

  logic               short_run_q;
  logic [TapBits-1:0] tap_rows_q;
  logic [TapBits-1:0] tap_columns_q;
  logic [TapBits-1:0] new_columns_q;

  // The counts start at 1. Offsets are from the position.
  logic [7:0]                  tap_row_d, tap_row_q;
  logic [7:0]                  tap_column_d, tap_column_q;
  logic [AddressBits:0]        column_x_d, column_x_q;
  logic [AddressBits:0]        beat_x_d, beat_x_q;
  logic                        in_run_d, in_run_q;
  logic [RunBits-1:0]          run_rest_d, run_rest_q;
  logic [WeightRowBits-1:0]    run_row_d, run_row_q;
  logic [WeightRowBits-1:0]    beat_row_d, beat_row_q;
  logic signed [CountBits+1:0] lower_y_d, lower_y_q;
  logic [AddressBits-1:0]      lower_source_d, lower_source_q;
  logic                        top_row_d, top_row_q;
  logic signed [CountBits+1:0] y;
  logic [AddressBits-1:0]      source;
  logic [AddressBits:0]        next_source_unwrapped;
  logic [AddressBits-1:0]      next_source;
  logic [RunBits-1:0]          run_left;
  logic                        run_ends;
  logic                        column_ends;
  logic                        window_ends;

  assign y                     = top_row_q ? $signed(position_data_i.y) : lower_y_q;
  assign source                = top_row_q ? position_data_i.source : lower_source_q;
  assign next_source_unwrapped = (AddressBits+1)'(source) + (AddressBits+1)'(op_i.source_tap_step);
  assign next_source           = (next_source_unwrapped >= (AddressBits+1)'(op_i.source_end)) ?
                                 source + op_i.source_tap_step - op_i.source_wrap :
                                 next_source_unwrapped[AddressBits-1:0];
  assign run_left              = in_run_q ? run_rest_q : op_i.run_bytes;
  assign run_ends              = in_run_q ? run_rest_q <= RunBits'(ScanBytes) : short_run_q;
  assign column_ends           = run_ends && tap_row_q == tap_rows_q;
  assign window_ends           = column_ends &&
                                 tap_column_q ==
                                 (position_data_i.first_column ? tap_columns_q : new_columns_q);

  always_comb begin
    tap_row_d      = tap_row_q;
    top_row_d      = top_row_q;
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
      run_rest_d = run_left - RunBits'(ScanBytes);
      beat_x_d   = beat_x_q + (AddressBits+1)'(ScanBytes);
      beat_row_d = beat_row_q + (grouped ? 8'd2 : WeightRowBits'(Slots));
    end else if (window_beat) begin
      tap_row_d      = column_ends ? 8'd1 : tap_row_q + 1'b1;
      top_row_d      = column_ends;
      lower_y_d      = y + $signed((CountBits+2)'(layer_i.tap_y_step));
      lower_source_d = next_source;
      if (sparse_q || layer_i.op == pecring_pkg::OperatorDepthwise) begin
        run_row_d = run_row_q + (sparse_q ? op_i.run_rows[WeightRowBits-1:0] : 8'd1);
      end
      if (window_ends) begin
        tap_column_d = 8'd1;
        column_x_d   = '0;
        run_row_d    = '0;
      end else if (column_ends) begin
        tap_column_d = tap_column_q + 1'b1;
        column_x_d   = column_x_q + (AddressBits+1)'(layer_i.tap_x_step);
      end
      in_run_d   = 1'b0;
      beat_x_d   = column_x_d;
      beat_row_d = run_row_d;
    end
  end

  logic [WordBytesW-1:0]       window_bytes;
  logic signed [AddressBits:0] x;
  assign window_bytes = sparse_q ? (run_ends ? run_left[WordBytesW-1:0] : WordBytesW'(ScanBytes)) :
                        position_data_i.lanes;
  assign x            = $signed(position_data_i.x) + $signed(beat_x_q);

  // The deal moves on by one PEC with each beat, and by one more after each round of them.
  logic [Log2Pecs-1:0] rotation_d, rotation_q;
  logic [Log2Pecs-1:0] in_round_d, in_round_q;
  logic [Log2Pecs-1:0] moved_on;

  assign moved_on = rotation_q + 1'b1;

  always_comb begin
    rotation_d = rotation_q;
    in_round_d = in_round_q;
    if (window_beat && window_ends) begin
      rotation_d = '0;
      in_round_d = '0;
    end else if (window_beat && sparse_q && layer_i.operands == pecring_pkg::OperandsBytes) begin
      rotation_d = (in_round_q == Log2Pecs'(Pecs-1)) ? moved_on + 1'b1 : moved_on;
      in_round_d = in_round_q + 1'b1;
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
      top_row_q    <= 1'b1;
      rotation_q   <= '0;
      in_round_q   <= '0;
    end else begin
      tap_row_q    <= tap_row_d;
      tap_column_q <= tap_column_d;
      column_x_q   <= column_x_d;
      beat_x_q     <= beat_x_d;
      in_run_q     <= in_run_d;
      run_row_q    <= run_row_d;
      beat_row_q   <= beat_row_d;
      top_row_q    <= top_row_d;
      rotation_q   <= rotation_d;
      in_round_q   <= in_round_d;
    end
  end

  always_ff @(posedge clk_i) begin
    short_run_q    <= layer_i.op != pecring_pkg::OperatorConvolve ||
                      op_i.run_bytes <= RunBits'(ScanBytes);
    tap_rows_q     <= op_i.tap_rows;
    tap_columns_q  <= op_i.tap_columns;
    new_columns_q  <= op_i.tap_columns - layer_i.kept_columns;
    run_rest_q     <= run_rest_d;
    lower_y_q      <= lower_y_d;
    lower_source_q <= lower_source_d;
  end

  /////////////
  // Padding //
  /////////////

  logic                          in_rows;
  logic signed [AddressBits+1:0] to_start;
  logic signed [AddressBits+1:0] to_end;
  logic                          first_real_is_beyond;
  logic [WordBytesW-1:0]         first_real;
  logic                          past_real_is_beyond;
  logic [WordBytesW-1:0]         past_real;
  logic                          outside;

  assign in_rows              = !y[CountBits+1] && $unsigned(y) < 17'(op_i.height);
  assign to_start             = -((AddressBits+2)'(x));
  assign to_end               = $signed((AddressBits+2)'(op_i.row_bytes)) - (AddressBits+2)'(x);
  assign first_real_is_beyond = !to_start[AddressBits+1] &&
                                ((|to_start[AddressBits:WordBytesW]) ||
                                 to_start[WordBytesW-1:0] >= window_bytes);
  assign first_real           = first_real_is_beyond ? window_bytes :
                                to_start[AddressBits+1] ? '0 : to_start[WordBytesW-1:0];
  assign past_real_is_beyond  = !to_end[AddressBits+1] &&
                                ((|to_end[AddressBits:WordBytesW]) ||
                                 to_end[WordBytesW-1:0] >= window_bytes);
  assign past_real            = past_real_is_beyond ? window_bytes :
                                to_end[AddressBits+1] ? '0 : to_end[WordBytesW-1:0];
  assign outside              = !in_rows || first_real_is_beyond || to_end[AddressBits+1] ||
                                $unsigned(to_end) == '0;

  ///////////
  // Tasks //
  ///////////

  logic [BeatBits-1:0]      beats_d, beats_q;
  logic [WeightRowBits-1:0] task_row_d, task_row_q;
  logic [BeatBits-1:0]      limit_q;
  logic                     close;

  assign close = window_ends ||
                 beats_q ==
                 (sparse_q ? (grouped ? BeatBits'(GroupedBeats) : BeatBits'(TaskBeats)) : limit_q);

  always_comb begin
    beats_d    = beats_q;
    task_row_d = task_row_q;
    if (window_beat && close) begin
      beats_d    = BeatBits'(1);
      task_row_d = beat_row_d;
    end else if (window_beat) begin
      beats_d = beats_q + 1'b1;
    end
  end

  logic [TaskTapBits-1:0] taps;
  pecring_pkg::task_t     work;
  assign taps               = beats_q[TaskTapBits-1:0] +
                              (position_data_i.first_column ? '0 : layer_i.kept_taps);
  assign work.op            = layer_i.op;
  assign work.operands      = layer_i.operands;
  assign work.zero          = layer_i.zero;
  assign work.top_weight    = 8'd127 - layer_i.weight_zero;
  assign work.row           = grouped ? position_data_i.weight_row :
                              position_data_i.weight_row + task_row_q;
  assign work.taps          = loads_indices ? TaskTapBits'(op_i.index_rows) : taps;
  assign work.spent         = taps - (position_data_i.last_column ? '0 : layer_i.kept_taps);
  assign work.last          = window_ends && !loads_indices;
  assign work.grouped       = grouped && !loads_indices;
  assign work.loads_indices = loads_indices;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      beats_q    <= BeatBits'(1);
      task_row_q <= '0;
    end else begin
      beats_q    <= beats_d;
      task_row_q <= task_row_d;
    end
  end

  always_ff @(posedge clk_i) begin
    limit_q <= (layer_i.op == pecring_pkg::OperatorMax) ? BeatBits'(1) :
               (|layer_i.kept_taps) ? BeatBits'(TaskTaps) : BeatBits'(StreamedTaps);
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
  logic [AddressBits-1:0] side_address;
  logic [WordBytesW-1:0]  side_bytes;
  logic                   side_ends;

  pecring_side_walker u_side_walker (
    .clk_i,
    .rst_ni,
    .op_i,
    .first_i  (position_data_i.side),
    .lanes_i  (position_data_i.lanes),
    .active_i (in_side_q),
    .next_i   (scan_valid_o && scan_ready_i),
    .address_o(side_address),
    .bytes_o  (side_bytes),
    .last_o   (side_ends)
  );

  logic part_ends;
  assign part_ends        = scan_valid_o && scan_ready_i && !loads_indices &&
                            (in_side_q ? side_ends : window_ends);
  assign in_side_d        = part_ends ? !in_side_q && has_side_q : in_side_q;
  assign position_ready_o = part_ends && (in_side_q || !has_side_q);

  //////////////
  // The read //
  //////////////

  logic [WordBytesW-1:0] bytes;
  pecring_pkg::beat_t    beat;
  pecring_pkg::purpose_t purpose;

  assign bytes               = in_side_q ? side_bytes : window_bytes;
  assign beat.feed           = pecring_pkg::feed_e'(in_side_q ? pecring_pkg::FeedSide :
                                                    sparse_q ? pecring_pkg::FeedOperands :
                                                    pecring_pkg::FeedTaps);
  assign beat.bytes          = bytes;
  assign beat.row            = position_data_i.weight_row + beat_row_q;
  assign beat.close          = (close || loads_indices) && !in_side_q;
  assign beat.work           = work;
  assign purpose.low         = in_side_q ? '0 : first_real;
  assign purpose.high        = in_side_q ? bytes : loads_indices ? '0 : in_rows ? past_real : '0;
  assign purpose.rotation    = rotation_q;
  assign purpose.beat        = beat;
  assign scan_data_o.shared  = in_side_q ? op_i.side_shared : op_i.source_shared;
  assign scan_data_o.address = in_side_q ? side_address : source + x[AddressBits-1:0];
  assign scan_data_o.blank   = !in_side_q && outside;
  assign scan_data_o.purpose = purpose;

  ////////////////////////////
  // What the drain is told //
  ////////////////////////////

  pecring_pkg::rows_t spent;
  logic               unused_fields;
  assign announced_d           = (announced_q || (scan_valid_o && scan_ready_i)) &&
                                 !(position_ready_o && position_data_i.last);
  assign settings_valid_o      = scan_valid_o && scan_ready_i && !announced_q;
  assign target_valid_o        = window_beat && window_ends;
  assign spent.weights         = op_i.release_rows ? op_i.weight_rows : '0;
  assign spent.channels        = op_i.release_rows ? op_i.channel_rows : '0;
  assign settings_o.shared     = op_i.dest_shared;
  assign settings_o.raw        = op_i.raw;
  assign settings_o.side       = op_i.side;
  assign settings_o.side_terms = op_i.side_terms;
  assign settings_o.finish     = layer_i.finish;
  assign settings_o.spent      = spent;
  assign target_o.dest         = position_data_i.dest;
  assign target_o.lanes        = position_data_i.lanes;
  assign target_o.channel_row  = position_data_i.channel_row;
  assign target_o.last         = position_data_i.last;
  assign unused_fields         = ^{layer_i.y_step, layer_i.x_step, layer_i.block_x_step,
                                   layer_i.kept_x};

endmodule
