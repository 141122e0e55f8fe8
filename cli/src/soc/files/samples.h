/* The samples, and what the golden model and the host's steps make of them. Written by `pecring soc`. */
#include "model_infer.h"

#define SAMPLES {{ samples }}u
/* The start-up code skips such a variable. */
#define NOT_CLEARED __attribute__((section(".noinit")))

{% for input in inputs %}
static const {{ input.element }} input_{{ loop.index0 }}[] = {
{{ input.rows }}};

{% endfor %}
{% for output in outputs %}
static {{ output.element }} output_{{ loop.index0 }}[SAMPLES * MODEL_OUTPUT_{{ loop.index0 }}_VALUES] NOT_CLEARED;
static const {{ output.element }} expected_{{ loop.index0 }}[] = {
{{ output.rows }}};

{% endfor %}
static const void *const outputs[] = { {% for _ in outputs %}output_{{ loop.index0 }}, {% endfor %}};

static void begin(struct model_memory *memory) {
    {{ "model_reset(memory);" if has_state else "(void)memory;" }}
}

static int infer(const struct pecring_system *system, struct model_memory *memory, uint32_t sample) {
    return model_infer(system, memory
{%- for _ in inputs %},
                       input_{{ loop.index0 }} + sample * MODEL_INPUT_{{ loop.index0 }}_VALUES
{%- endfor %}
{%- for _ in outputs %},
                       output_{{ loop.index0 }} + sample * MODEL_OUTPUT_{{ loop.index0 }}_VALUES
{%- endfor %});
}

/* The last bits of an exponential or a logarithm depend on who computes it. */
static inline bool is_near(float found, float expected, float error) {
    const float room = error * (1.0f + (expected < 0.0f ? -expected : expected));
    return found == expected || (found - expected <= room && expected - found <= room);
}

static bool is_expected(uint32_t sample) {
{% for output in outputs %}
{% set n = loop.index0 %}
    for (uint32_t i = sample * MODEL_OUTPUT_{{ n }}_VALUES; i < (sample + 1) * MODEL_OUTPUT_{{ n }}_VALUES; i++) {
{% if output.error %}
        if (!is_near(output_{{ n }}[i], expected_{{ n }}[i], {{ output.error }})) return false;
{% else %}
        if (output_{{ n }}[i] != expected_{{ n }}[i]) return false;
{% endif %}
    }
{% endfor %}
    return true;
}
