// Making, asking and destroying communicators.
#include <cstddef>
#include <cstring>
#include <set>
#include <sstream>

#include "api/hccl/group.h"
#include "api/messages.h"
#include "collective/flight.h"
#include "collective/rank_table.h"
#include "core/hash.h"
#include "core/text_file.h"
#include "runtime/calls/devices.h"

using namespace foothill;
using namespace foothill::api;
using collective::Communicator;
using collective::Options;

namespace {

constexpr std::string_view kRootInfoMark = "foothill-root-1";
constexpr int kRootPorts = 32;

// The ordinals of the devices that have a communicator from a rank table.
std::set<int>& devices_with_tables() {
  static auto& ordinals = *new std::set<int>;
  return ordinals;
}

int current_ordinal() { return runtime::device_at(runtime::current_context().device).ordinal; }

// The config has grown over the releases, and starts with its size.
Options options_with(const HcclCommConfig* config) {
  Options options = Options::from_environment();
  size_t size = 0;
  std::memcpy(&size, hccl_required(config, "config")->reserved, sizeof size);
  if (size < offsetof(HcclCommConfig, hcclCommName))
    fail(HCCL_E_PARA, "config has the size {}; call HcclCommConfigInit on it first", size);
  if (config->hcclBufferSize == 0) fail(HCCL_E_PARA, "config->hcclBufferSize is 0, but it must be at least 1");
  if (config->hcclBufferSize != UINT32_MAX) options.buffer_bytes = size_t{config->hcclBufferSize} << 20;
  if (config->hcclDeterministic > 2 && config->hcclDeterministic != UINT32_MAX)
    fail(HCCL_E_PARA, "config->hcclDeterministic is {}, but it must be 0, 1 or 2", config->hcclDeterministic);
  if (size >= offsetof(HcclCommConfig, hcclUdi))
    options.name = {config->hcclCommName, strnlen(config->hcclCommName, COMM_NAME_MAX_LENGTH - 1)};
  if (size >= offsetof(HcclCommConfig, hcclAlgo) && config->hcclExecTimeOut >= 0)
    options.timeout =
        config->hcclExecTimeOut == 0 ? collective::kNoLimit : std::chrono::seconds(config->hcclExecTimeOut);
  return options;
}

void require_ranks(const char* parameter, uint32_t ranks) {
  if (ranks == 0 || ranks > collective::kMostRanks)
    fail(HCCL_E_PARA, "{} is {}, but it must be from 1 to {}", parameter, ranks, collective::kMostRanks);
}

collective::Root root_in(const HcclRootInfo& info) {
  std::istringstream words(std::string(info.internal, strnlen(info.internal, sizeof info.internal)));
  std::string mark;
  collective::Root root;
  words >> mark >> root.endpoint.host >> root.endpoint.port >> root.token;
  if (mark != kRootInfoMark || root.token.size() != collective::kTokenBytes)
    fail(HCCL_E_PARA, "rootInfo is not from HcclGetRootInfo; every rank needs the bytes that the root got");
  return root;
}

void join_as(collective::Joiner joiner, Options options, bool is_from_table, HcclComm* comm) {
  const int ordinal = current_ordinal();
  joiner.device = runtime::state().backend->identity(ordinal);
  // The token is a secret.
  if (options.name.empty()) options.name = fmt::format("foothill_{:016x}", std::hash<std::string>()(joiner.root.token));
  const auto create = [=] {
    if (is_from_table && joiner.rank == 0) collective::start_root(joiner.root, 1, options.connect_timeout);
    std::string host;
    std::unique_ptr<collective::Links> links = collective::join(joiner, options, host);
    return Member{std::make_shared<Communicator>(std::move(links), joiner.rank, joiner.ranks, options), ordinal, host,
                  is_from_table};
  };
  create_members({{create, hccl_required(comm, "comm")}});
}

void join_by_root_info(uint32_t ranks, const HcclRootInfo* info, uint32_t rank, const Options& options,
                       HcclComm* comm) {
  require_ranks("nRanks", ranks);
  if (rank >= ranks) fail(HCCL_E_PARA, "rank is {}, but it must be below nRanks, {}", rank, ranks);
  join_as({root_in(*hccl_required(info, "rootInfo")), static_cast<int>(rank), static_cast<int>(ranks)}, options, false,
          comm);
}

void join_by_table(const char* path, uint32_t rank, const Options& options, HcclComm* comm) {
  hccl_required(path, "clusterInfo");
  std::string text;
  try {
    text = read_text_file(path);
  } catch (const Error& error) {
    fail(HCCL_E_OPEN_FILE_FAILURE, "{}", error.what());
  }
  const collective::Joiner joiner = collective::parse_rank_table(text, path, rank, options);
  const int ordinal = current_ordinal();
  if (devices_with_tables().contains(ordinal))
    fail(HCCL_E_UNAVAIL, "this device has a communicator from a rank table already");
  join_as(joiner, options, true, comm);
  devices_with_tables().insert(ordinal);
}

// The members tell each other their addresses through the parent.
Member split_off(const Member& parent, const std::vector<uint32_t>& ranks, uint64_t id, int rank,
                 const Options& options) {
  using Address = std::array<char, 256>;  // its length, and then its bytes
  const auto count = static_cast<int>(ranks.size());
  std::unique_ptr<collective::Links> links = collective::open_links(parent.host, rank, count, options.connect_timeout);
  const std::string call = fmt::format("HcclCreateSubCommConfig(subCommId {})", id);
  for (const uint32_t each : ranks) id = mixed(id, each);
  const uint64_t tag = collective::Tag{collective::Tag::kSplit, id}.of(collective::Tag::kHeader);
  std::vector<std::array<Address, 2>> told(ranks.size());
  const collective::Runner runner{*parent.communicator, call};
  collective::Flight flight(runner);
  for (int peer = 0; peer < count; ++peer) {
    if (peer == rank) continue;
    Address& own = told[peer][0];
    own[0] = static_cast<char>(links->address_for(peer).copy(&own[1], own.size() - 1));
    flight.receive_on_host(static_cast<int>(ranks[peer]), tag, std::as_writable_bytes(std::span(told[peer][1])));
    flight.send_from_host(static_cast<int>(ranks[peer]), tag, std::as_bytes(std::span(own)));
  }
  flight.wait();
  std::vector<std::string> addresses(ranks.size());
  for (int peer = 0; peer < count; ++peer)
    addresses[peer] = {&told[peer][1][1], static_cast<uint8_t>(told[peer][1][0])};
  collective::connect_all(*links, rank, addresses, options.connect_timeout);
  return {std::make_shared<Communicator>(std::move(links), rank, count, options), parent.ordinal, parent.host, false,
          true};
}

}  // namespace

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo) {
  return hccl_call(__func__, [&] {
    *hccl_required(rootInfo, "rootInfo") = {};
    const Options options = Options::from_environment();
    const collective::Root root{{options.own_host(), options.base_port.value_or(0)}, collective::random_token()};
    const collective::Endpoint endpoint = collective::start_root(root, kRootPorts, options.connect_timeout);
    fmt::format_to(rootInfo->internal, "{} {} {} {}", kRootInfoMark, endpoint.host, endpoint.port, root.token);
  });
}

HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank, HcclComm* comm) {
  return hccl_call(__func__, [&] { join_by_root_info(nRanks, rootInfo, rank, Options::from_environment(), comm); });
}

HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank,
                                      const HcclCommConfig* config, HcclComm* comm) {
  return hccl_call(__func__, [&] { join_by_root_info(nRanks, rootInfo, rank, options_with(config), comm); });
}

HcclResult HcclCommInitClusterInfo(const char* clusterInfo, uint32_t rank, HcclComm* comm) {
  return hccl_call(__func__, [&] { join_by_table(clusterInfo, rank, Options::from_environment(), comm); });
}

HcclResult HcclCommInitClusterInfoConfig(const char* clusterInfo, uint32_t rank, HcclCommConfig* config,
                                         HcclComm* comm) {
  return hccl_call(__func__, [&] { join_by_table(clusterInfo, rank, options_with(config), comm); });
}

HcclResult HcclCommInitAll(uint32_t ndev, int32_t* devices, HcclComm* comms) {
  return hccl_call(__func__, [&] {
    require_ranks("ndev", ndev);
    const std::span ids(hccl_required(devices, "devices"), ndev);
    hccl_required(comms, "comms");
    for (const int32_t id : ids) {
      runtime::device_at(id, "a member of devices");
      if (std::ranges::count(ids, id) > 1) fail(HCCL_E_PARA, "devices has {} twice", id);
    }
    Options options = Options::from_environment();
    options.host.reset();
    collective::Root root{{options.own_host()}, collective::random_token()};
    options.name = "foothill_" + collective::random_token().substr(0, 16);
    root.endpoint = collective::start_root(root, 1, options.connect_timeout);
    std::vector<Creation> creations;
    for (int rank = 0; rank < std::ssize(ids); ++rank) {
      const int ordinal = runtime::device_at(ids[rank]).ordinal;
      const collective::Joiner joiner{root, rank, static_cast<int>(ndev), runtime::state().backend->identity(ordinal)};
      const auto create = [=] {
        std::string host;
        std::unique_ptr<collective::Links> links = collective::join(joiner, options, host);
        return Member{std::make_shared<Communicator>(std::move(links), rank, joiner.ranks, options), ordinal, host};
      };
      creations.push_back({create, &comms[rank]});
    }
    create_members(std::move(creations));
  });
}

