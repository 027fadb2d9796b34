// The reader of each format. Each returns null if the bytes are not of its format.
#pragma once

#include "archive/container.h"

namespace binsmith::archive {

std::unique_ptr<Container> open_tar(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_ar(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_cpio(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_rpm(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_foreign(const Blob& bytes, Budget& budget);

// For bytes that start at `offset` in their file, from whose start the archive's own offsets may count.
std::unique_ptr<Container> open_zip_at(uint64_t offset, const Blob& bytes, Budget& budget);

// For bytes that are all zero.
std::unique_ptr<Container> open_empty_tar(const Blob& bytes, Budget& budget);

}  // namespace binsmith::archive
