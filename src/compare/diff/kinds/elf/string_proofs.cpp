// Finds grounds for the strings that changed in a program.
//
// Some strings speak for themselves: __DATE__ by its form, and __FILE__ by the assertion that it goes to. They then
// vouch for others, such as a configured stamp of the same minute or a header in the same folder. So what has no
// ground at first gets a second turn.
//
// Whatever vouches for it, a path that the program opens and a date that it compares decide what it does. A path that
// is not a source's passes only if all its uses show it.
#include "diff/kinds/elf/string_proofs.h"

#include "cuda/nvcc_names.h"
#include "diff/evidence/witnesses.h"
#include "diff/kinds/elf/placement.h"
#include "diff/kinds/elf/provenance.h"
#include "diff/kinds/elf/spans.h"
#include "diff/kinds/elf/string_uses.h"
#include "diff/kinds/elf/suspects.h"
#include "elf/tables.h"

namespace binsmith::diff {
namespace {

// /one/src/x.c and /two/src/x.c were built in /one and /two.
Both<std::string> roots_of(Both<Bytes> paths) {
  while (paths.map(base_name).same() && paths.all([](Bytes path) { return contains(trim(path, "/"), "/"); }))
    paths = paths.map([](Bytes path) { return path.substr(0, path.rfind('/')); });
  return {std::string(paths.a), std::string(paths.b)};
}

bool leads_to_a_source_folder(Bytes path) { return path.starts_with('/') || path.starts_with("../"); }

class StringProver {
 public:
  StringProver(const Scope& scope, const ProgramPair& programs) : scope_(scope), programs_(programs) {}

  std::vector<std::vector<Proof>> run(std::span<const DataChange> changes) {
    std::vector<std::vector<Proof>> proofs(changes.size());
    const auto take_turn = [&] {
      for (size_t at = 0; at < changes.size(); ++at) {
        scope_.clock().check_time();
        if (proofs[at].empty()) proofs[at] = prove_change(changes[at]);
      }
    };
    take_turn();
    is_second_turn_ = true;
    if (!compile_times_.empty() || !source_roots_.empty()) take_turn();
    return proofs;
  }

 private:
  static constexpr size_t most_witnesses = 64;

  struct Subject {
    const DataChange& change;
    bool is_first = false;  // The string is the one that is pointed at.
    std::optional<StringFate> fate;
  };

  const Node& node(NodeId id) const { return programs_.node(Side::a, id); }
  const elf::File& file(Side side) const { return programs_.graph(side).program().image().file(); }

  const StringFate& fate_of(Subject& subject) const {
    if (!subject.fate)
      subject.fate =
          follow_string(programs_.graph(Side::a), programs_.uses(Side::a), subject.change.nodes.a, scope_.clock());
    return *subject.fate;
  }

  // The bytes are a run of strings, of which code may point only at the first.
  std::vector<Proof> prove_change(const DataChange& change) {
    constexpr size_t most_padding = 64;
    const Node& a = programs_.node(Side::a, change.nodes.a);
    // In a structure, a string of another length would move the fields after it.
    if (!change.pointer.empty() || change.is_resized ||
        (!a.edges.empty() && a.size != programs_.node(Side::b, change.nodes.b).size))
      return {};
    std::vector<Proof> proofs;
    for (Both<Bytes> bytes = change.bytes; !bytes.same();) {
      const size_t start = bytes.a.substr(0, common_prefix(bytes.a, bytes.b)).rfind('\0') + 1;
      const Both<Bytes> strings = bytes.map([&](Bytes side) { return until_nul(side.substr(start)); });
      Subject subject{change, strings.a.data() == change.bytes.a.data()};
      const std::vector<Proof> more =
          prove(strings, [&](const Divergence& place) { return ground_for(subject, place); });
      if (more.empty()) return {};
      for (const Proof& proof : more) proofs.push_back({proof.cause, proof.values, producer_of(proof, strings.a)});

      Both<size_t> zeros{};
      for (const Side side : sides) {
        bytes[side].remove_prefix(start + strings[side].size());
        zeros[side] = std::min(bytes[side].find_first_not_of('\0'), bytes[side].size());
      }
      // After a string of another length, what follows is aligned anew, or its array has more or less room to spare.
      if (strings.a.size() == strings.b.size()) continue;
      const bool is_padding = std::max(zeros.a, zeros.b) <= most_padding && (is_text(a) || bytes.all(all_zero));
      if (!is_padding && zeros.a + strings.a.size() != zeros.b + strings.b.size()) return {};
      for (const Side side : sides) bytes[side].remove_prefix(zeros[side]);
    }
    return proofs;
  }

