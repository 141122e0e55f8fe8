// SPDX-License-Identifier: Apache-2.0

// Moves an instruction of a stage's code to the current part, turns buffer offsets into AXI
// addresses, and says whether the hardware can run the instruction. Combinational.
module pecring_relocator #(
  localparam int unsigned AxiAddressBits = pecring_pkg::AxiAddressBits,
  localparam int unsigned Buffers        = pecring_pkg::Buffers,
  localparam int unsigned TurnBits       = pecring_pkg::TurnBits
) (
  input  logic [TurnBits-1:0]               turn_i,
  input  logic                              in_part_i,
  input  logic                              data_driven_i,
  input  pecring_pkg::part_t                part_i,
  input  logic [Buffers*AxiAddressBits-1:0] bases_i,
  input  pecring_pkg::compute_t             compute_i,
  output pecring_pkg::compute_t             op_o,
  output logic                              compute_legal_o,
  input  pecring_pkg::transfer_t            transfer_i,
  output pecring_pkg::transfer_order_t      transfer_order_o,
  output logic                              transfer_legal_o
);

  localparam int unsigned AddressBits = pecring_pkg::AddressBits;
  localparam int unsigned OffsetBits  = pecring_pkg::OffsetBits;

  /////////////
  // Compute //
  /////////////

  logic [AddressBits-1:0] source_step;
  logic [AddressBits:0]   source_unwrapped;
  logic [AddressBits-1:0] source;
  pecring_pkg::compute_t  moved_compute;

  assign source_step      = (in_part_i && compute_i.follow_source) ?
                            part_i.source[AddressBits-1:0] : '0;
  assign source_unwrapped = (AddressBits+1)'(compute_i.source) + (AddressBits+1)'(source_step);
  assign source           = (source_unwrapped >= (AddressBits+1)'(compute_i.source_end)) ?
                            compute_i.source + source_step - compute_i.source_wrap :
                            source_unwrapped[AddressBits-1:0];

  always_comb begin
    moved_compute               = compute_i;
    moved_compute.rows          = (in_part_i && compute_i.follow_rows) ? part_i.rows :
                                  compute_i.rows;
    moved_compute.y             = $signed(compute_i.y) + $signed(in_part_i ? part_i.y : '0);
    moved_compute.source        = source;
    moved_compute.source_shared = in_part_i ? !data_driven_i : compute_i.source_shared;
    moved_compute.side_address  = compute_i.side_address +
                                  ((in_part_i && compute_i.follow_side) ?
                                   part_i.side[AddressBits-1:0] : '0);
    moved_compute.dest          = compute_i.dest +
                                  ((in_part_i && compute_i.follow_dest) ?
                                   part_i.dest[AddressBits-1:0] : '0);
  end

  assign op_o            = moved_compute;
  assign compute_legal_o = (|compute_i.blocks) && (|compute_i.last_lanes) && (|compute_i.rows) &&
                           (|compute_i.columns) && (|compute_i.tap_rows) &&
                           (|compute_i.tap_columns);

  //////////////
  // Transfer //
  //////////////

  logic [OffsetBits-1:0]  step;
  logic [OffsetBits-1:0]  dest_step;
  logic [AddressBits:0]   on_chip_unwrapped;
  logic [AddressBits-1:0] on_chip;
  logic                   from_outside;
  logic                   to_outside;

  assign step              = ((in_part_i && transfer_i.follow_source == pecring_pkg::FollowSource) ?
                              part_i.source : '0) |
                             ((in_part_i && transfer_i.follow_source == pecring_pkg::FollowSide) ?
                              part_i.side : '0);
  assign dest_step         = (in_part_i && transfer_i.follow_dest) ? part_i.dest : '0;
  assign on_chip_unwrapped = (AddressBits+1)'(transfer_i.source[AddressBits-1:0]) +
                             (AddressBits+1)'(step[AddressBits-1:0]);
  assign on_chip           = (on_chip_unwrapped >= (AddressBits+1)'(transfer_i.source_end)) ?
                             transfer_i.source[AddressBits-1:0] + step[AddressBits-1:0] -
                             transfer_i.source_wrap : on_chip_unwrapped[AddressBits-1:0];
  assign from_outside      = transfer_i.from <= pecring_pkg::SpaceScratch;
  assign to_outside        = transfer_i.to <= pecring_pkg::SpaceScratch;

  // At most one end is in external memory.
  pecring_pkg::space_e       buffer;
  logic [AxiAddressBits-1:0] outside;
  logic                      has_format;
  logic                      route_exists;

  assign buffer                       = pecring_pkg::space_e'(from_outside ? transfer_i.from :
        transfer_i.to);
  assign outside                      = bases_i[buffer[1:0]*AxiAddressBits +: AxiAddressBits] +
                                        AxiAddressBits'($unsigned(from_outside ? transfer_i.source :
                                          transfer_i.dest)) +
                                        AxiAddressBits'($unsigned((transfer_i.from <=
                                              pecring_pkg::SpaceScratch) ? step : dest_step));
  assign transfer_order_o.turn        = turn_i;
  assign transfer_order_o.prefetch    = transfer_i.prefetch &&
                                        transfer_i.carrier == pecring_pkg::CarrierWeightLoader;
  assign transfer_order_o.format      = transfer_i.format;
  assign transfer_order_o.matrix      = transfer_i.matrix;
  assign transfer_order_o.from        = transfer_i.from;
  assign transfer_order_o.to          = transfer_i.to;
  assign transfer_order_o.to_core     = transfer_i.to_core;
  assign transfer_order_o.cores       = transfer_i.cores;
  assign transfer_order_o.rows        = (in_part_i && transfer_i.follow_rows) ? part_i.rows :
                                        transfer_i.rows;
  assign transfer_order_o.row_bytes   = transfer_i.row_bytes;
  assign transfer_order_o.source      = from_outside ? outside : AxiAddressBits'(on_chip);
  assign transfer_order_o.source_step = transfer_i.source_step;
  assign transfer_order_o.dest        = to_outside ? outside :
                                        AxiAddressBits'($unsigned(transfer_i.dest[AddressBits-1:0] +
                                          dest_step[AddressBits-1:0]));
  assign transfer_order_o.dest_step   = transfer_i.dest_step;
  assign has_format                   = transfer_i.format.coding == pecring_pkg::CodingPlain ||
                                        transfer_i.to == pecring_pkg::SpaceWeights ||
                                        transfer_i.format.coding == pecring_pkg::CodingNarrow;

  always_comb begin
    unique case (transfer_i.carrier)
      pecring_pkg::CarrierWeightLoader: route_exists =
          from_outside &&
          (transfer_i.to == pecring_pkg::SpaceWeights ||
           transfer_i.to == pecring_pkg::SpaceChannels) && transfer_i.rows == 15'd1 && has_format;
      pecring_pkg::CarrierDataLoader: route_exists =
          from_outside &&
          (transfer_i.to == pecring_pkg::SpaceLocal || transfer_i.to == pecring_pkg::SpaceShared ||
           transfer_i.to == pecring_pkg::SpaceTable);
      pecring_pkg::CarrierController: route_exists =
          transfer_i.from == pecring_pkg::SpaceShared &&
          (to_outside || transfer_i.to == pecring_pkg::SpaceLocal ||
           transfer_i.to == pecring_pkg::SpaceShared);
      pecring_pkg::CarrierCore: route_exists = (transfer_i.from == pecring_pkg::SpaceLocal ||
                                                transfer_i.from == pecring_pkg::SpaceShared) &&
                                               (to_outside ||
                                                transfer_i.to == pecring_pkg::SpaceLocal ||
                                                transfer_i.to == pecring_pkg::SpaceShared ||
                                                transfer_i.to == pecring_pkg::SpaceWeights);
      default: ;
    endcase
  end

  // A command-driven controller sends the cores no data.
  logic against_mode;
  logic unused_fields;
  assign against_mode     = in_part_i && transfer_i.carrier == pecring_pkg::CarrierController &&
                            transfer_i.to == pecring_pkg::SpaceLocal && !data_driven_i;
  assign transfer_legal_o = route_exists &&
                            (!transfer_i.matrix.present ||
                             (transfer_i.carrier == pecring_pkg::CarrierCore &&
                              transfer_i.to == pecring_pkg::SpaceWeights)) && !against_mode &&
                            (|transfer_i.rows) && (|transfer_i.row_bytes);
  assign unused_fields    = ^{transfer_i.core, buffer[3:2]};

endmodule
