#include "explain/record/targets.h"

#include <fmt/core.h>

#include "base/text.h"

namespace binsmith::explain {
namespace {

bool may_need_tidying(std::string_view path) {
  unsigned found = 0;
  for (size_t at = 1; at < path.size(); ++at)
    found |= static_cast<unsigned>(path[at] == '/') &
             (static_cast<unsigned>(path[at - 1] == '/') | static_cast<unsigned>(path[at - 1] == '.'));
  return found != 0;
}

}  // namespace

std::string joined(std::string_view folder, std::string name) {
  if (!name.starts_with('/') && !folder.empty()) name = fmt::format("{}/{}", folder, name);
  while (may_need_tidying(name) && (contains(name, "/./") || contains(name, "//")))
    name = replace_all(replace_all(name, "/./", "/"), "//", "/");
  if (name.starts_with("./")) name.erase(0, 2);
  if (name.ends_with("/.")) name.pop_back();
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  return name;
}

std::string port_of(std::string_view address) {
  return std::string(contains(address, ":") ? address.substr(address.rfind(':')) : address);
}

std::string target_of(const Dossier& dossier, const trace::Slot& slot) {
  const auto known = dossier.descriptors->find(slot.number);
  // The address that a socket was connected to says more than its inode.
  const bool is_address = known != dossier.descriptors->end() && known->second.is_socket;
  if (slot.target && !(slot.target->starts_with("socket:") && is_address)) return *slot.target;
  return known != dossier.descriptors->end() ? known->second.target : "";
}

}  // namespace binsmith::explain
