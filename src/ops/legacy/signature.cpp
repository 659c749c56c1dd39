#include "ops/legacy/signature.h"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <set>

#include "core/error.h"
#include "core/table_text.h"

namespace foothill::ops {
namespace {

struct KindWord {
  std::string_view word;
  Form form;
};

// Of two forms with one word, a signature means the first.
constexpr auto kKindWords = std::to_array<KindWord>({
    {"int", Form::kInt64},
    {"int", Form::kInt},
    {"int", Form::kInt8},
    {"number", Form::kInt64Value},
    {"float", Form::kDouble},
    {"float", Form::kFloat},
    {"scalar", Form::kScalar},
    {"bool", Form::kBool},
    {"type", Form::kDataType},
    {"text", Form::kText},
    {"ints", Form::kIntArray},
    {"floats", Form::kFloatArray},
    {"bools", Form::kBoolArray},
});

// A Parameter does not own its texts. The legacy catalog and ATB's operators may be made at the same time.
const char* lasting(std::string_view text) {
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  static auto& texts = *new std::set<std::string>;
  return texts.emplace(trimmed(text)).first->c_str();
}

// Cuts the text at the mark, and returns what came after it. Null if there is no mark.
const char* cut_tail(std::string_view& text, std::string_view mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return nullptr;
  const char* tail = lasting(text.substr(at + mark.size()));
  text = text.substr(0, at);
  return tail;
}

Parameter parameter_in(std::string_view text) {
  Parameter parameter("", Form::kTensor, Role::kOperand);
  parameter.fallback = cut_tail(text, "=");
  parameter.choices = cut_tail(text, ":");
  parameter.optional = cut_tail(text, "?") != nullptr;
  if (cut_tail(text, "...") != nullptr) parameter.form = Form::kTensorList;
  const std::vector<std::string_view> words = parts_of(text, ' ');
  parameter.name = lasting(words.back());
  if (words.size() == 1) return parameter;
  const auto* kind = std::ranges::find(kKindWords, words[0], &KindWord::word);
  if (kind == kKindWords.end()) fail(ACLNN_ERR_INNER, "\"{}\" has no kind of parameter", text);
  parameter.form = kind->form;
  parameter.role = Role::kOption;
  return parameter;
}

}  // namespace

void declare_signature(Operator& op, std::string_view signature) {
  const char* attributes = cut_tail(signature, ";");
  const char* outputs = cut_tail(signature, "->");
  for (const std::string_view text : parts_of(signature, ',')) {
    Parameter& input = op.parameters.emplace_back(parameter_in(text));
    input.constant = !input.holds_tensors();
  }
  for (const std::string_view text : parts_of(outputs, ',')) {
    if (const auto input = std::ranges::find(op.parameters, text, &Parameter::name); input != op.parameters.end()) {
      input->written = true;
      continue;
    }
    Parameter& output = op.parameters.emplace_back(parameter_in(text));
    output.role = Role::kResult;
    output.written = true;
  }
  for (std::string_view text : parts_of(attributes != nullptr ? attributes : "", ',')) {
    if (const char* names = cut_tail(text, "tuning ")) {
      op.tuning = names;
    } else {
      op.parameters.push_back(parameter_in(text));
    }
  }
}

std::string_view word_for(Form form) { return std::ranges::find(kKindWords, form, &KindWord::form)->word; }

std::vector<std::string_view> parts_of(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (const std::string_view part = trimmed(text.substr(0, end)); !part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

double number_in(std::string_view text) {
  double number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end())
    fail(ACLNN_ERR_INNER, "a legacy operator's definition has \"{}\", which is no name or number", text);
  return number;
}

}  // namespace foothill::ops
