/* Firmware that uses the driver. */
#include <string.h>

#include "bus.h"
#include "net_program.h"

static const struct pecring_device device = {read_register, write_register, NULL};
static const struct pecring_buffers buffers = {0x10000, 0x20001, 0x30002, 0x40003, 0};

static void print_tensor(const struct pecring_tensor *tensor) {
    printf("tensor %" PRIu32 " %" PRIu32 " %" PRIu32 " %d %.9g ", tensor->rows, tensor->columns, tensor->channels,
           tensor->zero_point, (double)tensor->scale);
    for (const char *c = tensor->name; *c; c++) printf("%02x", (unsigned char)*c);
    ask("", 0, 0);
}

static void refusals(void) {
    struct pecring_program other = net_program;
    struct pecring_buffers moved = buffers;
    other.fingerprint ^= 1;
    assert(pecring_start(&device, &other, &buffers, false) == PECRING_CAUSE_FINGERPRINT);
    moved.image += 1;
    assert(pecring_start(&device, &net_program, &moved, false) == PECRING_MISALIGNED);
    uint64_t *const addresses[] = {&moved.image, &moved.input, &moved.output};
    for (uint32_t i = 0; i < 3; i++) {
        moved = buffers;
        *addresses[i] += UINT64_C(1) << 32;
        assert(pecring_start(&device, &net_program, &moved, false) == PECRING_OUT_OF_REACH);
    }
    other = net_program;
    other.scratch_bytes = 2;
    moved = buffers;
    moved.scratch = UINT32_MAX;
    assert(pecring_start(&device, &other, &moved, false) == PECRING_OUT_OF_REACH);
    assert(strstr(pecring_explain(PECRING_OUT_OF_REACH), "4 GiB"));

    other = net_program;
    other.input_bytes = 1;
    assert(pecring_start(&device, &other, &buffers, false) == PECRING_OK);
    assert(pecring_wait(&device, 100000) == PECRING_CAUSE_ADDRESS);
    assert(pecring_blame(&device).unit != PECRING_UNIT_FETCH);
    assert(strstr(pecring_explain(PECRING_CAUSE_ADDRESS), "size registers"));
    assert(strstr(pecring_explain(99), "Unknown") && strstr(pecring_explain(-99), "Unknown"));

    assert(pecring_start(&device, &net_program, &buffers, false) == PECRING_OK);
    assert(pecring_start(&device, &net_program, &buffers, false) == PECRING_BUSY);
    assert(pecring_wait(&device, 2) == PECRING_BUSY);
    pecring_abort(&device);
    assert(pecring_wait(&device, 100000) == PECRING_CAUSE_ABORTED);
}

static void silent_memory(void) {
    write_register(NULL, PECRING_REG_WATCHDOG, 1000);
    ask("silent", true, 0);
    assert(pecring_start(&device, &net_program, &buffers, true) == PECRING_OK);
    assert(pecring_wait(&device, 100000) == PECRING_STUCK);
    assert(!ask("interrupt", 0, 0) && pecring_poll(&device) == PECRING_BUSY);
    ask("silent", false, 0);
    assert(pecring_wait(&device, 100000) == PECRING_CAUSE_WATCHDOG);
}

static void inference(bool interrupt) {
    const uint32_t output = (uint32_t)buffers.output + (interrupt ? 0x1000 : 0);
    const struct pecring_buffers own = {buffers.image, buffers.input, output, buffers.scratch, 0};
    place(output, NULL, NET_OUTPUT_BYTES);
    assert(pecring_start(&device, &net_program, &own, interrupt) == PECRING_OK);
    while (interrupt && !ask("interrupt", 0, 0)) {}
    assert(pecring_wait(&device, interrupt ? 1 : 100000) == PECRING_OK);
    assert(!ask("interrupt", 0, 0));
    assert(pecring_counter(&device, PECRING_REG_WRITE_BYTES) >= net_program.outputs[0].bytes);
    assert(pecring_counter(&device, PECRING_REG_CORE_BUSY(0)) < pecring_counter(&device, PECRING_REG_CYCLES));
    ask("check", output, net_program.outputs[0].offset);
}

static PECRING_BUFFER(own_input, NET_INPUT_BYTES);
static PECRING_BUFFER(own_output, NET_OUTPUT_BYTES);
static PECRING_BUFFER(own_scratch, NET_SCRATCH_BYTES);

static uint64_t address_of(void *context, const void *buffer) {
    (void)context;
    return buffer == own_input ? 0x120000 : buffer == own_output ? 0x130000 : buffer == own_scratch ? 0x140000 : 0x110000;
}

static void clean(void *context, const void *start, uint32_t bytes) {
    place(address_of(context, start), start, bytes);
}

static void invalidate(void *context, void *start, uint32_t bytes) {
    (void)bytes;
    ask("check", (uint32_t)address_of(context, start), net_program.outputs[0].offset);
}

static void sleep_until_interrupt(void *context) {
    (void)context;
    while (!ask("interrupt", 0, 0)) {}
}

static void inference_through_hooks(const uint8_t *input) {
    const struct pecring_system system = {device, NULL, address_of, clean, invalidate, sleep_until_interrupt};
    memcpy(own_input, input, NET_INPUT_BYTES);
    assert(pecring_run(&system, &net_program, own_input, own_output, own_scratch) == PECRING_OK);
    assert(!ask("interrupt", 0, 0));
}

int main(void) {
    uint32_t plain_memory[0x400] = {0};
    const struct pecring_device mapped = pecring_mapped(plain_memory);
    pecring_abort(&mapped);
    assert(plain_memory[PECRING_REG_CONTROL / 4] == PECRING_CONTROL_SOFT_RESET_MASK);
    assert(pecring_counter(&mapped, PECRING_REG_CONTROL) == PECRING_CONTROL_SOFT_RESET_MASK);

    static struct {
        char before;
        PECRING_BUFFER(empty, 0);
        PECRING_BUFFER(odd, PECRING_CACHE_LINE + 1);
    } padded;
    assert((uintptr_t)padded.empty % PECRING_CACHE_LINE == 0 && sizeof padded.empty == PECRING_CACHE_LINE);
    assert((uintptr_t)padded.odd % PECRING_CACHE_LINE == 0 && sizeof padded.odd == 2 * PECRING_CACHE_LINE);

    uint8_t input[NET_INPUT_BYTES] = {0};
    const struct pecring_tensor *tensor = &net_program.inputs[0];
    for (uint32_t i = 0; i < tensor->bytes; i++) input[tensor->offset + i] = (uint8_t)ask("input", i, 0);
    assert(!strcmp(net_program.host_ops, "SOFTMAX"));
    print_tensor(tensor);
    print_tensor(&net_program.outputs[0]);
    assert((uintptr_t)net_program.image % net_program.image_alignment == 0);
    place(buffers.image, net_program.image, net_program.image_bytes);
    place(buffers.input, input, sizeof input);
    place(buffers.scratch, NULL, NET_SCRATCH_BYTES);
    inference(false);
    refusals();
    silent_memory();
    inference(true);
    inference_through_hooks(input);
    return 0;
}
