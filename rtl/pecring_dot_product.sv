// The sum of nine-bit activations times eight-bit weights, all signed. Combinational. Each weight
// picks four radix-4 Booth rows, a third smaller than a plain product. A row is inverted where it
// should be negated, which the digits' signs make up for; its own sign is inverted and not
// extended, which the constant makes up for.
module pecring_dot_product (
  input  logic [17:0] activations_i,
  input  logic [15:0] weights_i,
  output logic [16:0] sum_o
);

  (* mem2reg *) logic [9:0] rows [8];

  for (genvar i = 0; i < 2; i++) begin : gen_multiplier
    logic [9:0] activation;
    logic [8:0] digits;
    assign activation = 10'($signed(activations_i[i*9 +: 9]));
    assign digits     = {weights_i[i*8 +: 8], 1'b0};

    for (genvar k = 0; k < 4; k++) begin : gen_row
      assign rows[i*4+k] = ((activation & {10{digits[k*2] ^ digits[k*2+1]}}) |
                            ((activation << 1) &
                             {10{!(digits[k*2] ^ digits[k*2+1]) &&
                                 digits[k*2+1] ^ digits[k*2+2]}})) ^ {10{digits[k*2+2]}} ^ 10'd512;
    end
  end

  assign sum_o = 17'(rows[0]) + (17'(rows[1]) << 2) + (17'(rows[2]) << 4) + (17'(rows[3]) << 6) +
                 17'($unsigned((weights_i[7:0] & 8'd170) >> 1)) + 17'(rows[4]) +
                 (17'(rows[5]) << 2) + (17'(rows[6]) << 4) + (17'(rows[7]) << 6) +
                 17'($unsigned((weights_i[15:8] & 8'd170) >> 1)) + 17'hac00;

endmodule
