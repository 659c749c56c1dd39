// Attention. A piece is a tile of queries, for all the heads of one group, so that they share each read of a key and a
// value. The tile goes through the keys a block at a time, and keeps for each of its rows the largest score so far, the
// total of the weights and the weighted sum of the values. When the largest score grows, the other two shrink to suit.
//
// The mask and the band are written into the block's bias as -infinity, so that is the one sign of an unseen key.
// Take 1 query, 3 heads, and 256 keys of which the bias shows the first 40. The tile has 3 rows. The first block of 128
// keys is trimmed to 40 before any key is read, and of the second only the bias is read.
//
// A tile lies within one sequence, and a block of keys within one page, so both are read where they lie.
#pragma once

#include "backend/cpu/kinds/attention_sequences.h"
#include "backend/cpu/kinds/matrix.h"

namespace foothill::cpu {

class AttentionSplit : public Split {
 public:
  AttentionSplit(const Task& task, Routines routines);
  void run(PieceRange pieces, ThreadState& state) const;

 private:
  // Its rows are all the queries of the first member, then those of the next.
  struct Tile {
    AttentionSequence sequence;
    int64_t group = 0;
    Range members;
    Range queries;  // counted within the sequence, as keys are
    bool is_packed = false;
    Magnitudes magnitudes{};  // of the queries, if they were packed

    int64_t rows() const { return members.size() * queries.size(); }
  };

  // One of the two products that make a score.
  struct Term {
    attention::Slot query{};
    attention::Slot key{};
    attention::Dim dim{};
    int64_t depth = 0;  // 0 if the task lacks it
    Area queries{};
  };

  // For the scores of 16-bit queries and keys.
  struct Bricks {
    BrickRoutines::Multiply multiply = nullptr;
    int64_t query_limbs = 0;
    int64_t key_limbs = 0;
    // Places in a thread's memory.
    int64_t queries = 0;
    int64_t keys = 0;
  };

  Brick* query_course(int64_t row, const ThreadState& state) const;
  void pack_queries(Tile& tile, const ThreadState& state) const;
  bool multiply_by_bricks(const Tile& tile, const Matrix& right, int64_t keys, const ThreadState& state) const;
  void run_tile(Tile& tile, const ThreadState& state) const;
  void attend(Tile& tile, bool guarded, const ThreadState& state) const;
  void fetch_block(const Tile& tile, Range keys) const;
  Range prepare_bias(const Tile& tile, Range keys, const ThreadState& state) const;
  void multiply_keys(const Tile& tile, const Term& term, Range keys, const ThreadState& state) const;
  void restore(const Tile& tile, attention::Slot slot, FloatRows integers, Range keys, const ThreadState& state) const;
  void add_values(const Tile& tile, Range keys, FloatRows bias, bool guarded, const ThreadState& state) const;
  bool has_nan(const Tile& tile, const ThreadState& state) const;
  void write_results(const Tile& tile, const ThreadState& state) const;

  Matrix matrix(attention::Slot slot, const Tile& tile, int64_t member, size_t row_dim, size_t column_dim) const;
  int64_t bias_rows(const Tile& tile) const { return members_share_bias_ ? tile.queries.size() : tile.rows(); }
  RunningSoftmax* softmaxes(const ThreadState& state) const {
    return reinterpret_cast<RunningSoftmax*>(state.memory + softmaxes_);
  }

  std::array<Term, 2> terms_;
  int64_t depth_;
  int64_t value_depth_;
  int64_t tile_members_;
  int64_t tile_queries_;
  int64_t query_tiles_;
  bool members_share_bias_;
  Area bias_;
  Area no_bias_;  // one row of zeros
  Area key_panel_;
  Area weights_;
  Area values_;
  Area factors_;  // for a panel of integer keys, or a block of such values
  Area sums_;
  int64_t softmaxes_;
  Bricks bricks_;
};

}  // namespace foothill::cpu
