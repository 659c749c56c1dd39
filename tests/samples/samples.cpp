#include "samples/samples.h"

#include <sstream>

namespace foothill::test {
namespace {

constexpr const char* kLines[] = {
#include "samples.inc"
};

template <class T>
T next(std::istream& words) {
  T value{};
  words >> value;
  return value;
}

std::vector<int64_t> next_numbers(std::istream& words) {
  std::vector<int64_t> numbers(next<size_t>(words));
  for (int64_t& number : numbers) words >> number;
  return numbers;
}

Sample read_sample(const char* line) {
  std::istringstream words(line);
  words.exceptions(std::ios::failbit);
  Sample sample{next<std::string>(words), std::vector<SampleArgument>(next<size_t>(words))};
  for (SampleArgument& argument : sample.arguments) {
    argument.type = static_cast<aclDataType>(next<int>(words));
    words >> argument.null >> argument.real >> argument.text;
    if (argument.text == "-") argument.text.clear();
    argument.numbers = next_numbers(words);
    argument.members.resize(next<size_t>(words));
    for (std::vector<int64_t>& shape : argument.members) shape = next_numbers(words);
  }
  return sample;
}

}  // namespace

const std::vector<Sample>& samples() {
  static const std::vector<Sample> all = [] {
    std::vector<Sample> read;
    for (const char* line : kLines) read.push_back(read_sample(line));
    return read;
  }();
  return all;
}

}  // namespace foothill::test
