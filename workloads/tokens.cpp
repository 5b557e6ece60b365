#include "workloads/tokens.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <string_view>
#include <system_error>

#include "engine/data/sources/descriptor.hpp"
#include "engine/data/transforms/random.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ddpbench {
namespace {

using Token = std::uint16_t;

constexpr std::int64_t kTokenBytes = sizeof(Token);
/// Fewer would not tell tokens from other content.
constexpr std::int64_t kFewestTokens = 256;
constexpr std::int64_t kTokensCheckedFirst = 1 << 16;
// llm.c's files begin with a header, whose first 32 bits are this number.
constexpr int kLlmcMagic = 20'240'520;
constexpr std::int64_t kLlmcHeaderTokens = 512;

bool is_text_byte(int byte) { return byte >= ' ' || byte == '\t' || byte == '\n' || byte == '\r'; }

class TokenFile {
 public:
  TokenFile(std::string path, std::int64_t vocabulary)
      : path_(std::move(path)),
        vocabulary_(vocabulary),
        // Opening a pipe would otherwise wait for its writer.
        file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status {};
    if (file_.get() < 0 || fstat(file_.get(), &status) != 0) {
      refuse(std::generic_category().message(errno));
    }
    if (!S_ISREG(status.st_mode)) refuse("it is no regular file");
    size_ = status.st_size / kTokenBytes;
    std::vector<Token> start(std::min(size_, kTokensCheckedFirst));
    read_unchecked(0, start);
    first_ = header_tokens(start);
    size_ -= first_;
    start.erase(start.begin(), start.begin() + first_);
    if (size_ < kFewestTokens) refuse(fmt::format("it has fewer than {} tokens", kFewestTokens));
    check_kind(start);
    if (status.st_size % kTokenBytes != 0) refuse("its size is odd, so it may be cut short");
    check_range(0, start);
  }

  const std::string& path() const { return path_; }
  std::int64_t size() const { return size_; }

  void read(std::int64_t place, std::span<Token> tokens) const {
    read_unchecked(place, tokens);
    check_range(place, tokens);
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw InputError(
        fmt::format("data {}: {}; this workload reads a file of 16-bit tokens", path_, reason));
  }

  void read_unchecked(std::int64_t place, std::span<Token> tokens) const {
    auto bytes = std::as_writable_bytes(tokens);
    for (std::int64_t offset = (first_ + place) * kTokenBytes; !bytes.empty();) {
      const auto count = pread(file_.get(), bytes.data(), bytes.size(), offset);
      if (count == 0) throw std::runtime_error(path_ + ": the file shrank during the run");
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + path_);
      }
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  /// What comes before the tokens in a file from llm.c or NumPy.
  std::int64_t header_tokens(std::span<const Token> start) const {
    if (start.size() < kFewestTokens) return 0;
    if (start.size() >= kLlmcHeaderTokens && start[0] + 65'536LL * start[1] == kLlmcMagic) {
      return kLlmcHeaderTokens;
    }
    const std::string_view bytes(reinterpret_cast<const char*>(start.data()), start.size_bytes());
    if (!bytes.starts_with("\x93NUMPY")) return 0;
    // The version and the length of the description follow. Version 1 has 16 bits for the length.
    const std::string_view header = bytes.substr(0, (bytes[6] == 1 ? 10 : 12) + start[4]);
    if (header.find("'<u2'") == std::string::npos && header.find("'<i2'") == std::string::npos) {
      refuse("it is a NumPy file whose type is not uint16");
    }
    return std::ssize(header) / kTokenBytes;
  }

