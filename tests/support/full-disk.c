// Preloaded, it makes every write below $DSH_HOME fail as on a full disk while the file named by $FULL_DISK exists
// and the path holds that file's text.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static int is_full(int fd) {
  char part[256] = {0}, link[64], path[4096] = {0};
  int flag = open(getenv("FULL_DISK"), O_RDONLY);
  if (flag < 0) return 0;
  ssize_t length = read(flag, part, sizeof part - 1);
  close(flag);
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (length < 0 || readlink(link, path, sizeof path - 1) < 0) return 0;
  if (!strstr(path, getenv("DSH_HOME")) || !strstr(path, part)) return 0;
  errno = ENOSPC;
  return 1;
}

#define UNLESS_FULL(name, ...) \
  (is_full(fd) ? -1 : ((typeof(&name))dlsym(RTLD_NEXT, #name))(fd, __VA_ARGS__))

ssize_t write(int fd, const void *bytes, size_t count) { return UNLESS_FULL(write, bytes, count); }
ssize_t writev(int fd, const struct iovec *parts, int count) { return UNLESS_FULL(writev, parts, count); }
ssize_t pwrite(int fd, const void *bytes, size_t count, off_t at) { return UNLESS_FULL(pwrite, bytes, count, at); }
ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t at) { return UNLESS_FULL(pwrite64, bytes, count, at); }
