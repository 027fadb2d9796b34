#include "trace/calls/syscall.h"

#include <seccomp.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "trace/calls/signature.h"
#include "trace/calls/types.h"

namespace binsmith::trace {
namespace {

// No architecture that we know has a call past this, apart from ARM's few private ones.
constexpr uint64_t table_size = 1024;

// Enough to tell most calls apart, at a fraction of the cost of the standard hash. A log asks for each of its lines.
struct CallHash {
  size_t operator()(std::string_view name) const {
    return name.empty() ? 0
                        : name.size() << 16U | static_cast<size_t>(name.front() & 0x7f) << 8U |
                              static_cast<size_t>(name.back() & 0x7f);
  }
};

Syscall::Transfer transfer_of(const Signature& row) {
  using namespace type;
  const auto is_one_of = [&](std::initializer_list<Writer*> writers) {
    return row.arguments[0].writer == fd && std::ranges::count(writers, row.arguments[1].writer) > 0;
  };
  if (is_one_of({bytes, datagram, vectors, message, messages})) return Syscall::Transfer::writes;
  if (is_one_of({bytes_got, datagram_got, vectors_got, message_got, messages_got})) return Syscall::Transfer::reads;
  return Syscall::Transfer::none;
}

// Empty if the call is unknown.
std::string name_of(uint32_t architecture, uint64_t number) {
  if (number >= table_size) return {};
  if (architecture == seccomp_arch_native()) {
    const auto known = numbered_syscalls();
    const auto found = std::ranges::find(known, number, &Numbered::number);
    if (found != known.end()) return std::string(found->name);
  }
  char* resolved = seccomp_syscall_resolve_num_arch(architecture, static_cast<int>(number));
  std::string name = resolved ? resolved : "";
  std::free(resolved);
  return name;
}

std::string raw_name(uint64_t number) {
  std::array<char, 16> digits;
  return "syscall_0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr);
}

// A call with the storage for its name.
struct Entry {
  void fill(uint32_t architecture, uint64_t number) {
    name = name_of(architecture, number);
    const Signature* row = &signature_named(name);
    if (name.empty()) name = raw_name(number);
    syscall = {name, number, architecture == seccomp_arch_native(), transfer_of(*row), row};
  }

  std::string name;
  Syscall syscall;
};

}  // namespace

const Signature& signature_named(std::string_view name) {
  static const auto rows = [] {
    std::unordered_map<std::string_view, const Signature*, CallHash> rows;
    for (const Signature& row : signatures()) rows[row.name] = &row;
    return rows;
  }();
  // A 32-bit machine has several editions of many calls: getuid32, fcntl64, futex_time64.
  for (const std::string_view suffix : {"", "32", "64", "_time64"}) {
    if (!name.ends_with(suffix)) continue;
    const auto found = rows.find(name.substr(0, name.size() - suffix.size()));
    if (found != rows.end()) return *found->second;
  }
  return unknown_signature;
}

uint32_t native_architecture() { return seccomp_arch_native(); }

const Syscall& syscall_for(uint32_t architecture, uint64_t number) {
  static const uint32_t native = seccomp_arch_native();
  static std::array<const Syscall*, table_size> quick{};
  const bool is_common = architecture == native && number < table_size;
  if (is_common && quick[number]) return *quick[number];

  // A tracee that tries every number must not fill our memory.
  static std::map<std::pair<uint32_t, uint64_t>, Entry> entries;
  static const Syscall overflow{.name = "syscall_unknown", .number = ~uint64_t{0}, .signature = &unknown_signature};
  if (number >= table_size && entries.size() > 64 * table_size && !entries.contains({architecture, number})) {
    return overflow;
  }
  const auto [place, is_new] = entries.try_emplace({architecture, number});
  if (is_new) place->second.fill(architecture, number);
  if (is_common) quick[number] = &place->second.syscall;
  return place->second.syscall;
}

std::span<const Syscall* const> native_syscalls() {
  static const auto all = [] {
    std::vector<const Syscall*> named;
    for (uint64_t number = 0; number < table_size; ++number) {
      const Syscall& syscall = syscall_for(seccomp_arch_native(), number);
      if (!syscall.name.starts_with("syscall_0x")) named.push_back(&syscall);
    }
    return named;
  }();
  return all;
}

bool is_syscall_name(std::string_view name) {
  // libseccomp gives a made-up number to a call that only other architectures have.
  return signature_named(name).name == name
             ? !name.empty()
             : seccomp_syscall_resolve_name(std::string(name).c_str()) != __NR_SCMP_ERROR;
}

std::vector<std::string_view> syscall_class(std::string_view name) {
  if (name == "network") name = "net";
  std::vector<std::string_view> members;
  for (const Signature& row : signatures()) {
    if (std::ranges::count(split(row.classes, " "), name) > 0) members.push_back(row.name);
  }
  return members;
}

}  // namespace binsmith::trace
