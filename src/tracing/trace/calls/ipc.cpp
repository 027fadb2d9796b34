// System V's segments, queues and semaphores, and POSIX's queues.
#include <fcntl.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

constexpr uint32_t wide_ipc_flag = 0x100;  // IPC_64, which old architectures add to a command.

// IPC_SET takes only a few members from the structure that IPC_STAT fills.
void write_permissions(Decoder& out, std::string_view name, const ipc_perm& owner) {
  id(out << '{' << name << "={uid=", owner.uid);
  id(out << ", gid=", owner.gid);
  out << ", mode=" << Octal{owner.mode};
  if (out.has_returned) {
    id(out << ", key=" << static_cast<uint32_t>(owner.__key) << ", cuid=", owner.cuid);
    id(out << ", cgid=", owner.cgid);
  }
  out << '}';
}

void segment_at(Decoder& out, uint64_t value) {
  const auto segment = out.fetch<shmid_ds>(value);
  if (!segment) return;
  write_permissions(out, "shm_perm", segment->shm_perm);
  if (out.has_returned) {
    out << ", shm_segsz=" << segment->shm_segsz << ", shm_cpid=" << Pid{segment->shm_cpid}
        << ", shm_lpid=" << Pid{segment->shm_lpid} << ", shm_nattch=" << segment->shm_nattch
        << ", shm_atime=" << segment->shm_atime << ", shm_dtime=" << segment->shm_dtime
        << ", shm_ctime=" << segment->shm_ctime;
  }
  out << '}';
}

void queue_at(Decoder& out, uint64_t value) {
  const auto queue = out.fetch<msqid_ds>(value);
  if (!queue) return;
  write_permissions(out, "msg_perm", queue->msg_perm);
  if (out.has_returned) {
    out << ", msg_stime=" << queue->msg_stime << ", msg_rtime=" << queue->msg_rtime
        << ", msg_ctime=" << queue->msg_ctime << ", msg_qnum=" << queue->msg_qnum;
  }
  out << ", msg_qbytes=" << queue->msg_qbytes;
  if (out.has_returned) out << ", msg_lspid=" << queue->msg_lspid << ", msg_lrpid=" << queue->msg_lrpid;
  out << '}';
}

void semaphores_at(Decoder& out, uint64_t value) {
  const auto set = out.fetch<semid_ds>(value);
  if (!set) return;
  write_permissions(out, "sem_perm", set->sem_perm);
  if (out.has_returned) {
    out << ", sem_otime=" << set->sem_otime << ", sem_ctime=" << set->sem_ctime << ", sem_nsems=" << set->sem_nsems;
  }
  out << '}';
}

constexpr auto segment_limits =
    std::to_array<Member>({{"shmmax", 8}, {"shmmin", 8}, {"shmmni", 8}, {"shmseg", 8}, {"shmall", 8}});
constexpr auto segment_use = std::to_array<Member>({{"used_ids", 4, i32},
                                                    {"shm_tot", 8},
                                                    {"shm_rss", 8},
                                                    {"shm_swp", 8},
                                                    {"swap_attempts", 8},
                                                    {"swap_successes", 8}});
constexpr auto queue_limits = std::to_array<Member>({{"msgpool", 4, i32},
                                                     {"msgmap", 4, i32},
                                                     {"msgmax", 4, i32},
                                                     {"msgmnb", 4, i32},
                                                     {"msgmni", 4, i32},
                                                     {"msgssz", 4, i32},
                                                     {"msgtql", 4, i32},
                                                     {"msgseg", 2}});
constexpr auto semaphore_limits = std::to_array<Member>({{"semmap", 4, i32},
                                                         {"semmni", 4, i32},
                                                         {"semmns", 4, i32},
                                                         {"semmnu", 4, i32},
                                                         {"semmsl", 4, i32},
                                                         {"semopm", 4, i32},
                                                         {"semume", 4, i32},
                                                         {"semusz", 4, i32},
                                                         {"semvmx", 4, i32},
                                                         {"semaem", 4, i32}});

