#include "reference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <stdexcept>

#include "../describe.h"
#include "../describe_cards.h"
#include "../pytorch_names.h"
#include "core/settings.h"
#include "core/table_text.h"
#include "ops/chapters.h"
#include "ops/legacy/signature.h"

namespace foothill::tools {
namespace {

using namespace ops;

constexpr std::string_view kIntroduction = R"(# Operator reference

Generated from the definitions by `./dev reference`. There are {0} operators, in-place twins included. `foothill ops NAME` shows
the same facts, for an `aclnn` name or PyTorch's.

{1} of the {0} signatures are guesses, since no declaration of them was seen: {2} come from calls in PyTorch's plug-in, and the rest
from similar operators. Their entries and headers say so. A guess that turns out wrong is replaced.

Each has two functions. `aclnnXGetWorkspaceSize` takes the parameters shown, then `uint64_t* workspaceSize` and
`aclOpExecutor** executor`. `aclnnX` takes `void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
aclrtStream stream`. An element-wise formula is computed in the order written, except where it has [a bound](accuracy.md): Sigmoid,
Silu, Softplus and Gelu, for example, take forms that neither overflow nor lose their tails. Promotion, rounding and the treatment
of special values are Foothill's own throughout, as [behaviour.md](behaviour.md) sets out.

An entry gives the types that Foothill computes for each parameter, and then [what a card accepts](cards.md) of them. On Atlas A2:

{3}
The plug-in's documents and tests are those of Huawei's Ascend/pytorch and Ascend/op-plugin, [credited here](cards.md#sources).

| Family | Operators |
|---|---|
)";

constexpr std::string_view kIndexHead = R"(
## By PyTorch's name

These are the names of PyTorch's dispatcher, as its profiler shows them. Functions such as `linear` and `conv2d` are in
[the next table](#functions-that-pytorch-splits-up).

| PyTorch | Operators |
|---|---|
)";

constexpr std::string_view kDecompositionsHead = R"(
## Functions that PyTorch splits up

The forward pass of each becomes some of the names above, as its arguments need.

| PyTorch | Becomes |
|---|---|
)";

constexpr std::string_view kLegacyHead = R"(# Legacy operators

Part of [the operator reference](../operators.md). [legacy.md](../legacy.md) explains the notation. Most hand their arguments to
`aclnn` operators, and compute the types that those do. The rest have entries of their own below the table.

| Operator | Inputs, outputs and attributes | Computed as | Known to run on Atlas A2 in |
|---|---|---|---|
)";

const Soc kDefaultSoc = find_soc(kDefaultSocName, "the default");

std::string entry_of(const Operator& op) {
  std::string text = fmt::format("\n## {}\n\n`{}`\n\n", op.name, formula_of(op));
  text += op.legacy ? fmt::format("- `{}`\n", legacy_signature(op))
                    : fmt::format("- `{}GetWorkspaceSize({}, ...)` in `{}`\n", op.function, operand_list(op),
                                  header_path(op));
  if (op.workspace_margin != nullptr) {
    text += fmt::format("- `{}GetMaxWorkspaceSize` takes the same, and gives a size that serves any lengths\n",
                        op.function);
  }
  if (op.has_inplace_form)
    text += fmt::format("- In place: `aclnnInplace{}`, where `selfRef` is both the first input and `out`\n", op.name);
  for (const std::string& line : type_lines(op)) text += fmt::format("- {}\n", line);
  for (const std::string& line :
       {pytorch_line(op), nullable_of(op), std::string(op.body.type_rule), std::string(op.note)}) {
    if (!line.empty()) text += fmt::format("- {}\n", line);
  }
  if (op.communicates()) {
    text +=
        "- Its group is [a communicator's name](../distributed.md#operators-that-communicate). So this operator is "
        "tested "
        "with several ranks, and the probe, the fuzzer's samples and the tests of CUDA kernels leave it out.\n";
  }
  for (const std::string& line : rule_lines(op)) text += fmt::format("- {}\n", line);
  if (const std::string line = verdicts_line(op, kDefaultSoc, Standing::kPresumed); !line.empty())
    text += fmt::format("- {}\n", line);
  return text + fmt::format("- Chips: {}. {}\n", chips_of(op), source_of(op));
}

std::string legacy_page() {
  const auto cell = [](const std::string& text) { return fmt::to_string(fmt::join(parts_of(text, '|'), "\\|")); };
  std::string table(kLegacyHead);
  std::string entries;
  for (const Operator& op : legacy_catalog()) {
    if (!op.body.adapts) {
      table += fmt::format("| [{}](#{}) | | | |\n", op.name, lower_case(op.name));
      entries += entry_of(op);
      continue;
    }
    table += fmt::format("| {} | `{}` | `{}` | {} |\n", op.name, cell(legacy_signature(op)), cell(formula_of(op)),
                         to_text(types_standing(op, kDefaultSoc, Standing::kKnown, Standing::kKnown)));
  }
  return table + entries;
}

std::string link_to(const Chapter& chapter, const std::string& name) {
  return fmt::format("[{}](operators/{}.md#{})", name, chapter.name, lower_case(name));
}

void write_page(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << text << std::flush;
}

}  // namespace

void write_reference(const std::filesystem::path& folder) {
  std::string index =
      fmt::format(kIntroduction, catalog().size(), std::ranges::count_if(catalog(), &Operator::has_guessed_signature),
                  std::ranges::count(catalog(), Source::kPlugIn, &Operator::source), evidence_table(kDefaultSoc));
  std::map<std::string, std::vector<std::string>> by_pytorch_name;
  for (const Chapter& chapter : chapters()) {
    std::string text = fmt::format("# {}\n\nPart of [the operator reference](../operators.md).\n", chapter.title);
    size_t count = 0;
    for (const Family family : chapter.families) {
      for (const Operator& defined : family()) {
        if (defined.legacy) continue;
        const Operator& op = *std::ranges::find(catalog(), defined.name, &Operator::name);
        text += entry_of(op);
        count += op.has_inplace_form ? 2 : 1;
        for (const std::string& name : pytorch_names_of(op)) by_pytorch_name[name].push_back(link_to(chapter, op.name));
      }
    }
    write_page(folder / "operators" / fmt::format("{}.md", chapter.name), text);
    index += fmt::format("| [{}](operators/{}.md) | {} |\n", chapter.title, chapter.name, count);
  }
  write_page(folder / "operators/legacy.md", legacy_page());
  index += fmt::format("| [Legacy operators](operators/legacy.md), which are counted apart | {} |\n",
                       legacy_catalog().size());
  index += kIndexHead;
  for (const auto& [name, links] : by_pytorch_name)
    index += fmt::format("| `{}` | {} |\n", name, fmt::join(links, ", "));
  index += kDecompositionsHead;
  for (const auto& [function, parts] : pytorch_decompositions()) {
    for (const std::string& part : parts) {
      if (!by_pytorch_name.contains(part))
        throw std::logic_error(fmt::format("{} is said to become {}, which no operator serves", function, part));
    }
    index += fmt::format("| `{}` | `{}` |\n", function, fmt::join(parts, "`, `"));
  }
  write_page(folder / "operators.md", index);
}

}  // namespace foothill::tools
