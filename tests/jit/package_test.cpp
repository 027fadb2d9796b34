// The header and the installed library, as another project uses them.
#include "jit/tracing_jit.h"

namespace binsmith::test {
namespace {

constexpr const char* strictly = R"(-pedantic -Wall -Wextra -Wconversion -Werror -I"$project/include")";

class JitPackage : public TracingJit {
 protected:
  void SetUp() override { sh(R"(cp "$project/tests/jit/programs/every_hook.c" .)"); }

  // To one place, and then moves it to another.
  void install() const {
    sh(fmt::format("cmake --install '{}' --prefix \"$PWD/first\"; mv first prefix", build_folder()));
  }
};

TEST_F(JitPackage, TheHeaderIsStrictCAndCpp) {
  for (const char* compiler : {"gcc -std=c89 -O2", "gcc -std=c99", "gcc -x c++ -std=c++98 -O2", "gcc -x c++ -std=c++20",
                               "clang -std=c89 -O2", "clang -std=c17", "clang -x c++ -std=c++20 -O2"}) {
    SCOPED_TRACE(compiler);
    build("every_hook.c", fmt::format("{} {}", compiler, strictly));
    EXPECT_EQ(sh("./program"), "17500 traced\n");
  }
}

TEST_F(JitPackage, DisabledOrOnAnotherMachineItNeedsNoLibrary) {
  EXPECT_EQ(sh(fmt::format("gcc -std=c89 {} -DBINSMITH_JIT_DISABLE every_hook.c; ./a.out", strictly)),
            "17500 interpreted\n");
  for (const char* language : {"-std=c89", "-x c++"}) {
    EXPECT_EQ(
        sh(fmt::format("aarch64-linux-gnu-gcc {} {} -static every_hook.c; qemu-aarch64 a.out", language, strictly)),
        "17500 interpreted\n");
  }
}

TEST_F(JitPackage, RedmagicsCallsTraceToo) {
  for (const char* compiler : {"gcc -std=c99", "gcc -std=c99 -O2", "gcc -x c++ -O2", "clang -x c++"}) {
    SCOPED_TRACE(compiler);
    build(R"("$project/tests/jit/programs/redmagic.c")", fmt::format("{} {}", compiler, strictly));
    const std::string expected = sh("BINSMITH_JIT=off ./program");
    for (const char* settings : {"threshold=1", "threshold=30", "threshold=2,verify"}) {
      JitTotals totals;
      EXPECT_TRUE(prints(expected, settings, "./program", totals));
      EXPECT_GT(totals.entries, 0);
    }
  }
}

// The library does not save them, and the C library's memcpy() uses them.
TEST_F(JitPackage, NoValueWaitsInARegisterOfAvx512) {
  write("sum.c", R"(
    #include <binsmith/jit.h>
    double sum(double* next, double* end) {
      double total = 0;
      while (next < end) { BINSMITH_JIT_LOOP(end); total += *next++; }
      return total;
    }
)");
  for (const char* compiler : {"gcc", "clang"}) {
    EXPECT_THAT(sh(fmt::format("{} -O2 -mavx512f {} -S sum.c -o -", compiler, strictly)),
                Not(testing::ContainsRegex("mm(1[6-9]|[23][0-9])")));
  }
}

TEST_F(JitPackage, CMakeFindsBothLibraries) {
  install();
  write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.16)
    project(user C)
    find_package(binsmith 0.1 REQUIRED)
    add_executable(shared every_hook.c)
    target_link_libraries(shared binsmith::jit)
    add_executable(static every_hook.c)
    target_link_libraries(static binsmith::jit_static))");
  sh(fmt::format("LDFLAGS='{}' cmake -G Ninja -B out -DCMAKE_PREFIX_PATH=\"$PWD/prefix\"; ninja -C out",
                 sanitizer_flags()));
  EXPECT_EQ(sh("out/shared; rm -r prefix; out/static"), "17500 traced\n17500 traced\n");
}

TEST_F(JitPackage, PkgConfigFindsBothLibraries) {
  install();
  EXPECT_EQ(sh(fmt::format(R"sh(
    export PKG_CONFIG_PATH=$(dirname "$(find "$PWD/prefix" -name binsmith-jit.pc)")
    libraries=$(pkg-config --variable=libdir binsmith-jit)
    gcc -c every_hook.c $(pkg-config --cflags binsmith-jit)
    gcc {0} every_hook.o $(pkg-config --libs binsmith-jit) -o shared
    LD_LIBRARY_PATH=$libraries ./shared
    rm "$libraries"/libbinsmith-jit.so*
    gcc {0} every_hook.o $(pkg-config --static --libs binsmith-jit) -o static
    ./static)sh",
                           sanitizer_flags())),
            "17500 traced\n17500 traced\n");
}

TEST_F(JitPackage, TheSharedLibraryExportsOnlyItsOwnNames) {
  EXPECT_EQ(sh(fmt::format("nm -D --defined-only '{}/libbinsmith-jit.so' | awk '$2 != \"A\" && $3 !~ /^binsmith_jit_/'",
                           build_folder())),
            "");
}

TEST_F(JitPackage, AnInterpreterMayBeALibraryThatIsLoadedAndUnloaded) {
  write("host.c", R"(
    #include <dlfcn.h>
    int main(void) {
      for (int round = 0; round < 2; ++round) {
        void* library = dlopen("./interpreter.so", RTLD_NOW);
        ((int (*)(void))dlsym(library, "run"))();
        dlclose(library);
      }
    })");
  EXPECT_EQ(sh(fmt::format(R"(
    gcc -O2 -shared -fPIC -Dmain=run {0} every_hook.c -L'{1}' -Wl,-rpath,'{1}' -lbinsmith-jit -o interpreter.so
    gcc {2} host.c -o host
    BINSMITH_JIT=threshold=10 ./host)",
                           strictly, build_folder(), sanitizer_flags())),
            "17500 traced\n17500 traced\n");
}

}  // namespace
}  // namespace binsmith::test
