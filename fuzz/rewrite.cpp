// Programs through the rewriter, and the profiles of other tools.

#include "profile/file.h"
#include "profile/records.h"
#include "rewrite/instrument.h"
#include "rewrite/optimize.h"
#include "target.h"

namespace binsmith::fuzz {
namespace {

void rewrite_both_ways(Bytes input) {
  const InputFile program(input);
  const rewrite::Original original(program.path());
  OutputFile nowhere("/dev/null");
  tolerate([&] { instrument(original, {.profile = "/profile"}, nowhere); });
  optimize(original, {}, {.copies_all = true}, nowhere);
}

// A program, and then a profile of it.
void read_records(Bytes input) {
  const auto [program, text] = two_parts(input);
  const elf::File file(program);
  if (!program::Program::can_read(file)) return;
  const program::Program model(file);
  tolerate([&] { profile::profile_from(profile::read_fdata(text, model), model); });
  tolerate([&] { profile::profile_from(profile::read_perf_data(text, model, "/program"), model); });
  tolerate([&] { profile::carry_over(profile::parse_profile(text), model); });
  profile::profile_from(profile::read_perf_script(text, model, "/program"), model);
}

}  // namespace

std::vector<Target> rewrite_targets() { return {{"rewrite", rewrite_both_ways}, {"records", read_records}}; }

}  // namespace binsmith::fuzz
