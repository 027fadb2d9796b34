#include "outline/apple/mach_o.h"

#include <fmt/core.h>

#include <array>

#include "base/apple_processors.h"
#include "base/text.h"

namespace binsmith::outline {
namespace {

std::string apple_version(uint32_t number) {
  return fmt::format("{}.{}{}", number >> 16U, number >> 8U & 255U,
                     number % 256 == 0 ? "" : fmt::format(".{}", number % 256));
}

class MachOReader {
 public:
  explicit MachOReader(Bytes bytes)
      : bytes_(bytes),
        allowance_(bytes),
        out_{.essence = std::string(bytes)},
        own_{{bytes, "Mach-O file", bytes[0] == '\xfe' ? std::endian::big : std::endian::little}} {}

  Outline run() {
    read_header();
    Reader in = own_.file.part(own_.is_wide ? 32 : 28, own_.file.u32(20), "Mach-O load commands").from(0);
    for (uint32_t count = own_.file.u32(16); count > 0; --count) {
      const uint64_t offset = own_.file.offset_of(in.rest());
      read_command(
          own_.file.part(offset, in.take(own_.file.u32(offset + 4), "a load command").size(), "Mach-O load command"));
    }
    out_.add(Entry::Kind::import, "libraries", libraries_);
    out_.add(Entry::Kind::search_path, "run path", run_path_);
    read_symbols();
    for (const MachO::Section& section : own_.sections)
      out_.add_minor(Entry::Kind::bytes, printable(fmt::format("section {},{}", section.segment, section.name)),
                     std::string(section.content));
    if (!out_.about.is_big_endian) lay_out(own_, allowance_, out_.layout);
    finish_essence();
    return std::move(out_);
  }

 private:
  void read_header() {
    const Structure& header = own_.file;
    const uint32_t type = header.u32(12);
    const std::string_view machine = apple_processor(header.u32(4), header.u32(8)).machine;
    own_.is_wide = header.u32(0) % 2 != 0;
    out_.about = {type == 1   ? "Mach-O object file"
                  : type == 2 ? "Mach-O program"
                  : type == 6 ? "Mach-O library"
                  : type == 8 ? "Mach-O bundle"
                              : "Mach-O file",
                  std::string(machine), own_.is_wide ? 64U : 32U, bytes_[0] == '\xfe', false};
    out_.layout.machine = machine;
    out_.layout.is_object = type == 1;
    out_.add(Entry::Kind::data, "processor", fmt::format("{} ({:#x})", out_.about.machine, header.u32(8)));
    out_.add(Entry::Kind::data, "type", out_.about.kind);
    out_.add(Entry::Kind::data, "flags", fmt::format("{:#x}", header.u32(24)));
  }

  void read_segment(const Structure& command) {
    const size_t word = own_.is_wide ? 8 : 4;
    const auto number = [&](const Structure& in, size_t offset) { return in.word(offset, own_.is_wide); };
    own_.segments.push_back({until_nul(command.field(8, 16)), number(command, 24),
                             own_.file.field(number(command, 24 + 2 * word), number(command, 24 + 3 * word)), command});
    out_.add(Entry::Kind::data, "protection of " + printable(own_.segments.back().name),
             fmt::format("{} of {}", command.u32(28 + 4 * word), command.u32(24 + 4 * word)));
    const size_t size = own_.is_wide ? 80 : 68;
    for (uint64_t index = 0; index < command.u32(32 + 4 * word); ++index) {
      const Structure header = command.part(40 + 4 * word + index * size, size, "Mach-O section");
      MachO::Section section{until_nul(header.field(0, 16)),
                             until_nul(header.field(16, 16)),
                             number(header, 32),
                             number(header, 32 + word),
                             {},
                             header.part(32 + 2 * word, 28, "Mach-O section")};
      const bool is_zeros = section.type() == 1 || section.type() == 0xc || section.type() == 0x12;
      if (!is_zeros && section.tail.u32(0) != 0) section.content = own_.file.field(section.tail.u32(0), section.size);
      allowance_.spend(section.content.size());
      out_.about.sections.emplace_back(fmt::format("{},{}", section.segment, section.name), section.content.size());
      out_.about.has_debug_information |= section.segment == "__DWARF";
      own_.sections.push_back(section);
    }
  }

