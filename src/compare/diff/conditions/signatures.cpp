#include "diff/conditions/signatures.h"

#include <re2/re2.h>

#include "archive/formats.h"
#include "base/text.h"
#include "outline/outline.h"

namespace binsmith::diff {
namespace {

constexpr std::string_view signature_fix = "compare the two before they are signed";

bool carries_signature(Bytes content) {
  return contains(content.substr(0, KiB), "-----BEGIN PGP SIGNED MESSAGE-----") ||
         content.ends_with("~Module signature appended~\n");
}

// The first of the changed members that a member of this name signs. Null if there is none.
const std::string* signed_by(const std::string& path, const std::set<std::string>& changed) {
  // A jar's signature file, an office document's, and what debsigs and dpkg-sig add to a .deb.
  static const RE2 of_all(R"((?i)META-INF/[^/]+\.SF|META-INF/\w*signatures\.xml|_xmlsignatures/.+|_gpg\w+)",
                          RE2::Latin1);
  static const RE2 detached(
      R"((?i)(.+)\.(?:asc|sig|sign|signature|gpg|pgp|minisig|p7s|jws|rsa|dsa|ec|sigstore|sigstore\.json))",
      RE2::Latin1);
  if (RE2::FullMatch(path, of_all)) return &*changed.begin();
  std::string stem;
  if (!RE2::FullMatch(path, detached, &stem)) return nullptr;
  if (const auto same = changed.find(stem); same != changed.end()) return &*same;
  // demo.tar.sign is for demo.tar.xz, and KEY.RSA for KEY.SF.
  const auto longer = changed.lower_bound(stem + '.');
  return longer != changed.end() && longer->starts_with(stem + '.') ? &*longer : nullptr;
}

// An Apple bundle's seal lists its files, with the cdhash of each program. The main program is not listed: its own
// signature has the hashes of the seal and of Info.plist. So only that program may change alone.
const std::string* sealed_by(const archive::Container& container, const archive::Member& member, std::string_view path,
                             const std::set<std::string>& changed) {
  constexpr std::string_view seal = "_CodeSignature/CodeResources";
  if (!path.ends_with(seal)) return nullptr;
  const std::string bundle(path.substr(0, path.size() - seal.size()));
  const Blob list = container.content(member);
  const auto is_main_program = [&](std::string_view name) {
    return folder_of(name) == "MacOS/" && list.bytes().starts_with("<?xml") && printable(name) == name &&
           std::ranges::none_of(name, [](char c) { return (c & 0x80) != 0 || contains("&<>\"'", {&c, 1}); }) &&
           !contains(list.bytes(), name);
  };
  for (auto file = changed.lower_bound(bundle); file != changed.end() && file->starts_with(bundle); ++file) {
    if (!is_main_program(std::string_view(*file).substr(bundle.size()))) return &*file;
  }
  return nullptr;
}

// Electron stops if an asar's header does not have the hash that the application records: in Info.plist, or on Windows
// in a resource of the program. The header has the hashes of the files, so it changes with any of them.
const std::string* pinned_by(const archive::Container& container, const archive::Member& member, std::string_view path,
                             const std::set<std::string>& changed) {
  constexpr Bytes resource_name("E\0L\0E\0C\0T\0R\0O\0N\0A\0S\0A\0R\0", 24);
  const bool is_plist = base_name(path) == "Info.plist";
  if (!is_plist && !path.ends_with(".exe")) return nullptr;
  const std::string folder(folder_of(path));
  for (auto file = changed.lower_bound(folder); file != changed.end() && file->starts_with(folder); ++file) {
    if (!file->ends_with(".asar")) continue;
    return contains(container.content(member).bytes(), is_plist ? "AsarIntegrity" : resource_name) ? &*file : nullptr;
  }
  return nullptr;
}

// Linux's integrity measurement, in any of tar's spellings.
bool is_signature(const archive::Field& field) {
  return field.name.ends_with("security.ima") || field.name.ends_with("security.evm");
}

}  // namespace

void check_own_signature(const Scope& scope, Both<Bytes> contents, Difference& out) {
  if ((carries_signature(contents.a) || carries_signature(contents.b)) && !contents.same() &&
      !out.has_substantive_reason(scope.options().ignored))
    out.add(Cause::manifest_mismatch, "it is signed, and the signature cannot be proved to hold on both sides",
            signature_fix);
}

void check_own_signature(const Scope& scope, Both<Item*> items, Difference& out) {
  if (out.has_substantive_reason(scope.options().ignored)) return;
  const auto content = [](Item* item) {
    return archive::compression_of(item->bytes()) == archive::uncompressed ? item->bytes() : item->unpacked().bytes();
  };
  if (!items.map(&Item::bytes).same()) check_own_signature(scope, items.map(content), out);
}

void check_signed_members(const Scope& scope, const archive::Container& container_a,
                          const std::vector<MemberPair>& pairs, Difference& out) {
  if (out.has_substantive_reason(scope.options().ignored)) return;
  const auto report = [&](std::string_view path, std::string_view signature) {
    out.add(Cause::manifest_mismatch, fmt::format("{} changed under its signature in {}", path, signature),
            signature_fix);
  };
  std::set<std::string> changed;
  for (const MemberPair& pair : pairs) {
    if (!pair.has_other_content) continue;
    const std::string& path = *changed.insert(archive::plain_path(pair.members.a->name)).first;
    if (std::ranges::any_of(container_a.fields_of(*pair.members.a), is_signature)) report(path, "its attributes");
  }
  if (changed.empty()) return;
  for (const MemberPair& pair : pairs) {
    if (!pair.is_ordinary || pair.members.a->type == archive::MemberType::directory) continue;
    const std::string path = archive::plain_path(pair.members.a->name);
    if (const std::string* member = signed_by(path, changed)) report(*member, path);
    if (const std::string* member = sealed_by(container_a, *pair.members.a, path, changed)) report(*member, path);
    if (const std::string* member = pinned_by(container_a, *pair.members.a, path, changed))
      out.add(Cause::manifest_mismatch, fmt::format("{} changed under the hash of its header in {}", *member, path));
  }
}

std::vector<std::string> code_directory_hashes(const Blob& file, Budget& budget) {
  std::vector<std::string> hashes;
  const auto add_those_of = [&](Bytes program) {
    constexpr size_t usual_digits = 40;
    if (!outline::mach_o.recognises(program)) return;
    for (const outline::Entry& entry : outline::mach_o.read(program).entries) {
      if (entry.kind == outline::Entry::Kind::checksum && entry.name == "cdhash")
        hashes.insert(hashes.end(), {entry.value, entry.value.substr(0, usual_digits)});
    }
  };
  add_those_of(file.bytes());
  if (const auto universal = archive::open_universal(file, budget, {})) {
    for (const archive::Member& part : universal->members()) add_those_of(part.stored);
  }
  return hashes;
}

}  // namespace binsmith::diff
