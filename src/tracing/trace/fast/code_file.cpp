// A program may read its own code: to check it, to unpack it or to copy a function. It must then find what it would
// have found alone. Where the processor has protection keys, patched code is veiled: it runs, but a read of it faults,
// and the tracer puts the original back before the read is tried again. The kernel cannot read it either, so
// a call that is given a pointer into it must be seen in time. If all calls are decoded, any file can be patched.
//
// Otherwise, and without keys, we patch only files whose code is nobody's own: the C library, the loader, and Go's
// run-time in a program that has no C in it.
#include "trace/fast/code_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "elf/file.h"
#include "trace/fast/hazards.h"

namespace binsmith::trace {
namespace {

constexpr size_t most_code_files = 1000;

bool is_of_the_c_library(std::string_view path) {
  return std::ranges::any_of(split("libc.so libc-2. libpthread.so libpthread-2. ld-linux ld-2. ld-musl", " "),
                             [&](std::string_view start) { return base_name(path).starts_with(start); });
}

bool is_pure_go(const elf::File& file) {
  return file.find(".go.buildinfo") != nullptr && file.find(".eh_frame") == nullptr;
}

}  // namespace

CodeFile::CodeFile(std::string path) : path_(std::move(path)) {
  Budget budget;
  const Blob content = read_file(path_, budget);
  const elf::File file(content.bytes());
  const elf::Section* text = file.find(".text");
  if (text == nullptr) throw Error("{} has no section of code", path_);
  is_trusted_ = is_of_the_c_library(path_) || is_pure_go(file);

  // A veil covers whole pages, and one that holds data as well would be lifted at once.
  const auto page = static_cast<uint64_t>(getpagesize());
  const auto has_data = [&](uint64_t start, uint64_t end) {
    return start == 0 || std::ranges::any_of(file.sections(), [&](const elf::Section& section) {
             return section.is_loaded() && !section.is_code() && section.offset < end &&
                    section.offset + section.bytes.size() > start;
           });
  };
  code_start_ = text->offset;
  code_end_ = text->offset + text->bytes.size();
  is_veiled_ = can_veil();
  if (!is_veiled_) return;
  // If it can, it covers the whole segment, so that /proc/self/maps shows no more pieces than before.
  for (const elf::Segment& segment : file.segments()) {
    const uint64_t end = segment.offset + segment.file_size;
    if (segment.type == PT_LOAD && segment.offset <= code_start_ && end >= code_end_ && !has_data(segment.offset, end))
      std::tie(code_start_, code_end_) = std::pair(segment.offset, end);
  }
  const uint64_t first_page = code_start_ / page * page, last_page = code_end_ / page * page;
  code_start_ = first_page + (has_data(first_page, code_start_) ? page : 0);
  code_end_ = last_page + (last_page == code_end_ || has_data(code_end_, last_page + page) ? 0 : page);
  if (code_end_ <= code_start_) throw Error("{} has no page of code alone", path_);
}

// The file is mapped only for the moment. If it has changed, its sites will not match what the process has.
template <typename Look>
void CodeFile::look_at_code(Look look) const {
  try {
    Budget budget;
    look(clamped(read_file(path_, budget).bytes(), code_start_, code_end_ - code_start_));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its calls go on stopping.
  }
}

void CodeFile::learn(uint64_t call) {
  tried_.insert(call);
  if (call < code_start_ || sites_.size() == most_sites) return;
  look_at_code([&](Bytes code) {
    if (!clamped(code, call - code_start_).starts_with(call_instruction)) return;
    if (std::optional<Site> site = plan_site(code, call - code_start_, sites_)) sites_.push_back(*std::move(site));
  });
}

void CodeFile::learn_all(const RecorderProgram& program) {
  if (std::exchange(knows_all_, true)) return;
  look_at_code([&](Bytes code) {
    const auto next = [&](size_t from) {
      const void* found =
          memmem(code.data() + from, code.size() - from, call_instruction.data(), call_instruction.size());
      return found != nullptr ? static_cast<size_t>(static_cast<const char*>(found) - code.data()) : code.size();
    };
    for (size_t call = next(0); call < code.size() && sites_.size() < most_sites; call = next(call + 1)) {
      std::optional<Site> site = tried_.contains(code_start_ + call) ? std::nullopt : plan_site(code, call, sites_);
      if (site && (!site->number || program.may_take(*site->number))) sites_.push_back(*std::move(site));
    }
  });
}

CodeFiles::CodeFiles(const Watch& watch)
    : sees_every_pointer_(watch.wants_text && watch.selection.calls.is_all() && watch.selection.conditions.empty()) {}

bool CodeFiles::is_safe_to_touch(Tid thread, const Mapping& mapping) {
  if (safe_to_touch_.contains({mapping.device, mapping.inode})) return true;
  if (may_be_served_by_a_tracee(thread, mapping)) return false;
  if (safe_to_touch_.size() == most_code_files) safe_to_touch_.clear();
  return safe_to_touch_.emplace(mapping.device, mapping.inode).second;
}

std::shared_ptr<CodeFile> CodeFiles::behind(Tid thread, const Mapping& mapping) {
  struct stat file{};
  if (!mapping.is_private_code || !mapping.path.starts_with('/') || !is_safe_to_touch(thread, mapping) ||
      stat(mapping.path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != mapping.inode)
    return nullptr;
  if (known_.size() == most_code_files) known_.clear();
  const auto [place, is_new] =
      known_.try_emplace({file.st_dev, file.st_ino, static_cast<uint64_t>(file.st_size),
                          static_cast<uint64_t>(file.st_ctim.tv_sec), static_cast<uint64_t>(file.st_ctim.tv_nsec)});
  try {
    if (is_new) place->second = std::make_shared<CodeFile>(mapping.path);
  } catch (const Error&) {
    return nullptr;
  }
  const std::shared_ptr<CodeFile>& code = place->second;
  return code && (code->is_trusted() || (code->is_veiled() && sees_every_pointer_)) ? code : nullptr;
}

}  // namespace binsmith::trace