  void read_build_version(const Structure& command) {
    constexpr std::array platforms = {"", "macOS", "iOS", "tvOS", "watchOS"};
    out_.add(Entry::Kind::data, "minimum system",
             fmt::format("{} {}",
                         command.u32(8) < platforms.size() ? platforms.at(command.u32(8))
                                                           : fmt::format("platform {}", command.u32(8)),
                         apple_version(command.u32(12))));
    out_.add(Entry::Kind::version, "SDK", apple_version(command.u32(16)));
    for (uint64_t tool = 0; tool < command.u32(20); ++tool) {
      out_.add(Entry::Kind::toolchain, "linker", apple_version(command.u32(28 + 8 * tool)));
      out_.blank(bytes_, command.field(28 + 8 * tool, 4));
    }
  }

  void read_command(const Structure& command) {
    const uint32_t kind = command.u32(0) & 0x7fffffffU;
    own_.commands.try_emplace(kind, command);
    const auto text = [&] { return printable(until_nul(command.from(command.u32(8)).rest())); };
    const auto library = [&] {
      return fmt::format("{} {}, compatible with {}", text(), apple_version(command.u32(16)),
                         apple_version(command.u32(20)));
    };
    switch (kind) {
      case MachO::segment_32:
      case MachO::segment_64: return read_segment(command);
      case 0xc:   // LC_LOAD_DYLIB
      case 0x18:  // LC_LOAD_WEAK_DYLIB
      case 0x1f:  // LC_REEXPORT_DYLIB
      case 0x23:  // LC_LOAD_UPWARD_DYLIB
        out_.about.needed.push_back(text());
        libraries_ += library() + (kind == 0x18 ? ", weak\n" : kind == 0x1f ? ", exported again\n" : "\n");
        return;
      case 0xd:
        out_.add(Entry::Kind::data, "install name", out_.about.own_name = text());
        return out_.add(
            Entry::Kind::data, "version",
            fmt::format("{}, compatible with {}", apple_version(command.u32(16)), apple_version(command.u32(20))));
      case 0xe: return out_.add(Entry::Kind::data, "loader", text());
      case 0x1b:
        out_.add(Entry::Kind::identity, "UUID", out_.about.build_id = to_hex(command.field(8, 16)));
        return out_.blank(bytes_, command.field(8, 16));
      case 0x1c: run_path_ += text() + '\n'; return;
      case 0x24:  // LC_VERSION_MIN_MACOSX
      case 0x25:  // LC_VERSION_MIN_IPHONEOS
        out_.add(Entry::Kind::data, "minimum system",
                 fmt::format("{} {}", kind == 0x24 ? "macOS" : "iOS", apple_version(command.u32(8))));
        return out_.add(Entry::Kind::version, "SDK", apple_version(command.u32(12)));
      case 0x32: return read_build_version(command);
      default:
        if (kind != MachO::symtab && kind != MachO::code_signature)
          out_.add_minor(Entry::Kind::data, fmt::format("load command {:#x}", kind),
                         value_text(command.from(8).rest()));
    }
  }

