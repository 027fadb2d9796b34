// A probe may have any number of sites, so its copy just gets a note too: the arguments are in the same places there.
// The old note stays, as the old code may still run, unless a patch covers the nop. A tracer would then put its trap
// into the middle of our jump.
#include "rewrite/debug/probes.h"

#include "base/writer.h"
#include "elf/tables.h"

namespace binsmith::rewrite {
namespace {

constexpr uint32_t probe_note = 3;  // NT_STAPSDT

void append_note(std::string& out, const elf::Note& note, uint64_t alignment) {
  append_raw(out, Elf64_Nhdr{static_cast<uint32_t>(note.owner.size() + 1), static_cast<uint32_t>(note.payload.size()),
                             note.type});
  out += note.owner;
  out.resize(aligned_up(out.size() + 1, alignment));
  out += note.payload;
  out.resize(aligned_up(out.size(), alignment));
}

}  // namespace

void move_probes(const elf::File& file, const Moves& moves, ElfWriter& out) {
  const elf::Section* section = file.find(probes_section);
  if (section == nullptr || section->is_loaded()) return;
  const uint64_t alignment = section->alignment == 8 ? 8 : 4;
  std::string notes;
  for (const elf::Note& note : elf::read_notes(file, *section)) {
    const bool is_probe = note.owner == "stapsdt" && note.type == probe_note;
    const Address site = is_probe ? Reader(note.payload, "a probe's note").u64() : 0;
    if (moves.patch_at(site) == nullptr) append_note(notes, note, alignment);
    if (const std::optional<Address> copy = moves.place_of(site)) {
      std::string payload(note.payload);
      store_raw(payload.data(), *copy);
      append_note(notes, {note.owner, note.type, payload}, alignment);
    }
  }
  out.set_unloaded_section(std::string(probes_section), std::move(notes));
}

}  // namespace binsmith::rewrite
