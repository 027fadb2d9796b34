#include "reach/loading/libraries.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

namespace fs = std::filesystem;

class Libraries : public Workspace {
 protected:
  // In the script, `library PATH FLAG...` and `program FLAG...` link files that need all that the flags name.
  void build(const std::string& script) const {
    sh(R"sh(cc=gcc
      library() { mkdir -p "$(dirname "$1")"; $cc -shared -xc /dev/null -xnone -Wl,--no-as-needed -o "$@"; }
      program() { echo 'int main() {}' | $cc -xc - -xnone -Wl,--no-as-needed -o app "$@" 2>/dev/null; }
      rpath=-Wl,--disable-new-dtags,-rpath runpath=-Wl,--enable-new-dtags,-rpath
      )sh" +
       script);
  }

  // A line for each: its real path, or its name and a question mark.
  std::string found(const std::string& program = "app", const std::string& sysroot = "") const {
    std::string lines;
    for (const reach::Library& library : reach::find_libraries(here_ / program, sysroot)) {
      if (library.name.starts_with("ld-linux")) continue;
      lines += fmt::format("{}\n", library.path.empty() ? library.name + '?' : fs::canonical(library.path).native());
    }
    return lines;
  }

  void expect_as_ldd(std::string_view mention) const {
    EXPECT_EQ(found(), sh(R"sh(ldd ./app | grep -v -e vdso -e ld-linux | while read -r name arrow path _; do
      if [ "$arrow" != '=>' ]; then realpath "$name"; elif [ "$path" = not ]; then echo "$name?"; else realpath "$path"; fi
    done)sh"));
    EXPECT_THAT(found(), HasSubstr(mention));
  }

  const fs::path here_{trim(sh("pwd -P"))};
};

TEST_F(Libraries, ComeBreadthFirstAndOnce) {
  build(R"sh(library l/libdeep.so -lm
    library l/liba.so -Ll -ldeep $runpath,'$ORIGIN'
    library l/libb.so -Ll -la
    program -Ll -la -lb $runpath,'${ORIGIN}/l')sh");
  expect_as_ldd("libdeep.so\n");
  const std::vector<reach::Library> libraries = reach::find_libraries(here_ / "app", "");
  EXPECT_FALSE(libraries.at(0).is_in_system_folder);
  EXPECT_TRUE(libraries.at(2).is_in_system_folder);
  EXPECT_EQ(libraries.at(3).needed_by, libraries.at(0).path);
}

TEST_F(Libraries, RpathIsInheritedAndRunpathIsNot) {
  build("library l/libdeep.so; library l/liba.so -Ll -ldeep; program -Ll -la $rpath,$PWD/l");
  expect_as_ldd("l/libdeep.so\n");
  build("program -Ll -la $runpath,$PWD/l");
  expect_as_ldd("libdeep.so?");
  build("program -Ll -la $rpath,$PWD/l; library l/liba.so -Ll -ldeep $runpath,/nowhere");
  expect_as_ldd("libdeep.so?");
}

TEST_F(Libraries, TheVariableComesBetweenRpathAndRunpath) {
  build("library own/liba.so; library variable/liba.so; program -Lown -la $rpath,$PWD/own");
  setenv("LD_LIBRARY_PATH", fmt::format("/nowhere;{}/variable", here_.native()).c_str(), 1);
  expect_as_ldd("own/liba.so");
  build("program -Lown -la $runpath,$PWD/own");
  expect_as_ldd("variable/liba.so");
  unsetenv("LD_LIBRARY_PATH");
}

TEST_F(Libraries, PathsSonamesAndLinksNameOneFile) {
  build(R"sh(library l/liba.so; ln -s liba.so l/libalias.so; library stub/libalias.so; library stub/libsoname.so
    program $PWD/l/liba.so -Lstub -lalias -lsoname $runpath,$PWD/l
    library l/liba.so -Wl,-soname,libsoname.so)sh");
  expect_as_ldd("l/liba.so");
  EXPECT_THAT(found(), Not(HasSubstr("?")));
}

TEST_F(Libraries, OriginIsWhereTheProgramReallyIs) {
  build(
      R"sh(library lib/$(gcc -print-multiarch)/liba.so; program -Llib/$(gcc -print-multiarch) -la $runpath,'$ORIGIN/$LIB'
    mkdir elsewhere; ln -s ../app elsewhere/link)sh");
  expect_as_ldd("-linux-gnu/liba.so");
  EXPECT_EQ(found("elsewhere/link"), found());
}

TEST_F(Libraries, AnotherMachinesFileIsPassedOver) {
  build(R"sh(library right/liba.so; program -Lright -la $runpath,$PWD/wrong:$PWD/right
    cc=aarch64-linux-gnu-gcc; library wrong/liba.so)sh");
  expect_as_ldd("right/liba.so");
}

TEST_F(Libraries, ASysrootHasItsOwnConfiguration) {
  build(R"sh(cc=aarch64-linux-gnu-gcc; library root/opt/l/liba.so; program -Lroot/opt/l -la
    mkdir -p root/etc/more; echo 'include /etc/more/*.conf' >root/etc/ld.so.conf
    printf '# A comment.\n/opt/l # Another.\ninclude ../ld.so.conf\n' >root/etc/more/a.conf)sh");
  EXPECT_EQ(found("app", here_ / "root"), fmt::format("{}/root/opt/l/liba.so\nlibc.so.6?\n", here_.native()));
  EXPECT_EQ(found(), "liba.so?\n/usr/aarch64-linux-gnu/lib/libc.so.6\n");
}

TEST_F(Libraries, OnlyADamagedProgramIsAnError) {
  build(R"sh(library l/liba.so; library l/libb.so; program -Ll -la -lb $runpath,$PWD/l
    truncate -s 100 l/liba.so; rm l/libb.so; mkfifo l/libb.so)sh");
  EXPECT_THAT(found(), HasSubstr("l/liba.so\nlibb.so?\n"));
  EXPECT_THAT([&] { found("l/liba.so"); }, testing::ThrowsMessage<Error>(HasSubstr("l/liba.so")));
}

}  // namespace
}  // namespace binsmith::test
