// Where this copy of Foothill is, and the environment in which programs find it.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace foothill::tools {

// A wheel cannot hold links, so there this is a folder of links in the user's cache, which is made if need be.
const std::filesystem::path& prefix();
inline std::filesystem::path library_folder() { return prefix() / "lib64"; }

using Variables = std::vector<std::pair<std::string, std::string>>;

// What set_env.sh sets too.
Variables prefix_variables();
void export_variables(const Variables& variables);

}  // namespace foothill::tools
