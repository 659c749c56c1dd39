// What cards accept in attention. Arrays of scores are [batch, head, query, key].
#pragma once

#include "ops/attention/lengths.h"

namespace foothill::ops {

struct AttentionSizes {
  bool by_tokens;  // the layout is TND, so `queries` and `keys` are those of the whole batch
  int64_t batch;
  int64_t heads;
  int64_t key_heads;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  int64_t rotary_depth = 0;  // of separate rotary parts
};

// FlashAttentionScore, its form for TND, and their gradients.
void note_training_sizes(const AttentionSizes& sizes);
void check_training_mask(const In& mask, const Shape& scores, bool by_tokens);
void note_training_bias(const In& bias, const Shape& scores);

// FusedInferAttentionScore.
void check_inference_sizes(const In& query, const AttentionSizes& sizes);
void require_all_queries(const In& query, int64_t tokens, const Lengths& totals);
void note_inference_mask(const In& mask, const AttentionSizes& sizes);
// `room` is the number of keys that a row of the block table can name.
void note_paging(Int64 block_size, int64_t room, std::initializer_list<std::optional<In>> over_keys,
                 const AttentionSizes& sizes);

// For the tables.
inline constexpr const char* kTrainingAttentionLimits =
    "A mask with one row for several queries is refused with 561103 (vllm-project/vllm-ascend#6573, "
    "huggingface/diffusers#13490).\n"
    "A mask for a longer sequence is refused with 161002 (PKU-YuanGroup/Open-Sora-Plan#360).\n"
    "By the plug-in's documents, a mask is [B, N, Sq, Skv], [B, 1, Sq, Skv], [1, 1, Sq, Skv] or [Sq, Skv].\n"
    "By the plug-in's documents, a sparse mode above 1 needs a mask, and a prefix goes with at most 32 batch entries.\n"
    "By the plug-in's documents, a bias is [B, N, Sq, Skv], [B, N, 1, Skv] or [1, N, Sq, Skv].\n"
    "By the plug-in's documents, there are at most 256 heads, of at most 768, and the value's are no larger.\n"
    "By the plug-in's documents, sequences go to 1M and batches to 2M, and nothing is empty.";
inline constexpr const char* kPackedTrainingAttentionLimits =
    "By the plug-in's documents, a mask is [Sq, Skv] at the longest lengths.\n"
    "By the plug-in's documents, a mask hides no whole row. That is not checked.\n"
    "By the plug-in's documents, a sparse mode above 1 needs a mask.\n"
    "By the plug-in's documents, there are at most 256 heads, of at most 768, and the value's are no larger.\n"
    "By the plug-in's documents, there are at most 1M tokens, in 1,024 sequences, and nothing is empty.";
inline constexpr const char* kInferenceAttentionLimits =
    "With TND, a last query total other than T is refused with 561002 (vllm-project/vllm-ascend#6524, #6076, "
    "#6932).\n"
    "With TND, heads of 512 without rotary parts are refused (vllm-project/vllm-ascend#11963, #12884).\n"
    "Several key lengths that are fewer than the batch are refused (vllm-project/vllm-ascend#8107).\n"
    "A batch above 65,536 is refused.\n"
    "By the manual, inputs are contiguous. vLLM sends caches with gaps between their blocks, so those may be.\n"
    "By the plug-in's documents, there are at most 256 heads, and 64 to a key head.\n"
    "By the plug-in's documents, a head is a multiple of 8 up to 512, and the value's is the key's.\n"
    "By the plug-in's documents, sequences go to 20M, and to 262,144 keys for one query.\n"
    "By the plug-in's documents, TND has at most 4,096 sequences.\n"
    "By the plug-in's documents, TND has heads of 128, or of 192 with values of 192 or 128. Cards run 64 and 256 "
    "too (sgl-project/sglang#28635).\n"
    "By the plug-in's documents, a mask of rank 3 has a batch of 1, and TND takes none of rank 2.\n"
    "By the plug-in's documents, a block is a multiple of 128, or of 16 for one query, up to 512. With TND or heads of "
    "512 it is a multiple of 16 up to 1,024.\n"
    "By the plug-in's documents, rotary parts are of 64, beside heads of 128, or of 512 with one key head and a power "
    "of 2 of heads up to 128.\n"
    "By the plug-in's documents, TND and rotary parts go with no quantised cache or output.\n"
    "By the plug-in's documents, INT4 caches and the modes 2 to 5 of their scales need one query, and an INT8 query "
    "needs several.\n"
    "By the plug-in's documents, sinks need TND and values of at most 128.";

}  // namespace foothill::ops
