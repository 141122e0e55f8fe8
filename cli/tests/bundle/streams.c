/* Firmware that runs two streams of one model by turns. */
#include "bus.h"
#include "net_program.h"

static PECRING_BUFFER(input, NET_INPUT_BYTES);
static PECRING_BUFFER(output, NET_OUTPUT_BYTES);
static PECRING_BUFFER(left, NET_SCRATCH_BYTES);
static PECRING_BUFFER(right, NET_SCRATCH_BYTES);
/* Whether the cache holds changes to the scratch buffer at hand. */
static bool is_reset;

static uint64_t address_of(void *context, const void *buffer) {
    (void)context;
    return buffer == input ? 0x20000 : buffer == output ? 0x30000 : buffer == left ? 0x40001 : buffer == right ? 0x50000 : 0x10000;
}

static void clean(void *context, const void *start, uint32_t bytes) {
    if (start == input || is_reset) place(address_of(context, start), start, bytes);
}

int main(void) {
    const struct pecring_system system = {{read_register, write_register, NULL}, NULL, address_of, clean, NULL, NULL};
    static struct pecring_stream streams[2];
    assert(pecring_run(&system, &net_program, input, output, left) == PECRING_NO_STREAM);
    assert(pecring_step(&system, &net_program, &streams[0], input, output) == PECRING_NO_STREAM);
    for (uint32_t turn = 0; turn < 20; turn++) {
        const uint32_t own = turn % 2;
        is_reset = turn < 2 || turn == 15;
        if (is_reset) pecring_reset(&streams[own], &net_program, own ? right : left);
        ask("begin", own, is_reset);
        for (uint32_t i = 0; i < NET_INPUT_BYTES; i++) input[i] = (int8_t)ask("input", i, 0);
        assert(pecring_step(&system, &net_program, &streams[own], input, output) == PECRING_OK);
        ask("check", (uint32_t)address_of(NULL, output), 0);
    }
    return 0;
}
