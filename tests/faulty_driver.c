/* A libcuda.so.1 that passes calls on to gpu-lab's stand-in, and fails as the variable FAULT says.
 *
 *   blind           leaves out the kernel that lists a collider's triangles, and reports nothing
 *   crash, lost     once the file FAULT_AFTER exists: aborts, or fails every launch
 *   silent          once that file exists: drops every launch, and reports nothing
 *   garbage         once that file exists: all that is read back is NaN
 *   laptop          has an integrated GPU, and after it a discrete one
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((int (*)())dlsym(dlopen("libstandin.so", RTLD_NOW), #name))
enum { LAUNCH_FAILED = 719, IS_INTEGRATED = 18 };

static void *left_out[16];
static int left_out_count;

static int has(const char *fault) {
  const char *after = getenv("FAULT_AFTER");
  return !strcmp(getenv("FAULT"), fault) && (!after || !access(after, F_OK));
}

int cuModuleGetFunction(void **kernel, void *module, const char *name) {
  int result = REAL(cuModuleGetFunction)(kernel, module, name);
  if (has("blind") && !strncmp(name, "enter_c", 7)) left_out[left_out_count++] = *kernel;
  return result;
}

int cuLaunchKernel(void *kernel, unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f, unsigned shared,
                   void *stream, void **arguments, void **extra) {
  if (has("crash")) abort();
  if (has("lost")) return LAUNCH_FAILED;
  if (has("silent")) return 0;
  for (int k = 0; k < left_out_count; k++)
    if (left_out[k] == kernel) return 0;
  return REAL(cuLaunchKernel)(kernel, a, b, c, d, e, f, shared, stream, arguments, extra);
}

int cuGetErrorString(int error, const char **text) {
  return error == LAUNCH_FAILED ? *text = "unspecified launch failure", 0 : REAL(cuGetErrorString)(error, text);
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) {
  return has("garbage") ? memset(to, 0xFF, bytes), 0 : REAL(cuMemcpyDtoH_v2)(to, from, bytes);
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes) { return cuMemcpyDtoH_v2(to, from, bytes); }

int cuDeviceGetCount(int *count) { return *count = 1 + has("laptop"), 0; }
int cuDeviceGet(int *device, int index) { return *device = index, 0; }

int cuDeviceGetName(char *name, int size, int device) {
  if (!has("laptop")) return REAL(cuDeviceGetName)(name, size, device);
  return snprintf(name, size, device ? "Card" : "Chip"), 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  if (attribute == IS_INTEGRATED) return *value = has("laptop") && !device, 0;
  return REAL(cuDeviceGetAttribute)(value, attribute, device);
}
