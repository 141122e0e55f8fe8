// SPDX-License-Identifier: Apache-2.0

// Tells which units have room for another instruction.
module pecring_credits #(
  localparam int unsigned Units = pecring_pkg::Units
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic [Units-1:0] sent_i,
  input  logic [Units-1:0] taken_i,
  output logic [Units-1:0] room_o
);

  localparam int unsigned Cores             = pecring_pkg::Cores;
  localparam int unsigned DataLoaderDepth   = pecring_pkg::DataLoaderDepth;
  localparam int unsigned EngineQueueDepth  = pecring_pkg::EngineQueueDepth;
  localparam int unsigned MoverDepth        = pecring_pkg::MoverDepth;
  localparam int unsigned WeightLoaderDepth = pecring_pkg::WeightLoaderDepth;

  for (genvar i = 0; i < Cores; i++) begin : gen_core
    pecring_credit_counter #(
      .Depth(EngineQueueDepth)
    ) u_engine (
      .clk_i,
      .rst_ni,
      .sent_i (sent_i[i]),
      .taken_i(taken_i[i]),
      .room_o (room_o[i])
    );

    pecring_credit_counter #(
      .Depth(MoverDepth)
    ) u_mover (
      .clk_i,
      .rst_ni,
      .sent_i (sent_i[Cores+i]),
      .taken_i(taken_i[Cores+i]),
      .room_o (room_o[Cores+i])
    );
  end

  pecring_credit_counter #(
    .Depth(WeightLoaderDepth)
  ) u_weight_loader (
    .clk_i,
    .rst_ni,
    .sent_i (sent_i[2*Cores]),
    .taken_i(taken_i[2*Cores]),
    .room_o (room_o[2*Cores])
  );

  pecring_credit_counter #(
    .Depth(DataLoaderDepth)
  ) u_data_loader (
    .clk_i,
    .rst_ni,
    .sent_i (sent_i[2*Cores+1]),
    .taken_i(taken_i[2*Cores+1]),
    .room_o (room_o[2*Cores+1])
  );

  pecring_credit_counter #(
    .Depth(MoverDepth)
  ) u_controller (
    .clk_i,
    .rst_ni,
    .sent_i (sent_i[2*Cores+2]),
    .taken_i(taken_i[2*Cores+2]),
    .room_o (room_o[2*Cores+2])
  );

endmodule
