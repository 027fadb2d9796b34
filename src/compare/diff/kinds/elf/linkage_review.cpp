#include "diff/kinds/elf/linkage_review.h"

#include <re2/re2.h>

#include <map>
#include <unordered_set>

#include "diff/kinds/elf/hardening.h"
#include "diff/kinds/elf/library_calls.h"
#include "elf/tables.h"
#include "elf/versions.h"
#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

constexpr size_t most_listed = 6;

struct Linkage {
  explicit Linkage(const elf::File& file)
      : symbols(elf::read_symbols(file, file.header().type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM)),
        versions(elf::read_symbol_versions(file, symbols.size())) {
    if (const elf::Section* dynamic = file.find(SHT_DYNAMIC)) {
      for (const elf::DynamicEntry& entry : elf::read_dynamic(file, *dynamic)) {
        if (entry.tag == DT_NEEDED) libraries.push_back(entry.text);
        if (entry.tag == DT_SONAME) soname = entry.text;
      }
    }
    for (const elf::Version& version : elf::read_needed_versions(file)) {
      const elf::Release release = elf::release_of(version.name);
      const auto [known, is_new] = newest.try_emplace(release.family, release, version.name);
      if (release.rank > known->second.first.rank) known->second = {release, version.name};
    }
  }

  std::vector<elf::Symbol> symbols;
  std::vector<std::string_view> versions;  // For each symbol.
  std::vector<std::string_view> libraries;
  std::string_view soname;
  std::map<std::string_view, std::pair<elf::Release, std::string_view>> newest;  // That it needs, by family.
};

std::string list_of(std::span<const std::string_view> symbols, size_t most = most_listed) {
  std::vector<std::string> names(symbols.size());
  for (size_t at = 0; at < std::min(most, names.size()); ++at)
    names[at] = elide_end(symbols::demangle(symbols[at]), 60);
  return some_of(names, most);
}

std::string_view name_if_defined(const elf::Symbol& symbol) { return symbol.is_defined() ? symbol.name : ""; }

// Weak C++ symbols are mostly copies of inline functions, of which each user has its own.
void review_exports(const Both<Linkage>& linkage, Difference& out) {
  if (linkage.a.soname != linkage.b.soname && !linkage.a.soname.empty())
    out.alerts.push_back({Alert::Topic::interface, true,
                          fmt::format("its soname is {}, and was {}",
                                      linkage.b.soname.empty() ? "gone" : linkage.b.soname, linkage.a.soname)});
  if (std::ranges::equal(linkage.a.symbols, linkage.b.symbols, {}, name_if_defined, name_if_defined) &&
      linkage.a.versions == linkage.b.versions)
    return;
  std::vector<std::pair<std::string_view, std::string_view>> offered;
  for (size_t at = 0; at < linkage.b.symbols.size(); ++at) {
    if (linkage.b.symbols[at].is_defined()) offered.emplace_back(linkage.b.symbols[at].name, linkage.b.versions[at]);
  }
  std::ranges::sort(offered);
  std::vector<std::string_view> gone;
  std::map<std::string_view, std::vector<std::string_view>> gone_by_version;
  for (size_t at = 0; at < linkage.a.symbols.size(); ++at) {
    const elf::Symbol& symbol = linkage.a.symbols[at];
    const std::string_view version = linkage.a.versions[at];
    if (!symbol.is_defined() || (symbol.binding != STB_GLOBAL && symbol.name.starts_with("_Z")) || symbol.is_local() ||
        symbol.type == STT_NOTYPE || symbol.name == version)
      continue;
    const auto twins = std::ranges::equal_range(offered, symbol.name, {}, [](const auto& pair) { return pair.first; });
    if (twins.empty()) {
      gone.push_back(symbol.name);
    } else if (!version.empty() && !std::ranges::binary_search(twins, std::pair(symbol.name, version))) {
      gone_by_version[version].push_back(symbol.name);
    }
  }
  std::ranges::sort(gone);
  const bool is_only_renamed =
      out.any([](const Finding& finding) { return finding.cause == Cause::symbol_removed && finding.is_vague; });
  if (!gone.empty() && !is_only_renamed)
    out.alerts.push_back({Alert::Topic::interface, true, "no longer exports " + list_of(gone)});
  for (auto& [version, names] : gone_by_version) {
    std::ranges::sort(names);
    out.alerts.push_back(
        {Alert::Topic::interface, true, fmt::format("no longer has version {} of {}", version, list_of(names))});
  }
}

// Those that run programs or code, reach the network, change rights or destroy files, and those without bounds.
bool is_sensitive(std::string_view symbol) {
  static const RE2 sensitive(
      R"(system|popen|v?fork|clone3?|daemon|f?exec[lv]p?e?|execveat|posix_spawnp?|wordexp|dlm?open|mprotect|memfd_create|syscall)"
      R"(|ptrace|process_vm_writev|socket|connect|bind|listen|accept4?|send(?:to|m?msg)?|getaddrinfo|gethostbyname2?)"
      R"(|set(?:e|re|res|fs)?[ug]id|(?:set|init)groups|capset|chroot|pivot_root|u?mount2?|setns|unshare|[fl]?ch(?:mod|own)(?:at)?)"
      R"(|unlink(?:at)?|remove|rmdir|gets|strcpy|strcat|v?sprintf|mktemp|tmpnam|tempnam)",
      RE2::Latin1);
  return RE2::FullMatch(plain_name(symbol), sensitive);
}

