#include "trace/fast/address_space.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/ensure.h"
#include "base/text.h"
#include "elf/file.h"
#include "elf/tables.h"
#include "trace/calls/memory.h"
#include "trace/fast/code_editor.h"

namespace binsmith::trace {
namespace {

constexpr uint64_t stubs_size = CodeFile::most_sites * stub_size;

// Starting the recorder costs as much as some ten stopped calls, and most children of fork make fewer before execve.
constexpr unsigned calls_after_fork = 10;

// A program's own code is patched only once that has come to matter.
constexpr unsigned calls_before_veiling = 64;

// Where clock_gettime is in the vDSO, which all 64-bit processes share. Zero if there is none.
uint64_t clock_in_vdso() {
  static const uint64_t offset = []() -> uint64_t {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));  // NOLINT(*-int-to-ptr)
    if (header == nullptr) return 0;
    const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
    const elf::File vdso({reinterpret_cast<const char*>(header), size});
    for (const elf::Symbol& symbol : elf::read_symbols(vdso, SHT_DYNSYM)) {
      if (is_among(symbol.name, {"__vdso_clock_gettime", "__kernel_clock_gettime"})) return symbol.value;
    }
    return 0;
  }();
  return offset;
}

// What we map would count against the limit, and a program that comes near it would fail sooner.
bool has_limited_memory(Tid thread) {
  rlimit limit{};
  return prlimit(thread, RLIMIT_AS, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool intersects(uint64_t start, uint64_t size, recorder::Control::Range range) {
  return start < range.end && (start >= range.start || size > range.start - start);
}

}  // namespace

std::shared_ptr<AddressSpace> AddressSpace::copy() const {
  auto child = std::make_shared<AddressSpace>(program_, files_);
  child->modules_ = modules_;
  child->callers_ = callers_;
  child->vdso_ = vdso_;
  child->calls_to_wait_ = calls_after_fork;
  child->has_recorder_ = has_recorder_;
  child->has_patches_ = has_patches_;
  child->is_closed_ = is_closed_;
  return child;
}

void AddressSpace::learn(uint64_t call, Errands& errands) {
  if (is_closed_ || has_threads_) return;
  if (calls_to_wait_ > 0) return void(--calls_to_wait_);
  Module* module = module_for(call, false, errands);
  if (module == nullptr || !start_recording(errands)) return;
  const uint64_t offset = call - module->start + module->file->code_start();
  if (!module->file->has_tried(offset)) module->file->learn(offset);
  patch(*module, errands.thread());
}

void AddressSpace::expect_threads(uint64_t call, Errands& errands) {
  if (std::exchange(has_threads_, true) || is_closed_) return;
  module_for(call, true, errands);
  for (const Caller& caller : std::vector(callers_)) module_for(caller.call, true, errands);
  if (modules_.empty() || !start_recording(errands)) return;
  shared_->expect_threads();
  for (Module& module : modules_) {
    module.file->learn_all(program_);
    patch(module, errands.thread());
  }
}

AddressSpace::Module* AddressSpace::module_at(uint64_t address) {
  const auto found = std::ranges::find_if(modules_, [&](const Module& module) { return module.contains(address); });
  return found != modules_.end() ? &*found : nullptr;
}

// What is known of a caller goes stale if its code is unmapped. That only keeps other code there from being patched.
AddressSpace::Module* AddressSpace::module_for(uint64_t call, bool is_urgent, Errands& errands) {
  constexpr size_t most_callers = 64;
  if (Module* module = module_at(call)) return module;
  auto caller = std::ranges::find_if(callers_, [&](const Caller& it) { return call >= it.start && call < it.end; });
  const bool is_new = caller == callers_.end();
  if (is_closed_ || (is_new ? callers_.size() == most_callers
                            : caller->is_given_up || (++caller->calls < calls_before_veiling && !is_urgent)))
    return nullptr;

  const std::vector<Mapping> mappings = mappings_of(errands.thread());
  if (const auto vdso = std::ranges::find(mappings, "[vdso]", &Mapping::path); vdso != mappings.end())
    vdso_ = vdso->start;
  const auto mapping = std::ranges::find_if(mappings, [&](const Mapping& it) { return it.contains(call); });
  const bool is_mapped = mapping != mappings.end();
  if (is_new)
    caller = callers_.insert(caller, {is_mapped ? mapping->start : call, is_mapped ? mapping->end : call + 1, call});
  std::shared_ptr<CodeFile> file = is_mapped ? files_.behind(errands.thread(), *mapping) : nullptr;
  if (file && !file->is_trusted() && is_new && !is_urgent) return nullptr;
  caller->is_given_up = true;
  Module* module = file ? add_module(*mapping, std::move(file), errands) : nullptr;
  return module != nullptr && module->contains(call) ? module : nullptr;
}

AddressSpace::Module* AddressSpace::add_module(const Mapping& mapping, std::shared_ptr<CodeFile> file,
                                               Errands& errands) {
  constexpr size_t most_modules = (std::extent_v<decltype(recorder::Control::ranges)> - 1) / 2;
  Module module{.start = mapping.start - mapping.offset + file->code_start()};
  const uint64_t size = file->code_end() - file->code_start();
  module.end = module.start + size;
  if (module.start < mapping.start || module.end > mapping.end || modules_.size() == most_modules ||
      overlaps(module.start, size) || !add_recorder(errands))
    return nullptr;

  // Far below, so that what the program maps next still lands where it would have.
  constexpr uint64_t lowest = 1 << 20;
  const uint64_t wanted = (std::max(module.start, lowest + stub_distance) - stub_distance) / stubs_size * stubs_size;
  const int64_t stubs =
      errands.run(recorder::Errand::prepare_code, {wanted, stubs_size, module.start, file->is_veiled() ? size : 0});
  if (stubs < 0) return nullptr;
  module.stubs = static_cast<uint64_t>(stubs);
  module.file = std::move(file);
  modules_.push_back(std::move(module));
  has_patches_ = true;
  publish_ranges();
  return &modules_.back();
}

bool AddressSpace::add_recorder(Errands& errands) {
  if (has_recorder_) return true;
  const uint64_t start = recorder_address();
  const Registers mapping = {start, RECORDER_PRIVATE, PROT_READ | PROT_EXEC,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX};
  has_recorder_ =
      !has_limited_memory(errands.thread()) && errands.call_instead(SYS_mmap, mapping) == static_cast<int64_t>(start) &&
      CodeEditor(errands.thread()).write(start, program_.bytes()) && errands.run(recorder::Errand::settle) > 0;
  is_closed_ = !has_recorder_;
  return has_recorder_;
}

bool AddressSpace::start_recording(Errands& errands) {
  if (shared_) return true;
  if (!has_limited_memory(errands.thread())) shared_ = SharedPart::make(errands);
  if (!shared_) return withdraw(errands), false;
  recorder::Control& control = shared_->control();
  control.clock = vdso_ != 0 && clock_in_vdso() != 0 ? vdso_ + clock_in_vdso() : 0;
  publish_ranges();
  control.is_on = 1;
  write_value(errands.thread(), Remote{recorder_address() + RECORDER_PRIVATE}, uint32_t{1});
  return true;
}

void AddressSpace::publish_ranges() const {
  if (!shared_) return;
  recorder::Control& control = shared_->control();
  size_t count = 0;
  control.ranges[count++] = SharedPart::whole_range();
  for (const Module& module : modules_) {
    control.ranges[count++] = {module.start, module.end};
    control.ranges[count++] = {module.stubs, module.stubs + stubs_size};
  }
  control.range_count = count;
}

void AddressSpace::patch(Module& module, Tid thread) const {
  const std::vector<Site>& sites = module.file->sites();
  if (module.patched == sites.size()) return;
  CodeEditor editor(thread);
  const uint64_t first_stub = module.stubs + module.patched * stub_size;
  std::string stubs;
  for (; module.patched < sites.size(); ++module.patched) {
    const Site& site = sites[module.patched];
    const uint64_t address = first_stub + stubs.size();
    const std::string stub = stub_for(site, module.start, address, recorder_address() + program_.directory().enter);
    ensure(stub.size() <= stub_size, "a stub fits its place");
    if (!stub.empty()) editor.change(patches_for(site, module.start, address));
    stubs.append(stub).append(stub_size - stub.size(), '\0');
  }
  if (editor.write(first_stub, stubs)) editor.commit();
}

void AddressSpace::close() {
  is_closed_ = true;
  if (shared_) shared_->control().is_on = 0;
}

void AddressSpace::withdraw(Errands& errands) {
  close();
  if (!std::exchange(has_patches_, false)) return;
  CodeEditor editor(errands.thread());
  for (const Module& module : modules_) {
    for (size_t at = 0; at < module.patched; ++at) {
      std::vector<Patch> patches = patches_for(module.file->sites()[at], module.start, module.stubs + at * stub_size);
      for (Patch& patch : patches) std::swap(patch.before, patch.after);
      editor.change(patches);
    }
  }
  editor.commit();
  for (const Module& module : modules_) {
    if (module.file->is_veiled())
      errands.call(SYS_pkey_mprotect, module.start, module.end - module.start, PROT_READ | PROT_EXEC, 0);
  }
}

void AddressSpace::shrink(Errands& errands) {
  if (shared_ && has_recorder_) shared_->unmap_lanes(errands);
}

bool AddressSpace::fits(const std::vector<Mapping>& mappings) const {
  return std::ranges::all_of(modules_, [&](const Module& module) {
    return std::ranges::any_of(mappings, [&](const Mapping& it) { return it.contains(module.stubs); });
  });
}

bool AddressSpace::overlaps(uint64_t start, uint64_t size) const {
  const auto is_overlapped = [&](const Module& it) { return intersects(start, size, {it.start, it.end}); };
  return overlaps_own_mappings(start, size) || (has_recorder_ && std::ranges::any_of(modules_, is_overlapped));
}

bool AddressSpace::overlaps_own_mappings(uint64_t start, uint64_t size) const {
  const auto is_overlapped = [&](const Module& it) {
    return intersects(start, size, {it.stubs, it.stubs + stubs_size});
  };
  return has_recorder_ &&
         (intersects(start, size, SharedPart::whole_range()) || std::ranges::any_of(modules_, is_overlapped));
}

void AddressSpace::forget_range(uint64_t start, uint64_t size) {
  if (intersects(start, size, SharedPart::whole_range())) has_recorder_ = false;
  for (Module& module : modules_) {
    if (intersects(start, size, {module.stubs, module.stubs + stubs_size})) module.patched = 0;
    if (intersects(start, size, {module.start, module.end})) module.end = module.start;
  }
}

bool AddressSpace::count_fault() {
  constexpr unsigned occasional = 8;
  return ++faults_ > occasional;
}

const CodeFile* AddressSpace::veiled_file_at(uint64_t address) const {
  const auto found = std::ranges::find_if(modules_, [&](const Module& module) { return module.contains(address); });
  return found != modules_.end() && found->file->is_veiled() ? found->file.get() : nullptr;
}

std::optional<StubStep> AddressSpace::step_at(uint64_t pc) const {
  for (const Module& module : modules_) {
    const std::span<const Site> sites = std::span(module.file->sites()).first(module.patched);
    if (const uint64_t offset = pc - module.stubs; offset / stub_size < sites.size()) {
      StubStep step = step_in_stub(sites[offset / stub_size], offset % stub_size);
      step.place += module.start;
      return step;
    }
    if (!module.contains(pc) || pc == module.start) continue;
    const auto site = std::ranges::find(sites, pc - module.start, &Site::detour);
    if (site != sites.end()) return StubStep{.place = module.start + site->jump, .is_copy = true};
  }
  return {};
}

}  // namespace binsmith::trace
