// The C interface of every Verilated model. It is the same for every design: ports are listed at run time.
#ifndef PECRING_MODEL_H
#define PECRING_MODEL_H

#include <stdint.h>

typedef struct pecring_port {
  const char *name;
  void *data;  // Little-endian, with the bits above `width` clear.
  uint32_t width;
  uint32_t is_input;
} pecring_port;

typedef struct pecring_model {
  // A seed above zero randomises the initial state. `wave` is a file name or null.
  void *(*create)(int32_t seed, const char *wave);
  void (*destroy)(void *instance);
  const pecring_port *(*ports)(void *instance, uint32_t *count);
  // Returns null, or the text of a failed assertion.
  const char *(*eval)(void *instance);
  // Returns a line for each coverage point. Unless `reached` is null, sets its byte for each point that was reached.
  const char *(*coverage)(void *instance, uint8_t *reached);
} pecring_model;

#endif
