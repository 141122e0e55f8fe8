/* A test firmware's way to the simulated chip: a line protocol on stdin and stdout, which bus.rs serves. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* Sends a request and gives its answer. */
static uint32_t ask(const char *request, uint32_t first, uint32_t second) {
    uint32_t answer;
    printf("%s %" PRIu32 " %" PRIu32 "\n", request, first, second);
    fflush(stdout);
    assert(scanf("%" SCNu32, &answer) == 1);
    return answer;
}

static uint32_t read_register(void *context, uint32_t offset) {
    (void)context;
    return ask("read", offset, 0);
}

static void write_register(void *context, uint32_t offset, uint32_t value) {
    (void)context;
    ask("write", offset, value);
}

/* Puts a buffer into the chip's memory. Without bytes, it is zeros. */
static void place(uint64_t address, const void *bytes, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) ask("byte", bytes ? ((const uint8_t *)bytes)[i] : 0, 0);
    ask("place", (uint32_t)address, 0);
}
