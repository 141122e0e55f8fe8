// Runs a fused group depth first. It counts the rows that each stage has made and needs. From the
// last unfinished stage it steps to a producer while one is short of rows, and has the next part of
// the stage where it stops fetched and dispatched. Parts run in that order, so it can work ahead of
// the cores.
module pecring_sequencer (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic                    set_stage_i,
  input  pecring_pkg::set_stage_t new_stage_i,
  input  logic                    run_valid_i,
  output logic                    run_ready_o,
  input  pecring_pkg::run_t       run_data_i,
  output logic                    block_valid_o,
  input  logic                    block_ready_i,
  output pecring_pkg::block_t     block_data_o,
  output logic                    part_valid_o,
  input  logic                    part_ready_i,
  output pecring_pkg::part_t      part_data_o,

  // A part of this stage is chosen
  output logic                    chosen_o,
  output logic [5:0]              chosen_stage_o
);

  localparam int unsigned AddressBits = pecring_pkg::AddressBits;
  localparam int unsigned BlockWidth  = pecring_pkg::BlockWidth;
  localparam int unsigned CountBits   = pecring_pkg::CountBits;
  localparam int unsigned OffsetBits  = pecring_pkg::OffsetBits;
  localparam int unsigned PartWidth   = pecring_pkg::PartWidth;

  pecring_pkg::step_e step_d, step_q;
  logic [5:0]         goal_d, goal_q;
  logic [5:0]         current_d, current_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_q <= pecring_pkg::StepIdle;
    end else begin
      step_q <= step_d;
    end
  end

  always_ff @(posedge clk_i) begin
    goal_q    <= goal_d;
    current_q <= current_d;
  end

  ////////////
  // Tables //
  ////////////

  pecring_pkg::stage_t stage;

  pecring_ram_1r1w #(
    .Width(302),
    .Depth(64),
    .Slice(302)
  ) u_stages (
    .clk_i,
    .write_i        (set_stage_i),
    .write_address_i(new_stage_i.index),
    .write_mask_i   (1'b1),
    .write_data_i   (new_stage_i.stage),
    .read_i         (step_q == pecring_pkg::StepRead),
    .read_address_i (current_q),
    .read_data_o    (stage)
  );

  // A stage's state is its next part, with the rows made so far in place of the part's own.
  pecring_pkg::part_t state;
  pecring_pkg::part_t advanced;

  pecring_ram_1r1w #(
    .Width(116),
    .Depth(64),
    .Slice(116)
  ) u_states (
    .clk_i,
    .write_i        (set_stage_i || chosen_o),
    .write_address_i(set_stage_i ? new_stage_i.index : current_q),
    .write_mask_i   (1'b1),
    .write_data_i   (set_stage_i ? '0 : advanced),
    .read_i         (step_q == pecring_pkg::StepRead),
    .read_address_i (current_q),
    .read_data_o    (state)
  );

  // These are worked out while the producers are read.
  logic [CountBits-1:0]   rows_left_q;
  logic [14:0]            made_q;
  logic [16:0]            next_y_q;
  logic                   is_last;
  logic [CountBits-1:0]   rows;
  logic [27:0]            moved_source_q;
  logic [AddressBits-1:0] source_wrap_q;
  logic [27:0]            moved_side_q;
  logic [AddressBits-1:0] side_wrap_q;
  logic [27:0]            moved_dest_q;
  logic [AddressBits-1:0] dest_wrap_q;

  assign is_last         = rows_left_q <= stage.part_rows;
  assign rows            = is_last ? rows_left_q : stage.part_rows;
  assign advanced.rows   = is_last ? stage.rows : made_q;
  assign advanced.y      = next_y_q;
  assign advanced.source = (moved_source_q >= 28'(source_wrap_q)) ?
                           moved_source_q - 28'(source_wrap_q) : moved_source_q;
  assign advanced.side   = (moved_side_q >= 28'(side_wrap_q)) ? moved_side_q - 28'(side_wrap_q) :
                           moved_side_q;
  assign advanced.dest   = (moved_dest_q >= 28'(dest_wrap_q)) ? moved_dest_q - 28'(dest_wrap_q) :
                           moved_dest_q;

  always_ff @(posedge clk_i) begin
    rows_left_q    <= stage.rows - state.rows;
    made_q         <= state.rows + stage.part_rows;
    next_y_q       <= state.y + 17'(stage.y_step);
    moved_source_q <= state.source + stage.source.step;
    source_wrap_q  <= stage.source.wrap;
    moved_side_q   <= state.side + stage.side.step;
    side_wrap_q    <= stage.side.wrap;
    moved_dest_q   <= state.dest + stage.dest.step;
    dest_wrap_q    <= stage.dest.wrap;
  end

  ///////////////
  // Producers //
  ///////////////

  logic [15:0] progress;
  logic [15:0] first_progress;
  assign progress = {is_last, advanced.rows};

  pecring_ram_1r1w #(
    .Width(16),
    .Depth(64),
    .Slice(16)
  ) u_first_progress (
    .clk_i,
    .write_i        (set_stage_i || chosen_o),
    .write_address_i(set_stage_i ? new_stage_i.index : current_q),
    .write_mask_i   (1'b1),
    .write_data_i   (set_stage_i ? '0 : progress),
    .read_i         (step_q == pecring_pkg::StepLook),
    .read_address_i (stage.first.producer),
    .read_data_o    (first_progress)
  );

  logic signed [CountBits+1:0] first_needed_q;
  logic signed [16:0]          first_lead;
  logic                        first_short;
  logic [15:0]                 second_progress;

  assign first_lead  = $signed(17'(first_progress[14:0])) - first_needed_q;
  assign first_short = stage.first.present && !first_progress[15] && first_lead < 17'sd0;

  pecring_ram_1r1w #(
    .Width(16),
    .Depth(64),
    .Slice(16)
  ) u_second_progress (
    .clk_i,
    .write_i        (set_stage_i || chosen_o),
    .write_address_i(set_stage_i ? new_stage_i.index : current_q),
    .write_mask_i   (1'b1),
    .write_data_i   (set_stage_i ? '0 : progress),
    .read_i         (step_q == pecring_pkg::StepLook),
    .read_address_i (stage.second.producer),
    .read_data_o    (second_progress)
  );

  logic signed [CountBits+1:0] second_needed_q;
  logic signed [16:0]          second_lead;
  logic                        second_short;

  assign second_lead  = $signed(17'(second_progress[14:0])) - second_needed_q;
  assign second_short = stage.second.present && !second_progress[15] && second_lead < 17'sd0;

  always_ff @(posedge clk_i) begin
    first_needed_q  <= $signed(stage.first.rows) + $signed(state.y);
    second_needed_q <= $signed(stage.second.rows) + $signed(state.y);
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      first_rows_are_not_overwritten:
          assert (!(chosen_o && stage.first.present) ||
                  first_lead <= $signed(17'(stage.first.slack)));
      second_rows_are_not_overwritten:
          assert (!(chosen_o && stage.second.present) ||
                  second_lead <= $signed(17'(stage.second.slack)));
    end
  end
`endif

  //////////////
  // Choosing //
  //////////////

  pecring_pkg::part_t next_part;
  logic               queued_valid;
  logic               queued_ready;
  pecring_pkg::part_t queued_data;
  logic [6:0]         queued_spare;

  assign next_part.rows   = rows;
  assign next_part.y      = state.y;
  assign next_part.source = state.source;
  assign next_part.side   = state.side;
  assign next_part.dest   = state.dest;

  pecring_ram_fifo #(
    .Width(PartWidth),
    .Depth(64)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (chosen_o),
    .data_i     (next_part),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  logic               oldest_valid;
  logic               oldest_ready;
  pecring_pkg::part_t oldest_data;

  pecring_skid_buffer #(
    .Width(PartWidth)
  ) u_oldest_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i (queued_valid),
    .in_ready_o (queued_ready),
    .in_data_i  (queued_data),
    .out_valid_o(oldest_valid),
    .out_ready_i(oldest_ready),
    .out_data_o (oldest_data)
  );

  logic                             can_run;
  logic [OffsetBits+OffsetBits-1:0] resume_q;
  assign part_valid_o   = oldest_valid;
  assign part_data_o    = oldest_data;
  assign oldest_ready   = part_ready_i;
  assign can_run        = step_q == pecring_pkg::StepDecide && (|rows_left_q) && !first_short &&
                          !second_short && (|queued_spare);
  assign chosen_o       = can_run && block_ready_i;
  assign chosen_stage_o = chosen_o ? current_q : '0;
  assign block_valid_o  = can_run || step_q == pecring_pkg::StepResume;
  assign block_data_o   = (step_q == pecring_pkg::StepResume) ? resume_q :
                          {28'(stage.code_bytes), stage.code};
  assign run_ready_o    = step_q == pecring_pkg::StepIdle;

  always_comb begin
    step_d    = step_q;
    goal_d    = goal_q;
    current_d = current_q;
    unique case (step_q)
      pecring_pkg::StepIdle: begin
        goal_d = run_data_i.last;
        if (run_valid_i) begin
          current_d = goal_d;
          step_d    = pecring_pkg::StepRead;
        end
      end
      pecring_pkg::StepRead: step_d = pecring_pkg::StepLook;
      pecring_pkg::StepLook: step_d = pecring_pkg::StepDecide;
      pecring_pkg::StepDecide: begin
        if (rows_left_q == '0 && goal_q == '0) begin
          step_d = pecring_pkg::StepResume;
        end else if (rows_left_q == '0) begin
          goal_d    = goal_q - 1'b1;
          current_d = goal_d;
          step_d    = pecring_pkg::StepRead;
        end else if (first_short) begin
          current_d = stage.first.producer;
          step_d    = pecring_pkg::StepRead;
        end else if (second_short) begin
          current_d = stage.second.producer;
          step_d    = pecring_pkg::StepRead;
        end else if (chosen_o) begin
          current_d = goal_q;
          step_d    = pecring_pkg::StepRead;
        end
      end
      default: begin
        if (block_ready_i) begin
          step_d = pecring_pkg::StepIdle;
        end
      end
    endcase
  end

  logic unused_slack;
  assign unused_slack = ^{stage.first.slack, stage.second.slack};

  always_ff @(posedge clk_i) begin
    if (run_valid_i && run_ready_o) begin
      resume_q <= {run_data_i.resume_bytes, run_data_i.resume};
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      last_part_is_short: cover (chosen_o && rows < stage.part_rows);
      waits_for_second_producer:
          cover (step_q == pecring_pkg::StepDecide && !first_short && second_short);
    end
  end
`endif

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(BlockWidth)) u_block_checker (
    .clk_i, .rst_ni, .valid_i(block_valid_o), .ready_i(block_ready_i), .data_i(block_data_o)
  );
  pecring_stream_checker #(.Width(PartWidth)) u_part_checker (
    .clk_i, .rst_ni, .valid_i(part_valid_o), .ready_i(part_ready_i), .data_i(part_data_o)
  );
`endif

endmodule
