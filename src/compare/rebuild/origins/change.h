// How something differs between two builds: a file, what went through a pipe, or a program's arguments.
#pragma once

#include <map>

#include "diff/difference.h"
#include "diff/options.h"
#include "rebuild/origins/marks.h"

namespace binsmith::rebuild {

struct Change {
  bool is_known = false;  // False if its bytes were not kept.
  bool is_text = false;
  Both<uint64_t> sizes{};
  Marks marks;
  bool is_narrowed = false;                     // `marks` holds only those that got to an output, and nothing else did.
  bool is_packed = false;                       // It is compressed, so the words that went into it cannot be seen.
  Marks packed;                                 // Those words.
  bool is_in_comments = false;                  // It is a source in C, and the same but for them.
  bool has_binary_time = false;                 // It first differs in a count of seconds since 1970.
  std::map<diff::Cause, diff::Finding> causes;  // As `diff` finds them, each with its first finding.
  std::string example;

  // It is no text, and differs only in how it was made.
  bool is_incidental() const {
    return is_known && !is_text &&
           std::ranges::all_of(causes, [](const auto& cause) { return diff::is_incidental(cause.first); });
  }
};

Change change_in_files(const Both<std::string>& paths, const diff::Options& options);
Change change_in_words(const Both<std::string>& texts);

}  // namespace binsmith::rebuild