  /// Text and wider numbers would pass for tokens, as their pairs of bytes are in range.
  void check_kind(std::span<const Token> tokens) const {
    bool text = true;
    bool wide = true;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      text = text && is_text_byte(tokens[i] % 256) && is_text_byte(tokens[i] / 256);
      wide = wide && (i % 2 == 0 || tokens[i] == 0);
    }
    if (text) refuse("it holds text, which must be tokenized first");
    if (wide) refuse("every second value is 0, so its tokens seem to have 32 or 64 bits");
  }

  void check_range(std::int64_t place, std::span<const Token> tokens) const {
    const auto bad =
        std::ranges::find_if(tokens, [&](Token token) { return token >= vocabulary_; });
    if (bad == tokens.end()) return;
    refuse(fmt::format("token {} is {}, and the model's tokens are 0 to {}",
                       place + (bad - tokens.begin()) + 1, *bad, vocabulary_ - 1));
  }

  std::string path_;
  std::int64_t vocabulary_;
  Descriptor file_;
  std::int64_t first_ = 0;
  std::int64_t size_ = 0;
};

/// Each row of `windows` is a sequence and one more token.
Batch token_batch(const at::Tensor& windows) {
  return {windows.slice(1, 0, -1).contiguous(), windows.slice(1, 1).flatten()};
}

/// The training thread reads, while the GPU still works on the step before.
class TokenFeed final : public Feed {
 public:
  TokenFeed(std::shared_ptr<const TokenFile> file, const Config& config, int rank,
            c10::Device device)
      : file_(std::move(file)),
        device_(device),
        rows_(config.batch_size.value()),
        window_(sequence_length(config) + 1),
        random_({config.seed, static_cast<std::uint64_t>(rank)}) {}

  Batch next() override {
    const at::Tensor windows = at::empty({rows_, std::ssize(window_)},
                                         at::dtype(at::kLong).pinned_memory(device_.is_cuda()));
    auto* out = windows.data_ptr<std::int64_t>();
    const auto places = static_cast<std::uint64_t>(file_->size() - std::ssize(window_) + 1);
    for (std::int64_t row = 0; row < rows_; ++row) {
      file_->read(static_cast<std::int64_t>(random_.bits() % places), window_);
      out = std::copy(window_.begin(), window_.end(), out);
    }
    return token_batch(windows.to(device_, at::kLong, /*non_blocking=*/true));
  }

 private:
  std::shared_ptr<const TokenFile> file_;
  c10::Device device_;
  std::int64_t rows_;
  std::vector<Token> window_;
  Random random_;
};

class TokenData final : public OwnData {
 public:
  explicit TokenData(std::shared_ptr<const TokenFile> file) : file_(std::move(file)) {}

  /// A sequence may begin at any token.
  std::int64_t training_samples() const override { return file_->size(); }
  std::optional<double> streamed_mib() const override {
    return static_cast<double>(file_->size() * kTokenBytes) / kMiB;
  }

  std::unique_ptr<Feed> make_feed(const Config& config, int rank,
                                  c10::Device device) const override {
    if (file_->size() <= sequence_length(config)) {
      throw InputError(fmt::format("data {}: its {} tokens are too few for sequence_length {}",
                                   file_->path(), file_->size(), sequence_length(config)));
    }
    return std::make_unique<TokenFeed>(file_, config, rank, device);
  }

 private:
  std::shared_ptr<const TokenFile> file_;
};

}  // namespace

std::int64_t sequence_length(const Config& config) {
  return std::get<std::int64_t>(config.stored.at("sequence_length"));
}

std::unique_ptr<Feed> make_random_token_feed(const Config& config, std::int64_t vocabulary,
                                             int rank, const Device& device) {
  const at::Tensor windows = at::randint(
      vocabulary, {config.batch_size.value(), sequence_length(config) + 1},
      at::detail::createCPUGenerator(config.seed + 1 + static_cast<std::uint64_t>(rank)),
      at::kLong);
  return make_repeating_feed(token_batch(windows.to(device.torch_device())));
}

std::shared_ptr<const OwnData> open_token_file(const std::string& data, std::int64_t vocabulary) {
  std::error_code ignored;
  std::filesystem::path file = data;
  if (std::filesystem::is_directory(file, ignored)) file /= "train.bin";
  return std::make_shared<TokenData>(std::make_shared<TokenFile>(file.string(), vocabulary));
}

}  // namespace ddpbench
