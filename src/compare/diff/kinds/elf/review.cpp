#include "diff/kinds/elf/review.h"

#include "abi/changes.h"
#include "diff/kinds/elf/hardening.h"
#include "diff/kinds/elf/linkage_review.h"
#include "diff/walk/debug_shelf.h"
#include "dwarf/sections.h"

namespace binsmith::diff {
namespace {

void name_thread_locals(Both<const elf::File*> files, Both<const elf::File*> naming, Difference& out) {
  for (Difference& part : out.details) {
    const std::string& section = part.names.a;
    if (part.kind != Difference::Kind::part || !(section.starts_with(".tdata") || section.starts_with(".tbss")))
      continue;
    const auto finding = std::ranges::find_if(part.findings, &Finding::is_substantive);
    const std::string names = finding != part.findings.end() ? changed_thread_locals(files, naming, section) : "";
    if (names.empty() || finding->summary.starts_with(names)) continue;
    const size_t prefix = finding->summary.starts_with(section + ": ") ? section.size() + 2 : 0;
    finding->summary = fmt::format("thread-local {}: {}", names, finding->summary.substr(prefix));
  }
}

// A file's debug information, with the part that dwz moved out of it.
class Types {
 public:
  Types(const Scope& scope, Side side, const elf::File& file)
      : shared_file_(scope.debug_shelf != nullptr ? scope.debug_shelf->shared_file_of(side, file) : std::nullopt) {
    std::vector<std::string> problems;
    if (shared_file_) shared_.emplace(dwarf::read_sections(shared_file_->file), nullptr, problems);
    own_.emplace(dwarf::read_sections(file), shared_ ? &*shared_ : nullptr, problems);
  }

  const dwarf::DebugInfo* info() const { return own_ ? &*own_ : nullptr; }

 private:
  std::optional<symbols::DebugFile> shared_file_;
  std::optional<dwarf::DebugInfo> shared_;
  std::optional<dwarf::DebugInfo> own_;
};

void review_types(const Scope& scope, Both<const elf::File*> files, Both<const elf::File*> fullest, Difference& out) {
  constexpr size_t most_changes = 100;
  if (!fullest.all([](const elf::File* file) { return symbols::has_debug_information(*file); })) return;
  if (!is_library(*files.a)) return;
  const auto types = for_both([&](Side side) { return std::make_unique<Types>(scope, side, *fullest[side]); }, true);
  std::vector<abi::Change> changes =
      abi::interface_changes({files.a, types.a->info()}, {files.b, types.b->info()}, scope.clock());
  if (changes.size() > most_changes) {
    changes[most_changes - 1] = {counted(changes.size() - most_changes + 1, "more change") + " of types"};
    changes.resize(most_changes);
  }
  for (abi::Change& change : changes)
    out.alerts.push_back({Alert::Topic::interface, change.breaks_callers, std::move(change.summary)});
}

// Damage is a finding where it bears on the verdict. Here it only means that there is less to say.
template <typename Step>
void unless_damaged(Step step) {
  try {
    step();
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

void review_elf(const Scope& scope, Both<const elf::File*> files, Both<const Sources*> sources,
                const ProgramPair* programs, Difference& out) {
  const Both<const elf::File*> fullest = sources.map([](const Sources* own) { return &own->fullest(); });
  unless_damaged([&] { name_thread_locals(files, fullest, out); });
  unless_damaged([&] { review_linkage(files, programs, out); });
  unless_damaged([&] { review_types(scope, files, fullest, out); });
  unless_damaged([&] { review_hardening(files, out); });
}

}  // namespace binsmith::diff
