// Who has taken each lock and address.
#pragma once

#include <unordered_map>

#include "explain/record/flow.h"
#include "explain/record/words.h"

namespace binsmith::explain {

// Whether two sockets cannot have these addresses at once, as "0.0.0.0:80" and "127.0.0.1:80".
bool addresses_clash(std::string_view one, std::string_view other);

class Claims {
 public:
  enum class Match : uint8_t { clash, same_port_only };

  struct Claim {
    ProcessId process = no_process;
    Order birth = 0;  // Tells it from a later process in its place.
    std::string subject;
  };

  void add(Claim claim);
  void drop(ProcessId process, const std::string& subject);
  std::vector<const Claim*> on(const std::string& subject, Match match) const;

 private:
  std::unordered_map<std::string, std::vector<Claim>> by_port_or_path_;
};

}  // namespace binsmith::explain
