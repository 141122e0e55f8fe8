// Fetches the program, hands each instruction to its unit, and retires them in order.
module pecring_controller (
  input  logic                    clk_i,
  input  logic                    rst_ni,
  input  logic [127:0]            bases_i,

  // Instruction fetch
  output logic                    fetch_valid_o,
  input  logic                    fetch_ready_i,
  output pecring_pkg::burst_t     fetch_data_o,
  input  logic                    code_valid_i,
  input  logic [255:0]            code_i,

  // The units, a bit each: the engines, the cores' movers, the two loaders, the controller's mover
  output logic [10:0]             push_o,
  input  logic [10:0]             room_i,
  input  logic [10:0]             done_i,
  output pecring_pkg::message_t   message_o,
  output pecring_pkg::errand_t    errand_o,
  output logic                    set_layer_o,
  output pecring_pkg::set_layer_t new_layer_o,
  output logic [8:0]              retired_o,

  // The state of the job
  output logic                    ended_o,
  output logic                    foreign_o,
  output logic                    illegal_o,
  output logic                    retires_o,
  output pecring_pkg::unit_e      oldest_o,
  output logic [3:0]              oldest_core_o,
  output logic                    chosen_o,
  output logic [5:0]              chosen_stage_o
);

  localparam int unsigned BurstWidth = pecring_pkg::BurstWidth;

  logic                rest_valid;
  logic                rest_ready;
  pecring_pkg::block_t rest_data;
  logic                stage_code_valid;
  logic                stage_code_ready;
  pecring_pkg::block_t stage_code_data;
  logic                word_valid;
  logic                word_ready;
  logic [255:0]        word_data;

  assign stage_code_ready = rest_ready;

  pecring_fetcher u_fetcher (
    .clk_i,
    .rst_ni,
    .base_i       (bases_i[31:0]),
    .block_valid_i(rest_valid || stage_code_valid),
    .block_ready_o(rest_ready),
    .block_data_i (rest_valid ? rest_data : stage_code_data),
    .fetch_valid_o,
    .fetch_ready_i,
    .fetch_data_o,
    .code_valid_i,
    .code_i,
    .word_valid_o (word_valid),
    .word_ready_i (word_ready),
    .word_data_o  (word_data)
  );

  logic                    dispatch;
  logic [3:0]              unit;
  logic                    window_room;
  logic [8:0]              dispatched;
  logic                    set_stage;
  pecring_pkg::set_stage_t new_stage;
  logic                    run_valid;
  logic                    run_ready;
  pecring_pkg::run_t       run_data;
  logic                    part_valid;
  logic                    part_ready;
  pecring_pkg::part_t      part_data;

  pecring_dispatcher u_dispatcher (
    .clk_i,
    .rst_ni,
    .word_valid_i (word_valid),
    .word_ready_o (word_ready),
    .word_data_i  (word_data),
    .bases_i,
    .push_o,
    .room_i,
    .message_o,
    .errand_o,
    .dispatch_o   (dispatch),
    .unit_o       (unit),
    .window_room_i(window_room),
    .dispatched_i (dispatched),
    .retired_i    (retired_o),
    .set_layer_o,
    .new_layer_o,
    .rest_valid_o (rest_valid),
    .rest_ready_i (rest_ready),
    .rest_data_o  (rest_data),
    .set_stage_o  (set_stage),
    .new_stage_o  (new_stage),
    .run_valid_o  (run_valid),
    .run_ready_i  (run_ready),
    .run_data_o   (run_data),
    .part_valid_i (part_valid),
    .part_ready_o (part_ready),
    .part_data_i  (part_data),
    .ended_o,
    .foreign_o,
    .illegal_o
  );

  pecring_tracker u_tracker (
    .clk_i,
    .rst_ni,
    .dispatch_i   (dispatch),
    .unit_i       (unit),
    .window_room_o(window_room),
    .done_i,
    .dispatched_o (dispatched),
    .retired_o,
    .retires_o,
    .oldest_o,
    .oldest_core_o
  );

  pecring_sequencer u_sequencer (
    .clk_i,
    .rst_ni,
    .set_stage_i  (set_stage),
    .new_stage_i  (new_stage),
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
    .clk_i, .rst_ni, .valid_i(fetch_valid_o), .ready_i(fetch_ready_i), .data_i(fetch_data_o)
  );
`endif

endmodule
