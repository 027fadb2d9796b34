// A copy is right as long as nobody asks where it is. A garbage collector that finds a frame's roots by its return
// address asks, and so does a signal handler that looks up the faulting instruction. Their tables list old addresses,
// so the lookup fails, and perhaps only after hours: OCaml needs its tables at the first collection.
//
// Names find the run-times that we know, but a stripped file has none, and there are always more run-times. So we also
// go by the shape of the tables, whose entries are whole addresses or 32-bit distances from the entry itself:
//
//  - Many entries in a row lead to just after a call. One byte of code in twenty does, so four in a row are no chance.
//  - Or the table is a section of its own, which the linker gathers and the program walks from __start_ to __stop_.
#include "rewrite/safety/address_lists.h"

#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/writer.h"
#include "program/image.h"

namespace binsmith::rewrite {
namespace {

// What these list is restarted or rewritten while the program runs, even at a function's first instruction.
constexpr auto lists_of_sites =
    std::to_array<std::string_view>({"__rseq_cs", "__rseq_table", "__patchable_function_entries", "xray_instr_map"});

constexpr size_t shortest_table = 4;
constexpr size_t shortest_frame_table = 32;

bool is_identifier(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

class ListFinder {
 public:
  explicit ListFinder(const program::Program& program) : program_(program), image_(program.image()) {
    for (const program::Region& region : image_.regions()) {
      if (region.section->is_code()) code_ = {std::min(code_.begin, region.extent.begin), region.extent.end};
    }
  }

  std::vector<Address> run() {
    for (const program::Region& region : image_.regions()) {
      if (!holds_programs_data(*region.section)) continue;
      const std::vector<Address> whole = whole_addresses(region);
      const std::vector<Address> relative = relative_addresses(region);
      add_return_addresses(*region.section, whole);
      add_return_addresses(*region.section, relative);
      if (!is_identifier(region.section->name)) continue;
      add_gathered(*region.section, whole);
      // Any word may seem to be a distance. In such a table the first is one, and one in four at least.
      const bool is_table = !relative.empty() && relative.front() == relative_at(region, 0) &&
                            relative.size() * 16 >= region.bytes.size();
      if (is_table) add_gathered(*region.section, relative);
    }
    return std::move(listed_);
  }

 private:
  std::vector<Address> whole_addresses(const program::Region& region) const {
    std::vector<Address> found;
    const std::span<const program::Relocation> relocations = image_.relocations();
    for (auto next = std::ranges::lower_bound(relocations, region.extent.begin, {}, &program::Relocation::at);
         next != relocations.end() && next->at < region.extent.end; ++next) {
      if (code_.contains(next->target.value_or(0))) found.push_back(*next->target);
    }
    if (!image_.has_fixed_address()) return found;
    for (uint64_t offset = 0; offset + 8 <= region.bytes.size(); offset += 8) {
      if (const auto word = load_raw<Address>(&region.bytes[offset]); code_.contains(word)) found.push_back(word);
    }
    return found;
  }

  static Address relative_at(const program::Region& region, uint64_t offset) {
    return region.extent.begin + offset + static_cast<Address>(int64_t{load_raw<int32_t>(&region.bytes[offset])});
  }

  std::vector<Address> relative_addresses(const program::Region& region) const {
    std::vector<Address> found;
    for (uint64_t offset = 0; offset + 4 <= region.bytes.size(); offset += 4) {
      if (const Address target = relative_at(region, offset); code_.contains(target)) found.push_back(target);
    }
    return found;
  }

  bool is_inner(Address address) const {
    const program::Function* owner = program_.function_at(address);
    return owner != nullptr && std::ranges::count(owner->parts, address, &program::Extent::begin) == 0;
  }

  void add_gathered(const elf::Section& section, std::span<const Address> addresses) {
    const bool lists_sites = std::ranges::count(lists_of_sites, section.name) > 0;
    for (const Address address : addresses) {
      if (!lists_sites && !is_inner(address)) continue;
      // Room for a patch may stand before its function.
      const bool is_before = program_.function_at(address) == nullptr;
      listed_.push_back(address + (is_before ? program_.isa().padding_size(image_.bytes_from(address)) : 0));
    }
  }

  // The cases of a switch may each follow a call that never returns, but they lie in one function. And a jump table
  // that is misread as distances gives neighbouring addresses wherever it repeats a case.
  void add_return_addresses(const elf::Section& section, std::span<const Address> addresses) {
    std::set<Address> run;
    std::set<const program::Function*> owners;
    const auto end_run = [&] {
      if (run.size() >= shortest_frame_table && owners.size() >= shortest_table)
        throw Error(
            "its section {} lists the return addresses of its calls, as OCaml's frame tables do, so they "
            "cannot move",
            section.name);
      if (run.size() >= shortest_table && owners.size() > 1) listed_.insert(listed_.end(), run.begin(), run.end());
      run.clear();
      owners.clear();
    };
    for (const Address address : addresses) {
      if (follows_call(program_, address) && is_inner(address - 1) && !is_entry(address)) {
        run.insert(address);
        owners.insert(program_.function_at(address - 1));
      } else {
        end_run();
      }
    }
    end_run();
  }

  bool is_entry(Address address) const { return program_.function_at(address) != nullptr && !is_inner(address); }

  const program::Program& program_;
  const program::Image& image_;
  program::Extent code_{UINT64_MAX, 0};
  std::vector<Address> listed_;
};

}  // namespace

std::vector<Address> listed_addresses(const program::Program& program) { return ListFinder(program).run(); }

bool follows_call(const program::Program& program, Address address) {
  constexpr size_t longest_call = 7;
  const Bytes before = program.image().bytes_from(address - longest_call).substr(0, longest_call);
  const size_t step = program.isa().alignment();
  for (size_t size = step; size <= longest_call && before.size() == longest_call; size += step) {
    const auto call = program.isa().decode(before.substr(longest_call - size), address - size);
    if (!call || call->size != size) continue;
    if (call->flow == isa::Flow::indirect_call) return true;
    if (call->flow == isa::Flow::call && program.function_at(call->target) != nullptr) return true;
  }
  return false;
}

// A fuzzer's table of every block only serves its reports.
bool holds_programs_data(const elf::Section& section) {
  return section.type == SHT_PROGBITS && !section.is_code() && !section.name.starts_with(".eh_frame") &&
         !section.name.starts_with(".gcc_except_table") && section.name != ".sframe" && section.name != "__sancov_pcs";
}

}  // namespace binsmith::rewrite
