// Any change to a generated archive is reported, and none that matters passes as incidental.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "support/archive_model.h"
#include "support/in_process.h"

namespace binsmith::test {
namespace {

class AnyChange : public testing::TestWithParam<std::string> {};

size_t any_below(size_t end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, end)); }

std::string any_filter() { return *rc::gen::element<std::string>("", "", "", "gzip", "zstd", "xz", "bzip2", "lz4"); }

Model any_model(const std::string& format) {
  Model model(2 + any_below(4));
  const auto packer = static_cast<int64_t>(1000 + any_below(1000));
  const size_t longest_name = format.starts_with("ar") ? 12 : format == "ustar" ? 90 : 200;
  for (size_t at = 0; at < model.size(); ++at) {
    model[at] = {static_cast<char>('k' + at) + std::string(any_below(longest_name), 'n'),
                 std::string(1, '\0') + std::to_string(at) + *rc::gen::arbitrary<std::string>(),
                 *rc::gen::element(0644U, 0755U, 0600U), static_cast<int64_t>(1'000'000'000 + 2 * any_below(100'000)),
                 packer};
  }
  return model;
}

// Makes one change, and returns the cause that it must be reported as.
std::string change(Model& model) {
  const size_t at = any_below(model.size());
  ModelMember& member = model[at];
  switch (any_below(8)) {
    case 0: member.content += 'x'; return "data";
    case 1: member.mode ^= 1U << any_below(12); return "file-mode";
    case 2: member.mtime += 2; return "archive-mtime";
    case 3:
      for (ModelMember& each : model) each.uid += 1;
      return "archive-owner";
    case 4: member.name += 'z'; return "member-renamed";
    case 5: std::swap(member, model[(at + 1) % model.size()]); return "member-order";
    case 6: model.insert(model.begin() + static_cast<ptrdiff_t>(at), {"new", "fresh"}); return "member-added";
    default: model.erase(model.begin() + static_cast<ptrdiff_t>(at)); return "member-removed";
  }
}

std::string mutated(std::string bytes) {
  // Most of a tarball is padding, so half of the changes aim at other bytes.
  size_t at = any_below(bytes.size());
  if (any_below(2) == 0) at = std::min(bytes.find_first_not_of('\0', at), bytes.size() - 1);
  switch (any_below(8)) {
    case 0: return bytes.insert(at, 1, static_cast<char>(any_below(256)));
    case 1: return bytes.erase(at, 1);
    case 2: return bytes.substr(0, at);
    case 3: return bytes + static_cast<char>(any_below(256));
    default: bytes[at] = static_cast<char>(bytes[at] ^ (1 << any_below(8))); return bytes;
  }
}

TEST_P(AnyChange, ToAMemberIsReportedWithItsCauseAlone) {
  EXPECT_TRUE(rc::check([&] {
    const std::string filter = any_filter();
    const Model before = any_model(GetParam());
    Model after = before;
    const std::set<std::string> expected = {change(after)};
    const std::set<std::string> found = root_causes(pack(before, GetParam(), filter), pack(after, GetParam(), filter));
    RC_ASSERT(found == expected);
  }));
}

TEST_P(AnyChange, ToItsBytesIsReportedAndIsEquivalentOnlyIfItUnpacksAlike) {
  EXPECT_TRUE(rc::check([&] {
    const std::string filter = any_filter();
    Model model = any_model(GetParam());
    const std::string original = pack(model, GetParam(), filter);
    // An incidental difference beside it must not cover for the change.
    if (any_below(2) == 0) model.back().mtime += 2;
    const std::string packed = pack(model, GetParam(), filter);
    for (int round = 0; round < 8; ++round) {
      const std::string changed = mutated(packed);
      if (changed == original) continue;
      const RootCauses causes = root_causes(original, changed);
      RC_LOG() << "changed at offset " << common_prefix(packed, changed) << '\n';
      RC_ASSERT(!causes.empty());
      const std::optional<Model> unpacked = causes.is_equivalent ? unpack(changed) : std::nullopt;
      if (unpacked) RC_ASSERT(std::ranges::equal(*unpacked, unpack(original).value(), &ModelMember::unpacks_like));
    }
  }));
}

INSTANTIATE_TEST_SUITE_P(Formats, AnyChange,
                         testing::Values("ustar", "gnutar", "pax", "zip", "newc", "odc", "arbsd", "argnu"),
                         [](const auto& format) { return format.param; });

}  // namespace
}  // namespace binsmith::test
