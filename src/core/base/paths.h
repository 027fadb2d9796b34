#pragma once

#include <string>

namespace binsmith {

// Whether two paths lead to one place, where there need be no file yet.
bool is_same_path(const std::string& a, const std::string& b);

// Whether `path` is `root` or lies below it, by their spelling alone.
bool is_within(std::string_view path, std::string_view root);

// Whether `path` exists and, with links followed, is `root` or lies below it.
bool exists_within(const std::string& path, const std::string& root);

}  // namespace binsmith
