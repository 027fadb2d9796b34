// Recognises a source by what it leaves in a product, or by what a program did. The clock is read without a system
// call, so there is no other way to know of it.
#pragma once

#include "rebuild/origins/judge.h"

namespace binsmith::rebuild {

// A source that both sides have words of. Those words are removed.
std::optional<Addition> take_sign(const Pair& pair, const Both<const Actor*>& actors, Marks& marks);

// For a product that has the same words in another order.
std::optional<Addition> sign_in_order(const Pair& pair, const Actor& actor, const Words& moved);

// What few programs do without using the result.
std::optional<Addition> sign_in_conduct(const Both<const Actor*>& actors);

Addition likeliest_source(const Actor& actor);

bool has_a_time(const Pair& pair, const Marks& marks);
bool has_the_path(const Marks& marks);
bool is_only_the_path(const Marks& marks);

// These read dependency files, probes and their children's output. What they pass on, they pass on as words.
bool is_build_system(const Actor& actor);

bool honours_source_date_epoch(const Actor& actor);
bool writes_debug_information(const Actor& compiler);

// Only some of the ways in which a compiler takes in the build's path can be mapped away.
std::string_view fix_for_path(const Actor& compiler, const Change& product);

// The fix that suits this program, or else the usual one.
std::string_view fix_for(const Actor& actor, const Addition& addition);

}  // namespace binsmith::rebuild
