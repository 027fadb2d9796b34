#include "base/standard_streams.h"
#include "cli/run.h"

int main(int argc, char** argv) {
  binsmith::reserve_standard_streams();
  return binsmith::cli::run(argc, argv);
}
