// The vendor's products that Foothill can stand in for.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace foothill {

enum class Product : uint8_t { kTraining, kInference, kEdge, kA2, kA3, kAscend950 };

inline constexpr std::array kProducts{Product::kTraining, Product::kInference, Product::kEdge,
                                      Product::kA2,       Product::kA3,        Product::kAscend950};

constexpr bool has_bfloat16(Product product) { return product >= Product::kA2; }
std::string_view name_of(Product product);

struct Soc {
  std::string name;  // as the vendor spells it
  Product product{};
};

// Ignores letter case. Refuses an unknown name, listing the known ones. `origin` is for that message.
Soc find_soc(std::string_view name, std::string_view origin);

}  // namespace foothill