constexpr auto segment_cases = std::to_array<Case<Rest>>({
    {"IPC_SET", {segment_at}},
    {"IPC_STAT SHM_STAT SHM_STAT_ANY", {filled(segment_at)}},
    {"IPC_INFO", {filled(struct_at<segment_limits>)}},
    {"SHM_INFO", {filled(struct_at<segment_use>)}},
});
constexpr auto queue_cases = std::to_array<Case<Rest>>({
    {"IPC_SET", {queue_at}},
    {"IPC_STAT MSG_STAT MSG_STAT_ANY", {filled(queue_at)}},
    {"IPC_INFO MSG_INFO", {filled(struct_at<queue_limits>)}},
});
constexpr auto semaphore_cases = std::to_array<Case<Rest>>({
    {"IPC_SET", {semaphores_at}},
    {"IPC_STAT SEM_STAT SEM_STAT_ANY", {filled(semaphores_at)}},
    {"IPC_INFO SEM_INFO", {filled(struct_at<semaphore_limits>)}},
});

std::pair<const Names&, std::span<const Case<Rest>>> ipc_kind(const Decoder& call) {
  if (call.syscall->name == "semctl") return {semaphore_commands, semaphore_cases};
  if (call.syscall->name == "shmctl") return {segment_commands, segment_cases};
  return {queue_commands, queue_cases};
}

void write_queue_message(Decoder& out, uint64_t address, uint64_t size) {
  if (const auto kind = out.fetch<long>(address)) {
    (out << "{mtype=" << *kind << ", mtext=").buffer(address + sizeof(long), size);
    out << '}';
  }
}

constexpr uint32_t permission_bits = 0777;

}  // namespace

void ipc_key(Decoder& out, uint64_t value) {
  static_cast<key_t>(value) == IPC_PRIVATE ? void(out.spell(0, "IPC_PRIVATE")) : hex32(out, value);
}

void ipc_flags(Decoder& out, uint64_t value) {
  const uint32_t rest = static_cast<uint32_t>(value) & ~permission_bits;
  if (rest != 0) out << creation_flags(rest) << '|';
  out << Octal{value & permission_bits};
}

void shmget_flags(Decoder& out, uint64_t value) {
  const uint32_t page_bits = static_cast<uint32_t>(value) >> 26, rest = value & ((1U << 26) - 1) & ~permission_bits;
  if (rest != 0) out << segment_flags(rest) << '|';
  if (page_bits != 0) write_page_size(out, page_bits, "SHM_HUGE_SHIFT"), out << '|';
  out << Octal{value & permission_bits};
}

void ipc_command(Decoder& out, uint64_t value) {
  if (value & wide_ipc_flag) out.spell(Hex{wide_ipc_flag}, "IPC_64") << '|';
  out << ipc_kind(out).first(value & ~uint64_t{wide_ipc_flag});
}

void ipc_argument(Decoder& out, uint64_t value) {
  if (!out.syscall->is_native) return address(out, value);
  const auto [commands, cases] = ipc_kind(out);
  write_case(out, cases, commands(out.registers[out.index - 1] & ~uint64_t{wide_ipc_flag}), {address});
}

void semaphore_operations(Decoder& out, uint64_t value) {
  out.array<sembuf>(value, static_cast<uint32_t>(out.next_argument()), [&](const sembuf& step) {
    out << "{sem_num=" << step.sem_num << ", sem_op=" << step.sem_op
        << ", sem_flg=" << semaphore_flags(static_cast<uint16_t>(step.sem_flg)) << '}';
  });
}

void queue_message(Decoder& out, uint64_t value) { write_queue_message(out, value, out.next_argument()); }

void queue_attributes(Decoder& out, uint64_t value) {
  const bool is_opening = out.syscall->name == "mq_open";
  if (is_opening && !(out.registers[1] & O_CREAT)) return out.omit();
  if (const auto queue = out.fetch<std::array<int64_t, 8>>(value)) {
    (out << "{mq_flags=").write(is_opening ? Type(hex) : queue_modes, static_cast<uint64_t>((*queue)[0]));
    out << ", mq_maxmsg=" << (*queue)[1] << ", mq_msgsize=" << (*queue)[2] << ", mq_curmsgs=" << (*queue)[3] << '}';
  }
}

}  // namespace binsmith::trace::type
