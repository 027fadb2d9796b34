#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace binsmith {

// A private folder under $TMPDIR, removed with all that it holds. Links in it are not followed.
class TemporaryFolder {
 public:
  // `purpose` goes into its name.
  explicit TemporaryFolder(std::string_view purpose);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }  // Absolute.
  void keep() { is_kept_ = true; }

 private:
  std::string path_;
  bool is_kept_ = false;
};

// Also where folders are read-only, as those of Go's modules are. What cannot be removed stays.
void remove_tree(const std::filesystem::path& path);

// Lets a copy of a program find what stands beside the original: links each wanted entry of `original` into `stand_in`,
// unless the name is taken there.
void link_entries(const std::filesystem::path& original, const std::filesystem::path& stand_in,
                  const std::function<bool(const std::filesystem::directory_entry&)>& is_wanted);

}  // namespace binsmith
