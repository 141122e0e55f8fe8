// SPDX-License-Identifier: Apache-2.0

// Counts the instructions that are dispatched, and those that have retired: finished, along with
// all before them. Each unit finishes in order, so it only needs to know which unit has the oldest.
module pecring_tracker #(
  localparam int unsigned OwnerBits      = pecring_pkg::OwnerBits,
  localparam int unsigned StatusCoreBits = pecring_pkg::StatusCoreBits,
  localparam int unsigned TurnBits       = pecring_pkg::TurnBits,
  localparam int unsigned Units          = pecring_pkg::Units,
  localparam int unsigned Window         = 64
) (
  input  logic                      clk_i,
  input  logic                      rst_ni,
  input  logic                      dispatch_i,
  input  logic [OwnerBits-1:0]      owner_i,
  output logic                      window_room_o,
  output logic [TurnBits-1:0]       dispatched_o,
  input  logic [Units-1:0]          done_i,
  output logic [TurnBits-1:0]       retired_o,
  output logic                      retires_o,
  output pecring_pkg::unit_e        oldest_o,
  output logic [StatusCoreBits-1:0] oldest_core_o
);

  localparam int unsigned Cores      = pecring_pkg::Cores;
  localparam int unsigned Log2Window = $clog2(Window);
  localparam int unsigned WindowW    = $clog2(Window+1);

  logic [TurnBits-1:0] dispatched_d, dispatched_q;
  logic [TurnBits-1:0] retired_d, retired_q;
  assign dispatched_d = dispatched_q + TurnBits'(dispatch_i);
  assign retired_d    = retired_q + TurnBits'(retires_o);
  assign dispatched_o = dispatched_q;
  assign retired_o    = retired_q;

  // The two counts name the same entry when the window is empty, and when it is full.
  logic waiting;
  assign waiting       = dispatched_q != retired_q;
  assign window_room_o = dispatched_q[Log2Window-1:0] != retired_q[Log2Window-1:0] || !waiting;

  // An owner goes to every entry's flops, so it is registered first.
  logic                  entering_q;
  logic [Log2Window-1:0] place_latest_q;
  logic [OwnerBits-1:0]  owner_latest_q;
  logic [OwnerBits-1:0]  stored_owner;

  pecring_register_file #(
    .Width      (OwnerBits),
    .Depth      (64),
    .AddressBits(Log2Window)
  ) u_owners (
    .clk_i,
    .write_i        (entering_q),
    .write_address_i(place_latest_q),
    .write_data_i   (owner_latest_q),
    .read_address_i (retired_q[Log2Window-1:0]),
    .read_data_o    (stored_owner)
  );

  logic [OwnerBits-1:0] owner;
  logic [Units-1:0]     finished;
  logic [Units-1:0]     leaving;

  assign owner = (entering_q && place_latest_q == retired_q[Log2Window-1:0]) ? owner_latest_q :
                 stored_owner;

  for (genvar i = 0; i < Units; i++) begin : gen_unit
    // Instructions of this unit that have finished and not retired.
    logic [WindowW-1:0] count_d, count_q;
    assign finished[i] = (|count_q) || done_i[i];
    assign leaving[i]  = waiting && owner == OwnerBits'(i) && finished[i];

    always_comb begin
      count_d = count_q;
      if (done_i[i] != leaving[i]) begin
        count_d = done_i[i] ? count_q + 1'b1 : count_q - 1'b1;
      end
    end

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) begin
        count_q <= '0;
      end else begin
        count_q <= count_d;
      end
    end
  end

  assign retires_o = (|leaving) || (waiting && owner == OwnerBits'(Units));

  always_comb begin
    oldest_o      = pecring_pkg::UnitFetch;
    oldest_core_o = '0;
    if (waiting) begin
      if (owner < OwnerBits'(Cores)) begin
        oldest_o      = pecring_pkg::UnitEngine;
        oldest_core_o = 5'(owner);
      end else if (owner < OwnerBits'(2*Cores)) begin
        oldest_o      = pecring_pkg::UnitMover;
        oldest_core_o = 5'($unsigned(OwnerBits'(owner - OwnerBits'(Cores))));
      end else if (owner == OwnerBits'(2*Cores+1)) begin
        oldest_o = pecring_pkg::UnitDataLoader;
      end else if (owner == OwnerBits'(2*Cores+2)) begin
        oldest_o = pecring_pkg::UnitController;
      end else begin
        oldest_o = pecring_pkg::UnitWeightLoader;
      end
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      dispatched_q <= '0;
      retired_q    <= '0;
      entering_q   <= 1'b0;
    end else begin
      dispatched_q <= dispatched_d;
      retired_q    <= retired_d;
      entering_q   <= dispatch_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (dispatch_i) begin
      place_latest_q <= dispatched_q[Log2Window-1:0];
      owner_latest_q <= owner_i;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk_i) begin
    if (rst_ni) begin
      only_dispatched_instructions_finish: assert (finished == '0 || waiting);
    end
  end
`endif

endmodule
