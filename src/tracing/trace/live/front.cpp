#include "trace/live/front.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/signals.h"
#include "base/text.h"

namespace binsmith::trace {
namespace {

pid_t tracer_pid = 0;

void relay(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_KERNEL) kill(tracer_pid, signal);
}

// The tracer stops once the command has, and the shell waits for us. A SIGSTOP was for it alone, or has stopped us too.
void stop_with_tracer(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != CLD_STOPPED || info->si_status == SIGSTOP) return;
  const struct sigaction plain{};
  struct sigaction earlier{};
  sigaction(info->si_status, &plain, &earlier);
  kill(getpid(), info->si_status);
  sigaction(info->si_status, &earlier, nullptr);
  kill(tracer_pid, SIGCONT);
}

// The answer is "STATUS STAYS", or "! STAYS MESSAGE".
std::string answer_of(const std::function<int()>& work, const Tracer* tracer) {
  const auto stays = [tracer] { return tracer != nullptr && tracer->must_linger(); };
  try {
    const int status = work();
    return fmt::format("{} {}", status, stays());
  } catch (const std::exception& error) {
    return fmt::format("! {} {}", stays(), error.what());
  }
}

}  // namespace

int Front::stand_before(OnDeath on_death, const std::function<void(const Front&)>& trace) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("start", "the tracer");
  const Descriptor from_tracer(ends[0]);
  Front front(getpid(), Descriptor(ends[1]));
  catch_signal(SIGCHLD, stop_with_tracer);
  tracer_pid = fork();
  if (tracer_pid < 0) throw_system_error("start", "the tracer");
  if (tracer_pid == 0) {
    if (on_death == OnDeath::all_die) prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::ignore = write_all(front.answer_.get(), answer_of([&] { return trace(front), 0; }, nullptr));
    _exit(0);
  }
  front.answer_ = Descriptor();
  drop_inherited_descriptors();
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGTSTP, SIGTTIN})
    catch_signal(signal, relay);
  ignore_signal(SIGTTOU);

  const std::string answer = read_all(from_tracer.get());
  const auto [status, rest] = cut(answer, ' ');
  const auto [stays, message] = cut(rest, ' ');
  if (stays != "true") TEMP_FAILURE_RETRY(waitpid(tracer_pid, nullptr, 0));
  if (answer.empty()) throw Error("the tracer was killed, and the command with it");
  if (status == "!") throw Error("{}", message);
  return static_cast<int>(parse_number(status).value_or(0));
}

// If it stays, it must hold nothing that anyone waits for: no pipe, terminal or folder.
void Front::conclude(Tracer& tracer, const std::function<int()>& work) const {
  const std::string answer = answer_of(work, &tracer);
  prctl(PR_SET_PDEATHSIG, 0);
  if (tracer.must_linger()) {
    setsid();
    std::ignore = chdir("/");
  }
  std::ignore = write_all(answer_.get(), answer);
  closefrom(0);
  tracer.linger();
  _exit(0);
}

}  // namespace binsmith::trace
