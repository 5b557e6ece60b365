#include "data/jpeg.hpp"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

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

class Decoder {
 public:
  Decoder() { codec_.err = &trap_; }
  ~Decoder() { jpeg_destroy_decompress(&codec_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  void decode(ByteView bytes, Image& image) {
    if (setjmp(trap_.resume) != 0) {
      // Lack of memory says nothing about the file, and skipping it would change the batches.
      if (trap_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      throw BadImageError(trap_.message.data());
    }
    jpeg_create_decompress(&codec_);
    jpeg_mem_src(&codec_, bytes.data(), bytes.size());
    jpeg_read_header(&codec_, TRUE);
    image.reshape(codec_.image_width, codec_.image_height);
    read_rows(image);
  }

 private:
  void read_rows(Image& image) {
    const bool cmyk = codec_.num_components == 4;
    codec_.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
    if (cmyk) cmyk_row_.resize(std::size_t{4} * image.width);
    jpeg_start_decompress(&codec_);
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

void decode_jpeg(ByteView bytes, Image& image) { Decoder().decode(bytes, image); }

std::string encode_jpeg(const Image& image, const JpegStyle& style) {
  return Encoder().encode(image, style);
}

}  // namespace ddpbench
