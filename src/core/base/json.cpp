#include "base/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"

namespace binsmith {
namespace {

class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  TreeBuilder(std::initializer_list<std::string_view> skipped) : skipped_(skipped) {}

  Json take() { return std::move(open_.front().items.front()); }

  bool null() override { return add(Json::Kind::literal, "null"); }
  bool boolean(bool value) override { return add(Json::Kind::literal, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(Json::Kind::literal, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(Json::Kind::literal, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add(Json::Kind::literal, text); }
  bool string(string_t& value) override { return add(Json::Kind::string, value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::Kind::object); }
  bool start_array(size_t /*size*/) override { return open(Json::Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& value) override {
    key_ = value;
    return true;
  }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr size_t deepest = 200;

  bool add(Json::Kind kind, std::string text) {
    if (skipped_depth_ == 0) open_.back().items.push_back({kind, std::exchange(key_, {}), std::move(text)});
    return true;
  }

  bool open(Json::Kind kind) {
    if (skipped_depth_ > 0 || (open_.size() == 2 && std::ranges::count(skipped_, key_) > 0))
      return ++skipped_depth_ > 0;
    open_.push_back({kind, std::exchange(key_, {})});
    return open_.size() <= deepest + 1;
  }

  bool close() {
    if (skipped_depth_ > 0) return skipped_depth_-- > 0;
    open_[open_.size() - 2].items.push_back(std::move(open_.back()));
    open_.pop_back();
    return true;
  }

  std::vector<Json> open_{1};
  std::string key_;
  std::vector<std::string_view> skipped_;
  size_t skipped_depth_ = 0;
};

}  // namespace

const Json& Json::operator[](std::string_view wanted) const {
  static const Json none;
  const auto found = std::find_if(items.rbegin(), items.rend(), [&](const Json& item) { return item.key == wanted; });
  return found == items.rend() ? none : *found;
}

std::string Json::spelled() const {
  if (kind == Kind::literal) return text;
  if (kind == Kind::string) return json_string(text);
  std::string out(1, kind == Kind::object ? '{' : '[');
  for (const Json& item : items) {
    if (out.size() > 1) out += ',';
    if (kind == Kind::object) out += json_string(item.key) + ':';
    out += item.spelled();
  }
  return out + (kind == Kind::object ? '}' : ']');
}

std::optional<Json> parse_json(Bytes text) { return parse_json_without(text, {}); }

std::optional<Json> parse_json_without(Bytes text, std::initializer_list<std::string_view> skipped) {
  TreeBuilder builder(skipped);
  // The parser takes a NUL for the end, and would hide what follows it.
  if (text.find('\0') != Bytes::npos || !nlohmann::json::sax_parse(text, &builder)) return std::nullopt;
  return builder.take();
}

std::string json_string(Bytes text) { return nlohmann::json(valid_utf8(text)).dump(); }

}  // namespace binsmith
