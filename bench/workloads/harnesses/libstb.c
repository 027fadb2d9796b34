#include "stb_image.h"

int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  int width, height, channels;
  if (stbi_info_from_memory(data, (int)size, &width, &height, &channels))
    stbi_image_free(stbi_load_from_memory(data, (int)size, &width, &height, &channels, 4));
  return 0;
}
