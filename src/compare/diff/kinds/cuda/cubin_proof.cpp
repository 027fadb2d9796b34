// Proves that two cubins differ only in nvcc's made-up names and in the tools' versions.
//
// A pid with one more digit lengthens the string tables, which moves every name and section after it. Ignoring offsets
// would hide a damaged one, so each must be shown to follow: a name is the same string of its table, and a section lies
// the same way behind the one before it. All other bytes must be equal.
#include <array>
#include <map>

#include "base/text.h"
#include "cuda/cubin.h"
#include "cuda/nvcc_names.h"
#include "diff/evidence/proofs.h"
#include "diff/kinds/cuda/device_code.h"

namespace binsmith::diff {
namespace {

using elf::File;
using elf::Section;

constexpr uint32_t second_symbol_table = SHT_LOPROC + 0x85;  // .nv.merc.symtab

// "release 13.0, V13.0.88" becomes "release 0.0, V0.0.0".
std::string with_numbers_zeroed(Bytes text) {
  std::string result;
  for (const char c : text) {
    if (!is_digit(c) || !result.ends_with('0')) result += is_digit(c) ? '0' : c;
  }
  return result;
}

bool names_a_release(const cuda::ToolNote& note) {
  return with_numbers_zeroed(note.version) == "Cuda compilation tools, release 0.0, V0.0.0" &&
         with_numbers_zeroed(note.build) == "Build cuda_0.0.r0.0/compiler.0_0";
}

// A header, a table or a section.
struct NamePlace {
  Both<uint64_t> offset;
  Both<uint64_t> size;
  uint64_t alignment = 1;
  bool has_slack = false;  // ptxas leaves room after a string table for strings that it then does not write.
};

class CubinProof {
 public:
  CubinProof(const Scope& scope, Both<const File*> files, DeviceComparison& out)
      : scope_(scope), files_(files), out_(out) {}

  std::vector<std::string> run() {
    const Both<const Section*> notes = files_.map([](const File* file) { return file->find(cuda::tool_notes_name); });
    const bool are_notes_explained = notes.a != nullptr && notes.b != nullptr && explain_tool_notes(notes);
    if (!same_header()) return {"its header"};

    std::vector<std::string> unproved;
    for (size_t index = 0; index < files_.a->sections().size(); ++index) {
      scope_.clock().check_time();
      const Both<const Section*> pair = files_.map([&](const File* file) { return &file->section(index); });
      const bool is_explained = are_notes_explained && pair.a == notes.a && pair.b == notes.b;
      if (!same_section_header(pair) || !(is_explained || same_content(pair)))
        unproved.push_back("section " + std::string(pair.a->name));
    }
    if (unproved.empty() && !same_layout()) return {"its layout"};
    return unproved;
  }

 private:
  struct Strings {
    bool are_same = false;
    Both<std::vector<size_t>> ends;  // Only if the bytes differ.
  };

  Both<uint64_t> header_word(size_t offset) const {
    return files_.map([&](const File* file) { return Reader(file->bytes(), "cubin header").seek(offset).u64(); });
  }

  bool same_bytes(size_t offset, size_t size) const {
    return files_.map([&](const File* file) { return file->bytes().substr(offset, size); }).same();
  }

  // All but where the two tables are.
  bool same_header() const {
    constexpr size_t flags = offsetof(Elf64_Ehdr, e_flags);
    return files_.a->is_64_bit() && files_.a->header().identity[EI_DATA] == ELFDATA2LSB &&
           same_bytes(0, offsetof(Elf64_Ehdr, e_phoff)) && same_bytes(flags, sizeof(Elf64_Ehdr) - flags) &&
           files_.a->sections().size() == files_.b->sections().size() &&
           files_.a->segments().size() == files_.b->segments().size();
  }

