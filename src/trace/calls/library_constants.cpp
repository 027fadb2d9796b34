// The constants that the kernel's headers leave to the C library.
#include <dirent.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "trace/calls/constants.h"

// The kernel's name for it.
#define MSG_PROBE MSG_PROXY

// statfs sets this to say that it filled the flags. It is in no header.
#define ST_VALID 0x20

namespace binsmith::trace::type {

// Files
const Names access_modes = FLAGS("?_OK", F_OK, R_OK, W_OK, X_OK);
const Names file_types = CHOICE("", S_IFREG, S_IFDIR, S_IFLNK, S_IFCHR, S_IFBLK, S_IFIFO, S_IFSOCK);
const Names entry_types =
    CHOICE("DT_???", DT_UNKNOWN, DT_FIFO, DT_CHR, DT_DIR, DT_BLK, DT_REG, DT_LNK, DT_SOCK, DT_WHT);
const Names statfs_flags = FLAGS("ST_???", ST_VALID, ST_RDONLY, ST_NOSUID, ST_NODEV, ST_NOEXEC, ST_SYNCHRONOUS,
                                 ST_MANDLOCK, ST_NOATIME, ST_NODIRATIME, ST_RELATIME);
const Names splice_flags = FLAGS("SPLICE_F_???", SPLICE_F_MOVE, SPLICE_F_NONBLOCK, SPLICE_F_MORE, SPLICE_F_GIFT);
const Names eventfd_flags = FLAGS("EFD_???", EFD_SEMAPHORE, EFD_CLOEXEC, EFD_NONBLOCK);
const Names unmount_flags = FLAGS("MNT_???", MNT_FORCE, MNT_DETACH, MNT_EXPIRE, UMOUNT_NOFOLLOW);

// System V communication
const Names creation_flags = FLAGS("", IPC_CREAT, IPC_EXCL, IPC_NOWAIT);
const Names ipc_commands = CHOICE("IPC_???", IPC_RMID, IPC_SET, IPC_STAT, IPC_INFO);
const Names semaphore_commands =
    CHOICE("SEM_???", GETPID, GETVAL, GETALL, GETNCNT, GETZCNT, SETVAL, SETALL, SEM_STAT, SEM_INFO, SEM_STAT_ANY);
const Names segment_commands = CHOICE("SHM_???", SHM_LOCK, SHM_UNLOCK, SHM_STAT, SHM_INFO, SHM_STAT_ANY);
const Names queue_commands = CHOICE("MSG_???", MSG_STAT, MSG_INFO, MSG_STAT_ANY);
const Names attach_flags = FLAGS("SHM_???", SHM_RDONLY, SHM_RND, SHM_REMAP, SHM_EXEC);
const Names semaphore_flags = FLAGS("SEM_???", SEM_UNDO, IPC_NOWAIT);
const Names queue_flags = FLAGS("MSG_???", MSG_NOERROR, MSG_EXCEPT, MSG_COPY, IPC_NOWAIT);

// Sockets
const Names families = CHOICE("AF_???", AF_UNSPEC, AF_UNIX, AF_INET, AF_AX25, AF_IPX, AF_APPLETALK, AF_BRIDGE, AF_INET6,
                              AF_KEY, AF_NETLINK, AF_PACKET, AF_RDS, AF_PPPOX, AF_LLC, AF_IB, AF_MPLS, AF_CAN, AF_TIPC,
                              AF_BLUETOOTH, AF_RXRPC, AF_ALG, AF_NFC, AF_VSOCK, AF_KCM, AF_SMC, AF_XDP, AF_MCTP);
const Names socket_kinds =
    CHOICE("SOCK_???", SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_RDM, SOCK_SEQPACKET, SOCK_DCCP, SOCK_PACKET);
const Names socket_flags = FLAGS("SOCK_???", SOCK_CLOEXEC, SOCK_NONBLOCK);
const Names socket_types = Names(socket_flags).with_field(0xf, socket_kinds);
const Names ip_protocols = CHOICE("IPPROTO_???", IPPROTO_IP, IPPROTO_ICMP, IPPROTO_IGMP, IPPROTO_IPIP, IPPROTO_TCP,
                                  IPPROTO_UDP, IPPROTO_DCCP, IPPROTO_IPV6, IPPROTO_GRE, IPPROTO_ESP, IPPROTO_AH,
                                  IPPROTO_ICMPV6, IPPROTO_SCTP, IPPROTO_UDPLITE, IPPROTO_RAW, IPPROTO_MPTCP);
const Names netlink_protocols = CHOICE("NETLINK_???", NETLINK_ROUTE, NETLINK_USERSOCK, NETLINK_SOCK_DIAG, NETLINK_XFRM,
                                       NETLINK_SELINUX, NETLINK_AUDIT, NETLINK_CONNECTOR, NETLINK_NETFILTER,
                                       NETLINK_KOBJECT_UEVENT, NETLINK_GENERIC, NETLINK_RDMA, NETLINK_CRYPTO);
const Names shutdown_modes = CHOICE("SHUT_???", SHUT_RD, SHUT_WR, SHUT_RDWR);
const Names message_flags =
    FLAGS("MSG_???", MSG_OOB, MSG_PEEK, MSG_DONTROUTE, MSG_CTRUNC, MSG_PROBE, MSG_TRUNC, MSG_DONTWAIT, MSG_EOR,
          MSG_WAITALL, MSG_FIN, MSG_SYN, MSG_CONFIRM, MSG_RST, MSG_ERRQUEUE, MSG_NOSIGNAL, MSG_MORE, MSG_WAITFORONE,
          MSG_BATCH, MSG_ZEROCOPY, MSG_FASTOPEN, MSG_CMSG_CLOEXEC);
const Names control_types = CHOICE("SCM_???", SCM_RIGHTS, SCM_CREDENTIALS);
const Names socket_levels = CHOICE("SOL_??", SOL_IP, SOL_SOCKET, SOL_TCP, SOL_UDP, SOL_IPV6, SOL_ICMPV6, SOL_RAW,
                                   SOL_PACKET, SOL_NETLINK, SOL_ALG, SOL_TLS, SOL_XDP);
const Names socket_options = CHOICE(
    "SO_???", SO_DEBUG, SO_REUSEADDR, SO_TYPE, SO_ERROR, SO_DONTROUTE, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE,
    SO_OOBINLINE, SO_NO_CHECK, SO_PRIORITY, SO_LINGER, SO_BSDCOMPAT, SO_REUSEPORT, SO_PASSCRED, SO_PEERCRED,
    SO_RCVLOWAT, SO_SNDLOWAT, SO_RCVTIMEO_OLD, SO_SNDTIMEO_OLD, SO_BINDTODEVICE, SO_ATTACH_FILTER, SO_DETACH_FILTER,
    SO_PEERNAME, SO_TIMESTAMP_OLD, SO_ACCEPTCONN, SO_PEERSEC, SO_SNDBUFFORCE, SO_RCVBUFFORCE, SO_PASSSEC,
    SO_TIMESTAMPNS_OLD, SO_MARK, SO_TIMESTAMPING_OLD, SO_PROTOCOL, SO_DOMAIN, SO_RXQ_OVFL, SO_PEEK_OFF, SO_BUSY_POLL,
    SO_MAX_PACING_RATE, SO_INCOMING_CPU, SO_COOKIE, SO_PEERGROUPS, SO_ZEROCOPY, SO_BINDTOIFINDEX);
const Names ip_options =
    CHOICE("IP_???", IP_TOS, IP_TTL, IP_HDRINCL, IP_OPTIONS, IP_RECVOPTS, IP_RETOPTS, IP_PKTINFO, IP_MTU_DISCOVER,
           IP_RECVERR, IP_RECVTTL, IP_RECVTOS, IP_MTU, IP_FREEBIND, IP_TRANSPARENT, IP_BIND_ADDRESS_NO_PORT,
           IP_MULTICAST_IF, IP_MULTICAST_TTL, IP_MULTICAST_LOOP, IP_ADD_MEMBERSHIP, IP_DROP_MEMBERSHIP);
const Names ipv6_options =
    CHOICE("IPV6_???", IPV6_ADDRFORM, IPV6_CHECKSUM, IPV6_UNICAST_HOPS, IPV6_MULTICAST_IF, IPV6_MULTICAST_HOPS,
           IPV6_MULTICAST_LOOP, IPV6_ADD_MEMBERSHIP, IPV6_DROP_MEMBERSHIP, IPV6_MTU_DISCOVER, IPV6_MTU, IPV6_RECVERR,
           IPV6_V6ONLY, IPV6_RECVPKTINFO, IPV6_PKTINFO, IPV6_RECVHOPLIMIT, IPV6_HOPLIMIT, IPV6_DONTFRAG,
           IPV6_RECVTCLASS, IPV6_TCLASS);
const Names tcp_options =
    CHOICE("TCP_???", TCP_NODELAY, TCP_MAXSEG, TCP_CORK, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_SYNCNT,
           TCP_LINGER2, TCP_DEFER_ACCEPT, TCP_WINDOW_CLAMP, TCP_INFO, TCP_QUICKACK, TCP_CONGESTION, TCP_USER_TIMEOUT,
           TCP_FASTOPEN, TCP_NOTSENT_LOWAT, TCP_FASTOPEN_CONNECT, TCP_ULP);
const Names udp_options = CHOICE("UDP_???", UDP_CORK, UDP_ENCAP, UDP_SEGMENT, UDP_GRO);
const Names netlink_options =
    CHOICE("NETLINK_???", NETLINK_ADD_MEMBERSHIP, NETLINK_DROP_MEMBERSHIP, NETLINK_PKTINFO, NETLINK_NO_ENOBUFS,
           NETLINK_LIST_MEMBERSHIPS, NETLINK_CAP_ACK, NETLINK_EXT_ACK, NETLINK_GET_STRICT_CHK);

}  // namespace binsmith::trace::type
