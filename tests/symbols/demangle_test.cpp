#include "symbols/demangle.h"

#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using symbols::demangle;
using Demangle = Workspace;

TEST_F(Demangle, AgreesWithCxxfiltOnTheStandardLibrary) {
  // The archive has what the shared library hides: clones, lambdas and local classes.
  const std::string mangled =
      sh("nm --quiet -j $(g++ -print-file-name=libstdc++.a) | grep ^_Z | sort -u | tee symbols");
  const std::string expected = sh("c++filt -p <symbols");
  const auto symbols = split(mangled, "\n");
  const auto names = split(expected, "\n");
  ASSERT_GT(symbols.size(), 5000U);
  ASSERT_EQ(symbols.size(), names.size());
  for (size_t i = 0; i < symbols.size(); ++i) ASSERT_EQ(demangle(symbols[i]), names[i]) << symbols[i];
}

TEST_F(Demangle, DropsWhatGoesWithTheParameters) {
  EXPECT_EQ(demangle("_ZNKR5Shape4areaEv"), "Shape::area");
  EXPECT_EQ(demangle("_Z5twiceIiET_S0_"), "twice<int>");
  EXPECT_EQ(demangle("_ZZ4mainENKUliE_clEi"), "main::{lambda(int)#1}::operator()");
  EXPECT_EQ(demangle("_Z5scalei.constprop.0"), "scale");
}

TEST_F(Demangle, ReadsRustWithoutHashes) {
  EXPECT_EQ(demangle("_RNvCs1234_7mycrate3foo"), "mycrate::foo");
  EXPECT_EQ(demangle("_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.42"), "core::ptr::drop_in_place");
  EXPECT_EQ(demangle("_ZN36_$LT$T$u20$as$u20$core..any..Any$GT$7type_id17h0123456789abcdefE"),
            "<T as core::any::Any>::type_id");
  EXPECT_EQ(demangle("_ZN5shape17hello_from_a_nameEv"), "shape::hello_from_a_name");
}

TEST_F(Demangle, LeavesOtherNamesAlone) {
  for (const char* name : {"", "i", "main", "scale.part.0", "_Z", "_R", "_ZN3foo", "_Z99short", "_ZGTt", "_Reset"})
    EXPECT_EQ(demangle(name), name);
}

TEST_F(Demangle, RefusesNamesThatWouldExhaustIt) {
  const std::string deep = "_Z1fI" + std::string(1'000'000, 'P') + "iE";
  EXPECT_EQ(demangle(deep), deep);

  // Each argument is a pair of the one before, so the last has 2^35 parts.
  std::string doubling = "_Z1fI1pIiiE";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    doubling += std::string("S0_IS") + previous + "_S" + previous + "_E";
  EXPECT_EQ(demangle(doubling + "E"), doubling + "E");
  EXPECT_EQ(demangle("_Z1fI1pIiiES0_IS1_S1_EE"), "f<p<int, int>, p<p<int, int>, p<int, int> > >");
}

}  // namespace
}  // namespace binsmith::test
