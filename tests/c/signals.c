// Makes one large call, and only then blocks a signal so as to wait for it, as a daemon might. The
// workers that the call leaves must not take it. A child of fork does the same.
#define _POSIX_C_SOURCE 200809L
#include <cornerturn.h>
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(int holds, const char *what) {
  if (!holds) {
    printf("failed: %s\n", what);
    exit(1);
  }
}

static int has(unsigned long long mask, int number) { return (mask >> (number - 1)) & 1; }

// Checks the name and the blocked signals of one thread, and says whether it is a worker.
static int check_thread(const char *id) {
  char path[300], line[256], name[32] = "";
  unsigned long long blocked = 0;
  snprintf(path, sizeof path, "/proc/self/task/%s/status", id);
  FILE *status = fopen(path, "r");
  require(status != NULL, "a thread has a status");
  while (fgets(line, sizeof line, status)) {
    sscanf(line, "Name: %31s", name);
    sscanf(line, "SigBlk: %llx", &blocked);
  }
  fclose(status);
  if (atoi(id) == getpid()) {
    require(!has(blocked, SIGUSR1) && !has(blocked, SIGINT), "the caller keeps its own mask");
    return 0;
  }
  require(strncmp(name, "cornerturn-", 11) == 0, "a worker is named");
  const int asynchronous[] = {SIGHUP, SIGINT, SIGUSR1, SIGALRM, SIGTERM, SIGCHLD, SIGRTMIN};
  for (size_t index = 0; index < sizeof asynchronous / sizeof(int); index++)
    require(has(blocked, asynchronous[index]), "a worker blocks asynchronous signals");
  require(!has(blocked, SIGSEGV) && !has(blocked, SIGBUS), "a worker still reports its faults");
  return 1;
}

static void transpose_then_wait_for_a_signal(void) {
  static float src[2000 * 1500], dst[2000 * 1500];
  cornerturn_matrix matrix = {.rows = 2000, .cols = 1500, .element_bytes = sizeof(float)};
  require(cornerturn_transpose(src, dst, &matrix, 0) == CORNERTURN_OK, "the call succeeds");

  int workers = 0;
  DIR *threads = opendir("/proc/self/task");
  require(threads != NULL, "the threads are listed");
  for (struct dirent *entry; (entry = readdir(threads));)
    if (entry->d_name[0] != '.') workers += check_thread(entry->d_name);
  closedir(threads);

  // A worker that took this signal would end the process.
  sigset_t awaited;
  int received = 0;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &awaited, NULL);
  kill(getpid(), SIGUSR1);
  require(sigwait(&awaited, &received) == 0 && received == SIGUSR1, "the signal is received");
  pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
  printf("%d workers\n", workers);
  fflush(stdout);
}

int main(void) {
  transpose_then_wait_for_a_signal();
  pid_t child = fork();
  require(child >= 0, "fork succeeds");
  if (child == 0) {
    transpose_then_wait_for_a_signal();
    return 0;
  }
  int status = 1;
  require(waitpid(child, &status, 0) == child && status == 0, "the child succeeds");
  return 0;
}
