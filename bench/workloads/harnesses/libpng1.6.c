#include "png.h"

int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  static unsigned char pixels[1 << 18];
  png_image image = {.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_memory(&image, data, size) && image.width <= 256 && image.height <= 256) {
    image.format = PNG_FORMAT_RGBA;
    png_image_finish_read(&image, NULL, pixels, 0, NULL);
  }
  png_image_free(&image);
  return 0;
}
