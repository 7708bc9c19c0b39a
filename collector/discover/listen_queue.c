#include "collector/discover/listen_queue.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>

#include "collector/discover/procfs.h"
#include "common/memory.h"

/* A worker may be gone before it is searched. If this many had no listener, the kernel cannot tell us. */
#define SEARCHES_MAX 20
/* A worker has its listener from its birth, so the descriptor is a low one. */
#define SOCKETS_MAX 16
#define ANSWER_BYTES 16384

/* Sockets are known only inside their network namespace, and a netlink socket stays where it was made. */
static int open_diagnostics(pid_t pid)
{
	CLEANUP(closep) int theirs = open(proc_path_of(pid, "ns/net").text, O_RDONLY | O_CLOEXEC);
	CLEANUP(closep) int ours = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	struct stat their_status;
	struct stat our_status;

	if (fstat(theirs, &their_status) < 0 || fstat(ours, &our_status) < 0)
		return -1;

	bool elsewhere = their_status.st_ino != our_status.st_ino;
	if (elsewhere && setns(theirs, CLONE_NEWNET) < 0)
		return -1;

	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
	if (elsewhere && setns(ours, CLONE_NEWNET) < 0)
		abort();
	return fd;
}

static bool ask(int fd, const struct listener *listener)
{
	struct {
		struct nlmsghdr header;
		union {
			struct unix_diag_req local;
			struct inet_diag_req_v2 inet;
		};
	} question = {.header = {.nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST}};

	if (listener->family == AF_UNIX) {
		question.header.nlmsg_len = NLMSG_LENGTH(sizeof(question.local));
		question.local = (struct unix_diag_req){
			.sdiag_family = AF_UNIX,
			.udiag_ino = listener->inode,
			.udiag_show = UDIAG_SHOW_RQLEN,
			.udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
		};
		/* Without a socket, it asks for a list of none. */
		question.header.nlmsg_flags |= listener->inode ? 0 : NLM_F_DUMP;
	} else {
		question.header.nlmsg_len = NLMSG_LENGTH(sizeof(question.inet));
		question.header.nlmsg_flags |= NLM_F_DUMP;
		question.inet = (struct inet_diag_req_v2){
			.sdiag_family = listener->family,
			.sdiag_protocol = IPPROTO_TCP,
			.idiag_states = 1 << TCP_LISTEN,
		};
	}
	return send(fd, &question, question.header.nlmsg_len, 0) > 0;
}

static int depth_in_answer(const struct nlmsghdr *header, const struct listener *listener)
{
	if (listener->family != AF_UNIX) {
		const struct inet_diag_msg *inet = NLMSG_DATA(header);

		return inet->idiag_inode == listener->inode ? (int)inet->idiag_rqueue : -1;
	}

	const struct unix_diag_msg *local = NLMSG_DATA(header);
	int left = (int)NLMSG_PAYLOAD(header, sizeof(*local));
	for (const struct rtattr *part = (const void *)(local + 1); RTA_OK(part, left);
	     part = RTA_NEXT(part, left)) {
		if (part->rta_type == UNIX_DIAG_RQLEN && local->udiag_state == TCP_LISTEN)
			return (int)((const struct unix_diag_rqlen *)RTA_DATA(part))->udiag_rqueue;
	}
	return -1;
}

static int depth_of(int fd, const struct listener *listener)
{
	uint32_t answer[ANSWER_BYTES / sizeof(uint32_t)];
	int depth = -1;
	ssize_t left;

	if (!ask(fd, listener))
		return -1;
	while ((left = recv(fd, answer, sizeof(answer), 0)) > 0) {
		for (struct nlmsghdr *header = (void *)answer; NLMSG_OK(header, left);
		     header = NLMSG_NEXT(header, left)) {
			if (depth < 0 && header->nlmsg_type == SOCK_DIAG_BY_FAMILY)
				depth = depth_in_answer(header, listener);
		}
	}
	return depth;
}

/* Asked once: each question that the kernel has no module for waits for a run of modprobe. */
static bool is_answered(int fd, int family)
{
	static enum {
		UNTRIED,
		ANSWERED,
		REFUSED
	} states[2];
	struct nlmsghdr header = {.nlmsg_type = NLMSG_ERROR};
	size_t kind = family != AF_UNIX;

	if (states[kind] == UNTRIED && ask(fd, &(struct listener){.family = family})) {
		bool refused = recv(fd, &header, sizeof(header), 0) > 0 && header.nlmsg_type == NLMSG_ERROR;

		states[kind] = refused ? REFUSED : ANSWERED;
		while (recv(fd, &header, sizeof(header), 0) > 0)
			continue;
	}
	return states[kind] == ANSWERED;
}

struct search {
	pid_t pid;
	int diagnostics_fd;
	int sockets;
	struct listener *listener;
};

static void try_descriptor(void *context, int descriptor)
{
	static const int families[] = {AF_UNIX, AF_INET, AF_INET6};
	static const char prefix[] = "socket:[";
	struct search *search = context;
	char target[32] = "";
	char name[32];

	if (search->listener->inode || search->sockets == SOCKETS_MAX)
		return;
	snprintf(name, sizeof(name), "fd/%d", descriptor);
	if (readlink(proc_path_of(search->pid, name).text, target, sizeof(target) - 1) < 0 ||
	    strncmp(target, prefix, strlen(prefix)) != 0)
		return;

	search->sockets++;
	for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
		struct listener candidate = {strtoul(target + strlen(prefix), NULL, 10), families[i], 0};

		if (is_answered(search->diagnostics_fd, families[i]) &&
		    depth_of(search->diagnostics_fd, &candidate) >= 0) {
			*search->listener = candidate;
			return;
		}
	}
}

int listen_queue_depth(pid_t pid, bool is_worker, struct listener *listener)
{
	if (!listener->inode && (!is_worker || listener->searches == SEARCHES_MAX))
		return -1;

	CLEANUP(closep) int fd = open_diagnostics(pid);
	if (fd >= 0 && !listener->inode) {
		listener->searches++;
		each_numbered_entry(proc_path_of(pid, "fd").text, try_descriptor,
		                    &(struct search){pid, fd, 0, listener});
	}
	return fd >= 0 && listener->inode ? depth_of(fd, listener) : -1;
}
