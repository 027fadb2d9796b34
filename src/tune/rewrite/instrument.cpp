#include "rewrite/instrument.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/writer.h"
#include "profile/file.h"
#include "rewrite/debug/describe.h"
#include "rewrite/passes/count.h"
#include "runtime/interface.h"

namespace binsmith::embedded {
extern const std::string_view x86_64_runtime, aarch64_runtime;
}

namespace binsmith::rewrite {
namespace {

Bytes runtime_for(const isa::Machine& machine) {
  switch (machine.number) {
    case EM_X86_64: return embedded::x86_64_runtime;
    case EM_AARCH64: return embedded::aarch64_runtime;
    default: throw Error("there is no run-time that counts on {}", machine.name);
  }
}

class Instrumenter {
 public:
  Instrumenter(const Original& original, const InstrumentOptions& options)
      : original_(original),
        options_(options),
        functions_(original.program().functions()),
        copies_(functions_.size()),
        notes_(functions_.size()),
        runtime_(runtime_for(original.program().image().machine())) {}

  Outcome run(OutputFile& out) {
    const std::vector<bool> is_chosen = chosen_functions(original_, options_.choice);
    std::vector<uint32_t> pending;
    for (uint32_t index = 0; index < functions_.size(); ++index) {
      copies_[index].reason = Reason::not_chosen;
      if (is_chosen[index] && (!options_.is_counted || options_.is_counted(functions_[index].address())))
        pending.push_back(index);
    }
    for (; !pending.empty(); pending = those_needing_care())
      parallel_for(pending.size(), [&](size_t at) { copy(pending[at]); });

    profile::Shape shape{profile::identity_of(original_.file()), std::string(base_name(original_.path())),
                         options_.is_exact};
    std::vector<uint32_t> order;
    for (uint32_t index = 0; index < functions_.size(); ++index) {
      if (!copies_[index].exists()) continue;
      order.push_back(index);
      shape.counters += copies_[index].counters;
      shape.call_sites += copies_[index].call_sites;
      shape.descriptions += std::exchange(notes_[index].description, {});
    }
    const Counting counting{runtime_, profile::blank_profile(shape) + options_.profile + '\0'};
    Linker linker(original_, copies_, order, &counting);
    Outcome outcome = outcome_of(original_, copies_);
    describe_and_write(original_, copies_, linker, options_.debug_link, out, outcome);

    outcome.code_size = linker.code_size();
    if (has_other_profile(counting.new_profile))
      outcome.warnings.push_back(fmt::format(
          "{} belongs to another build or other options, and no run is counted until it is removed", options_.profile));
    return outcome;
  }

 private:
  struct Note {
    std::string description;
    PassedState passed;
    bool has_indirect_transfer = false;
    bool needs_care = false;
  };

  void copy(uint32_t index) {
    Graph graph;
    Note& note = notes_[index];
    copies_[index] = {build_graph(original_, functions_[index], Calls::end_nodes, graph)};
    if (copies_[index].reason != Reason::none) return;
    Liveness liveness = find_liveness(original_, graph, note.needs_care);
    profile::Function shape = add_counters(original_, liveness, options_.is_exact, graph);
    shape.print = profile::fingerprint_of(original_.program(), functions_[index], graph.body);
    // The recorder changes the flags, and keeps addresses of 32 bits.
    if (!note.needs_care && functions_.back().address() <= INT32_MAX) add_call_sites(original_, graph, shape);
    const auto directory = load_raw<runtime::Directory>(runtime_.data());
    Copy& copy = copies_[index] = make_copy(
        original_, graph,
        {Goal::Space::runtime, options_.is_exact ? directory.record_target_atomically : directory.record_target});
    const auto is_indirect = [](const isa::Instruction& instruction) {
      return instruction.flow == isa::Flow::indirect_call || instruction.flow == isa::Flow::indirect_jump;
    };
    note = {profile::describe(shape), std::move(liveness.passed),
            std::ranges::any_of(graph.body.instructions, is_indirect), note.needs_care};
    if (!copy.exists()) return;
    if (!needs_spans_) {
      for (Fragment* fragment : {&copy.hot, &copy.cold})
        fragment->spans = fragment->dropped_jumps = std::vector<Span>();
    }
    copy.counters = static_cast<uint32_t>(std::ranges::count(shape.edges, true, &profile::Edge::has_counter));
    copy.call_sites = static_cast<uint32_t>(shape.call_sites.size());
  }

  // Those that were found to return flags, or to call or point to a function that takes them.
  std::vector<uint32_t> those_needing_care() {
    std::vector<uint32_t> found;
    const auto add = [&](size_t index) {
      if (copies_[index].exists() && !std::exchange(notes_[index].needs_care, true))
        found.push_back(static_cast<uint32_t>(index));
    };
    std::set<Address> takers;
    bool is_expected_through_pointer = false;
    bool is_taken_through_pointer = false;
    for (size_t index = 0; index < notes_.size(); ++index) {
      const PassedState passed = std::exchange(notes_[index].passed, {});
      is_expected_through_pointer |= passed.is_expected_through_pointer;
      if (passed.is_taken) {
        takers.insert(functions_[index].address());
        is_taken_through_pointer |= original_.intrusions().is_pointed_to(functions_[index]);
      }
      for (const Address callee : passed.expected_from) {
        if (const program::Function* function = original_.program().function_at(callee))
          add(static_cast<size_t>(function - functions_.data()));
      }
    }
    const auto leads_to_taker = [&](const isa::Fixup& fixup) {
      return (fixup.space == Goal::Space::old_code || fixup.space == Goal::Space::old_data) &&
             takers.contains(fixup.value);
    };
    for (size_t index = 0; index < copies_.size(); ++index) {
      if (!takers.empty() && (std::ranges::any_of(copies_[index].hot.code.fixups, leads_to_taker) ||
                              std::ranges::any_of(copies_[index].cold.code.fixups, leads_to_taker)))
        add(index);
      // There is no telling which pointer a call goes through.
      if (is_taken_through_pointer && notes_[index].has_indirect_transfer) add(index);
      if (is_expected_through_pointer && original_.intrusions().is_pointed_to(functions_[index])) add(index);
    }
    return found;
  }

  bool has_other_profile(Bytes blank) const {
    const Descriptor file(open(options_.profile.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::string start(sizeof(runtime::ProfileHeader), '\0');
    start.resize(static_cast<size_t>(std::max<ssize_t>(pread(file.get(), start.data(), start.size(), 0), 0)));
    return !profile::fits(blank, start);
  }

  const Original& original_;
  const InstrumentOptions& options_;
  std::span<const program::Function> functions_;
  std::vector<Copy> copies_;
  std::vector<Note> notes_;
  Bytes runtime_;
  const bool needs_spans_ = describes_its_code(original_);  // They take more memory than the code.
};

}  // namespace

Outcome instrument(const Original& original, const InstrumentOptions& options, OutputFile& out) {
  try {
    return Instrumenter(original, options).run(out);
  } catch (const Error& error) {
    throw Error("cannot instrument {}: {}", original.path(), error.what());
  }
}

}  // namespace binsmith::rewrite
