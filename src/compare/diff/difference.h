// The result of a comparison is a tree that follows the inputs' nesting and holds only what differs.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "diff/both.h"
#include "diff/fixes.h"

namespace binsmith::diff {

enum class Role : uint8_t {
  root,       // A reason of its own why the inputs differ.
  follows,    // It differs only because something else does.
  set_aside,  // The user asked not to count it.
};

struct Finding {
  Cause cause = Cause::unexplained;
  Role role = Role::root;
  std::string summary;
  std::string_view exact_fix;  // Static text, for the rare finding that the table of fixes does not suit.

  // For a substantive finding, the incidental cause that probably made it. A guess, which no verdict may depend on.
  std::optional<Cause> suspect;

  std::optional<Producer> producer;  // Empty until the comparer of its file has said which.
  bool as_bytes = false;             // No reader opened its file.
  bool is_stored = false;            // It was read from a report, and has the fix that stood there.
  bool is_vague = false;             // It says only that some bytes or addresses differ.
  uint64_t weight = 0;               // Among those of one cause, the heaviest is shown first.

  Cause likely_cause() const { return suspect.value_or(cause); }
  std::string_view fix() const {
    return !is_stored && (exact_fix.empty() || suspect) ? fix_for(likely_cause(), producer.value_or(Producer::unknown))
                                                        : exact_fix;
  }
  bool is_substantive() const { return role == Role::root && info(cause).standing == Standing::substantive; }
};

// What the reviewer of an update must not miss. It draws on findings and adds to them, but no verdict reads it.
struct Alert {
  enum class Topic : uint8_t { interface, privilege, imports, needs, hardening };

  Topic topic = Topic::interface;
  bool is_grave = false;  // It can break a user, or give an attacker more.
  std::string summary;
};

inline constexpr std::array<std::string_view, 5> topic_names = {"interface", "privilege", "imports", "needs",
                                                                "hardening"};

struct FunctionChange {
  enum class Status : uint8_t { changed, added, removed };

  Status status = Status::changed;
  std::string name;  // Demangled, without parameters. Empty if it has none.
  Both<std::optional<uint64_t>> addresses;
  std::string architecture;  // Such as "sm_90". Empty for host code.

  // The rest is known only of machine code, and the texts of the lighter functions only if the options ask for detail.
  bool is_only_line_numbers = false;  // Those that it passes to assertions and loggers.
  uint64_t weight = 0;                // A guess at how much of its behaviour changed.
  std::string source;                 // "meter.c:33", where it differs most.
  std::string description;            // For one without a name: `uses "bad magic", called by read_header`.
  std::string change;                 // "+48 bytes, now calls memchr"
};

// How many of the heaviest functions of a file are described even for the summary.
inline constexpr size_t described_functions = 10;

struct Difference {
  enum class Kind : uint8_t {
    member,
    wrapper,   // A member that only wraps a package's files, such as data.tar.xz.
    part,      // A section of a file.
    view,      // A way of looking at its parent, such as "metadata". It has a diff and no findings.
    function,  // A function or kernel of its parent. It has `function` set, and may have a diff.
  };

  Both<std::string> names;
  Kind kind = Kind::member;
  std::vector<Finding> findings;
  std::string unified_diff;  // Only if the options ask for detail.
  std::vector<Difference> details;
  std::unique_ptr<FunctionChange> function;
  Both<uint64_t> sizes{};                        // Of a member, part or function, where they are known.
  std::vector<std::string> changed_identifiers;  // Of a disk or file system, from both sides.
  std::vector<Alert> alerts;

  Finding& add(Cause cause, std::string summary, std::string_view fix = {}) {
    return findings.emplace_back(cause, Role::root, std::move(summary), fix);
  }
  void add_consequence(Cause cause, std::string summary) {
    findings.push_back({cause, Role::follows, std::move(summary)});
  }
  void set_aside(Cause cause, std::string summary) { findings.push_back({cause, Role::set_aside, std::move(summary)}); }

  // Each keeps what it is given only if there is something in it.
  void add_view(const std::string& name, std::string diff) {
    if (!diff.empty()) details.push_back({{name, name}, Kind::view, {}, std::move(diff)});
  }
  void adopt(Difference child) {
    if (!child.empty()) details.push_back(std::move(child));
  }

  // Takes over what was found about the same two files.
  void absorb(Difference more) {
    std::ranges::move(more.findings, std::back_inserter(findings));
    unified_diff += more.unified_diff;
    std::ranges::move(more.changed_identifiers, std::back_inserter(changed_identifiers));
    std::ranges::move(more.alerts, std::back_inserter(alerts));
    sizes = {std::max(sizes.a, more.sizes.a), std::max(sizes.b, more.sizes.b)};
    if (details.empty()) details.swap(more.details);
    std::ranges::move(more.details, std::back_inserter(details));
  }

  bool empty() const { return findings.empty() && unified_diff.empty() && details.empty() && !function; }

  // Whether any finding here or below meets the test.
  template <typename Predicate>
  bool any(Predicate test) const {
    return std::ranges::any_of(findings, test) ||
           std::ranges::any_of(details, [&](const Difference& detail) { return detail.any(test); });
  }

  // Visits each finding here and below.
  template <typename Visit>
  void each(Visit visit) {
    std::ranges::for_each(findings, visit);
    for (Difference& detail : details) detail.each(visit);
  }

  // Inner files are compared first, so a finding keeps the innermost producer.
  void attribute_to(Producer producer) {
    each([&](Finding& finding) { finding.producer = finding.producer.value_or(producer); });
  }

  bool has_reason() const {
    return any([](const Finding& finding) { return finding.role != Role::follows; });
  }

  // Where this holds, the inputs fail whatever else is found. A cause that the user ignores cannot promise that.
  bool has_substantive_reason(const std::set<Cause>& ignored) const {
    return any([&](const Finding& finding) {
      return finding.role == Role::root && !is_incidental(finding.cause) && !ignored.contains(finding.cause);
    });
  }
};

inline constexpr std::array<std::string_view, 5> kind_names = {"member", "wrapper", "part", "view", "function"};

// Runs one step of a comparison. If it fails, that is a finding and the rest goes on.
template <typename Step>
void attempt(Difference& out, Step step) {
  try {
    step();
  } catch (const FormatError& error) {
    out.add(Cause::damaged, error.what());
  } catch (const Error& error) {
    out.add(Cause::not_compared, error.what());
  } catch (const std::bad_alloc&) {
    out.add(Cause::not_compared, "out of memory", "allow the process more memory");
  }
}

}  // namespace binsmith::diff
