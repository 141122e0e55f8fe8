/* Calls net_infer on samples from stdin. In place of the accelerator, it copies the input buffer to stdout and
 * fills the output buffer from stdin. Its cache is a second copy of memory, which only the hooks keep in step. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "net_infer.h"
/* Defines RESET, FOR_INPUTS, FOR_OUTPUTS, ARGUMENTS and the arrays that they name. */
#include "arrays.h"

#define BUS_BASE 0x40000000u

static struct net_memory cached, memory;
static uint32_t registers[0x400];

static uint8_t *in_memory(const void *start) {
    return (uint8_t *)&memory + ((const uint8_t *)start - (const uint8_t *)&cached);
}

static uint64_t address(void *context, const void *buffer) {
    assert(context == registers);
    return buffer == net_program.image ? 0 : BUS_BASE + (uint64_t)(in_memory(buffer) - (uint8_t *)&memory);
}

static void clean(void *context, const void *start, uint32_t bytes) {
    assert(context == registers);
    if (start != net_program.image) memcpy(in_memory(start), start, bytes);
}

static void invalidate(void *context, void *start, uint32_t bytes) {
    assert(context == registers && start == cached.output && bytes == sizeof cached.output);
    assert((uintptr_t)start % PECRING_CACHE_LINE == 0 && bytes % PECRING_CACHE_LINE == 0);
    memcpy(start, in_memory(start), bytes);
}

static uint8_t *on_bus(uint32_t base_register) {
    return (uint8_t *)&memory + (registers[base_register / 4] - BUS_BASE);
}

static void finish_job(void *context) {
    assert(context == registers && registers[PECRING_REG_INTERRUPT_ENABLE / 4]);
    fwrite(on_bus(PECRING_REG_INPUT_BASE), NET_INPUT_BYTES, 1, stdout);
    assert(fread(on_bus(PECRING_REG_OUTPUT_BASE), NET_OUTPUT_BYTES, 1, stdin) == 1);
    registers[PECRING_REG_STATUS / 4] = PECRING_STATUS_DONE_MASK;
}

static uint32_t read_register(void *context, uint32_t offset) {
    return ((uint32_t *)context)[offset / 4];
}

static void write_register(void *context, uint32_t offset, uint32_t value) {
    ((uint32_t *)context)[offset / 4] = value;
    if (offset == PECRING_REG_CONTROL && (value & PECRING_CONTROL_START_MASK)) {
        registers[PECRING_REG_STATUS / 4] = PECRING_STATUS_BUSY_MASK;
    }
}

#define READ(array) if (fread(array, sizeof array, 1, stdin) != 1) return 0;
#define WRITE(array) fwrite(array, sizeof array, 1, stdout);

int main(void) {
    const struct pecring_system system = {
        {read_register, write_register, registers}, registers, address, clean, invalidate, finish_job};
    RESET
    assert(net_infer(&system, &cached, ARGUMENTS) == PECRING_CAUSE_FINGERPRINT);
    registers[PECRING_REG_FINGERPRINT / 4] = net_program.fingerprint;
    for (;;) {
        FOR_INPUTS(READ)
        const int result = net_infer(&system, &cached, ARGUMENTS);
        if (result != PECRING_OK) return fputs(pecring_explain(result), stderr), 1;
        FOR_OUTPUTS(WRITE)
    }
}
