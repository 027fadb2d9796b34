#include "base/paths.h"

#include <filesystem>

namespace binsmith {

namespace fs = std::filesystem;

bool is_same_path(const std::string& a, const std::string& b) {
  std::error_code error;
  const fs::path place = fs::weakly_canonical(fs::absolute(a, error), error);
  return !place.empty() && place == fs::weakly_canonical(fs::absolute(b, error), error);
}

bool is_within(std::string_view path, std::string_view root) {
  return path.starts_with(root) && (path.size() == root.size() || root.ends_with('/') || path[root.size()] == '/');
}

bool exists_within(const std::string& path, const std::string& root) {
  std::error_code error;
  const fs::path inner = fs::canonical(path, error);
  const fs::path outer = fs::canonical(root, error);
  return !inner.empty() && !outer.empty() && is_within(inner.native(), outer.native());
}

}  // namespace binsmith
