// Takes the place of Verilator's register of coverage points, which needs seconds to fill and to write for
// every instance of a large design. Here a design's points are named once, and an instance lists only its counters.
#pragma once
#include <sstream>
#include <unordered_map>
#include <vector>

#include "verilated_cov.h"

struct PecringPoints {
  // A line for each point, however many instances its module has, with a tab after each field.
  std::string names;
  std::unordered_map<std::string, uint32_t> numbers;
  // The point of each counter. Every instance declares its counters in the same order.
  std::vector<uint32_t> of_counter;
  // Those of the instance that is being made.
  std::vector<const uint32_t *> counters;

  template <typename... Fields>
  void declare(const uint32_t *counter, const Fields &...fields) {
    counters.push_back(counter);
    if (counters.size() <= of_counter.size()) return;
    std::ostringstream name;
    ((name << fields << '\t'), ...);
    const auto [entry, is_new] = numbers.try_emplace(name.str(), numbers.size());
    if (is_new) names += entry->first + '\n';
    of_counter.push_back(entry->second);
  }
};

extern PecringPoints pecring_points;

// The value after the key "comment", the only key of that length, among the macro's arguments.
template <typename First, typename Second, typename... Rest>
[[gnu::always_inline]] inline const char *pecring_comment(const First &, const Second &second, const Rest &...rest) {
  if constexpr (std::is_same_v<First, char[sizeof "comment"]>) {
    return second;
  } else {
    return pecring_comment(second, rest...);
  }
}

// The other names are those in the function that Verilator writes round the macro.
#undef VL_COVER_INSERT
#define VL_COVER_INSERT(...) \
  pecring_points.declare(count32p, pagep, filenamep, lineno, column, pecring_comment(__VA_ARGS__))
