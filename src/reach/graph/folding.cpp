#include "reach/graph/folding.h"

#include <fnmatch.h>

#include "base/text.h"
#include "program/image.h"
#include "reach/graph/entry.h"

namespace binsmith::reach {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Texts starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

// A path matches by any of its ends, and so does each folder above it.
bool matches(const std::vector<std::string>& patterns, std::string_view name, std::string_view source,
             std::string_view library) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    const std::string folder(trim(pattern.starts_with("./") ? pattern.substr(2) : pattern, "/"));
    const auto fits = [](const std::string& glob, std::string_view text) {
      return !text.empty() && fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
    };
    return fits(pattern, name) || fits(pattern, base_name(library)) || fits(pattern + ".so*", base_name(library)) ||
           fits(folder, source) || fits("*/" + folder, source) || fits(folder + "/*", source) ||
           fits("*/" + folder + "/*", source);
  });
}

std::optional<Fold> chosen_fold(const ScopePatterns& scope, std::string_view name, std::string_view source,
                                std::string_view library) {
  if (matches(scope.exclude, name, source, library)) return Fold::excluded;
  if (scope.include.empty()) return std::nullopt;
  return matches(scope.include, name, source, library) ? Fold::none : Fold::excluded;
}

// As in Rust's `<str>::find` and `<[u8] as core::fmt::Debug>::fmt`.
bool is_of_primitive_type(std::string_view name) {
  const std::string_view before = name.substr(0, name.find("::"));
  return name.starts_with('<') && before != name &&
         (before.ends_with('>') || before.ends_with(" as core") || before.ends_with(" as alloc") ||
          before.ends_with(" as std"));
}

// Rust's standard library prints backtraces with these crates. Empty if the routine is of none.
std::string_view backtrace_crate_of(const Routine& routine) {
  if (!routine.symbol.starts_with("_R") && !contains(routine.symbol, "17h")) return {};
  const std::string_view path = std::string_view(routine.name).substr(0, routine.name.find("::"));
  const std::string_view first = path.substr(path.find_last_of("<&[ ") + 1);
  return is_among(first, {"addr2line", "adler", "adler2", "gimli", "memchr", "miniz_oxide", "object", "rustc_demangle"})
             ? first
             : "";
}

bool is_standard(std::string_view name, std::string_view source) {
  return is_of_primitive_type(name) ||
         starts_with_any(name, {"std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "__gxx_", "_Unwind_", "operator new",
                                "operator delete", "__clang_call_terminate", "core::", "alloc::", "<core::", "<alloc::",
                                "<std::", "<&core::", "<&alloc::", "<&std::", "__rustc::"}) ||
         contains_any(source, {"/include/c++/", "/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/", "-linux-gnu/bits/",
                               "/usr/include/bits/", "/rustc/", "/rust/deps/", "/usr/src/rustc-"});
}

bool is_logging_library(std::string_view name) {
  return starts_with_any(
             name, {"spdlog::", "google::LogMessage", "log4cxx::", "log4cplus::", "boost::log::", "plog::", "log::"}) ||
         contains(name, "::log_internal::");
}

std::string_view path_of(const symbols::SourceMap& source, Position position) {
  return position.file != no_index ? std::string_view(source.files[position.file]) : "";
}

class Folder {
 public:
  Folder(Graph& graph, const Routine& entry, const ScopePatterns& scope)
      : graph_(graph), entry_(entry), scope_(scope), main_(find_main(graph)) {}

  void run() {
    for (Routine& routine : graph_.routines) routine.fold = by_name(routine);
    fold_by_aliases();
    fold_backtrace_crates();
    const bool is_stripped_fuzzer = is_stripped_libfuzzer_main(graph_, main_);
    if (is_stripped_fuzzer) writable(*main_).fold = Fold::runtime;
    fold_callees();
    fold_between(Fold::runtime, 150, [&](const Routine& routine) {
      return routine.fold == Fold::runtime &&
             (routine.symbol.empty() ? is_stripped_fuzzer
                                     : contains_any(routine.symbol, {"__sanitizer", "__asan", "__ubsan",
                                                                     "__interceptor", "6fuzzer", "__Fuzzer"}));
    });
    std::ranges::sort(static_libc_);
    fold_between(Fold::standard_library, 20, [&](const Routine& routine) {
      return routine.fold == Fold::standard_library && std::ranges::binary_search(static_libc_, &routine);
    });
    fold_system_libraries();
    fold_logging();
    for (Routine& routine : graph_.routines) {
      const std::optional<Fold> chosen =
          chosen_fold(scope_, routine.name, source_of(routine), graph_.module_of(routine).path);
      if (chosen && routine.function != nullptr && (chosen == Fold::none || routine.fold == Fold::none))
        routine.fold = *chosen;
    }
    for (const Routine& routine : graph_.routines) fold_blocks(routine);
  }

