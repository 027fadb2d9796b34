// Passes the kernel structures of many kinds. Every call either fails or changes only what is this process's own.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/errqueue.h>
#include <linux/filter.h>
#include <linux/if_alg.h>
#include <linux/if_packet.h>
#include <linux/inet_diag.h>
#include <linux/keyctl.h>
#include <linux/landlock.h>
#include <linux/mempolicy.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <linux/rtnetlink.h>
#include <linux/seccomp.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <linux/vm_sockets.h>
#include <net/if.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <unistd.h>

#define CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#define OF(type, ...) &(type){__VA_ARGS__}, sizeof(type)

char buffer[32768];

// Builds a netlink message. Unless it is marked as a request, the kernel passes over it.
struct nlmsghdr* header = (struct nlmsghdr*)buffer;

void* append(const void* bytes, size_t size) {
  void* place = memcpy(buffer + header->nlmsg_len, bytes, size);
  header->nlmsg_len += NLMSG_ALIGN(size);
  return place;
}

void begin(int type, int flags, const void* body, size_t size) {
  memset(buffer, 0, sizeof buffer);
  *header = (struct nlmsghdr){sizeof *header, type, flags};
  append(body, size);
}

struct nlattr* attribute(int type, const void* value, size_t size) {
  struct nlattr* start = append(OF(struct nlattr, sizeof *start + size, type));
  append(value, size);
  return start;
}

void end_nest(struct nlattr* start) { start->nla_len = buffer + header->nlmsg_len - (char*)start; }

// Whole, and then cut short at several places.
void send_message(int socket) {
  for (int size = header->nlmsg_len; size > 0; size -= 7) send(socket, buffer, size, 0);
}

int netlink_socket(int protocol) {
  int made = socket(AF_NETLINK, SOCK_RAW, protocol);
  bind(made, (void*)OF(struct sockaddr_nl, AF_NETLINK));
  return made;
}

void links(int route) {
  begin(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, OF(struct ifinfomsg, AF_UNSPEC, 0, 772, 1, IFF_UP | IFF_LOOPBACK, -1));
  attribute(IFLA_IFNAME, "lo", 3), attribute(IFLA_MTU, OF(int, 999)), attribute(IFLA_ADDRESS, "\1\2\3\4\5\377", 6);
  attribute(IFLA_STATS, OF(struct rtnl_link_stats, 1, 2)), attribute(IFLA_MAP, OF(struct rtnl_link_ifmap, 16));
  attribute(IFLA_EXT_MASK, OF(int, 1)), attribute(999, "?", 1);
  struct nlattr *outer = attribute(IFLA_LINKINFO | NLA_F_NESTED, "", 0), *inner;
  attribute(IFLA_INFO_KIND, "bridge", 7), inner = attribute(IFLA_INFO_DATA, "", 0);
  attribute(IFLA_BR_MAX_AGE, OF(int, 150)), attribute(IFLA_BR_ROOT_ID, "\200\0abcdef", 8);
  end_nest(inner), end_nest(outer);
  outer = attribute(IFLA_AF_SPEC, "", 0), inner = attribute(AF_INET, "", 0);
  attribute(IFLA_INET_CONF, OF(long, 1)), end_nest(inner), inner = attribute(AF_INET6, "", 0);
  attribute(IFLA_INET6_CONF, OF(long, 64L << 32)), attribute(IFLA_INET6_TOKEN, &in6addr_loopback, 16);
  end_nest(inner), end_nest(outer);
  send(route, buffer, header->nlmsg_len, 0);
}

