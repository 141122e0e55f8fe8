// Verilator's run-time library, compiled once for all designs.
#include "verilated.cpp"
#include "verilated_threads.cpp"
#if VM_COVERAGE
#include "verilated_cov.cpp"
#endif

std::string &pecring_messages() {
  static thread_local std::string messages;
  return messages;
}

int pecring_vprintf(const char *format, va_list arguments) {
  char text[1024];
  const int length = vsnprintf(text, sizeof text, format, arguments);
  pecring_messages() += text;
  return length;
}

int pecring_printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = pecring_vprintf(format, arguments);
  va_end(arguments);
  return length;
}

void vl_fatal(const char *file, int line, const char *, const char *message) {
  pecring_printf("%s:%d: %s\n", file, line, message);
  throw PecringFatal{};
}
