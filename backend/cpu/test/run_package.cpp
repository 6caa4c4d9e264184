//===- run_package.cpp - Runs an AOTInductor package without Python -------===//
//
// Usage: run_package PACKAGE ROWS COLUMNS < int64 tokens > fp32 results
//
//===----------------------------------------------------------------------===//

#include <ATen/ops/empty.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdio>
#include <string>

int main(int, char **argv) {
  torch::inductor::AOTIModelPackageLoader model(argv[1]);
  at::Tensor tokens =
      at::empty({std::stol(argv[2]), std::stol(argv[3])}, at::kLong);
  if (std::fread(tokens.data_ptr(), tokens.nbytes(), 1, stdin) != 1)
    return 1;
  for (const at::Tensor &result : model.run({tokens}))
    std::fwrite(result.data_ptr(), result.nbytes(), 1, stdout);
  return 0;
}
