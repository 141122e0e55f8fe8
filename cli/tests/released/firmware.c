#include "kws_program.h"

static int8_t input[KWS_INPUT_BYTES], output[KWS_OUTPUT_BYTES];
static int8_t scratch[KWS_SCRATCH_BYTES + 1]; /* The size may be 0. */

int infer(void) {
    struct pecring_device npu = pecring_mapped((void *)0x40000000);
    struct pecring_buffers buffers = {(uintptr_t)kws_program.image, (uintptr_t)input,
                                      (uintptr_t)output, (uintptr_t)scratch};
    int result = pecring_start(&npu, &kws_program, &buffers, false);
    return result == PECRING_OK ? pecring_wait(&npu, 1000000) : result;
}
