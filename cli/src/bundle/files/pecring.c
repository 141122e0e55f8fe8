#include "pecring.h"

#define FIELD(value, name) (((value) & name##_MASK) >> name##_SHIFT)

static uint32_t read_mapped(void *registers, uint32_t offset) {
    uint32_t value = ((volatile uint32_t *)registers)[offset / 4];
    PECRING_BARRIER();
    return value;
}

static void write_mapped(void *registers, uint32_t offset, uint32_t value) {
    PECRING_BARRIER();
    ((volatile uint32_t *)registers)[offset / 4] = value;
    PECRING_BARRIER();
}

struct pecring_device pecring_mapped(void *registers) {
    struct pecring_device device = {read_mapped, write_mapped, registers};
    return device;
}

static uint32_t get(const struct pecring_device *device, uint32_t offset) {
    return device->read(device->context, offset);
}

static void set(const struct pecring_device *device, uint32_t offset, uint32_t value) {
    device->write(device->context, offset, value);
}

/* Gives the hardware a buffer, and tells whether it can reach it. Address bits that a build lacks read as 0. */
static bool place(const struct pecring_device *device, uint32_t base, uint32_t base_high, uint32_t size,
                  uint64_t address, uint32_t bytes) {
    const uint32_t low = (uint32_t)address, high = (uint32_t)(address >> 32);
    set(device, base, low);
    set(device, base_high, high);
    set(device, size, bytes);
    return bytes == 0 || (bytes - 1 <= UINT32_MAX - low && (high == 0 || get(device, base_high) == high));
}

