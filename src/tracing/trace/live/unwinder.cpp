#include "trace/live/unwinder.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "base/text.h"
#include "trace/live/mappings.h"

namespace binsmith::trace {
namespace {

constexpr size_t most_frames = 256;
constexpr size_t most_address_spaces = 8;  // Each holds its files open.

// The standard way to find debug files would also ask servers.
constexpr Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                   .find_debuginfo = dwfl_build_id_find_debuginfo};

}  // namespace

class Unwinder::AddressSpace {
 public:
  AddressSpace(Tid process, Tid thread, std::vector<Mapping> code) : process_(process), code_(std::move(code)) {
    if (std::ranges::any_of(code_, [&](const Mapping& it) { return may_be_served_by_a_tracee(thread, it); }))
      dwfl_.reset();
    if (!dwfl_) return;
    dwfl_linux_proc_report(dwfl_.get(), thread);
    dwfl_report_end(dwfl_.get(), nullptr, nullptr);
    dwfl_linux_proc_attach(dwfl_.get(), thread, true);
  }

  bool is(Tid process, const std::vector<Mapping>& code) const { return process == process_ && code == code_; }

  std::vector<Frame> frames(Tid thread) {
    struct Walk {
      AddressSpace& space;
      std::vector<Frame> frames;
    } walk{*this};
    const auto step = [](Dwfl_Frame* frame, void* state) -> int {
      auto& [space, frames] = *static_cast<Walk*>(state);
      Dwarf_Addr address = 0;
      bool is_exact = false;
      if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
      frames.push_back(space.frame_at(address, is_exact));
      return frames.size() < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    if (dwfl_) dwfl_getthread_frames(dwfl_.get(), thread, step, &walk);
    return std::move(walk.frames);
  }

 private:
  // Finding a name takes a pass over the symbol table.
  const Frame& frame_at(uint64_t address, bool is_exact) {
    // A return address may lie past the end of a function whose last instruction is the call.
    const uint64_t within = is_exact ? address : address - 1;
    const auto [place, is_new] = known_.try_emplace(within, Frame{.address = address});
    Frame& frame = place->second;
    Dwfl_Module* module = is_new ? dwfl_addrmodule(dwfl_.get(), within) : nullptr;
    if (module == nullptr) return frame;
    frame.module = dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    GElf_Addr bias = 0;
    if (dwfl_module_getelf(module, &bias) != nullptr) frame.address -= bias;
    GElf_Sym symbol;
    if (const char* name = dwfl_module_addrinfo(module, within, &frame.offset, &symbol, nullptr, nullptr, nullptr)) {
      frame.function = cut(name, '@').first;
      frame.offset += address - within;
    }
    return frame;
  }

  Tid process_;
  std::vector<Mapping> code_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{dwfl_begin(&callbacks), dwfl_end};
  std::unordered_map<uint64_t, Frame> known_;
};

Unwinder::Unwinder() = default;
Unwinder::~Unwinder() = default;

std::vector<Frame> Unwinder::frames(Tid process, Tid thread) {
  std::vector<Mapping> code = mappings_of(thread);
  const auto found = std::ranges::find_if(recent_, [&](const AddressSpace& space) { return space.is(process, code); });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    if (recent_.size() == most_address_spaces) recent_.pop_back();
    recent_.emplace_front(process, thread, std::move(code));
  }
  return recent_.front().frames(thread);
}

}  // namespace binsmith::trace
