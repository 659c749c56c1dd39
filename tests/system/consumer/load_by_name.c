/* Opens the libraries by name, with no header, and leaves main with work queued and the libraries closed. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#define CALL(library, result, name, parameters) ((result(*) parameters)dlsym(library, #name))

int main(void) {
  void* runtime = dlopen("libascendcl.so", RTLD_NOW);
  void* operators = dlopen("libopapi.so", RTLD_NOW);
  if (!runtime || !operators) return 1;
  float values[] = {1, 2};
  int64_t count = 2;
  void* memory = NULL;
  int status = CALL(runtime, int, aclrtSetDevice, (int))(0);
  status |= CALL(runtime, int, aclrtMalloc, (void**, size_t, int))(&memory, sizeof values, 0);
  void* x =
      CALL(operators, void*, aclCreateTensor, (int64_t*, uint64_t, int, void*, int64_t, int, void*, uint64_t, void*))(
          &count, 1, 0, NULL, 0, 2, NULL, 0, memory);
  for (int round = 0; round < 2; ++round) {
    uint64_t size = 0;
    void* executor = NULL;
    status |= CALL(runtime, int, aclrtMemcpyAsync, (void*, size_t, void*, size_t, int, void*))(
        round ? values : memory, 8, round ? memory : values, 8, 4, NULL);
    status |= CALL(operators, int, aclnnInplaceNegGetWorkspaceSize, (void*, uint64_t*, void**))(x, &size, &executor);
    status |= CALL(operators, int, aclnnInplaceNeg, (void*, uint64_t, void*, void*))(NULL, size, executor, NULL);
  }
  return status || values[1] != -2 || dlclose(operators) || dlclose(runtime);
}
