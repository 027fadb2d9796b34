// A report has each finding twice: in a list, with all its fields, and as a comment on its node of the tree. Names need
// not be unique, so a path does not say which node that is. The comments do.
#include "diff/stored.h"

#include <deque>
#include <map>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "diff/render/outline.h"

namespace binsmith::diff {
namespace {

class StoredReader {
 public:
  explicit StoredReader(const Json& report) : report_(report), is_ours_(!report["format"].text.empty()) {}

  Comparison run() {
    for (const auto& [key, role] :
         {std::pair{"findings", Role::root}, {"consequences", Role::follows}, {"set_aside", Role::set_aside}}) {
      for (const Json& item : report_[key].items) {
        Finding finding = read_finding(item, role);
        waiting_[path_key(item["path"]) + finding_text(finding)].push_back(std::move(finding));
      }
    }
    for (const Json& item : report_["functions"].items) functions_[path_key(item["path"])].push_back(&item);
    for (const Json& item : report_["review"].items) alerts_[path_key(item["path"])].push_back(read_alert(item));
    result_.root = std::make_unique<Difference>(read_node(report_, "", true));
    if (std::ranges::any_of(waiting_, [](const auto& entry) { return !entry.second.empty(); }))
      throw Error("it lists a finding that its tree lacks");
    draw_verdict({}, result_);
    if (is_ours_ && report_["verdict"].text != name_of(result_.verdict))
      throw Error("its findings do not bear out its verdict");
    result_.is_known_to_differ |= report_["verdict"].text == "different" && result_.is_complete;
    return std::move(result_);
  }

 private:
  static std::string path_key(const Json& path) {
    std::string key;
    for (const Json& name : path.items) key.append(name.text).push_back('\0');
    return key;
  }

  static Cause read_cause(const Json& name) {
    if (const std::optional<Cause> cause = cause_named(name.text)) return *cause;
    throw Error("it has the cause \"{}\", which this version does not know", name.text);
  }

  Finding read_finding(const Json& item, Role role) {
    Finding finding{read_cause(item["cause"]), role, item["summary"].text,
                    *result_.kept_fixes.insert(item["fix"].text).first};
    if (item["suspect"].kind == Json::Kind::string) finding.suspect = read_cause(item["suspect"]);
    finding.as_bytes = item["as_bytes"].text == "true";
    finding.is_stored = true;
    finding.weight = parse_number(item["weight"].text).value_or(0);
    return finding;
  }

  static Alert read_alert(const Json& item) {
    const auto* topic = std::ranges::find(topic_names, item["topic"].text);
    if (topic == topic_names.end())
      throw Error("it has the topic \"{}\", which this version does not know", item["topic"].text);
    return {static_cast<Alert::Topic>(topic - topic_names.begin()), item["grave"].text == "true", item["summary"].text};
  }

  static std::unique_ptr<FunctionChange> read_function(const Json& item) {
    using Status = FunctionChange::Status;
    const auto address = [&](std::string_view key) {
      return item[key].text.starts_with("0x") ? parse_number(Bytes(item[key].text).substr(2), 16) : std::nullopt;
    };
    const std::string& status = item["status"].text;
    return std::make_unique<FunctionChange>(status == "added"     ? Status::added
                                            : status == "removed" ? Status::removed
                                                                  : Status::changed,
                                            item["name"].kind == Json::Kind::string ? item["name"].text : "",
                                            Both<std::optional<uint64_t>>{address("a"), address("b")},
                                            item["arch"].text, item["only_line_numbers"].text == "true",
                                            parse_number(item["weight"].text).value_or(0), item["source"].text,
                                            item["description"].text, item["change"].text);
  }

  Difference read_node(const Json& own, const std::string& parent, bool is_root) {
    Difference node{{own["source1"].text, own["source2"].text}};
    const std::string path = is_root ? "" : parent + node.names.a + '\0';
    if (own["unified_diff"].kind == Json::Kind::string) node.unified_diff = own["unified_diff"].text;
    if (!node.unified_diff.empty() && !node.unified_diff.ends_with('\n')) node.unified_diff += '\n';
    const auto* kind = std::ranges::find(kind_names, own["kind"].text);
    if (kind != kind_names.end()) node.kind = static_cast<Difference::Kind>(kind - kind_names.begin());
    if (const std::vector<Json>& sizes = own["sizes"].items; sizes.size() == 2)
      node.sizes = {parse_number(sizes[0].text).value_or(0), parse_number(sizes[1].text).value_or(0)};
    if (node.kind == Difference::Kind::function) {
      std::deque<const Json*>& listed = functions_[parent];
      if (is_root || listed.empty()) throw Error("its tree has a function that its list lacks");
      node.function = read_function(*listed.front());
      listed.pop_front();
    }
    if (auto own_alerts = alerts_.extract(path)) node.alerts = std::move(own_alerts.mapped());
    for (const Json& comment : own["comments"].items) {
      const auto found = waiting_.find(path + comment.text);
      if (found == waiting_.end() || found->second.empty()) continue;
      node.findings.push_back(std::move(found->second.front()));
      found->second.pop_front();
    }
    for (const Json& detail : own["details"].items) node.details.push_back(read_node(detail, path, false));
    // diffoscope gives no causes.
    if (!is_ours_ && (node.details.empty() || !node.unified_diff.empty()))
      node.add(Cause::text,
               own["comments"].items.empty() ? "diffoscope found a difference" : own["comments"].items.front().text);
    return node;
  }

  const Json& report_;
  bool is_ours_;
  Comparison result_;
  std::map<std::string, std::deque<Finding>> waiting_;        // By path and comment.
  std::map<std::string, std::deque<const Json*>> functions_;  // By the path of their file.
  std::map<std::string, std::vector<Alert>> alerts_;          // By path.
};

}  // namespace

Comparison read_stored_comparison(Bytes json) {
  const std::optional<Json> report = parse_json(json);
  if (!report) throw Error("it is not JSON, or is cut short");
  const std::string& format = (*report)["format"].text;
  if ((*report)["diffoscope-json-version"].text != "1" ||
      !is_among(format, {"", "binsmith-diff/1", "binsmith-rebuild/1"}))
    throw Error("it is no report of binsmith diff or of diffoscope{}", format.empty() ? "" : ", but " + format);
  return StoredReader(*report).run();
}

}  // namespace binsmith::diff
