// The page: the cause, then the processes on a timeline, and where the time went.
#include "report/html.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "explain/render/render.h"

namespace binsmith::embedded {
extern const std::string_view timeline_style;
}

namespace binsmith::explain {
namespace {

using report::HtmlWriter;

// In seconds from the start; or, for a log without times, in events.
struct Span {
  double start = 0;
  double end = 0;

  double length() const { return end - start; }
};

std::string duration_text(double seconds) {
  return seconds < 1 ? fmt::format("{:.{}f} ms", seconds * 1000, seconds < 0.01 ? 1 : 0)
                     : fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
}

class Timeline {
 public:
  explicit Timeline(const Explanation& explanation)
      : history_(explanation.history), children_(history_.processes().size()) {
    const std::vector<ProcessId> chain = explanation.chain();
    chain_.insert(chain.begin(), chain.end());
    if (!chain.empty()) culprit_ = chain.back();
    for (ProcessId id = 0; id < history_.processes().size(); ++id) {
      (history_[id].parent != no_process ? children_[history_[id].parent] : roots_).push_back(id);
      whole_.end = std::max(whole_.end, span_of(id).end);
    }
    choose_rows();
  }

  void write(HtmlWriter& html) const {
    html.write(
        "<h2>Processes</h2>\n<div class=\"timeline\">\n<div class=\"row axis\"><span></span><span class=\"track\">");
    for (int tick = 0; tick < 4 && has_times(); ++tick)
      html.write("<span>{}</span>", tick == 0 ? "0" : duration_text(whole_.end * tick / 4));
    if (!has_times()) html.write("<span>In the order of the log, which has no times</span>");
    html.write("</span><span></span></div>\n");
    std::vector<std::pair<ProcessId, size_t>> stack;
    const auto push = [&](const std::vector<ProcessId>& ids, size_t depth) {
      for (size_t left = ids.size(); left > 0; --left) {
        if (shown_.contains(ids[left - 1])) stack.emplace_back(ids[left - 1], depth);
      }
    };
    for (push(roots_, 0); !stack.empty();) {
      const auto [id, depth] = stack.back();
      stack.pop_back();
      write_row(id, depth, html);
      push(children_[id], depth + 1);
    }
    html.write("</div>\n");
    if (const size_t hidden = children_.size() - shown_.size(); hidden > 0)
      html.write("<p class=\"faint\">The {} shortest are left out.</p>\n", with_commas(hidden));
  }

  void write_totals(HtmlWriter& html) const {
    if (!has_times() || children_.size() < 2) return;
    std::map<std::string, std::pair<double, size_t>> by_program;
    for (ProcessId id = 0; id < children_.size(); ++id) {
      auto& [time, runs] = by_program[history_[id].name()];
      time += own_time(id);
      runs += history_[id].has_executed ? 1U : 0U;
    }
    std::vector<std::pair<std::string, std::pair<double, size_t>>> rows(by_program.begin(), by_program.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.first; });
    rows.resize(std::min<size_t>(rows.size(), 8));
    const size_t hidden = by_program.size() - rows.size();
    html.write("<h2>Where the time went</h2>\n<div class=\"timeline totals\">\n");
    for (const auto& [name, total] : rows) {
      html.write(
          "<div class=\"row\"><span class=\"name\">{} <i>{}</i></span><span class=\"track\"><b "
          "style=\"width:{}%\"></b></span><span class=\"end\">{}</span></div>\n",
          name, counted(total.second, "run"),
          fmt::format("{:.2f}", 100 * total.first / std::max(rows[0].second.first, 1e-9)), duration_text(total.first));
    }
    html.write("</div>\n<p class=\"faint\">By the clock, while a process had no child running.{}</p>\n",
               hidden == 0 ? "" : fmt::format(" The list leaves out {} that took less.", counted(hidden, "program")));
  }

 private:
  bool has_times() const { return history_[0].started.has_value(); }

  Span span_of(ProcessId id) const {
    const Process& process = history_[id];
    if (!has_times())
      return {static_cast<double>(process.first),
              static_cast<double>(process.end.has_come() ? process.last : history_.order())};
    const auto seconds = [&](std::optional<Time> time) {
      return std::max(
          0.0, std::chrono::duration<double>(time.value_or(*history_.last_time()) - *history_[0].started).count());
    };
    return {seconds(process.started), std::max(seconds(process.started), seconds(process.ended))};
  }

  double own_time(ProcessId id) const {
    const Span own = span_of(id);
    double time = 0;
    double busy_until = own.start;
    for (const ProcessId child : children_[id]) {
      time += std::max(0.0, std::min(span_of(child).start, own.end) - busy_until);
      busy_until = std::max(busy_until, span_of(child).end);
    }
    return time + std::max(0.0, own.end - busy_until);
  }

