#include "archive/tar_sparse.h"

#include <algorithm>

#include "base/blob_builder.h"
#include "base/error.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

struct SparseMap {
  uint64_t file_size = 0;
  std::vector<uint64_t> numbers;  // The offset and size of each stored part, in turn.
};

uint64_t checked(std::optional<uint64_t> number) {
  if (!number) throw FormatError("its sparse map holds something that is not a number");
  return *number;
}

// The header has room for four parts, and each block after it for twenty-one.
SparseMap read_old_map(const TarEntry& entry) {
  constexpr size_t field = 12;
  SparseMap map{checked(tar_number(entry.block.substr(483, field)))};
  const auto read_parts = [&](Bytes parts) {
    for (; !parts.empty() && parts[0] != 0; parts.remove_prefix(field))
      map.numbers.push_back(checked(tar_number(parts.substr(0, field))));
  };
  read_parts(entry.block.substr(386, 8 * field));
  for (Bytes blocks = entry.sparse_blocks; !blocks.empty(); blocks.remove_prefix(tar_block))
    read_parts(blocks.substr(0, 42 * field));
  return map;
}

// Versions 0.0 and 0.1 keep the map in pax records, and 1.0 in lines before the data.
SparseMap read_pax_map(const TarEntry& entry, Reader& data) {
  SparseMap map;
  bool is_in_data = false;
  for (const auto& [key, value] : entry.pax) {
    if (key == "GNU.sparse.size" || key == "GNU.sparse.realsize") map.file_size = checked(parse_number(value));
    if (key == "GNU.sparse.major") is_in_data = value == "1";
    if (key != "GNU.sparse.offset" && key != "GNU.sparse.numbytes" && key != "GNU.sparse.map") continue;
    for (const std::string_view number : split(value, ",")) map.numbers.push_back(checked(parse_number(number)));
  }
  if (!is_in_data) return map;
  const auto next = [&] {
    const Bytes line = data.take(cut(data.rest(), '\n').first.size() + 1, "the sparse map");
    return checked(parse_number(line.substr(0, line.size() - 1)));
  };
  for (uint64_t parts = next(); parts > 0; --parts) map.numbers.insert(map.numbers.end(), {next(), next()});
  if (!all_zero(data.align(tar_block))) data.fail("there are bytes after the map");
  return map;
}

}  // namespace

bool is_sparse(const TarEntry& entry) {
  return entry.type == 'S' || std::ranges::any_of(entry.pax, [](const PaxRecord& record) {
           return record.key == "GNU.sparse.size" || record.key == "GNU.sparse.realsize";
         });
}

Blob expand_sparse(const TarEntry& entry, Bytes stored, Budget& budget) {
  Reader data(stored, "sparse file");
  const SparseMap map = entry.type == 'S' ? read_old_map(entry) : read_pax_map(entry, data);
  budget.check_stream(stored.size() + tar_block, map.file_size);

  BlobBuilder file;
  const std::string zeros(64 * KiB, '\0');
  const auto fill_to = [&](uint64_t offset) {
    if (offset < file.size() || offset > map.file_size) data.fail("its parts overlap, or lie past its end");
    while (file.size() < offset) {
      const Bytes hole = Bytes(zeros).substr(0, offset - file.size());
      budget.add_unpacked(hole.size());
      file.append(hole);
    }
  };
  for (size_t at = 0; at + 1 < map.numbers.size(); at += 2) {
    fill_to(map.numbers[at]);
    file.append(data.take(map.numbers[at + 1], "a part"));
  }
  fill_to(map.file_size);
  if (!data.at_end()) data.fail("there are bytes after its last part");
  return file.finish();
}

}  // namespace binsmith::archive