#define PLACE(NAME, address, bytes) \
    place(device, PECRING_REG_##NAME##_BASE, PECRING_REG_##NAME##_BASE_HIGH, PECRING_REG_##NAME##_SIZE, address, bytes)

int pecring_start(const struct pecring_device *device, const struct pecring_program *program,
                  const struct pecring_buffers *buffers, bool interrupt) {
    if (get(device, PECRING_REG_FINGERPRINT) != program->fingerprint) return PECRING_CAUSE_FINGERPRINT;
    if (buffers->image & (program->image_alignment - 1)) return PECRING_MISALIGNED;
    if (program->state_count > 0 && buffers->position >= program->state_positions) return PECRING_NO_STREAM;
    if (get(device, PECRING_REG_STATUS) & PECRING_STATUS_BUSY_MASK) return PECRING_BUSY;
    const uint32_t moved = program->state_count > 0 ? buffers->position * program->state_step_bytes : 0;
    if (!PLACE(PROGRAM, buffers->image, program->image_bytes) || !PLACE(INPUT, buffers->input, program->input_bytes) ||
        !PLACE(OUTPUT, buffers->output, program->output_bytes) ||
        !PLACE(SCRATCH, buffers->scratch + moved, program->scratch_bytes - moved)) {
        return PECRING_OUT_OF_REACH;
    }

    /* Otherwise an earlier job that was never polled would interrupt in this one's place. */
    set(device, PECRING_REG_CONTROL, PECRING_CONTROL_ACKNOWLEDGE_MASK);
    set(device, PECRING_REG_INTERRUPT_ENABLE, interrupt);
    set(device, PECRING_REG_CONTROL, PECRING_CONTROL_START_MASK);
    return PECRING_OK;
}

int pecring_poll(const struct pecring_device *device) {
    uint32_t status = get(device, PECRING_REG_STATUS);
    if (status & PECRING_STATUS_BUSY_MASK) {
        if (!(status & PECRING_STATUS_DONE_MASK)) return PECRING_BUSY;
        set(device, PECRING_REG_CONTROL, PECRING_CONTROL_ACKNOWLEDGE_MASK);
        /* The job may have ended meanwhile, and that interrupt would be lost. */
        status = get(device, PECRING_REG_STATUS);
        if (status & PECRING_STATUS_BUSY_MASK) return PECRING_STUCK;
    }
    set(device, PECRING_REG_CONTROL, PECRING_CONTROL_ACKNOWLEDGE_MASK);
    return (int)FIELD(status, PECRING_STATUS_CAUSE);
}

int pecring_wait(const struct pecring_device *device, uint32_t polls) {
    int result = PECRING_BUSY;
    for (; result == PECRING_BUSY && polls > 0; polls--) result = pecring_poll(device);
    return result;
}

/* Hands a buffer to the accelerator, and gives its address there. Buffers that the job writes are cleaned too,
 * as a changed line could otherwise be evicted over its results. */
static uint64_t share(const struct pecring_system *system, const void *buffer, uint32_t bytes) {
    if (system->clean) system->clean(system->context, buffer, bytes);
    return system->address ? system->address(system->context, buffer) : (uintptr_t)buffer;
}

static int run_job(const struct pecring_system *system, const struct pecring_program *program, const int8_t *input,
                   int8_t *output, int8_t *scratch, uint32_t position) {
    struct pecring_buffers buffers;
    buffers.position = position;
    buffers.image = share(system, program->image, program->image_bytes);
    buffers.input = share(system, input, PECRING_PADDED(program->input_bytes));
    buffers.output = share(system, output, PECRING_PADDED(program->output_bytes));
    buffers.scratch = share(system, scratch, PECRING_PADDED(program->scratch_bytes));
    int result = pecring_start(&system->device, program, &buffers, system->sleep != 0);
    if (result != PECRING_OK) return result;
    /* The hardware's watchdog ends a job that hangs. */
    while ((result = pecring_poll(&system->device)) == PECRING_BUSY) {
        if (system->sleep) system->sleep(system->context);
    }
    if (system->invalidate) system->invalidate(system->context, output, PECRING_PADDED(program->output_bytes));
    return result;
}

int pecring_run(const struct pecring_system *system, const struct pecring_program *program, const int8_t *input,
                int8_t *output, int8_t *scratch) {
    return program->state_count > 0 ? PECRING_NO_STREAM : run_job(system, program, input, output, scratch, 0);
}

void pecring_reset(struct pecring_stream *stream, const struct pecring_program *program, int8_t *scratch) {
    for (uint32_t index = 0; index < program->state_count; index++) {
        const struct pecring_state *state = &program->states[index];
        uint32_t next = 0;
        for (uint32_t frame = 0; frame < state->frames; frame++) {
            for (uint32_t byte = 0; byte < state->frame_bytes; byte++) {
                scratch[state->offset + frame * program->state_step_bytes + byte] = state->initial[next];
                if (++next == state->initial_bytes) next = 0;
            }
        }
    }
    stream->scratch = scratch;
    stream->position = 0;
}

void pecring_advance(struct pecring_stream *stream, const struct pecring_program *program) {
    if (++stream->position >= program->state_positions) stream->position = 0;
}

int pecring_step(const struct pecring_system *system, const struct pecring_program *program,
                 struct pecring_stream *stream, const int8_t *input, int8_t *output) {
    if (!stream->scratch) return PECRING_NO_STREAM;
    const int result = run_job(system, program, input, output, stream->scratch, stream->position);
    if (result == PECRING_OK) pecring_advance(stream, program);
    return result;
}

void pecring_abort(const struct pecring_device *device) {
    set(device, PECRING_REG_CONTROL, PECRING_CONTROL_SOFT_RESET_MASK);
}

struct pecring_blame pecring_blame(const struct pecring_device *device) {
    uint32_t status = get(device, PECRING_REG_STATUS);
    struct pecring_blame blame = {FIELD(status, PECRING_STATUS_UNIT), FIELD(status, PECRING_STATUS_CORE),
                                  get(device, PECRING_REG_RETIRED)};
    return blame;
}

uint32_t pecring_counter(const struct pecring_device *device, uint32_t counter) {
    return get(device, counter);
}

const char *pecring_explain(int result) {
    static const char *const causes[] = PECRING_CAUSE_TEXTS;
    switch (result) {
    case PECRING_OK: return "Success.";
    case PECRING_BUSY: return "A job is running; wait for it or abort it.";
    case PECRING_MISALIGNED: return "The image is not aligned; put it at a multiple of image_alignment.";
    case PECRING_STUCK: return "Memory has stopped answering; check the bus, or reset it and the accelerator.";
    case PECRING_BAD_TOKEN: return "An input holds a token that the model's table lacks; check the tokeniser.";
    case PECRING_OUT_OF_REACH:
        return "A buffer lies past the AXI address range or across a multiple of 4 GiB; move or translate it.";
    case PECRING_NO_STREAM: return "The model has state; begin a stream with its reset function, and step that.";
    default: return (unsigned)result < sizeof causes / sizeof *causes ? causes[result] : "Unknown result.";
    }
}
