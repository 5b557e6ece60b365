#include <gmock/gmock.h>
#include <sys/stat.h>
#include <zlib.h>

#include <random>
#include <thread>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/line_reader.hpp"
#include "tests/unit/scratch.hpp"

namespace ddpbench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t kBlock = ByteReader::kBlockBytes;

std::string gzipped(const std::string& bytes) {
  const Scratch scratch;
  gzFile file = gzopen((scratch.path() / "a").c_str(), "wb1");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return read_file(scratch.path() / "a", 16 * kMiB);
}

std::string as_utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + text) {
    const auto high = static_cast<char>(unit >> 8U);
    const auto low = static_cast<char>(unit);
    bytes += {big_endian ? high : low, big_endian ? low : high};
  }
  return bytes;
}

std::string text_of(const std::string& bytes, std::size_t limit = 16 * kMiB) {
  const Scratch scratch;
  return read_text_file(scratch.write("a.log", bytes), limit);
}

auto refused_with(const std::string& words) { return ThrowsMessage<InputError>(HasSubstr(words)); }

TEST(LineReader, GivesEachLineItsEndAndNumber) {
  const Scratch scratch;
  LineReader lines(scratch.write("a", "a\nb\r\n\rc"));
  EXPECT_EQ(lines.peek(), "a\nb\r\n\rc");
  int number = 0;
  for (const auto& [text, end] : {std::pair{"a", LineEnd::lf},
                                  {"b", LineEnd::crlf},
                                  {"", LineEnd::cr},
                                  {"c", LineEnd::end_of_file}}) {
    const TextLine line = lines.next().value();
    EXPECT_EQ(line.text, text);
    EXPECT_EQ(line.end, end);
    EXPECT_EQ(line.number, ++number);
  }
  EXPECT_FALSE(lines.next());
  EXPECT_FALSE(lines.next());
}

TEST(LineReader, HandsOverALongLineInPieces) {
  const Scratch scratch;
  const std::string text = std::string(LineReader::kLongestPiece + 5, 'x') + "\ny\n";
  LineReader lines(scratch.write("a", text));
  EXPECT_EQ(lines.next().value().end, LineEnd::too_long);
  const TextLine tail = lines.next().value();
  EXPECT_EQ(tail.text, "xxxxx");
  EXPECT_EQ(tail.number, 1);
  EXPECT_TRUE(text_of(text) == text);
}

TEST(LineReader, JoinsWhatABlockBoundarySplits) {
  for (std::size_t before = kBlock - 3; before <= kBlock; ++before) {
    const std::string start(before, 'x');
    EXPECT_TRUE(text_of(start + "\r\n\r\rb\r") == start + "\n\n\nb\n") << before;
    EXPECT_TRUE(text_of(as_utf16(std::u16string(before, u'x') + u"\U0001F600\r\n", false)) ==
                start + "\U0001F600\n")
        << before;
  }
}

TEST(TextFiles, ReadTheSameInEveryEncodingPlainOrGzipped) {
  for (const std::string& bytes :
       {std::string("5 \u00B5s\nb"), std::string("\uFEFF5 \u00B5s\r\nb"),
        as_utf16(u"5 \u00B5s\r\nb", false), as_utf16(u"5 \u00B5s\rb", true)}) {
    EXPECT_EQ(text_of(bytes), "5 \u00B5s\nb");
    EXPECT_EQ(text_of(gzipped(bytes)), "5 \u00B5s\nb");
  }
  EXPECT_EQ(text_of(gzipped("a\n") + gzipped("b\n")), "a\nb\n");
  EXPECT_EQ(text_of(""), "");
  EXPECT_EQ(text_of("\uFEFF"), "");
}

TEST(TextFiles, SurviveInvalidBytes) {
  EXPECT_EQ(text_of("a\xFF\xC3\nb"), "a\xFF\xC3\nb");
  const std::u16string line = std::u16string(999, u'a') + char16_t{0xD800} + u"\n";
  std::u16string text;
  for (int i = 0; i < 500; ++i) text += line;
  EXPECT_EQ(text_of(as_utf16(text, false) + "z").size(), 500 * 1000U);
}

TEST(TextFiles, ComeThroughAPipe) {
  const Scratch scratch;
  const auto pipe = scratch.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::mt19937 random(1);
  std::string text;
  while (text.size() < 3 * kBlock) text += std::to_string(random()) + "\n";
  const std::jthread writer([&] { scratch.write("pipe", gzipped(text)); });
  ByteReader bytes(pipe);
  EXPECT_TRUE(bytes.peek() == text.substr(0, kBlock));
  EXPECT_TRUE(LineReader(std::move(bytes)).rest(kMiB) == text);
}

TEST(TextFiles, AreRefusedWithTheCause) {
  const std::string packed = gzipped(std::string(2 * kMiB, 'x'));
  EXPECT_THAT([&] { text_of(packed, kMiB); }, refused_with("larger than the limit of 1 MiB"));
  EXPECT_THAT([&] { text_of(packed.substr(0, packed.size() / 2)); }, refused_with("ends early"));
  EXPECT_THAT([&] { text_of(packed.substr(0, 10) + "\xFF\xFF\xFF"); }, refused_with("damaged"));
  EXPECT_THAT([&] { text_of(gzipped(packed)); }, refused_with("gzip twice"));
  EXPECT_THAT([] { text_of("BZh91AY&SYxx"); }, refused_with("a.log: is packed with bzip2"));
  EXPECT_THAT([] { text_of("\xFD\x37zXZ"); }, refused_with("packed with xz"));
  EXPECT_THAT([] { text_of(gzipped(std::string(257, '\0') + "ustar")); }, refused_with("with tar"));
  EXPECT_THAT([] { read_text_file("/", kMiB); }, refused_with("is a folder"));
}

}  // namespace
}  // namespace ddpbench
