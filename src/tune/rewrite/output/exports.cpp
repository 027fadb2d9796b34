// Where a copy has taken over its function's address, the old symbol simply follows. Any other part gets a symbol such
// as "parse.hot" or "parse.cold" at the end of the table. If the symbol has left and some old code still runs, that is
// "parse.old".
//
// Nothing is ever to bind to these, so they need no true hash. But glibc's dladdr walks the chains of the GNU hash
// table, so they join the last chain, with a hash of zero.
#include "rewrite/output/exports.h"

#include <algorithm>

#include "base/error.h"
#include "base/writer.h"
#include "elf/tables.h"

namespace binsmith::rewrite {
namespace {

std::string longer_gnu_hash(const elf::Section& table, size_t old_count, size_t added) {
  Reader in(table.bytes, ".gnu.hash");
  const uint64_t buckets = in.u32(), first = in.u32(), filter_words = in.u32();
  const uint64_t size = 16 + 8 * filter_words + 4 * (buckets + old_count - first);
  if (first >= old_count || size > table.bytes.size())
    throw FormatError("its GNU hash table does not match its symbols");
  std::string bytes(table.bytes.substr(0, size));
  bytes[size - 4] = static_cast<char>(bytes[size - 4] & ~1);
  bytes.append(4 * added, '\0');
  bytes[bytes.size() - 4] = 1;
  return bytes;
}

std::string longer_hash(const elf::Section& table, size_t old_count, size_t added) {
  Reader in(table.bytes, ".hash");
  std::string bytes(table.bytes);
  bytes.resize(4 * (2 + std::min<uint64_t>(in.u32(), bytes.size()) + old_count + added));
  store_raw(&bytes[4], static_cast<uint32_t>(old_count + added));
  return bytes;
}

bool goes_back(const Copy& copy, const program::Function& function) {
  const auto leads_there = [&](const isa::Fixup& fixup) {
    return fixup.space == Goal::Space::old_code && fixup.value != function.address() && function.contains(fixup.value);
  };
  return std::ranges::any_of(std::array{&copy.hot.code, &copy.cold.code, &copy.tables},
                             [&](const isa::Code* code) { return std::ranges::any_of(code->fixups, leads_there); });
}

}  // namespace

Exports::Exports(const Original& original, std::span<const Copy> copies, ElfWriter& out)
    : copies_(copies), table_(original.file().find(SHT_DYNSYM)) {
  if (table_ == nullptr) return;
  const elf::File& file = original.file();
  const std::vector<elf::Symbol> old = elf::read_symbols(file, *table_);
  std::string symbols(table_->bytes.substr(0, old.size() * sizeof(Elf64_Sym)));
  std::string names(file.section(table_->link).bytes);
  std::vector<bool> is_named(copies.size());
  for (size_t index = 0; index < old.size(); ++index) {
    const bool is_code = old[index].type == STT_FUNC && old[index].is_defined() && !old[index].is_local();
    const program::Function* function = is_code ? original.program().function_at(old[index].value) : nullptr;
    if (function == nullptr || function->address() != old[index].value) continue;
    const auto number = static_cast<size_t>(function - original.program().functions().data());
    const Copy& copy = copies[number];
    if (copy.takes_over_address) entries_.push_back({index, number, true});
    if (is_named[number]) continue;
    is_named[number] = true;
    const auto add = [&](std::string_view suffix) {
      auto symbol = load_raw<Elf64_Sym>(&symbols[index * sizeof(Elf64_Sym)]);
      symbol.st_name = static_cast<uint32_t>(names.size());
      symbol.st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC);
      append_raw(symbols, symbol);
      names.append(old[index].name).append(suffix).push_back('\0');
    };
    if (copy.takes_over_address && goes_back(copy, *function)) add(".old");
    for (const bool is_hot : {true, false}) {
      if ((is_hot ? copy.hot : copy.cold).code.size() == 0 || (is_hot && copy.takes_over_address)) continue;
      entries_.push_back({symbols.size() / sizeof(Elf64_Sym), number, is_hot});
      add(is_hot ? ".hot" : ".cold");
    }
  }
  const size_t added = symbols.size() / sizeof(Elf64_Sym) - old.size();
  if (added == 0) return;

  std::vector<std::pair<const elf::Section*, std::string>> tables;
  tables.emplace_back(&file.section(table_->link), std::move(names));
  tables.emplace_back(table_, std::move(symbols));
  if (const elf::Section* hash = file.find(SHT_GNU_HASH))
    tables.emplace_back(hash, longer_gnu_hash(*hash, old.size(), added));
  if (const elf::Section* hash = file.find(SHT_HASH)) tables.emplace_back(hash, longer_hash(*hash, old.size(), added));
  if (const elf::Section* versions = file.find(SHT_GNU_versym)) {
    std::string& bytes = tables.emplace_back(versions, versions->bytes.substr(0, 2 * old.size())).second;
    for (size_t count = 0; count < added; ++count) append_raw(bytes, uint16_t{VER_NDX_GLOBAL});
  }
  out.replace_tables(tables);
}

void Exports::write(const std::function<Address(size_t, bool)>& place_of, uint16_t section, ElfWriter& out) const {
  for (const auto& [index, function, is_hot] : entries_) {
    char* bytes = out.at(out.address_of(*table_) + index * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
    auto symbol = load_raw<Elf64_Sym>(bytes);
    symbol.st_value = place_of(function, is_hot);
    symbol.st_size = (is_hot ? copies_[function].hot : copies_[function].cold).code.size();
    symbol.st_shndx = section;
    store_raw(bytes, symbol);
  }
}

}  // namespace binsmith::rewrite
