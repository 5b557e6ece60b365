# The libraries that only add an image format. A build without one leaves those images out, and says
# why. Sets DDPBENCH_IMAGE_LIBRARIES to the name and version of each that was found.

add_library(ddpbench_image_libraries INTERFACE)
set(DDPBENCH_IMAGE_LIBRARIES "")

# use_image_library(NAME FORMAT FOUND VERSION TARGET)
macro(use_image_library name format found version target)
  if(${found})
    string(TOUPPER ${name} macro_name)
    target_compile_definitions(ddpbench_image_libraries INTERFACE DDPBENCH_${macro_name})
    target_link_libraries(ddpbench_image_libraries INTERFACE ${target})
    list(APPEND DDPBENCH_IMAGE_LIBRARIES "${name} ${${version}}")
  else()
    message(STATUS "${name} was not found: this build will not read ${format} images")
  endif()
endmacro()

pkg_check_modules(AVIF QUIET IMPORTED_TARGET libavif>=0.9)
use_image_library(libavif AVIF AVIF_FOUND AVIF_VERSION PkgConfig::AVIF)
find_package(GIF 5.1 QUIET)
use_image_library(giflib GIF GIF_FOUND GIF_VERSION GIF::GIF)
# Not through pkg-config, which also demands the files of every library that libtiff uses.
find_package(TIFF 4 QUIET)
use_image_library(libtiff TIFF TIFF_FOUND TIFF_VERSION_STRING TIFF::TIFF)
pkg_check_modules(WEBP QUIET IMPORTED_TARGET libwebpdemux libwebp)
use_image_library(libwebp WebP WEBP_FOUND WEBP_libwebp_VERSION PkgConfig::WEBP)
