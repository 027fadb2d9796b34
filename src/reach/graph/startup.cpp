// Start-up code is not reachable, but what it installs is. A pointer that is plainly stored in a variable belongs to
// that one. Any other, such as the vtable of an object that a constructor registers, is loose: a joint leads to it
// from every variable that might hold it.
//
// For a constructor, those are all that it and its callees touch. That would not do for the main of a whole program,
// which handles nearly every pointer, nor for code that is only reached through pointers. There a pointer must be
// seen to go to some function, and is then behind the variables that this one and its callees write.
//
// What the C library keeps, such as a signal's handler, is in no variable that we can see, and may run at any moment.
// For that, the entry stands in for the variable.
#include "reach/graph/startup.h"

#include <set>

#include "reach/graph/entry.h"
#include "reach/pointers/leavings.h"

namespace binsmith::reach {
namespace {

std::vector<Vertex> constructors(const Graph& graph, std::initializer_list<uint32_t> section_types) {
  std::vector<Vertex> roots;
  for (uint32_t module = 0; module < graph.modules.size(); ++module) {
    if (!graph.modules[module].input) continue;
    const program::Image& image = graph.modules[module].program().image();
    for (const program::Region& region : image.regions()) {
      if (std::ranges::count(section_types, region.section->type) == 0) continue;
      for (Address slot = region.extent.begin; slot < region.extent.end; slot += 8) {
        if (const Routine* routine = graph.routine_at(module, image.pointer_at(slot).value_or(0)))
          roots.push_back(routine->entry);
      }
    }
  }
  if (const Routine* initialize = routine_named(graph, "LLVMFuzzerInitialize")) roots.push_back(initialize->entry);
  return roots;
}

class StartupLinker {
 public:
  StartupLinker(Graph& graph, const Routine& entry) : graph_(graph), entry_(entry) {}

  void run() {
    std::vector<Vertex> roots = constructors(graph_, {SHT_PREINIT_ARRAY, SHT_INIT_ARRAY});
    const Routine* main = find_main(graph_);
    if (main != nullptr && entry_.symbol == fuzz_entry) roots.push_back(main->entry);
    std::set<const Routine*> joined;
    for (const Vertex root : roots) {
      const std::vector<const Routine*> called = called_from(graph_.routine_of(root), SIZE_MAX);
      join_all(called);
      joined.insert(called.begin(), called.end());
    }

    if (main != nullptr) roots.push_back(main->entry);
    std::erase_if(roots, [&](Vertex root) { return !is_own(graph_.routine_of(root)); });
    const std::vector<bool> is_reachable = graph_.closure({entry_.entry}, [](const Edge&) { return true; });
    const std::vector<bool> may_run = graph_.closure(
        roots, [&](const Edge& edge) { return !graph_.is_block(edge.to) || is_own(graph_.routine_of(edge.to)); });
    const bool is_part_of_program = entry_.symbol != fuzz_entry && &entry_ != main;
    // The handlers that main installs belong to the whole program, and to a part only if that has to do with signals.
    counts_signal_handlers_ = !is_part_of_program || std::ranges::any_of(graph_.routines, [&](const Routine& routine) {
      return is_reachable[routine.entry] && brings_signals(routine);
    });
    const bool takes_callbacks =
        is_part_of_program && std::ranges::any_of(graph_.routines, [&](const Routine& routine) {
          return is_reachable[routine.entry] && calls_through_pointer(routine);
        });
    for (const Routine& routine : graph_.routines) {
      if (!may_run[routine.entry] || is_reachable[routine.entry] || !is_own(routine) || joined.contains(&routine))
        continue;
      for (const Leavings::Gift& gift : leavings_of(routine).gifts) link_gift(gift);
      if (takes_callbacks) hand_to_entry(routine);
    }

    std::ranges::sort(links_);
    links_.erase(std::ranges::unique(links_).begin(), links_.end());
    for (const auto& [from, to] : links_)
      graph_.edges[from].push_back({from == entry_.entry ? entry_.address : 0, to, Edge::Kind::pointer});
  }

 private:
  static constexpr size_t near_calls = 1;
  static constexpr std::string_view joint_label = "what start-up code stores";

  bool is_own(const Routine& routine) const {
    return routine.function != nullptr && routine.fold != Fold::runtime && &routine != &entry_;
  }

