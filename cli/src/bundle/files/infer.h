/* A model's inference in one call. Written by `pecring compile`. */
#ifndef {{ upper }}_INFER_H
#define {{ upper }}_INFER_H

#include "{{ name }}_program.h"

#ifdef __cplusplus
extern "C" {
#endif

{{ counts }}
/* All that an inference writes. Put it where the accelerator can reach it; {% if has_state %}it holds the
 * state of one stream.{% else %}it needs no initial contents.{% endif %} */
struct {{ name }}_memory {
    PECRING_BUFFER(input, {{ upper }}_INPUT_BYTES);
    PECRING_BUFFER(output, {{ upper }}_OUTPUT_BYTES);
    PECRING_BUFFER(scratch, {{ upper }}_SCRATCH_BYTES);
{% if has_state %}    struct pecring_stream stream;
{% endif %}{{ members }}};
{% if has_state %}
/* Begins a stream. Call it before the first inference, and to forget all earlier ones. */
void {{ name }}_reset(struct {{ name }}_memory *memory);
{% endif %}
/* Takes the model's own inputs and gives its own outputs, each with its last axis fastest. The result is
 * pecring_run's or PECRING_BAD_TOKEN, and the outputs are written only if that is PECRING_OK. */
int {{ name }}_infer(
    const struct pecring_system *system,
    struct {{ name }}_memory *memory,
    {{ parameters }});

#ifdef __cplusplus
}
#endif

#endif
