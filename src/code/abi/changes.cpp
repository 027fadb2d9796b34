// Walks both builds in step, from each symbol that they both export to the types that it reaches.
#include "abi/changes.h"

#include <set>

#include "abi/findings.h"
#include "base/error.h"
#include "symbols/demangle.h"
#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;

namespace {

std::string title_of(const Compound& type) {
  const Tag tag = type.entry.tag();
  const char* keyword = "struct";
  if (tag == Tag::class_type) keyword = "class";
  if (tag == Tag::union_type) keyword = "union";
  if (tag == Tag::enumeration_type) keyword = "enum";
  return type.name.empty() ? fmt::format("unnamed {}", keyword) : fmt::format("{} {}", keyword, type.name);
}

class InterfaceWalk {
 public:
  InterfaceWalk(Build& before, Build& after, const Budget& clock) : matcher_(before, after, clock) {}

  void compare_symbol(const Export& before, const Export& after) {
    const std::optional<Entry> old = matcher_.before().definition_of(before);
    const std::optional<Entry> now = matcher_.after().definition_of(after);
    // Aliases, such as the two forms of a constructor, are one function.
    if (!old || !now || !compared_.emplace(&old->unit(), old->offset(), &now->unit(), now->offset()).second) return;
    // Such as an instance of std::sort, which says nothing of what callers may use.
    if (after.is_weak && matcher_.after().home_of(*now) == Home::system_header) return;
    users_.push_back({after.name, symbols::is_in_c(*now) || symbols::is_in_c(symbols::definition_of(*now))});
    const Route route{.user = &users_.back(), .label = after.name};
    if (after.is_function) {
      compare_functions(signature_of(*old), signature_of(*now), route);
    } else {
      compare_variables(type_of(*old), type_of(*now), route);
    }
  }

  std::vector<Finding> finish() {
    while (const std::optional<CompoundPair> pair = matcher_.next_pair()) compare_compounds(*pair);
    for (const auto& [name, change] : matcher_.typedef_changes()) {
      const Detail detail{spell_change(change.before, change.after, change.user->is_c), change.harm == Harm::breaking};
      findings_.push_back({"typedef " + name, {detail}, symbols::demangle(change.user->symbol), change.exposure, ""});
    }
    return std::move(findings_);
  }

 private:
  void compare_functions(const Signature& before, const Signature& after, const Route& route) {
    const User& user = *route.user;
    if (before.object && after.object) matcher_.match(before.object, after.object, route);
    Details details = compare_signatures(before, after, route, matcher_);
    // A mangled name vouches for the parameters, but says nothing of the result or of `this`.
    if (user.symbol.starts_with("_Z"))
      std::erase_if(details, [](const Detail& detail) { return !detail.text.starts_with("result"); });
    const bool keeps_object = before.object.has_value() == after.object.has_value();
    if (!keeps_object) details.push_back({after.object ? "no longer static" : "now static", true});
    if (details.empty()) return;
    const std::string name = symbols::demangle(user.symbol);
    const std::string whole = fmt::format("{} → {}", spell(before, user.is_c, name), spell(after, user.is_c, name));
    findings_.push_back({.subject = name, .details = std::move(details), .whole_line = keeps_object ? whole : ""});
  }

  void compare_variables(const Type& before, const Type& after, const Route& route) {
    Harm harm = matcher_.match(before, after, route);
    // A caller that writes to it now faults.
    if (is_const(before) != is_const(after)) harm = std::max(harm, is_const(after) ? Harm::breaking : Harm::harmless);
    if (harm == Harm::none) return;
    findings_.push_back({.subject = "variable " + symbols::demangle(route.user->symbol),
                         .details = {{spell_change(before, after, route.user->is_c), harm == Harm::breaking}}});
  }

  void compare_compounds(const CompoundPair& pair) {
    const Compound& old = *pair.before;
    const Compound& now = *pair.after;
    std::optional<Details> details = now.is_enum() ? compare_enums(pair) : compare_records(pair, matcher_);
    if (!details) return;
    if (old.size != now.size)
      details->push_back({fmt::format("size {} → {} bytes", old.size, now.size), true, true, true});
    if (details->empty()) return;

    // The instances of a template are one definition, and so is an unnamed type that two typedefs lead to.
    const std::string definition = now.is_named ? without_template_arguments(now.name) : details->front().text;
    if (!reported_.emplace(definition, now.line).second) return;
    findings_.push_back({title_of(now), std::move(*details), symbols::demangle(pair.user->symbol), pair.exposure, ""});
  }

  Matcher matcher_;
  std::deque<User> users_;
  std::set<std::tuple<const Unit*, uint64_t, const Unit*, uint64_t>> compared_;
  std::set<std::pair<std::string, uint64_t>> reported_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Change> interface_changes(Library before, Library after, const Budget& clock) {
  std::vector<Export> old_exports;
  std::vector<Export> new_exports;
  for (const auto& [old, now] : common_exports(*before.file, *after.file)) {
    old_exports.push_back(old);
    new_exports.push_back(now);
  }
  if (old_exports.empty() || has_dangling_references(*before.debug) || has_dangling_references(*after.debug)) return {};
  Build old_build(*before.debug, old_exports, clock);
  Build new_build(*after.debug, new_exports, clock);
  InterfaceWalk walk(old_build, new_build, clock);
  for (size_t i = 0; i < old_exports.size(); ++i) {
    clock.check_time();
    walk.compare_symbol(old_exports[i], new_exports[i]);
  }
  return ranked_changes(walk.finish());
}

}  // namespace binsmith::abi
