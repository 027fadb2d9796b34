#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <set>
#include <string>

#include "archive/field.h"
#include "archive/format.h"
#include "archive/skeleton.h"
#include "base/budget.h"
#include "base/error.h"

namespace binsmith::archive {

enum class MemberType : uint8_t {
  file,
  directory,
  symbolic_link,  // Its content is its target.
  hard_link,      // Only one whose target is missing. Any other is a file with its target's content.
  character_device,
  block_device,
  fifo,
  socket,
  missing,  // Kept outside the container, and not found there.
};

// What a valid container may do, and a strict reader of its format refuses.
enum class Liberty : uint8_t { pax_headers, sparse_files, no_end_marker, ar_tables, bsd_names };

// Small, as there may be millions. Its views live as long as its container.
struct Member {
  std::string_view name;
  Bytes stored;  // The content as it lies in the container, if it does.
  Bytes record;  // Its header, content and padding, if they lie together.
  uint32_t index = 0;
  MemberType type = MemberType::file;
  bool is_cut = false;       // The container ends within it.
  bool has_context = false;  // Its record does not tell all: it is hard-linked, or under a global header.
};

class Container {
 public:
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  virtual ~Container() = default;

  const Format& format() const { return format_; }
  const std::deque<Member>& members() const { return members_; }

  // What belongs to no single member.
  const Fields& fields() const { return fields_; }

  // The first damage met, or nothing. Members may then be missing.
  const std::string& damage() const { return damage_; }

  bool takes(Liberty liberty) const { return liberties_.contains(liberty); }

  // Fields are spelled out only on request: most members are equal, and are never asked.
  virtual Fields fields_of(const Member& member) const = 0;

  // Throws if the member is damaged or over a limit.
  virtual Blob content(const Member& member) const { return bytes_.slice(member.stored); }

  // True if the two members are seen to have the same content without putting it together. False says nothing.
  virtual bool stores_alike(const Member& /*member*/, const Container& /*other*/, const Member& /*theirs*/) const {
    return false;
  }

  // Only for a format whose tables are not shown as fields.
  const std::optional<Skeleton>& skeleton() const { return skeleton_; }

 protected:
  Container(const Format& format, Blob bytes, Budget& budget)
      : format_(format), bytes_(std::move(bytes)), budget_(budget) {}

  Member& add(Member member);
  void note_damage(std::string_view message);

  // Runs `read`, and notes damage in place of throwing it.
  template <typename Read>
  void try_reading(std::string_view what, Read read) {
    try {
      read();
    } catch (const FormatError& error) {
      note_damage(what.empty() ? error.what() : fmt::format("at {}: {}", what, error.what()));
    }
  }

  // Storage for a name that does not stand whole in the container's bytes.
  std::string_view keep(std::string_view name);

  const Format& format_;
  Blob bytes_;
  Budget& budget_;
  std::deque<Member> members_;
  Fields fields_;
  std::set<Liberty> liberties_;
  std::optional<Skeleton> skeleton_;

 private:
  std::string damage_;
  std::pmr::monotonic_buffer_resource kept_;
};

std::string_view name_of(MemberType type);

// From the type bits of a Unix mode. No bits mean a file.
MemberType type_of_mode(uint64_t mode);

// The path that a name unpacks to: "./a//b/" is "a/b". This is for comparing names; none is ever opened.
std::string plain_path(std::string_view name);

// For an input that is absent, or a tar archive that is all end marker.
std::unique_ptr<Container> empty_container(const Format& format, Budget& budget);

// What only the surroundings of some bytes can tell.
struct Surroundings {
  uint64_t offset = 0;      // Where they start in their file, if they were appended to a program.
  bool is_tarball = false;  // A package says so, and zeros are then an archive without members.
};

// A format's reader. Null if the bytes are not of its format. Damage is noted in the result; only limits throw.
using OpenContainer = std::unique_ptr<Container>(const Blob& bytes, Budget& budget, Surroundings surroundings);

}  // namespace binsmith::archive
