#include "backend/cuda/launch/blas.h"

#include <algorithm>
#include <optional>

#include "backend/cuda/kernel/table.h"
#include "ir/segments.h"

namespace foothill::cuda {
namespace {

constexpr size_t kMostChoices = 1024;
constexpr uint64_t kWorkspaceBytes = 32 << 20;
constexpr uint64_t kBestAlignment = 256;
// The library takes one dimension of a batch, and the others cost a call for each step.
constexpr int64_t kMostCalls = 64;
constexpr int kMostCandidates = 4;

int blas_type(DType type) {
  return type == DType::kFloat ? lt::kFloat : type == DType::kFloat16 ? lt::kFloat16 : lt::kBFloat16;
}

// `batch` is a dimension, or the task's rank for none.
std::optional<Gemm::Matrix> matrix_of(const Task& task, size_t slot, size_t down, size_t across, size_t batch) {
  const auto lies_by = [&](size_t inner, size_t outer) {
    return (task.extent(inner) == 1 || task.stride(slot, inner) == 1) &&
           (task.extent(outer) == 1 || task.stride(slot, outer) >= task.extent(inner));
  };
  const bool transposed = !lies_by(down, across);
  if (transposed) std::swap(down, across);
  if (!lies_by(down, across)) return std::nullopt;
  const int64_t pitch = task.extent(across) == 1 ? task.extent(down) : task.stride(slot, across);
  const int64_t size = size_of(task.operand(slot).type);
  uint64_t starts = kBestAlignment | address_of(task.addresses[slot]) | pitch * size;
  for (size_t d = contract::kFirstBatch; d < task.rank; ++d)
    starts |= task.extent(d) > 1 ? task.stride(slot, d) * size : 0;
  return Gemm::Matrix{blas_type(task.operand(slot).type),
                      transposed,
                      task.extent(down),
                      task.extent(across),
                      pitch,
                      batch < task.rank ? task.stride(slot, batch) : 0,
                      static_cast<uint32_t>(starts & -starts)};
}

struct Translation {
  Gemm gemm;
  std::array<size_t, 3> slots;
  size_t batch;
  int64_t calls;
};

// The library's bias is a dense vector of the result's type, which all columns and batches share.
bool is_bias_of_rows(const Task& task, size_t down) {
  using namespace contract;
  for (size_t d = 0; d < task.rank; ++d) {
    if (task.extent(d) > 1 && task.stride(kBias, d) != (d == down ? 1 : 0)) return false;
  }
  return task.operand(kBias).type == task.operand(kResult).type &&
         address_of(task.addresses[kBias]) % kVectorBytes == 0;
}

std::optional<Translation> translate(const Task& task) {
  using namespace contract;
  const DType type = task.operand(kLeft).type;
  const DType result = task.operand(kResult).type;
  if (task.operand(kRight).type != type || (result != type && result != DType::kFloat)) return std::nullopt;
  if (has_segments(*task.program) || task.indexed_rank > 0) return std::nullopt;
  size_t batch = task.rank;
  int64_t count = 1;
  for (size_t d = kFirstBatch; d < task.rank; ++d) {
    if (task.extent(d) > count) count = task.extent(batch = d);
  }
  const int64_t calls = task.extent_of(kFirstBatch, task.rank) / count;
  if (calls > kMostCalls || count > INT32_MAX) return std::nullopt;

  // The result cannot be transposed, so its layout decides which factor is A.
  for (const bool by_rows : {true, false}) {
    const std::array<size_t, 3> slots{by_rows ? kRight : kLeft, by_rows ? kLeft : kRight, kResult};
    const size_t down = by_rows ? kColumn : kRow;
    const size_t across = by_rows ? kRow : kColumn;
    const auto a = matrix_of(task, slots[0], down, kDepth, batch);
    const auto b = matrix_of(task, slots[1], kDepth, across, batch);
    const auto d = matrix_of(task, kResult, down, across, batch);
    const bool has_bias = task.operand(kBias).read;
    if (a && b && d && !d->transposed && (!has_bias || is_bias_of_rows(task, down)))
      return Translation{{{*a, *b, *d}, static_cast<int32_t>(count), has_bias}, slots, batch, calls};
  }
  return std::nullopt;
}

// Where the operand starts in the n-th call.
std::byte* start_of(const Task& task, size_t slot, size_t batch, int64_t n) {
  int64_t offset = 0;
  for (size_t d = contract::kFirstBatch; d < task.rank; ++d) {
    if (d == batch) continue;
    offset += n % task.extent(d) * task.stride(slot, d);
    n /= task.extent(d);
  }
  return task.addresses[slot] + offset * size_of(task.operand(slot).type);
}

template <class T, class Create, class Destroy, class... Arguments>
std::shared_ptr<T> descriptor(const Create& create, const Destroy& destroy, Arguments... arguments) {
  T* made = nullptr;
  create(&made, arguments...);
  return {made, [&destroy](T* done) { destroy.attempt(done); }};
}

}  // namespace

Blas::Blas(const lt::Api& its_api, const Context& context) : api(its_api) {
  const Context::Scope entered(context);
  cublasLtContext* made = nullptr;
  api.create(&made);
  handle = {made, [&its_api, context](cublasLtContext* done) {
              const Context::Scope again(context);
              its_api.destroy.attempt(done);
            }};
}

BlasProducts::Choice BlasProducts::choose(const Gemm& gemm) const {
  const lt::Api& api = blas_.api;
  const auto set = [](const auto& function, const auto& object, int attribute, auto value) {
    function(object.get(), attribute, &value, sizeof value);
  };
  Choice choice;
  choice.operation =
      descriptor<lt::Operation>(api.create_operation, api.destroy_operation, lt::kComputeInFloat, lt::kFloat);
  set(api.set_operation, choice.operation, lt::kTransposeA, int32_t{gemm.matrices[0].transposed});
  set(api.set_operation, choice.operation, lt::kTransposeB, int32_t{gemm.matrices[1].transposed});
  if (gemm.has_bias) set(api.set_operation, choice.operation, lt::kEpilogue, lt::kAddBias);
  for (size_t i = 0; const Gemm::Matrix& matrix : gemm.matrices) {
    auto& layout = choice.layouts[i++];
    layout = descriptor<lt::Layout>(api.create_layout, api.destroy_layout, matrix.type, matrix.rows, matrix.columns,
                                    matrix.pitch);
    set(api.set_layout, layout, lt::kBatchCount, gemm.batch);
    set(api.set_layout, layout, lt::kBatchStride, matrix.batch_stride);
  }
  const auto preference = descriptor<lt::Preference>(api.create_preference, api.destroy_preference);
  set(api.set_preference, preference, lt::kMostWorkspace, kWorkspaceBytes);
  set(api.set_preference, preference, lt::kReductionSchemes, lt::kReduceInComputeType);
  for (int i = 0; i < 4; ++i)
    set(api.set_preference, preference, lt::kAlignmentOfA + i, gemm.matrices[std::min(i, 2)].alignment);

  const auto& [a, b, d] = choice.layouts;
  choice.candidates.resize(kMostCandidates);
  int found = 0;
  const int status = api.choose.attempt(blas_.handle.get(), choice.operation.get(), a.get(), b.get(), d.get(), d.get(),
                                        preference.get(), kMostCandidates, choice.candidates.data(), &found);
  choice.candidates.resize(status == 0 ? found : 0);
  std::erase_if(choice.candidates, [](const lt::Heuristic& candidate) { return candidate.status != 0; });
  return choice;
}

bool BlasProducts::run(const Task& task, CUstream_st* stream, const std::function<std::byte*(size_t)>& workspace) {
  const std::optional<Translation> translation = translate(task);
  if (!translation) return false;
  auto known = choices_.find(translation->gemm);
  if (known == choices_.end()) {
    if (choices_.size() >= kMostChoices) choices_.clear();
    known = choices_.emplace(translation->gemm, choose(translation->gemm)).first;
  }
  Choice& choice = known->second;
  if (translation->gemm.has_bias)
    blas_.api.set_operation(choice.operation.get(), lt::kBiasPointer, &task.addresses[contract::kBias], sizeof(void*));

  const auto multiply_by = [&](const lt::Heuristic& candidate) {
    std::byte* scratch = workspace(candidate.workspace_bytes);
    const float one = 1;
    const float zero = 0;
    for (int64_t n = 0; n < translation->calls; ++n) {
      const auto start = [&](size_t i) { return start_of(task, translation->slots[i], translation->batch, n); };
      const auto layout = [&](size_t i) { return choice.layouts[i].get(); };
      const int status = blas_.api.multiply.attempt(
          blas_.handle.get(), choice.operation.get(), &one, start(0), layout(0), start(1), layout(1), &zero, start(2),
          layout(2), start(2), layout(2), &candidate.algorithm, scratch, candidate.workspace_bytes, stream);
      if (status == lt::kInvalidValue || status == lt::kWrongArchitecture || status == lt::kNotSupported) return false;
      blas_.api.multiply.check(status);
    }
    return true;
  };
  // The heuristic sees no addresses, so the library may still refuse what it proposes. No product adds to its result,
  // so one that stopped halfway can start again.
  while (!choice.candidates.empty() && !multiply_by(choice.candidates.front()))
    choice.candidates.erase(choice.candidates.begin());
  return !choice.candidates.empty();
}

}  // namespace foothill::cuda
