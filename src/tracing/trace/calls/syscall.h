// The system calls, signals and errors of the machine that we run on, by name and by number.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace binsmith::trace {

struct Signature;

struct Syscall {
  enum class Transfer : uint8_t { none, reads, writes };

  std::string_view name;  // "syscall_0x3e7" if unknown.
  uint64_t number = 0;
  bool is_native = true;  // False in a 32-bit process.
  Transfer transfer = Transfer::none;
  const Signature* signature = nullptr;
};

// `architecture` is an AUDIT_ARCH value. The result lives for ever, and is the same object for the same call, except
// that numbers past any table may share one. For one thread at a time.
const Syscall& syscall_for(uint32_t architecture, uint64_t number);

uint32_t native_architecture();

// Every native call that has a name.
std::span<const Syscall* const> native_syscalls();

// Whether any architecture that we know has a call of this name.
bool is_syscall_name(std::string_view name);

// The names in one of strace's classes: "file", "desc", "process", "network" or "net", "signal", "ipc", "memory",
// "creds", "clock", "pure", "stat", "lstat", "fstat", "%stat", "statfs", "fstatfs", "%statfs". Empty for any other.
std::vector<std::string_view> syscall_class(std::string_view name);

std::string_view signal_name(int number);                 // "SIGSEGV", "SIGRT_2"
std::optional<int> signal_number(std::string_view name);  // Also without "SIG", and in lower case.
std::string_view error_name(int number);                  // "ENOENT", "ERESTARTSYS". Empty if unknown.
std::optional<int> error_number(std::string_view name);

}  // namespace binsmith::trace
