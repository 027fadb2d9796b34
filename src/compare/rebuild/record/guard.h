// Stands between the tracer and another sink, and throws before a build can change what is the user's.
#pragma once

#include "rebuild/surroundings.h"
#include "trace/event.h"

namespace binsmith::rebuild {

// The build was about to write where a link of the user's leads. It may do so once that is borrowed.
struct WritesBehindLink {
  std::string target;
};

// It must be shown the calls of select_named_changes().
class Guard : public trace::EventSink {
 public:
  Guard(const Surroundings& surroundings, trace::EventSink& next) : surroundings_(surroundings), next_(next) {}

  void take(const trace::Event& event) override;
  bool awaits_return() const override { return next_.awaits_return(); }
  bool needs_stopped_thread() const override { return true; }

 private:
  std::string_view link_on_the_way(const std::string& name, const std::string& path) const;

  const Surroundings& surroundings_;
  trace::EventSink& next_;
};

}  // namespace binsmith::rebuild
