#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "isa/instruction.h"

namespace binsmith::isa {

// How an indirect jump finds its target: `base + (table[index] << shift)`.
struct TableShape {
  Address table = 0;
  Address base = 0;
  uint8_t entry_size = 0;
  uint8_t shift = 0;
  bool is_signed = false;
  std::optional<uint64_t> count;  // If a comparison bounds the index.
};

// What code takes for granted about the program around it.
struct Setting {
  bool is_object = false;
  bool has_fixed_address = false;
  Address anchor = 0;  // An address that code counts offsets from, such as the GOT's on i386. Zero if there is none.
  std::function<bool(Address)> holds;
  std::function<Bytes(Address)> bytes_from;
};

// Words among the instructions that go into an address.
using Literals = std::vector<Address>;

enum class Dialect : uint8_t { x86_64, i386, aarch64, arm, thumb, riscv64, riscv32 };

// What differs between architectures. Threads may share one.
class Isa {
 public:
  virtual ~Isa() = default;

  // Every instruction starts at a multiple of this.
  virtual size_t alignment() const = 0;

  virtual Dialect dialect_at(Address address) const = 0;

  // Empty for unknown bytes.
  virtual std::optional<Instruction> decode(Bytes code, Address at) const = 0;

  // How many bytes at the front are instructions that hold no target and go on to the next. It may stop early, and is
  // worth having only where decode() is slow.
  virtual size_t uneventful_size(Bytes /*code*/) const { return 0; }

  // How many bytes at the front are what assemblers and linkers fill with.
  virtual size_t padding_size(Bytes code) const = 0;

  // Gives a target to the instructions that only complete an address which an earlier one began.
  virtual Literals complete_addresses(std::span<Instruction> code, std::span<const Block> blocks, uint32_t entry,
                                      const Setting& setting) const = 0;

  // The tables that the indirect jump `code[jump]` may use, the likeliest first. `code` is in the order of addresses.
  virtual std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump) const = 0;

  // Clears the bits that encode the target, in a copy of the instruction's bytes.
  virtual void clear_target(const Instruction& instruction, char* copy) const = 0;
};

const Isa& x86_64();
const Isa& x86_32();
const Isa& aarch64();
const Isa& riscv64();
const Isa& riscv32();

// Arm code changes between two instruction sets. From each of these addresses on, whether it is Thumb.
using ThumbMarks = std::map<Address, bool>;
std::unique_ptr<const Isa> arm(ThumbMarks marks);

}  // namespace binsmith::isa
