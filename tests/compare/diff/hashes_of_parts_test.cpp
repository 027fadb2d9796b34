// A stored hash that covers only a part of a file, and that an incidental change makes stale.
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class HashesOfParts : public Workspace {
 protected:
  // Two signed libraries that differ only in an object's time, and a.cdhash and b.cdhash.
  void make_libraries() const {
    sh(R"sh(echo 'int f(void) { return 1; }' >f.c
      for side in a b; do
        flags=-g object_time=$(pick 1 2)700000000 apple_library arm64 f.c $side.dylib
        python -c 'import hashlib, sys; data = open(sys.argv[1], "rb").read(); at = data.rfind(bytes.fromhex("fade0c02"))
print(hashlib.sha256(data[at:at + int.from_bytes(data[at + 4:at + 8], "big")]).hexdigest()[:40])' $side.dylib >$side.cdhash
      done)sh");
  }

  Report diff_folders(const std::string& more) const { return diff_pair(more + "\ntarball . >$out"); }
};

TEST_F(HashesOfParts, ACdhashMustFollowItsProgram) {
  make_libraries();
  const std::string library = "cp ../$side.dylib root/f.dylib; ";
  EXPECT_EQ(diff_folders(library).verdict(), "equivalent");
  EXPECT_THAT(diff_folders(library + "cp ../a.cdhash root/allowed").lines(), HasSubstr("wrong hash for f.dylib in B"));
  EXPECT_THAT(diff_folders("llvm-lipo-19 -create ../$side.dylib -output root/f; cp ../b.cdhash root/allowed").lines(),
              HasSubstr("wrong hash for f in A"));
}

TEST_F(HashesOfParts, APageOfAMachOFileMustHaveItsHash) {
  make_libraries();
  sh("overwrite b.dylib $(($(stat -c %s b.dylib) - 20)) stale");
  EXPECT_TRUE(diff("a.dylib b.dylib").causes().contains("signature"));
}

TEST_F(HashesOfParts, InASealedBundleOnlyTheMainProgramMayChange) {
  make_libraries();
  const std::string bundle = R"sh(c=root/Tide.app/Contents; mkdir -p $c/{_CodeSignature,MacOS}
    echo '<?xml version="1.0"?><plist><key>MacOS/helper</key></plist>' >$c/_CodeSignature/CodeResources; )sh";
  EXPECT_EQ(diff_folders(bundle + "cp ../$side.dylib $c/MacOS/Tide").verdict(), "equivalent");
  EXPECT_THAT(diff_folders(bundle + "cp ../$side.dylib $c/MacOS/helper").lines(),
              HasSubstr("helper changed under its signature"));
  EXPECT_THAT(diff_folders(bundle + "echo \"<!-- Generated on 202$(pick 4 5)-01-01 -->\" >$c/Info.plist").lines(),
              HasSubstr("Info.plist changed under its signature"));
}

TEST_F(HashesOfParts, AnAsarsHeaderMayBePinnedByItsApplication) {
  const std::string app =
      "echo 1 >x; echo 2 >y; mkdir root/resources; asar $(pick 'x y' 'y x') >root/resources/app.asar; ";
  EXPECT_EQ(diff_folders(app + "echo '<plist/>' >root/Info.plist").verdict(), "equivalent");
  for (const std::string record : {"echo '<key>ElectronAsarIntegrity</key>' >root/Info.plist",
                                   "printf ELECTRONASAR | iconv -t UTF-16LE >root/Tide.exe"})
    EXPECT_THAT(diff_folders(app + record).lines(), HasSubstr("app.asar changed under the hash of its header"));
}

TEST_F(HashesOfParts, TwoWrongListsInAnAsarAreNotAlike) {
  sh(R"sh(echo 1 >x; asar x >a; overwrite a $(($(offset_of a '"hash":"') + 8)) 0000
    cp a b; overwrite b $(($(offset_of b '"blocks":') + 11)) 0000)sh");
  EXPECT_TRUE(diff("a b").causes().contains("manifest-mismatch"));
}

TEST_F(HashesOfParts, APictureWithHashesOfItselfHasNothingIncidental) {
  EXPECT_EQ(diff_pair("png $(pick 1 9) abCd=x >$out").verdict(), "equivalent");
  for (const std::string chunk : {"dSIG", "caBX", "iDOT"})
    EXPECT_EQ(diff_pair("png $(pick 1 9) " + chunk + "=x >$out").verdict(), "different") << chunk;
  const auto photo = [&](const std::string& label) {
    return diff_pair(
        R"sh({ printf '\xff\xd8\xff\xe1\0\x36Exif\0\0II*\0\x08\0\0\0\1\0\x32\1\2\0\x14\0\0\0\x1a\0\0\0\0\0\0\0'
      printf '%s:01:01 10:00:00\0\xff\xeb\0\6)sh" +
        label + R"sh(' $(pick 2024 2025); jpeg_of x | tail -c +3; } >$out)sh");
  };
  EXPECT_EQ(photo("none").verdict(), "equivalent");
  EXPECT_EQ(photo("c2pa").verdict(), "different");
}

}  // namespace
}  // namespace binsmith::test
