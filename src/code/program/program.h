#pragma once

#include <memory>
#include <span>
#include <string>

#include "elf/file.h"
#include "isa/isa.h"
#include "outline/layout.h"
#include "program/function.h"

namespace binsmith::program {

class Image;

// The functions of a program. Making one finds where they are; each is decoded only on request. Threads may share it.
class Program {
 public:
  // Whether the file has sections, is little-endian, and is for a machine that we decode.
  static bool can_read(const elf::File& file);
  static bool can_read(const outline::Layout& layout);

  // Throws a FormatError if a table that the whole file rests on is damaged. `file` must outlive it.
  explicit Program(const elf::File& file);
  explicit Program(const outline::Layout& layout);
  Program(std::unique_ptr<const Image> image, std::vector<Function> functions);
  ~Program();

  const Image& image() const { return *image_; }
  const isa::Isa& isa() const;

  // By address, with the stubs.
  std::span<const Function> functions() const { return functions_; }

  // The one with a part that holds this address; null if there is none.
  const Function* function_at(Address address) const;

  // Never throws for bad input: see Body::doubt.
  Body body_of(const Function& function) const;

  // An address as other tools print it. In an object file, where we give each section a place of its own, that is the
  // offset in its section.
  Address shown(Address address) const;

  // What an address stands for.
  struct Place {
    enum class Kind : uint8_t { unknown, symbol, stub, slot, string, section };

    Kind kind = Kind::unknown;
    std::string_view
        name;  // A mangled symbol (that a stub or GOT slot leads to), a string's text, or a section's name.
    uint64_t offset = 0;
  };
  Place place_of(Address address) const;

 private:
  void index_parts();

  struct Part {
    Extent extent;
    uint32_t function = 0;
  };

  std::unique_ptr<const Image> image_;
  std::vector<Function> functions_;
  std::vector<Part> parts_;  // By address.
};

}  // namespace binsmith::program
