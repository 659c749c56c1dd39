// The manual's operator reference.
#pragma once

#include <filesystem>

namespace foothill::tools {

// Writes operators.md there, and a page for each family in operators/.
void write_reference(const std::filesystem::path& folder);

}  // namespace foothill::tools
