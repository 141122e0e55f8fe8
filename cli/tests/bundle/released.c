/* Runs the firmware example of version 0.1.0, unchanged, with its registers on the simulated chip. */
#include "bus.h"
#include "kws_program.h"

static struct pecring_device served(void *registers) {
    assert(registers == (void *)0x40000000);
    return (struct pecring_device){read_register, write_register, NULL};
}

#define pecring_mapped served
#include "../released/firmware.c"

int main(void) {
    for (uint32_t i = 0; i < sizeof input; i++) input[i] = (int8_t)ask("input", i, 0);
    place((uintptr_t)kws_program.image, kws_program.image, kws_program.image_bytes);
    place((uintptr_t)input, input, sizeof input);
    place((uintptr_t)output, output, sizeof output);
    place((uintptr_t)scratch, scratch, sizeof scratch);
    assert(infer() == PECRING_OK);
    ask("check", (uint32_t)(uintptr_t)output, 0);
    return 0;
}