 private:
  std::string_view source_of(const Routine& routine) const {
    const symbols::SourceMap& source = graph_.module_of(routine).source;
    const uint32_t scope = outermost_scope(source, routine.address);
    return scope != no_index ? path_of(source, source.functions[source.scopes[scope].function].declared) : "";
  }

  bool is_users(const Routine& routine) const {
    return &routine == &entry_ || (routine.symbol.starts_with("LLVMFuzzer") && !is_runtime_symbol(routine.symbol));
  }

  Fold by_name(const Routine& routine) const {
    if (is_users(routine)) return Fold::none;
    if (is_runtime_symbol(routine.symbol)) return Fold::runtime;
    if (routine.function == nullptr)
      return graph_.module_of(routine).fold == Fold::none ? Fold::excluded : graph_.module_of(routine).fold;
    if (routine.module == 0 && routine.address == graph_.modules[0].input->file().header().entry) return Fold::runtime;
    if (is_standard(routine.name, source_of(routine))) return Fold::standard_library;
    return is_logging_library(routine.name) ? Fold::logging : Fold::none;
  }

  // A sanitizer's memcmp is also __interceptor_memcmp, and a static C library's printf is also _IO_printf.
  void fold_by_aliases() {
    const program::Image& image = graph_.modules[0].program().image();
    const bool has_libc = std::ranges::count(image.symbols(), "__libc_start_main", &program::Symbol::name) > 0;
    for (const program::Symbol& symbol : image.symbols()) {
      const bool is_reserved =
          has_libc && symbol.name.starts_with('_') && !starts_with_any(symbol.name, {"_Z", "_R", "_GLOBAL_"});
      const Routine* found =
          is_reserved || is_runtime_symbol(symbol.name) ? graph_.routine_at(0, symbol.address) : nullptr;
      if (found == nullptr || is_users(*found) || (is_reserved && !source_of(*found).empty())) continue;
      writable(*found).fold = is_runtime_symbol(symbol.name) ? Fold::runtime : Fold::standard_library;
      if (is_reserved) static_libc_.push_back(found);
    }
  }

  // They come without source, and a project that uses one itself calls it from its own code.
  void fold_backtrace_crates() {
    bool is_used = false;
    std::vector<Routine*> members;
    for (Routine& routine : graph_.routines) {
      if (routine.fold == Fold::none && source_of(routine).empty() && !backtrace_crate_of(routine).empty())
        members.push_back(&routine);
    }
    if (members.empty()) return;
    for (const Routine& routine : graph_.routines) {
      if (routine.fold != Fold::none || !backtrace_crate_of(routine).empty()) continue;
      graph_.for_each_exit(routine, [&](Vertex, const Edge& edge) {
        is_used |= edge.kind == Edge::Kind::call && std::ranges::binary_search(members, &graph_.routine_of(edge.to));
      });
    }
    for (Routine* member : members) member->fold = is_used ? Fold::none : Fold::standard_library;
  }

  Routine& writable(const Routine& routine) {
    return graph_.routines[static_cast<size_t>(&routine - graph_.routines.data())];
  }

  // Neither kind of library calls the project's code by name, unlike a template.
  void fold_callees() {
    std::vector<const Routine*> pending = static_libc_;
    for (Routine& routine : graph_.routines) {
      graph_.for_each_exit(routine, [&](Vertex, const Edge& edge) {
        const bool is_driver =
            edge.kind == Edge::Kind::call && routine.symbol == "main" && !is_users(routine) &&
            starts_with_any(graph_.routine_of(edge.to).name, {"fuzzer::FuzzerDriver", "LLVMFuzzerRunDriver"});
        if (is_driver && source_of(routine).empty()) routine.fold = Fold::runtime;
      });
      if (routine.fold == Fold::runtime) pending.push_back(&routine);
    }
    while (!pending.empty()) {
      const Routine& caller = *pending.back();
      pending.pop_back();
      graph_.for_each_exit(caller, [&](Vertex, const Edge& edge) {
        if (edge.kind != Edge::Kind::call) return;
        const Routine& callee = graph_.routine_of(edge.to);
        if (callee.fold != Fold::none || is_users(callee) || &callee == main_ || !source_of(callee).empty()) return;
        writable(callee).fold = caller.fold;
        pending.push_back(&callee);
      });
    }
  }

