// Enters one finished call in the record of its process.
#pragma once

#include <array>

#include "explain/record/history.h"
#include "explain/record/targets.h"
#include "trace/notation.h"

namespace binsmith::explain {

class Recorder {
 public:
  // `at` is the place of the call's path or descriptor; a folder's descriptor stands before any path but the first.
  Recorder(History& history, ProcessId id, const trace::Event& event, size_t at)
      : history_(history),
        flow_(history.flow()),
        id_(id),
        process_(history[id]),
        dossier_(*process_.dossier),
        event_(event),
        at_(at),
        rest_(event.arguments) {}

  // file_calls.cpp
  void open();
  void look();
  void change();
  void remove();
  void rename();
  void change_folder();

  // descriptor_calls.cpp
  void close();
  void close_range();
  void duplicate();
  void control();
  void lock();
  void pipe();
  void socket();
  void make_descriptor();
  void connect();
  void socket_option();
  void read();
  void write();
  void use_descriptor();

  // process_calls.cpp
  void execute();
  void wait();
  void limit();

  void other() { settle({}); }

 private:
  static constexpr size_t longest_path = 4 * KiB;

  std::string_view argument(size_t at);
  std::string path(size_t at);
  std::string path() { return path(at_); }
  std::string target(size_t at) { return target_of(dossier_, argument(at)); }
  std::string target() { return target(at_); }
  Descriptors& descriptors() { return *dossier_.descriptors; }
  Opened& opened() { return descriptors()[descriptor_in(argument(at_))]; }

  bool is_telling_failure() const { return event_.is_injected || weight_of(event_.name, event_.error) > 0; }
  Failure failure(std::string_view call, std::string_view error, std::string_view subject, bool is_path) const;

  // Each of these records the call's outcome, and returns whether it succeeded.
  bool settle(std::string_view key, std::string_view subject, bool is_path);
  bool settle(std::string_view subject);
  bool settle_path(std::string_view name);

  void settle_connection(std::string_view call, std::string_view address, std::string_view error);
  void fail_to_execute(const std::string& program, std::vector<std::string> arguments);
  void take_input(const std::string& name);
  void look_at_content(Opened& source);
  void hear(Words& words);

  History& history_;
  Flow& flow_;
  ProcessId id_;
  Process& process_;
  Dossier& dossier_;
  const trace::Event& event_;
  size_t at_;
  trace::Items rest_;  // The arguments are split only as far as they are needed.
  std::array<std::string_view, 4> arguments_;
  size_t known_ = 0;
};

}  // namespace binsmith::explain
