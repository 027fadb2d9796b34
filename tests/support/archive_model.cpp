#include "support/archive_model.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

namespace binsmith::test {

std::string pack(const Model& model, const std::string& format, const std::string& filter) {
  const std::unique_ptr<::archive, int (*)(::archive*)> out(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < 0) throw std::runtime_error(archive_error_string(out.get()));
  };
  check(archive_write_set_format_by_name(out.get(), format.c_str()));
  if (!filter.empty()) check(archive_write_add_filter_by_name(out.get(), filter.c_str()));
  if (filter == "gzip") check(archive_write_set_options(out.get(), "gzip:!timestamp"));
  if (filter == "xz") check(archive_write_set_options(out.get(), "xz:compression-level=0"));
  check(archive_write_set_bytes_in_last_block(out.get(), 1));

  std::string bytes(size_t{1} << 18, '\0');
  size_t used = 0;
  check(archive_write_open_memory(out.get(), bytes.data(), bytes.size(), &used));
  for (const ModelMember& member : model) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | member.mode);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(member.content.size()));
    archive_entry_set_mtime(entry.get(), member.mtime, 0);
    archive_entry_set_uid(entry.get(), member.uid);
    archive_entry_set_nlink(entry.get(), 1);
    check(archive_write_header(out.get(), entry.get()));
    check(archive_write_data(out.get(), member.content.data(), member.content.size()));
  }
  check(archive_write_close(out.get()));
  bytes.resize(used);
  return bytes;
}

std::optional<Model> unpack(const std::string& bytes) {
  const std::unique_ptr<::archive, int (*)(::archive*)> in(archive_read_new(), archive_read_free);
  archive_read_support_filter_all(in.get());
  archive_read_support_format_all(in.get());
  if (archive_read_open_memory(in.get(), bytes.data(), bytes.size()) != ARCHIVE_OK) return std::nullopt;
  Model model;
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(in.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status != ARCHIVE_OK) return std::nullopt;
    ModelMember& member = model.emplace_back(archive_entry_pathname(entry), "", archive_entry_perm(entry));
    std::array<char, 4096> buffer{};
    while (const la_ssize_t got = archive_read_data(in.get(), buffer.data(), buffer.size())) {
      if (got < 0) return std::nullopt;
      member.content.append(buffer.data(), static_cast<size_t>(got));
    }
  }
  std::ranges::stable_sort(model, {}, &ModelMember::name);
  return model;
}

}  // namespace binsmith::test
