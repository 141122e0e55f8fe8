/* The pecring driver: freestanding C99, with no state of its own. One copy serves every hardware build. */
#ifndef PECRING_H
#define PECRING_H

#include <stdbool.h>
#include <stdint.h>

#include "pecring_registers.h"

#ifdef __cplusplus
extern "C" {
#endif

/* C99 can say neither of these. With a compiler other than GCC or Clang, define them first. */
#ifndef PECRING_ALIGNED
#define PECRING_ALIGNED(bytes) __attribute__((aligned(bytes)))
#endif
#ifndef PECRING_BARRIER
/* It orders accesses to devices and to memory. A compiler's own fence may order only those between CPUs. */
#if defined(__riscv)
#define PECRING_BARRIER() __asm__ __volatile__("fence iorw, iorw" ::: "memory")
#elif defined(__aarch64__) || (defined(__arm__) && (__ARM_ARCH >= 7 || __ARM_ARCH_PROFILE == 'M'))
#define PECRING_BARRIER() __asm__ __volatile__("dsb sy" ::: "memory")
#elif defined(__x86_64__)
#define PECRING_BARRIER() __asm__ __volatile__("mfence" ::: "memory")
#else
#error "Define PECRING_BARRIER() as this CPU's barrier between accesses to devices and to memory."
#endif
#endif

/* At least the longest line of the CPU's data caches, and the same in every file of a firmware. */
#ifndef PECRING_CACHE_LINE
#define PECRING_CACHE_LINE 128
#endif
/* A size in whole cache lines, which is never 0. */
#define PECRING_PADDED(bytes) (((bytes) / PECRING_CACHE_LINE + 1) * PECRING_CACHE_LINE)
/* Declares a buffer that shares no cache line, so that invalidating it discards no neighbour's data. */
#define PECRING_BUFFER(name, bytes) int8_t name[PECRING_PADDED(bytes)] PECRING_ALIGNED(PECRING_CACHE_LINE)

/* How the registers are reached. An access must not pass earlier or later accesses to the buffers. */
struct pecring_device {
    uint32_t (*read)(void *context, uint32_t offset);
    void (*write)(void *context, uint32_t offset, uint32_t value);
    void *context;
};

/* An input or output: int8, row by row, with the channels of a pixel adjacent. */
struct pecring_tensor {
    const char *name;
    /* From the start of the input or output buffer. */
    uint32_t offset, bytes;
    uint32_t rows, columns, channels;
    /* 1 or 2. A value is a signed integer, with its low byte first. */
    uint32_t value_bytes;
    /* A stored value q stands for scale * (q - zero_point). */
    float scale;
    int16_t zero_point;
};

/* The latest frames of a tensor that outlives a job. They lie state_step_bytes apart in the scratch buffer. */
struct pecring_state {
    uint32_t offset, frames, frame_bytes;
    /* The values that a stream begins with. They repeat to fill the frames. */
    const int8_t *initial;
    uint32_t initial_bytes;
};

/* What `pecring compile` writes. */
struct pecring_program {
    uint32_t fingerprint;
    const uint8_t *image;
    uint32_t image_bytes, image_alignment;
    uint32_t input_bytes, output_bytes, scratch_bytes;
    /* In the model's own order. */
    const struct pecring_tensor *inputs, *outputs;
    uint32_t input_count, output_count;
    /* The model's operators that run on the host, such as a final softmax. */
    const char *host_ops;
    /* These are 0 unless the model has state. */
    const struct pecring_state *states;
    uint32_t state_count, state_step_bytes, state_positions;
};

/* A scratch buffer that holds a model's state. Streams that have one each can share the accelerator. */
struct pecring_stream {
    int8_t *scratch;
    uint32_t position;
};

/* Addresses as the accelerator sees them. Each buffer has the size that the program gives, and must not cross
 * a multiple of 4 GiB. */
struct pecring_buffers {
    uint64_t image, input, output, scratch;
    /* Only for a model with state: its stream's position. */
    uint32_t position;
};

/* The device, and what the CPU must do to share memory with it. Any of the functions may be null. */
struct pecring_system {
    struct pecring_device device;
    /* Is passed to each function. */
    void *context;
    /* Where the accelerator sees a buffer, which must be contiguous there. By default, at the pointer's value. */
    uint64_t (*address)(void *context, const void *buffer);
    /* Writes the data cache's changed lines in this range to memory. */
    void (*clean)(void *context, const void *start, uint32_t bytes);
    /* Discards the data cache's lines in this range. */
    void (*invalidate)(void *context, void *start, uint32_t bytes);
    /* Sleeps until irq_o is high, or returns sooner. Without it the driver polls, and irq_o stays low. */
    void (*sleep)(void *context);
};

/* A result is one of these, or the PECRING_CAUSE_* with which the hardware stopped the job. */
enum {
    PECRING_OK = PECRING_CAUSE_NONE,
    PECRING_BUSY = -1,
    PECRING_MISALIGNED = -2,
    /* Memory has stopped answering. Its buffers are in use until pecring_poll gives the job's result. */
    PECRING_STUCK = -3,
    PECRING_OUT_OF_REACH = -4,
    PECRING_NO_STREAM = -5,
    /* Only from a model's own function, which then starts no job. */
    PECRING_BAD_TOKEN = -6
};

/* Where a stopped job was blocked. */
struct pecring_blame {
    /* A PECRING_UNIT_*. */
    uint32_t unit;
    uint32_t core;
    /* Instructions that had finished. */
    uint32_t retired;
};

/* A device whose registers are mapped at `registers`. */
struct pecring_device pecring_mapped(void *registers);

/* Starts a job. With `interrupt`, irq_o rises at its end and stays high until pecring_poll. */
int pecring_start(const struct pecring_device *device, const struct pecring_program *program,
                  const struct pecring_buffers *buffers, bool interrupt);

/* PECRING_BUSY, PECRING_STUCK once, or the latest job's result. It clears the interrupt, so a handler can
 * call it. */
int pecring_poll(const struct pecring_device *device);

/* Polls until the job ends, or gives PECRING_BUSY after `polls` tries. */
int pecring_wait(const struct pecring_device *device, uint32_t polls);

/* Runs a job of a model without state to its end, on buffers that PECRING_BUFFER declared. */
int pecring_run(const struct pecring_system *system, const struct pecring_program *program, const int8_t *input,
                int8_t *output, int8_t *scratch);

/* Begins a stream, or begins it again, in a scratch buffer that no job is using. */
void pecring_reset(struct pecring_stream *stream, const struct pecring_program *program, int8_t *scratch);

/* As pecring_run, for a stream's next inference. One that fails leaves the state as it was. */
int pecring_step(const struct pecring_system *system, const struct pecring_program *program,
                 struct pecring_stream *stream, const int8_t *input, int8_t *output);

/* Moves a stream on after a job that pecring_start began has ended well. pecring_step does this itself. */
void pecring_advance(struct pecring_stream *stream, const struct pecring_program *program);

/* Asks the running job to stop. Its buffers are in use until pecring_poll gives the job's result. */
void pecring_abort(const struct pecring_device *device);

struct pecring_blame pecring_blame(const struct pecring_device *device);

/* A count for the latest job, such as PECRING_REG_CYCLES or PECRING_REG_CORE_BUSY(0). */
uint32_t pecring_counter(const struct pecring_device *device, uint32_t counter);

/* A result in words. */
const char *pecring_explain(int result);

#ifdef __cplusplus
}
#endif

#endif