  bool explain_tool_notes(Both<const Section*> sections) {
    if (sections.a->bytes == sections.b->bytes || sections.a->type != SHT_NOTE || sections.a->is_loaded()) return false;
    const auto lists = sections.map([](const Section* section) { return cuda::read_tool_notes(section->bytes); });
    if (!lists.a || !lists.b || lists.a->size() != lists.b->size()) return false;
    bool has_reason = false;
    for (size_t at = 0; at < lists.a->size(); ++at) {
      const Both<cuda::ToolNote> notes{(*lists.a)[at], (*lists.b)[at]};
      const auto& [a, b] = notes;
      if (a.format != b.format || a.tool != b.tool || !notes.all(names_a_release)) return false;
      if (a.object != b.object && !same_but_for_names({a.object, b.object})) return false;
      has_reason =
          has_reason || a.object != b.object || a.options != b.options || a.version != b.version || a.build != b.build;
      const auto add = [&](Cause cause, const std::string& change) {
        out_.notes.push_back({cause, fmt::format("{} {}", a.tool, change)});
      };
      if (a.options != b.options) add(Cause::compiler_flags, change_text({trim(a.options), trim(b.options)}));
      if (a.version != b.version) {
        add(Cause::toolchain_version, fmt::format("{} → {}", cut(a.version, 'V').second, cut(b.version, 'V').second));
      } else if (a.build != b.build) {
        add(Cause::toolchain_version, change_text({a.build, b.build}));
      }
    }
    return has_reason;
  }

  bool same_but_for_names(Both<Bytes> texts) {
    return (texts.same() || texts.map(cuda::without_nvcc_names).same()) && out_.add_renamings(texts);
  }

  const Strings& strings(uint32_t index) {
    const auto [place, is_new] = strings_.try_emplace(index);
    Strings& result = place->second;
    if (!is_new) return result;
    const Both<Bytes> bytes = files_.map([&](const File* file) { return file->section(index).bytes; });
    result.are_same = same_but_for_names(bytes);
    if (!result.are_same || bytes.same()) return result;
    for (const Side side : sides) {
      for (size_t at = bytes[side].find('\0'); at != Bytes::npos; at = bytes[side].find('\0', at + 1))
        result.ends[side].push_back(at);
    }
    return result;
  }

  bool is_string_table(uint32_t index) const {
    if (index >= files_.a->sections().size()) return false;
    return files_.a->section(index).type == SHT_STRTAB && !files_.a->section(index).is_loaded();
  }

  bool same_name(uint32_t table, Both<uint32_t> offsets) {
    // A table that differs otherwise is reported by itself.
    if (!is_string_table(table) || strings(table).ends.a.empty()) return offsets.same();
    const auto position = [&](Side side) {
      const std::vector<size_t>& ends = strings(table).ends[side];
      const auto end = std::ranges::lower_bound(ends, offsets[side]);
      return std::pair(end - ends.begin(), offsets[side] - (end == ends.begin() ? 0 : end[-1] + 1));
    };
    return position(Side::a) == position(Side::b) &&
           (position(Side::a).second == 0 || files_.a->section(table).size == files_.b->section(table).size);
  }

  // All but its offset and size.
  bool same_section_header(Both<const Section*> pair) {
    const auto fields = [](const Section* at) {
      return std::array<uint64_t, 7>{at->type, at->flags,     at->address,   at->link,
                                     at->info, at->alignment, at->entry_size};
    };
    const Both<uint64_t> tables = header_word(offsetof(Elf64_Ehdr, e_shoff));
    const auto name = [&](Side side) {
      return Reader(files_[side]->bytes(), "cubin section")
          .seek(tables[side] + pair.a->index * sizeof(Elf64_Shdr))
          .u32();
    };
    const Section* names = files_.a->section_names();
    return pair.map(fields).same() && same_name(names != nullptr ? names->index : 0, {name(Side::a), name(Side::b)});
  }

  bool same_content(Both<const Section*> pair) {
    if (is_string_table(pair.a->index)) return strings(pair.a->index).are_same;
    // With -lineinfo a cubin holds its PTX, which it refers to by line.
    if (contains(pair.a->name, "nv_debug_ptx_txt") && !pair.a->is_loaded() && !pair.a->bytes.empty())
      return same_but_for_names(pair.map(&Section::bytes));
    if (pair.a->size != pair.b->size || pair.a->bytes.size() != pair.b->bytes.size()) return false;
    if (pair.a->type == SHT_SYMTAB || pair.a->type == second_symbol_table) return same_symbols(pair);
    return pair.a->bytes == pair.b->bytes;
  }

