// Cuts each beat of the oldest burst at the granules of its destination, a piece a cycle, and moves
// every byte to its place there. The output is registered.
module pecring_distributor (
  input  logic                clk_i,
  input  logic                rst_ni,
  input  logic                burst_valid_i,
  output logic                burst_ready_o,
  input  pecring_pkg::burst_t burst_data_i,
  input  logic                beat_valid_i,
  output logic                beat_ready_o,
  input  logic [255:0]        beat_data_i,
  output logic                piece_valid_o,
  input  logic                piece_ready_i,
  output pecring_pkg::piece_t piece_data_o
);

  // Past a burst's first piece, these continue where the last one ended.
  logic        begun_d, begun_q;
  logic [4:0]  next_source;
  logic [17:0] next_dest;
  logic [9:0]  next_left;
  logic        go;
  logic [4:0]  source_q;
  logic [4:0]  source;
  logic [17:0] dest_q;
  logic [17:0] dest;
  logic [9:0]  left_q;
  logic [9:0]  left;
  logic [5:0]  dest_room;

  assign source = begun_q ? source_q : burst_data_i.source[4:0];
  assign dest   = begun_q ? dest_q : burst_data_i.dest;
  assign left   = begun_q ? left_q : burst_data_i.bytes;

  always_comb begin
    unique case (burst_data_i.to)
      pecring_pkg::SpaceWeights: dest_room = 6'd32 - 6'(dest[4:0]);
      pecring_pkg::SpaceChannels: dest_room = 6'd32 - 6'(dest[4:0]);
      pecring_pkg::SpaceTable: dest_room = 6'd4 - 6'(dest[1:0]);
      pecring_pkg::SpaceCode: dest_room = 6'd32 - 6'(dest[4:0]);
      default: dest_room = 6'd16 - 6'(dest[3:0]);
    endcase
  end

  logic [5:0]   source_room;
  logic [5:0]   most;
  logic         ends;
  logic [5:0]   bytes;
  logic         valid_d, valid_q;
  logic         able;
  logic [255:0] rotated;

  assign source_room   = 6'd32 - 6'(source);
  assign most          = (source_room < dest_room) ? source_room : dest_room;
  assign ends          = left <= 10'(most);
  assign bytes         = ends ? left[5:0] : most;
  assign next_source   = source + most[4:0];
  assign next_dest     = dest + 18'(most);
  assign next_left     = left - 10'(most);
  assign able          = burst_valid_i && (!valid_q || piece_ready_i);
  assign go            = able && beat_valid_i;
  assign beat_ready_o  = able && (ends || source_room <= dest_room);
  assign burst_ready_o = go && ends;
  assign begun_d       = go ? !ends : begun_q;
  assign valid_d       = go || (valid_q && !piece_ready_i);

  pecring_rotator #(
    .Bytes(32)
  ) u_rotated (
    .data_i  (beat_data_i),
    .amount_i(burst_data_i.dest[4:0] - burst_data_i.source[4:0]),
    .data_o  (rotated)
  );

  pecring_pkg::piece_t piece;
  pecring_pkg::piece_t piece_q;
  logic                unused_fields;

  assign piece.to      = pecring_pkg::space_e'(burst_data_i.to);
  assign piece.cores   = burst_data_i.cores;
  assign piece.address = dest;
  assign piece.bytes   = bytes;
  assign piece.last    = ends && burst_data_i.last;
  assign piece.data    = rotated;
  assign piece_valid_o = valid_q;
  assign piece_data_o  = piece_q;
  assign unused_fields = ^{burst_data_i.from, burst_data_i.source[31:5]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      begun_q <= 1'b0;
      valid_q <= 1'b0;
    end else begin
      begun_q <= begun_d;
      valid_q <= valid_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (go) begin
      source_q <= next_source;
      dest_q   <= next_dest;
      left_q   <= next_left;
      piece_q  <= piece;
    end
  end

endmodule
