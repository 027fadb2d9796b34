// The reader of each format. Each returns null if the bytes are not of its format.
#pragma once

#include "archive/container.h"

namespace binsmith::archive {

std::unique_ptr<Container> open_tar(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_zip(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_ar(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_cpio(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_rpm(const Blob& bytes, Budget& budget);
std::unique_ptr<Container> open_foreign(const Blob& bytes, Budget& budget);

}  // namespace binsmith::archive
