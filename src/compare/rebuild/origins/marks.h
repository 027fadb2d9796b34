// The words by which two versions of something differ. A word that is a mark of both an input and an output is the best
// evidence that the one led to the other.
#pragma once

#include <set>
#include <string>

#include "base/bytes.h"
#include "diff/both.h"

namespace binsmith::rebuild {

using diff::Both;
using Words = std::set<std::string, std::less<>>;

struct Marks {
  Both<Words> words;           // Those that each side has more often than the other.
  bool is_reordering = false;  // There are none such, and `words` holds those that moved.
};

// Runs of letters, digits and "_-.:", so that a time or a file's name is one word.
std::vector<std::string_view> words_in(Bytes bytes);

// Outside text, short words are noise and are left out.
Marks marks_of(const Both<Bytes>& bytes, bool is_text);

// Whether `word` is one of `words`, or a part of one, or has one in it.
bool is_echoed(std::string_view word, const Words& words);

bool shows_in(const Marks& input, const Marks& output);

// "12:00:01 → 12:00:03"
std::string example_of(const Marks& marks);

void merge(const Marks& from, Marks& into);

// Those of the input's that show.
Marks echoed_in(Marks input, const Marks& output);

}  // namespace binsmith::rebuild