  bool same_symbols(Both<const Section*> pair) {
    constexpr size_t after_name = sizeof(Elf64_Sym) - 4;
    Both<Reader> in = pair.map([](const Section* section) { return Reader(section->bytes, "cubin symbol"); });
    while (in.a.remaining() >= sizeof(Elf64_Sym)) {
      if (!same_name(pair.a->link, {in.a.u32(), in.b.u32()}) || in.a.take(after_name) != in.b.take(after_name))
        return false;
    }
    return in.a.rest() == in.b.rest();
  }

  std::vector<NamePlace> places() const {
    const auto table = [&](size_t field, uint64_t size) { return NamePlace{header_word(field), {size, size}, 8}; };
    std::vector<NamePlace> result{{{0, 0}, {sizeof(Elf64_Ehdr), sizeof(Elf64_Ehdr)}}};
    for (const Section& a : files_.a->sections()) {
      const Section& b = files_.b->section(a.index);
      result.push_back({{a.offset, b.offset},
                        {a.bytes.size(), b.bytes.size()},
                        std::max<uint64_t>(a.alignment, 1),
                        a.type == SHT_STRTAB});
    }
    result.push_back(table(offsetof(Elf64_Ehdr, e_shoff), files_.a->sections().size() * sizeof(Elf64_Shdr)));
    result.push_back(table(offsetof(Elf64_Ehdr, e_phoff), files_.a->segments().size() * sizeof(Elf64_Phdr)));
    std::ranges::stable_sort(result, {},
                             [](const NamePlace& place) { return std::pair(place.offset.a, place.offset.b); });
    return result;
  }

  // Whether the bytes from `start` up to `end` are equal, or are on both sides just the zeros that are expected there.
  bool same_gap(Both<uint64_t> start, Both<uint64_t> end, uint64_t alignment, bool has_slack) const {
    const auto gap = [&](Side side) { return clamped(files_[side]->bytes(), start[side], end[side] - start[side]); };
    const auto is_padding = [&](Side side) {
      return end[side] % alignment == 0 && (has_slack || end[side] - start[side] < alignment) && all_zero(gap(side));
    };
    if (end.a < start.a || end.b < start.b) return false;
    return (end.a - start.a == end.b - start.b && gap(Side::a) == gap(Side::b)) ||
           (is_padding(Side::a) && is_padding(Side::b));
  }

  bool same_layout() const {
    std::set<std::pair<uint64_t, uint64_t>> edges;
    std::set<std::array<uint64_t, 4>> seen;
    Both<uint64_t> end{};
    bool follows_slack = false;
    for (const auto& [offset, size, alignment, has_slack] : places()) {
      // Sections may share their bytes, and an empty one may stand at any edge.
      const bool is_shared = !seen.insert({offset.a, offset.b, size.a, size.b}).second;
      if (is_shared || (size.a == 0 && size.b == 0 && edges.contains({offset.a, offset.b}))) continue;
      if (!same_gap(end, offset, alignment, std::exchange(follows_slack, has_slack))) return false;
      end = {offset.a + size.a, offset.b + size.b};
      edges.insert({{offset.a, offset.b}, {end.a, end.b}});
    }
    const Both<Bytes> tails = for_both([&](Side side) { return clamped(files_[side]->bytes(), end[side]); });
    if (!tails.same() && !tails.all([](Bytes tail) { return tail.size() < 8 && all_zero(tail); })) return false;

    for (size_t at = 0; at < files_.a->segments().size(); ++at) {
      const elf::Segment& a = files_.a->segments()[at];
      const elf::Segment& b = files_.b->segments()[at];
      const auto fields = [](const elf::Segment& of) {
        return std::tuple(of.type, of.flags, of.address, of.physical_address, of.alignment,
                          of.memory_size - of.file_size);
      };
      if (fields(a) != fields(b) || !edges.contains({a.offset, b.offset}) ||
          !edges.contains({a.offset + a.file_size, b.offset + b.file_size}))
        return false;
    }
    return true;
  }

  const Scope& scope_;
  Both<const File*> files_;
  DeviceComparison& out_;
  std::map<uint32_t, Strings> strings_;
};

}  // namespace

std::vector<std::string> prove_same_cubin(const Scope& scope, Both<const File*> cubins, DeviceComparison& out) {
  return CubinProof(scope, cubins, out).run();
}

}  // namespace binsmith::diff
