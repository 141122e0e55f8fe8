// SPDX-License-Identifier: Apache-2.0

// Collects each instruction, a word a cycle. The words after a short one's end are stale. The
// output is registered, and ready passes through.
module pecring_collector #(
  localparam int unsigned CodeWordBytes    = pecring_pkg::CodeWordBytes,
  localparam int unsigned InstructionWords = pecring_pkg::InstructionWords,
  localparam int unsigned OpcodeBits       = 4
) (
  input  logic                                        clk_i,
  input  logic                                        rst_ni,
  input  logic                                        word_valid_i,
  output logic                                        word_ready_o,
  input  logic [8*CodeWordBytes-1:0]                  word_data_i,
  output logic                                        instruction_valid_o,
  input  logic                                        instruction_ready_i,
  output logic [InstructionWords*8*CodeWordBytes-1:0] instruction_data_o
);

  localparam int unsigned Log2InstructionWords = $clog2(InstructionWords);

  logic [InstructionWords*8*CodeWordBytes-1:0] code_q;
  logic [Log2InstructionWords-1:0]             index_d, index_q;
  logic                                        complete_d, complete_q;
  logic [OpcodeBits-1:0]                       opcode;
  logic [Log2InstructionWords-1:0]             last_index;

  assign opcode = (|index_q) ? code_q[OpcodeBits-1:0] : word_data_i[OpcodeBits-1:0];

  always_comb begin
    unique case (opcode)
      pecring_pkg::OpcodeLayer: last_index = 1'b1;
      pecring_pkg::OpcodeCompute: last_index = 1'b1;
      pecring_pkg::OpcodeStage: last_index = 1'b1;
      default: last_index = '0;
    endcase
  end

  logic is_last;
  assign is_last      = index_q == last_index;
  assign word_ready_o = !complete_q || instruction_ready_i;
  assign index_d      = (word_valid_i && word_ready_o) ? (is_last ? '0 : index_q + 1'b1) : index_q;
  assign complete_d   = (word_valid_i && word_ready_o && is_last) || !word_ready_o;

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < InstructionWords; i++) begin
      if (word_valid_i && word_ready_o && index_q == Log2InstructionWords'(i)) begin
        code_q[i*8*CodeWordBytes +: 8*CodeWordBytes] <= word_data_i;
      end
    end
  end

  assign instruction_valid_o = complete_q;

  // The stale words complete a short compute. Its opcode is replaced here, as decoding has no time.
  logic [3:0] whole_opcode_q;
  assign instruction_data_o = {code_q[InstructionWords*8*CodeWordBytes-1:OpcodeBits],
                               whole_opcode_q};

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      index_q    <= '0;
      complete_q <= 1'b0;
    end else begin
      index_q    <= index_d;
      complete_q <= complete_d;
    end
  end

  always_ff @(posedge clk_i) begin
    if (word_valid_i && word_ready_o && index_q == '0) begin
      whole_opcode_q <= (word_data_i[OpcodeBits-1:0] == pecring_pkg::OpcodeShortCompute) ?
                        pecring_pkg::OpcodeCompute : word_data_i[OpcodeBits-1:0];
    end
  end

`ifndef SYNTHESIS
  pecring_stream_checker #(.Width(InstructionWords*8*CodeWordBytes)) u_instruction_checker (
    .clk_i,
    .rst_ni,
    .valid_i(instruction_valid_o),
    .ready_i(instruction_ready_i),
    .data_i (instruction_data_o)
  );
`endif

endmodule
