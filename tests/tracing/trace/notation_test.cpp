#include "trace/log/notation.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.h"

namespace binsmith::trace {
namespace {

using testing::ElementsAre;

TEST(Notation, CommasInsideAValueDoNotEndIt) {
  const std::string_view list = R"(3</a,b\76>, "x\", y\\", [1, {a=2, b=3}], 0 /* a, (b */, 1<<CAP_CHOWN, flags=A|B)";
  EXPECT_EQ(argument(list, 0), R"(3</a,b\76>)");
  EXPECT_EQ(argument(list, 1), R"("x\", y\\")");
  EXPECT_EQ(argument(list, 2), "[1, {a=2, b=3}]");
  EXPECT_EQ(argument(list, 3), "0 /* a, (b */");
  EXPECT_EQ(argument(list, 4), "1<<CAP_CHOWN");
  EXPECT_EQ(argument(list, 5), "A|B");
  EXPECT_EQ(argument(list, 6), "");
}

TEST(Notation, AFieldIsAWholeNameOutsideStrings) {
  EXPECT_EQ(field(R"("pid=1", {si_pid=2, inner={pid=f(3, 4)}})", "pid"), "f(3, 4)");
  EXPECT_EQ(field("{a=1}", "b"), "");
  EXPECT_EQ(field(R"("a=)", "a"), "");
}

TEST(Notation, ElementsEndWithTheirBracket) {
  EXPECT_THAT(elements(R"(["a", "b]"..., ...], 4)"), ElementsAre(R"("a")", R"("b]"...)", "..."));
  EXPECT_THAT(elements("[], 4"), ElementsAre());
  EXPECT_THAT(elements("[3, "), ElementsAre("3"));
  EXPECT_THAT(elements("NULL"), ElementsAre());
}

TEST(Notation, NumbersAndFlags) {
  EXPECT_EQ(number_in("0644"), 0644);
  EXPECT_EQ(number_in("0x1f /* X */"), 31);
  EXPECT_EQ(number_in("-1"), -1);
  EXPECT_EQ(number_in("3</x>"), 3);
  EXPECT_EQ(number_in("NULL"), std::nullopt);
  EXPECT_TRUE(has_word("O_RDONLY|O_CLOEXEC", "O_CLOEXEC"));
  EXPECT_FALSE(has_word("CLONE_PARENT_SETTID", "CLONE_PARENT"));
}

TEST(Notation, Targets) {
  EXPECT_EQ(target_in("1</dev/null<char 1:3>>"), "/dev/null");
  EXPECT_EQ(target_in(R"(1<\x2f\x61<char 1:3>>)"), "/a");
  EXPECT_EQ(target_in("7<TCP:[1.2.3.4:5->6.7.8.9:10]>, 3"), "TCP:[1.2.3.4:5->6.7.8.9:10]");
  EXPECT_EQ(target_in("3</a->"), "/a-");
  EXPECT_EQ(target_in("12<make->, 3>"), "make-");
  EXPECT_EQ(target_in("1<<3"), std::nullopt);
}

TEST(Notation, StringsSayWhetherTheyAreCut) {
  EXPECT_EQ(string_in(R"("M\303\244rz\t\0")")->bytes, std::string("März\t\0", 7));
  EXPECT_FALSE(string_in(R"("a")")->is_cut);
  EXPECT_TRUE(string_in(R"("a"...)")->is_cut);
  EXPECT_TRUE(string_in(R"("a\)")->is_cut);
}

TEST(Notation, AnyBytesReadBack) {
  EXPECT_TRUE(rc::check([](const std::string& bytes, bool is_hex) {
    std::string list = "1, \"";
    for (const char c : bytes) {
      const auto code = static_cast<uint8_t>(c);
      if (c == '"' || c == '\\') list += '\\';
      if (code >= ' ' && code <= '~') {
        list += c;
      } else {
        list += is_hex ? fmt::format("\\x{:02x}", code) : fmt::format("\\{:03o}", code);
      }
    }
    list += "\", 2";
    RC_ASSERT(string_in(argument(list, 1))->bytes == bytes);
    RC_ASSERT(std::string(argument(list, 2)) == "2");
  }));
}

}  // namespace
}  // namespace binsmith::trace
