/* Preloaded into a member of a group: while the file $CUT_OFF exists, nothing passes between it and
   the ports in $GROUP_PORTS, which are written as ",1,2,3,". Clients still reach it. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has_group_port(int fd, long call) {
  struct sockaddr_in6 address = {0}; /* The port is in the same place for IPv4. */
  socklen_t length = sizeof address;
  char port[8];
  if (syscall(call, fd, &address, &length) != 0) return 0;
  snprintf(port, sizeof port, ",%d,", ntohs(address.sin6_port));
  return strstr(getenv("GROUP_PORTS"), port) != NULL;
}

static int is_cut(int fd) {
  if (access(getenv("CUT_OFF"), F_OK) != 0) return 0;
  if (!has_group_port(fd, SYS_getsockname) && !has_group_port(fd, SYS_getpeername)) return 0;
  errno = ECONNRESET;
  return 1;
}

ssize_t send(int fd, const void *bytes, size_t count, int flags) {
  return is_cut(fd) ? -1 : sendto(fd, bytes, count, flags, NULL, 0);
}

ssize_t recv(int fd, void *bytes, size_t count, int flags) {
  return is_cut(fd) ? -1 : recvfrom(fd, bytes, count, flags, NULL, NULL);
}
