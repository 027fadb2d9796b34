#include "rewrite/optimize.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "elf/address_map.h"
#include "rewrite/debug/describe.h"
#include "rewrite/debug/dwarf.h"
#include "rewrite/passes/bypass_plt.h"
#include "rewrite/passes/clone_tables.h"
#include "rewrite/passes/layout.h"
#include "rewrite/passes/leave_cold.h"
#include "rewrite/passes/redirect_pointers.h"

namespace binsmith::rewrite {
namespace {

// What is kept of a function that ran, once its graph is gone.
struct Summary {
  std::vector<profile::Transfer> calls;
  uint64_t bytes_run = 0;
  uint64_t taken_before = 0;
  uint64_t taken_after = 0;
  uint64_t cloned_tables = 0;
};

// A computed jump without a clone lands on a patch, and so costs a taken branch more. A new layout saves about half of
// the other taken branches, which in an interpreter is too few to win that back.
bool is_interpreter(const Graph& graph, const Weights& weights, uint64_t taken_before) {
  const uint64_t patched = patched_jumps(graph, weights);
  return patched > 1000 && patched > taken_before / 3;
}

class Optimizer {
 public:
  Optimizer(const Original& original, const profile::Profile& profile, const OptimizeOptions& options)
      : original_(original),
        profile_(profile),
        options_(options),
        functions_(original.program().functions()),
        copies_(functions_.size()),
        summaries_(functions_.size()) {}

  Optimization run(OutputFile& out) {
    const std::vector<bool> is_chosen = chosen_functions(original_, options_.choice);
    if (options_.leaves_cold && symbols::has_debug_information(original_.file_with_dwarf()))
      inlined_calls_ = starts_of_inlined_calls(original_);
    parallel_for(functions_.size(), [&](size_t index) { copy(index, is_chosen[index]); });
    if (options_.redirects_pointers) redirect_pointers(original_, copies_);
    const std::vector<uint32_t> order = function_order();
    Linker linker(original_, copies_, order, nullptr);
    linker.file().set_unloaded_section(std::string(elf::address_map_section), address_map(linker, order));
    Optimization result = report(linker);
    describe_and_write(original_, copies_, linker, options_.debug_link, out, result.outcome);
    return result;
  }

 private:
  const profile::Function* counts_of(size_t index) const {
    const profile::Function* counts = profile_.find(functions_[index].address());
    return counts != nullptr && !counts->blocks.empty() ? counts : nullptr;
  }

  void copy(size_t index, bool is_chosen) {
    const profile::Function* counts = counts_of(index);
    Copy& copy = copies_[index] = {is_chosen ? Reason::cold : Reason::not_chosen};
    if (functions_[index].is_stub || (counts == nullptr && !(is_chosen && options_.copies_all))) return;
    Graph graph;
    const Reason obstacle = build_graph(original_, functions_[index], Calls::go_on, graph);
    if (is_chosen) copy.reason = obstacle;
    Summary& summary = summaries_[index];
    for (const profile::Block& block :
         counts != nullptr ? std::span(counts->blocks) : std::span<const profile::Block>())
      summary.bytes_run += block.count * block.size;
    if (obstacle != Reason::none) return;
    if (counts != nullptr && !lay_out(*counts, graph, summary) && is_chosen) copy.reason = Reason::interpreter;
    if (copy.reason == Reason::none) copy = make_copy(original_, graph);
    if (copy.exists()) return;
    summary.taken_after = summary.taken_before;
    summary.cloned_tables = 0;
    if (copy.reason == Reason::interpreter && !original_.needs_veneers()) copy.calls_in_place = calls_in_place(graph);
  }

  // False if it is better left where it is.
  bool lay_out(const profile::Function& counts, Graph& graph, Summary& summary) const {
    Weights weights = weigh(graph, counts);
    summary.taken_before = taken_branches(graph, weights, original_.encoder());
    if (options_.clones_tables) clone_tables(original_, weights, graph);
    if (!options_.copies_all && is_interpreter(graph, weights, summary.taken_before)) return false;
    if (options_.splits) split_cold(weights, graph);
    if (options_.orders_blocks) order_blocks(weights, graph);
    if (options_.aligns) align_loops(weights, graph);

    summary.taken_after = taken_branches(graph, weights, original_.encoder()) + patched_jumps(graph, weights);
    if (options_.bypasses_plt) bypass_plt(original_, weights, graph);
    if (options_.splits && options_.leaves_cold && !options_.copies_all)
      leave_cold(original_, weights, inlined_calls_, graph);
    if (!original_.encoder().facts().has_far_conditions) add_exit_stubs(weights, graph);
    summary.cloned_tables = graph.clones.size();
    summary.calls = std::move(weights.calls);
    return true;
  }

  // A function that stays where it is can still call the copies directly.
  static std::vector<isa::Instruction> calls_in_place(const Graph& graph) {
    std::vector<isa::Instruction> calls;
    for (const Node& node : graph.nodes) {
      std::ranges::copy_if(graph.instructions(node), std::back_inserter(calls), [&](const isa::Instruction& call) {
        return node.is_proved && call.flow == isa::Flow::call;
      });
    }
    return calls;
  }

