#include "diff/evidence/proofs.h"

#include "base/text.h"
#include "diff/evidence/excerpts.h"
#include "diff/evidence/witnesses.h"

namespace binsmith::diff {
namespace {

// /build/one does not start /build/one-more.
bool starts_with_path(Bytes text, std::string_view path) {
  if (!text.starts_with(path)) return false;
  const char next = text.size() > path.size() ? text[path.size()] : '/';
  return !is_letter(next) && !is_digit(next) && next != '_' && next != '-';
}

// Nor does it start within /srv/build/one. It may follow a flag, as in -I/build/one, or one of Rust's strings.
bool ends_within_path(Bytes before) {
  const auto is_of_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; };
  const auto other = std::find_if_not(before.rbegin(), before.rend(), is_of_name);
  return other != before.rbegin() && other != before.rend() && *other == '/' && !before.ends_with(".rs");
}

}  // namespace

bool Divergence::is_within(Both<Bytes> values) const {
  const auto back = [&](Side side) { return texts[side].begin() + at[side] - values[side].begin(); };
  return !values.same() && back(Side::a) == back(Side::b) && back(Side::a) >= 0 &&
         std::cmp_less_equal(back(Side::a), std::min({shared, values.a.size(), values.b.size()}));
}

std::vector<Proof> prove(Both<Bytes> texts, const Ground& ground) {
  std::vector<Proof> proofs;
  for (Both<size_t> done{};;) {
    const size_t same = common_prefix(texts.a.substr(done.a), texts.b.substr(done.b));
    const Divergence place{texts, {done.a + same, done.b + same}, same};
    if (place.at.a == texts.a.size() && place.at.b == texts.b.size()) return proofs;
    const std::optional<Rewriting> rewriting = ground(place);
    if (!rewriting || !place.is_within(rewriting->values)) return {};
    const auto& [cause, values] = *rewriting;
    for (const Side side : sides) done[side] = static_cast<size_t>(values[side].end() - texts[side].begin());
    if (std::ranges::find(proofs, cause, &Proof::cause) == proofs.end())
      proofs.push_back({cause, {std::string(values.a), std::string(values.b)}});
  }
}

std::optional<Both<Stamp>> changed_stamps(const Divergence& place) {
  constexpr size_t longest = 48;
  Both<std::optional<Stamp>> stamps;
  for (const Side side : sides) {
    const size_t at = place.at[side];
    const Bytes text = place.texts[side].substr(0, at + longest);
    std::optional<Stamp>& stamp = stamps[side] = find_stamp(text, at - std::min(place.shared, longest));
    while (stamp && stamp->text.end() < text.begin() + at)
      stamp = find_stamp(text, static_cast<size_t>(stamp->text.end() - text.begin()));
    if (!stamp) return std::nullopt;
  }
  const auto form = [](const std::optional<Stamp>& stamp) {
    return std::tuple(stamp->day.has_value(), stamp->second.has_value(), stamp->has_compilers_form, stamp->joint);
  };
  if (!stamps.map(form).same() || !place.is_within({stamps.a->text, stamps.b->text})) return std::nullopt;
  return Both<Stamp>{*stamps.a, *stamps.b};
}

std::optional<Both<Bytes>> changed_source_paths(const Divergence& place) {
  const std::optional<Bytes> a = source_path_at(place.texts.a, place.at.a);
  const std::optional<Bytes> b = source_path_at(place.texts.b, place.at.b);
  if (!a || !b || base_name(*a) != base_name(*b) || !place.is_within({*a, *b})) return std::nullopt;
  return Both<Bytes>{*a, *b};
}

std::optional<Rewriting> changed_folder(std::span<const Both<std::string>> folders, const Divergence& place) {
  for (const Both<std::string>& folder : folders) {
    const size_t back = common_prefix(folder.a, folder.b);
    if (back > place.shared) continue;
    const Both<Bytes> rest{place.texts.a.substr(place.at.a - back), place.texts.b.substr(place.at.b - back)};
    if (starts_with_path(rest.a, folder.a) && starts_with_path(rest.b, folder.b) &&
        !ends_within_path(place.texts.a.substr(place.at.a - place.shared, place.shared - back)))
      return Rewriting{Cause::build_path, {rest.a.substr(0, folder.a.size()), rest.b.substr(0, folder.b.size())}};
  }
  return std::nullopt;
}

std::vector<Proof> prove_build_paths(const Scope& scope, Both<Bytes> texts) {
  return prove(texts, [&](const Divergence& place) { return changed_folder(scope.build_paths, place); });
}

std::vector<Proof> prove_replaced_prefix(const Scope& scope, Both<Bytes> texts) {
  const std::optional<Both<std::string>> prefix = replaced_prefix(scope);
  if (!prefix) return {};
  return prove(texts, [&](const Divergence& place) { return changed_folder({&*prefix, 1}, place); });
}

bool add_proofs(const std::vector<Proof>& proofs, Difference& out) {
  for (const auto& [cause, values, producer] : proofs) {
    if (std::ranges::find(out.findings, cause, &Finding::cause) != out.findings.end()) continue;
    out.add(cause, change_text({values.a, values.b})).producer = producer;
  }
  return !proofs.empty();
}

std::string change_text(Both<std::string_view> values) {
  const Both<std::string> shown = changed_parts(values);
  return fmt::format("{} → {}", shown.a, shown.b);
}

}  // namespace binsmith::diff
