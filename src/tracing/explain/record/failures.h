// The calls of one process that failed and were not made good.
//
// Most failures are steps of a search: a header is sought in five folders and found in the sixth. So failures on one
// file name are one attempt, and a success on that name forgets it.
#pragma once

#include <unordered_map>

#include "explain/record/words.h"

namespace binsmith::explain {

struct Failure {
  std::string call;
  std::string error;
  std::string subject;  // A path, an address, what a descriptor is open on; or empty.
  bool is_path = false;
  bool is_injected = false;
  Order order = 0;
  uint64_t progress = 0;            // The process's, at that time.
  std::vector<std::string> sought;  // The first paths of the search, in order.
  size_t attempts = 0;
  std::string holder;  // Who had the lock, the address or the file: "make (pid 12)".
};

bool is_refused_lock(const Failure& failure);

inline bool was_searched_for(const Failure& failure) { return failure.error == "ENOENT" && failure.sought.size() > 1; }

class Failures {
 public:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard library's name.
  };
  using ByKey = std::unordered_map<std::string, Failure, Hash, std::equal_to<>>;

  // Failures with one `key` are one attempt.
  void add(std::string_view key, Failure failure);
  void forgive(std::string_view key);

  const Failure* find(std::string_view key) const;
  const ByKey& all() const { return by_key_; }
  ByKey& all() { return by_key_; }

 private:
  ByKey by_key_;
};

// How seldom a program that is doing well meets an error. Zero for one that means nothing.
struct Weight {
  static constexpr int probe = 10;
  static constexpr int miss = 25;
  static constexpr int refusal = 45;
  static constexpr int rare = 60;
};

int weight_of(std::string_view call, std::string_view error);

// It needs no privilege, so EPERM from it has another cause.
bool is_seldom_forbidden(std::string_view call);

bool is_library(std::string_view path);
bool is_of_the_system(std::string_view library);

// Whether programs look for this path as a matter of course: locales, the loader's files, caches.
bool is_routine_probe(std::string_view path);

}  // namespace binsmith::explain
