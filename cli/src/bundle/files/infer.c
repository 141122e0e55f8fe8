/* Written by `pecring compile`. */
#include "{{ name }}_infer.h"

#include "pecring_host.h"
#include "pecring_tail.h"

{{ definitions }}{% if has_state %}void {{ name }}_reset(struct {{ name }}_memory *memory) {
    pecring_reset(&memory->stream, &{{ name }}_program, memory->scratch);
}

{% endif %}int {{ name }}_infer(
    const struct pecring_system *system,
    struct {{ name }}_memory *memory,
    {{ parameters }}) {
{{ before }}
    const int result = {{ job }};
    if (result != PECRING_OK) return result;

{{ after }}    return PECRING_OK;
}