HcclResult HcclCreateSubCommConfig(HcclComm* comm, uint32_t rankNum, uint32_t* rankIds, uint64_t subCommId,
                                   uint32_t subCommRankId, HcclCommConfig* config, HcclComm* subComm) {
  return hccl_call(__func__, [&] {
    const Member parent = member_of(*hccl_required(comm, "comm"));
    if (rankIds == nullptr && subCommId == UINT32_MAX) return;
    if (parent.is_sub) fail(HCCL_E_NOT_SUPPORT, "comm is a sub-communicator, and those cannot be nested");
    require_ranks("rankNum", rankNum);
    const std::vector<uint32_t> ranks(hccl_required(rankIds, "rankIds"), rankIds + rankNum);
    for (const uint32_t rank : ranks) {
      if (std::cmp_greater_equal(rank, parent.communicator->ranks()) || std::ranges::count(ranks, rank) > 1)
        fail(HCCL_E_PARA, "rankIds has {}, but it must have distinct ranks below {}", rank,
             parent.communicator->ranks());
    }
    if (subCommRankId >= rankNum || std::cmp_not_equal(ranks[subCommRankId], parent.communicator->rank()))
      fail(HCCL_E_PARA, "subCommRankId is {}, but it must be the place of rank {} in rankIds", subCommRankId,
           parent.communicator->rank());
    Options options = options_with(config);
    if (options.name.empty()) options.name = fmt::format("{:.100}_{}", parent.communicator->options().name, subCommId);
    const auto create = [=] { return split_off(parent, ranks, subCommId, static_cast<int>(subCommRankId), options); };
    create_members({{create, hccl_required(subComm, "subComm")}});
  });
}

HcclResult HcclCommDestroy(HcclComm comm) {
  return hccl_call(__func__, [&] {
    Member member = member_of(comm);
    members().erase(comm);
    std::erase(live_members(), comm);
    if (member.is_from_table) devices_with_tables().erase(member.ordinal);
    runtime::observer::destroyed(comm);
    const runtime::Unlocked unlocked;
    member.communicator->close();
    member = {};
  });
}

HcclResult HcclGetCommName(HcclComm comm, char* commName) {
  return hccl_call(__func__, [&] {
    const std::string& name = member_of(comm).communicator->options().name;
    std::memcpy(hccl_required(commName, "commName"), name.c_str(), name.size() + 1);
  });
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize) {
  return hccl_call(__func__, [&] { *hccl_required(rankSize, "rankSize") = member_of(comm).communicator->ranks(); });
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank) {
  return hccl_call(__func__, [&] { *hccl_required(rank, "rank") = member_of(comm).communicator->rank(); });
}

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult* asyncError) {
  return hccl_call(__func__, [&] {
    const std::optional<Error> failure = member_of(comm).communicator->failure();
    *hccl_required(asyncError, "asyncError") = static_cast<HcclResult>(failure ? failure->code() : 0);
    if (failure) add_message(failure->what());
  });
}
