#include "program/sweep.h"

namespace binsmith::program {

Sweep sweep(const Image& image, const isa::Isa& isa, const Function& function) {
  Sweep found;
  bool is_clean = true;
  for (const Extent& part : function.parts) {
    const Bytes code = image.bytes_from(part.begin).substr(0, part.size());
    for (size_t offset = 0; offset < code.size();) {
      const std::optional<isa::Instruction> instruction = isa.decode(code.substr(offset), part.begin + offset);
      offset += instruction ? instruction->size : isa.alignment();
      is_clean &= instruction.has_value();
      if (!instruction) continue;
      found.starts.push_back(instruction->address);
      if (instruction->use != isa::Use::none && instruction->use != isa::Use::page)
        found.targets.push_back(instruction->target);
    }
  }
  if (!is_clean) found.starts.clear();
  std::ranges::sort(found.starts);
  std::ranges::sort(found.targets);
  return found;
}

}  // namespace binsmith::program
