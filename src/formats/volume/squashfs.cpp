// Reads the files of a squashfs image.
//
// Its tables are compressed, so one other time changes their sizes and moves all that follows. Two images thus share no
// skeleton. In its place, we check each field that repeats another, such as a folder's index, since the kernel trusts
// them. And we show every byte, packed or unpacked, that no file leads to.
#include <array>
#include <unordered_map>

#include "archive/hard_links.h"
#include "base/blob_builder.h"
#include "volume/formats.h"
#include "volume/squashfs_tables.h"

namespace binsmith::volume {
namespace {

struct SquashInode {
  Structure header{{}, ""};
  MemberType type = MemberType::file;
  uint64_t size = 0;
  uint32_t links = 1;
  uint32_t attributes = SquashTables::none;
  uint64_t extra = 0;  // A folder's parent, a device's number, or how much of a file is holes.

  uint64_t first_block = 0;
  Bytes block_sizes;
  Bytes blocks;
  Bytes tail;  // The end of a file, from a fragment; or a link's target.

  uint16_t listing_offset = 0;
  Bytes index;

  // Each type also has an extended form, whose number is greater by 7.
  uint16_t basic_type() const { return static_cast<uint16_t>((header.u16(0) - 1) % 7 + 1); }
  uint32_t number() const { return header.u32(12); }
};

class Squashfs final : public archive::Container {
 public:
  Squashfs(const Blob& bytes, Budget& budget) : Container(squashfs_format, bytes, budget) {
    try_reading("", [&] {
      tables_.emplace(bytes.bytes(), budget, fields_);
      used_inodes_ = archive::Coverage(tables_->inodes.bytes());
      used_folders_ = archive::Coverage(tables_->folders.bytes());
      if (add_entry(".", tables_->root()).type != MemberType::directory) throw FormatError("its top is no folder");
      // Reading a folder adds to the members.
      for (size_t next = 0; next < members_.size();) {
        const Member& member = members_[next++];
        if (member.type == MemberType::directory) read_folder(member);
      }
      if (references_.size() != tables_->inode_count()) throw FormatError("its count of inodes is wrong");
      used_inodes_.add_rest("unused inodes", fields_);
      used_folders_.add_rest("unused entries of folders", fields_);
      fields_.add_digest(FieldKind::padding, "numbers and places of the inodes", numbering_);
      tables_->add_rest(fields_);
    });
    links_.finish(*this);
  }

  Fields fields_of(const Member& member) const override {
    const SquashInode& inode = inodes_[member.index];
    Fields fields;
    add_access(inode.header.u16(2), tables_->id(inode.header.u16(4)), tables_->id(inode.header.u16(6)), fields);
    if (inode.header.u16(2) >> 12U != 0) fields.add(FieldKind::access, "type bits", inode.header.u16(2) >> 12U);
    fields.add_time("mtime", inode.header.u32(8));
    if (member.type == MemberType::character_device || member.type == MemberType::block_device)
      add_device(inode.extra, fields);
    if (const auto found = attributes_.find(inode.attributes); found != attributes_.end())
      fields.insert(fields.end(), found->second.begin(), found->second.end());
    links_.add_fields(member, fields);
    return fields;
  }

  Blob content(const Member& member) const override {
    const SquashInode& inode = inodes_[member.index];
    if (member.type == MemberType::directory) return {};
    if (member.type != MemberType::file) return Blob(std::string(inode.tail));
    if (inode.block_sizes.empty()) return tables_->fragments().slice(inode.tail);
    budget_.check_stream(bytes_.size(), inode.size);
    BlobBuilder out;
    std::string buffer(tables_->block_size(), '\0');
    Reader blocks(inode.blocks, "squashfs file");
    for (Reader sizes(inode.block_sizes, "squashfs file"); !sizes.at_end();) {
      const uint32_t size = sizes.u32();
      const std::span block = std::span(buffer).first(std::min(buffer.size(), inode.size - out.size()));
      if (size == 0) {
        std::ranges::fill(block, '\0');
        budget_.add_unpacked(block.size());
      } else if (tables_->unpack(blocks.take(size & 0xffffffU), size, block) != block.size()) {
        throw FormatError("a block of the squashfs image is too short");
      }
      out.append({block.data(), block.size()});
    }
    out.append(inode.tail);
    return out.finish();
  }

