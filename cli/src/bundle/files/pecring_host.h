/* The arithmetic of the host's steps, for the files that `pecring compile` writes. It needs no library, and
 * gives what `pecring run` gives unless it is compiled with -ffast-math. */
#ifndef PECRING_HOST_H
#define PECRING_HOST_H

#include <stdbool.h>
#include <stdint.h>

/* A product that is rounded by itself, where a compiler might fuse it with an addition. */
static inline float pecring_product(float a, float b) {
    volatile float product = a * b;
    return product;
}

/* The 16-bit value at `index` of a buffer, which holds its low byte first. */
static inline int32_t pecring_load16(const int8_t *bytes, uint32_t index) {
    return 256 * bytes[2 * index + 1] + (uint8_t)bytes[2 * index];
}

static inline void pecring_store16(int8_t *bytes, uint32_t index, int32_t value) {
    ((uint8_t *)bytes)[2 * index] = (uint8_t)value;
    ((uint8_t *)bytes)[2 * index + 1] = (uint8_t)((uint32_t)value >> 8);
}

/* The value nearest to `steps` + `zero_point`, of a type whose largest is `most`. A tie goes to the even step, or
 * else away from zero. */
static inline int32_t pecring_quantize(float steps, int32_t zero_point, bool ties_to_even, int32_t most) {
    const float size = steps < 0.0f ? -steps : steps;
    int32_t whole = size < 65536.0f ? (int32_t)size : 65536;
    const float rest = size - (float)whole;
    if (rest > 0.5f || (rest == 0.5f && (!ties_to_even || whole % 2 == 1))) whole++;
    whole = (steps < 0.0f ? -whole : whole) + zero_point;
    return whole < -most - 1 ? -most - 1 : whole > most ? most : whole;
}

/* A position among `size`. One that lies outside takes the nearest. */
static inline uint32_t pecring_position(int64_t at, uint32_t size) {
    return at < 0 ? 0u : at >= size ? size - 1u : (uint32_t)at;
}

/* The position of the first largest value, or of the last. */
#define PECRING_ARGMAX(name, type)                                              \
    static inline int32_t name(const type *row, uint32_t length, bool last) {   \
        uint32_t best = 0;                                                      \
        for (uint32_t i = 1; i < length; i++) {                                 \
            if (last ? row[i] >= row[best] : row[i] > row[best]) best = i;      \
        }                                                                       \
        return (int32_t)best;                                                   \
    }
PECRING_ARGMAX(pecring_argmax_integer, int32_t)
PECRING_ARGMAX(pecring_argmax_float, float)

/* Softmax in floating point. */

#define PECRING_LN2 0.6931471805599453

static inline double pecring_exp(double x) {
    const int32_t doublings = x < -800.0 ? -1200 : x < 800.0 ? (int32_t)(x / PECRING_LN2) : 1200;
    const double rest = x < -800.0 || x >= 800.0 ? 0.0 : x - doublings * PECRING_LN2;
    double sum = 1.0, factor = doublings < 0 ? 0.5 : 2.0;
    for (int32_t term = 16; term > 0; term--) sum = 1.0 + sum * rest / term;
    for (int32_t left = doublings < 0 ? -doublings : doublings; left > 0; left /= 2, factor *= factor) {
        if (left % 2 == 1) sum *= factor;
    }
    return sum;
}

static inline double pecring_log(double x) {
    if (!(x > 0.0)) return (x == 0.0 ? -1.0 : 0.0) / 0.0;
    if (x > 1e308) return x;
    int32_t doublings = 0;
    for (; x > 1.5; x *= 0.5) doublings++;
    for (; x < 0.75; x *= 2.0) doublings--;
    const double z = (x - 1.0) / (x + 1.0);
    double sum = 0.0;
    for (int32_t term = 23; term > 0; term -= 2) sum = 1.0 / term + sum * z * z;
    return 2.0 * z * sum + doublings * PECRING_LN2;
}

static inline void pecring_softmax_float(float *row, uint32_t length, float beta, bool logarithm) {
    const float largest = row[pecring_argmax_float(row, length, false)];
    double sum = 0.0;
    for (uint32_t i = 0; i < length; i++) {
        row[i] = (row[i] - largest) * beta;
        sum += pecring_exp((double)row[i]);
    }
    const double log_sum = logarithm ? pecring_log(sum) : 0.0;
    for (uint32_t i = 0; i < length; i++) {
        row[i] = (float)(logarithm ? (double)row[i] - log_sum : pecring_exp((double)row[i]) / sum);
    }
}

