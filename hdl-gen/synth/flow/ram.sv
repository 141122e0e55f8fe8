// Stands in for the RAM wrapper. A small RAM is logic. A macro is one cell of ram.lib for each pin,
// which has the pin's timing and no area.
module @RAM@ #(
  parameter int unsigned Width = 1,
  parameter int unsigned Depth = 2,
  parameter int unsigned Slice = 1
) (
  input  logic                     clk_i,
  input  logic                     a_read_i, a_write_i, b_read_i, b_write_i,
  input  logic [$clog2(Depth)-1:0] a_address_i, b_address_i,
  input  logic [Width/Slice-1:0]   a_mask_i, b_mask_i,
  input  logic [Width-1:0]         a_data_i, b_data_i,
  output logic [Width-1:0]         a_data_o, b_data_o
);

  if (Depth < @MACRO_WORDS@) begin : gen_logic
    @RAM@_logic #(.Width(Width), .Depth(Depth), .Slice(Slice)) u_words (.*);
  end else begin : gen_macro
    logic [2*(2+Width/Slice)-1:0] control;
    logic [2*$clog2(Depth)-1:0]   address;
    logic [2*Width-1:0]           write_data, read_data;

    assign control              = {a_read_i, a_write_i, a_mask_i, b_read_i, b_write_i, b_mask_i};
    assign address              = {a_address_i, b_address_i};
    assign write_data           = {a_data_i, b_data_i};
    assign {a_data_o, b_data_o} = read_data;

    for (genvar i = 0; i < $bits(control); i++) begin : gen_control
      (* keep *) ram_input u_pin (.CLK(clk_i), .D(control[i]));
    end
    for (genvar i = 0; i < $bits(address); i++) begin : gen_address
      (* keep *) ram_input u_pin (.CLK(clk_i), .D(address[i]));
    end
    for (genvar i = 0; i < 2*Width; i++) begin : gen_data
      (* keep *) ram_input u_pin (.CLK(clk_i), .D(write_data[i]));
      ram_output u_read (.CLK(clk_i), .Q(read_data[i]));
    end
  end

endmodule
