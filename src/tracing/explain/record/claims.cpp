#include "explain/record/claims.h"

#include "base/text.h"
#include "explain/record/targets.h"

namespace binsmith::explain {

bool addresses_clash(std::string_view one, std::string_view other) {
  const auto covers = [](std::string_view wide, std::string_view narrow) {
    return wide.starts_with("[::]:") || (wide.starts_with("0.0.0.0:") && !narrow.starts_with('['));
  };
  return port_of(one) == port_of(other) && (one == other || covers(one, other) || covers(other, one));
}

void Claims::add(Claim claim) {
  constexpr size_t most_subjects = 10'000, most_on_one = 8;
  if (by_port_or_path_.size() == most_subjects) by_port_or_path_.clear();
  drop(claim.process, claim.subject);
  std::vector<Claim>& claims = by_port_or_path_[port_of(claim.subject)];
  if (claims.size() == most_on_one) claims.erase(claims.begin());
  claims.push_back(std::move(claim));
}

void Claims::drop(ProcessId process, const std::string& subject) {
  if (const auto found = by_port_or_path_.find(port_of(subject)); found != by_port_or_path_.end())
    std::erase_if(found->second, [&](const Claim& it) { return it.process == process && it.subject == subject; });
}

std::vector<const Claims::Claim*> Claims::on(const std::string& subject, Match match) const {
  std::vector<const Claim*> claims;
  const auto found = by_port_or_path_.find(port_of(subject));
  if (found == by_port_or_path_.end()) return claims;
  for (const Claim& claim : found->second) {
    if (addresses_clash(claim.subject, subject) == (match == Match::clash)) claims.push_back(&claim);
  }
  return claims;
}

}  // namespace binsmith::explain