/* Softmax from 8 bits to 8 bits. A table has an entry for each distance below the row's largest value. */

static inline void pecring_to_distances(int32_t *row, uint32_t length) {
    const int32_t largest = row[pecring_argmax_integer(row, length, false)];
    for (uint32_t i = 0; i < length; i++) row[i] = largest - row[i];
}

/* As ONNX Runtime computes it. */
static inline void pecring_softmax_onnx(int32_t *row, uint32_t length, const float *exponentials, float steps,
                                        int32_t zero_point) {
    float sum = 0.0f;
    pecring_to_distances(row, length);
    for (uint32_t i = 0; i < length; i++) sum += exponentials[row[i]];
    for (uint32_t i = 0; i < length; i++) {
        const double share = (double)exponentials[row[i]] * (double)steps / (double)sum;
        const int64_t whole = (int64_t)share;
        const bool rounds_up = share - (double)whole > 0.5 || (share - (double)whole == 0.5 && whole % 2 == 1);
        row[i] = pecring_quantize((float)(whole + rounds_up), zero_point, true, INT8_MAX);
    }
}

/* The rest is in TFLite's fixed point. A value in Qn has n integer bits and 31 - n fraction bits. */

#define PECRING_FIXED(real, integer_bits) \
    ((int32_t)((real) * (double)(1ul << (31 - (integer_bits))) + ((real) < 0 ? -0.5 : 0.5)))

static inline int32_t pecring_saturate(int64_t x) {
    return x < INT32_MIN ? INT32_MIN : x > INT32_MAX ? INT32_MAX : (int32_t)x;
}

static inline int32_t pecring_multiply(int32_t a, int32_t b) {
    return pecring_saturate(((int64_t)a * b + ((int64_t)1 << 30)) >> 31);
}

/* x * 2^by, saturated, and rounded with ties away from zero. */
static inline int32_t pecring_shift(int32_t x, int32_t by) {
    if (by >= 0) return pecring_saturate(x * ((int64_t)1 << by));
    const int64_t size = ((x < 0 ? -(int64_t)x : x) + ((int64_t)1 << (-by - 1))) >> -by;
    return (int32_t)(x < 0 ? -size : size);
}

static inline int32_t pecring_half_sum(int32_t a, int32_t b) {
    const int64_t sum = (int64_t)a + b;
    return (int32_t)((sum + (sum < 0 ? -1 : 1)) / 2);
}

static inline int32_t pecring_leading_zeros(int32_t x) {
    int32_t zeros = 32;
    for (; x > 0; x /= 2) zeros--;
    return zeros;
}

/* 1 / (1 + x), both in Q0, by three Newton steps. */
static inline int32_t pecring_reciprocal(int32_t x) {
    const int32_t half = pecring_half_sum(x, INT32_MAX);
    int32_t y = PECRING_FIXED(48.0 / 17.0, 2) + pecring_multiply(half, PECRING_FIXED(-32.0 / 17.0, 2));
    for (int32_t step = 0; step < 3; step++) {
        y += pecring_shift(pecring_multiply(y, PECRING_FIXED(1.0, 2) - pecring_multiply(half, y)), 2);
    }
    return pecring_shift(y, 1);
}

#define PECRING_ROOT_HALF 0.7071067811865476
#define PECRING_FOURTH_ROOT_2 1.189207115002721

