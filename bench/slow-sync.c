/* Preloaded into a database server: each sync takes 1 ms longer, as on a network disk. */
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int fd) { return usleep(1000), syscall(SYS_fsync, fd); }

int fdatasync(int fd) { return usleep(1000), syscall(SYS_fdatasync, fd); }
