// Three things call a function that no code of ours refers to: dlsym; a plug-in, which may use whatever the program
// exports; and the C and C++ libraries, whose code we do not read, when the program has its own malloc or operator new.
#include "reach/pointers/lookups.h"

#include <map>

#include "reach/blockers/origins.h"

namespace binsmith::reach {
namespace {

class LookupLinker {
 public:
  explicit LookupLinker(Graph& graph) : graph_(graph) {}

  void run() {
    for (const Routine& routine : graph_.routines) {
      if (routine.fold != Fold::runtime) link_lookups(routine);
    }
    for (uint32_t module = 0; module < graph_.modules.size(); ++module) {
      if (graph_.modules[module].fold == Fold::standard_library) link_replacements(module);
    }
  }

 private:
  std::optional<Vertex> export_of(uint32_t module, std::string_view name) const {
    const auto found = graph_.modules[module].exports.find(name);
    if (found == graph_.modules[module].exports.end() || name == "main") return std::nullopt;
    const std::optional<Vertex> vertex = graph_.vertex_at(module, found->second.address);
    const bool leads_on = vertex && (graph_.is_block(*vertex) ? graph_.routine_of(*vertex).fold != Fold::runtime
                                                              : !graph_.edges[*vertex].empty());
    return leads_on ? vertex : std::nullopt;
  }

  Vertex joint_of(std::string_view label, std::vector<Vertex> members) {
    const Vertex joint = graph_.add_joint(label);
    std::ranges::sort(members);
    members.erase(std::ranges::unique(members).begin(), members.end());
    for (const Vertex member : members) graph_.edges[joint].push_back({0, member, Edge::Kind::pointer});
    return joint;
  }

  Vertex all_exports_of(uint32_t module) {
    if (const auto known = export_joints_.find(module); known != export_joints_.end()) return known->second;
    std::vector<Vertex> members;
    for (const auto& [name, ignored] : graph_.modules[module].exports) {
      if (const std::optional<Vertex> vertex = export_of(module, name)) members.push_back(*vertex);
    }
    return export_joints_[module] = joint_of("what is exported", std::move(members));
  }

  std::string_view callee_of(const Routine& caller, const Values::Call& call) const {
    return plain_name(graph_.routine_at(caller.module, call.through));
  }

  std::optional<std::string_view> constant_text(const Routine& routine, Term term) const {
    const program::Image& image = graph_.module_of(routine).program().image();
    const program::Region* region = term.is_number() ? image.region_at(static_cast<Address>(term.offset)) : nullptr;
    if (region == nullptr || (region->section->flags & SHF_WRITE) != 0) return std::nullopt;
    return until_nul(image.bytes_from(static_cast<Address>(term.offset)));
  }

  // RTLD_DEFAULT, RTLD_NEXT, or what dlopen gives for no name.
  bool is_own_process(const Routine& routine, const Values& values, Term handle) const {
    if (values[handle].kind != Value::Kind::result) return handle.is_number();
    const Values::Call& opening = values.calls[values[handle].index];
    return callee_of(routine, opening) == "dlopen" && opening.arguments[0] == Term{Term::zero};
  }

  std::vector<Vertex> found_by(const Routine& routine, const Values& values, const Values::Call& call) {
    const std::string_view callee = callee_of(routine, call);
    // A library that stands for the harness was not built for plug-ins: it exports what it is there for.
    const bool has_plugins = graph_.modules[0].input->file().find(".interp") != nullptr;
    if (callee == "dlopen") {
      if (!has_plugins || call.arguments[0] == Term{Term::zero}) return {};
      return {all_exports_of(0)};
    }
    if (callee != "dlsym" && callee != "dlvsym") return {};
    const std::optional<std::string_view> name = constant_text(routine, values.plain(call.arguments[1]));
    const bool is_anywhere = is_own_process(routine, values, values.plain(call.arguments[0]));
    std::vector<Vertex> found;
    for (uint32_t module = 0; module < graph_.modules.size(); ++module) {
      if (!graph_.modules[module].input) continue;
      if (name) {
        if (const std::optional<Vertex> vertex = export_of(module, *name)) found.push_back(*vertex);
      } else if ((is_anywhere && !graph_.modules[module].is_in_system_folder) || (module == 0 && has_plugins)) {
        found.push_back(all_exports_of(module));
      }
    }
    return found;
  }

  void link_lookups(const Routine& routine) {
    bool looks_up = false;
    graph_.for_each_exit(routine, [&](Vertex, const Edge& edge) {
      looks_up = looks_up || (edge.kind == Edge::Kind::call &&
                              is_among(plain_name(&graph_.routine_of(edge.to)), {"dlopen", "dlsym", "dlvsym"}));
    });
    if (!looks_up) return;
    const program::Program& program = graph_.module_of(routine).program();
    const Values values = find_values(
        program, *routine.function, program.body_of(*routine.function), [](uint32_t) { return true; },
        [](Address) { return false; });
    for (const Values::Call& call : values.calls) {
      for (const Vertex vertex : found_by(routine, values, call))
        graph_.edges[graph_.block_at(routine, call.address).value()].push_back(
            {call.address, vertex, Edge::Kind::pointer});
    }
  }

  void link_replacements(uint32_t library) {
    std::vector<Vertex> replacements;
    for (const std::string_view name : graph_.modules[library].imports) {
      for (uint32_t module = 0; module < library; ++module) {
        const std::optional<Vertex> vertex = export_of(module, name);
        if (!vertex || !graph_.is_block(*vertex)) continue;
        // Any C++ program has copies of templates that its library has too.
        const Routine& replacement = graph_.routine_of(*vertex);
        if (replacement.fold != Fold::standard_library || replacement.name.starts_with("operator "))
          replacements.push_back(*vertex);
      }
    }
    if (replacements.empty()) return;
    const Vertex joint = joint_of("what replaces a library's functions", std::move(replacements));
    // These libraries call one another.
    for (const Routine& routine : graph_.routines) {
      if (routine.function == nullptr && graph_.module_of(routine).fold == Fold::standard_library)
        graph_.edges[routine.entry].push_back({routine.address, joint, Edge::Kind::pointer});
    }
  }

  Graph& graph_;
  std::map<uint32_t, Vertex> export_joints_;
};

}  // namespace

void add_lookups_by_name(Graph& graph) { LookupLinker(graph).run(); }

}  // namespace binsmith::reach
