#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/blob_builder.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/json.h"
#include "base/parallel.h"
#include "base/reader.h"
#include "base/text.h"

namespace binsmith {
namespace {

TEST(Reader, NamesTheStructureAndOffsetOfAShortRead) {
  Reader in("\1\2\3", "note", std::endian::big);
  EXPECT_EQ(in.u16(), 0x0102);
  try {
    in.take(UINT64_MAX, "its owner");
    FAIL();
  } catch (const FormatError& error) {
    EXPECT_TRUE(Bytes(error.what()).starts_with("note at offset 0x2: truncated: its owner needs")) << error.what();
  }
}

TEST(ParallelFor, RunsEachIndexOfNestedLoopsOnce) {
  std::vector<int> runs(30000);
  with_threads(8, [&] {
    parallel_for(100, [&](size_t outer) {
      parallel_for(
          2, [&](size_t side) { parallel_for(150, [&](size_t inner) { ++runs[outer * 300 + side * 150 + inner]; }); });
    });
  });
  EXPECT_EQ(runs, std::vector<int>(30000, 1));
}

TEST(ParallelFor, ThrowsWhatOneThreadWouldMeetFirst) {
  with_threads(8, [] {
    for (int round = 0; round < 100; ++round) {
      try {
        parallel_for(10000, [](size_t index) {
          if (index >= 777) throw Error("{}", index);
        });
        FAIL();
      } catch (const Error& error) {
        EXPECT_STREQ(error.what(), "777");
      }
    }
  });
}

TEST(Printable, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\n\x7f"), "a\\x1b[2J\\n\\x7f");
  EXPECT_EQ(printable("é \xc2\x9b \xc0\xaf \xed\xa0\x80"), "é \\u009b \\xc0\\xaf \\xed\\xa0\\x80");
  EXPECT_EQ(elide_end("äöü", 2), "ä…");
  EXPECT_EQ(elide_start("äöü", 2), "…ü");
}

TEST(JsonString, HoldsAnyBytesAndKeepsValidText) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::optional<Json> parsed = parse_json(json_string(bytes));
    RC_ASSERT(parsed && parsed->text == valid_utf8(bytes));
  }));
}

TEST(Digest, MatchesThePublishedVectors) {
  EXPECT_EQ(hex_digest("md5", "abc"), "900150983cd24fb0d6963f7d28e17f72");
  EXPECT_EQ(hex_digest("sha256", ""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(hex_digest("nonesuch", "abc"), std::nullopt);
}

TEST(BlobBuilder, KeepsEveryByteAcrossASpill) {
  const std::string zeros(MiB + 1, '\0');
  BlobBuilder builder;
  for (int piece = 0; piece < 300; ++piece) {
    builder.append(std::string(1, static_cast<char>(piece % 100 + 1)));
    builder.append(zeros);
  }
  EXPECT_FALSE(builder.fits_in_memory(1));
  const Blob blob = builder.finish();
  Reader in(blob.bytes(), "blob");
  for (int piece = 0; piece < 300; ++piece) {
    ASSERT_EQ(in.u8(), piece % 100 + 1);
    ASSERT_TRUE(in.skip(zeros));
  }
  EXPECT_TRUE(in.at_end());
}

}  // namespace
}  // namespace binsmith
