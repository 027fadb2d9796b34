#include "reach/corpus/loosen.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "reach/loading/needs.h"

namespace binsmith::reach {
namespace {

// Each value to be changed fits in the low half of its field.
struct Edit {
  uint64_t offset = 0;
  uint32_t value = 0;
};

// A name's last part is already a string of the table, so nothing has to grow.
void drop_folder(uint64_t field, std::string_view name, const elf::File& file, std::vector<Edit>& out) {
  const uint32_t start = file.reader(file.bytes(), "ELF file").seek(field).u32();
  out.push_back({field, start + static_cast<uint32_t>(folder_of(name).size())});
}

// The loader insists that these name their libraries just as DT_NEEDED does.
void edit_version_needs(const elf::File& file, const std::set<std::string>& names, std::vector<Edit>& out) {
  const elf::Section* section = file.find(SHT_GNU_verneed);
  if (section == nullptr) return;
  Reader in = file.reader(section->bytes, "ELF version needs");
  for (uint64_t record = 0, step = 1; step != 0; record += step) {
    const uint64_t field = record + offsetof(Elf64_Verneed, vn_file);
    const std::string name(file.string_at(file.section(section->link), in.seek(field).u32()));
    if (names.contains(name)) drop_folder(section->offset + field, name, file, out);
    step = in.seek(record + offsetof(Elf64_Verneed, vn_next)).u32();
  }
}

std::vector<Edit> edits_for(const std::string& path, const std::set<std::string>& names) {
  Budget budget;
  const Blob content = read_file(path, budget);
  const elf::File file(content.bytes());
  const Needs needs = read_needs(file);
  std::vector<Edit> edits;
  if (needs.rpath) edits.push_back({needs.rpath->entry, DT_RUNPATH});
  for (const Needs::Name& name : needs.libraries) {
    if (names.contains(name.text)) drop_folder(name.entry + offsetof(Elf64_Dyn, d_un), name.text, file, edits);
  }
  edit_version_needs(file, names, edits);
  return edits;
}

}  // namespace

void loosen(const std::string& path, const std::set<std::string>& names) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
  for (const Edit& edit : edits_for(path, names)) {
    if (pwrite(file.get(), &edit.value, sizeof edit.value, static_cast<off_t>(edit.offset)) < 0)
      throw_system_error("write", path);
  }
}

}  // namespace binsmith::reach
