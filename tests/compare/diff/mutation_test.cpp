// Random damage to real files: nothing crashes, and no change to what runs passes as incidental.
#include <random>

#include "base/text.h"
#include "support/in_process.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Mutation = Workspace;

std::string flipped(std::string bytes, size_t at, std::mt19937& random) {
  bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
  return bytes;
}

TEST_F(Mutation, AFlippedBitInALoadedByteIsNeverEquivalent) {
  sh("echo 'int puts(const char*); int n = 3; int f(int x) { return puts(\"text\") * x + n; }' >l.c\n"
     "gcc -O2 -fPIC -shared -Wl,--build-id=none -Wl,-z,noseparate-code l.c -g -o a; strip a -o b");
  const std::string a = read("a");
  const std::string b = read("b");
  ASSERT_TRUE(root_causes(a, b).is_equivalent);

  const std::string segments = sh("readelf -lW b | awk '$1 == \"LOAD\" { print substr($2, 3), substr($5, 3) }'");
  std::mt19937 random(1);
  size_t tried = 0;
  for (const std::string_view segment : split(segments, "\n")) {
    const uint64_t start = parse_number(cut(segment, ' ').first, 16).value();
    for (uint64_t at = start; at < start + parse_number(cut(segment, ' ').second, 16).value(); ++at) {
      const bool locates_sections = at >= 0x28 && at < 0x40;  // These only say where the section table is.
      EXPECT_TRUE(locates_sections || !root_causes(a, flipped(b, at, random)).is_equivalent) << "offset " << at;
      ++tried;
    }
  }
  EXPECT_GT(tried, 1000U);
}

TEST_F(Mutation, EveryReaderSurvivesDamageAndReportsIt) {
  sh("plain_files; echo 'int f(void) { return 1; }' >f.c; gcc -c f.c -o object; gcc -shared f.c -o library; ar rcD "
     "archive object\n"
     "echo 'def f(x): return [x in {1, 2}, 1.5, 10**30, b\"y\"]' >m.py; python -m compileall -qb m.py\n"
     "printf '%s\\n' %files /opt/demo | rpmball -D '_binary_payload w0.ufdio' >package.rpm; zipball -fz >zip64; bsdtar "
     "--format 7zip -cf 7z f.c\n"
     "rm root/numbers.txt; wheel_records; conda_records; tarball . >records; tarball docs >layer; oci_image layer; "
     "tarball . >image");
  std::mt19937 random(1);
  for (const char* name : {"object", "library", "archive", "m.pyc", "package.rpm", "zip64", "7z", "records", "image"}) {
    const std::string original = read(name);
    for (int round = 0; round < 400; ++round) {
      const size_t at = std::min(original.find_first_not_of('\0', random() % original.size()), original.size() - 1);
      const std::string damaged = round % 8 == 0 ? original.substr(0, at) : flipped(original, at, random);
      EXPECT_FALSE(root_causes(original, damaged).empty()) << name << " at " << at;
    }
  }
}

}  // namespace
}  // namespace binsmith::test
