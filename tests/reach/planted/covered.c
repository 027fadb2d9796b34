// A harness of which four inputs take every branch: an empty one, "a", and twelve bytes that start with "a" or "b".
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

struct header {
  uint8_t kind, flags;
  uint16_t width;
  int32_t height;
};

volatile long sink;

KEEP void measure(const struct header* header, const uint8_t* body) {
  sink = header->width * (header->height % 100) + header->kind;
  sink = body[0] * body[1] / (body[2] | 1) + (header->flags << (body[3] & 7));
}

KEEP static int twice(int x) { return x * 2; }
KEEP static int negate(int x) { return -x; }
static int (*const steps[])(int) = {twice, negate};

KEEP int sum(const uint8_t* data, size_t size) {
  char copy[200];
  int total = 0;
  memcpy(copy, data, size);
#pragma GCC unroll 1
  for (size_t at = 0; at < size; ++at) total += steps[at & 1](copy[at]);
  return total;
}

KEEP void on_the_heap(const uint8_t* data) {
  short* volatile numbers = malloc(6);
  numbers[0] = data[0];
  numbers[2] = data[1];
  sink = numbers[0] - numbers[2];
  free(numbers);
}

KEEP void rare(const uint8_t* data) {
  for (int at = 0; at < 8; ++at) sink = data[at] * sink % 1000;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  struct header header;
  sink = sum(data, size & 127);
  if (size < 12) return 0;
  memcpy(&header, data, sizeof header);
  measure(&header, data + 8);
  if (data[0] == 'b') {
    rare(data);
  } else {
    on_the_heap(data);
  }
  return 0;
}
