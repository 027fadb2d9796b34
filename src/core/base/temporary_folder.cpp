#include "base/temporary_folder.h"

#include <cstdlib>

#include "base/error.h"

namespace binsmith {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder(std::string_view purpose) {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) throw Error("cannot use the temporary folder that TMPDIR names: {}", error.message());
  path_ = fs::absolute(parent) / fmt::format("binsmith-{}-XXXXXX", purpose);
  if (mkdtemp(path_.data()) == nullptr) throw_system_error("create", path_);
}

TemporaryFolder::~TemporaryFolder() {
  if (!is_kept_) remove_tree(path_);
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(fs::symlink_status(path, error))) {
    fs::permissions(path, fs::perms::owner_all, error);
    for (fs::directory_iterator entry(path, error); entry != end(entry); entry.increment(error)) remove_tree(*entry);
  }
  fs::remove(path, error);
}

void link_entries(const fs::path& original, const fs::path& stand_in,
                  const std::function<bool(const fs::directory_entry&)>& is_wanted) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(original, ignored)) {
    if (is_wanted(entry)) fs::create_symlink(entry.path(), stand_in / entry.path().filename(), ignored);
  }
}

}  // namespace binsmith
