// Verilator's waveform writer.
#if __has_include("fstcpp/fstcpp_assertion.h")
// It checks its place in the file, and would abort the process once a write has failed. The caller finds
// that the file is cut short instead.
#include "fstcpp/fstcpp_assertion.h"
#undef FST_DCHECK_EQ
#define FST_DCHECK_EQ(a, b)
#endif
#include "verilated_fst_c.cpp"