void netlink(void) {
  int route = netlink_socket(NETLINK_ROUTE);
  links(route);
  begin(RTM_DELROUTE, 0, OF(struct rtmsg, AF_INET, 8, 0, 0, RT_TABLE_MAIN, RTPROT_BOOT, RT_SCOPE_LINK, RTN_UNICAST));
  attribute(RTA_DST, "\177\0\0\0", 4), attribute(RTA_OIF, OF(int, 1)), attribute(RTA_TABLE, OF(int, 77));
  struct nlattr* hops = attribute(RTA_MULTIPATH, OF(struct rtnexthop, 16, RTNH_F_ONLINK, 2, 1));
  attribute(RTA_GATEWAY, "\177\0\0\2", 4), end_nest(hops), send_message(route);
  begin(RTM_NEWADDR, 0, OF(struct ifaddrmsg, AF_INET6, 128, IFA_F_PERMANENT, RT_SCOPE_HOST, 1));
  attribute(IFA_ADDRESS, &in6addr_loopback, 16), attribute(IFA_LABEL, "lo:1", 5), send_message(route);
  begin(RTM_GETNEIGH, NLM_F_DUMP, OF(struct ndmsg, AF_INET, 0, 0, 1, NUD_STALE, NTF_ROUTER, RTN_LOCAL));
  attribute(NDA_LLADDR, "abcdef", 6), attribute(NDA_CACHEINFO, OF(struct nda_cacheinfo, 1, 2, 3, 4));
  send_message(route);
  begin(NLMSG_ERROR, NLM_F_CAPPED | NLM_F_ACK_TLVS, OF(struct nlmsgerr, -1, {99, RTM_NEWRULE}));
  attribute(NLMSGERR_ATTR_MSG, "why not", 8), send_message(route);

  // The kernel's own answer.
  begin(RTM_GETADDR, NLM_F_REQUEST, OF(struct ifaddrmsg, AF_UNIX));
  struct msghdr message = {OF(struct sockaddr_nl, AF_NETLINK), &(struct iovec){buffer, header->nlmsg_len}, 1};
  sendmsg(route, &message, 0), recv(route, buffer, 99, MSG_PEEK);
  message.msg_iov->iov_len = 99, recvmsg(route, &message, 0);

  int diagnosis = netlink_socket(NETLINK_SOCK_DIAG);
  begin(SOCK_DIAG_BY_FAMILY, 0, OF(struct inet_diag_msg, AF_INET, 10, .id = {htons(80), .idiag_if = 1}));
  attribute(INET_DIAG_CONG, "cubic", 6), send_message(diagnosis);
  begin(SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, OF(struct unix_diag_req, AF_UNIX, .udiag_states = 6, .udiag_show = 5));
  send(diagnosis, buffer, header->nlmsg_len, 0);
}

void control(int level, int type, const void* data, size_t size) {
  struct cmsghdr* first = memset(buffer, 0, 200);
  *first = (struct cmsghdr){CMSG_LEN(size), level, type};
  memcpy(CMSG_DATA(first), data, size);
  sendmsg(-1, &(struct msghdr){.msg_control = buffer, .msg_controllen = CMSG_SPACE(size)}, 0);
  sendmsg(-1, &(struct msghdr){.msg_control = buffer, .msg_controllen = CMSG_SPACE(size) + 20}, 0);
}

void sockets(void) {
  control(SOL_SOCKET, SCM_CREDENTIALS, OF(struct ucred, 0, -1, 2));
  control(SOL_SOCKET, SO_TIMESTAMP, OF(struct timeval, 1, 2));
  control(SOL_SOCKET, SO_TIMESTAMPING, OF(struct scm_timestamping, {{1, 2}}));
  control(SOL_IP, IP_PKTINFO, OF(struct in_pktinfo, 1, {127}));
  control(SOL_IP, IP_TOS, "\20\0", 2), control(SOL_IP, IP_TTL, OF(int, 64));

  bind(-1, (void*)OF(struct sockaddr_ll, AF_PACKET, htons(0x800), 1, 1, PACKET_BROADCAST, 3, "a\1"));
  bind(-1, (void*)OF(struct sockaddr_vm, AF_VSOCK, 0, 80, VMADDR_CID_HOST));
  bind(-1, (void*)OF(struct sockaddr_alg, AF_ALG, "hash", 0, 0, "sha1"));
  bind(-1, (void*)OF(struct sockaddr_in6, AF_INET6, htons(1), htonl(2), {0xfe, 0x80}, 1));
  setsockopt(-1, SOL_IP, IP_ADD_MEMBERSHIP, OF(struct ip_mreq, {224}));
  setsockopt(-1, SOL_IPV6, IPV6_ADD_MEMBERSHIP, OF(struct ipv6_mreq, {0xff, 2}, 1));
  setsockopt(-1, SOL_PACKET, PACKET_ADD_MEMBERSHIP, OF(struct packet_mreq, 1, PACKET_MR_PROMISC, 2, "ab"));
  setsockopt(-1, SOL_SOCKET, SO_KEEPALIVE, "a", 1), setsockopt(-1, SOL_RAW, 1, OF(int, ~9));

  int udp = socket(AF_INET, SOCK_DGRAM, 0);
  getsockopt(udp, SOL_SOCKET, SO_LINGER, buffer, &(socklen_t){6});
  struct ifreq request = {"lo"};
  ioctl(udp, SIOCGIFFLAGS, &request), ioctl(udp, SIOCGIFADDR, &request), ioctl(udp, SIOCGIFHWADDR, &request);
  ioctl(udp, SIOCGIFINDEX, &request), ioctl(udp, SIOCGIFNAME, &request), ioctl(-1, SIOCSIFMTU, &request);
  ioctl(udp, SIOCGIFCONF, &(struct ifconf){80, buffer}), ioctl(-1, TIOCMSET, &(int){TIOCM_DTR});
  ioctl(open("/dev/ptmx", O_RDWR | O_NOCTTY), TCGETS, buffer);
}

