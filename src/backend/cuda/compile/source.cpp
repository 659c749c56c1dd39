#include "backend/cuda/compile/source.h"

#include <fmt/format.h>

#include "backend/cuda/compile/spelling.h"

namespace foothill::cuda {
namespace {

constexpr std::string_view kKernel = R"(
namespace foothill::cuda::{name}_program {{
struct Formula {{
  using Index = {index};
  static constexpr int kRank = {rank};
  static constexpr Record layout() {{ return {{{operands}, {argument_words}, {dims}, {indexes}}}; }}
{members}}};
extern "C" __global__ void __launch_bounds__({threads}) {name}(const Table<{words}> __grid_constant__ table) {{
{body}}}
}}
)";

// Each follows a comma.
std::string operand_types(const Program& program) {
  std::string types;
  for (const Operand& operand : program.operands) {
    if (operand.type == DType::kInt4) {
      types += fmt::format(", Nibbles<{:d}>", operand.high_nibble);
    } else {
      types += fmt::format(", {}", operand.has_memory() ? type_name(operand.type) : "Absent");
    }
  }
  return types;
}

std::string sort_call(const Program& program, std::string_view method) {
  const DType key = program.operands[sort::kKeys].type;
  const DType integer = key == DType::kUInt64 ? DType::kUInt64 : DType::kInt64;
  return fmt::format("  Sorter<Formula, {}, {}, {}>(table.words).{}();\n", type_name(key),
                     type_name(is_integral(key) ? integer : DType::kDouble), program.operands[sort::kSkipped].read,
                     method);
}

Parts parts_of(const Program& program, Variant variant) {
  const int width = variant.vectors ? kRealsInVector : 1;
  const auto product = [&](const std::string& method) {
    return fmt::format("  products::Product<Formula, {}, {}{}>(table.words).{}();\n", variant.row_rank,
                       program.operands[contract::kRight].mirrored, operand_types(program), method);
  };
  switch (variant.walk) {
    case Walk::kSort: return {"", sort_call(program, "sort_all")};
    case Walk::kThinning: return {"", sort_call(program, "thin_out")};
    case Walk::kSelection: return {"", sort_call(program, "select")};
    case Walk::kColumns: return {"", product(fmt::format("multiply_columns<{}>", width))};
    case Walk::kProduct: return {"", product("multiply_tiles")};
    case Walk::kAttention:
      return {"", fmt::format("  heads::Attention<Formula, {}, {}{}>(table.words).run();\n",
                              variant.team == kBlockThreads ? 1 : kWarpQueries, width, operand_types(program))};
    default: return program.plain ? parts_of_plain_map(program, variant) : parts_of_code(program, variant);
  }
}

}  // namespace

std::string kernel_text(const Program& program, Variant variant, std::string_view name) {
  const Parts parts = parts_of(program, variant);
  const Record record = record_of(program, variant);
  return fmt::format(kKernel, fmt::arg("name", name), fmt::arg("index", variant.wide ? "Int64" : "unsigned"),
                     fmt::arg("rank", variant.rank), fmt::arg("operands", record.operands),
                     fmt::arg("argument_words", record.argument_words), fmt::arg("dims", record.dims),
                     fmt::arg("indexes", record.indexes), fmt::arg("members", parts.members),
                     fmt::arg("threads", variant.threads()), fmt::arg("words", variant.table_words()),
                     fmt::arg("body", parts.body));
}

}  // namespace foothill::cuda
