#include "check/kernel_watch.h"

#include <fmt/format.h>

#include <utility>

#include "check/unwritten.h"

namespace foothill::check {
namespace {

// For one statement. Each is a record that later calls are tested against.
constexpr size_t kMostRecords = 1024;

std::string label_of(const KernelLaunch& launch, const Statement& statement) {
  return statement.parameter != Statement::kUnknown ? launch.kernel->parameters[statement.parameter] : "memory";
}

// Kernels load more than they use as a matter of course, so a load of unwritten bytes is no finding.
Access access_by(const Statement& statement, const Footprint& bytes, std::string label) {
  return {.bytes = bytes,
          .action = statement.verb == Statement::Verb::kLoad ? Action::kRead : Action::kWrite,
          .parameter = std::move(label),
          .only_moves = true,
          .atomic = statement.verb == Statement::Verb::kAtomic};
}

}  // namespace

void Strays::add(Stray stray) {
  const std::lock_guard lock(mutex_);
  strays_.push_back(std::move(stray));
}

std::vector<Strays::Stray> Strays::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(strays_, {});
}

KernelWatch::KernelWatch(const UserKernel& kernel, std::vector<ByteRange> bounds, const Site* site,
                         std::shared_ptr<Strays> strays, bool keeps_bytes)
    : bounds_(std::move(bounds)),
      site_(site),
      strays_(std::move(strays)),
      keeps_bytes_(keeps_bytes),
      notes_(kernel.statements.size()) {}

void KernelWatch::note_stray(const KernelLaunch& launch, size_t statement, const std::string& message) {
  if (!std::exchange(notes_[statement].has_strayed, true))
    strays_->add({message, launch.kernel->statements[statement].place, site_});
}

void KernelWatch::strayed(const KernelLaunch& launch, ProgramPlace place, const std::string& message) {
  const std::lock_guard lock(mutex_);
  note_stray(launch, place.statement, message);
}

void KernelWatch::touched(const KernelLaunch& launch, ProgramPlace place, ByteRange bytes) {
  const Statement& statement = launch.kernel->statements[place.statement];
  const std::lock_guard lock(mutex_);
  Notes& notes = notes_[place.statement];
  if (statement.parameter != Statement::kUnknown && !notes.has_strayed) {
    const ByteRange own = bounds_[statement.parameter];
    if (bytes.begin < own.begin || bytes.end > own.end) {
      const bool is_before = bytes.begin < own.begin;
      note_stray(launch, place.statement,
                 fmt::format("{}, which is {} the {} bytes of its storage",
                             launch.describe(place, is_before ? bytes.begin : std::max(bytes.begin, own.end)),
                             is_before ? "before" : "past", own.end - own.begin));
    }
  }
  if (!keeps_bytes_ || notes.are_too_many) return;
  add(notes.pieces, bytes, place.program);
  if (std::ssize(notes.pieces) <= 2 * kMostRuns) return;
  notes.pieces = joined(notes.pieces);
  notes.are_too_many = std::ssize(notes.pieces) > kMostRuns;
}

// With neighbours as one, whose program is no longer known.
KernelWatch::Pieces KernelWatch::joined(const Pieces& pieces) {
  Pieces runs;
  for (const auto& [begin, piece] : pieces) {
    if (!runs.empty() && runs.rbegin()->second.end == begin) {
      runs.rbegin()->second = {piece.end, ProgramPlace::kSomeProgram};
    } else {
      runs.emplace_hint(runs.end(), begin, piece);
    }
  }
  return runs;
}

void KernelWatch::add(Pieces& pieces, ByteRange bytes, int64_t program) {
  for (auto next = pieces.upper_bound(bytes.begin); bytes.begin < bytes.end; ++next) {
    Piece* before = next != pieces.begin() ? &std::prev(next)->second : nullptr;
    if (before != nullptr) bytes.begin = std::max(bytes.begin, before->end);
    const uintptr_t end = next != pieces.end() ? std::min(bytes.end, next->first) : bytes.end;
    if (bytes.begin < end && before != nullptr && before->end == bytes.begin && before->program == program) {
      before->end = end;
    } else if (bytes.begin < end) {
      pieces.emplace_hint(next, bytes.begin, Piece{end, program});
    }
    if (end == bytes.end) return;
  }
}

// Equal runs at equal distances become one footprint.
std::vector<Footprint> KernelWatch::footprints_of(const Pieces& pieces) {
  std::vector<Footprint> footprints;
  for (const auto& [begin, run] : joined(pieces)) {
    const auto width = static_cast<int64_t>(run.end - begin);
    if (!footprints.empty() && footprints.back().width == width) {
      Footprint& last = footprints.back();
      const auto distance = static_cast<int64_t>(begin - last.start);
      if (last.rank == 0) last = {last.start, width, 1, {{{distance, 1}}}};
      if (distance == last.axes[0].stride * last.axes[0].size) {
        ++last.axes[0].size;
        continue;
      }
    }
    footprints.push_back({begin, width});
  }
  return footprints;
}

Access KernelWatch::possible_access(const KernelLaunch& launch, size_t statement) const {
  const Statement& what = launch.kernel->statements[statement];
  const ByteRange bytes = what.parameter != Statement::kUnknown ? bounds_[what.parameter] : bounds_.back();
  Access access = access_by(what, {bytes.begin, static_cast<int64_t>(bytes.end - bytes.begin)},
                            fmt::format("{} at {}", label_of(launch, what), what.place));
  access.sparse = true;
  return access;
}

Work KernelWatch::possible_work(const KernelLaunch& launch) const {
  Work work;
  for (size_t s = 0; s < notes_.size(); ++s) {
    if (launch.kernel->statements[s].touches_memory()) work.accesses.push_back(possible_access(launch, s));
  }
  std::erase_if(work.accesses, [](const Access& access) { return access.bytes.width == 0; });
  return work;
}

Work KernelWatch::take_work(const KernelLaunch& launch) {
  const KernelLaunch for_messages{launch.kernel, launch.grid, {}};
  Work work;
  for (size_t s = 0; s < notes_.size(); ++s) {
    const Statement& statement = launch.kernel->statements[s];
    const auto pieces = std::make_shared<const Pieces>(std::move(notes_[s].pieces));
    const std::vector<Footprint> footprints = footprints_of(*pieces);
    if (notes_[s].are_too_many || footprints.size() > kMostRecords) {
      work.accesses.push_back(possible_access(launch, s));
      continue;
    }
    const auto culprit = std::make_shared<const Access::Culprit>([pieces, for_messages, s](const Footprint& bytes) {
      const auto piece = std::ranges::find_if(*pieces, [&](const auto& each) {
        return share_bytes({each.first, static_cast<int64_t>(each.second.end - each.first)}, bytes);
      });
      return for_messages.describe({(piece != pieces->end() ? piece : pieces->begin())->second.program, s});
    });
    for (const Footprint& bytes : footprints) {
      work.accesses.push_back(access_by(statement, bytes, label_of(launch, statement)));
      work.accesses.back().culprit = culprit;
    }
  }
  return work;
}

}  // namespace foothill::check
