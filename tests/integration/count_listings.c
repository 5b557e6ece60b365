// Preloaded, appends each folder that the process lists to the file $LISTINGS.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

DIR* opendir(const char* name) {
  FILE* log = fopen(getenv("LISTINGS"), "a");
  fprintf(log, "%s\n", name);
  fclose(log);
  return ((DIR * (*)(const char*)) dlsym(RTLD_NEXT, "opendir"))(name);
}
