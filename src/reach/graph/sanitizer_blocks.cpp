// A third of a function that ASan has instrumented never runs, whatever the input. Such code is of three kinds:
//
// - Reports, and all that lies behind them alone. A compiler may copy the program's next lines to there.
// - Second halves of checks. ASan tests a byte of shadow memory, and only if that is not zero, the last three bits of
//   the address. UBSan tests a dividend, and only if that is INT_MIN, the divisor.
// - Bookkeeping with two ways: a frame lies either on ASan's fake stack or on the real one, and libFuzzer notes the
//   deepest stack so far.
//
// To take a block of the program for one of these would show more coverage than there is. So a block that calls one of
// the program's functions stays, unless it is a copy of one that does.
#include "reach/graph/sanitizer_blocks.h"

#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "reach/blockers/origins.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

using isa::Operation;

enum class Report : uint8_t {
  none,
  value,    // Of something computed.
  use,      // Its check stands before an access or a branch,
  address,  // as does ASan's.
};

Report report_by(std::string_view callee) {
  if (callee.starts_with("__asan_report_")) return Report::address;
  if (callee.starts_with("__msan_warning") || callee.starts_with("__ubsan_handle_type_mismatch")) return Report::use;
  return callee.starts_with("__ubsan_handle_") || is_among(callee, {"__msan_chain_origin", "__stack_chk_fail"})
             ? Report::value
             : Report::none;
}

// Clang's -fsanitize-trap has ud1 and brk #0x55xx to itself.
bool is_sanitizer_trap(const isa::Instruction& instruction) {
  const Bytes bytes = instruction.bytes();
  return instruction.flow == isa::Flow::stop &&
         (bytes.starts_with("\x67\x0f\xb9") ||
          (bytes.size() == 4 && (Reader(bytes, "instruction").u32() & 0xffffe01f) == 0xd42aa000));
}

// Recognises the branches of bookkeeping by what they compare.
class Bookkeeping {
 public:
  Bookkeeping(const Graph& graph, const Routine& routine, const Values& values)
      : graph_(graph), routine_(routine), values_(values) {}

