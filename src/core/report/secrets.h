// Keeps secrets out of the reports that people paste. It learns them while a command runs, and hides them at the end,
// as a token may show in an argument long before anything says that it is one.
#pragma once

#include <bitset>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace binsmith::report {

class Secrets {
 public:
  struct Span {
    size_t start = 0;
    size_t end = 0;
    std::string_view label;  // "$API_TOKEN", or "REDACTED".
  };

  // It starts with what our own environment holds.
  Secrets();

  // A value that ends in "…" is taken for the start of a longer one.
  void learn(std::string_view value, std::string_view name = {});
  void learn_variable(std::string_view entry);     // NAME=VALUE
  void learn_environment(std::string_view block);  // As /proc has it.
  void learn_command(std::span<const std::string> arguments);
  void learn_text(std::string_view text);

  // Where the password is "postgres", the program of that name is still no secret.
  void spare(std::string_view word) { spared_.emplace(word); }

  // With a label in place of each secret that was learned, and of each that shows itself here.
  std::string hidden(std::string_view text) const;

  // The same as places, for text that must keep its length. They may overlap.
  std::vector<Span> spans_in(std::string_view text) const;

 private:
  struct Secret {
    std::string folded;
    std::string label;
    bool is_wordy = false;
    bool is_cut = false;
  };

  // Where four characters in a row stand in a secret.
  struct Seed {
    uint32_t secret = 0;
    uint32_t offset = 0;
  };

  void add(std::string folded, const Secret& like);
  std::vector<Span> known_in(std::string_view text) const;
  bool is_telling(const Secret& secret, size_t offset, size_t size, std::string_view before,
                  std::string_view after) const;

  std::vector<Secret> secrets_;
  std::unordered_map<std::string, size_t> by_text_;
  std::unordered_map<uint32_t, std::vector<Seed>> seeds_;
  std::bitset<1U << 16U> may_be_seed_;
  size_t bytes_ = 0;
  std::unordered_set<uint64_t> seen_variables_;
  std::set<std::string, std::less<>> spared_;
};

}  // namespace binsmith::report
