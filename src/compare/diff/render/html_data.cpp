#include "diff/render/html_data.h"

#include <array>

#include "base/text.h"
#include "diff/render/review.h"

namespace binsmith::diff {
namespace {

using report::embedded_string;

// For the ends of the elements that hold the data.
constexpr uint64_t spare_bytes = 256;

std::string finding_json(const Finding& finding) {
  const char* tone = finding.role == Role::root      ? tone_of(finding.cause)
                     : finding.role == Role::follows ? "consequence"
                                                     : "aside";
  const std::string summary =
      finding.suspect ? fmt::format("{} (probably {})", finding.summary, info(*finding.suspect).name) : finding.summary;
  return fmt::format(R"(["{}","{}",{}])", info(finding.cause).name, tone, embedded_string(summary));
}

std::string function_json(const FunctionChange& function) {
  constexpr std::array statuses = {"changed", "added", "removed"};
  const Both<std::string> addresses =
      function.addresses.map([](std::optional<uint64_t> at) { return at ? fmt::format("{:#x}", *at) : ""; });
  return fmt::format(R"(["{}",{},"{}","{}",{},{:d}])", statuses.at(static_cast<size_t>(function.status)),
                     embedded_string(function.architecture), addresses.a, addresses.b,
                     embedded_string(function_notes(function)), function.is_only_line_numbers);
}

// An array and not an object: with 100,000 nodes, keys would take 7 MB.
std::string node_json(const Difference& node, size_t parent) {
  std::string json =
      fmt::format(R"([{},"{}",{},{},{},{},{:d},[)", parent, kind_names.at(static_cast<size_t>(node.kind)),
                  embedded_string(node.names.a), embedded_string(node.names.same() ? "" : node.names.b), node.sizes.a,
                  node.sizes.b, !node.unified_diff.empty());
  for (const Finding& finding : node.findings)
    json.append(&finding == node.findings.data() ? "" : ",").append(finding_json(finding));
  for (const Alert& alert : node.alerts) {
    json += fmt::format(R"({}["{}","alert",{}])", json.ends_with('[') ? "" : ",",
                        topic_names.at(static_cast<size_t>(alert.topic)), embedded_string(alert.summary));
  }
  return json.append(node.function ? "]," + function_json(*node.function) : "]").append("]");
}

// As many whole lines as fit in `room` bytes once they are escaped, and a last one that says so.
std::string start_of_diff(std::string_view diff, uint64_t room) {
  constexpr std::string_view notice = "[ the rest is left out (--max-report-size) ]\n";
  size_t end = 0;
  uint64_t cost = report::embedded_lines(notice).size();
  for (const std::string_view line : split_lines(diff.substr(0, room))) {
    cost += report::embedded_lines(line).size();
    if (cost > room || !line.ends_with('\n')) break;
    end += line.size();
  }
  return report::embedded_lines(std::string(diff.substr(0, end)).append(notice));
}

}  // namespace

const char* tone_of(Cause cause) { return is_incidental(cause) ? "incidental" : "substantive"; }

PageData::PageData(const Difference& root) : nodes_{{&root, 0}} {
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const Difference& node = *nodes_[index].difference;
    if (!node.details.empty()) first_child_.emplace(&node, nodes_.size());
    for (const Difference& detail : node.details) nodes_.push_back({&detail, index});
  }
}

std::string PageData::anchor_of(const Located& located) const {
  const Difference* parent = nodes_.front().difference;
  size_t index = 0;
  for (const Difference* node : located.path) {
    index = first_child_.at(parent) + static_cast<size_t>(node - parent->details.data());
    parent = node;
  }
  return fmt::format("n{}", index);
}

bool PageData::write(report::HtmlWriter& html) const {
  size_t node_count = 0;
  bool has_every_diff = false;
  html.add_data("nodes", [&](report::Sink& out) { node_count = write_nodes(out); });
  // Apart, so that the page can show its tree before it has read them.
  html.add_data("diffs", [&](report::Sink& out) { has_every_diff = write_diffs(node_count, out); });
  return node_count == nodes_.size() && has_every_diff;
}

size_t PageData::write_nodes(report::Sink& out) const {
  size_t count = 0;
  out.write("[");
  for (const auto& [difference, parent] : nodes_) {
    const std::string json = node_json(*difference, parent);
    if (json.size() + spare_bytes > out.room()) break;
    out.write(count++ == 0 ? "" : ",\n");
    out.write(json);
  }
  out.write("]");
  return count;
}

// The shortest go first, and none takes more than its share of what is left. So one huge diff cannot crowd out the
// rest.
bool PageData::write_diffs(size_t node_count, report::Sink& out) const {
  constexpr uint64_t least_share = 2 * KiB;
  const auto diff_of = [&](size_t index) -> std::string_view { return nodes_[index].difference->unified_diff; };
  std::vector<size_t> order;
  for (size_t index = 0; index < node_count; ++index) {
    if (!diff_of(index).empty()) order.push_back(index);
  }
  std::ranges::stable_sort(order, {}, [&](size_t index) { return diff_of(index).size(); });

  bool is_whole = true;
  size_t done = 0;
  out.write("{");
  for (; done < order.size() && out.room() >= least_share + spare_bytes; ++done) {
    const std::string_view diff = diff_of(order[done]);
    const uint64_t share = std::max(least_share, (out.room() - spare_bytes) / (order.size() - done));
    std::string json = diff.size() < share ? report::embedded_lines(diff) : "";
    if (json.empty() || json.size() > share) {
      json = start_of_diff(diff, share);
      is_whole = false;
    }
    out.print("{}\"{}\":", done == 0 ? "" : ",\n", order[done]);
    out.write(json);
  }
  out.write("}");
  return is_whole && done == order.size();
}

}  // namespace binsmith::diff
