#include "trace/fast/program.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/ensure.h"
#include "base/text.h"
#include "trace/calls/types.h"
#include "trace/fast/footprints.h"
#include "trace/fast/hazards.h"
#include "trace/live/patient_wait.h"

namespace binsmith::embedded {
extern const std::string_view recorder_code;
}

namespace binsmith::trace {
namespace {

using recorder::Rule;
using RuleAction = Rule::Action;

// These come back elsewhere, twice or not at all, or go by where they were made from.
bool must_be_made_in_place(const Syscall& syscall) {
  return has_word("execve execveat exit exit_group rt_sigreturn restart_syscall ptrace uretprobe uprobe", syscall.name);
}

class PlanWriter {
 public:
  PlanWriter(const Watch& watch, recorder::Plan& plan) : watch_(watch), selection_(watch.selection), plan_(plan) {
    add_rule({});
  }

  void add(const Syscall& syscall) {
    const size_t first = rules_;
    if (syscall.number >= recorder::Plan::calls || must_be_made_in_place(syscall) || must_stop(syscall)) return;
    add_rules(syscall);
    if (rules_ == first) return;
    if (const Rule& last = plan_.rules[rules_ - 1]; last.test.mask != 0 || last.is_negated) add_rule({});
    plan_.first_rule[syscall.number] = static_cast<uint16_t>(first);
  }

  size_t size() const { return offsetof(recorder::Plan, rules) + rules_ * sizeof(Rule); }

 private:
  bool must_stop(const Syscall& syscall) const {
    return std::ranges::count(watch_.held_calls, syscall.name) > 0 ||
           std::ranges::count(selection_.hooks, syscall.name, &Hook::call) > 0 ||
           std::ranges::any_of(selection_.injections, [&](const auto& it) { return has_call(it.calls, syscall); });
  }

  void add_rules(const Syscall& syscall) {
    const auto [hazard, is_hazardous] = hazard_of(syscall);
    const PatientWait::Kind* wait = PatientWait::kind_of(syscall);
    if (wait != nullptr && !wait->is_milliseconds) return;
    const bool is_ours_to_check = hazard == Hazard::changes_mappings || hazard == Hazard::reads_buffer;
    if (hazard != Hazard::none && !is_ours_to_check) {
      if (is_hazardous.mask == 0) return;
      add_rule({is_hazardous});
    }
    if (syscall.name == "mremap") add_rule({{.mask = MREMAP_FIXED, .value = MREMAP_FIXED, .argument = 3}});

    // What is done with it even if nobody wants to hear of it.
    Footprint least;
    if (hazard == Hazard::changes_mappings) least.check = Rule::Check::range;
    if (wait != nullptr) least.check = Rule::Check::not_cut;
    if (hazard == Hazard::reads_buffer) least.at_entry = {first_bytes_written_by(syscall)};
    const RuleAction unwanted = wait != nullptr    ? RuleAction::record
                                : is_ours_to_check ? RuleAction::pass
                                                   : RuleAction::decline;

    if (!has_call(selection_.calls, syscall)) {
      if (unwanted != RuleAction::decline) add_rule({.action = unwanted, .check = least.check}, least);
      return;
    }
    if (const Condition* condition = selection_.condition_for(syscall))
      add_rule({.test = condition->test(), .is_negated = true, .action = unwanted, .check = least.check}, least);
    if (!add_stopping_descriptors(syscall)) return;
    for (Footprint& footprint : footprints_of(syscall, watch_)) {
      if (footprint.at_entry.empty()) footprint.at_entry = least.at_entry;
      if (least.check != Rule::Check::none) footprint.check = least.check;
      if (syscall.signature->verb == Verb::open && !watch_.dull_names.empty()) footprint.check = Rule::Check::dull_path;
      add_rule({.test = footprint.test, .action = RuleAction::record, .check = footprint.check}, footprint);
    }
  }

  static recorder::Piece first_bytes_written_by(const Syscall& syscall) {
    using Shape = recorder::Piece::Shape;
    Writer* const kind = syscall.signature->arguments[1].writer;
    if (kind == type::message) return {.shape = Shape::message, .pointer = 1, .most = 1};
    return {.shape = kind == type::vectors ? Shape::vectors : Shape::bytes, .pointer = 1, .count = 2, .most = 1};
  }

  // Their data is wanted whole, or their output must keep its place among the log's lines. False if that is all of
  // them.
  bool add_stopping_descriptors(const Syscall& syscall) {
    if (syscall.transfer == Syscall::Transfer::none) return true;
    const bool writes = syscall.transfer == Syscall::Transfer::writes;
    NameSet stopping = writes ? selection_.dumped_writes : selection_.dumped_reads;
    if (stopping.is_negated || stopping.names.size() > 4) return false;
    if (writes && watch_.shares_output) stopping.names.insert({"1", "2"});
    for (const std::string& name : stopping.names)
      add_rule({{.mask = UINT32_MAX, .value = parse_number(name).value_or(0)}});
    return true;
  }

  void add_rule(Rule rule, const Footprint& footprint = {}) {
    rule.first_piece = static_cast<uint16_t>(pieces_);
    rule.entry_pieces = static_cast<uint8_t>(footprint.at_entry.size());
    rule.return_pieces = static_cast<uint8_t>(footprint.at_return.size());
    ensure(
        rules_ < std::size(plan_.rules) && pieces_ + rule.entry_pieces + rule.return_pieces <= std::size(plan_.pieces),
        "the plan has room for every call");
    for (const auto* pieces : {&footprint.at_entry, &footprint.at_return}) {
      for (const recorder::Piece& piece : *pieces) plan_.pieces[pieces_++] = piece;
    }
    plan_.rules[rules_++] = rule;
  }

  const Watch& watch_;
  const Selection& selection_;
  recorder::Plan& plan_;
  size_t rules_ = 0;
  size_t pieces_ = 0;
};

}  // namespace

// The kernel puts a position-independent program two thirds of the way up. Just below that it puts nothing, and the
// sanitizers, which have a use for most addresses, leave that place to the program.
uint64_t recorder_address() {
  static const uint64_t top = std::bit_ceil(reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
  return top / 3 * 2 & ~uint64_t{UINT32_MAX};
}

bool can_record(const Watch& watch) {
  const Style& style = watch.style;
  return watch.follows_children && watch.stack_frames == 0 && !watch.detaches_at_exec &&
         style.targets != Style::Targets::details && !style.names_processes && !style.translates_pids;
}

RecorderProgram::RecorderProgram(const Watch& watch) : bytes_(embedded::recorder_code) {
  std::memcpy(&directory_, bytes_.data(), sizeof directory_);
  plan_.measures_cpu_time = watch.wants_system_time;
  std::string names;
  for (const std::string_view name : watch.dull_names) names.append(name).push_back('\0');
  ensure(names.size() < sizeof plan_.dull_names && bytes_.size() <= recorder::plan_offset, "the recorder's parts fit");
  names.copy(plan_.dull_names, names.size());

  PlanWriter writer(watch, plan_);
  for (const Syscall* syscall : native_syscalls()) writer.add(*syscall);
  bytes_.resize(recorder::plan_offset);
  bytes_.append(reinterpret_cast<const char*>(&plan_), writer.size());
}

bool RecorderProgram::may_take(uint64_t number) const {
  return number < recorder::Plan::calls && plan_.first_rule[number] != 0;
}

bool RecorderProgram::takes(uint64_t number, const Registers& arguments) const {
  return may_take(number) && plan_.rule_for(number, arguments.data()).action != RuleAction::decline;
}

}  // namespace binsmith::trace
