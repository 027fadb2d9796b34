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

// A Rust name's reference to the type at this place in it.
std::string back_reference(size_t place) {
  constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const size_t number = place - std::string_view("_R").size() - 1;
  return {'B', digits[number / 62], digits[number % 62], '_'};
}

TEST_F(Demangle, RefusesRustNamesThatWouldExhaustIt) {
  // Each argument is a pair of the one before.
  const auto doubling = [](int times) {
    std::string name = "_RIC1fh";
    for (size_t previous = name.size() - 1; times > 0; --times) {
      const std::string half = back_reference(std::exchange(previous, name.size()));
      name += "T" + half + half + "E";
    }
    return name + "E";
  };
  EXPECT_EQ(demangle(doubling(2)), "f::<u8, (u8, u8), ((u8, u8), (u8, u8))>");
  EXPECT_EQ(demangle(doubling(60)), doubling(60));

  const std::string holds_itself = "_RIC1fT" + back_reference(6) + "EE";
  EXPECT_EQ(demangle(holds_itself), holds_itself);
}

TEST_F(Demangle, ReadsEachKindOfRustType) {
  EXPECT_EQ(demangle("_RIC1fAhj4_SeRL_hQhPhOhKb1_Kan1_KpL_E"),
            "f::<[u8; 4], [str], &u8, &mut u8, *const u8, *mut u8, true, -1, _, '_>");
  EXPECT_EQ(demangle("_RIC1fFG_UKCRL0_hEuDC1Tp4ItemhEL_E"),
            "f::<for<'a> unsafe extern \"C\" fn(&'a u8), dyn T<Item = u8>>");
  EXPECT_EQ(demangle("_RNCNvXs_C1mhC1T1f0C5other"), "<u8 as T>::f::{closure#0}");
}

}  // namespace
}  // namespace binsmith::test
