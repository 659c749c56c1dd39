#include "backend/cpu/kinds/split_wave.h"

#include "core/float_mode.h"
#include "ir/segments.h"

namespace foothill::cpu {
namespace {

// A few times what it costs to hand a job to the pool and collect it.
constexpr double kNanosecondsWorthSharing = 5000;
constexpr double kNanosecondsForOwnJob = 500'000;
constexpr size_t kMostScripts = 2048;
constexpr size_t kNoSplit = SIZE_MAX;

unsigned same_in_all_rows(const Task& task) {
  if (task.extent_of(task.row_rank, task.rank) == 1) return 0;
  unsigned slots = 0;
  for (size_t slot = 0; slot < task.operand_count(); ++slot) {
    bool same = !task.operand(slot).written;
    for (size_t dim = task.row_rank; dim < task.rank; ++dim) same = same && task.stride(slot, dim) == 0;
    slots |= unsigned{same} << slot;
  }
  return slots;
}

}  // namespace

std::optional<PlacedFault> SplitWave::run(std::span<const Task> wave) {
  if (scripts_.size() > kMostScripts) scripts_.clear();
  splits_.clear();
  fault_.reset();
  memory_bytes_ = 0;
  for (const Task& task : wave) {
    if (!task.program->plain) add(task);
  }
  run_splits();

  // Products whose bricks cannot be trusted run again, each in the place of a split that is done with.
  size_t unsafe = 0;
  for (const AnySplit& split : splits_) {
    const auto run_again_if_unsafe = [&](const auto* done) {
      if (done == nullptr || done->was_safe()) return;
      const PanelSplit again(done->task(), routines(), done->product(), static_cast<int64_t>(engine_.threads()));
      splits_[unsafe++].emplace<PanelSplit>(again);
    };
    run_again_if_unsafe(std::get_if<BrickSplit>(&split));
    run_again_if_unsafe(std::get_if<ThinSplit>(&split));
  }
  while (splits_.size() > unsafe) splits_.pop_back();
  if (unsafe > 0) run_splits();
  own_.release_if_large();
  return fault_;
}

// Threads claim pieces by number. So in one job, a few long pieces among many short ones could all go to one thread.
void SplitWave::run_splits() {
  const auto split_at = [&](size_t i) { return std::visit([](const Split& any) { return &any; }, splits_[i]); };
  for (size_t i = 0; i < splits_.size(); ++i) memory_bytes_ = std::max(memory_bytes_, split_at(i)->memory_bytes());
  own_.reserve(memory_bytes_);
  first_pieces_.resize(splits_.size() + 1);

  const auto is_large = [&](size_t i) {
    return split_at(i)->nanoseconds() >= kNanosecondsForOwnJob &&
           split_at(i)->pieces() >= static_cast<int64_t>(engine_.threads());
  };
  const auto run_job_of = [&](auto is_member) {
    double nanoseconds = 0;
    for (size_t i = 0; i < splits_.size(); ++i) {
      first_pieces_[i + 1] = first_pieces_[i] + (is_member(i) ? split_at(i)->pieces() : 0);
      nanoseconds += is_member(i) ? split_at(i)->nanoseconds() : 0;
    }
    run_job(nanoseconds);
  };
  for (size_t large = 0; large < splits_.size(); ++large) {
    if (is_large(large)) run_job_of([large](size_t i) { return i == large; });
  }
  run_job_of([&](size_t i) { return !is_large(i); });
}

void SplitWave::run_job(double nanoseconds) {
  const int64_t pieces = first_pieces_.back();
  if (pieces > 1 && nanoseconds >= kNanosecondsWorthSharing && engine_.pool().run(pieces, job_)) return;
  ThreadState state{own_.get()};
  size_t latest = kNoSplit;
  run_pieces({0, pieces}, state, latest);
  if (state.fault) keep_least(fault_, *state.fault);
}

void SplitWave::add(const Task& task) {
  const Routines routines = this->routines();
  const auto threads = static_cast<int64_t>(engine_.threads());
  switch (task.program->kind) {
    case Kind::kContract: return has_segments(*task.program) ? add_segments(task) : add_product(task, Product(task));
    case Kind::kSort: splits_.emplace_back(std::in_place_type<SortSplit>, task, routines); break;
    case Kind::kAttention: splits_.emplace_back(std::in_place_type<AttentionSplit>, task, routines); break;
    default: splits_.emplace_back(std::in_place_type<CodeSplit>, task, routines, script_of(task), threads); break;
  }
}

void SplitWave::add_product(const Task& task, const Product& product) {
  const Routines routines = this->routines();
  const auto threads = static_cast<int64_t>(engine_.threads());
  // Once the wave has started, it may not run out of memory.
  const auto allow_for_panels = [&] {
    memory_bytes_ = std::max(memory_bytes_, PanelSplit(task, routines, product, threads).memory_bytes());
  };
  if (product.is_integral()) {
    splits_.emplace_back(std::in_place_type<ByteSplit>, task, routines, product, threads);
  } else if (StencilSplit::suits(product)) {
    splits_.emplace_back(std::in_place_type<StencilSplit>, task, routines, product);
  } else if (DotSplit::suits(product, routines.matrix)) {
    splits_.emplace_back(std::in_place_type<DotSplit>, task, routines, product);
  } else if (ThinSplit::suits(product, routines.bricks)) {
    splits_.emplace_back(std::in_place_type<ThinSplit>, task, routines, product);
    allow_for_panels();
  } else if (BrickSplit::suits(product, routines.bricks)) {
    splits_.emplace_back(std::in_place_type<BrickSplit>, task, routines, product, threads);
    allow_for_panels();
  } else {
    splits_.emplace_back(std::in_place_type<PanelSplit>, task, routines, product, threads);
  }
}

// Earlier waves have written the ends, so each segment becomes a product with the split that suits its own size.
void SplitWave::add_segments(const Task& task) {
  const auto [bounds, fault] = read_segments(task);
  if (fault) keep_least(fault_, {.task = &task, .index = fault->index, .extent = fault->extent});
  const auto clear = [&](const Product& part, Range rows) {
    Value zero;
    for (int64_t batch = 0; batch < part.batches() && rows.size() > 0; ++batch)
      part.copy_result(routines(), {zero.bytes.data(), 0, 0}, batch, rows, {0, part.columns()});
  };
  const Product whole(task);
  const bool of_rows = task.operand(contract::kRowEnds).read;
  for (size_t s = 0; s + 1 < bounds.size(); ++s) {
    const Product part = whole.segment(task, static_cast<int64_t>(s), {bounds[s], bounds[s + 1]});
    if (bounds[s] < bounds[s + 1]) {
      add_product(task, part);
    } else if (!of_rows) {
      clear(part, {0, part.rows()});
    }
  }
  if (of_rows && !task.operand(contract::kFirstRow).read) clear(whole, {bounds.back(), whole.rows()});
}

const Script& SplitWave::script_of(const Task& task) {
  const unsigned same = same_in_all_rows(task);
  const uint64_t key = task.program->id << kMaxOperands | same;
  auto found = scripts_.find(key);
  if (found == scripts_.end())
    found = scripts_.emplace(key, write_script(*task.program, same, engine_.instruction_set())).first;
  return found->second;
}

void SplitWave::take_part(size_t thread, Shares::Taker& taker) {
  Buffer& buffer = thread == 0 ? own_ : engine_.buffer_of(thread);
  try {
    buffer.reserve(memory_bytes_);
  } catch (const std::bad_alloc&) {
    return;  // The caller has its memory, and takes this thread's share.
  }
  const DefaultFloatMode float_mode;
  ThreadState state{buffer.get()};
  size_t latest = kNoSplit;
  for (PieceRange pieces; taker.next(pieces);) run_pieces(pieces, state, latest);
  buffer.release_if_large();
  if (!state.fault) return;
  const std::lock_guard lock(fault_mutex_);
  keep_least(fault_, *state.fault);
}

// `latest` is the split that this thread last worked on.
void SplitWave::run_pieces(PieceRange pieces, ThreadState& state, size_t& latest) const {
  while (pieces.begin < pieces.end) {
    const size_t i = std::ranges::upper_bound(first_pieces_, pieces.begin) - first_pieces_.begin() - 1;
    if (i != latest) state.prepared = ThreadState::kNothing;
    latest = i;
    const int64_t end = std::min(pieces.end, first_pieces_[i + 1]);
    const PieceRange own{pieces.begin - first_pieces_[i], end - first_pieces_[i]};
    std::visit([&](const auto& split) { split.run(own, state); }, splits_[i]);
    pieces.begin = end;
  }
}

}  // namespace foothill::cpu
