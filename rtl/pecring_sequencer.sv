// SPDX-License-Identifier: Apache-2.0

// Runs a fused group depth first. It counts the rows that each stage has made and needs. From the
// last unfinished stage it steps to a producer while one is short of rows, and has the next part of
// the stage where it stops fetched and dispatched. Parts run in that order, so it can work ahead of
// the cores.
module pecring_sequencer #(
  localparam int unsigned StageBits  = pecring_pkg::StageBits,
  localparam int unsigned AheadDepth = 3
) (
  input  logic                     clk_i,
  input  logic                     rst_ni,
  input  logic                     stage_valid_i,
  output logic                     stage_ready_o,
  input  pecring_pkg::set_stage_t  stage_data_i,
  input  logic                     run_valid_i,
  output logic                     run_ready_o,
  input  pecring_pkg::run_t        run_data_i,
  output logic                     block_valid_o,
  input  logic                     block_ready_i,
  output pecring_pkg::code_block_t block_data_o,
  output logic                     part_valid_o,
  input  logic                     part_ready_i,
  output pecring_pkg::part_t       part_data_o,

  // A part of this stage is chosen
  output logic                     chosen_o,
  output logic [StageBits-1:0]     chosen_stage_o
);

  localparam int unsigned CodeBlockWidth = pecring_pkg::CodeBlockWidth;
  localparam int unsigned CountBits      = pecring_pkg::CountBits;
  localparam int unsigned OffsetBits     = pecring_pkg::OffsetBits;
  localparam int unsigned PartWidth      = pecring_pkg::PartWidth;
  localparam int unsigned AheadDepthW    = $clog2(AheadDepth+1);

  ////////////////
  // The search //
  ////////////////

  pecring_pkg::search_e         step_d, step_q;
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
    .stage_valid_i(stage_valid_i && step_q == pecring_pkg::SearchIdle),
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

  pecring_pkg::sought_e         target_d, target_q;
  logic [StageBits-1:0]         goal_d, goal_q;
  logic [StageBits-1:0]         index_d, index_q;
  logic signed [CountBits+1:0]  lead;
  logic                         steps_there;
  logic [StageBits-1:0]         current_q;
  pecring_pkg::stage_progress_t progress_q;

  assign lead        = $signed((CountBits+2)'(seen.made)) -
                       ((target_q == pecring_pkg::SoughtFirst) ? $signed(progress.first.rows) :
                        $signed(progress.second.rows));
  assign steps_there = !seen.finished && (target_q == pecring_pkg::SoughtGoal || lead < 17'sd0);
  assign progress    = progress_q;
  assign index       = index_q;
  assign look        = step_q == pecring_pkg::SearchLook;
  assign advance     = step_q == pecring_pkg::SearchAdvance;

  always_comb begin
    step_d   = step_q;
    target_d = target_q;
    goal_d   = goal_q;
    index_d  = index_q;
    unique case (step_q)
      pecring_pkg::SearchIdle: begin
        if (run_valid_i) begin
          goal_d   = run_data_i.last;
          target_d = pecring_pkg::SoughtGoal;
          index_d  = goal_d;
          step_d   = pecring_pkg::SearchLook;
        end
      end
      pecring_pkg::SearchLook: step_d = pecring_pkg::SearchWait;
      pecring_pkg::SearchWait: step_d = pecring_pkg::SearchDecide;
      pecring_pkg::SearchDecide: begin
        if (steps_there && seen.first.present) begin
          target_d = pecring_pkg::SoughtFirst;
          index_d  = seen.first.producer;
          step_d   = pecring_pkg::SearchLook;
        end else if (steps_there && seen.second.present) begin
          target_d = pecring_pkg::SoughtSecond;
          index_d  = seen.second.producer;
          step_d   = pecring_pkg::SearchLook;
        end else if (steps_there) begin
          step_d = pecring_pkg::SearchAdvance;
        end else if (target_q == pecring_pkg::SoughtGoal && goal_q == '0) begin
          step_d = pecring_pkg::SearchResume;
        end else if (target_q == pecring_pkg::SoughtGoal) begin
          goal_d   = goal_q - 1'b1;
          target_d = pecring_pkg::SoughtGoal;
          index_d  = goal_d;
          step_d   = pecring_pkg::SearchLook;
        end else if (target_q == pecring_pkg::SoughtFirst && progress.second.present) begin
          target_d = pecring_pkg::SoughtSecond;
          index_d  = progress.second.producer;
          step_d   = pecring_pkg::SearchLook;
        end else begin
          index_d = current_q;
          step_d  = pecring_pkg::SearchAdvance;
        end
      end
      pecring_pkg::SearchAdvance: begin
        if (accept) begin
          target_d = pecring_pkg::SoughtGoal;
          index_d  = goal_q;
          step_d   = pecring_pkg::SearchLook;
        end
      end
      default: begin
        if (block_ready_i) begin
          step_d = pecring_pkg::SearchIdle;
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
  assign run_ready_o         = step_q == pecring_pkg::SearchIdle;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      step_q <= pecring_pkg::SearchIdle;
    end else begin
      step_q <= step_d;
    end
  end

  always_ff @(posedge clk_i) begin
    target_q <= target_d;
    goal_q   <= goal_d;
    index_q  <= index_d;
    if (step_q == pecring_pkg::SearchDecide && steps_there) begin
      current_q  <= index_q;
      progress_q <= seen;
    end
    if (step_q == pecring_pkg::SearchDecide && target_q == pecring_pkg::SoughtFirst) begin
      first_lead_q <= lead;
    end
    if (step_q == pecring_pkg::SearchDecide && target_q == pecring_pkg::SoughtSecond) begin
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
          cover (step_q == pecring_pkg::SearchDecide && target_q == pecring_pkg::SoughtSecond &&
                 steps_there);
    end
  end
`endif

  //////////////////
  // Chosen parts //
  //////////////////

  // The oldest has a register of its own, as the dispatcher adds with it.
  logic                   ahead_valid;
  logic                   ahead_ready;
  pecring_pkg::part_t     ahead_data;
  logic [AheadDepthW-1:0] ahead_spare;

  pecring_fifo #(
    .Width(PartWidth),
    .Depth(AheadDepth)
  ) u_ahead_queue (
    .clk_i,
    .rst_ni,
    .push_i     (accept),
    .data_i     (next_part),
    .spare_o    (ahead_spare),
    .pop_valid_o(ahead_valid),
    .pop_ready_i(ahead_ready),
    .pop_data_o (ahead_data)
  );

  logic                  oldest_ready;
  logic                  oldest_valid_q;
  pecring_pkg::part_t    oldest_q;
  logic                  offers_part;
  logic [OffsetBits-1:0] resume_offset_q;
  logic [OffsetBits-1:0] resume_bytes_q;
  logic                  unused_fields;

  assign ahead_ready         = !oldest_valid_q || oldest_ready;
  assign part_valid_o        = oldest_valid_q;
  assign part_data_o         = oldest_q;
  assign oldest_ready        = part_ready_i;
  assign offers_part         = advanced && (|ahead_spare);
  assign accept              = offers_part && block_ready_i;
  assign chosen_o            = accept;
  assign chosen_stage_o      = accept ? index : '0;
  assign block_valid_o       = offers_part || step_q == pecring_pkg::SearchResume;
  assign block_data_o.offset = (step_q == pecring_pkg::SearchResume) ? resume_offset_q :
                               code.offset;
  assign block_data_o.bytes  = (step_q == pecring_pkg::SearchResume) ? resume_bytes_q :
                               OffsetBits'(code.bytes);
  assign unused_fields       = run_data_i.data_driven;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      oldest_valid_q <= 1'b0;
    end else if (ahead_ready) begin
      oldest_valid_q <= ahead_valid;
    end
  end

  always_ff @(posedge clk_i) begin
    if (ahead_valid && ahead_ready) begin
      oldest_q <= ahead_data;
    end
    if (run_valid_i && run_ready_o) begin
      resume_offset_q <= run_data_i.resume;
      resume_bytes_q  <= run_data_i.resume_bytes;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      ahead_queue_fills: cover (ahead_valid && (ahead_spare >> 1) == '0);
      parts_wait_for_room: cover (advanced && !offers_part);
    end
  end

  pecring_stream_checker #(.Width(CodeBlockWidth)) u_block_checker (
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
