/* Written by `pecring compile`. */
#include "{{ name }}_infer.h"

#include "pecring_host.h"
#include "pecring_tail.h"

{{ definitions }}int {{ name }}_infer(
    const struct pecring_system *system,
    struct {{ name }}_memory *memory,
    {{ parameters }}) {
{{ before }}
    const int result = pecring_run(system, &{{ name }}_program, memory->input, memory->output, memory->scratch);
    if (result != PECRING_OK) return result;

{{ after }}    return PECRING_OK;
}
