#include "inspect/render.h"
#include "report/json_writer.h"

namespace binsmith::inspect {
namespace {

using report::JsonWriter;

void string_or_null(JsonWriter& json, std::string_view text) { text.empty() ? json.null() : json.string(text); }

void address(JsonWriter& json, Address value) { json.string(fmt::format("{:#x}", value)); }

void strings(JsonWriter& json, const std::vector<std::string>& items) {
  json.array(items, [&](const std::string& item) { json.string(item); });
}

void doubt(JsonWriter& json, program::Doubt value) {
  value == program::Doubt::none ? json.null() : json.string(describe(value));
}

// An array with an object for each item.
template <typename Range, typename Members>
void objects(JsonWriter& json, const Range& items, Members write_members) {
  json.array(items, [&](const auto& item) { json.object([&] { write_members(item); }); });
}

void write_facts(JsonWriter& json, const Overview& overview) {
  json.key("path").string(overview.path);
  json.key("size").number(overview.size);
  json.key("complete").boolean(overview.problems.empty());
  strings(json.key("problems"), overview.problems);
  json.key("kind").string(overview.kind);
  json.key("machine").string(overview.machine);
  json.key("bits").number(overview.bits);
  json.key("byte_order").string(overview.is_big_endian ? "big" : "little");
  string_or_null(json.key("build_id"), overview.build_id);
  json.key("stripped").boolean(!overview.has_symbol_table);
  json.key("debug_info").boolean(overview.has_debug_information);
  string_or_null(json.key("debug_file"), overview.debug_file);
  strings(json.key("toolchain"), overview.toolchain);
  string_or_null(json.key("soname"), overview.soname);
  string_or_null(json.key("interpreter"), overview.interpreter);
  strings(json.key("needed"), overview.needed);
  strings(json.key("search_paths"), overview.search_paths);
  json.key("versions").object([&] {
    string_or_null(json.key("glibc"), overview.glibc);
    string_or_null(json.key("glibcxx"), overview.glibcxx);
    string_or_null(json.key("cxxabi"), overview.cxxabi);
  });
}

void write_contents(JsonWriter& json, const Overview& overview) {
  objects(json.key("sections"), overview.sections, [&](const SectionSize& section) {
    json.key("name").string(section.name);
    json.key("size").number(section.size);
    json.key("in_file").boolean(section.is_in_file);
  });
  objects(json.key("device_code"), overview.device_code, [&](const DeviceCode& code) {
    json.key("arch").string(code.architecture);
    json.key("ptx").boolean(code.is_ptx);
    strings(json.key("kernels"), code.kernels);
  });
  const auto if_decoded = [&](JsonWriter& to, size_t count) { overview.is_decoded ? to.number(count) : to.null(); };
  objects(json.key("functions"), overview.functions, [&](const FunctionSummary& function) {
    string_or_null(json.key("name"), function.name);
    string_or_null(json.key("symbol"), function.symbol);
    address(json.key("address"), function.address);
    json.key("size").number(function.size);
    if_decoded(json.key("instructions"), function.instructions);
    if_decoded(json.key("blocks"), function.blocks);
    doubt(json.key("doubt"), function.doubt);
  });
}

void write_lines(JsonWriter& json, const std::vector<listing::Line>& lines) {
  objects(json, lines, [&](const listing::Line& line) {
    address(json.key("address"), line.address);
    json.key("text").string(line.text);
    if (line.origin) address(json.key("origin"), *line.origin);
    if (!line.source) return;
    json.key("file").string(line.source->path);
    json.key("line").number(line.source->line);
  });
}

void write_listing(JsonWriter& json, const listing::Listing& listing) {
  address(json.key("address"), listing.address);
  objects(json.key("blocks"), listing.blocks, [&](const listing::Block& block) {
    json.key("label").string(block.label);
    json.key("entry").boolean(block.is_entry);
    json.key("cold").boolean(block.is_cold);
    json.key("landing_pad").boolean(block.is_landing_pad);
    json.key("successors").array(block.successors, [&](uint32_t index) { json.string(listing.blocks[index].label); });
    write_lines(json.key("instructions"), block.lines);
  });
  objects(json.key("jump_tables"), listing.jump_tables, [&](const listing::JumpTable& table) {
    address(json.key("address"), table.table);
    address(json.key("jump"), table.jump);
    json.key("bounded").boolean(table.is_bounded);
    strings(json.key("targets"), table.targets);
  });
  write_lines(json.key("data"), listing.data);
}

}  // namespace

void render_json(const Overview& overview, const std::optional<listing::Listing>& listing, report::Sink& out) {
  JsonWriter json(out);
  json.object([&] {
    json.key("format").string("binsmith-inspect/1");
    write_facts(json, overview);
    write_contents(json, overview);
    if (listing) json.key("disassembly").object([&] { write_listing(json, *listing); });
  });
  out.write("\n");
}

}  // namespace binsmith::inspect