  // Besides symbols, the table has a map for debuggers: the path and time of each object file, and what came from it.
  void read_symbols() {
    constexpr uint8_t source_file = 0x64;
    constexpr uint8_t object_file = 0x66;
    const Structure* command = own_.find(MachO::symtab);
    if (command == nullptr) return;
    const Bytes strings = own_.table(MachO::symtab, 16).bytes();
    const size_t size = own_.is_wide ? 16 : 12;
    std::string imports;
    for (uint64_t index = 0; index < command->u32(12); ++index) {
      const Structure record = own_.file.part(command->u32(8) + index * size, size, "Mach-O symbol");
      const MachO::Symbol& symbol = own_.symbols.emplace_back(until_nul(clamped(strings, record.u32(0))), record);
      allowance_.spend(symbol.name.size());
      out_.about.has_symbols |= symbol.is_in_section() && !symbol.is_external();
      if (symbol.type() == source_file || symbol.type() == object_file)
        out_.add(Entry::Kind::path, "path for debuggers", std::string(symbol.name));
      if (symbol.type() == object_file) {
        out_.add(Entry::Kind::time, "time of " + printable(base_name(symbol.name)),
                 utc_time(static_cast<int64_t>(symbol.value())));
        out_.blank(bytes_, record.from(8).rest());
      }
      if (symbol.is_external() && symbol.is_in_section())
        out_.add(Entry::Kind::export_, printable(symbol.name_in_c()), "");
      if (symbol.is_external() && !symbol.is_in_section()) imports += printable(symbol.name_in_c()) + '\n';
    }
    out_.add(Entry::Kind::import, "imports", imports);
  }

  // A path of another length moves the names after it, the signature and the file's end. Linkers put nothing else
  // there, so the essence ends with the names themselves.
  void finish_essence() {
    const std::optional<std::string> signature = read_code_signature(own_, out_);
    if (!signature) return void(out_.essence = bytes_);
    const Bytes strings = own_.table(MachO::symtab, 16).bytes();
    const Bytes signing = own_.table(MachO::code_signature).bytes();
    const char* end = signing.empty() ? bytes_.end() : signing.begin();
    const MachO::Segment* last = own_.segments.empty() ? nullptr : &own_.segments.back();
    const size_t word = own_.is_wide ? 8 : 4;
    const bool is_as_usual = !strings.empty() && strings.end() <= end && all_zero({strings.end(), end}) &&
                             last != nullptr && last->name == "__LINKEDIT" && last->content.end() == bytes_.end() &&
                             strings.begin() >= last->content.begin() &&
                             last->command.word(24 + word, own_.is_wide) - last->content.size() < 16 * KiB &&
                             (own_.symbols.empty() || own_.symbols.back().record.bytes().end() <= strings.begin());
    if (!is_as_usual) return;

    std::string sizes;
    const auto take = [&](Bytes field) {
      sizes += field;
      out_.blank(bytes_, field);
    };
    take(own_.find(MachO::symtab)->field(20, 4));
    take(last->command.field(24 + word, word));
    take(last->command.field(24 + 3 * word, word));
    if (!signing.empty()) take(own_.find(MachO::code_signature)->field(8, 8));
    std::string names;
    for (const MachO::Symbol& symbol : own_.symbols) {
      take(symbol.record.field(0, 4));
      if (!symbol.is_for_debuggers()) names.append(symbol.name).push_back('\0');
      // An alias holds the place of another name.
      if ((symbol.type() & 0xeeU) == 0x0a)
        names.append(until_nul(clamped(strings, symbol.value(), KiB))).push_back('\0');
    }
    out_.add_minor(Entry::Kind::debug, "table of names", value_text(sizes.append(strings)));
    out_.essence.resize(own_.file.offset_of(strings));
    out_.essence.append(names).append(*signature);
  }

  Bytes bytes_;
  Allowance allowance_;
  Outline out_;
  MachO own_;
  std::string libraries_;
  std::string run_path_;
};

bool is_mach_o(Bytes bytes) {
  return bytes.size() >= 32 &&
         is_among(bytes.substr(0, 4), {"\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xce", "\xfe\xed\xfa\xcf"});
}

}  // namespace

const Format mach_o{is_mach_o, [](Bytes bytes) { return MachOReader(bytes).run(); }};

}  // namespace binsmith::outline
