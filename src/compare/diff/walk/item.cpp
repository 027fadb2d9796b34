#include "diff/walk/item.h"

namespace binsmith::diff {

void Item::open() {
  if (!std::exchange(is_open_, true)) {
    try {
      unpack_or_list();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Item::unpack_or_list() {
  stream_ = archive::open_stream(bytes(), budget_);
  if (stream_) {
    unpacked_ = std::make_unique<Item>(stream_->content, budget_,
                                       archive::Surroundings{.is_tarball = surroundings_.is_tarball});
    return;
  }
  for (const FileKind& kind : file_kinds()) {
    if (kind.open != nullptr) container_ = kind.open(blob_, budget_, surroundings_);
    if (!container_) continue;
    container_kind_ = &kind;
    return;
  }
}

}  // namespace binsmith::diff
