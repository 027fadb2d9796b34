// The two ways in which nvcc's process id gets into what it compiles. Both work on any bytes, and return them
// unchanged if they hold no such name.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith::cuda {

// With the varying part of each tmpxft_ file name replaced by a constant.
std::string without_temp_names(Bytes text);

// With the varying parts of each anonymous namespace and module id replaced by a constant, lengths in mangled names
// too.
std::string without_random_names(Bytes text);

// With both replaced.
std::string without_nvcc_names(Bytes text);

// What the functions above replace, in order: "tmpxft_000046bd_00000000" and "_8e60defb_4_h_cu_52ca0840_18116". Equal
// results prove a renaming only if these correspond one to one: a name changed in one place alone breaks a reference.
std::vector<Bytes> temp_names(Bytes text);
std::vector<Bytes> module_ids(Bytes text);

}  // namespace binsmith::cuda