  // A linker keeps an archive together, so a few functions between two of a library's are the library's as well.
  void fold_between(Fold fold, size_t longest_gap, const std::function<bool(const Routine&)>& is_certain) {
    size_t gap = SIZE_MAX;  // How many lie between here and the last certain one.
    for (size_t id = 0; id < graph_.routines.size() && graph_.routines[id].module == 0; ++id) {
      const Routine& routine = graph_.routines[id];
      if (is_certain(routine)) {
        for (size_t back = 1; gap <= longest_gap && back <= gap; ++back) {
          Routine& between = graph_.routines[id - back];
          if (between.fold != Fold::runtime) between.fold = fold;
        }
        gap = 0;
      } else {
        // The project's objects follow crtbegin.o.
        const bool is_own = is_users(routine) || (fold != Fold::runtime && routine.symbol == "frame_dummy") ||
                            (routine.fold == Fold::none && !source_of(routine).empty());
        gap = is_own || gap > longest_gap ? SIZE_MAX : gap + 1;
      }
    }
  }

  // One that the harness's own source calls is what it tests.
  void fold_system_libraries() {
    std::vector<bool> is_tested(graph_.modules.size());
    is_tested[entry_.module] = true;
    graph_.closure({entry_.entry}, [&](const Edge& edge) {
      if (edge.kind != Edge::Kind::call) return edge.is_inner();
      const Routine& callee = graph_.routine_of(edge.to);
      is_tested[callee.module] = true;
      return callee.module == entry_.module && !source_of(callee).empty() && source_of(callee) == source_of(entry_);
    });
    for (Routine& routine : graph_.routines) {
      if (routine.fold == Fold::none && graph_.module_of(routine).is_in_system_folder && !is_tested[routine.module])
        routine.fold = Fold::system_library;
    }
  }

  bool prints(const Routine& routine, int depth) const {
    if (routine.function == nullptr || routine.fold != Fold::none)
      return contains_any(routine.name, {"printf", "syslog", "puts", "perror", "__ostream_insert", "operator<<"}) ||
             routine.fold == Fold::logging;
    bool found = false;
    graph_.for_each_exit(routine, [&](Vertex, const Edge& edge) {
      found = found || (depth > 0 && edge.kind == Edge::Kind::call && prints(graph_.routine_of(edge.to), depth - 1));
    });
    return found;
  }

  // A name alone would fold log2() and the parser of a log's lines. What only logging leads to is logging too.
  void fold_logging() {
    static constexpr auto words = std::to_array<std::string_view>({"log", "logf", "logv", "vlog", "logger", "logging"});
    static constexpr auto other_work =
        std::to_array<std::string_view>({"parse", "read", "load", "decode", "scan", "replay", "process"});
    std::vector<Vertex> loggers;
    for (Routine& routine : graph_.routines) {
      if (routine.fold == Fold::none && !is_users(routine) && has_word(routine.name, words) &&
          !has_word(routine.name, other_work) && prints(routine, 3))
        routine.fold = Fold::logging;
      if (routine.fold == Fold::logging) loggers.push_back(routine.entry);
    }
    if (loggers.empty()) return;
    const std::vector<bool> is_below = graph_.closure(loggers, [](const Edge&) { return true; });
    const std::vector<bool> is_reached = graph_.closure({entry_.entry}, [](const Edge&) { return true; });
    const std::vector<bool> is_needed = graph_.closure({entry_.entry}, [&](const Edge& edge) {
      return !graph_.is_block(edge.to) || graph_.routine_of(edge.to).fold != Fold::logging;
    });
    for (Routine& routine : graph_.routines) {
      if (routine.fold == Fold::none && is_below[routine.entry] && is_reached[routine.entry] &&
          !is_needed[routine.entry])
        routine.fold = Fold::logging;
    }
  }

