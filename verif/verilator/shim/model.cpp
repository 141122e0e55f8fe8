// Implements model.h for one design. design.h names its class (Top), its ports and the exported symbol.
#include "model.h"

#include <memory>
#include <mutex>
#include <vector>

#include "design.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif
#if VM_COVERAGE
#include "points.h"
PecringPoints pecring_points;
#endif

// Verilator's seed is shared between threads, so instances are initialised one at a time.
inline std::mutex pecring_creation;

namespace {

struct Instance {
  VerilatedContext context;
  std::unique_ptr<Top> top;
#if VM_TRACE
  std::unique_ptr<VerilatedFstC> wave;
#endif
  std::vector<pecring_port> ports;
  std::vector<const uint32_t *> counters;
  std::string failure;
};

Instance &enter(void *handle) {
  Instance &instance = *static_cast<Instance *>(handle);
  Verilated::threadContextp(&instance.context);
  return instance;
}

void *create(int32_t seed, [[maybe_unused]] const char *wave) {
  const std::lock_guard<std::mutex> lock{pecring_creation};
  Instance &instance = enter(new Instance);
  instance.context.threads(1);
  instance.context.fatalOnError(false);
  instance.context.randReset(seed > 0 ? 2 : 0);
  instance.context.randSeed(seed);
  instance.context.traceEverOn(VM_TRACE);
  instance.top = std::make_unique<Top>(&instance.context, "");
#if VM_COVERAGE
  instance.counters = std::exchange(pecring_points.counters, {});
#endif
#define PORT(name, width, is_input) instance.ports.push_back({#name, &instance.top->name, width, is_input});
  PECRING_PORTS
#if VM_TRACE
  if (wave) {
    instance.wave = std::make_unique<VerilatedFstC>();
    instance.top->trace(instance.wave.get(), 99);
    instance.wave->open(wave);
  }
#endif
  return &instance;
}

void destroy(void *handle) { delete &enter(handle); }

const pecring_port *ports(void *handle, uint32_t *count) {
  Instance &instance = enter(handle);
  *count = instance.ports.size();
  return instance.ports.data();
}

const char *eval(void *handle) {
  Instance &instance = enter(handle);
  try {
    instance.top->eval();
#if VM_TRACE
    if (instance.wave) instance.wave->dump(instance.context.time());
    instance.context.timeInc(1);
#endif
  } catch (PecringFatal) {
    instance.context.gotError(true);
  }
  if (!instance.context.gotError()) return nullptr;
  instance.failure += std::exchange(pecring_messages(), {});
  return instance.failure.c_str();
}

const char *coverage([[maybe_unused]] void *handle, [[maybe_unused]] uint8_t *reached) {
#if VM_COVERAGE
  const std::vector<const uint32_t *> &counters = enter(handle).counters;
  for (size_t i = 0; reached && i < counters.size(); i++) reached[pecring_points.of_counter[i]] |= *counters[i] != 0;
  return pecring_points.names.c_str();
#else
  return "";
#endif
}

}  // namespace

extern "C" __attribute__((visibility("default")))
const pecring_model PECRING_SYMBOL = {create, destroy, ports, eval, coverage};
