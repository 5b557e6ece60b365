#include "engine/data/codecs/png.hpp"

#include <png.h>

#include <algorithm>
#include <string>

namespace ddpbench {
namespace {

/// libpng reports errors by longjmp: nothing with a destructor may be created between the setjmp
/// and a call of libpng.
class PngDecoder {
 public:
  explicit PngDecoder(ByteView bytes) : unread_(bytes) {}
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  void decode(Image& image) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_warning);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) throw BadImageError("damaged PNG file: " + message_);
    png_set_read_fn(png_, this, supply);
    png_read_info(png_, info_);
    image.reshape(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    read_rows(image);
  }

 private:
  void read_rows(Image& image) {
    png_set_expand(png_);
    png_set_strip_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (png_get_rowbytes(png_, info_) != image.row_bytes()) png_error(png_, "unknown pixel format");
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.height; ++y) png_read_row(png_, image.row(y), nullptr);
    }
  }

  static void supply(png_structp png, png_bytep out, std::size_t count) {
    ByteView& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "it ends early");
    std::copy_n(unread.begin(), count, out);
    unread = unread.subspan(count);
  }

  static void fail(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  ByteView unread_;
  std::string message_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

void decode_png(ByteView bytes, Image& image) { PngDecoder(bytes).decode(image); }

}  // namespace ddpbench
