/* Preloaded into a database server: writes to its redo log hang while the file $HANG_REDO exists. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_redo(int fd) {
  char link[32], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, path, sizeof path - 1) > 0 &&
         (strstr(path, "ib_logfile") || strstr(path, "#ib_redo"));
}

ssize_t pwrite(int fd, const void *bytes, size_t count, off_t offset) {
  while (access(getenv("HANG_REDO"), F_OK) == 0 && is_redo(fd)) usleep(10000);
  return syscall(SYS_pwrite64, fd, bytes, count, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset) {
  return pwrite(fd, bytes, count, offset);
}
