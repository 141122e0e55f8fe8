// Included ahead of every file, so that Verilator's messages and fatal errors come back to the caller.
#include <cstdarg>
#include <string>

std::string &pecring_messages();
int pecring_printf(const char *format, ...);
int pecring_vprintf(const char *format, va_list arguments);
struct PecringFatal {};

#define VL_PRINTF pecring_printf
#define VL_VPRINTF pecring_vprintf
#define VL_USER_FATAL
#define VL_TIME_CONTEXT
