#include "trace/log/merge.h"

#include <algorithm>
#include <queue>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "trace/log/scanner.h"

namespace binsmith::trace::log {
namespace {

using Kind = Record::Kind;
using namespace std::chrono_literals;

constexpr size_t all_buffers = 16 * MiB;

struct Strand {
  const TaskFile* file = nullptr;
  bool has_parent = false;
  bool is_waiting = false;  // For its clone.
  Tid highest_pid = 0;      // Its own, or a child's.
  std::optional<Time> first_stamp;
  std::optional<std::string> fate;
  std::unique_ptr<KeptRecord> cut_off_clone;
  Tid last_child = 0;  // Of that clone.
  std::unique_ptr<Scanner> scanner;
  const Record* next = nullptr;
  Time time{};
  uint64_t serial = 0;
  std::unique_ptr<KeptRecord> late_return;
};

bool has_stamp(const Record& record) {
  return record.clock == Record::Clock::epoch || record.clock == Record::Clock::of_day;
}

// A child starts after its clone, and a thread ends as its maker did.
bool could_have_made(const Strand& maker, const Strand& child) {
  const Record& clone = maker.cut_off_clone->get();
  if (has_stamp(clone) && child.first_stamp) {
    const bool is_of_day = clone.clock == Record::Clock::of_day;
    if ((is_of_day ? unwrapped(*child.first_stamp, clone.stamp) : *child.first_stamp) < clone.stamp) return false;
  }
  return (clone_flags(clone.arguments) & clone_thread) == 0 || maker.fate.value_or("") == child.fate.value_or("");
}

struct GoesLater {
  bool operator()(const Strand* a, const Strand* b) const {
    return a->time != b->time ? a->time > b->time : a->serial < b->serial;
  }
};

class Merge {
 public:
  Merge(std::span<const TaskFile> files, Lineage& out, const LogOptions& options, LogSummary& summary)
      : out_(out),
        options_(options),
        summary_(summary),
        chunk_size_(std::clamp<size_t>(all_buffers / files.size(), 2 * KiB, 256 * KiB)) {
    for (const TaskFile& file : files) {
      const auto [strand, is_new] = strands_.try_emplace(file.pid);
      if (!is_new && strand->second.file->name != file.name)
        throw Error("{} and {} are both of task {}; give the files of one run", strand->second.file->name, file.name,
                    file.pid);
      strand->second.file = &file;
    }
  }

  void run() {
    for (auto& [pid, strand] : strands_) survey(strand);
    if (std::ranges::none_of(strands_, [](const auto& entry) { return entry.second.is_waiting; }))
      throw FormatError("{} is not an strace log: it is empty, as are the others", strands_.begin()->second.file->name);
    for (auto& [pid, strand] : strands_)
      if (strand.cut_off_clone) guess_last_child(strand);
    // Backwards, so that of those without stamps the lowest pid goes first.
    for (auto& [pid, strand] : std::views::reverse(strands_))
      if (!strand.has_parent) start(strand, origin_);
    drain();
    // Reused pids can make a circle of parents.
    for (auto& [pid, strand] : strands_) {
      while (strand.is_waiting) {
        start(strand, origin_);
        drain();
      }
    }
  }

 private:
  void survey(Strand& strand) {
    LogSummary ignored;
    strand.highest_pid = strand.file->pid;
    Scanner scanner(Input(strand.file->name, strand.file->open(true), 32 * KiB), options_, ignored);
    while (const Record* record = scanner.next()) {
      strand.is_waiting = true;
      // Tasks without a parent are taken to start within half a day of each other.
      if (origin_ == Time() && record->clock == Record::Clock::of_day) origin_ = record->stamp + 14h;
      const Tid pid = child_in(*record);
      if (const auto child = strands_.find(pid); child != strands_.end()) child->second.has_parent = true;
      strand.highest_pid = std::max(strand.highest_pid, pid);
      if (!strand.first_stamp && has_stamp(*record)) strand.first_stamp = record->stamp;
      if (!strand.fate && (record->ends_task() || record->kind == Kind::superseded)) strand.fate = fate_in(*record);
      if (is_cut_off_clone(*record) && !strand.cut_off_clone) {
        strand.cut_off_clone = std::make_unique<KeptRecord>(*record);
        strand.fate.reset();
      }
    }
    if (!scanner.is_blank() && ignored.unreadable == 0) scanner.require_log();
    if (!strand.is_waiting && ignored.unreadable > 0)
      count_unreadable(summary_, {strand.file->name, 1}, "the record is cut short");
  }

