#include "trace/live/inbox.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/signals.h"

namespace binsmith::trace {
namespace {

constexpr std::array caught = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2};

enum class Sender : uint8_t { none, process, terminal };

std::atomic<bool> has_news;
std::array<std::atomic<Sender>, NSIG> sources;

void note(int number, siginfo_t* info, void* /*context*/) {
  sources[static_cast<size_t>(number)] = info->si_code == SI_KERNEL ? Sender::terminal : Sender::process;
  has_news = true;
}

void listen_for(int number) {
  const bool was_ignored = catch_signal(number, note);
  // nohup is to be honoured. With SIGTTOU caught, writing the log from the background would spin.
  if ((number == SIGHUP && was_ignored) || number == SIGTTOU) ignore_signal(number);
}

timeval as_timeval(Time time) {
  const int64_t microseconds = std::chrono::ceil<std::chrono::microseconds>(time).count();
  return {microseconds / 1'000'000, microseconds % 1'000'000};
}

}  // namespace

Inbox::Inbox() {
  default_signal(SIGCHLD);
  catch_signal(SIGALRM, note);
  for (const int number : caught) {
    sigaction(number, nullptr, &earlier_.emplace_back());
    listen_for(number);
  }
  tick_in(tick);
}

Inbox::~Inbox() {
  stop_ticking();
  for (size_t at = 0; at < caught.size(); ++at) sigaction(caught[at], &earlier_[at], nullptr);
}

bool Inbox::take_news() { return has_news.load(std::memory_order_relaxed) && has_news.exchange(false); }

std::optional<Inbox::Signal> Inbox::take_signal() {
  for (const int number : caught) {
    const Sender source = sources[static_cast<size_t>(number)].exchange(Sender::none);
    if (source != Sender::none) return Signal{number, source == Sender::terminal};
  }
  return {};
}

void Inbox::stop_as(int signal) {
  default_signal(signal);
  kill(getpid(), signal);
  listen_for(signal);
}

void Inbox::tick_in(Time delay) {
  const itimerval timer{as_timeval(tick), as_timeval(std::clamp(delay, Time(1), tick))};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void Inbox::stop_listening() {
  stop_ticking();
  for (const int number : caught) number == SIGTERM ? default_signal(number) : ignore_signal(number);
}

void Inbox::stop_ticking() {
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
}

}  // namespace binsmith::trace
