#include <stdlib.h>

#include "cJSON.h"

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  cJSON* tree = cJSON_ParseWithLength(data, size);
  if (tree != NULL) free(cJSON_Print(tree));
  cJSON_Delete(tree);
  return 0;
}