/* The natural logarithm in Q5 of x >= 1 in Q12. */
static inline int32_t pecring_fixed_log(int32_t x) {
    /* x = r * 2^power, with the power in Q6 a quarter off a whole number, so that r is near 2^(-1/4). */
    const int32_t root_half = PECRING_FIXED(PECRING_ROOT_HALF, 0), quarter = PECRING_FIXED(0.25, 6);
    const int32_t zeros_a = pecring_leading_zeros(x), zeros_b = pecring_leading_zeros(pecring_multiply(x, root_half)) - 1;
    const int32_t r_a = pecring_shift(pecring_multiply(pecring_shift(x, zeros_a - 1), root_half), 1);
    const int32_t r_b = pecring_shift(x, zeros_b), r = r_a < r_b ? r_a : r_b;
    const int32_t power_a = pecring_shift(12 - zeros_a, 25) + quarter, power_b = pecring_shift(12 - zeros_b, 25) - quarter;
    const int32_t power = power_a > power_b ? power_a : power_b;

    const int32_t centre = PECRING_FIXED(1.0 / PECRING_FOURTH_ROOT_2, 0);
    const int32_t p = pecring_half_sum(r, centre), q = (r - centre) * 2, q2 = pecring_multiply(q, q);
    const int32_t cubic = pecring_multiply(pecring_multiply(q, q2), PECRING_FIXED(11.0 / 240.0 * PECRING_FOURTH_ROOT_2, 0));
    const int32_t inner = PECRING_FIXED(2.0 / PECRING_FOURTH_ROOT_2 - PECRING_FOURTH_ROOT_2, 0) + q +
                          pecring_multiply(PECRING_FIXED(PECRING_FOURTH_ROOT_2 / 20.0, 0), q2);
    const int32_t denominator_less_one =
        pecring_multiply(p, inner) + pecring_multiply(PECRING_FIXED(PECRING_FOURTH_ROOT_2 / 4.0, 0), q);
    const int32_t fraction =
        pecring_multiply(pecring_shift(pecring_multiply(q, r) + cubic, -6), pecring_reciprocal(denominator_less_one));
    return pecring_shift(pecring_multiply(power, PECRING_FIXED(PECRING_LN2, 0)) + fraction, 1);
}

/* Turns the row into distances, and gives the sum in Q12 of their exponentials in Q0. */
static inline int32_t pecring_sum_exponentials(int32_t *row, uint32_t length, const int32_t *exponentials) {
    int64_t sum = 0;
    pecring_to_distances(row, length);
    for (uint32_t i = 0; i < length; i++) sum += pecring_shift(exponentials[row[i]], -12);
    return pecring_saturate(sum);
}

static inline void pecring_softmax_tflite(int32_t *row, uint32_t length, const int32_t *exponentials) {
    const int32_t sum = pecring_sum_exponentials(row, length, exponentials), headroom = pecring_leading_zeros(sum);
    const int32_t reciprocal = pecring_reciprocal((int32_t)(((uint32_t)sum << headroom) & INT32_MAX));
    for (uint32_t i = 0; i < length; i++) {
        const int32_t result = pecring_shift(pecring_multiply(reciprocal, exponentials[row[i]]), headroom - 35) - 128;
        row[i] = result > INT8_MAX ? INT8_MAX : result;
    }
}

/* `exponents` are in Q5. */
static inline void pecring_log_softmax_tflite(int32_t *row, uint32_t length, const int32_t *exponentials,
                                              const int32_t *exponents) {
    const int32_t log_sum = pecring_fixed_log(pecring_sum_exponentials(row, length, exponentials));
    for (uint32_t i = 0; i < length; i++) {
        const int32_t result = pecring_shift(pecring_saturate((int64_t)exponents[row[i]] - log_sum), -22) + 127;
        row[i] = result < INT8_MIN ? INT8_MIN : result > INT8_MAX ? INT8_MAX : result;
    }
}

/* Softmax from 16 bits to 16 bits. Each table has 513 entries, and `position` counts 128ths of one. */

static inline int32_t pecring_interpolate(const int32_t *table, int64_t position) {
    const uint32_t at = pecring_position(position, 65536u);
    return table[at / 128] + (((table[at / 128 + 1] - table[at / 128]) * (int32_t)(at % 128) + 64) >> 7);
}

static inline void pecring_softmax_wide(int32_t *row, uint32_t length, int32_t mantissa, int32_t exponent,
                                        const int32_t *exponentials, const int32_t *reciprocals) {
    int64_t sum = 0;
    pecring_to_distances(row, length);
    for (uint32_t i = 0; i < length; i++) {
        const int32_t raised = pecring_shift(-row[i], exponent > 0 ? exponent : 0);
        const int64_t below = pecring_shift(pecring_multiply(raised, mantissa), exponent < 0 ? exponent : 0);
        row[i] = pecring_interpolate(exponentials, below + 65535);
        sum += row[i];
    }
    const int32_t total = pecring_saturate(sum), headroom = pecring_leading_zeros(total);
    const int64_t reciprocal = pecring_interpolate(reciprocals, ((((int64_t)total << (headroom - 1)) + 8192) >> 14) - 65536);
    for (uint32_t i = 0; i < length; i++) {
        const int64_t result = (row[i] * reciprocal + ((int64_t)1 << (30 - headroom))) >> (31 - headroom);
        row[i] = result > INT16_MAX ? INT16_MAX : (int32_t)result;
    }
}

#endif
