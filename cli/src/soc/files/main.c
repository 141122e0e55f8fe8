/* Runs each sample by interrupt, checks its outputs, and reports on the UART. Written by `pecring soc`. */
#include <generated/csr.h>
#include <generated/mem.h>
#include <irq.h>
#include <stddef.h>

#include "samples.h"

#define NPU_MASK (1u << NPU_INTERRUPT)
/* The bit of mcause that tells an interrupt from an exception. */
#define IS_INTERRUPT 0x80000000u

static struct model_memory memory NOT_CLEARED;
static volatile uint32_t interrupts;
static uint64_t asleep;

static void print(const char *text) {
    for (; *text; text++) {
        while (uart_txfull_read()) {}
        uart_rxtx_write((uint8_t)*text);
    }
}

static void print_number(const char *before, uint64_t number, const char *after) {
    char digits[21], *first = digits + sizeof digits - 1;
    *first = 0;
    do *--first = (char)('0' + number % 10); while (number /= 10);
    print(before);
    print(first);
    print(after);
}

static uint64_t now(void) {
    timer0_uptime_latch_write(1);
    return timer0_uptime_cycles_read();
}

/* LiteX's start-up code calls this at every trap. The interrupt is a level, so it is masked until the next wait. */
void isr(void) {
    if (!(csrr(mcause) & IS_INTERRUPT)) {
        print_number("FAIL: the CPU took exception ", csrr(mcause), "");
        print_number(" at address ", csrr(mepc), "\r\n");
        for (;;) {}
    }
    if (irq_pending() & NPU_MASK) interrupts++;
    irq_setmask(0);
}

/* This CPU has no sleep state. The loop runs from its caches, so it leaves the bus to the accelerator. */
static void sleep(void *context) {
    const uint64_t start = now();
    const uint32_t before = interrupts;
    (void)context;
    irq_setmask(NPU_MASK);
    while (interrupts == before) {}
    asleep += now() - start;
}

/* The data cache writes through, so it never needs cleaning. It can only be invalidated whole. */
static void invalidate(void *context, void *start, uint32_t bytes) {
    (void)context, (void)start, (void)bytes;
    flush_cpu_dcache();
}

/* GCC may call these two even in freestanding code. The volatile keeps it from making them call themselves. */
void *memset(void *to, int value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((volatile char *)to)[i] = (char)value;
    return to;
}

void *memcpy(void *to, const void *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

int main(void) {
    const struct pecring_system system = {
        .device = pecring_mapped((void *)NPU_BASE), .invalidate = invalidate, .sleep = sleep};
    uint32_t wrong = 0;
    irq_setmask(0);
    irq_setie(1);
    for (uint32_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        print_number("output at address ", (uintptr_t)outputs[i], "\r\n");
    }
    begin(&memory);
    for (uint32_t sample = 0; sample < SAMPLES; sample++) {
        asleep = interrupts = 0;
        const uint64_t start = now();
        const int result = infer(&system, &memory, sample);
        const uint64_t cycles = now() - start;
        if (result != PECRING_OK) {
            print_number("FAIL: sample ", sample, " stopped. ");
            print(pecring_explain(result));
            print("\r\n");
            return 1;
        }
        const bool is_right = is_expected(sample);
        wrong += !is_right;
        print_number("sample ", sample, is_right ? " is right: " : " is wrong: ");
        print_number("", cycles - asleep, " CPU cycles, ");
        print_number("", pecring_counter(&system.device, PECRING_REG_CYCLES), " NPU cycles, ");
        print_number("", interrupts, " interrupt\r\n");
    }
    print_number(wrong ? "FAIL: " : "PASS: ", wrong, " wrong\r\n");
    return 0;
}
