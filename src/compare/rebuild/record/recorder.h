// Turns the events of a build into its record.
//
// It watches the calls that move data, and not those that open files to read them. That skips the searches of compilers
// and loaders, which are most of a build's calls, and shows who really uses a descriptor that a shell set up.
#pragma once

#include "rebuild/record/files.h"
#include "report/secret_sources.h"
#include "trace/live/call_watcher.h"

namespace binsmith::rebuild {

class Recorder : public trace::EventSink {
 public:
  // `earlier` is the first build, if this is another. Writes to `log` are of no interest.
  Recorder(Record& record, Spool& spool, report::Secrets& secrets, const Record* earlier, const struct stat& log)
      : record_(record), files_(record, spool), secrets_(secrets), earlier_(earlier), log_(log) {}

  static trace::Watch watch();

  void take(const trace::Event& event) override;
  bool awaits_return() const override { return awaits_return_; }
  bool needs_stopped_thread() const override { return true; }

  void finish(const std::string& site) { files_.finish(site); }

 private:
  struct Thread {
    ActorId actor = none;
    std::optional<ContentId> writing;
  };

  bool enter(const trace::Event& event, Thread& thread);
  void leave(const trace::Event& event, Thread& thread);
  bool before_change(const trace::Event& event, ActorId actor);
  void after_change(const trace::Event& event, ActorId actor);
  void execute(const trace::Event& event, Thread& thread);
  void read(trace::Tid thread, const trace::Slot& slot, ActorId actor);
  void copy(trace::Tid thread, const std::optional<trace::Slot>& from, const trace::Slot& to, ActorId actor,
            Order until = 0);
  void look_for_secrets(const Handle& file, const std::string& path, const Actor& reader);
  void note_foreign_read(const Handle& file, Actor& actor);
  std::optional<ContentId> write(trace::Tid thread, const trace::Slot& slot, ActorId actor, Order until = 0);

  Record& record_;
  Files files_;
  report::Secrets& secrets_;
  report::SecretSources secret_sources_;
  const Record* earlier_;
  struct stat log_;
  std::unordered_map<trace::Tid, Thread> threads_;
  std::set<std::pair<dev_t, ino_t>> plain_files_;  // Read before, and of no interest.
  Order now_ = 0;
  bool awaits_return_ = false;
};

}  // namespace binsmith::rebuild
