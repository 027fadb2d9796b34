// A package's size says little of the memory that comparing it takes, so nothing is estimated. The workers are measured
// instead. When together they pass the budget, the largest is stopped, and has another turn alone after all others.
#include "batch/workers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <filesystem>
#include <list>
#include <numeric>

#include "base/child.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/signals.h"
#include "base/text.h"

namespace binsmith::batch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds tick(10);

std::string small_file(const std::string& path) {
  return read_all(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

class Worker {
 public:
  Worker(const Workload& workload, size_t own_task, unsigned threads, bool alone, const std::list<Worker>& others)
      : task(own_task), is_alone(alone) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("start", "a worker");
    messages = Descriptor(ends[0]);
    const Descriptor their_end(ends[1]);
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ < 0) throw_system_error("start", "a worker");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    default_signal(SIGBUS);
    // With many workers, their pipes could take up all the files that this one may open.
    for (const Worker& other : others) close(other.messages.get());
    try {
      workload.run(task, threads);
    } catch (const Error& error) {
      std::ignore = write_all(their_end.get(), error.what());
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) wait();
  }

  int wait() {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(std::exchange(pid_, 0), &status, 0));
    return status;
  }

  // Without mapped files, whose pages the kernel can drop.
  void measure() {
    const std::string text = small_file(fmt::format("/proc/{}/statm", pid_));
    const std::vector<std::string_view> pages = split(text, " ");
    if (pages.size() > 2)
      memory = (parse_number(pages[1]).value_or(0) - parse_number(pages[2]).value_or(0)) *
               static_cast<uint64_t>(getpagesize());
  }

  size_t task;
  bool is_alone;
  Descriptor messages;  // Its end is the worker's.
  uint64_t memory = 0;

 private:
  pid_t pid_ = 0;
};

class Foreman {
 public:
  explicit Foreman(const Workload& workload) : workload_(workload) {}

  void run() {
    while (next_ < workload_.tasks || !large_.empty() || !workers_.empty()) {
      start_more();
      collect();
      if (Clock::now() < next_look_) continue;
      next_look_ = Clock::now() + tick;
      keep_to_budget();
    }
  }

 private:
  uint64_t memory() const {
    return std::accumulate(workers_.begin(), workers_.end(), uint64_t{0},
                           [](uint64_t sum, const Worker& worker) { return sum + worker.memory; });
  }

  void start_more() {
    // With few tasks, the cores that are left go to their threads.
    const auto threads = static_cast<unsigned>(std::max<size_t>(1, workload_.cores / workload_.tasks));
    while (next_ < workload_.tasks && workers_.size() < workload_.cores && memory() <= workload_.most_memory / 2) {
      try {
        workers_.emplace_back(workload_, next_, threads, workload_.cores == 1, workers_);
      } catch (const Error&) {
        if (workers_.empty()) throw;
        return;  // No more processes or pipes are to be had, until a worker ends.
      }
      ++next_;
    }
    if (!workers_.empty() || large_.empty()) return;
    workers_.emplace_back(workload_, large_.front(), 1, true, workers_);
    large_.pop_front();
  }

  void collect() {
    std::vector<pollfd> events;
    events.reserve(workers_.size());
    for (const Worker& worker : workers_) events.push_back({worker.messages.get(), POLLIN, 0});
    poll(events.data(), events.size(), tick.count());
    auto worker = workers_.begin();
    for (const pollfd& event : events) {
      if (event.revents != 0) finish(*worker);
      worker = event.revents != 0 ? workers_.erase(worker) : std::next(worker);
    }
  }

  void finish(Worker& worker) {
    const std::string error = read_all(worker.messages.get());
    const int status = worker.wait();
    if (!error.empty()) throw Error("{}", error);
    // The kernel kills so when memory runs out.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && !worker.is_alone) return large_.push_back(worker.task);
    const std::string how = WIFSIGNALED(status) ? signal_abbreviation(WTERMSIG(status)) : "an internal error";
    workload_.on_end(worker.task, status == 0 ? "" : "the comparison ended with " + how);
  }

  void keep_to_budget() {
    for (Worker& worker : workers_) worker.measure();
    while (memory() > workload_.most_memory) {
      const auto largest = std::ranges::max_element(workers_, {}, &Worker::memory);
      const size_t task = largest->task;
      const bool is_too_large = largest->is_alone;
      workers_.erase(largest);
      if (is_too_large) {
        workload_.on_end(task, fmt::format("the comparison needs more than {} of memory (--max-memory)",
                                           byte_size(workload_.most_memory)));
      } else {
        large_.push_back(task);
      }
    }
  }

  const Workload& workload_;
  size_t next_ = 0;
  std::deque<size_t> large_;
  std::list<Worker> workers_;
  Clock::time_point next_look_;
};

}  // namespace

void run_workers(const Workload& workload) {
  default_signal(SIGCHLD);  // If it is ignored, children leave no status.
  Foreman(workload).run();
}

uint64_t default_memory_budget() {
  uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(getpagesize());
  const std::string groups = small_file("/proc/self/cgroup");
  for (const std::string_view line : split(groups, "\n")) {
    for (std::filesystem::path group = line.starts_with("0::") ? line.substr(3) : ""; !group.empty();
         group = group.has_filename() ? group.parent_path() : "")
      memory = std::min(
          memory,
          parse_number(trim(small_file(fmt::format("/sys/fs/cgroup{}/memory.max", group.native())))).value_or(memory));
  }
  return memory / 2;
}

}  // namespace binsmith::batch
