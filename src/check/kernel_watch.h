// What a user's kernel does with memory. Only running it shows that, so the stream's thread takes notes here, and the
// checker reads them later.
#pragma once

#include <map>
#include <mutex>

#include "check/access.h"
#include "ir/user_kernel.h"

namespace foothill::check {

struct Site;

// Accesses outside their memory that the checker has not yet reported. Any thread may call it.
class Strays {
 public:
  struct Stray {
    std::string message;
    std::string place;  // in the kernel
    const Site* site;   // of the launch
  };

  void add(Stray stray);
  std::vector<Stray> take();

 private:
  std::mutex mutex_;
  std::vector<Stray> strays_;
};

class KernelWatch final : public LaunchWatcher {
 public:
  // `bounds` has the memory behind each pointer argument, and last that of pointers from anywhere else. Without
  // `keeps_bytes` it looks only for strays, as for a launch in a graph, which runs many times.
  KernelWatch(const UserKernel& kernel, std::vector<ByteRange> bounds, const Site* site, std::shared_ptr<Strays> strays,
              bool keeps_bytes);

  void touched(const KernelLaunch& launch, ProgramPlace place, ByteRange bytes) override;
  void strayed(const KernelLaunch& launch, ProgramPlace place, const std::string& message) override;

  // All that the launch may touch, as sparse accesses.
  Work possible_work(const KernelLaunch& launch) const;
  // Once it has run.
  Work take_work(const KernelLaunch& launch);

 private:
  // Bytes that one program was the first to touch.
  struct Piece {
    uintptr_t end;
    int64_t program;
  };
  using Pieces = std::map<uintptr_t, Piece>;  // by their first byte
  struct Notes {
    Pieces pieces;
    bool are_too_many = false;
    bool has_strayed = false;
  };

  static void add(Pieces& pieces, ByteRange bytes, int64_t program);
  static Pieces joined(const Pieces& pieces);
  static std::vector<Footprint> footprints_of(const Pieces& pieces);
  void note_stray(const KernelLaunch& launch, size_t statement, const std::string& message);
  Access possible_access(const KernelLaunch& launch, size_t statement) const;

  std::vector<ByteRange> bounds_;
  const Site* site_;
  std::shared_ptr<Strays> strays_;
  bool keeps_bytes_;
  std::mutex mutex_;          // for the notes, while programs run side by side
  std::vector<Notes> notes_;  // by statement
};

}  // namespace foothill::check
