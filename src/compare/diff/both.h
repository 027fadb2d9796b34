#pragma once

#include <optional>
#include <type_traits>

#include "base/error.h"
#include "base/parallel.h"

namespace binsmith::diff {

enum class Side : uint8_t { a, b };

inline constexpr auto sides = {Side::a, Side::b};
inline Side other(Side side) { return side == Side::a ? Side::b : Side::a; }
inline const char* label(Side side) { return side == Side::a ? "A" : "B"; }

// One value for each input.
template <typename T>
struct Both {
  T a;
  T b;

  T& operator[](Side side) { return side == Side::a ? a : b; }
  const T& operator[](Side side) const { return side == Side::a ? a : b; }
  bool same() const { return a == b; }

  template <typename Function>
  auto map(Function function) const {
    return Both<std::decay_t<std::invoke_result_t<Function, const T&>>>{std::invoke(function, a),
                                                                        std::invoke(function, b)};
  }

  template <typename Predicate>
  bool all(Predicate predicate) const {
    return std::invoke(predicate, a) && std::invoke(predicate, b);
  }
};

// Calls `function` for each side, on two threads if asked. An error says which side it came from, and is A's if both
// fail, so that reports do not depend on timing.
template <typename Function, typename Result = std::invoke_result_t<Function, Side>>
Both<Result> for_both(Function function, bool in_parallel = false) {
  Both<std::optional<Result>> results;
  Both<std::exception_ptr> errors;
  const auto run = [&](size_t index) {
    const auto side = static_cast<Side>(index);
    try {
      results[side].emplace(function(side));
    } catch (const FormatError& error) {
      errors[side] = std::make_exception_ptr(FormatError("in {}: {}", label(side), error.what()));
    } catch (const Error& error) {
      errors[side] = std::make_exception_ptr(Error("in {}: {}", label(side), error.what()));
    }
  };
  if (in_parallel) {
    parallel_for(2, run);
  } else {
    run(0);
    run(1);
  }
  if (!results.a || !results.b) std::rethrow_exception(errors.a ? errors.a : errors.b);
  return {std::move(*results.a), std::move(*results.b)};
}

}  // namespace binsmith::diff
