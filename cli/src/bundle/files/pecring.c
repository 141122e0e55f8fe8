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

static bool is_in_reach(uint64_t address, uint32_t bytes) {
    const uint64_t end = (uint64_t)1 << 32;
    return bytes == 0 || address <= end - bytes;
}

int pecring_start(const struct pecring_device *device, const struct pecring_program *program,
                  const struct pecring_buffers *buffers, bool interrupt) {
    if (get(device, PECRING_REG_FINGERPRINT) != program->fingerprint) return PECRING_CAUSE_FINGERPRINT;
    if (buffers->image & (program->image_alignment - 1)) return PECRING_MISALIGNED;
    if (!is_in_reach(buffers->image, program->image_bytes) || !is_in_reach(buffers->input, program->input_bytes) ||
        !is_in_reach(buffers->output, program->output_bytes) || !is_in_reach(buffers->scratch, program->scratch_bytes)) {
        return PECRING_OUT_OF_REACH;
    }
    if (get(device, PECRING_REG_STATUS) & PECRING_STATUS_BUSY_MASK) return PECRING_BUSY;

    /* Otherwise an earlier job that was never polled would interrupt in this one's place. */
    set(device, PECRING_REG_CONTROL, PECRING_CONTROL_ACKNOWLEDGE_MASK);
    set(device, PECRING_REG_PROGRAM_BASE, (uint32_t)buffers->image);
    set(device, PECRING_REG_PROGRAM_SIZE, program->image_bytes);
    set(device, PECRING_REG_INPUT_BASE, (uint32_t)buffers->input);
    set(device, PECRING_REG_INPUT_SIZE, program->input_bytes);
    set(device, PECRING_REG_OUTPUT_BASE, (uint32_t)buffers->output);
    set(device, PECRING_REG_OUTPUT_SIZE, program->output_bytes);
    set(device, PECRING_REG_SCRATCH_BASE, (uint32_t)buffers->scratch);
    set(device, PECRING_REG_SCRATCH_SIZE, program->scratch_bytes);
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

int pecring_run(const struct pecring_system *system, const struct pecring_program *program, const int8_t *input,
                int8_t *output, int8_t *scratch) {
    struct pecring_buffers buffers;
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
    case PECRING_OUT_OF_REACH: return "A buffer lies past 4 GiB; move it lower, or translate its address.";
    default: return (unsigned)result < sizeof causes / sizeof *causes ? causes[result] : "Unknown result.";
    }
}