  std::vector<uint32_t> function_order() const {
    std::vector<uint32_t> hot;
    std::vector<uint32_t> rest;
    for (uint32_t index = 0; index < copies_.size(); ++index) {
      if (copies_[index].exists()) (counts_of(index) != nullptr ? hot : rest).push_back(index);
    }
    std::vector<FunctionHeat> heat;
    std::vector<Call> calls;
    for (const uint32_t index : hot) {
      const uint64_t size = copies_[index].hot.code.size();
      for (const profile::Transfer& call : summaries_[index].calls) {
        const program::Function* callee = original_.program().function_at(call.to);
        const auto place = callee != nullptr ? std::ranges::lower_bound(hot, callee - functions_.data()) : hot.end();
        if (place == hot.end() || &functions_[*place] != callee || *place == index) continue;
        calls.push_back({heat.size(), static_cast<uint64_t>(place - hot.begin()), call.count, size / 2});
      }
      heat.push_back(
          {size, std::max(counts_of(index)->calls, summaries_[index].bytes_run / std::max<uint64_t>(size, 1))});
    }
    std::vector<uint32_t> order;
    for (const uint64_t at : options_.orders_functions ? order_functions(heat, calls) : std::vector<uint64_t>())
      order.push_back(hot[at]);
    if (order.empty()) order = hot;
    order.insert(order.end(), rest.begin(), rest.end());
    return order;
  }

  template <typename Visit>
  void for_each_span(const Linker& linker, size_t index, bool is_hot, Visit visit) const {
    const Fragment& fragment = is_hot ? copies_[index].hot : copies_[index].cold;
    const Address start = is_hot ? linker.placement(index).hot : linker.placement(index).cold;
    for (const Span& span : fragment.spans)
      visit(elf::MovedCode{start + span.offset, fragment.size_of(span), span.is_verbatim(), span.origin});
  }

  std::string address_map(const Linker& linker, std::span<const uint32_t> order) const {
    elf::AddressMapWriter map;
    for (const bool is_hot : {true, false}) {
      for (const uint32_t index : order)
        for_each_span(linker, index, is_hot, [&](const elf::MovedCode& code) { map.add(code); });
    }
    return map.bytes();
  }

  Optimization report(const Linker& linker) const {
    Optimization result{outcome_of(original_, copies_)};
    result.outcome.code_size = linker.code_size();
    for (std::vector<Outcome::Exception>* list : {&result.outcome.skipped, &result.outcome.partial}) {
      for (Outcome::Exception& exception : *list)
        exception.weight =
            summaries_[static_cast<size_t>(original_.program().function_at(exception.address) - functions_.data())]
                .bytes_run;
      std::ranges::stable_sort(*list, std::greater(), &Outcome::Exception::weight);
    }
    for (size_t index = 0; index < functions_.size(); ++index) {
      const profile::Function* counts = counts_of(index);
      if (counts == nullptr) continue;
      const auto name = static_cast<uint32_t>(result.ran++);
      result.names.push_back(original_.name_of(functions_[index]));
      result.cloned_tables += summaries_[index].cloned_tables;
      result.before.taken_branches += summaries_[index].taken_before;
      result.after.taken_branches += summaries_[index].taken_after;
      for (const profile::Block& block : counts->blocks) {
        if (block.count > 0) result.before.code.push_back({block.address, block.size, name, block.count});
        if (block.count > 0 && !copies_[index].exists()) result.after.code.push_back(result.before.code.back());
      }
      for (const bool is_hot : {true, false}) {
        for_each_span(linker, index, is_hot, [&](const elf::MovedCode& code) {
          // A jump out of a block stands for the instruction after it, which need not have run.
          const uint64_t count = count_at(*counts, code.origin);
          if (count > 0 && (is_hot || code.is_verbatim))
            result.after.code.push_back({code.address, code.size, name, count});
        });
      }
    }
    for (Footprint* footprint : {&result.before, &result.after})
      std::ranges::sort(footprint->code, {}, &Footprint::Stretch::address);
    return result;
  }

  const Original& original_;
  const profile::Profile& profile_;
  const OptimizeOptions& options_;
  std::span<const program::Function> functions_;
  std::vector<Copy> copies_;
  std::vector<Summary> summaries_;
  std::vector<Address> inlined_calls_;
};

}  // namespace

uint64_t Footprint::units_touched(uint64_t size) const {
  uint64_t count = 0;
  uint64_t next = 0;
  for (const Stretch& stretch : code) {
    const uint64_t end = (stretch.address + stretch.size + size - 1) / size;
    count += end - std::min(end, std::max(next, stretch.address / size));
    next = std::max(next, end);
  }
  return count;
}

Optimization optimize(const Original& original, const profile::Profile& profile, const OptimizeOptions& options,
                      OutputFile& out) {
  try {
    return Optimizer(original, profile, options).run(out);
  } catch (const Error& error) {
    throw Error("cannot optimize {}: {}", original.path(), error.what());
  }
}

}  // namespace binsmith::rewrite
