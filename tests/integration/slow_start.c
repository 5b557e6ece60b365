// Preloaded, this holds rank 1 up for a second just before its measured steps, where it resets its
// peak memory.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FILE* fopen64(const char* path, const char* mode) {
  const char* rank = getenv("OMPI_COMM_WORLD_RANK");
  if (rank != NULL && strcmp(rank, "1") == 0 && strcmp(path, "/proc/self/clear_refs") == 0) {
    fputs("held up\n", stderr);
    sleep(1);
  }
  FILE* (*next)(const char*, const char*) = dlsym(RTLD_NEXT, "fopen64");
  return next(path, mode);
}
