// Compares PTX. The whole text decides whether it is the same code; cutting it into functions only says where it is
// not.
#include "cuda/ptx.h"

#include "base/text.h"
#include "cuda/nvcc_names.h"
#include "diff/evidence/unified.h"
#include "diff/kinds/cuda/device_code.h"

namespace binsmith::diff {
namespace {

// The opening comment, in which releases that do not empty it name the compiler.
struct Banner {
  std::string versions;
  std::string other_lines;
  Bytes rest;
};

Banner read_banner(Bytes text) {
  Banner banner{.rest = text};
  while (banner.rest.starts_with("//") || banner.rest.starts_with('\n')) {
    auto [line, rest] = cut(banner.rest, '\n');
    for (const Bytes start :
         {"// Compiler Build ID: CL-", "// Cuda compilation tools, release ", "// Based on NVVM "}) {
      if (!line.starts_with(start) || line.find_first_not_of("0123456789., V", start.size()) != Bytes::npos) continue;
      banner.versions.append(banner.versions.empty() ? "" : "; ").append(line.substr(3));
      line = start;
    }
    banner.other_lines.append(line).append("\n");
    banner.rest = rest;
  }
  return banner;
}

// Labels and stack frames carry their function's number, which changes when another is put before it.
bool same_but_for_number(Both<Bytes> bodies) {
  constexpr Bytes digits = "0123456789";
  while (true) {
    const size_t same = common_prefix(bodies.a, bodies.b);
    if (same == bodies.a.size() && same == bodies.b.size()) return true;
    Bytes before = bodies.a.substr(0, same);
    before = before.substr(0, before.find_last_not_of(digits) + 1);
    if (!before.ends_with("$L__BB") && !before.ends_with("__local_depot")) return false;
    bodies = bodies.map([&](Bytes body) { return clamped(body, body.find_first_not_of(digits, same)); });
  }
}

std::string outside_functions(Bytes text, const std::vector<cuda::PtxFunction>& functions) {
  std::string result;
  const auto append = [&](Bytes piece) {
    if (!trim(piece, "\n/").empty()) result.append(trim(piece, "\n")).append("\n");
  };
  const char* done = text.begin();
  for (const cuda::PtxFunction& function : functions) {
    append({done, function.text.begin()});
    done = function.text.end();
  }
  append({done, text.end()});
  return result;
}

bool is_padded_as_usual(Bytes payload) {
  const size_t zeros = payload.size() - cuda::ptx_text(payload).size();
  return zeros >= 1 && zeros <= 8;
}

}  // namespace

void compare_ptx_code(const Scope& scope, Both<Bytes> payloads, DeviceComparison& out) {
  const Both<Bytes> whole = payloads.map(cuda::ptx_text);
  const Both<Banner> banners = whole.map(read_banner);
  const bool has_both = !payloads.a.empty() && !payloads.b.empty();
  const bool same_banner = banners.a.other_lines == banners.b.other_lines;
  if (has_both && same_banner && banners.a.versions != banners.b.versions)
    out.notes.push_back({Cause::toolchain_version, banners.a.versions + " → " + banners.b.versions});

  const Both<Bytes> named = banners.map(&Banner::rest);
  const Both<std::string> texts = named.map(cuda::without_nvcc_names);
  const bool same_end =
      payloads.all(is_padded_as_usual) || payloads.a.substr(whole.a.size()) == payloads.b.substr(whole.b.size());
  if (same_banner && same_end && texts.same() && out.add_renamings(named)) return;

  const Both<std::vector<cuda::PtxFunction>> functions = texts.map(cuda::ptx_functions);
  for (const Side side : sides) {
    for (const cuda::PtxFunction& function : functions[side])
      out.functions[side].emplace_back(function.name, function.is_kernel, function.text.size());
  }
  for (const Both<std::optional<size_t>> pair : out.paired_functions()) {
    scope.clock().check_time();
    const Both<Bytes> bodies = for_both([&](Side side) { return pair[side] ? functions[side][*pair[side]].text : ""; });
    if (same_but_for_number(bodies)) continue;
    out.add_change(pair).unified_diff = unified_diff(scope, bodies);
  }
  if (!has_both) return;

  const Both<std::string> rest = for_both([&](Side side) { return outside_functions(texts[side], functions[side]); });
  if (!rest.same()) {
    out.notes.push_back({Cause::device_code, "PTX declarations differ"});
    out.unified_diff = unified_diff(scope, {rest.a, rest.b});
  } else if (out.changes.empty()) {
    out.notes.push_back({Cause::device_code, "the PTX is laid out differently"});
    out.unified_diff = unified_diff(scope, whole);
  }
}

}  // namespace binsmith::diff
