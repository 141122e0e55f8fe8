// Runs a fused group depth first. It counts the rows that each stage has made and needs. From the
// last unfinished stage it steps to a producer while one is short of rows, and has the next part of
// the stage where it stops fetched and dispatched. Parts run in that order, so it can work ahead of
// the cores.
module pecring_sequencer #(
  localparam int unsigned StageBits = pecring_pkg::StageBits
) (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic                    stage_valid_i,
  output logic                    stage_ready_o,
  input  pecring_pkg::set_stage_t stage_data_i,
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
  output logic [StageBits-1:0]    chosen_stage_o
);

  localparam int unsigned BlockWidth = pecring_pkg::BlockWidth;
  localparam int unsigned CountBits  = pecring_pkg::CountBits;
  localparam int unsigned OffsetBits = pecring_pkg::OffsetBits;
  localparam int unsigned PartWidth  = pecring_pkg::PartWidth;

  ////////////////
  // The search //
  ////////////////

  pecring_pkg::step_e           step_d, step_q;
  logic [StageBits-1:0]         index;
  logic                         look;
  pecring_pkg::stage_progress_t seen;
  logic                         advance;
  pecring_pkg::stage_progress_t progress;
  logic                         accept;
  logic                         advanced;
  pecring_pkg::part_t           next_part;
  pecring_pkg::stage_code_t     code;

  pecring_stage_table u_stage_table (
    .clk_i,
    .rst_ni,
    .stage_valid_i(stage_valid_i && step_q == pecring_pkg::StepIdle),
    .stage_ready_o,
    .stage_data_i,
    .index_i      (index),
    .look_i       (look),
    .seen_o       (seen),
    .advance_i    (advance),
    .progress_i   (progress),
    .accept_i     (accept),
    .advanced_o   (advanced),
    .next_part_o  (next_part),
    .code_o       (code)
  );

  pecring_pkg::target_e         target_d, target_q;
  logic [StageBits-1:0]         goal_d, goal_q;
  logic [StageBits-1:0]         index_d, index_q;
  logic signed [CountBits+1:0]  lead;
  logic                         steps_there;
  logic [StageBits-1:0]         index_current_q;
  pecring_pkg::stage_progress_t progress_current_q;

  assign lead        = $signed((CountBits+2)'(seen.made)) -
                       ((target_q == pecring_pkg::TargetFirst) ? $signed(progress.first.rows) :
                        $signed(progress.second.rows));
  assign steps_there = !seen.finished && (target_q == pecring_pkg::TargetGoal || lead < 17'sd0);
  assign progress    = progress_current_q;
  assign index       = index_q;
  assign look        = step_q == pecring_pkg::StepLook;
  assign advance     = step_q == pecring_pkg::StepAdvance;

  always_comb begin
    step_d   = step_q;
    target_d = target_q;
    goal_d   = goal_q;
    index_d  = index_q;
    unique case (step_q)
      pecring_pkg::StepIdle: begin
        if (run_valid_i) begin
          goal_d   = run_data_i.last;
          target_d = pecring_pkg::TargetGoal;
          index_d  = goal_d;
          step_d   = pecring_pkg::StepLook;
        end
      end
      pecring_pkg::StepLook: step_d = pecring_pkg::StepWait;
      pecring_pkg::StepWait: step_d = pecring_pkg::StepDecide;
      pecring_pkg::StepDecide: begin
        if (steps_there && seen.first.present) begin
          target_d = pecring_pkg::TargetFirst;
          index_d  = seen.first.producer;
          step_d   = pecring_pkg::StepLook;
        end else if (steps_there && seen.second.present) begin
          target_d = pecring_pkg::TargetSecond;
          index_d  = seen.second.producer;
          step_d   = pecring_pkg::StepLook;
        end else if (steps_there) begin
          step_d = pecring_pkg::StepAdvance;
        end else if (target_q == pecring_pkg::TargetGoal && goal_q == '0) begin
          step_d = pecring_pkg::StepResume;
        end else if (target_q == pecring_pkg::TargetGoal) begin
          goal_d   = goal_q - 1'b1;
          target_d = pecring_pkg::TargetGoal;
          index_d  = goal_d;
          step_d   = pecring_pkg::StepLook;
        end else if (target_q == pecring_pkg::TargetFirst && progress.second.present) begin
          target_d = pecring_pkg::TargetSecond;
          index_d  = progress.second.producer;
          step_d   = pecring_pkg::StepLook;
        end else begin
          index_d = index_current_q;
          step_d  = pecring_pkg::StepAdvance;
        end
      end
      pecring_pkg::StepAdvance: begin
        if (accept) begin
          target_d = pecring_pkg::TargetGoal;
          index_d  = goal_q;
          step_d   = pecring_pkg::StepLook;
        end
      end
      default: begin
        if (block_ready_i) begin
          step_d = pecring_pkg::StepIdle;
        end
      end
    endcase
  end

  logic signed [CountBits+1:0] first_lead_q;
  logic                        unused_first_check;
  logic signed [CountBits+1:0] second_lead_q;
  logic                        unused_second_check;

  assign unused_first_check  = ^{first_lead_q, code.first_slack};
  assign unused_second_check = ^{second_lead_q, code.second_slack};
  assign run_ready_o         = step_q == pecring_pkg::StepIdle;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_q <= pecring_pkg::StepIdle;
    end else begin
      step_q <= step_d;
    end
  end

  always_ff @(posedge clk_i) begin
    target_q <= target_d;
    goal_q   <= goal_d;
    index_q  <= index_d;
    if (step_q == pecring_pkg::StepDecide && steps_there) begin
      index_current_q    <= index_q;
      progress_current_q <= seen;
    end
    if (step_q == pecring_pkg::StepDecide && target_q == pecring_pkg::TargetFirst) begin
      first_lead_q <= lead;
    end
    if (step_q == pecring_pkg::StepDecide && target_q == pecring_pkg::TargetSecond) begin
      second_lead_q <= lead;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      first_rows_are_not_overwritten:
          assert (!(accept && progress.first.present) ||
                  first_lead_q <= $signed((CountBits+2)'(code.first_slack)));
      second_rows_are_not_overwritten:
          assert (!(accept && progress.second.present) ||
                  second_lead_q <= $signed((CountBits+2)'(code.second_slack)));
      waits_for_second_producer:
          cover (step_q == pecring_pkg::StepDecide && target_q == pecring_pkg::TargetSecond &&
                 steps_there);
    end
  end
`endif

  //////////////////
  // Chosen parts //
  //////////////////

  // The oldest has a register of its own, as the dispatcher adds with it.
  logic               queued_valid;
  logic               queued_ready;
  pecring_pkg::part_t queued_data;
  logic [1:0]         queued_spare;

  pecring_fifo #(
    .AddressBits(2),
    .Width      (PartWidth),
    .Depth      (3)
  ) u_queued_queue (
    .clk_i,
    .rst_ni,
    .push_i     (accept),
    .data_i     (next_part),
    .spare_o    (queued_spare),
    .pop_valid_o(queued_valid),
    .pop_ready_i(queued_ready),
    .pop_data_o (queued_data)
  );

  logic                  oldest_ready;
  logic                  oldest_valid_q;
  pecring_pkg::part_t    oldest_q;
  logic                  offers_part;
  logic [OffsetBits-1:0] offset_resume_q;
  logic [OffsetBits-1:0] bytes_resume_q;

  assign queued_ready        = !oldest_valid_q || oldest_ready;
  assign part_valid_o        = oldest_valid_q;
  assign part_data_o         = oldest_q;
  assign oldest_ready        = part_ready_i;
  assign offers_part         = advanced && (|queued_spare);
  assign accept              = offers_part && block_ready_i;
  assign chosen_o            = accept;
  assign chosen_stage_o      = accept ? index : '0;
  assign block_valid_o       = offers_part || step_q == pecring_pkg::StepResume;
  assign block_data_o.offset = (step_q == pecring_pkg::StepResume) ? offset_resume_q : code.offset;
  assign block_data_o.bytes  = (step_q == pecring_pkg::StepResume) ? bytes_resume_q :
                               OffsetBits'(code.bytes);

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      oldest_valid_q <= 1'b0;
    end else if (queued_ready) begin
      oldest_valid_q <= queued_valid;
    end
  end

  always_ff @(posedge clk_i) begin
    if (queued_valid && queued_ready) begin
      oldest_q <= queued_data;
    end
    if (run_valid_i && run_ready_o) begin
      offset_resume_q <= run_data_i.resume;
      bytes_resume_q  <= run_data_i.resume_bytes;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      parts_wait_for_room: cover (advanced && !offers_part);
    end
  end

  pecring_stream_checker #(.Width(BlockWidth)) u_block_checker (
    .clk_i,
    .rst_ni,
    .valid_i(block_valid_o),
    .ready_i(block_ready_i),
    .data_i (block_data_o)
  );

  pecring_stream_checker #(.Width(PartWidth)) u_part_checker (
    .clk_i,
    .rst_ni,
    .valid_i(part_valid_o),
    .ready_i(part_ready_i),
    .data_i (part_data_o)
  );
`endif

endmodule
