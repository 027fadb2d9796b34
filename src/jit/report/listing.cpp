#include "jit/report/listing.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstring>

#include "base/descriptor.h"
#include "base/text.h"
#include "jit/report/say.h"
#include "jit/report/stats.h"

namespace binsmith::jit {
namespace {

constexpr size_t left_width = 124;

std::string operand(const Body& body, Ref ref) {
  const Node& node = body.nodes[ref];
  if (node.op == Op::constant) return fmt::format("{:#x}", node.immediate);
  return node.op == Op::stack ? "stack" : fmt::format("v{}", ref);
}

std::string text_of(const Body& body, Ref ref) {
  const Node& node = body.nodes[ref];
  const std::string a = operand(body, node.a);
  const std::string b = operand(body, node.b);
  const std::string name = fmt::format("{}{}", name_of(node.op), node.size == 8 ? "" : std::to_string(8 * node.size));
  switch (node.op) {
    case Op::load: return fmt::format("v{} = {} [{}{:+#x}]", ref, name, a, node.immediate);
    case Op::store: return fmt::format("{} [{}{:+#x}], {}", name, a, node.immediate, b);
    case Op::guard: return fmt::format("v{}: guard {} {}", ref, name_of(node.condition), a);
    case Op::apart: return fmt::format("v{}: guard {} apart from {}", ref, a, b);
    case Op::holds: return fmt::format("v{} = {} {}", ref, name_of(node.condition), a);
    case Op::select:
      return fmt::format("v{} = {} {} ? {} : {}", ref, name_of(node.condition), a, b, operand(body, node.c));
    case Op::input: return fmt::format("v{} = input", ref);
    case Op::extend_signed:
    case Op::float_root:
    case Op::integer_to_float:
    case Op::float_to_integer: return fmt::format("v{} = {} {}", ref, name, a);
    default: return node.op < Op::apart ? fmt::format("v{} = {} {}, {}", ref, name, a, b) : name;
  }
}

// Each node, with the machine code that was written for it.
void add_compiled(std::vector<std::string>& lines, const Body& body, const Lowered& lowered, Ref ref) {
  if (body.nodes[ref].op == Op::constant || ref == stack_ref) return;
  std::string node = text_of(body, ref);
  for (uint64_t at = lowered.addresses[ref]; at < lowered.addresses[ref + 1];) {
    const auto code = std::span(lowered.code).subspan(at - lowered.address);
    lines.push_back(fmt::format("{:40} {:x}  {}", std::exchange(node, ""), at, disassemble(code, at)));
    at += std::max<uint8_t>(decode(code, at).length, 1);
  }
  if (!node.empty()) lines.push_back(node);
}

void put(std::FILE* file, const std::string& text) {
  // The program's own work matters more than its listing, so a full disk does not stop it.
  if (std::fwrite(text.data(), 1, text.size(), file) == text.size()) std::fflush(file);
}

void add_to_perf_map(const Trace& trace, const Lowered& lowered) {
  // perf looks nowhere else. It is opened each time, as the process may have forked.
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const Descriptor map(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0644));
  dprintf(map.get(), "%s",
          fmt::format("{:x} {:x} trace {} of {} {:#x}\n", lowered.address, lowered.code.size(), trace.number,
                      kind_of_tree(trace.tree->tally.hook), trace.tree->junction.id)
              .c_str());
}

}  // namespace

Listing::Listing(const std::string& path, bool perf_map) : wants_perf_map_(perf_map) {
  if (path.empty()) return;
  file_ = std::fopen(path.c_str(), "we");
  if (file_ == nullptr) say("binsmith-jit: cannot write the listing {}: {}\n", printable(path), std::strerror(errno));
}

std::vector<std::string> Listing::recorded(const Step& step, size_t number) {
  const Instruction& instruction = *step.instruction;
  const std::span code(pointer_to<const uint8_t>(instruction.address), instruction.length);
  static constexpr auto hooks = std::to_array<std::string_view>(
      {"", "LOOP", "CALL", "RETURN", "MERGE", "UNTRACED", "RESUME", "LEAVE", "PROMOTE", "REGION", "OBJECT", "LOCALS",
       "STRUCT", "PROMOTE_WITH", "FOLLOWS", "UNSHARED", "IN_TRACES"});
  const std::string text = instruction.hook == Hook::none ? disassemble(code, instruction.address)
                                                          : std::string(hooks[static_cast<size_t>(instruction.hook)]);
  std::vector<std::string> lines = {fmt::format("{:5} {:12x} {:22} {:48} {}", number, instruction.address,
                                                fmt::format("{:02x}", fmt::join(code, "")), text,
                                                symbols_.name_at(instruction.address))};
  if (step.stays_call != Reason::none) {
    lines.push_back(
        fmt::format("{:19}{} stays a call: {}", "", symbols_.name_at(step.next), describe(step.stays_call)));
  }
  return lines;
}

std::string Listing::ending(const Path& path) {
  if (path.end == Path::End::loop) return "loops";
  if (path.end == Path::End::link) return fmt::format("goes on at {:#x}", path.junction.id);
  std::string text = fmt::format("leaves at {}: {}", symbols_.name_at(path.stopped_at), describe(path.reason));
  if (path.reason != Reason::unsupported) return text;
  return fmt::format("{} `{}`", text, disassemble({pointer_to<const uint8_t>(path.stopped_at), 15}, path.stopped_at));
}

void Listing::add(const Trace& trace, const Path& path, const Lowered& lowered) {
  if (wants_perf_map_) add_to_perf_map(trace, lowered);
  if (file_ == nullptr) return;
  const Body& body = trace.body;
  std::string text =
      fmt::format("trace {}: {} {:#x}", trace.number, kind_of_tree(trace.tree->tally.hook), trace.tree->junction.id);
  if (const Exit* origin = trace.origin)
    text += fmt::format(", from v{} of trace {}", origin->lowered.node, origin->trace->number);
  text += fmt::format("; {} instructions recorded, {} written; {}\n", path.steps.size(), lowered.instructions,
                      ending(path));

  Ref ref = 0;
  for (size_t step = 0; step < path.steps.size() || ref < body.nodes.size(); ++step) {
    std::vector<std::string> left =
        step < path.steps.size() ? recorded(path.steps[step], step) : std::vector<std::string>();
    std::vector<std::string> right;
    for (; ref < body.nodes.size() && body.steps[ref] <= step; ++ref) add_compiled(right, body, lowered, ref);
    left.resize(std::max(left.size(), right.size()));
    for (size_t line = 0; line < left.size(); ++line) {
      text +=
          line < right.size() ? fmt::format("{:{}} | {}\n", left[line], left_width, right[line]) : left[line] + '\n';
    }
  }
  put(file_, text + '\n');
}

void Listing::add_failure(const Path& path, Reason reason) {
  if (file_ == nullptr) return;
  put(file_, fmt::format("no trace from {}: {}; {} instructions recorded; {}\n\n", symbols_.name_at(path.start),
                         describe(reason), path.steps.size(), ending(path)));
}

}  // namespace binsmith::jit