  bool decides(const Values::Branch& branch) const {
    constexpr uint32_t function_mark = 0xc105cafe;  // UBSan looks for it in front of a callee.
    const Value& comparison = values_[branch.flags];
    if (!comparison.is(Operation::compare)) return false;
    const auto is_test = [&](Term a, Term b) {
      return (branch.condition >= isa::Condition::below && values_.is_in_frame(a) && is_thread_local(b)) ||
             ((b == Term{Term::zero} || is_frame(b, 0)) && (is_fake_stack(a, 0) || is_fake_stack_option(a))) ||
             (b.is_number() && std::cmp_equal(b.offset & 0xffff'ffff, function_mark));
    };
    return is_test(comparison.first, comparison.second) || is_test(comparison.second, comparison.first);
  }

 private:
  static constexpr int most_merges = 4;

  std::vector<Term> inputs_of(Term term) const {
    const Value& value = values_[term];
    if (value.is(Operation::choose)) return {value.first, value.second};
    return value.kind == Value::Kind::merge ? values_.merges[value.index] : std::vector<Term>();
  }

  bool is_frame(Term term, int depth) const {
    const std::vector<Term> inputs = depth < most_merges ? inputs_of(term) : std::vector<Term>();
    return values_.is_in_frame(term) ||
           std::ranges::any_of(inputs, [&](Term input) { return is_frame(input, depth + 1); });
  }

  // The program's variables lie at offsets from it.
  bool is_fake_stack(Term term, int depth) const {
    if (term.offset != 0 || depth > most_merges) return false;
    if (values_[term].kind == Value::Kind::result)
      return plain_name(graph_.routine_at(routine_.module, values_.calls[values_[term].index].through))
          .starts_with("__asan_stack_malloc");
    return std::ranges::any_of(inputs_of(term), [&](Term input) { return is_fake_stack(input, depth + 1); });
  }

  bool is_fake_stack_option(Term term) const {
    if (values_[term].kind != Value::Kind::load) return false;
    Term place = values_[term].first;
    if (values_[place].kind == Value::Kind::load) place = values_[place].first;  // By way of the GOT.
    return place.is_number() &&
           graph_.module_of(routine_).program().place_of(static_cast<Address>(place.offset)).name ==
               "__asan_option_detect_stack_use_after_return";
  }

  bool is_thread_local(Term term) const {
    const Value& value = values_[term];
    return term.value == Term::unknown ||
           (value.kind == Value::Kind::load &&
            (value.first.value == Term::unknown || values_[value.first].first.value == Term::unknown));
  }

  const Graph& graph_;
  const Routine& routine_;
  const Values& values_;
};

class Marker {
 public:
  Marker(Graph& graph, const Routine& routine)
      : graph_(graph), routine_(routine), program_(graph.module_of(routine).program()), facts_(routine.block_count) {}

  void run() {
    const bool keeps_books = read_calls();
    if (!keeps_books && std::ranges::none_of(facts_, &Facts::reports)) return;
    spread_reports_back();
    mark_what_only_reports_lead_to();
    body_ = program_.body_of(*routine_.function);
    for (const Vertex block : routine_.blocks()) {
      for (const Vertex way : is_marked(block) ? std::vector<Vertex>() : ways_of(block)) facts(way).ways_in += 1;
    }
    if (keeps_books) mark_bookkeeping();
    mark_second_halves();
    mark_ways_back();
    settle();
  }

 private:
  struct Facts {
    std::vector<Vertex> callees;  // The program's own.
    Report report = Report::none;
    bool is_check = false;  // Its branch is the sanitizer's.
    uint32_t ways_in = 0;   // Other than from reports.

    bool reports() const { return report != Report::none; }
  };

  Facts& facts(Vertex block) { return facts_[block - routine_.first_block]; }
  bool is_marked(Vertex block) const { return graph_.blocks[block].is_sanitizers; }

  void mark(Vertex block) {
    if (block != routine_.entry && facts(block).callees.empty()) graph_.blocks[block].is_sanitizers = true;
  }

  std::vector<Vertex> ways_of(Vertex block) const {
    std::vector<Vertex> ways;
    for (const Edge& edge : graph_.edges[block]) {
      if (edge.kind == Edge::Kind::flow) ways.push_back(edge.to);
    }
    return ways;
  }

  // Without optimisation, a way often passes through blocks that only jump.
  Vertex past_jumps(Vertex block) const {
    for (int step = 0; step < 4 && graph_.blocks[block].instructions == 1 && graph_.edges[block].size() == 1 &&
                       ways_of(block).size() == 1;
         ++step)
      block = graph_.edges[block][0].to;
    return block;
  }

  // Returns whether the function may do bookkeeping.
  bool read_calls() {
    bool keeps_books = false;
    for (const Vertex block : routine_.blocks()) {
      Facts& found = facts(block);
      for (const Edge& edge : graph_.edges[block]) {
        if (edge.kind != Edge::Kind::call) continue;
        const Routine& callee = graph_.routine_of(edge.to);
        const std::string_view name = plain_name(&callee);
        if (!is_runtime_symbol(name)) found.callees.push_back(edge.to);
        if (found.callees.empty() && block != routine_.entry) found.report = std::max(found.report, report_by(name));
        keeps_books =
            keeps_books || name.starts_with("__asan_stack_malloc") || name.starts_with("__ubsan_handle_function");
      }
      if (graph_.edges[block].empty() && block != routine_.entry) {
        const Address last = graph_.blocks[block].last();
        const std::optional<isa::Instruction> instruction =
            program_.isa().decode(program_.image().bytes_from(last), last);
        if (instruction && is_sanitizer_trap(*instruction)) found.report = Report::value;
      }
    }
    return keeps_books || program_.image().file().find("__sancov_cntrs") != nullptr ||
           program_.image().file().find("__sancov_guards") != nullptr;
  }

  // Several checks may set up their arguments apart, and share one call.
  void spread_reports_back() {
    for (int sweep = 0; sweep < 3; ++sweep) {
      for (const Vertex block : routine_.blocks() | std::views::reverse) {
        const std::vector<Vertex> ways = ways_of(block);
        if (block == routine_.entry || ways.empty() || !facts(block).callees.empty() || facts(block).reports() ||
            !std::ranges::all_of(ways, [&](Vertex way) { return facts(way).reports(); }))
          continue;
        facts(block).report = facts(ways[0]).report;
      }
    }
  }

  void mark_what_only_reports_lead_to() {
    std::set<Vertex> called;
    const auto keep = [&](Vertex root) {
      graph_.blocks[root].is_sanitizers = false;
      for (std::vector<Vertex> pending = {root}; !pending.empty();) {
        const Vertex block = pending.back();
        pending.pop_back();
        called.insert(facts(block).callees.begin(), facts(block).callees.end());
        for (const Edge& edge : graph_.edges[block]) {
          if (edge.is_inner() && !facts(edge.to).reports() &&
              std::exchange(graph_.blocks[edge.to].is_sanitizers, false))
            pending.push_back(edge.to);
        }
      }
    };
    for (const Vertex block : routine_.blocks()) graph_.blocks[block].is_sanitizers = true;
    keep(routine_.entry);
    for (const Vertex block : routine_.blocks()) {
      if (is_marked(block) &&
          std::ranges::any_of(facts(block).callees, [&](Vertex callee) { return !called.contains(callee); })) {
        facts(block).report = Report::none;
        keep(block);
      }
    }
  }

  void mark_bookkeeping() {
    const Values values = find_values(
        program_, *routine_.function, body_, [&](uint32_t block) { return !is_marked(routine_.first_block + block); },
        [](Address) { return true; });
    const Bookkeeping bookkeeping(graph_, routine_, values);
    std::vector<Vertex> checks;
    for (const Values::Branch& branch : values.branches) {
      if (!bookkeeping.decides(branch)) continue;
      checks.push_back(graph_.block_at(routine_, branch.address).value());
      facts(checks.back()).is_check = true;
    }
    for (const Vertex check : checks) {
      for (const Vertex way : ways_of(check)) mark_arm(way);
    }
  }

  // As far as where the two ways meet, or the program decides something.
  void mark_arm(Vertex block) {
    while (facts(block).ways_in == 1 && !is_marked(block) &&
           (graph_.blocks[block].decisions == 0 || facts(block).is_check)) {
      mark(block);
      const std::vector<Vertex> ways = ways_of(block);
      if (!is_marked(block) || ways.size() != 1) break;
      block = ways[0];
    }
  }

  struct Work {
    bool reads = false;  // Memory other than the frame, as does the next.
    bool writes = false;
    bool computes = false;  // Anything but flags.
  };

  Work work_of(Vertex vertex) const {
    const isa::Semantics& semantics = isa::semantics_of(program_.image().machine());
    const isa::Block& block = body_.blocks[vertex - routine_.first_block];
    std::vector<isa::Effect> effects;
    for (const isa::Instruction& instruction : std::span(body_.instructions).subspan(block.first, block.count))
      semantics.add_effects(instruction, effects);
    const auto is_outside = [&](const isa::Place& place) {
      return place.kind == isa::Place::Kind::memory && place.base != semantics.convention().stack_pointer;
    };
    Work work;
    for (const isa::Effect& effect : effects) {
      work.reads = work.reads || is_outside(effect.first) || is_outside(effect.second);
      work.writes = work.writes || is_outside(effect.to) || effect.operation == Operation::go;
      work.computes =
          work.computes || (effect.to.kind != isa::Place::Kind::unknown && effect.to.base < isa::flags_register);
    }
    return work;
  }

  // Where a block goes on to if its check passes, and the report if it fails.
  std::optional<std::pair<Vertex, Vertex>> ways_of_check(Vertex block) {
    const std::vector<Vertex> ways = ways_of(block);
    if (ways.size() != 2 || facts(ways[0]).reports() == facts(ways[1]).reports() || !facts(block).callees.empty())
      return std::nullopt;
    return facts(ways[0]).reports() ? std::pair(past_jumps(ways[1]), ways[0]) : std::pair(past_jumps(ways[0]), ways[1]);
  }

  // A way that only checks, and then rejoins the other, does none of the program's work. If the check is of a sum, the
  // sum may be that work.
  bool is_second_half(Vertex second, Vertex other) {
    constexpr uint32_t most_instructions = 12;
    const auto ways = ways_of_check(second);
    if (!ways || facts(second).ways_in != 1 || graph_.blocks[second].instructions > most_instructions) return false;
    const auto [onward, report] = *ways;
    const bool rejoins = other == onward || ways_of_check(other) == ways;
    const Work work = work_of(second);
    if (facts(report).report == Report::value) return rejoins && !work.writes && !work.computes;
    // Compilers copy the access into both ways. A first half would have read shadow memory.
    return rejoins || (facts(report).report == Report::address && !work.reads && !work.writes);
  }

  void mark_second_halves() {
    for (const Vertex block : routine_.blocks()) {
      const std::vector<Vertex> ways = ways_of(block);
      if (is_marked(block) || ways.size() != 2 || facts(ways[0]).reports() || facts(ways[1]).reports()) continue;
      for (const auto& [way, other] : {std::pair(ways[0], ways[1]), std::pair(ways[1], ways[0])}) {
        if (!is_second_half(past_jumps(way), past_jumps(other))) continue;
        facts(block).is_check = true;
        if (facts(way).ways_in == 1) mark(way);
        mark(past_jumps(way));
      }
    }
  }

  // A block that only restores registers and jumps back from a sanitizer's.
  void mark_ways_back() {
    for (const Vertex block : routine_.blocks()) {
      for (const Vertex way : is_marked(block) && !facts(block).reports() ? ways_of(block) : std::vector<Vertex>()) {
        if (facts(way).ways_in == 1 && ways_of(way).size() == 1 && graph_.blocks[way].instructions <= 4 &&
            !work_of(way).writes)
          mark(way);
      }
    }
  }

  void settle() {
    for (const Vertex vertex : routine_.blocks()) {
      Block& block = graph_.blocks[vertex];
      const auto reports = std::ranges::count_if(ways_of(vertex), [&](Vertex way) { return facts(way).reports(); });
      block.decisions = block.is_sanitizers || facts(vertex).is_check
                            ? 0
                            : static_cast<uint16_t>(std::max<int64_t>(block.decisions - reports, 0));
      block.is_folded = block.is_folded || block.is_sanitizers;
    }
  }

  Graph& graph_;
  const Routine& routine_;
  const program::Program& program_;
  program::Body body_;
  std::vector<Facts> facts_;  // By block.
};

}  // namespace

void mark_sanitizer_blocks(Graph& graph) {
  parallel_for(graph.routines.size(), [&](size_t id) {
    const Routine& routine = graph.routines[id];
    if (routine.block_count > 1 && routine.fold != Fold::runtime) Marker(graph, routine).run();
  });
}

}  // namespace binsmith::reach