  bool stores_alike(const Member& member, const Container& other, const Member& theirs) const override {
    const auto* image = dynamic_cast<const Squashfs*>(&other);
    if (image == nullptr || member.type != MemberType::file) return false;
    const auto stored = [](const Squashfs& side, const Member& file) {
      const SquashInode& inode = side.inodes_[file.index];
      return std::tuple(side.tables_->codec(), side.tables_->block_size(), inode.size, inode.block_sizes, inode.tail,
                        inode.blocks);
    };
    return stored(*this, member) == stored(*image, theirs);
  }

 private:
  static void read_folder_inode(Reader& in, bool is_extended, SquashInode& inode) {
    const Structure own(in.take(is_extended ? 24 : 16), "squashfs inode");
    inode.first_block = own.u32(is_extended ? 8 : 0);
    inode.links = own.u32(is_extended ? 0 : 4);
    inode.size = is_extended ? own.u32(4) : own.u16(8);
    inode.listing_offset = own.u16(is_extended ? 18 : 10);
    inode.extra = own.u32(12);
    if (!is_extended) return;
    inode.attributes = own.u32(20);
    const size_t start = in.offset();
    for (size_t count = own.u16(16); count > 0; --count)
      in.take(uint64_t{Structure(in.take(12), "squashfs index").u32(8)} + 1);
    inode.index = in.since(start);
  }

  void read_file_inode(Reader& in, bool is_extended, SquashInode& inode) {
    const Structure own(in.take(is_extended ? 40 : 16), "squashfs inode");
    inode.first_block = own.word(0, is_extended);
    inode.size = own.word(is_extended ? 8 : 12, is_extended);
    if (is_extended)
      std::tie(inode.extra, inode.links, inode.attributes) = std::tuple(own.u64(16), own.u32(24), own.u32(36));
    const uint32_t fragment = own.u32(is_extended ? 28 : 4);
    const uint32_t offset = own.u32(is_extended ? 32 : 8);
    const uint64_t rest = inode.size % tables_->block_size();
    const bool has_fragment = fragment != SquashTables::none;
    if (has_fragment) inode.tail = tables_->use_fragment(fragment, offset, rest);
    inode.block_sizes = in.take(4 * (inode.size / tables_->block_size() + (rest > 0 && !has_fragment ? 1 : 0)));
    uint64_t end = inode.first_block;
    for (Reader sizes(inode.block_sizes, "squashfs file"); !sizes.at_end();)
      end += tables_->use_block(end, sizes.u32()).size();
    inode.blocks = clamped(bytes_.bytes(), inode.first_block, end - inode.first_block);
    numbering_ += fmt::format("{} {} {} ", inode.first_block, fragment, offset);
  }

  SquashInode read_inode(uint64_t reference) {
    using enum MemberType;
    constexpr std::array types = {directory, file, symbolic_link, block_device, character_device, fifo, socket};
    Reader in = tables_->inodes.from(reference);
    const size_t start = in.offset();
    SquashInode inode{{in.take(16), "squashfs inode"}};
    if (inode.header.u16(0) - 1U >= 2 * types.size()) in.fail("an inode is of no known type");
    inode.type = types.at(inode.basic_type() - 1U);
    const bool is_extended = inode.header.u16(0) > types.size();
    if (inode.type == directory) {
      read_folder_inode(in, is_extended, inode);
    } else if (inode.type == file) {
      read_file_inode(in, is_extended, inode);
    } else {
      inode.links = in.u32();
      if (inode.type == symbolic_link) inode.tail = in.take(in.u32());
      if (inode.type == block_device || inode.type == character_device) inode.extra = in.u32();
      if (is_extended) inode.attributes = in.u32();
    }
    budget_.add_unpacked(used_inodes_.add(in.since(start)).size());
    for (const size_t owner : {4U, 6U}) tables_->id(inode.header.u16(owner));
    if (inode.attributes != SquashTables::none && !attributes_.contains(inode.attributes))
      attributes_[inode.attributes] = tables_->use_attributes(inode.attributes);
    numbering_ += fmt::format("{} {} {}\n", inode.number(), inode.links, inode.extra);
    return inode;
  }