  // No record names the child of a clone that was cut off. Pids go up, so it is the next parentless one that fits.
  void guess_last_child(Strand& strand) {
    const auto child = std::find_if(strands_.upper_bound(strand.highest_pid), strands_.end(), [&](const auto& entry) {
      return !entry.second.has_parent && could_have_made(strand, entry.second);
    });
    if (child == strands_.end()) return;
    child->second.has_parent = true;
    strand.last_child = child->first;
  }

  void start(Strand& strand, Time time) {
    if (!std::exchange(strand.is_waiting, false)) return;
    strand.serial = ++serials_;
    strand.time = time;
    if (!strand.scanner) {
      Input input(strand.file->name, strand.file->open(false), chunk_size_);
      strand.scanner = std::make_unique<Scanner>(std::move(input), options_, summary_);
      advance(strand);
    }
    if (strand.next != nullptr) ready_.push(&strand);
  }

  // The stamps of -r count from a record that may be in any file, so they give no order.
  static void advance(Strand& strand) {
    strand.next = strand.scanner->next();
    if (strand.next == nullptr) {
      strand.scanner.reset();
    } else if (strand.next->clock == Record::Clock::epoch) {
      strand.time = strand.next->stamp;
    } else if (strand.next->clock == Record::Clock::of_day) {
      strand.time = unwrapped(strand.next->stamp, strand.time);
    }
  }

  void drain() {
    while (!ready_.empty()) {
      Strand& strand = *ready_.top();
      ready_.pop();
      step(strand);
    }
  }

  void step(Strand& strand) {
    if (strand.late_return) {
      Record returned = strand.late_return->get();
      returned.clock = strand.next != nullptr ? strand.next->clock : Record::Clock::none;
      returned.stamp = strand.next != nullptr ? strand.next->stamp : Time();
      out_.take(returned);
      strand.late_return.reset();
    }
    if (strand.next == nullptr) return;

    Record record = *strand.next;
    if (record.thread == 0) record.thread = strand.file->pid;
    if (!std::exchange(has_started_, true)) name_first_task(record.thread);
    if (is_cut_off_clone(record)) record.other = std::exchange(strand.last_child, 0);
    const Time time = strand.time;
    const Tid child = child_in(record);
    if (has_stamp(record) && record.kind == Kind::call && is_wait(record.name)) put_off_return(strand, record);
    out_.take(record);

    // Frames belong to the record before them, and nothing may come between.
    for (advance(strand); strand.next != nullptr && strand.next->kind == Kind::frame; advance(strand))
      out_.take(*strand.next);
    if (strand.next == nullptr) strand.time = Time::max();
    if (strand.next != nullptr && record.ends_task()) {
      strand.is_waiting = true;  // -A has added the next task of this pid.
    } else if (strand.next != nullptr || strand.late_return) {
      ready_.push(&strand);
    }
    if (const auto found = strands_.find(child); found != strands_.end()) start(found->second, time);
  }

  // A call is stamped when it starts. A wait must not return before the end of the child that it reports, so its return
  // is put just before its task's next record.
  static void put_off_return(Strand& strand, Record& record) {
    const size_t head = std::min(record.arguments.find(','), record.arguments.size());
    Record returned = record;
    returned.kind = Kind::resumed;
    returned.arguments.remove_prefix(head);
    strand.late_return = std::make_unique<KeptRecord>(returned);
    record.kind = Kind::unfinished;
    record.arguments = record.arguments.substr(0, head);
  }

  void name_first_task(Tid pid) {
    Record named;
    named.kind = Kind::named;
    named.other = pid;
    out_.take(named);
  }

  Lineage& out_;
  const LogOptions& options_;
  LogSummary& summary_;
  size_t chunk_size_;
  std::map<Tid, Strand> strands_;
  std::priority_queue<Strand*, std::vector<Strand*>, GoesLater> ready_;
  Time origin_{};
  uint64_t serials_ = 0;
  bool has_started_ = false;
};

}  // namespace

Tid pid_in_name(std::string_view path) {
  const size_t dot = path.rfind('.');
  if (dot == std::string_view::npos || path.substr(dot).starts_with(".0")) return 0;
  const uint64_t pid = parse_number(path.substr(dot + 1)).value_or(0);
  return pid <= highest_tid ? static_cast<Tid>(pid) : 0;
}

void merge_files(std::span<const TaskFile> files, Lineage& out, const LogOptions& options, LogSummary& summary) {
  Merge(files, out, options, summary).run();
}

}  // namespace binsmith::trace::log
