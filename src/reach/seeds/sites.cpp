#include "reach/seeds/sites.h"

#include "base/text.h"
#include "program/image.h"
#include "reach/blockers/origins.h"

namespace binsmith::reach {
namespace {

using isa::Operation;
using isa::Place;

constexpr size_t longest_text = 64;

bool can_be_read(const Place& place) {
  const auto is_real = [](isa::Register number) { return number < isa::flags_register || number == isa::no_register; };
  return place.kind != Place::Kind::unknown && is_real(place.base) && is_real(place.index);
}

std::optional<Site> site_of_call(std::string_view callee, const isa::Semantics::Convention& convention) {
  const auto argument = [&](size_t index) { return Place::of_register(convention.arguments[index]); };
  Site site{.kind = Site::Kind::strings, .first = argument(0), .second = argument(1)};
  if (is_among(callee, {"strcmp", "strcasecmp", "strcoll"})) return site;
  if (is_among(callee, {"strstr", "strcasestr"})) return site.kind = Site::Kind::search, site;
  if (callee == "memmem")
    return Site{.kind = Site::Kind::search, .first = argument(0), .second = argument(2), .length = argument(3)};
  site.length = argument(2);
  if (is_among(callee, {"strncmp", "strncasecmp"})) return site;
  site.kind = Site::Kind::buffers;
  return is_among(callee, {"memcmp", "bcmp", "__memcmpeq", "CRYPTO_memcmp"}) ? std::optional(site) : std::nullopt;
}

// `test` of a register with itself compares it with zero.
std::optional<Site> site_of_effect(const isa::Effect& effect, bool sets_flags) {
  if (!can_be_read(effect.first) || !can_be_read(effect.second) || effect.size == 0 || effect.size > 8) return {};
  Site site{.first = effect.first, .second = effect.second, .size = effect.size};
  const bool is_itself = effect.first.kind == effect.second.kind && effect.first.base == effect.second.base &&
                         effect.first.kind == Place::Kind::value;
  site.is_part = effect.operation == Operation::bit_xor && !is_itself;
  if (effect.operation == Operation::compare || site.is_part) return site;
  if (effect.operation != Operation::bit_and || !sets_flags) return {};
  if (is_itself) site.second = Place::of_number(0);
  site.kind = is_itself ? Site::Kind::equality : Site::Kind::bits;
  return site;
}

}  // namespace

std::vector<Site> sites_in(const Graph& graph, Vertex block) {
  constexpr size_t most_sites = 6;
  const isa::Semantics& semantics =
      isa::semantics_of(graph.module_of(graph.routine_of(block)).program().image().machine());
  std::vector<Site> sites;
  size_t undecided = 0;  // The first site whose outcome nothing has used yet.
  for (const auto& [instruction, effects] : graph.effects_of(block)) {
    const bool sets_flags = std::ranges::count(effects, Operation::compare, &isa::Effect::operation) > 0;
    std::optional<Site> site = effects.empty() ? std::nullopt : site_of_effect(effects.front(), sets_flags);
    for (const Edge& edge : graph.edges[block]) {
      if (edge.from != instruction.address || edge.kind != Edge::Kind::call) continue;
      site = site_of_call(plain_name(&graph.routine_of(edge.to)), semantics.convention());
      sites.erase(
          std::remove_if(sites.begin() + static_cast<ptrdiff_t>(undecided), sites.end(), std::not_fn(&Site::is_text)),
          sites.end());
      undecided = sites.size();
    }
    if (site) {
      site->block = block;
      site->address = instruction.address;
      sites.push_back(*site);
    }
    for (const isa::Effect& effect : effects) {
      if (effect.operation != Operation::branch && effect.operation != Operation::choose) continue;
      for (Site& used : std::span(sites).subspan(std::exchange(undecided, sites.size()))) {
        used.yields_value = effect.operation == Operation::choose;
        if (used.kind == Site::Kind::equality && effect.condition > isa::Condition::not_equal)
          used.kind = Site::Kind::order;
      }
    }
  }
  // A sanitizer's own test ends the block.
  if (graph.blocks[block].decisions == 0)
    std::erase_if(sites, [](const Site& site) { return !site.is_text() && !site.yields_value; });
  if (sites.size() > most_sites) sites.erase(sites.begin(), sites.end() - most_sites);
  return sites;
}

int64_t Sighting::gap() const {
  const unsigned unused = 64 - 8U * site->size;
  return static_cast<int64_t>((numbers[0] - numbers[1]) << unused) >> unused;
}

Sighting sight(const Site& site, const Stop& stop, uint64_t bias) {
  Sighting sighting{
      .site = &site,
      .numbers = {stop.value_of(site.first, site.size, bias), stop.value_of(site.second, site.size, bias)}};
  if (!site.is_text()) return sighting;
  const size_t length =
      site.length ? std::min<uint64_t>(stop.value_of(*site.length, 8, bias), longest_text) : longest_text;
  for (const size_t side : {0U, 1U}) {
    std::string& text = sighting.texts[side] = stop.bytes_at(std::exchange(sighting.numbers[side], 0), length);
    if (site.kind == Site::Kind::strings || !site.length) text.resize(until_nul(text).size());
  }
  return sighting;
}

}  // namespace binsmith::reach