  // With itself.
  std::vector<const Routine*> called_from(const Routine& root, size_t depth) const {
    if (!is_own(root)) return {};
    std::vector<const Routine*> called = {&root};
    std::set<const Routine*> seen = {&root};
    for (size_t next = 0, level = 0; level < depth && next < called.size(); ++level) {
      for (const size_t end = called.size(); next < end; ++next) {
        graph_.for_each_exit(*called[next], [&](Vertex, const Edge& edge) {
          const Routine* callee = edge.kind == Edge::Kind::call ? &graph_.routine_of(edge.to) : nullptr;
          if (callee != nullptr && is_own(*callee) && seen.insert(callee).second) called.push_back(callee);
        });
      }
    }
    return called;
  }

  bool calls_through_pointer(const Routine& routine) const {
    if (routine.function == nullptr) return false;
    const program::Body body = graph_.module_of(routine).program().body_of(*routine.function);
    return std::ranges::any_of(body.instructions, [&](const isa::Instruction& instruction) {
      return (instruction.flow == isa::Flow::indirect_call || instruction.flow == isa::Flow::indirect_jump) &&
             instruction.use == isa::Use::none &&
             std::ranges::count(body.jump_tables, instruction.address, &program::JumpTable::jump) == 0;
    });
  }

  const Leavings& leavings_of(const Routine& routine) {
    const auto [leavings, is_new] = known_.try_emplace(&routine);
    if (is_new) {
      leavings->second = find_leavings(graph_, routine, entry_, counts_signal_handlers_);
      std::ranges::copy(leavings->second.stores, std::back_inserter(links_));
      for (const Vertex pointer : leavings->second.kept) links_.emplace_back(entry_.entry, pointer);
      if (leavings->second.keeps_unknown) {
        leavings->second.touched.push_back(entry_.entry);
        leavings->second.written.push_back(entry_.entry);
      }
    }
    return leavings->second;
  }

  void join_all(const std::vector<const Routine*>& routines) {
    const Vertex joint = graph_.add_joint(joint_label);
    for (const Routine* routine : routines) {
      const Leavings& leavings = leavings_of(*routine);
      for (const Vertex variable : leavings.touched) links_.emplace_back(variable, joint);
      for (const Vertex pointer : leavings.loose_pointers) links_.emplace_back(joint, pointer);
    }
  }

  void link_gift(const Leavings::Gift& gift) {
    const auto [joint, is_new] = keepers_.try_emplace(gift.keeper);
    if (is_new) {
      joint->second = graph_.add_joint(joint_label);
      for (const Routine* routine : called_from(*gift.keeper, near_calls)) {
        for (const Vertex variable : leavings_of(*routine).written) links_.emplace_back(variable, joint->second);
      }
    }
    links_.emplace_back(joint->second, gift.pointer);
    for (const Vertex variable : gift.variables) {
      if (variable != gift.pointer) links_.emplace_back(variable, gift.pointer);
    }
  }

  // The entry's arguments may be callbacks, or objects that its caller has made.
  void hand_to_entry(const Routine& caller) {
    std::vector<Vertex> handed = leavings_of(caller).handed;
    for (const Routine* maker : leavings_of(caller).makers) {
      if (is_own(*maker))
        std::ranges::transform(leavings_of(*maker).gifts, std::back_inserter(handed), &Leavings::Gift::pointer);
    }
    for (const Vertex pointer : handed) links_.emplace_back(entry_.entry, pointer);
  }

  Graph& graph_;
  const Routine& entry_;
  bool counts_signal_handlers_ = true;
  std::unordered_map<const Routine*, Leavings> known_;
  std::unordered_map<const Routine*, Vertex> keepers_;  // Their joints.
  std::vector<std::pair<Vertex, Vertex>> links_;        // Added at the end, so that none is taken for a function's own.
};

}  // namespace

std::vector<Vertex> startup_roots(const Graph& graph) {
  std::vector<Vertex> roots = constructors(graph, {SHT_PREINIT_ARRAY, SHT_INIT_ARRAY, SHT_FINI_ARRAY});
  for (const Routine& routine : graph.routines) {
    if (routine.function == nullptr) continue;
    const program::Image& image = graph.module_of(routine).program().image();
    const std::string_view section = image.region_at(routine.address)->section->name;
    const program::Symbol* symbol = image.symbol_at(routine.address);
    if (routine.fold == Fold::runtime || section == ".init" || section == ".fini" || routine.symbol == "main" ||
        (symbol != nullptr && symbol->type == STT_GNU_IFUNC) ||
        (routine.symbol.starts_with("LLVMFuzzer") && routine.symbol != fuzz_entry))
      roots.push_back(routine.entry);
  }
  return roots;
}

void add_startup_pointers(Graph& graph, const Routine& entry) { StartupLinker(graph, entry).run(); }

}  // namespace binsmith::reach
