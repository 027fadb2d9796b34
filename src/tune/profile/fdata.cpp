#include "profile/fdata.h"

#include <map>

#include "base/text.h"
#include "elf/tables.h"
#include "profile/transfers.h"
#include "program/image.h"

namespace binsmith::profile {

BoltNames::BoltNames(const program::Program& program) : program_(program) {
  const elf::File& file = program.image().file();
  const elf::Section* table = file.find(SHT_SYMTAB) != nullptr ? file.find(SHT_SYMTAB) : file.find(SHT_DYNSYM);
  std::vector<elf::Symbol> symbols = table != nullptr ? elf::read_symbols(file, *table) : std::vector<elf::Symbol>();
  std::ranges::stable_sort(symbols, {}, &elf::Symbol::value);
  std::map<std::string_view, size_t> locals;
  std::map<Address, std::string> names;
  for (const elf::Symbol& symbol : symbols) {
    if (!symbol.is_defined() || symbol.name.empty() || symbol.type == STT_FILE) continue;
    std::string name =
        symbol.is_local() ? fmt::format("{}/{}", symbol.name, ++locals[symbol.name]) : std::string(symbol.name);
    if (symbol.type == STT_FUNC) names.try_emplace(symbol.value, name);
    by_name_.emplace_back(std::move(name), symbol.value);
  }
  for (const program::Function& function : program.functions()) {
    for (const program::Extent& part : function.parts) {
      const auto known = names.find(part.begin);
      by_address_.emplace_back(part.begin, known != names.end() ? known->second
                                           : function.is_stub   ? fmt::format("{}@PLT", function.symbol)
                                                                : fmt::format("__BOLT_FDE_FUNCat{:x}", part.begin));
      if (known == names.end()) by_name_.emplace_back(by_address_.back().second, part.begin);
    }
  }
  std::ranges::sort(by_address_);
  std::ranges::sort(by_name_);
}

std::string BoltNames::place(Address address) const {
  const auto* part = program::last_at_or_before(by_address_, address, &std::pair<Address, std::string>::first);
  if (part == nullptr || program_.function_at(address) == nullptr) return "0 [unknown] 0";
  return fmt::format("1 {} {:x}", replace_all(printable(replace_all(part->second, "\\", "\\\\")), " ", "\\ "),
                     address - part->first);
}

std::optional<Address> BoltNames::find(std::string_view name) const {
  const auto found =
      std::ranges::lower_bound(by_name_, name, {}, [](const auto& item) { return std::string_view(item.first); });
  return found != by_name_.end() && found->first == name ? std::optional(found->second) : std::nullopt;
}

void write_fdata(const Profile& profile, const program::Program& program, report::Sink& out) {
  const BoltNames names(program);
  std::map<Address, uint64_t> explained_calls;
  for (const Function& counts : profile.functions) {
    const program::Function* function = counts.blocks.empty() ? nullptr : program.function_at(counts.address);
    if (function == nullptr) continue;
    for (const auto& [from, to, count, kind] : transfers_of(counts, program.body_of(*function))) {
      out.print("{} {} 0 {}\n", names.place(from), names.place(to), count);
      if (kind == Transfer::Kind::call || !function->contains(to)) explained_calls[to] += count;
    }
  }
  for (const Function& counts : profile.functions) {
    if (counts.calls > explained_calls[counts.address])
      out.print("{} {} 0 {}\n", names.place(0), names.place(counts.address),
                counts.calls - explained_calls[counts.address]);
  }
}

}  // namespace binsmith::profile
