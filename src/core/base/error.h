// Bad input throws, and is caught per member so that the rest goes on. Assertions are for our own bugs.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace binsmith {

// Trouble that the user should hear about. The message is a lower-case clause without a full stop.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The input breaks the rules of its format.
class FormatError : public Error {
 public:
  using Error::Error;
};

// The input is past a limit, or time is up. The message names the option that moves the limit.
class LimitError : public Error {
 public:
  using Error::Error;
};

// For a system call that has just failed: "cannot open a.tar: No such file or directory".
[[noreturn]] inline void throw_system_error(std::string_view action, std::string_view subject) {
  throw Error("cannot {} {}: {}", action, subject, std::generic_category().message(errno));
}

}  // namespace binsmith
