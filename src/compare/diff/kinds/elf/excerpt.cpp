// Cuts two large programs down to what changed, with its surroundings.
//
// The graphs of two programs take some ten times the size of one, and every instruction must be decoded for them. That
// is the price of following addresses that moved. But after a patch or a changed constant nothing has moved, and the
// same address means the same thing on both sides. So we keep only the functions and data whose bytes differ, what
// those refer to, and what refers to them. The usual comparison then runs on that, and takes all else for equal, which
// it is.
//
// An excerpt lacks most uses of anything, so it can describe a change but never prove one harmless.
#include "diff/kinds/elf/excerpt.h"

#include "base/merge_runs.h"
#include "program/survey.h"

namespace binsmith::diff {
namespace {

using program::Extent;
using program::Image;

constexpr uint64_t least_file_size = 4 * MiB;
constexpr size_t most_changed_bytes = 16 * KiB;
constexpr uint64_t longest_function = 256 * KiB;
constexpr uint64_t data_margin = 4 * KiB;

bool lie_alike(const elf::Section& a, const elf::Section& b) {
  return a.name == b.name && a.type == b.type && a.flags == b.flags &&
         (!a.is_loaded() || (a.address == b.address && a.size == b.size && !holds_fat_binaries(a)));
}

bool is_one_place(std::span<const Address> places) { return places.back() - places.front() < 8; }

// With other symbols, slots or stubs, code whose bytes are the same may call something else.
bool binds_symbols(const elf::Section& section) {
  return (is_linker_table(section) && section.type != SHT_RELA && section.name != ".eh_frame_hdr") ||
         section.name.starts_with(".plt") || section.name.starts_with(".got");
}

// The address of each byte that differs. For a relocation, those are the places that it patches. Empty if an excerpt
// would miss some of what follows from them.
std::optional<std::vector<Address>> changed_places(Both<const elf::File*> files) {
  std::vector<Address> places;
  bool has_other_frames = false;
  const auto is_slot = [&](Address place) {
    return std::ranges::any_of(files.a->sections(), [&](const elf::Section& section) {
      return section.name.starts_with(".got") && place - section.address < section.size;
    });
  };
  for (const elf::Section& a : files.a->sections()) {
    const Both<Bytes> bytes{a.bytes, files.b->section(a.index).bytes};
    if (!a.is_loaded() || a.type == SHT_NOTE) continue;
    for (size_t at = 0; (at += common_prefix(clamped(bytes.a, at), clamped(bytes.b, at))) < bytes.a.size(); ++at) {
      if (places.size() >= most_changed_bytes || binds_symbols(a) || a.type == SHT_REL) return std::nullopt;
      has_other_frames |= a.name.starts_with(".eh_frame");
      if (a.type != SHT_RELA) places.push_back(a.address + at);
      for (const Side side : a.type == SHT_RELA ? sides : std::initializer_list<Side>()) {
        if (!files.a->is_64_bit()) return std::nullopt;
        places.push_back(Reader(bytes[side].substr(at - at % sizeof(Elf64_Rela)), "relocation").u64());
        if (is_slot(places.back())) return std::nullopt;
      }
    }
  }
  std::ranges::sort(places);
  if (places.empty() || (has_other_frames && !is_one_place(places))) return std::nullopt;
  return places;
}

class Cutter {
 public:
  Cutter(const Image& image, const Budget& clock, std::vector<Extent>& kept)
      : image_(image), clock_(clock), kept_(kept) {
    for (const program::Region& region : image.regions()) add_bounds(region.extent);
    for (const elf::FrameRecord& frame : image.frames())
      add_bounds({frame.code.target, frame.code.target + frame.code_size});
    for (const program::Symbol& symbol : image.symbols()) add_bounds({symbol.address, symbol.address + symbol.size});
    merge_runs(bounds_, std::identity());
  }

  // Returns those of the places whose users are worth knowing.
  std::vector<Address> keep_changes(std::span<const Address> places) {
    std::vector<Address> wanted;
    std::set<Address> targets;
    Extent last;
    for (const Address place : places) {
      if (last.contains(place) || !keep_around(place)) continue;
      if (!image_.region_at(place)->section->is_code()) {
        const std::optional<Address> target = image_.pointer_at(place - place % image_.machine().pointer_size);
        if (target && targets.insert(*target).second) keep_around(*target);
        wanted.push_back(place);
        continue;
      }
      last = kept_.back();
      sweep(last, [&](Address /*from*/, Address target) {
        if (targets.insert(target).second) keep_around(target);
      });
      if (image_.symbol_at(place) == nullptr) wanted.push_back(last.begin);
    }
    for (const program::Region& region : image_.regions()) {
      if (region.holds_stubs() || region.role == program::Role::slots) kept_.push_back(region.extent);
    }
    std::ranges::sort(wanted);
    return wanted;
  }

  void keep_users(std::span<const Address> wanted) {
    constexpr size_t most_users = 256;
    std::vector<std::pair<uint64_t, Address>> users;  // With how far from the change they point.
    const auto consider = [&](Address from, Address target) {
      const auto next = std::ranges::lower_bound(wanted, target);
      if (next == wanted.end() || *next - target >= data_margin) return;
      const bool is_code = image_.region_at(*next)->section->is_code();
      if (!is_code || *next == target) users.emplace_back(*next - target, from);
    };
    if (wanted.empty()) return;
    for (size_t at = 1; at < bounds_.size(); ++at) sweep({bounds_[at - 1], bounds_[at]}, consider);
    for (const program::Relocation& relocation : image_.relocations())
      consider(relocation.at, relocation.target.value_or(UINT64_MAX));
    std::ranges::sort(users);
    users.resize(std::min(users.size(), most_users));
    for (const auto& [distance, user] : users) keep_around(user);
  }

