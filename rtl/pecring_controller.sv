// SPDX-License-Identifier: Apache-2.0

// Fetches the program, hands each instruction to its unit, and retires them in order.
module pecring_controller #(
  localparam int unsigned AxiAddressBits = pecring_pkg::AxiAddressBits,
  localparam int unsigned Buffers        = pecring_pkg::Buffers,
  localparam int unsigned CodeWordBytes  = pecring_pkg::CodeWordBytes,
  localparam int unsigned ReadAheadBits  = pecring_pkg::ReadAheadBits,
  localparam int unsigned StageBits      = pecring_pkg::StageBits,
  localparam int unsigned StatusCoreBits = pecring_pkg::StatusCoreBits,
  localparam int unsigned TurnBits       = pecring_pkg::TurnBits,
  localparam int unsigned Units          = pecring_pkg::Units
) (
  input  logic                              clk_i,
  input  logic                              rst_ni,
  input  logic [Buffers*AxiAddressBits-1:0] bases_i,

  // Instruction fetch
  output logic                              fetch_valid_o,
  input  logic                              fetch_ready_i,
  output pecring_pkg::burst_t               fetch_data_o,
  input  logic                              code_valid_i,
  input  logic [8*CodeWordBytes-1:0]        code_i,
  output logic [ReadAheadBits-1:0]          read_ahead_o,

  // The units: an instruction enters a queue, leaves it, and is finished
  output logic [Units-1:0]                  push_o,
  input  logic [Units-1:0]                  taken_i,
  input  logic [Units-1:0]                  done_i,
  output pecring_pkg::message_t             message_o,
  output pecring_pkg::transfer_order_t      transfer_order_o,
  output logic [TurnBits-1:0]               retired_o,

  // The state of the job
  output logic                              ended_o,
  output logic                              foreign_o,
  output logic                              illegal_o,
  output logic                              retires_o,
  output pecring_pkg::unit_e                oldest_o,
  output logic [StatusCoreBits-1:0]         oldest_core_o,
  output logic                              chosen_o,
  output logic [StageBits-1:0]              chosen_stage_o
);

  localparam int unsigned BurstWidth       = pecring_pkg::BurstWidth;
  localparam int unsigned InstructionWords = pecring_pkg::InstructionWords;
  localparam int unsigned OffsetBits       = pecring_pkg::OffsetBits;
  localparam int unsigned OwnerBits        = pecring_pkg::OwnerBits;

  logic                       rest_valid;
  logic                       rest_ready;
  logic [OffsetBits-1:0]      rest_data;
  logic                       stage_code_valid;
  logic                       stage_code_ready;
  pecring_pkg::code_block_t   stage_code_data;
  logic                       word_valid;
  logic                       word_ready;
  logic [8*CodeWordBytes-1:0] word_data;

  pecring_fetcher u_fetcher (
    .clk_i,
    .rst_ni,
    .base_i       (bases_i[AxiAddressBits-1:0]),
    .rest_valid_i (rest_valid),
    .rest_ready_o (rest_ready),
    .rest_data_i  (rest_data),
    .block_valid_i(stage_code_valid),
    .block_ready_o(stage_code_ready),
    .block_data_i (stage_code_data),
    .fetch_valid_o,
    .fetch_ready_i,
    .fetch_data_o,
    .code_valid_i,
    .code_i,
    .word_valid_o (word_valid),
    .word_ready_i (word_ready),
    .word_data_o  (word_data)
  );

  logic                                        instruction_valid;
  logic                                        instruction_ready;
  logic [InstructionWords*8*CodeWordBytes-1:0] instruction_data;

  pecring_collector u_collector (
    .clk_i,
    .rst_ni,
    .word_valid_i       (word_valid),
    .word_ready_o       (word_ready),
    .word_data_i        (word_data),
    .instruction_valid_o(instruction_valid),
    .instruction_ready_i(instruction_ready),
    .instruction_data_o (instruction_data)
  );

  logic                    dispatch;
  logic [OwnerBits-1:0]    owner;
  logic                    window_room;
  logic [TurnBits-1:0]     dispatched;
  logic                    stage_valid;
  logic                    stage_ready;
  pecring_pkg::set_stage_t stage_data;
  logic                    run_valid;
  logic                    run_ready;
  pecring_pkg::run_t       run_data;
  logic                    part_valid;
  logic                    part_ready;
  pecring_pkg::part_t      part_data;

  pecring_dispatcher u_dispatcher (
    .clk_i,
    .rst_ni,
    .instruction_valid_i(instruction_valid),
    .instruction_ready_o(instruction_ready),
    .instruction_data_i (instruction_data),
    .bases_i,
    .push_o,
    .taken_i,
    .message_o,
    .transfer_order_o,
    .dispatch_o         (dispatch),
    .owner_o            (owner),
    .window_room_i      (window_room),
    .dispatched_i       (dispatched),
    .retired_i          (retired_o),
    .rest_valid_o       (rest_valid),
    .rest_ready_i       (rest_ready),
    .rest_data_o        (rest_data),
    .read_ahead_o,
    .stage_valid_o      (stage_valid),
    .stage_ready_i      (stage_ready),
    .stage_data_o       (stage_data),
    .run_valid_o        (run_valid),
    .run_ready_i        (run_ready),
    .run_data_o         (run_data),
    .part_valid_i       (part_valid),
    .part_ready_o       (part_ready),
    .part_data_i        (part_data),
    .ended_o,
    .foreign_o,
    .illegal_o
  );

  pecring_tracker u_tracker (
    .clk_i,
    .rst_ni,
    .dispatch_i   (dispatch),
    .owner_i      (owner),
    .window_room_o(window_room),
    .dispatched_o (dispatched),
    .done_i,
    .retired_o,
    .retires_o,
    .oldest_o,
    .oldest_core_o
  );

  pecring_sequencer u_sequencer (
    .clk_i,
    .rst_ni,
    .stage_valid_i(stage_valid),
    .stage_ready_o(stage_ready),
    .stage_data_i (stage_data),
    .run_valid_i  (run_valid),
    .run_ready_o  (run_ready),
    .run_data_i   (run_data),
    .block_valid_o(stage_code_valid),
    .block_ready_i(stage_code_ready),
    .block_data_o (stage_code_data),
    .part_valid_o (part_valid),
    .part_ready_i (part_ready),
    .part_data_o  (part_data),
    .chosen_o,
    .chosen_stage_o
  );

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(BurstWidth)) u_fetch_checker (
    .clk_i,
    .rst_ni,
    .valid_i(fetch_valid_o),
    .ready_i(fetch_ready_i),
    .data_i (fetch_data_o)
  );
`endif

endmodule
