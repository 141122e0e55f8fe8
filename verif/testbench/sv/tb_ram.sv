// Holds one shape of a RAM wrapper to the rules that the accelerator relies on. It ends in $fatal with
// the first rule that is broken. Inputs change at the falling edge, and read data is checked just before
// the next rising one, so a macro's model may have delays.
module {{ prefix }}_tb_ram #(
  parameter bit          TwoPorts = 1'b0,
  parameter int unsigned Width    = 8,
  parameter int unsigned Depth    = 64,
  parameter int unsigned Slice    = 8
) (
  output logic done_o
);
  timeunit 1ns / 1ps;

  localparam int unsigned Slices = Width / Slice;
  localparam logic [Slices-1:0] Whole = '1;

  logic                     clk = 1'b0, read = 1'b0, write = 1'b0, idle_write = 1'b0;
  logic [$clog2(Depth)-1:0] read_address = '0, write_address = '0;
  logic [Slices-1:0]        write_mask = '0;
  logic [Width-1:0]         write_data = '0, read_data;

{% for name, two_ports in kinds %}
  if (TwoPorts == {{ "1'b1" if two_ports else "1'b0" }}) begin : gen_{{ name }}
    {{ prefix }}_{{ name }} #(
      .Width(Width),
      .Depth(Depth),
      .Slice(Slice)
    ) u_ram (
      .clk_i          (clk),
{% if has_ram_pins %}
      .ram_pins_i     ({{ prefix }}_pkg::RamPins'(0)),
{% endif %}
{% if two_ports %}
      .write_i        (write),
      .write_address_i(write_address),
      .read_i         (read),
      .read_address_i (read_address),
{% else %}
      .select_i       (read || write),
      .write_i        (write || (!read && idle_write)),
      .address_i      (read ? read_address : write_address),
{% endif %}
      .write_mask_i   (write_mask),
      .write_data_i   (write_data),
      .read_data_o    (read_data)
    );
  end

{% endfor %}
  string            rule;
  integer           seed = 1;
  logic [Width-1:0] words[Depth];
  // What read_data must be, in the bits that are `known`.
  logic [Width-1:0] expected, known = '0;

  function automatic logic [Width-1:0] noise();
    noise = '0;
    for (int i = 0; i < Width; i += 32) noise = Width'({noise, 32'($random(seed))});
  endfunction

  function automatic int unsigned any_word();
    any_word = $unsigned($random(seed)) % Depth;
  endfunction

  // One cycle. Inputs that mean nothing in it carry noise.
  task automatic step(input logic reads, input int unsigned from, input logic writes, input int unsigned to,
                      input logic [Slices-1:0] mask);
    {read, write, idle_write} = {reads, writes, 1'($random(seed))};
    read_address  = $bits(read_address)'(from);
    write_address = $bits(write_address)'(to);
    write_mask    = mask;
    write_data    = noise();
    #49;
    if ((read_data & known) !== (expected & known)) begin
      $fatal(1, "FAIL: Width %0d, Depth %0d, Slice %0d breaks the rule that %s: it gave %h in place of %h",
             Width, Depth, Slice, rule, read_data, expected);
    end
    #1 clk = 1'b1;
    if (reads) {expected, known} = {words[from], {Width{1'b1}}};
    for (int i = 0; i < Slices; i++) begin
      if (writes && mask[i]) begin
        words[to] = words[to] & ~slice(i) | write_data & slice(i);
        if (reads && from == to) known &= ~slice(i);
      end
    end
    #50 clk = 1'b0;
  endtask

  function automatic logic [Width-1:0] slice(input int index);
    slice = Width'({Slice{1'b1}}) << index * Slice;
  endfunction

  task automatic put(input int unsigned to, input logic [Slices-1:0] mask);
    step(1'b0, any_word(), 1'b1, to, mask);
  endtask

  task automatic get(input int unsigned from);
    step(1'b1, from, 1'b0, from, Whole);
  endtask

  task automatic rest(input int unsigned at);
    step(1'b0, at, 1'b0, at, Whole);
  endtask

  // Starts on a rule. Only reads from here on are checked, so a fault is blamed on the right one.
  task automatic begin_rule(input string text);
    rule  = text;
    known = '0;
  endtask

  task automatic check_one_port;
    begin_rule("read data comes exactly one cycle after the read");
    put(0, Whole);
    put(1, Whole);
    for (int i = 0; i < 8; i++) get(i % 2);

    begin_rule("each address has a word of its own");
    for (int i = 0; i < Depth; i++) put(i, Whole);
    for (int i = 0; i <= Depth; i++) get(i % Depth);

    for (int i = 0; i < 4 * (Slices + 1); i++) begin
      begin_rule("a write changes exactly the slices in its mask");
      put(i % 4 * (Depth - 1) / 3, Slices'(1) << i / 4);
      repeat (3) get(i % 4 * (Depth - 1) / 3);
    end

    for (int i = 0; i < 16; i++) begin
      begin_rule("nothing is written in a cycle without a write");
      repeat (4) rest(i % Depth);
      repeat (3) get(i % Depth);
    end

    begin_rule("read data holds through cycles without an access");
    repeat (16) begin
      get(any_word());
      repeat (4) rest(any_word());
    end

    begin_rule("read data holds through writes");
    for (int i = 0; i < 16; i++) begin
      get(i % Depth);
      put(any_word(), Whole);
      put(i % Depth, Whole);
      rest(0);
    end
  endtask

  task automatic check_two_ports;
    begin_rule("a read and a write of different words can share a cycle");
    for (int i = 0; i < 64; i++) step(1'b1, i % Depth, 1'b1, (i + 1) % Depth, Whole);

    begin_rule("a write of the word that is being read lands, and spoils only its own slices of the read");
    for (int i = 0; i < 64; i++) begin
      step(1'b1, i % Depth, 1'b1, i % Depth, Slices'(noise()));
      get(i % Depth);
    end
  endtask

  task automatic check_any_order;
    logic reads, writes;
    begin_rule("accesses may come in any order, one every cycle");
    repeat (1000) begin
      {reads, writes} = 2'($random(seed));
      // Few words, so that accesses meet.
      step(reads, any_word() % 4 * (Depth - 1) / 3, writes && (TwoPorts || !reads),
           any_word() % 4 * (Depth - 1) / 3, Slices'(noise()));
    end
  endtask

  initial begin
    done_o = 1'b0;
    repeat (4) rest(0);
    check_one_port();
    if (TwoPorts) check_two_ports();
    check_any_order();
    done_o = 1'b1;
  end

endmodule