  // A block goes with the inlined function that has its last instruction.
  void fold_blocks(const Routine& routine) {
    const Module& module = graph_.module_of(routine);
    for (const Vertex block : routine.blocks()) graph_.blocks[block].is_folded = routine.fold != Fold::none;
    if (routine.fold == Fold::logging || routine.fold == Fold::system_library) return;
    for (const Routine::Piece& piece : routine.inlined) {
      if (!piece.ends_block) continue;
      const symbols::SourceFunction& function = module.source.functions[module.source.scopes[piece.scope].function];
      const auto [known, is_new] = inlined_.try_emplace(&function);
      if (is_new) known->second = fold_of_source(module, function, scope_);
      graph_.blocks[piece.block].is_folded = known->second != Fold::none;
    }
  }

  Graph& graph_;
  const Routine& entry_;
  const ScopePatterns& scope_;
  const Routine* main_;
  std::vector<const Routine*> static_libc_;
  std::unordered_map<const symbols::SourceFunction*, Fold> inlined_;
};

}  // namespace

Fold fold_of_library(std::string_view name, const ScopePatterns& scope) {
  const std::string_view file = base_name(name);
  if (matches(scope.include, "", "", file) && !matches(scope.exclude, "", "", file)) return Fold::none;
  if (starts_with_any(file, {"libasan.", "libubsan.", "libtsan.", "liblsan.", "libhwasan.", "libclang_rt."}))
    return Fold::runtime;
  return starts_with_any(file, {"libc.", "libm.", "libmvec.", "libdl.", "libpthread.", "librt.", "libutil.",
                                "libresolv.", "libanl.", "ld-linux", "ld-musl", "libstdc++.", "libc++.", "libc++abi.",
                                "libgcc_s.", "libunwind.", "libatomic.", "libgomp."})
             ? Fold::standard_library
             : Fold::none;
}

Fold fold_of_source(const Module& module, const symbols::SourceFunction& function, const ScopePatterns& scope) {
  const std::string_view path = path_of(module.source, function.declared);
  const Fold usual = is_standard(function.name, path)    ? Fold::standard_library
                     : is_logging_library(function.name) ? Fold::logging
                                                         : Fold::none;
  const std::optional<Fold> chosen = chosen_fold(scope, function.name, path, module.path);
  return chosen && (chosen == Fold::none || usual == Fold::none) ? *chosen : usual;
}

void fold_graph(Graph& graph, const Routine& entry, const ScopePatterns& scope) { Folder(graph, entry, scope).run(); }

bool is_runtime_symbol(std::string_view symbol) {
  static constexpr auto start_up = std::to_array<std::string_view>(
      {"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux",
       "call_weak_fn", "__wrap_main", "_dl_relocate_static_pie", "LLVMFuzzerRunDriver", "LLVMFuzzerMutate"});
  return std::ranges::count(start_up, symbol) > 0 ||
         starts_with_any(symbol, {"asan.module_",
                                  "msan.module_",
                                  "tsan.module_",
                                  "sancov.module_",
                                  "_sub_I_",
                                  "_sub_D_",
                                  "__afl_",
                                  "afl_",
                                  "__cmplog",
                                  "__llvm_",
                                  "lprof",
                                  "__gcov",
                                  "gcov_",
                                  "__stack_chk_fail",
                                  "_GLOBAL__sub_I_Fuzzer",
                                  "_GLOBAL__sub_I_sanitizer_",
                                  "_GLOBAL__sub_I_asan_",
                                  "_GLOBAL__sub_I_ubsan_",
                                  "_GLOBAL__sub_I_lsan_",
                                  "__aarch64_"}) ||
         contains_any(symbol, {"__sanitizer", "__sancov", "__asan", "__ubsan", "__lsan", "__msan", "__tsan",
                               "__intercept", "N6fuzzer", "NK6fuzzer", "__Fuzzer"});
}

bool has_word(std::string_view name, std::span<const std::string_view> wanted) {
  name = cut(name, '<').first;
  const auto is_upper = [&](size_t at) { return name[at] >= 'A' && name[at] <= 'Z'; };
  for (size_t start = 0, end = 1; start < name.size(); start = end, end += 1) {
    if (!is_letter(name[start])) continue;
    while (end < name.size() && (is_letter(name[end]) || is_digit(name[end])) && (!is_upper(end) || is_upper(end - 1)))
      ++end;
    if (std::ranges::count(wanted, lower_case(name.substr(start, end - start))) > 0) return true;
  }
  return false;
}

}  // namespace binsmith::reach
