#include "reach/corpus/feeder.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/temporary_folder.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

// A program may change its input, remove it or write beside it, so it gets a copy. The name stays, for its extension.
class InputCopy {
 public:
  explicit InputCopy(const std::string& input) : path_(fs::path(folder_.path()) / base_name(input)) {
    std::error_code error;
    if (!fs::copy_file(input, path_, error)) throw Error("cannot copy {}: {}", input, error.message());
    file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file_) throw_system_error("open", path_);
  }

  const std::string& path() const { return path_; }

  ChildResult give_to(const Launcher& launcher, Handover handover) const {
    for (std::string& argument : handover.arguments) argument = replace_all(argument, "@@", path_);
    return launcher.run(handover.arguments, handover.uses_standard_input ? file_.get() : -1);
  }

 private:
  TemporaryFolder folder_{"input"};
  std::string path_;
  Descriptor file_;
};

std::optional<uint64_t> number_after(std::string_view mark, std::string_view line) {
  if (!line.starts_with(mark)) return std::nullopt;
  return parse_number(cut(trim(line.substr(mark.size())), ' ').first);
}

}  // namespace

void Feeder::feed_in_batches(const std::vector<std::string>& flags) {
  handover_ = {flags};
  handover_.arguments.emplace_back("@@");
  // libFuzzer gets links with numbers for names, which it can neither take for flags nor print ambiguously.
  for (size_t index = 0; index < inputs_.size(); ++index)
    fs::create_symlink(fs::absolute(inputs_[index]), fmt::format("{}/input-{}", folder_, index));
  // What runs once a process is counted once a batch, so their size must not depend on the number of cores.
  const size_t size = std::clamp<size_t>(inputs_.size() / 32, 32, 1000);
  parallel_for((inputs_.size() + size - 1) / size, [&](size_t batch) {
    const size_t end = std::min((batch + 1) * size, inputs_.size());
    for (size_t next = batch * size; next < end;) next = feed_batch(flags, next, end);
  });
}

// Returns the first input that is still to be run.
size_t Feeder::feed_batch(const std::vector<std::string>& flags, size_t first, size_t end) {
  const std::string prefix = folder_ + "/input-";
  const std::string running = "Running: " + prefix;
  const std::string executed = "Executed " + prefix;
  // libFuzzer then keeps a descriptor of its own, so the harness can neither drown what it says nor redirect it.
  std::vector<std::string> arguments = {"-close_fd_mask=3"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  std::vector<std::string> alone = arguments;
  for (size_t index = first; index < end; ++index) arguments.push_back(fmt::format("{}{}", prefix, index));
  size_t next = first;
  bool is_within_input = false;
  const ChildResult result = launcher_.run(arguments, -1, [&](std::string_view line) {
    if (next == end || number_after(is_within_input ? executed : running, line) != next) return false;
    if (is_within_input) {
      ++next;
      ++done_;
    }
    is_within_input = !is_within_input;
    return true;
  });

  if (is_within_input) {
    // The memory may be what earlier inputs leaked, so this one gets a fresh process.
    if (result.end == ChildResult::End::out_of_memory && next > first) return next;
    // So may any other failure be their doing.
    alone.push_back(fmt::format("{}{}", prefix, next));
    if (next > first && !result.exited_with(0) && launcher_.try_out(alone).exited_with(0)) {
      outcomes_[next].in_company = launcher_.outcome_of(result);
      return next;
    }
    note(next, result, true);
    return next + 1;
  }
  if (next > first) return next;

  // It fails before any input, or LLVMFuzzerInitialize has silenced standard error.
  if (result.exited_with(0)) {
    done_ += end - first;
    return end;
  }
  for (size_t index = first; index < end; ++index) feed_one(index);
  return end;
}

void Feeder::feed_singly(const Handover& handover) {
  handover_ = handover;
  parallel_for(inputs_.size(), [&](size_t index) { feed_one(index); });
}

void Feeder::feed_one(size_t index) {
  const ChildResult result = InputCopy(inputs_[index]).give_to(launcher_, handover_);
  note(index, result, launcher_.is_failure(result));
}

bool Feeder::reads_input_with(const Handover& handover) const {
  const auto input = std::ranges::find_if(inputs_, [](const std::string& path) { return !fs::is_empty(path); });
  if (input == inputs_.end()) return true;
  const InputCopy copy(*input);
  const Descriptor watcher(inotify_init1(IN_CLOEXEC));
  if (inotify_add_watch(watcher.get(), copy.path().c_str(), IN_OPEN | IN_ACCESS) < 0) return true;
  copy.give_to(launcher_, handover);
  pollfd event{watcher.get(), POLLIN, 0};
  return poll(&event, 1, 0) != 0;
}

void Feeder::note(size_t index, const ChildResult& result, bool is_bad) {
  if (is_bad || !result.exited_with(0)) outcomes_[index].text = launcher_.outcome_of(result);
  outcomes_[index].is_bad = is_bad;
  ++done_;
}

std::vector<BadInput> Feeder::bad_inputs() const {
  std::vector<BadInput> bad;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (outcomes_[index].is_bad) bad.push_back({inputs_[index], outcomes_[index].text});
  }
  return bad;
}

std::vector<std::string> Feeder::failures_in_company() const {
  std::vector<std::string> failures;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (!outcomes_[index].in_company.empty())
      failures.push_back(fmt::format("{} is harmless alone, but not after the inputs before it in one process ({})",
                                     inputs_[index], outcomes_[index].in_company));
  }
  return failures;
}

std::optional<std::string> Feeder::common_failure() const {
  const std::string& first = outcomes_.front().text;
  if (first.empty() || std::ranges::any_of(outcomes_, [&](const Outcome& outcome) { return outcome.text != first; }))
    return std::nullopt;
  return fmt::format("every input ended the same way ({}); {}", first,
                     last_words(InputCopy(inputs_.front()).give_to(launcher_, handover_)));
}

}  // namespace binsmith::reach
