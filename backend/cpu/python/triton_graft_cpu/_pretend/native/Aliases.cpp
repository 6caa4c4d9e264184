//===- Aliases.cpp - Shows the GPU's tensors to the host's kernels --------===//

#include "Gpu.h"

#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>

namespace graft::pretend {
namespace {

c10::Storage makeStorage(const c10::Storage &like, c10::DataPtr data,
                         c10::Allocator *allocator) {
  return {c10::Storage::use_byte_size_t(), like.nbytes(), std::move(data),
          allocator, like.resizable()};
}

/// A tensor of the same layout and type. `storage` is for a strided one.
at::Tensor makeTensor(const at::Tensor &like, c10::Device device,
                      c10::Storage storage) {
  c10::DispatchKeySet keys(like.options().device(device).computeDispatchKey());
  if (like.is_sparse())
    return at::detail::make_tensor<at::SparseTensorImpl>(keys, like.dtype());
  if (like.layout() != c10::kStrided)
    return at::detail::make_tensor<at::SparseCsrTensorImpl>(
        keys, device, like.layout(), like.dtype());
  if (like._is_zerotensor())
    keys = keys.add(c10::DispatchKey::ZeroTensor);
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage),
                                                         keys, like.dtype());
  tensor._set_conj(like.is_conj());
  tensor._set_neg(like.is_neg());
  return tensor;
}

/// Gives `to` the shape of `from`, and the converted parts of a sparse one.
template <typename Convert>
void copyShape(const at::Tensor &to, const at::Tensor &from,
               const Convert &convert) {
  c10::TensorImpl *target = to.unsafeGetTensorImpl();
  c10::TensorImpl *source = from.unsafeGetTensorImpl();
  if (from.is_sparse()) {
    auto *parts = static_cast<at::SparseTensorImpl *>(source);
    auto *sparse = static_cast<at::SparseTensorImpl *>(target);
    sparse->raw_resize_(parts->sparse_dim(), parts->dense_dim(), from.sizes());
    sparse->set_indices_and_values_unsafe(convert(parts->indices()),
                                          convert(parts->values()));
    sparse->set_coalesced(parts->coalesced());
  } else if (from.layout() != c10::kStrided) {
    auto *parts = static_cast<at::SparseCsrTensorImpl *>(source);
    static_cast<at::SparseCsrTensorImpl *>(target)->set_member_tensors(
        convert(parts->compressed_indices()), convert(parts->plain_indices()),
        convert(parts->values()), from.sizes());
  } else if (to.sizes() != from.sizes() || to.strides() != from.strides() ||
             to.storage_offset() != from.storage_offset()) {
    target->set_sizes_and_strides(from.sizes(), from.strides(),
                                  from.storage_offset());
  }
}

} // namespace

c10::Storage Aliases::toHost(const c10::Storage &gpu) {
  for (const auto &pair : storages)
    if (pair.gpu.is_alias_of(gpu))
      return pair.host;
  // A collective keeps its tensors after the call, so the alias holds a share.
  c10::DataPtr data(
      gpu.mutable_data(), new c10::Storage(gpu),
      [](void *held) { delete static_cast<c10::Storage *>(held); }, c10::kCPU);
  storages.push_back(
      {gpu, makeStorage(gpu, std::move(data), c10::GetAllocator(c10::kCPU))});
  return storages.back().host;
}

c10::Storage Aliases::toGpu(const c10::Storage &host) {
  for (const auto &pair : storages)
    if (pair.host.is_alias_of(host))
      return pair.gpu;
  storages.push_back(
      {makeStorage(host, adoptMemory(host), gpuAllocator()), host});
  return storages.back().gpu;
}

at::Tensor Aliases::toHost(const at::Tensor &gpu) {
  if (!gpu.defined() || !gpu.is_cuda())
    return gpu;
  for (const auto &pair : tensors)
    if (pair.gpu.is_same(gpu))
      return pair.host;
  at::Tensor host =
      makeTensor(gpu, c10::kCPU,
                 gpu.has_storage() ? toHost(gpu.storage()) : c10::Storage());
  copyShape(host, gpu, [&](const at::Tensor &part) { return toHost(part); });
  tensors.push_back({gpu, host});
  return host;
}

at::Tensor Aliases::toGpu(const at::Tensor &host) {
  if (!host.defined() || !host.is_cpu())
    return host;
  for (const auto &pair : tensors)
    if (pair.host.is_same(host))
      return pair.gpu;
  at::Tensor gpu = makeTensor(
      host, kGpu, host.has_storage() ? toGpu(host.storage()) : c10::Storage());
  copyShape(gpu, host, [&](const at::Tensor &part) { return toGpu(part); });
  return gpu;
}

void Aliases::writeBack() {
  for (const auto &[gpu, host] : storages) {
    if (gpu.data() == host.data() && gpu.nbytes() == host.nbytes())
      continue;
    // It was resized, so the alias has let go of the original.
    gpu.set_data_ptr_noswap(adoptMemory(host));
    gpu.set_nbytes(host.nbytes());
  }
  for (const auto &[gpu, host] : tensors) {
    if (host.has_storage()) {
      c10::Storage storage = toGpu(host.storage());
      if (!storage.is_alias_of(gpu.storage()))
        gpu.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
      if (gpu.is_conj() != host.is_conj())
        gpu._set_conj(host.is_conj());
    }
    copyShape(gpu, host, [&](const at::Tensor &part) { return toGpu(part); });
  }
}

} // namespace graft::pretend
