// Runs a compiled model on the accelerator, as a host would, and checks the output and the counters.
// It prints "PASS: <n> cycles" or ends in $fatal.
//
// The job runs twice. First the memory never pauses, which gives the cycles. Then every channel pauses
// at random and the buffers start at odd addresses. +stalls=0 or +stalls=1 runs only one of the two.
//
// It reads these files of hexadecimal numbers from the folder +data=<folder>, by default ".":
//   job.hex       the fingerprint, the sizes of the program, input, output and scratch buffers, the
//                 number of instructions that retire, and the size of state.hex
//   program.hex   the program's bytes
//   input.hex     the input buffer's bytes
//   state.hex     the first bytes of the scratch buffer, only for a model with state
//   expected.hex  an offset in the output buffer and the byte that belongs there, for each value
//   tour.hex      optional: further jobs, each as those files in turn and then "ffffffff 00". One in which
//                 no instruction retires must stop as illegal
//
// With a tour it also tests the registers and each way for a job to fail. It then prints a signature of
// all cycles and counters. With +signature=<that of the untouched bundle>, any change in timing is fatal.
module {{ prefix }}_tb;

  import {{ prefix }}_pkg::*;

  localparam logic [31:0] MemoryBase = 32'h8000_0000;
  localparam int unsigned PageBytes = 4096;
  // Far longer than the accelerator ever waits for this memory.
  localparam int unsigned WatchdogCycles = 10_000;
  // Cycles after a job in which the accelerator's clock may still run.
  localparam int unsigned Linger = 32;
  // The counters of a core's states lie this far apart, and those of the cores this far.
  localparam int unsigned StateStride = 4, CoreStride = 32;

  logic clk, irq;

  {{ prefix }}_tb_system #(.MemoryBase(MemoryBase)) u_system (.clk, .irq);

  task automatic check(input string name, input logic [31:0] found, input logic [31:0] wanted);
    if (found !== wanted) $fatal(1, "FAIL: %s is %h in place of %h", name, found, wanted);
  endtask

  task automatic check_register(input string name, input logic [11:0] address, input logic [31:0] wanted);
    logic [31:0] found;
    u_system.read_register(address, found);
    check(name, found, wanted);
  endtask

  ///////////////
  // The files //
  ///////////////

  string       folder;
  // The tour's file, while jobs come from it.
  int          tour = 0;
  logic        is_touring;
  logic [31:0] fingerprint, program_size, input_size, output_size, scratch_size, instructions, state_size;
  logic [31:0] input_base, output_base, scratch_base;

  function automatic int open(input string name);
    if (tour != 0) open = tour;
    else open = $fopen({folder, "/", name}, "r");
    if (open == 0) $fatal(1, "FAIL: cannot read %s/%s; name its folder with +data=", folder, name);
  endfunction

  function automatic logic read_sizes();
    int file;
    file = open("job.hex");
    read_sizes = $fscanf(file, "%h %h %h %h %h %h %h", fingerprint, program_size, input_size, output_size,
                         scratch_size, instructions, state_size) == 7;
    if (tour == 0) $fclose(file);
  endfunction

  task automatic load(input string name, input logic [31:0] base, input int unsigned size);
    int         file;
    logic [7:0] value;
    file = open(name);
    for (int unsigned i = 0; i < size; i++) begin
      if ($fscanf(file, "%h", value) != 1) $fatal(1, "FAIL: %s has fewer than %0d bytes", name, size);
      u_system.u_memory.poke(base + i, value);
    end
    if (tour == 0) $fclose(file);
  endtask

  task automatic check_output;
    int          file, count;
    logic [31:0] offset;
    logic [7:0]  expected, found;
    file = open("expected.hex");
    for (count = 0; $fscanf(file, "%h %h", offset, expected) == 2 && offset != '1; count++) begin
      found = u_system.u_memory.peek(output_base + offset);
      if (found !== expected) begin
        $fatal(1, "FAIL: output byte %0d is %h in place of %h", offset, found, expected);
      end
    end
    if (count == 0) $fatal(1, "FAIL: expected.hex has no values");
    if (tour == 0) $fclose(file);
  endtask

  ///////////
  // A job //
  ///////////

  logic [31:0] signature = '0, cycles, first_cycles;
  int unsigned first_cycle, first_read, first_written, elapsed;
  status_t     status;

  // Where the next buffer starts. The bytes before it are guards, which nothing may write.
  function automatic logic [31:0] after(input logic [31:0] base, input logic [31:0] size);
    after = base + (size / PageBytes + 2) * PageBytes - 32'(u_system.stalls) * 3;
  endfunction

  task automatic prepare(input logic stalls);
    u_system.stalls = stalls;
    input_base      = after(MemoryBase, program_size);
    output_base     = after(input_base, input_size);
    scratch_base    = after(output_base, output_size);
    u_system.u_memory.allocate(after(scratch_base, scratch_size) - MemoryBase);
    u_system.u_memory.make_writable(output_base, output_size);
    u_system.u_memory.make_writable(scratch_base, scratch_size);
    load("program.hex", MemoryBase, program_size);
    load("input.hex", input_base, input_size);
    if (state_size != 0) load("state.hex", scratch_base, state_size);
    u_system.write_register(RegProgramBase, MemoryBase);
    u_system.write_register(RegProgramSize, program_size);
    u_system.write_register(RegInputBase, input_base);
    u_system.write_register(RegInputSize, input_size);
    u_system.write_register(RegOutputBase, output_base);
    u_system.write_register(RegOutputSize, output_size);
    u_system.write_register(RegScratchBase, scratch_base);
    u_system.write_register(RegScratchSize, scratch_size);
    u_system.write_register(RegWatchdog, WatchdogCycles);
    u_system.write_register(RegInterruptEnable, 1);
  endtask

  task automatic command(input logic start, input logic soft_reset, input logic acknowledge);
    control_t control;
    control.start       = start;
    control.soft_reset  = soft_reset;
    control.acknowledge = acknowledge;
    u_system.write_register(RegControl, 32'(control));
  endtask

  task automatic start;
    {first_read, first_written} = {u_system.read_bytes, u_system.write_bytes};
    command(1'b1, 1'b0, 1'b0);
    first_cycle = u_system.written_at;
  endtask

  // Waits for the interrupt, reads the status, and acknowledges.
  task automatic finish;
    logic [31:0] word;
    // The watchdog should end a job that hangs, but it is under test too.
    while (!irq) begin
      @(negedge clk);
      if (is_touring && u_system.cycles - first_cycle > 5 * WatchdogCycles) $fatal(1, "FAIL: the job hangs");
    end
    elapsed = u_system.cycles - first_cycle;
    u_system.read_register(RegStatus, word);
    status    = word[$bits(status)-1:0];
    signature = signature * 31 + word;
    check("done at the interrupt", 32'(status.done), 1);
    check("busy at the interrupt", 32'(status.busy), 32'(u_system.silent));
    command(1'b0, 1'b0, 1'b1);
    check("the acknowledged interrupt", 32'(irq), 0);
  endtask

  task automatic sign(input logic [11:0] counter, output logic [31:0] value);
    u_system.read_register(counter, value);
    signature = signature * 31 + value;
  endtask

  task automatic check_counters;
    logic [31:0] count, total;
    check_register("the count of instructions", RegRetired, instructions);
    check_register("the count of bytes read", RegReadBytes, u_system.read_bytes - first_read);
    check_register("the count of bytes written", RegWriteBytes, u_system.write_bytes - first_written);
    sign(RegCycles, cycles);
    check("the count of cycles", cycles, elapsed);
    for (logic [11:0] counter = RegReadBytes; counter <= RegSharedWrites; counter += 4) sign(counter, count);
    for (int core = 0; core < Cores; core++) begin
      total = 0;
      for (int state = 0; state < CoreStride - StateStride; state += StateStride) begin
        sign(RegCore0Busy + 12'(core * CoreStride + state), count);
        total += count;
      end
      check("whether a core's states fit in the job's cycles", 32'(total < cycles), 1);
    end
  endtask

  // The buffers' eight registers take turns at a write that the running job must ignore.
  logic [2:0] locked = '0;

  task automatic run_job(input logic stalls);
    logic [31:0] kept;
    prepare(stalls);
    locked++;
    u_system.read_register(RegProgramBase + 4 * locked, kept);
    start();
    u_system.write_register(RegProgramBase + 4 * locked, ~kept);
    finish();
    check_register("a register that was written during a job", RegProgramBase + 4 * locked, kept);
    if (status.cause != CauseNone) begin
      $fatal(1, "FAIL: the job stopped with status %h: cause %0d, unit %0d, core %0d", status,
             status.cause, status.unit, status.core);
    end
    check_output();
    check_counters();
  endtask

  //////////////
  // The tour //
  //////////////

  // Writes the whole register, then inverts its even bytes, and then its odd ones.
  task automatic check_writable(input logic [11:0] address, input int unsigned bits);
    logic [31:0] value;
    value = 32'h5a3c_96e1;
    for (int i = 0; i < 3; i++) begin
      u_system.host_wstrb = {2{i != 1, i != 2}};
      u_system.write_register(address, ~value);
      value ^= i == 0 ? '1 : 32'hff00_ff00 >> 8 * (2 - i);
      check_register("a register that was written", address, value << 32 - bits >> 32 - bits);
    end
    u_system.host_wstrb = '1;
  endtask

  task automatic check_registers;
    u_system.reset();
    check_register("the status after a reset", RegStatus, 0);
    check_register("interrupt_enable after a reset", RegInterruptEnable, 0);
    check_register("the count of cycles after a reset", RegCycles, 0);
    for (logic [11:0] counter = RegReadBytes; counter <= RegSharedWrites; counter += 4) begin
      check_register("a counter after a reset", counter, 0);
    end
    check_writable(RegWatchdog, WatchdogBits);
    check_writable(RegInterruptEnable, 1);
    for (logic [11:0] base = RegProgramBase; base <= RegScratchBase; base += 8) begin
      check_register("a base after a reset", base, 0);
      check_register("a size after a reset", base + 4, 0);
      check_writable(base, 32);
      check_writable(base + 4, BufferSizeBits);
    end
    check_register("an address without a register", '1 << 2, 0);
  endtask

  task automatic expect_stop(input string name, input logic [31:0] cause);
    finish();
    check({"the cause after ", name}, 32'(status.cause), cause);
  endtask

  // A job in which one register is wrong.
  task automatic spoil(input string name, input logic [11:0] register, input logic [31:0] value,
                       input logic [31:0] cause);
    prepare(1'b1);
    u_system.write_register(register, value);
    start();
    expect_stop(name, cause);
  endtask

  task automatic check_failures;
    spoil("a misaligned program", RegProgramBase, MemoryBase + 1, 32'(CauseAddress));
    spoil("a short program", RegProgramSize, program_size / 2, 32'(CauseAddress));
    spoil("a short input", RegInputSize, input_size - 1, 32'(CauseAddress));
    spoil("a short output", RegOutputSize, 1, 32'(CauseAddress));
    spoil("an input outside memory", RegInputBase, PageBytes, 32'(CauseReadError));

    prepare(1'b0);
    u_system.refuses_writes = 1'b1;
    start();
    expect_stop("a refused write", 32'(CauseWriteError));
    u_system.refuses_writes = 1'b0;

    prepare(1'b1);
    start();
    repeat (cycles / 4) @(negedge clk);
    command(1'b0, 1'b1, 1'b0);
    expect_stop("a soft reset", 32'(CauseAborted));

    // The first instruction holds the fingerprint.
    prepare(1'b0);
    u_system.u_memory.poke(MemoryBase + 3, ~u_system.u_memory.peek(MemoryBase + 3));
    start();
    expect_stop("another build's program", 32'(CauseFingerprint));

    prepare(1'b0);
    u_system.write_register(RegWatchdog, 100);
    u_system.silent = 1'b1;
    start();
    expect_stop("a silent memory", 32'(CauseWatchdog));
    u_system.silent = 1'b0;
    expect_stop("that memory's return", 32'(CauseWatchdog));
  endtask

  // A job with the interrupt masked and no watchdog, which a second start does not disturb.
  task automatic check_polling;
    prepare(1'b0);
    u_system.write_register(RegInterruptEnable, 0);
    u_system.write_register(RegWatchdog, 0);
    start();
    command(1'b1, 1'b0, 1'b0);
    check("idle_o during a job", 32'(u_system.idle), 0);
    repeat (first_cycles + Linger) @(negedge clk);
    check("the masked interrupt", 32'(irq), 0);
    check("idle_o after a job", 32'(u_system.idle), 1);
    check_register("the count of instructions after a second start", RegRetired, instructions);
    u_system.write_register(RegInterruptEnable, 1);
    expect_stop("a job that was polled", 32'(CauseNone));
    check_output();
  endtask

  task automatic run_illegal;
    logic [31:0] offset, value;
    prepare(1'b0);
    start();
    expect_stop("an illegal instruction", 32'(CauseInstruction));
    if ($fscanf(tour, "%h %h", offset, value) != 2) $fatal(1, "FAIL: tour.hex ends within a job");
  endtask

  task automatic run_tour(input int file);
    logic [31:0] wanted;
    check_registers();
    check_failures();
    check_polling();
    tour = file;
    for (int job = 1; read_sizes(); job++) begin
      $display("Job %0d of the tour", job);
      if (instructions != 0) run_job(job % 3 != 0);
      else run_illegal();
    end
    $display("Signature: %h", signature);
    if ($value$plusargs("signature=%h", wanted)) check("the signature", signature, wanted);
  endtask

  int          only, tour_file;
  logic [31:0] word;

  initial begin
    if (!$value$plusargs("data=%s", folder)) folder = ".";
    tour_file  = $fopen({folder, "/tour.hex"}, "r");
    is_touring = tour_file != 0;
    if (!read_sizes()) $fatal(1, "FAIL: job.hex has fewer than seven numbers");
    u_system.reset();
    u_system.read_register(RegFingerprint, word);
    if (word != fingerprint) begin
      $fatal(1, "FAIL: the program is for build %h and this is %h; recompile it", fingerprint, word);
    end
    if ($value$plusargs("stalls=%d", only)) begin
      run_job(only != 0);
      first_cycles = cycles;
    end else begin
      run_job(1'b0);
      first_cycles = cycles;
      run_job(1'b1);
    end
    if (is_touring) run_tour(tour_file);
    $display("PASS: %0d cycles", first_cycles);
    $finish;
  end

endmodule