  SquashInode add_entry(std::string_view path, uint64_t reference) {
    const SquashInode inode = read_inode(reference);
    // The kernel knows an inode by its number, and would take two of one number for the same.
    const auto [known, is_first] = references_.try_emplace(inode.number(), reference);
    if (inode.number() - 1 >= tables_->inode_count() || known->second != reference || inode.links == 0 ||
        !tables_->exports_as(inode.number(), reference) || (!is_first && inode.type == MemberType::directory))
      throw FormatError("the inode of {} has a wrong number", path);
    Member& member = add({.name = keep(path), .type = inode.type});
    inodes_.push_back(inode);
    if (!is_first && inode.links == 1) throw FormatError("{} has more names than its inode counts", path);
    if (inode.type != MemberType::directory && inode.links > 1) links_.add(inode.number(), member);
    return inode;
  }

  // Entries come in groups whose inodes lie in one block. A row of the index leads to a group, and has its first name.
  void read_folder(const Member& folder) {
    const SquashInode inode = inodes_[folder.index];
    // The size counts "." and "..", which have no entries.
    if (inode.size <= 3) {
      numbering_ += fmt::format("{} {} {}\n", inode.size, inode.first_block, inode.listing_offset);
      fields_.add_slack("index of an empty folder", inode.index);
      return;
    }
    Reader whole = tables_->folders.from(inode.first_block, inode.listing_offset);
    const uint64_t position = whole.offset();
    Reader in(used_folders_.add(whole.take(inode.size - 3, "a folder")), "squashfs folder");
    Reader index(inode.index, "squashfs index");
    for (Bytes last; !in.at_end();) {
      const size_t start = in.offset();
      const Structure group(in.take(12), "squashfs folder");
      if (group.u32(0) >= 256) in.fail("a group has too many entries");
      for (uint32_t count = 0; count <= group.u32(0); ++count) {
        const Structure entry(in.take(8), "squashfs folder");
        const Bytes name = in.take(entry.u16(6) + 1U);
        if (name <= std::exchange(last, name)) in.fail("its names are out of order");
        if (count == 0 && !index.at_end() && Reader(index).u32() == start) {
          index.u32();
          if (!tables_->folders.lies_in(position + start, index.u32()) || index.take(uint64_t{index.u32()} + 1) != name)
            index.fail("a row is wrong");
        }
        const SquashInode child =
            add_entry(path_in(folder.name, name, budget_), uint64_t{group.u32(4)} << 16U | entry.u16(0));
        if (child.basic_type() != entry.u16(4) ||
            child.number() != group.u32(8) + static_cast<uint32_t>(static_cast<int16_t>(entry.u16(2))))
          in.fail("an entry disagrees with its inode");
      }
    }
    if (!index.at_end()) index.fail("a row is wrong");
  }

  std::optional<SquashTables> tables_;
  std::deque<SquashInode> inodes_;  // By member.
  std::unordered_map<uint32_t, uint64_t> references_;
  std::unordered_map<uint32_t, Fields> attributes_;
  archive::Coverage used_inodes_{{}}, used_folders_{{}};
  archive::HardLinks links_;
  std::string numbering_;  // One more file shifts all these, so they are one field and not one of each member.
};

}  // namespace

std::unique_ptr<archive::Container> open_squashfs(const Blob& bytes, Budget& budget, archive::Surroundings /*around*/) {
  const bool is_version_4 = bytes.bytes().starts_with("hsqs") && clamped(bytes.bytes(), 28, 4) == Bytes("\4\0\0\0", 4);
  return is_version_4 ? std::make_unique<Squashfs>(bytes, budget) : nullptr;
}

}  // namespace binsmith::volume
