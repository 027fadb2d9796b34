#include "rewrite/original.h"

#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "elf/tables.h"
#include "rewrite/safety/reads.h"
#include "rewrite/safety/refusals.h"

namespace binsmith::rewrite {

Original::Original(std::string path, std::span<const std::string> debug_roots) : path_(std::move(path)) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path_, ignored)) throw Error("{} is a folder, not an ELF file", path_);
  Budget budget;
  content_ = read_file(path_, budget);
  try {
    read();
    find_debug_file(debug_roots);
  } catch (const Error& error) {
    throw Error("cannot rewrite {}: {}", path_, error.what());
  }
}

void Original::read() {
  const Bytes bytes = content_.bytes();
  if (!elf::is_elf(bytes))
    throw Error("it is {}", bytes.starts_with("#!") ? "a script, not an ELF file" : "not an ELF file");
  refuse_unfit_file(file_.emplace(bytes));
  refuse_run_times(program_.emplace(*file_));
  index_frames();
  measure_reach();
  intrusions_.emplace(*program_);
  looks_past_its_call_ = std::vector<std::atomic<Answer>>(program_->functions().size());
}

void Original::find_debug_file(std::span<const std::string> roots) {
  if (!symbols::has_debug_information(*file_)) debug_file_ = symbols::find_debug_file(*file_, path_, roots);
  for (const elf::Symbol& symbol :
       debug_file_ ? elf::read_symbols(debug_file_->file, SHT_SYMTAB) : std::vector<elf::Symbol>()) {
    if (symbol.type == STT_FUNC) stripped_names_.emplace(symbol.value, symbol.name);
  }
}

std::string_view Original::name_of(const program::Function& function) const {
  const auto found = function.symbol.empty() ? stripped_names_.find(function.address()) : stripped_names_.end();
  return found != stripped_names_.end() ? found->second : function.symbol;
}

void Original::measure_reach() {
  constexpr uint64_t most_growth = 10;  // Exact counters, with their tables.
  Address end = 0;
  uint64_t code_size = 0;
  for (const program::Region& region : image().regions()) {
    end = std::max(end, region.extent.end);
    if (!region.section->is_code()) continue;
    start_of_code_ = std::min(start_of_code_, region.extent.begin);
    code_size += region.bytes.size();
  }
  const uint64_t reach = encoder().facts().jump_reach;
  needs_veneers_ = code_size > 0 && end - start_of_code_ + most_growth * code_size + MiB > reach;
  has_guarded_branches_ = file_->find(".note.gnu.property") != nullptr;
}

isa::Code Original::jump_between(Address to) const {
  isa::Code code;
  const isa::Goal goal{isa::Goal::Space::old_data, to};
  needs_veneers_ ? encoder().veneer(goal, has_guarded_branches_, code) : encoder().far_branch({}, goal, code);
  return code;
}

void Original::index_frames() {
  for (const elf::FrameRecord& record : image().frames()) {
    try {
      if (!record.cie)
        cies_.emplace(record.at, elf::read_cie(image().bytes_from(record.at).substr(0, record.size), record));
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): its functions are left alone.
    }
    if (record.cie && record.code_size > 0) frames_.push_back(&record);
  }
  std::ranges::stable_sort(frames_, {}, [](const elf::FrameRecord* frame) { return frame->code.target; });
}

bool Original::looks_past_its_call(const program::Function& function) const {
  std::atomic<Answer>& known = looks_past_its_call_[static_cast<size_t>(&function - program_->functions().data())];
  if (known == Answer::unknown)
    known = !function.is_stub && rewrite::looks_past_its_call(*program_, function.address()) ? Answer::yes : Answer::no;
  return known == Answer::yes;
}

const elf::FrameRecord* Original::frame_at(Address address) const {
  const auto* found =
      program::last_at_or_before(frames_, address, [](const elf::FrameRecord* frame) { return frame->code.target; });
  return found != nullptr && address - (*found)->code.target < (*found)->code_size ? *found : nullptr;
}

const elf::Cie* Original::cie_of(const elf::FrameRecord& fde) const {
  const auto found = cies_.find(*fde.cie);
  return found != cies_.end() ? &found->second : nullptr;
}

}  // namespace binsmith::rewrite