  // Whether it goes out of sight in a program that has a function of this kind.
  bool may_reach(Subject& subject, bool (*is_of_kind)(std::string_view)) {
    const auto [has_one, is_new] = kinds_called_.try_emplace(is_of_kind);
    if (is_new) {
      const elf::Section* table = file(Side::a).find(SHT_DYNSYM);
      if (table == nullptr) table = file(Side::a).find(SHT_SYMTAB);
      has_one->second =
          table == nullptr || std::ranges::any_of(read_symbols(file(Side::a), *table), is_of_kind, &elf::Symbol::name);
    }
    return has_one->second && fate_of(subject).is_lost;
  }

  std::optional<Rewriting> ground_for(Subject& subject, const Divergence& place) {
    const auto is_opened = [&] {
      return !is_only_in_panics(subject, place) && std::ranges::any_of(fate_of(subject).calls, is_followed);
    };
    if (std::optional<Rewriting> folder = changed_folder(scope_.build_paths, place)) {
      if (!prefix_) prefix_.emplace(replaced_prefix(scope_));
      if (*prefix_ && (*prefix_)->a == folder->values.a && (*prefix_)->b == folder->values.b) return folder;
      // Any library's logger may be given a source's name, and a prefix map is there to keep the folder out of the
      // build.
      const bool is_record = source_path_at(place.texts.a, place.at.a) ||
                             Bytes(place.texts.a.begin(), folder->values.a.begin()).ends_with("-prefix-map=");
      return (is_record ? !is_opened() : fate_of(subject).is_only_shown()) ? folder : std::nullopt;
    }
    if (const auto paths = changed_source_paths(place); paths && is_source_file(subject, place, *paths))
      return is_opened() ? std::nullopt : std::optional(Rewriting{Cause::build_path, *paths});
    if (const auto stamps = changed_stamps(place); stamps && is_build_time(subject, place, *stamps))
      return Rewriting{Cause::embedded_timestamp, stamps->map(&Stamp::text)};
    return changed_nvcc_names(place);
  }

  // The host knows its kernels by the names that they have in its fat binary.
  std::optional<Rewriting> changed_nvcc_names(const Divergence& place) {
    if (!has_device_code_) has_device_code_ = std::ranges::any_of(file(Side::a).sections(), holds_fat_binaries);
    if (!*has_device_code_) return std::nullopt;
    if (place.texts.map(cuda::without_temp_names).same()) return Rewriting{Cause::nvcc_temp_name, place.texts};
    if (place.texts.map(cuda::without_random_names).same()) return Rewriting{Cause::nvcc_random_name, place.texts};
    return std::nullopt;
  }

  bool is_source_file(Subject& subject, const Divergence& place, Both<Bytes> paths) {
    if (contains(place.texts.a, "#include")) return false;  // The program writes code.
    const Both<std::string> roots = roots_of(paths);
    if (source_roots_.contains({roots.a, roots.b})) return true;
    const bool is_reported = subject.is_first && paths.a == place.texts.a && !is_only_in_panics(subject, place) &&
                             std::ranges::any_of(fate_of(subject).calls, reports_source_location);
    if (!is_reported && !is_listed_source(paths) && !is_shown_by_panics(subject, place, paths)) return false;
    if (roots.all(leads_to_a_source_folder)) source_roots_.emplace(roots.a, roots.b);
    return true;
  }

  // A symbol table lists each source by its last name, which says too little about "templates/main.c".
  bool is_listed_source(Both<Bytes> paths) {
    if (!sources_) {
      sources_ = for_both([&](Side side) {
        std::set<std::string_view> names;
        const elf::Section* table = file(side).find(SHT_SYMTAB);
        for (const elf::Symbol& symbol :
             table != nullptr ? read_symbols(file(side), *table) : std::vector<elf::Symbol>()) {
          if (symbol.type == STT_FILE) names.insert(base_name(symbol.name));
        }
        return names;
      });
    }
    return (leads_to_a_source_folder(paths.a) || leads_to_a_source_folder(paths.b)) && !is_installed_path(paths.a) &&
           !is_installed_path(paths.b) &&
           sources_->all([&](const auto& names) { return names.contains(base_name(paths.a)); });
  }

