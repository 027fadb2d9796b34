#pragma once

#include "base/json.h"
#include "report/sink.h"

namespace binsmith::report {

// Writes JSON as it goes, so that a report of a million members is never held as a tree.
class JsonWriter {
 public:
  explicit JsonWriter(Sink& sink) : sink_(sink) {}

  JsonWriter& key(std::string_view name) {
    string(name);
    sink_.write(": ");
    needs_comma_ = false;
    return *this;
  }

  void string(std::string_view text) { literal(json_string(text)); }
  void number(uint64_t value) { literal(std::to_string(value)); }
  void boolean(bool value) { literal(value ? "true" : "false"); }
  void null() { literal("null"); }

  template <typename Members>
  void object(Members write_members) {
    enclose("{", write_members, "}");
  }

  template <typename Range, typename Item>
  void array(const Range& items, Item write_item) {
    enclose(
        "[",
        [&] {
          for (const auto& item : items) write_item(item);
        },
        "]");
  }

 private:
  void literal(std::string_view text) {
    if (std::exchange(needs_comma_, true)) sink_.write(", ");
    sink_.write(text);
  }

  template <typename Body>
  void enclose(std::string_view open, Body body, std::string_view close) {
    literal(open);
    needs_comma_ = false;
    body();
    sink_.write(close);
    needs_comma_ = true;
  }

  Sink& sink_;
  bool needs_comma_ = false;
};

}  // namespace binsmith::report
