#ifdef DDPBENCH_GIFLIB

#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/data/codecs/formats.hpp"

namespace ddpbench {
namespace {

void check_gif(bool succeeded) {
  if (!succeeded) throw BadImageError("damaged GIF file");
}

int supply_gif(GifFileType* gif, GifByteType* out, int wanted) {
  ByteView& unread = *static_cast<ByteView*>(gif->UserData);
  const std::size_t count = std::min<std::size_t>(wanted, unread.size());
  std::copy_n(unread.begin(), count, out);
  unread = unread.subspan(count);
  return static_cast<int>(count);
}

/// Returns the colour index of what the frame does not cover.
int seek_first_gif_frame(GifFileType* gif) {
  GraphicsControlBlock control{};
  for (GifRecordType record{};;) {
    check_gif(DGifGetRecordType(gif, &record) == GIF_OK && record != TERMINATE_RECORD_TYPE);
    if (record == IMAGE_DESC_RECORD_TYPE) break;
    int code = 0;
    GifByteType* block = nullptr;
    check_gif(DGifGetExtension(gif, &code, &block) == GIF_OK);
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) {
      DGifExtensionToGCB(block[0], block + 1, &control);
    }
    while (block != nullptr) check_gif(DGifGetExtensionNext(gif, &block) == GIF_OK);
  }
  check_gif(DGifGetImageDesc(gif) == GIF_OK);
  return std::max(0, control.TransparentColor);
}

}  // namespace

void decode_gif(ByteView bytes, Image& image) {
  int error = 0;
  const auto close_gif = [](GifFileType* file) { DGifCloseFile(file, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close_gif)> gif(DGifOpen(&bytes, supply_gif, &error));
  check_gif(gif != nullptr);
  const int background = seek_first_gif_frame(gif.get());
  const GifImageDesc& frame = gif->Image;
  check_gif(frame.Width > 0 && frame.Height > 0);
  image.reshape(std::max(gif->SWidth, frame.Left + frame.Width),
                std::max(gif->SHeight, frame.Top + frame.Height));

  Bytes indices(image.pixels.size() / Image::kChannels, static_cast<std::uint8_t>(background));
  const auto read_rows = [&](int first, int step) {
    for (int y = first; y < frame.Height; y += step) {
      auto* row = &indices[static_cast<std::size_t>(frame.Top + y) * image.width + frame.Left];
      check_gif(DGifGetLine(gif.get(), row, frame.Width) == GIF_OK);
    }
  };
  if (frame.Interlace) {
    for (const auto& [first, step] : {std::pair{0, 8}, {4, 8}, {2, 4}, {1, 2}}) {
      read_rows(first, step);
    }
  } else {
    read_rows(0, 1);
  }

  const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  std::uint8_t* out = image.pixels.data();
  for (const std::uint8_t index : indices) {
    const bool listed = palette != nullptr && index < palette->ColorCount;
    const GifColorType colour = listed ? palette->Colors[index] : GifColorType{index, index, index};
    *out++ = colour.Red;
    *out++ = colour.Green;
    *out++ = colour.Blue;
  }
}

}  // namespace ddpbench

#endif
