#include "engine/data/codecs/jpeg.hpp"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

// jpeglib.h needs <cstdio>, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

namespace ddpbench {
namespace {

/// Silences libjpeg and sends its errors to `resume`, as exceptions may not cross C code. Nothing
/// with a destructor may be created between setjmp(resume) and a call of libjpeg.
struct ErrorTrap : jpeg_error_mgr {
  std::jmp_buf resume{};
  std::array<char, JMSG_LENGTH_MAX> message{};

  ErrorTrap() : jpeg_error_mgr{} {
    jpeg_std_error(this);
    error_exit = leave;
    emit_message = [](j_common_ptr codec, int /*level*/) {
      if (codec->err->msg_code == JWRN_JPEG_EOF) leave(codec);
    };
  }

  [[noreturn]] static void leave(j_common_ptr codec) {
    auto& trap = *static_cast<ErrorTrap*>(codec->err);
    trap.format_message(codec, trap.message.data());
    std::longjmp(trap.resume, 1);
  }
};

/// Ink is stored inverted, as Adobe's programs write it. Pillow assumes that of every file.
void cmyk_to_rgb(const Bytes& cmyk, std::uint8_t* rgb) {
  for (std::size_t i = 0; i < cmyk.size(); i += 4) {
    for (std::size_t c = 0; c < Image::kChannels; ++c) {
      *rgb++ = static_cast<std::uint8_t>((cmyk[i + c] * cmyk[i + 3] + 127) / 255);
    }
  }
}

/// Whether the first marker in a scan's data, restart markers apart, is the end of the image.
bool scan_ends_image(ByteView scan) {
  constexpr std::uint8_t kMarker = 0xFF;
  while (scan.size() >= 2) {
    const auto* found =
        static_cast<const std::uint8_t*>(std::memchr(scan.data(), kMarker, scan.size() - 1));
    if (found == nullptr) break;
    const std::uint8_t code = found[1];
    const bool restart = code >= JPEG_RST0 && code < JPEG_RST0 + 8;
    if (code != 0 && code != kMarker && !restart) return code == JPEG_EOI;
    scan = scan.subspan(found + 1 - scan.data());
  }
  return false;
}

class JpegDecoder {
 public:
  JpegDecoder() { codec_.err = &trap_; }
  ~JpegDecoder() { jpeg_destroy_decompress(&codec_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  JpegHeader inspect(ByteView bytes) {
    if (setjmp(trap_.resume) != 0) fail();
    open(bytes);
    JpegHeader header{.width = static_cast<int>(codec_.image_width),
                      .height = static_cast<int>(codec_.image_height),
                      .subsampled = codec_.max_h_samp_factor * codec_.max_v_samp_factor > 1,
                      .several_scans = jpeg_has_multiple_scans(&codec_) != 0};
    if (header.several_scans) return header;
    header.intact = scan_ends_image({codec_.src->next_input_byte, codec_.src->bytes_in_buffer});
    header.ordinary = header.intact && codec_.arith_code == 0 && has_ordinary_colour();
    jpeg_start_decompress(&codec_);  // It checks the tables.
    return header;
  }

  /// Decodes at least the window, or everything if there is none. Returns the part that it decoded.
  Crop decode(ByteView bytes, const std::optional<Crop>& window, Image& image) {
    if (setjmp(trap_.resume) != 0) fail();
    open(bytes);
    jpeg_start_decompress(&codec_);
    JDIMENSION left = 0;
    const bool cropped = window && !lacks_scans();
    if (cropped) {
      left = window->left;
      JDIMENSION width = window->width;
      jpeg_crop_scanline(&codec_, &left, &width);  // It moves left to the edge of a block.
      jpeg_skip_scanlines(&codec_, window->top);
    }
    image.reshape(codec_.output_width, cropped ? window->height : codec_.output_height);
    read_rows(image);
    return {static_cast<int>(left), cropped ? window->top : 0, image.width, image.height};
  }

 private:
  /// If a progressive file lacks scans, libjpeg estimates them from neighbouring blocks. A window
  /// would then get other pixels than the whole image has.
  bool lacks_scans() const {
    if (codec_.coef_bits == nullptr) return false;
    return std::any_of(
        codec_.coef_bits, codec_.coef_bits + codec_.num_components,
        [](const auto& missing) { return std::ranges::count(missing, 0) < DCTSIZE2; });
  }

  [[noreturn]] void fail() const {
    // Lack of memory says nothing about the file, and skipping it would change the batches.
    if (trap_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    throw BadImageError(trap_.message.data());
  }

  void open(ByteView bytes) {
    jpeg_create_decompress(&codec_);
    jpeg_mem_src(&codec_, bytes.data(), bytes.size());
    jpeg_read_header(&codec_, TRUE);
    require_pixel_limit(codec_.image_width, codec_.image_height);
    codec_.out_color_space = codec_.num_components == 4 ? JCS_CMYK : JCS_RGB;
  }

  bool has_ordinary_colour() const {
    const auto blocks = [&](int channel) {
      return codec_.comp_info[channel].h_samp_factor * codec_.comp_info[channel].v_samp_factor;
    };
    if (codec_.jpeg_color_space == JCS_GRAYSCALE) return blocks(0) == 1;
    return codec_.jpeg_color_space == JCS_YCbCr && blocks(1) == 1 && blocks(2) == 1 &&
           codec_.max_v_samp_factor <= codec_.max_h_samp_factor && codec_.max_h_samp_factor <= 2;
  }

  void read_rows(Image& image) {
    const bool cmyk = codec_.out_color_space == JCS_CMYK;
    if (cmyk) cmyk_row_.resize(std::size_t{4} * image.width);
    for (int y = 0; y < image.height; ++y) {
      JSAMPROW row = cmyk ? cmyk_row_.data() : image.row(y);
      jpeg_read_scanlines(&codec_, &row, 1);
      if (cmyk) cmyk_to_rgb(cmyk_row_, image.row(y));
    }
  }

  ErrorTrap trap_;
  jpeg_decompress_struct codec_{};
  Bytes cmyk_row_;
};

class Encoder {
 public:
  Encoder() { codec_.err = &trap_; }
  ~Encoder() {
    jpeg_destroy_compress(&codec_);
    std::free(output_);
  }
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;

  std::string encode(const Image& image, const JpegStyle& style) {
    if (setjmp(trap_.resume) != 0) {
      output_ = nullptr;  // libjpeg may have freed it to grow, and updates it only at the end
      throw std::runtime_error(trap_.message.data());
    }
    jpeg_create_compress(&codec_);
    jpeg_mem_dest(&codec_, &output_, &output_size_);
    configure(image, style);
    jpeg_start_compress(&codec_, TRUE);
    while (codec_.next_scanline < codec_.image_height) {
      auto* row = const_cast<JSAMPROW>(image.row(codec_.next_scanline));
      jpeg_write_scanlines(&codec_, &row, 1);
    }
    jpeg_finish_compress(&codec_);
    return {reinterpret_cast<const char*>(output_), output_size_};
  }

 private:
  void configure(const Image& image, const JpegStyle& style) {
    codec_.image_width = image.width;
    codec_.image_height = image.height;
    codec_.input_components = Image::kChannels;
    codec_.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec_);
    jpeg_set_quality(&codec_, style.quality, TRUE);
    if (style.chroma == Chroma::kGrey) jpeg_set_colorspace(&codec_, JCS_GRAYSCALE);
    auto& luma = codec_.comp_info[0];
    luma.v_samp_factor = style.chroma == Chroma::k420 ? 2 : 1;
    luma.h_samp_factor = style.chroma == Chroma::k422 ? 2 : luma.v_samp_factor;
    if (style.progressive) jpeg_simple_progression(&codec_);
  }

  ErrorTrap trap_;
  jpeg_compress_struct codec_{};
  unsigned char* output_ = nullptr;
  unsigned long output_size_ = 0;
};

}  // namespace

void decode_jpeg(ByteView bytes, Image& image) { JpegDecoder().decode(bytes, std::nullopt, image); }

JpegHeader read_jpeg_header(ByteView bytes) { return JpegDecoder().inspect(bytes); }

Crop window_around(const JpegHeader& header, const Crop& crop) {
  if (!header.subsampled) return crop;
  // Colour is interpolated between its samples, so those next to the crop count too. Starting on an
  // even pixel keeps the samples where they are.
  constexpr int kMargin = 4;
  const auto first = [](int start) { return std::max(0, start - kMargin) / 2 * 2; };
  const auto last = [](int end, int limit) { return std::min(limit, (end + kMargin + 1) / 2 * 2); };
  const int left = first(crop.left);
  const int top = first(crop.top);
  return {left, top, last(crop.left + crop.width, header.width) - left,
          last(crop.top + crop.height, header.height) - top};
}

Crop decode_jpeg_crop(ByteView bytes, const JpegHeader& header, const Crop& crop, Image& image) {
  // A file that may be cut short must be read to its end, so that it is refused wherever the crop
  // lies. libjpeg always does that for a file with several scans.
  std::optional<Crop> window;
  if (header.intact || header.several_scans) window = window_around(header, crop);
  const Crop decoded = JpegDecoder().decode(bytes, window, image);
  return {crop.left - decoded.left, crop.top - decoded.top, crop.width, crop.height};
}

std::string encode_jpeg(const Image& image, const JpegStyle& style) {
  return Encoder().encode(image, style);
}

}  // namespace ddpbench
