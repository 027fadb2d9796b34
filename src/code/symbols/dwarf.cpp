// All that needs LLVM's DWARF reader, whose headers are slow to compile. No two calls share a context, which makes them
// safe across threads.
#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>

#include <set>

#include "base/error.h"
#include "symbols/compile_units.h"
#include "symbols/debug_section.h"
#include "symbols/dwarf_checks.h"
#include "symbols/line_tables.h"

namespace binsmith::symbols {
namespace {

enum class Wanted : uint8_t { units, lines };

// Everything is unpacked up front, as an exception must not pass through LLVM.
class Sections : public llvm::DWARFObject {
 public:
  Sections(const elf::File& file, Wanted wanted) : file_(file) {
    info_ = load("info");
    if (info_.Data.empty()) return;
    abbreviations_ = load("abbrev");
    check_units(file.reader(info_.Data, ".debug_info"), file.reader(abbreviations_.Data, ".debug_abbrev"));
    strings_ = load("str");
    string_offsets_ = load("str_offsets");
    line_strings_ = load("line_str");
    if (wanted == Wanted::units) return;
    lines_ = load("line");
    addresses_ = load("addr");
    ranges_ = load("ranges");
    range_lists_ = load("rnglists");
  }

  llvm::StringRef getFileName() const override { return ""; }
  bool isLittleEndian() const override { return file_.header().identity[EI_DATA] == ELFDATA2LSB; }
  uint8_t getAddressSize() const override { return file_.is_64_bit() ? 8 : 4; }
  void forEachInfoSections(llvm::function_ref<void(const llvm::DWARFSection&)> take) const override { take(info_); }
  llvm::StringRef getAbbrevSection() const override { return abbreviations_.Data; }
  llvm::StringRef getStrSection() const override { return strings_.Data; }
  llvm::StringRef getLineStrSection() const override { return line_strings_.Data; }
  const llvm::DWARFSection& getStrOffsetsSection() const override { return string_offsets_; }
  const llvm::DWARFSection& getLineSection() const override { return lines_; }
  const llvm::DWARFSection& getAddrSection() const override { return addresses_; }
  const llvm::DWARFSection& getRangesSection() const override { return ranges_; }
  const llvm::DWARFSection& getRnglistsSection() const override { return range_lists_; }

  // Relocations have been applied.
  std::optional<llvm::RelocAddrEntry> find(const llvm::DWARFSection& /*section*/, uint64_t /*at*/) const override {
    return {};
  }

  Reader line_reader() const { return file_.reader(lines_.Data, ".debug_line"); }

 private:
  llvm::DWARFSection load(std::string_view kind) {
    return {.Data = contents_.emplace_back(read_debug_section(file_, kind)).bytes()};
  }

  const elf::File& file_;
  std::vector<Blob> contents_;
  llvm::DWARFSection info_, abbreviations_, strings_, string_offsets_, line_strings_;
  llvm::DWARFSection lines_, addresses_, ranges_, range_lists_;
};

}  // namespace

// A context whose complaints become exceptions. By default it would print them.
class Dwarf {
 public:
  Dwarf(const elf::File& file, Wanted wanted)
      : context_(std::make_unique<Sections>(file, wanted), "", listener(), listener()) {}

  std::vector<CompileUnit> compile_units() {
    std::vector<CompileUnit> units;
    for (const auto& unit : context_.compile_units()) {
      const llvm::DWARFDie entry = unit->getUnitDIE();
      check();
      if (!entry) throw FormatError("the DWARF unit at {:#x} is empty", unit->getOffset());
      if (entry.getTag() == llvm::dwarf::DW_TAG_partial_unit) continue;
      units.push_back({text_of(entry, llvm::dwarf::DW_AT_name), text_of(entry, llvm::dwarf::DW_AT_comp_dir),
                       text_of(entry, llvm::dwarf::DW_AT_producer)});
    }
    check();
    return units;
  }

  std::optional<SourceLine> line_at(uint64_t address) {
    llvm::DWARFCompileUnit* unit = context_.getCompileUnitForCodeAddress(address);
    const llvm::DWARFDebugLine::LineTable* table = unit == nullptr ? nullptr : lines_of(*unit);
    check();
    if (table == nullptr) return {};
    const uint32_t index = table->lookupAddress({.Address = address});
    if (index >= table->Rows.size() || table->Rows[index].Line == 0) return {};

    SourceLine found{.line = table->Rows[index].Line};
    const std::string directory = text_of(unit->getUnitDIE(), llvm::dwarf::DW_AT_comp_dir);
    if (!table->getFileNameByIndex(table->Rows[index].File, directory,
                                   llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath, found.path))
      return {};
    return found;
  }

 private:
  std::function<void(llvm::Error)> listener() {
    return [this](llvm::Error error) {
      std::string message = llvm::toString(std::move(error));
      if (complaint_.empty()) complaint_ = std::move(message);
    };
  }

  void check() const {
    if (!complaint_.empty()) throw FormatError("damaged DWARF: {}", complaint_);
  }

  std::string text_of(const llvm::DWARFDie& entry, llvm::dwarf::Attribute attribute) {
    const std::optional<llvm::DWARFFormValue> value = entry.find(attribute);
    // dwz moves shared strings to another file, which is no damage.
    if (!value || value->getForm() == llvm::dwarf::DW_FORM_GNU_strp_alt ||
        value->getForm() == llvm::dwarf::DW_FORM_strp_sup)
      return "";
    llvm::Expected<const char*> text = value->getAsCString();
    if (text) return *text == nullptr ? "" : *text;
    listener()(text.takeError());
    return "";
  }

  const llvm::DWARFDebugLine::LineTable* lines_of(llvm::DWARFUnit& unit) {
    const auto offset = llvm::dwarf::toSectionOffset(unit.getUnitDIE().find(llvm::dwarf::DW_AT_stmt_list));
    if (!offset) return nullptr;
    if (!checked_tables_.contains(*offset)) {
      check_line_header(static_cast<const Sections&>(context_.getDWARFObj()).line_reader().seek(*offset));
      checked_tables_.insert(*offset);
    }
    auto table = context_.getLineTableForUnit(&unit, listener());
    if (table) return *table;
    listener()(table.takeError());
    return nullptr;
  }

  std::string complaint_;  // The first.
  std::set<uint64_t> checked_tables_;
  llvm::DWARFContext context_;
};

std::vector<CompileUnit> read_compile_units(const elf::File& file) {
  return Dwarf(file, Wanted::units).compile_units();
}

LineTables::LineTables(const elf::File& file) : dwarf_(std::make_unique<Dwarf>(file, Wanted::lines)) {}

LineTables::~LineTables() = default;

std::optional<SourceLine> LineTables::line_at(uint64_t address) { return dwarf_->line_at(address); }

}  // namespace binsmith::symbols
