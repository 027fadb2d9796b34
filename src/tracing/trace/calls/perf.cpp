// What perf_event_open is asked to count, as far as strace shows it without -v.
#include "base/text.h"
#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

struct PerfRequest {
  uint32_t kind, size;
  uint64_t event, period, sampled, format, switches;
};

// One for each bit. The precision takes two.
constexpr std::string_view perf_switches =
    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq inherit_stat "
    "enable_on_exec task watermark precise_ip - mmap_data sample_id_all exclude_host exclude_guest "
    "exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward "
    "namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap";

void write_perf_switches(Decoder& out, uint64_t switches) {
  constexpr std::array precisions{"arbitrary skid", "constant skid", "requested to have 0 skid", "must have 0 skid"};
  for (const std::string_view name : split(perf_switches, " ")) {
    if (name == "precise_ip") {
      out << ", precise_ip=" << (switches & 3) << " /* " << precisions[switches & 3] << " */";
    } else if (name != "-" && (out.is_verbose || (switches & 1))) {
      out << ", " << name << '=' << (switches & 1);
    }
    switches >>= 1;
  }
}

}  // namespace

void perf_attributes(Decoder& out, uint64_t value) {
  const auto request = out.fetch<PerfRequest>(value);
  if (!request) return;
  const std::array<Type, 3> event_types{perf_hardware_events, perf_software_events, size};
  constexpr uint64_t frequency_switch = 1 << 10;
  out << "{type=" << perf_types(request->kind) << ", size=" << perf_sizes(request->size) << ", config=";
  out.write(request->kind < event_types.size() ? event_types[request->kind] : hex, request->event);
  out << (request->switches & frequency_switch ? ", sample_freq=" : ", sample_period=") << request->period
      << ", sample_type=" << perf_samples(request->sampled) << ", read_format=" << perf_formats(request->format);
  write_perf_switches(out, request->switches);
  out << ", ...}";
}

}  // namespace binsmith::trace::type
