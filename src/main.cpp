#include "cli/run.h"

int main(int argc, char** argv) { return binsmith::cli::run(argc, argv); }
