// Preloaded into a rank, this makes each read of a .jpg file take 10 ms longer, as a slow disk
// does.
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read(int descriptor, void* buffer, size_t size) {
  char link[64];
  char path[4096];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const ssize_t length = readlink(link, path, sizeof path);
  if (length > 4 && memcmp(path + length - 4, ".jpg", 4) == 0) usleep(10000);
  return syscall(SYS_read, descriptor, buffer, size);
}
