#include "formats/cuda/samples.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include "base/error.h"

namespace binsmith::test {
namespace {

template <typename T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void pad(std::string& bytes, size_t alignment) {
  bytes.append((alignment - bytes.size() % alignment) % alignment, '\0');
}

uint32_t add_string(std::string& table, const std::string& text) {
  const auto offset = static_cast<uint32_t>(table.size());
  table += text + '\0';
  return offset;
}

std::string tool_note(const SampleCubin& cubin) {
  std::string offsets = raw<uint32_t>(2);
  std::string strings;
  for (const std::string& text :
       std::vector<std::string>{"", "ptxas", "Cuda compilation tools, release 13.0, V" + cubin.release,
                                "Build cuda_13.0.r13.0/compiler.1_0", cubin.options})
    offsets += raw(add_string(strings, text));
  pad(strings, 4);
  return raw(Elf64_Nhdr{12, static_cast<uint32_t>(offsets.size() + strings.size()), 2000}) + "NVIDIA Corp" + '\0' +
         offsets + strings;
}

std::string packed(const std::string& content, cuda::Packing packing) {
  if (packing == cuda::Packing::plain) return content;
  std::string out(2 * content.size() + 100, '\0');
  out.resize(packing == cuda::Packing::zstd
                 ? ZSTD_compress(out.data(), out.size(), content.data(), content.size(), 3)
                 : static_cast<size_t>(LZ4_compress_default(
                       content.data(), out.data(), static_cast<int>(content.size()), static_cast<int>(out.size()))));
  return out;
}

}  // namespace

std::string SampleCubin::bytes() const {
  std::string names(1, '\0');
  std::string symbol_names(1, '\0');
  std::string symbols = raw(Elf64_Sym{});
  std::vector<Elf64_Shdr> headers(1);
  std::vector<std::string> contents(1);
  const auto add = [&](const std::string& name, uint32_t type, uint64_t flags, uint64_t alignment,
                       std::string content) {
    headers.push_back(
        {.sh_name = add_string(names, name), .sh_type = type, .sh_flags = flags, .sh_addralign = alignment});
    contents.push_back(std::move(content));
  };
  add(".shstrtab", SHT_STRTAB, 0, 1, "");
  add(".strtab", SHT_STRTAB, 0, 1, "");
  add(".symtab", SHT_SYMTAB, 0, 8, "");
  add(".note.nv.tkinfo", SHT_NOTE, 0, 4, tool_note(*this));
  add(".nv.global.init", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 4, variables);
  for (const SampleKernel& kernel : kernels) {
    add(".nv.info." + kernel.name, SHT_LOPROC, 0, 4, kernel.attributes);
    add(".nv.constant0." + kernel.name, SHT_PROGBITS, SHF_ALLOC, 4, kernel.constants);
    symbols += raw(Elf64_Sym{add_string(symbol_names, kernel.name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0x10,
                             static_cast<uint16_t>(headers.size()), 0, kernel.code.size()});
    add(".text." + kernel.name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 32, kernel.code);
  }
  contents[1] = names;
  contents[2] = symbol_names;
  contents[3] = symbols;
  headers[3].sh_link = 2;

  std::string file(sizeof(Elf64_Ehdr), '\0');
  for (size_t at = 1; at < headers.size(); ++at) {
    pad(file, headers[at].sh_addralign);
    headers[at].sh_offset = file.size();
    headers[at].sh_size = contents[at].size();
    file += contents[at];
  }
  const uint64_t loaded = file.size() - headers[5].sh_offset;
  pad(file, 8);
  const uint64_t section_table = file.size();
  for (const Elf64_Shdr& header : headers) file += raw(header);
  const Elf64_Ehdr header{{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 0x41, 8},
                          ET_EXEC,
                          EM_CUDA,
                          EV_CURRENT,
                          0,
                          file.size(),
                          section_table,
                          architecture << 8,
                          sizeof(Elf64_Ehdr),
                          sizeof(Elf64_Phdr),
                          1,
                          sizeof(Elf64_Shdr),
                          static_cast<uint16_t>(headers.size()),
                          1};
  file += raw(Elf64_Phdr{PT_LOAD, PF_R | PF_X, headers[5].sh_offset, 0, 0, loaded, loaded, 8});
  return file.replace(0, sizeof header, raw(header));
}

std::string sample_ptx(const std::vector<SampleKernel>& kernels) {
  std::string text = "\n.version 9.0\n.target sm_90\n\n";
  for (size_t at = 0; at < kernels.size(); ++at) {
    text += fmt::format(".visible .entry {0}(\n.param .u64 {0}_param_0\n)\n{{\n$L__BB{1}_1:\n{2};\n}}\n",
                        kernels[at].name, at, kernels[at].code);
  }
  return text + '\0';
}

std::string sample_entry(uint16_t kind, uint32_t architecture, const std::string& content, cuda::Packing packing) {
  std::string payload = packed(content, packing);
  const bool is_plain = packing == cuda::Packing::plain;
  const auto packed_size = static_cast<uint32_t>(is_plain ? 0 : payload.size());
  const uint64_t flags = is_plain ? 0x11 : packing == cuda::Packing::lz4 ? 0x2011 : 0x8011;
  pad(payload, 8);
  return raw(kind) + "\1\1" + raw<uint32_t>(64) + raw<uint64_t>(payload.size()) + raw(packed_size) + raw<uint32_t>(0) +
         raw<uint32_t>(0x10008) + raw(architecture) + raw<uint64_t>(0) + raw(flags) + raw<uint64_t>(0) +
         raw<uint64_t>(is_plain ? 0 : content.size()) + payload;
}

std::string sample_container(const std::string& entries) {
  return raw<uint32_t>(0xba55ed50) + raw<uint16_t>(1) + raw<uint16_t>(16) + raw<uint64_t>(entries.size()) + entries;
}

std::string sample_unit(const SampleCubin& cubin, cuda::Packing packing) {
  return sample_container(sample_entry(cuda::Entry::cubin, cubin.architecture, cubin.bytes(), packing) +
                          sample_entry(cuda::Entry::ptx, cubin.architecture, sample_ptx(cubin.kernels), packing));
}

std::string anonymous_kernel(const std::string& pid) {
  const std::string space = "_GLOBAL__N__8e60defb_4_h_cu_52ca0840_" + pid;
  return fmt::format("_ZN{}{}4fillEPi", space.size(), space);
}

}  // namespace binsmith::test
