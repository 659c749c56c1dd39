#include "backend/cpu/map/walker.h"

#include <algorithm>

#include "backend/cpu/map/moved_route.h"
#include "backend/cpu/map/swept_route.h"

namespace foothill::cpu {

void Walker::reserve(size_t local_bytes, bool blocked) {
  feeder_.reserve(local_bytes);
  if (blocked) blocked_.reserve();
}

void Walker::begin(const Work& work) {
  feeder_.begin(work);
  moved_ = work.route != Route::kBlocked && can_be_moved(feeder_);
  swept_ = can_be_swept(work);
  if (moved_ || swept_) return;
  if (work.route == Route::kPacked) return packed_.begin();
  rows_.begin();
}

void Walker::run(PieceRange pieces) {
  const Work& work = feeder_.work();
  const Task& task = feeder_.task();
  const auto element = [&](int64_t piece, int64_t size) { return std::min(piece * size, task.count); };
  if (moved_) {
    move_rows(feeder_, element(pieces.begin, kPiece), element(pieces.end, kPiece));
  } else if (swept_) {
    sweep_rows(feeder_, element(pieces.begin, kPiece), element(pieces.end, kPiece));
  } else if (work.route == Route::kBlocked) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) blocked_.run(piece);
  } else if (task.program->has_total) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      RunTotal total(task.program->code.back(), feeder_.set());
      packed_.run(element(piece, kReductionRun), element(piece + 1, kReductionRun), &total);
      work.partials[piece] = total.fold();
    }
  } else if (work.route == Route::kPacked) {
    packed_.run(element(pieces.begin, kPiece), element(pieces.end, kPiece), nullptr);
  } else {
    rows_.run(element(pieces.begin, kPiece), element(pieces.end, kPiece));
  }
}

void Walker::run_alone(const Work& work) {
  reserve(work.kernel->local_bytes, work.route == Route::kBlocked);
  begin(work);
  run({0, work.pieces});
}

}  // namespace foothill::cpu