  // A program's own record can have that shape too, so the paths must also be of the kind that a build's folder gives.
  bool is_shown_by_panics(const Subject& subject, const Divergence& place, Both<Bytes> paths) const {
    if (!subject.is_first || paths.a.begin() != place.texts.a.begin() || is_installed_path(paths.a) ||
        is_installed_path(paths.b) || !(leads_to_a_source_folder(paths.a) || leads_to_a_source_folder(paths.b)))
      return false;
    return std::ranges::any_of(programs_.uses(Side::a).referrers(subject.change.nodes.a),
                               [&](const Referrer& user) { return is_location_of(paths.a, user); });
  }

  bool is_location_of(Bytes path, const Referrer& user) const {
    const Node& holder = node(user.source);
    const Bytes fields = programs_.graph(Side::a).program().image().bytes_from(holder.address + user.edge->at + 8);
    if (holder.kind != Node::Kind::data || fields.size() < 16) return false;
    Reader in(fields, "panic location");
    return in.u64() == path.size() && is_panic_location(path, in);
  }

  // rustc makes such records itself, and nearly every function has one. To follow them would be to run the program.
  bool is_only_in_panics(const Subject& subject, const Divergence& place) {
    if (!is_rust_) is_rust_ = compiler_of(file(Side::a)) == Producer::rustc;
    if (!*is_rust_ || !subject.is_first) return false;
    const std::span<const Referrer> users = programs_.uses(Side::a).referrers(subject.change.nodes.a);
    return !users.empty() &&
           std::ranges::all_of(users, [&](const Referrer& user) { return is_location_of(place.texts.a, user); });
  }

  bool is_build_time(Subject& subject, const Divergence& place, Both<Stamp> stamps) {
    if (is_deadline(subject, place.texts.a) || may_reach(subject, parses_dates)) return false;
    const Bytes words = label_of(subject, Bytes(place.texts.a.begin(), stamps.a.text.begin()));
    if (stamps.a.has_compilers_form && (stamps.a.day || add_day(subject, words, stamps)) &&
        (is_from_a_clock(stamps) ||
         (has_one_compile_day(stamps) && !is_after_the_build(scope_, stamps) && !may_reach(subject, parses_numbers)))) {
      if (compile_times_.size() < most_witnesses) compile_times_.push_back(stamps);
      return true;
    }
    // Where the compiler's time is known, its day alone is too loose a witness.
    const auto has_time = [](const Both<Stamp>& witness) { return witness.a.second.has_value(); };
    const bool knows_time = std::ranges::any_of(compile_times_, has_time);
    const auto vouches = [&](const Both<Stamp>& witness) {
      return has_time(witness) == knows_time && vouch_for(witness, stamps, words);
    };
    if (is_second_turn_ && std::ranges::any_of(compile_times_, vouches)) return true;
    const std::optional<Both<Stamp>> times = member_times(scope_);
    return times && vouch_for(*times, stamps, words);
  }

  // The words before a stamp. If it starts its string, a format or its variable's name may say when the build was made.
  Bytes label_of(Subject& subject, Bytes before) const {
    if (!before.empty()) return before;
    std::vector<Bytes> labels{node(subject.change.nodes.a).name};
    for (const Call& call : fate_of(subject).calls) labels.push_back(words_before(call));
    for (const NodeId user : subject.change.users) {
      if (!node(user).is_code()) labels.push_back(node(user).name);
    }
    const auto label = std::ranges::find_if(labels, says_when_made);
    return label != labels.end() ? *label : before;
  }

  bool is_deadline(Subject& subject, Bytes text) const {
    const auto is_named_so = [&](NodeId id) { return !node(id).is_code() && speaks_of_a_deadline(node(id).name); };
    return speaks_of_a_deadline(text) || is_named_so(subject.change.nodes.a) ||
           std::ranges::any_of(subject.change.users, is_named_so) || fate_of(subject).is_inspected ||
           std::ranges::any_of(fate_of(subject).calls, takes_for_data);
  }

