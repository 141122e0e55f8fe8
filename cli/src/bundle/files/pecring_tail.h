/* The arithmetic that follows an argmax or a detector, for the files that `pecring compile` writes. */
#ifndef PECRING_TAIL_H
#define PECRING_TAIL_H

#include "pecring_host.h"

static inline float pecring_floor(double x) {
    const double whole = x > -1e18 && x < 1e18 ? (double)(int64_t)x : x;
    return (float)(whole > x ? whole - 1.0 : whole);
}

/* Two Newton steps in double leave the float correctly rounded. */
static inline float pecring_root(float x) {
    if (x == 0.0f || x > 3.4e38f) return x;
    double root = pecring_exp(pecring_log(x > 0.0f ? (double)x : 1.0) / 2.0);
    for (int32_t step = 0; step < 2; step++) root = (root + (double)x / root) / 2.0;
    return x > 0.0f ? (float)root : (x - x) / 0.0f;
}

/* TFLite's arithmetic on two 8-bit values. Each list has the two operands' entries and then the result's. */
struct pecring_pair {
    enum { PECRING_SUM, PECRING_DIFFERENCE, PECRING_SQUAREDDIFFERENCE, PECRING_PRODUCT } combination;
    int32_t headroom;
    int32_t zero_points[3];
    struct {
        int32_t mantissa, exponent;
    } factors[3];
    int32_t least, most;
};

static inline int32_t pecring_rescale(const struct pecring_pair *pair, uint32_t which, int32_t x) {
    const int32_t exponent = pair->factors[which].exponent;
    const int32_t product = pecring_multiply(pecring_shift(x, exponent > 0 ? exponent : 0), pair->factors[which].mantissa);
    return pecring_shift(product, exponent < 0 ? exponent : 0);
}

static inline int32_t pecring_combine(const struct pecring_pair *pair, int32_t first, int32_t second) {
    const int32_t x = first - pair->zero_points[0], y = second - pair->zero_points[1];
    const int32_t a = pecring_rescale(pair, 0, pecring_shift(x, pair->headroom));
    const int32_t b = pecring_rescale(pair, 1, pecring_shift(y, pair->headroom));
    const int32_t value = pair->combination == PECRING_SUM          ? a + b
                          : pair->combination == PECRING_DIFFERENCE ? a - b
                          : pair->combination == PECRING_PRODUCT    ? x * y
                                                                    : (a - b) * (a - b);
    const int64_t result = (int64_t)pecring_rescale(pair, 2, value) + pair->zero_points[2];
    return result < pair->least ? pair->least : result > pair->most ? pair->most : (int32_t)result;
}

/* TFLite's detection post-processing. */
struct pecring_detection {
    uint32_t boxes, encodings_of_a_box, scores_of_a_box, classes, most, most_of_a_class;
    bool by_class;
    float least_score, most_overlap, scales[4];
};

/* Intersection over union of two boxes, each as top, left, bottom and right. */
static inline float pecring_overlap(const float *a, const float *b) {
    const float area_a = pecring_product(a[2] - a[0], a[3] - a[1]), area_b = pecring_product(b[2] - b[0], b[3] - b[1]);
    const float height = (a[2] < b[2] ? a[2] : b[2]) - (a[0] > b[0] ? a[0] : b[0]);
    const float width = (a[3] < b[3] ? a[3] : b[3]) - (a[1] > b[1] ? a[1] : b[1]);
    if (area_a <= 0.0f || area_b <= 0.0f || height <= 0.0f || width <= 0.0f) return 0.0f;
    return pecring_product(height, width) / (area_a + area_b - pecring_product(height, width));
}

/* Puts a detection after all that are at least as good, if there is room. `results` holds `most` boxes, as many
 * classes, as many scores, and their count. */
static inline void pecring_rank(float *results, uint32_t most, const float *box, int32_t own_class, float score) {
    float *const classes = results + 4u * most, *const scores = classes + most, *const count = scores + most;
    uint32_t rank = (uint32_t)*count;
    if (rank < most) *count += 1.0f;
    for (; rank > 0u && scores[rank - 1u] < score; rank--) {
        if (rank == most) continue;
        for (uint32_t side = 0; side < 4u; side++) results[4u * rank + side] = results[4u * (rank - 1u) + side];
        classes[rank] = classes[rank - 1u];
        scores[rank] = scores[rank - 1u];
    }
    if (rank == most) return;
    for (uint32_t side = 0; side < 4u; side++) results[4u * rank + side] = box[side];
    classes[rank] = (float)own_class;
    scores[rank] = score;
}

/* Ranks up to `most` boxes, of which none overlaps a better one too much. A box that has gone has class -1. */
static inline void pecring_suppress(const struct pecring_detection *detection, const float *scores, const float *corners,
                                    int32_t *classes, uint32_t most, float *results) {
    for (uint32_t found = 0; found < most; found++) {
        uint32_t best = detection->boxes;
        float best_score = detection->least_score;
        for (uint32_t box = 0; box < detection->boxes; box++) {
            if (classes[box] < 0) continue;
            const float score = scores[box * detection->scores_of_a_box + (uint32_t)classes[box]];
            if (score > best_score || (score == best_score && best == detection->boxes)) {
                best = box;
                best_score = score;
            }
        }
        if (best == detection->boxes) return;
        pecring_rank(results, detection->most, corners + 4u * best, classes[best], best_score);
        for (uint32_t box = 0; box < detection->boxes; box++) {
            if (box == best || pecring_overlap(corners + 4u * best, corners + 4u * box) > detection->most_overlap) classes[box] = -1;
        }
    }
}

/* `corners` and `classes` are working memory: four floats and one integer for each box. */
static inline void pecring_detect(const struct pecring_detection *detection, const float *encodings, const float *scores,
                                  const float *anchors, float *corners, int32_t *classes, float *results) {
    for (uint32_t i = 0; i < 2u * detection->boxes; i++) {
        const uint32_t box = i / 2u, axis = i % 2u;
        const float *const encoding = encodings + box * detection->encodings_of_a_box + axis;
        const double size = (double)anchors[4u * box + axis + 2u];
        volatile double moved = (double)encoding[0] / (double)detection->scales[axis] * size;
        const float centre = (float)(moved + (double)anchors[4u * box + axis]);
        const float half = (float)(0.5 * pecring_exp((double)encoding[2] / (double)detection->scales[axis + 2u]) * size);
        corners[4u * box + axis] = centre - half;
        corners[4u * box + axis + 2u] = centre + half;
    }
    for (uint32_t i = 0; i <= 6u * detection->most; i++) results[i] = 0.0f;
    scores += detection->scores_of_a_box - detection->classes;
    for (uint32_t turn = 0; turn < (detection->by_class ? detection->classes : 1u); turn++) {
        for (uint32_t box = 0; box < detection->boxes; box++) {
            const float *const own = scores + box * detection->scores_of_a_box;
            classes[box] = detection->by_class ? (int32_t)turn : pecring_argmax_float(own, detection->classes, false);
        }
        pecring_suppress(detection, scores, corners, classes, detection->by_class ? detection->most_of_a_class : detection->most, results);
    }
}

#endif