void system_v(void) {
  int segment = shmget(IPC_PRIVATE, 99, 0600), queue = msgget(IPC_PRIVATE, 0600), set = semget(IPC_PRIVATE, 2, 0600);
  shmctl(segment, IPC_STAT, (void*)buffer), shmctl(segment, IPC_SET, (void*)buffer), shmctl(0, IPC_INFO, (void*)buffer);
  msgctl(queue, IPC_STAT, (void*)buffer), msgctl(queue, IPC_SET, (void*)buffer), msgctl(0, IPC_INFO, (void*)buffer);
  semctl(set, 0, IPC_STAT, buffer), semctl(set, 0, IPC_SET, buffer), semctl(0, 0, IPC_INFO, buffer);
  shmctl(segment, IPC_RMID, 0), msgctl(queue, IPC_RMID, 0), semctl(set, 0, IPC_RMID, 0);
  shmget(7, 0, SHM_HUGETLB | 21 << 26);
}

void programs(void) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_CPU),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 9, 1, 0), BPF_STMT(BPF_MISC | BPF_TXA, 0),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1), BPF_STMT(0xffff, 1)};
  struct sock_fprog filter = {5, steps};
  setsockopt(-1, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), CALL(seccomp, SECCOMP_GET_NOTIF_SIZES, 0, buffer);
  CALL(bpf, BPF_MAP_CREATE, &(union bpf_attr){.map_type = BPF_MAP_TYPE_HASH, .map_name = "name"}, 72);
  CALL(bpf, BPF_MAP_UPDATE_ELEM, &(union bpf_attr){.map_fd = -1, .flags = BPF_EXIST}, 32);
  struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV, 1, 2, -3, 4}};
  CALL(bpf, BPF_PROG_LOAD, &(union bpf_attr){.insn_cnt = 1, .insns = (long)code, .license = (long)"GPL"}, 128);
}

void others(void) {
  unsigned long nodes[] = {1, 0};
  CALL(mbind, 1L, 2L, (long)(MPOL_BIND | MPOL_F_STATIC_NODES), nodes, 65L, MPOL_MF_STRICT);
  CALL(move_pages, 0, 2L, nodes, 0L, buffer, 1 << 20), CALL(adjtimex, 1L);
  CALL(landlock_create_ruleset, nodes, 8L, 1 << 20), CALL(landlock_add_rule, -1, LANDLOCK_RULE_PATH_BENEATH, nodes, 0);
  CALL(mount_setattr, -1, "none", AT_RECURSIVE, OF(struct mount_attr, MOUNT_ATTR_RDONLY, 0, MS_PRIVATE));
  CALL(fsconfig, -1, FSCONFIG_SET_STRING, "key", "value", 0), CALL(swapon, "none", 0x8005);
  CALL(keyctl, KEYCTL_SETPERM, 1, 0x3f000000), CALL(keyctl, KEYCTL_READ, 1, buffer, 9L);
  CALL(io_submit, 0L, 1L, &(struct iocb*){&(struct iocb){.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_buf = (long)"ab", 2}});
  prctl(PR_GET_TSC, buffer), prctl(PR_SET_PTRACER, -1L), prctl(PR_MCE_KILL_GET, 0L, 0L, 0L, 0L);
  prctl(PR_GET_SPECULATION_CTRL, 0L, 0L, 0L, 0L), prctl(PR_SET_MM, PR_SET_MM_BRK, 0L, 0L, 1L);
  CALL(memfd_create, "a name that is longer than thirty-two bytes", -1 << 26), CALL(personality, -1);
}

int main(void) {
  closefrom(3), getppid();
  netlink(), sockets(), system_v(), programs(), others();
}