// The functions that call an import, by way of its stub or its slot.
std::vector<std::string> callers_of(const ProgramPair& programs, std::string_view symbol) {
  const Graph& graph = programs.graph(Side::b);
  std::vector<bool> is_it(graph.nodes().size());
  for (NodeId id = 0; id < is_it.size(); ++id)
    is_it[id] = graph[id].kind >= Node::Kind::stub && graph[id].name == symbol;
  std::vector<std::string> names;
  for (NodeId id = 0; id < is_it.size(); ++id) {
    if (graph[id].kind <= Node::Kind::cold_part &&
        std::ranges::any_of(graph[id].edges, [&](const Edge& edge) { return is_it[edge.target]; }))
      names.push_back(names.empty() ? elide_end(programs.label(Side::b, id), 60) : "");
  }
  return names;
}

void review_imports(const Both<Linkage>& linkage, const ProgramPair* programs, Difference& out) {
  std::unordered_set<std::string_view> known;
  for (const elf::Symbol& symbol : linkage.a.symbols) {
    // So that a call that only lost or gained its check, or was renamed for large files, is not new.
    if (!symbol.is_defined()) known.insert(plain_name(symbol.name));
  }
  std::vector<std::string_view> sensitive;
  std::vector<std::string_view> others;
  for (const elf::Symbol& symbol : linkage.b.symbols) {
    if (symbol.is_defined() || symbol.name.empty() || symbol.name.starts_with("__stack_chk_") ||
        known.contains(plain_name(symbol.name)))
      continue;
    // Start-up code has weak references to what may not be there.
    if (is_sensitive(symbol.name) && !is_fortified(symbol.name)) {
      sensitive.push_back(symbol.name);
    } else if (symbol.binding != STB_WEAK) {
      others.push_back(symbol.name);
    }
  }
  std::ranges::sort(sensitive);
  // The run-time's own come last.
  std::ranges::sort(others, {}, [](std::string_view name) { return std::pair(name.starts_with('_'), name); });
  std::vector<std::string> calls(sensitive.size());
  for (size_t at = 0; at < std::min(most_listed, sensitive.size()); ++at) {
    const auto callers = programs != nullptr ? callers_of(*programs, sensitive[at]) : std::vector<std::string>();
    calls[at] = std::string(sensitive[at]) + (callers.empty() ? "" : fmt::format(" (from {})", some_of(callers, 1)));
  }
  if (!calls.empty()) out.alerts.push_back({Alert::Topic::imports, true, "now calls " + some_of(calls, most_listed)});
  if (!others.empty()) out.alerts.push_back({Alert::Topic::imports, false, "now uses " + list_of(others)});
}

void review_needs(const Both<Linkage>& linkage, Difference& out) {
  std::vector<std::string_view> libraries;
  std::ranges::copy_if(linkage.b.libraries, std::back_inserter(libraries),
                       [&](std::string_view name) { return std::ranges::count(linkage.a.libraries, name) == 0; });
  if (!libraries.empty()) out.alerts.push_back({Alert::Topic::needs, true, "now loads " + list_of(libraries)});
  for (const auto& [family, needed] : linkage.b.newest) {
    const auto& [release, version] = needed;
    const auto before = linkage.a.newest.find(family);
    // The versions of a new library are no news.
    if (before == linkage.a.newest.end() ? !libraries.empty() : release.rank <= before->second.first.rank) continue;
    std::vector<std::string_view> reasons;
    for (size_t at = 0; at < linkage.b.symbols.size(); ++at) {
      if (linkage.b.versions[at] == version) reasons.push_back(linkage.b.symbols[at].name);
    }
    std::string text = fmt::format("{} {}", family, release.number);
    if (before != linkage.a.newest.end()) text += fmt::format(" in place of {}", before->second.first.number);
    out.alerts.push_back(
        {Alert::Topic::needs, true,
         fmt::format("{}, for {}", trim(text), reasons.empty() ? std::string(version) : list_of(reasons, 3))});
  }
}

}  // namespace

bool is_library(const elf::File& file) {
  const elf::Section* dynamic = file.find(SHT_DYNAMIC);
  if (file.header().type != ET_DYN || dynamic == nullptr) return false;
  return file.find(".interp") == nullptr ||
         std::ranges::count(elf::read_dynamic(file, *dynamic), uint64_t{DT_SONAME}, &elf::DynamicEntry::tag) > 0;
}

void review_linkage(Both<const elf::File*> files, const ProgramPair* programs, Difference& out) {
  const Both<Linkage> linkage = for_both([&](Side side) { return Linkage(*files[side]); });
  if (is_library(*files.a)) review_exports(linkage, out);
  review_imports(linkage, programs, out);
  review_needs(linkage, out);
}

}  // namespace binsmith::diff
