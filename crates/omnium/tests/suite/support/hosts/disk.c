/* Preloaded into a test's server, to make its disk full or hung. A write to a file under PLACE/omnium-disk/ fails while
 * PLACE/full exists. It waits while PLACE/hung exists, and says so by making PLACE/stuck. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *named(char *path, char *end, const char *name) {
    strcpy(end, name);
    return path;
}

ssize_t write(int file, const void *bytes, size_t count) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    char *end = readlink(link, path, sizeof path - 1) > 0 ? strstr(path, "/omnium-disk/") : NULL;
    if (end) {
        while (access(named(path, end, "/hung"), F_OK) == 0) {
            mkdir(named(path, end, "/stuck"), 0777);
            usleep(5000);
        }
        if (access(named(path, end, "/full"), F_OK) == 0) {
            errno = ENOSPC;
            return -1;
        }
    }
    return syscall(SYS_write, file, bytes, count);
}
