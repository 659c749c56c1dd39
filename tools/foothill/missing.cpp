#include <fmt/format.h>
#include <gelf.h>

#include <cctype>
#include <cerrno>
#include <map>
#include <memory>
#include <set>
#include <sstream>

#include "api/unsupported_calls.h"
#include "commands.h"
#include "prefix.h"
#include "process.h"

namespace foothill::tools {
namespace {

struct Symbols {
  std::set<std::string> needed;
  std::set<std::string> defined;
};

// The feature that a call would need, if it is exported but does not work. Otherwise null.
const char* feature_lacked_by(std::string_view call) {
#define FOOTHILL_LIST(answer, name, feature) std::pair(#name, feature),
  for (const auto& [name, feature] : {FOOTHILL_UNSUPPORTED_CALLS(FOOTHILL_LIST)}) {
    if (call == name) return feature;
  }
#undef FOOTHILL_LIST
  return nullptr;
}

// aclInit, aclnnMuls, HcclSend and rtMalloc are the vendor's. acl_get_file is POSIX's.
bool is_vendor_name(std::string_view name) {
  const bool is_rt =
      name.starts_with("rt") && name.size() > 2 && std::isupper(static_cast<unsigned char>(name[2])) != 0;
  return (name.starts_with("acl") && !name.starts_with("acl_")) || name.starts_with("Hccl") || is_rt ||
         feature_lacked_by(name) != nullptr;
}

void add_section(Elf* elf, Elf_Scn* section, Symbols& symbols) {
  GElf_Shdr header;
  if (gelf_getshdr(section, &header) == nullptr || (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
    return;
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    const char* found = elf_strptr(elf, header.sh_link, symbol.st_name);
    const std::string_view name = found != nullptr ? found : "";
    if (is_vendor_name(name) && GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
      (symbol.st_shndx == SHN_UNDEF ? symbols.needed : symbols.defined).emplace(name.substr(0, name.find('@')));
  }
}

// A static library is an archive of several.
void add_objects(int file, Elf* archive, const std::string& path, Symbols& symbols) {
  for (Elf_Cmd next = ELF_C_READ; next != ELF_C_NULL;) {
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file, next, archive), elf_end);
    if (archive == nullptr && elf_kind(elf.get()) == ELF_K_AR) return add_objects(file, elf.get(), path, symbols);
    if (archive == nullptr && elf_nextscn(elf.get(), nullptr) == nullptr) {
      throw std::runtime_error(path + " is not an ELF program or library with a symbol table");
    }
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;)
      add_section(elf.get(), section, symbols);
    next = elf_next(elf.get());
  }
}

void add_file(const std::string& path, Symbols& symbols) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  add_objects(fileno(file.get()), nullptr, path, symbols);
}

// The libraries that the loader would load for it, by name. The path is empty for one that it cannot find.
std::map<std::string, std::string> libraries_under(const std::string& binary) {
  std::map<std::string, std::string> libraries;
  std::istringstream lines(output_of({"ldd", std::filesystem::absolute(binary)}));
  for (std::string line; std::getline(lines, line);) {
    const size_t arrow = line.find(" => ");
    const size_t address = line.rfind(" (0x");
    if (!line.starts_with('\t') || (arrow == std::string::npos && line[1] != '/')) continue;
    const size_t path = arrow == std::string::npos ? 1 : arrow + 4;
    libraries[line.substr(1, std::min(arrow, address) - 1)] =
        address == std::string::npos ? "" : line.substr(path, address - path);
  }
  return libraries;
}

// Returns how many symbols and libraries are lacking.
size_t report(const std::string& binary, std::string_view prefix, const std::set<std::string>& provided) {
  Symbols symbols{{}, provided};
  add_file(binary, symbols);
  size_t absent = 0;
  for (const auto& [name, path] : libraries_under(binary)) {
    if (path.empty()) {
      fmt::print("{}{} (a library that was not found, so what it needs is unknown)\n", prefix, name);
      ++absent;
    } else if (!std::filesystem::exists(library_folder() / name)) {
      add_file(path, symbols);
    }
  }
  size_t lacking = 0;
  for (const std::string& name : symbols.needed) {
    const char* feature = feature_lacked_by(name);
    if (symbols.defined.contains(name) && feature == nullptr) continue;
    fmt::print("{}{}{}\n", prefix, name,
               feature != nullptr ? fmt::format(" (links, but is unsupported: {})", feature) : "");
    ++lacking;
  }
  fmt::print(stderr,
             "foothill: {} and its libraries need {} acl symbols, and Foothill lacks {}{}; names given to dlsym cannot "
             "be seen\n",
             binary, symbols.needed.size(), lacking,
             absent > 0 ? fmt::format("; libraries not found: {}", absent) : "");
  return lacking + absent;
}

}  // namespace

int missing_command(const std::vector<std::string>& binaries) {
  elf_version(EV_CURRENT);
  Symbols own;
  for (const char* library : {"libascendcl.so", "libnnopbase.so", "libopapi.so", "libhccl.so"})
    add_file(library_folder() / library, own);
  size_t lacking = 0;
  for (const std::string& binary : binaries)
    lacking += report(binary, binaries.size() > 1 ? binary + ": " : "", own.defined);
  return lacking > 0 ? 1 : 0;
}

}  // namespace foothill::tools