  // The chain and the longest, with their ancestors. A browser is slow past a few thousand rows.
  void choose_rows() {
    constexpr size_t most = 2000;
    std::vector<ProcessId> ids(children_.size());
    for (ProcessId id = 0; id < ids.size(); ++id) ids[id] = id;
    std::ranges::stable_sort(ids, std::greater(),
                             [&](ProcessId id) { return std::pair(chain_.contains(id), span_of(id).length()); });
    for (ProcessId id : ids) {
      if (shown_.size() >= most && !chain_.contains(id)) break;
      while (id != no_process && shown_.insert(id).second) id = history_[id].parent;
    }
  }

  void write_row(ProcessId id, size_t depth, HtmlWriter& html) const {
    const Process& process = history_[id];
    const Span span = span_of(id);
    const char* tone = id == culprit_             ? "substantive culprit"
                       : chain_.contains(id)      ? "substantive"
                       : process.end.is_failure() ? "incidental"
                                                  : "aside";
    const auto percent = [&](double part) { return fmt::format("{:.2f}", 100 * part / std::max(whole_.end, 1e-9)); };
    html.write(
        "<div class=\"row {}\" title=\"pid {}: {}\"{}><span class=\"name\" style=\"padding-left:{}px\">{} "
        "<i>{}</i></span>",
        tone, std::to_string(process.pid), process.command, id == culprit_ ? " id=culprit" : "",
        std::to_string(std::min<size_t>(depth, 20) * 10), process.name(),
        process.has_executed ? arguments_of(process) : "(fork)");
    html.write(
        "<span class=\"track\"><b style=\"left:{}%;width:{}%\"></b></span><span class=\"end\"><em>{}</em> "
        "{}</span></div>\n",
        percent(span.start), percent(span.length()),
        process.end.has_come() && !process.end.is_failure() ? "" : process.end.text(),
        has_times() ? duration_text(span.length()) : "");
  }

  const History& history_;
  std::vector<std::vector<ProcessId>> children_;
  std::vector<ProcessId> roots_;
  std::unordered_set<ProcessId> chain_;
  std::unordered_set<ProcessId> shown_;
  ProcessId culprit_ = no_process;
  Span whole_;
};

void write_bar(std::string_view name, std::string_view more, Time time, Time whole, HtmlWriter& html) {
  const double seconds = std::chrono::duration<double>(time).count();
  html.write(
      "<div class=\"row\" title=\"{} {}\"><span class=\"name\">{} <i>{}</i></span><span class=\"track\"><b "
      "style=\"width:{}%\"></b></span><span class=\"end\">{}</span></div>\n",
      name, more, name, more,
      fmt::format("{:.2f}", 100 * seconds / std::max(std::chrono::duration<double>(whole).count(), seconds)),
      duration_text(seconds));
}

void write_delays(const History& history, const Timing& timing, HtmlWriter& html) {
  if (timing.summary.empty()) return;
  if (!timing.pauses.empty()) html.write("<h2>What it waited for</h2>\n");
  for (const Timing::Pause& pause : timing.pauses) html.write("<p>{}.</p>\n", report::WholeWords{pause.words});
  if (timing.critical_path.size() < 2) return;
  html.write("<h2>The critical path</h2>\n<div class=\"timeline totals\">\n");
  for (const auto& [id, time] : timing.critical_path) {
    if (time > Time() && time >= timing.wall / 200)
      write_bar(history[id].name(), arguments_of(history[id]), time, timing.wall, html);
  }
  html.write(
      "</div>\n<p class=\"faint\">Each of these could start only when the one above it had ended. The shortest are "
      "left out.</p>\n");
}

}  // namespace

void render_html(const Explanation& explanation, report::Sink& out) {
  const std::string headline = headline_of(explanation);
  const std::optional<Cause>& cause = explanation.cause;
  HtmlWriter html(out, elide_end(headline, 80), {embedded::timeline_style});
  const char* verdict = cause                   ? (cause->kind == Cause::Kind::blocked ? "blocked" : "failed")
                        : explanation.has_ended ? "succeeded"
                                                : "unfinished";
  html.write("<header class=\"{}\">\n<div class=\"brand\">binsmith explain</div>\n<h1><b>{}</b> {}</h1>\n</header>\n",
             cause                   ? "substantive"
             : explanation.has_ended ? "good"
                                     : "aside",
             verdict, headline);
  if (cause) {
    html.write("<dl class=\"evidence\">\n");
    for (const Exhibit& exhibit : cause->evidence) {
      html.write("<dt>{}<dd>", exhibit.title);
      for (const std::string& line : exhibit.lines) html.write("<samp>{}</samp>", report::WholeWords{line});
    }
    html.write("<dt><dd><a href=\"#culprit\">Show it on the timeline</a></dl>\n");
  }
  for (const std::string& note : explanation.notes)
    html.write("<p class=\"notice\">{}</p>\n", report::WholeWords{note});
  if (!explanation.history.processes().empty()) {
    if (explanation.timing) write_delays(explanation.history, *explanation.timing, html);
    const Timeline timeline(explanation);
    timeline.write_totals(html);
    timeline.write(html);
  }
  html.add_script();
  html.finish();
}

}  // namespace binsmith::explain
