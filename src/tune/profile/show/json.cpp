#include "profile/show/show.h"
#include "report/json_writer.h"
#include "symbols/demangle.h"

namespace binsmith::profile {
namespace {

using report::JsonWriter;

void write_address(JsonWriter& json, Address address) { json.string(fmt::format("{:#x}", address)); }

void write_call_site(const CallSite& site, JsonWriter& json) {
  write_address(json.key("address"), site.address);
  json.key("overflow").number(site.overflow);
  json.key("targets").array(site.targets, [&](const auto& target) {
    json.object([&] {
      target.first == CallSite::in_another_module ? json.key("address").null()
                                                  : write_address(json.key("address"), target.first);
      json.key("count").number(target.second);
    });
  });
}

void write_function(const Function& counts, const listing::Names& names, JsonWriter& json) {
  const program::Function* function = names.program().function_at(counts.address);
  const std::string_view symbol =
      function != nullptr && function->address() == counts.address ? names.symbol_of(*function) : "";
  symbol.empty() ? json.key("name").null() : json.key("name").string(symbols::demangle(symbol));
  write_address(json.key("address"), counts.address);
  json.key("calls").number(counts.calls);
  json.key("blocks").array(counts.blocks, [&](const Block& block) {
    json.object([&] {
      write_address(json.key("address"), block.address);
      json.key("size").number(block.size);
      json.key("count").number(block.count);
    });
  });
  json.key("edges").array(counts.edges, [&](const Edge& edge) {
    if (edge.count == 0) return;
    json.object([&] {
      for (const auto& [key, block] : {std::pair("from", edge.from), {"to", edge.to}})
        block == outside ? json.key(key).null() : write_address(json.key(key), counts.blocks[block].address);
      json.key("count").number(edge.count);
    });
  });
  json.key("indirect_calls").array(counts.call_sites, [&](const CallSite& site) {
    json.object([&] { write_call_site(site, json); });
  });
}

}  // namespace

void render_json(const Profile& profile, const listing::Names& names, report::Sink& out) {
  JsonWriter json(out);
  json.object([&] {
    json.key("format").string("binsmith-profile/1");
    json.key("exact").boolean(profile.is_exact);
    json.key("runs").number(profile.runs);
    json.key("functions").array(profile.functions, [&](const Function& counts) {
      json.object([&] { write_function(counts, names, json); });
    });
  });
  out.write("\n");
}

}  // namespace binsmith::profile
