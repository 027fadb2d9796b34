// Enters one finished call in the record of its process.
#pragma once

#include "explain/record/history.h"
#include "explain/record/targets.h"

namespace binsmith::explain {

namespace action = trace::action;

class Recorder {
 public:
  Recorder(History& history, ProcessId id, const trace::Event& event)
      : history_(history),
        flow_(history.flow()),
        id_(id),
        process_(history[id]),
        dossier_(*process_.dossier),
        event_(event) {}

  // file_calls.cpp
  void record(const action::Open& open);
  void record(const action::Look& look);
  void record(const action::Change& change);
  void record(const action::EnterFolder& entering);

  // descriptor_calls.cpp
  void record(const action::Close& close);
  void record(const action::Duplicate& duplicate);
  void record(const action::SetCloseOnExec& setting);
  void record(const action::Lock& lock);
  void record(const action::MakePair& pipe);
  void record(const action::MakeDescriptor& making);
  void record(const action::Connect& connect);
  void record(const action::AskSocketError& asked);
  void record(const action::Transfer& transfer);
  void record(const action::Use& use);
  void record(const action::Map& map);

  // process_calls.cpp
  void record(const action::Execute& execute);
  void record(const action::Wait& wait);
  void record(const action::Limit& limit);

  // The rest leave nothing to remember.
  void record(const auto& /*action*/) {}

  // Only whether the call failed.
  void record_outcome() { settle({}); }

 private:
  static constexpr size_t longest_path = 4 * KiB;

  std::string path_of(const trace::Path& path);
  std::string target(const trace::Slot& slot) { return target_of(dossier_, slot); }
  Descriptors& descriptors() { return *dossier_.descriptors; }
  Opened& opened(const trace::Slot& slot) { return descriptors()[slot.number]; }

  bool is_telling_failure() const { return event_.is_injected || weight_of(event_.name, event_.error) > 0; }
  Failure failure(std::string_view call, std::string_view error, std::string_view subject, bool is_path) const;

  std::string user_of_program(const std::string& path) const;
  void note_refusal(const Failure& failure);
  void note_slight_failure(std::string_view subject);
  void note_probe(std::string_view subject, std::string_view error);

  // Each of these records the call's outcome, and returns whether it succeeded.
  bool settle(std::string_view key, std::string_view subject, bool is_path);
  bool settle(std::string_view subject);
  bool settle_path(std::string_view name);

  void settle_connection(std::string_view call, std::string_view address, std::string_view error);
  void fail_to_execute(const std::string& program, std::vector<std::string> arguments);
  void take_input(const std::string& name);
  void read(const trace::Slot& from);
  void write(const trace::Slot& to);
  void look_at_content(Opened& source);
  void hear(Words& words);

  History& history_;
  Flow& flow_;
  ProcessId id_;
  Process& process_;
  Dossier& dossier_;
  const trace::Event& event_;
};

}  // namespace binsmith::explain
