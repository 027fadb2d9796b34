#include "expat.h"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  XML_Parser parser = XML_ParserCreateNS(NULL, '!');
  XML_SetHashSalt(parser, 1);
  XML_Parse(parser, data, (int)size, 1);
  XML_ParserFree(parser);
  return 0;
}
