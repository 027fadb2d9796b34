// BOLT's text profiles, which give a place as a symbol and an offset.
#pragma once

#include "profile/profile.h"
#include "program/program.h"
#include "report/sink.h"

namespace binsmith::profile {

// BOLT's name for each function and cold part: "name", "name/N" for the Nth local of a name, or one made of its
// address.
class BoltNames {
 public:
  explicit BoltNames(const program::Program& program);

  // "1 NAME OFFSET", or the place that stands for everything outside.
  std::string place(Address address) const;
  std::optional<Address> find(std::string_view name) const;

 private:
  const program::Program& program_;
  std::vector<std::pair<Address, std::string>> by_address_;
  std::vector<std::pair<std::string, Address>> by_name_;
};

void write_fdata(const Profile& profile, const program::Program& program, report::Sink& out);

}  // namespace binsmith::profile
