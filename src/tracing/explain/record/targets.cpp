#include "explain/record/targets.h"

#include <fmt/core.h>

#include "base/text.h"
#include "trace/notation.h"

namespace binsmith::explain {
namespace {

using trace::field;
using trace::number_in;
using trace::string_in;

bool may_need_tidying(std::string_view path) {
  unsigned found = 0;
  for (size_t at = 1; at < path.size(); ++at)
    found |= static_cast<unsigned>(path[at] == '/') &
             (static_cast<unsigned>(path[at - 1] == '/') | static_cast<unsigned>(path[at - 1] == '.'));
  return found != 0;
}

}  // namespace

int descriptor_in(std::string_view value) { return static_cast<int>(number_in(value).value_or(-1)); }

std::string joined(std::string_view folder, std::string name) {
  if (!name.starts_with('/') && !folder.empty()) name = fmt::format("{}/{}", folder, name);
  while (may_need_tidying(name) && (contains(name, "/./") || contains(name, "//")))
    name = replace_all(replace_all(name, "/./", "/"), "//", "/");
  if (name.starts_with("./")) name.erase(0, 2);
  if (name.ends_with("/.")) name.pop_back();
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  return name;
}

std::string target_of(const Dossier& dossier, std::string_view descriptor) {
  std::optional<std::string> shown = trace::target_in(descriptor);
  const auto known = dossier.descriptors->find(descriptor_in(descriptor));
  // The address that a socket was connected to says more than its inode.
  const bool is_address = known != dossier.descriptors->end() && known->second.is_socket;
  if (shown && !(shown->starts_with("socket:") && is_address)) return *std::move(shown);
  return known != dossier.descriptors->end() ? known->second.target : "";
}

std::string address_in(std::string_view sockaddr) {
  const std::string_view port =
      cut(field(sockaddr, contains(sockaddr, "sin6_port") ? "sin6_port" : "sin_port"), '(').second;
  const std::optional<trace::Quoted> host = string_in(sockaddr);
  if (!host) return {};
  if (!number_in(port)) return (contains(sockaddr, "=@") ? "@" : "") + host->bytes;
  return fmt::format("{}:{}", contains(host->bytes, ":") ? "[" + host->bytes + "]" : host->bytes, *number_in(port));
}

}  // namespace binsmith::explain
