// What an HcclComm stands for, and the boundary of the calls that take one.
#pragma once

#include "api/boundary.h"
#include "collective/communicator.h"
#include "hccl/hccl.h"

namespace foothill::api {

// One rank of a communicator.
struct Member {
  std::shared_ptr<collective::Communicator> communicator;
  int ordinal = 0;     // of its device
  std::string host{};  // that it listens on
  bool is_from_table = false;
  bool is_sub = false;
};

inline HandleTable<Member>& members() {
  static auto& table = *new HandleTable<Member>(HandleKind::kCommunicator, "communicator", HCCL_E_PARA);
  return table;
}

// Their handles, for operators to find them by name.
inline std::vector<HcclComm>& live_members() {
  static auto& handles = *new std::vector<HcclComm>;
  return handles;
}

template <class T>
T* hccl_required(T* pointer, std::string_view parameter) {
  return required(pointer, parameter, HCCL_E_PTR);
}

inline const Member& member_of(HcclComm comm) { return members().get(hccl_required(comm, "comm"), "comm"); }

template <class Body>
HcclResult hccl_call(const char* call, Body body) noexcept {
  return static_cast<HcclResult>(guard(call, Codes::kCollective, body));
}

}  // namespace foothill::api
