// Writes the data loader's pieces and the flits of the controller's mover, in turn, to the shared
// memory or to the local memories of several cores. Each core takes a write when it can.
module pecring_scatter (
  input  logic                        clk_i,
  input  logic                        rst_ni,
  input  logic                        loaded_valid_i,
  output logic                        loaded_ready_o,
  input  pecring_pkg::piece_t         loaded_data_i,
  input  logic                        moved_valid_i,
  output logic                        moved_ready_o,
  input  pecring_pkg::flit_t          moved_data_i,

  // One write, and a handshake for each core, with the shared memory's last
  output pecring_pkg::write_request_t write_o,
  output logic [4:0]                  write_valid_o,
  input  logic [4:0]                  write_ready_i,

  // The last write of the loader's transfer, and of the mover's, is taken
  output logic [1:0]                  closed_o
);

  localparam int unsigned Cores             = pecring_pkg::Cores;
  localparam int unsigned WordAddressBits   = pecring_pkg::WordAddressBits;
  localparam int unsigned WordBytes         = pecring_pkg::WordBytes;
  localparam int unsigned WriteRequestWidth = pecring_pkg::WriteRequestWidth;

  logic       accepts;
  logic [1:0] turn_grant;
  logic       turn_index;

  pecring_arbiter #(
    .IndexBits(1),
    .Count    (2)
  ) u_turn_arbiter (
    .clk_i,
    .rst_ni,
    .request_i({moved_valid_i, loaded_valid_i}),
    .served_i (accepts),
    .grant_o  (turn_grant),
    .index_o  (turn_index)
  );

  pecring_pkg::write_request_t        loaded_write;
  logic [255:0]                       loaded_data_field;
  pecring_pkg::write_request_t        moved_write;
  logic [4:0]                         loaded_targets;
  logic [Cores:0]                     moved_targets;
  logic [1:0]                         closes;
  logic [Cores+WriteRequestWidth+2:0] chosen;
  logic                               next_valid;
  logic                               next_ready;
  logic [Cores+WriteRequestWidth+2:0] next_data;

  assign loaded_write.shared             = loaded_data_i.to == pecring_pkg::SpaceShared;
  assign loaded_write.word               =
      loaded_data_i.address[$clog2(WordBytes) +: WordAddressBits];
  assign loaded_write.mask               = ~({16{1'b1}} << loaded_data_i.bytes) <<
                                           loaded_data_i.address[3:0];
  assign loaded_data_field               = loaded_data_i.data;
  assign loaded_write.data               = loaded_data_field[loaded_data_i.address[4]*128 +: 128];
  assign moved_write.shared              = moved_data_i.to == pecring_pkg::SpaceShared;
  assign moved_write.word                =
      moved_data_i.address[$clog2(WordBytes) +: WordAddressBits];
  assign moved_write.mask                = ~({16{1'b1}} << moved_data_i.bytes) <<
                                           moved_data_i.address[3:0];
  assign moved_write.data                = moved_data_i.data;
  assign loaded_targets                  = {loaded_data_i.to == pecring_pkg::SpaceShared,
                                            (loaded_data_i.to == pecring_pkg::SpaceLocal) ?
                                            loaded_data_i.cores : '0};
  assign moved_targets                   = {moved_data_i.to == pecring_pkg::SpaceShared,
                                            (moved_data_i.to == pecring_pkg::SpaceLocal) ?
                                            moved_data_i.cores : '0};
  assign closes                          = turn_grant & {moved_data_i.last, loaded_data_i.last};
  assign chosen                          = {closes, turn_index ? moved_targets : loaded_targets,
                                            turn_index ? moved_write : loaded_write};
  assign {moved_ready_o, loaded_ready_o} = accepts ? turn_grant : '0;

  pecring_skid_buffer #(
    .Width(Cores+WriteRequestWidth+3)
  ) u_next_buffer (
    .clk_i,
    .rst_ni,
    .in_valid_i (|turn_grant),
    .in_ready_o (accepts),
    .in_data_i  (chosen),
    .out_valid_o(next_valid),
    .out_ready_i(next_ready),
    .out_data_o (next_data)
  );

  logic [4:0] served_d, served_q;
  logic       unused_fields;
  assign write_o       = next_data[157:0];
  assign write_valid_o = next_valid ? next_data[162:158] & ~served_q : '0;
  assign next_ready    = (write_valid_o & ~write_ready_i) == '0;
  assign served_d      = next_ready ? '0 : served_q | (write_valid_o & write_ready_i);
  assign closed_o      = (next_valid && next_ready) ? next_data[164:163] : '0;
  assign unused_fields = ^{moved_data_i.to_core, moved_data_i.address[31:17]};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      served_q <= '0;
    end else begin
      served_q <= served_d;
    end
  end

endmodule
