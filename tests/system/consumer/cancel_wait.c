/* A package has its own C++ library, made for an old glibc, in which waits and cancellation take other paths. */
#include <pthread.h>
#include <unistd.h>

#include "acl/acl.h"

static void* wait_for_reports(void* unused) {
  aclrtSetDevice(0);
  aclrtSubscribeReport((uint64_t)pthread_self(), NULL);
  aclrtProcessReport(-1);
  return unused;
}

int main(void) {
  pthread_t thread;
  void* result = NULL;
  if (pthread_create(&thread, NULL, wait_for_reports, NULL) != 0) return 2;
  usleep(100000);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED ? 0 : 1;
}
