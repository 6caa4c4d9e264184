// Stands in for NVIDIA's driver. It runs nothing, and shows each launch to a
// callback.

#include <cuda.h>
#include <string.h>

typedef int (*Observer)(const CUlaunchConfig *, CUfunction, void **);
Observer observer;
// Addresses below this are the host's. Those from `mapped` on are the host's
// too, but the device reaches them at other addresses.
const CUdeviceptr lowest = 1ull << 32, mapped = 1ull << 60;
long encodings;
static long functions;
static _Thread_local CUcontext context;

// So that Triton never takes the stub for its default driver.
CUresult cuInit(unsigned flags) { return CUDA_ERROR_NO_DEVICE; }

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **extra) {
  return !context   ? CUDA_ERROR_INVALID_CONTEXT
         : observer ? observer(config, function, parameters)
                    : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z,
                        unsigned threadsX, unsigned threadsY, unsigned threadsZ,
                        unsigned shared, CUstream stream, void **parameters,
                        void **extra) {
  CUlaunchConfig config = {x,        y,        z,      threadsX,
                           threadsY, threadsZ, shared, stream};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}

CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  *(CUdeviceptr *)answer = address < mapped ? address : address - mapped;
  return address < lowest || attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER
             ? CUDA_ERROR_INVALID_VALUE
             : CUDA_SUCCESS;
}

// The map is a digest of all that it is made from.
CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *shape, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  cuuint64_t words[16] = {(cuuint64_t)address, type | 1 << 21, rank, swizzle,
                          fill};
  for (unsigned axis = 0; axis < rank; ++axis) {
    words[5 + axis] = shape[axis] * 1000 + box[axis];
    words[11 + axis] = axis + 1 < rank ? strides[axis] : 0;
  }
  words[15] = ~words[0];
  memcpy(map, words, sizeof(words));
  ++encodings;
  return words[0] % 16 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  *function = (CUfunction)++functions;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  *value = 200000;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute,
                            CUfunction function) {
  *value = 1024;
  return CUDA_SUCCESS;
}

#define GIVES(call, answer, value)                                             \
  CUresult call {                                                              \
    answer = value;                                                            \
    return CUDA_SUCCESS;                                                       \
  }

GIVES(cuGetErrorString(CUresult status, const char **text), *text, "it failed")
GIVES(cuCtxGetCurrent(CUcontext *current), *current, context)
GIVES(cuCtxSetCurrent(CUcontext current), context, current)
GIVES(cuDevicePrimaryCtxRetain(CUcontext *primary, CUdevice device), *primary,
      (CUcontext)1)
GIVES(cuDeviceGet(CUdevice *device, int ordinal), *device, ordinal)
GIVES(cuModuleLoadData(CUmodule *module, const void *image), *module,
      (CUmodule)1)
GIVES(cuDriverGetVersion(int *version), *version, 13000)
