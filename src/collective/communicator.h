// One rank's view of a communicator: its links, and the first failure, which sticks.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "collective/farewells.h"
#include "collective/links.h"
#include "collective/options.h"
#include "collective/tag.h"
#include "core/error.h"

namespace foothill::collective {

// Any thread may call it.
class Communicator {
 public:
  Communicator(std::unique_ptr<Links> links, int rank, int ranks, Options options)
      : links_(std::move(links)), rank_(rank), ranks_(ranks), options_(std::move(options)) {}

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  const Options& options() const { return options_; }

  Tag next_collective();
  Tag next_message(int peer, bool sends);

  std::optional<Error> failure() const;
  // Keeps it if it is the first, and throws the first. With `cuts`, every wait ends, here and on the other ranks.
  [[noreturn]] void fail_with(const Error& error, bool cuts);

  // Lives as long as a call is queued or running.
  std::shared_ptr<void> hold_for_call();
  // Gives those a moment, and then ends them.
  void close();

 private:
  friend class Flight;

  void note_failure(const Error& error, bool cuts);
  int blame(int lost);

  std::unique_ptr<Links> links_;
  int rank_;
  int ranks_;
  Options options_;

  mutable std::mutex mutex_;
  std::condition_variable call_ended_;
  int calls_ = 0;
  uint64_t collectives_ = 0;
  std::vector<std::array<uint64_t, 2>> messages_{static_cast<size_t>(ranks_)};  // received and sent, by peer
  std::set<Transfer*> transfers_;
  Farewells farewells_{*links_, rank_, ranks_};
  std::optional<Error> failure_;
  bool is_cut_ = false;
};

}  // namespace foothill::collective