  // A program is compiled on one day, or over one midnight. With dates of other days, any of them may be data.
  bool has_one_compile_day(const Both<Stamp>& stamps) {
    if (!days_) {
      days_ = for_both([&](Side side) {
        std::set<int64_t> days;
        for (const elf::Section& section : file(side).sections()) {
          if (!section.is_loaded() || section.is_code() || is_linker_table(section)) continue;
          for (const int64_t day : compiler_days(section.bytes)) days.insert(day);
        }
        return days;
      });
    }
    return std::ranges::all_of(sides, [&](Side side) {
      return std::ranges::all_of((*days_)[side], [&](int64_t day) { return std::abs(day - *stamps[side].day) <= 1; });
    });
  }

  // The stamps of the compiler's form that a function or table points at, also through variables.
  void gather_stamps(Side side, NodeId user, unsigned hops, std::vector<Stamp>& stamps) const {
    constexpr size_t longest = 256;
    for (const Edge& edge : programs_.node(side, user).edges) {
      const NodeId id = programs_.uses(side).meant(edge.target);
      const Node& target = programs_.node(side, id);
      if (target.is_code()) continue;
      if (hops > 0 && target.edges.size() <= 2) gather_stamps(side, id, hops - 1, stamps);
      const std::optional<Stamp> stamp = find_stamp(until_nul(clamped(target.bytes, edge.offset, longest)));
      if (stamp && stamp->has_compilers_form) stamps.push_back(*stamp);
    }
  }

  // The day that is used with a time and with no other. If a variable holds the time alone, its own users must agree.
  std::optional<int64_t> day_used_with(Side side, NodeId user, Bytes time, unsigned hops = 0) const {
    constexpr unsigned most_hops = 2;  // A variable, and its slot in the GOT.
    std::vector<Stamp> stamps;
    gather_stamps(side, user, hops, stamps);
    std::optional<int64_t> day;
    for (const Stamp& stamp : stamps) {
      if (!stamp.day && stamp.text != time) return std::nullopt;
      if (stamp.day) day = stamp.day;
    }
    if (day || hops == most_hops || programs_.node(side, user).is_code()) return day;
    for (const Referrer& reader : programs_.uses(side).referrers(user)) {
      day = day_used_with(side, reader.source, time, hops + 1);
      if (!day) break;
    }
    return day;
  }

  // "08:00:00" is __TIME__ only if whatever uses it uses __DATE__ too. Then it gets that day.
  bool add_day(Subject& subject, Bytes words, Both<Stamp>& times) const {
    if (!(is_bare_label_of_a_time(words) || says_when_made(words)) || subject.change.users.empty()) return false;
    Both<std::optional<int64_t>> days;
    for (const NodeId user : subject.change.users) {
      const NodeId twin = programs_.partner(Side::a, user);
      if (twin == no_node) return false;
      days = {day_used_with(Side::a, user, times.a.text), day_used_with(Side::b, twin, times.b.text)};
      if (!days.a || !days.b) return false;
    }
    const auto has_date = [](const Call& call) {
      return std::ranges::any_of(call.strings,
                                 [](Bytes text) { return as_stamp(text).value_or(Stamp()).day.has_value(); });
    };
    if (!is_from_a_clock(times) && !says_when_made(words) && std::ranges::none_of(fate_of(subject).calls, has_date))
      return false;
    for (const Side side : sides) times[side].day = days[side];
    return true;
  }

  const Scope& scope_;
  const ProgramPair& programs_;
  std::vector<Both<Stamp>> compile_times_;
  std::set<std::pair<std::string, std::string>> source_roots_;
  bool is_second_turn_ = false;

  // Each is looked up on first need.
  std::optional<std::optional<Both<std::string>>> prefix_;
  std::map<bool (*)(std::string_view), bool> kinds_called_;
  std::optional<bool> has_device_code_;
  std::optional<bool> is_rust_;
  std::optional<Both<std::set<std::string_view>>> sources_;
  std::optional<Both<std::set<int64_t>>> days_;
};

}  // namespace

std::vector<std::vector<Proof>> prove_strings(const Scope& scope, const ProgramPair& programs,
                                              std::span<const DataChange> changes) {
  if (!programs.is_exact()) return std::vector<std::vector<Proof>>(changes.size());
  return StringProver(scope, programs).run(changes);
}

}  // namespace binsmith::diff
