// What ir/kinds.h takes from the standard library, which kernels are compiled without.
#pragma once

namespace foothill {

using uint8_t = unsigned char;
using int64_t = long long;

namespace std {
using string_view = const char*;
}

}  // namespace foothill