 private:
  void add_bounds(Extent extent) {
    if (extent.size() == 0) return;
    bounds_.push_back(extent.begin);
    bounds_.push_back(extent.end);
  }

  // Code is kept from one known boundary to the next. Data may have none for megabytes.
  bool keep_around(Address address) {
    const program::Region* region = image_.region_at(address);
    if (region == nullptr || is_linker_table(*region) || region->section->name == ".eh_frame") return false;
    const auto next = std::ranges::upper_bound(bounds_, address);
    Extent extent{next[-1], *next};
    if (region->section->is_code() && extent.size() > longest_function) extent = carved_around(address, extent);
    if (!region->section->is_code() && image_.symbol_at(address) == nullptr) {
      extent.begin = std::max(extent.begin, (address - std::min(address, data_margin)) / 16 * 16);
      extent.end = std::min(extent.end, address / 16 * 16 + 2 * data_margin);
    }
    kept_.push_back(extent);
    return true;
  }

  // Some programs have neither symbols nor unwind entries. Decoding from anywhere soon falls into step with the
  // instructions, and from the next padding on, with the functions.
  Extent carved_around(Address address, Extent code) const {
    constexpr uint64_t reach = 16 * KiB;
    Extent near{std::max(code.begin, (address - std::min(address, reach)) / 16 * 16),
                std::min(code.end, address + 4 * reach)};
    const isa::Isa& isa = image_.isa();
    for (Address at = near.begin; near.begin != code.begin && at < address;) {
      const std::optional<isa::Instruction> next = isa.decode(image_.bytes_from(at), at);
      at += next ? next->size : isa.alignment();
      if (!next || next->falls_through() || at < near.begin + 64) continue;
      at += isa.padding_size(image_.bytes_from(at).substr(0, 64));
      if (at % 16 != 0 || at > address) continue;
      near.begin = at;
      break;
    }
    for (const program::Piece& piece : program::carve(image_, near, {}, clock_)) {
      if (piece.extent.contains(address)) return piece.extent;
    }
    return near;
  }

  template <typename Visit>
  void sweep(Extent extent, Visit visit) {
    const program::Region* region = extent.size() > 0 ? image_.region_at(extent.begin) : nullptr;
    if (region == nullptr || !region->section->is_code()) return;
    const isa::Isa& isa = image_.isa();
    const bool has_absolute = image_.may_hold_absolute_addresses(extent.begin);
    const Bytes code = image_.bytes_from(extent.begin).substr(0, extent.size());
    for (size_t offset = 0; offset < code.size();) {
      if (++steps_ % 65536 == 0) clock_.check_time();
      if (!has_absolute) offset += isa.uneventful_size(code.substr(offset));
      const std::optional<isa::Instruction> next = isa.decode(code.substr(offset), extent.begin + offset);
      offset += next ? next->size : isa.alignment();
      if (next && next->use != isa::Use::none && (extent.size() > longest_function || !extent.contains(next->target)))
        visit(next->address, next->target);
      if (!next || !has_absolute) continue;
      for (const uint8_t field : {next->displacement_offset, next->immediate_offset}) {
        if (field != 0) visit(next->address, Reader(next->bytes().substr(field), "an operand").u32());
      }
    }
  }

  const Image& image_;
  const Budget& clock_;
  std::vector<Extent>& kept_;
  std::vector<Address> bounds_;  // Of regions, functions and variables.
  size_t steps_ = 0;
};

std::vector<Extent> joined(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, &Extent::begin);
  std::vector<Extent> apart;
  for (const Extent& extent : extents) {
    if (apart.empty() || apart.back().end < extent.begin) apart.push_back(extent);
    apart.back().end = std::max(apart.back().end, extent.end);
  }
  return apart;
}

}  // namespace

std::optional<ExcerptPair> cut_excerpts(const Scope& scope, Both<const elf::File*> files) {
  if (files.a->bytes().size() < least_file_size || files.a->header().type == ET_REL ||
      !std::ranges::equal(files.a->sections(), files.b->sections(), lie_alike))
    return std::nullopt;
  const std::optional<std::vector<Address>> places = changed_places(files);
  if (!places || !reordered_thread_locals(files).a.variables.empty()) return std::nullopt;

  Images images = for_both(
      [&](Side side) {
        scope.clock().check_time();
        return std::make_unique<Image>(*files[side]);
      },
      true);
  std::vector<Extent> kept;
  for (const Side side : sides) {
    scope.clock().check_time();
    Cutter cutter(*images[side], scope.clock(), kept);
    const std::vector<Address> wanted = cutter.keep_changes(*places);
    // Unchanged code is the same on both sides.
    if (side == Side::a) cutter.keep_users(wanted);
  }
  kept = joined(std::move(kept));
  for (const Side side : sides) images[side]->narrow_to(kept);
  return ExcerptPair{std::move(images), is_one_place(*places)};
}

bool have_same_bodies(const ProgramPair& programs) {
  return for_both([&](Side side) {
           uint64_t sum = 0;
           for (const Node& node : programs.graph(side).nodes())
             sum += node.kind == Node::Kind::function ? node.shape : 0;
           return sum;
         })
      .same();
}

}  // namespace binsmith::diff
