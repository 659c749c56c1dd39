#include "runtime/sharing/exports.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>

#include "core/threads.h"

namespace foothill::runtime {
namespace {

constexpr time_t kPatienceSeconds = 30;
constexpr int kMostTriesForADoor = 1000;

struct Request {
  Ticket::Secret secret;
  uint32_t kind;
  uint32_t backend;
};

enum class Verdict : uint64_t { kUnknown, kNotAllowed, kOtherBackend, kGranted };

struct Reply {
  Verdict verdict = Verdict::kUnknown;
  Parcel::Label label{};
};

[[noreturn]] void fail_to_share(const char* system_call) {
  fail(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "{} failed: {}", system_call, std::strerror(errno));
}

template <class T>
T random_bits() {
  T bits{};
  if (getentropy(&bits, sizeof bits) != 0) fail_to_share("getentropy");
  return bits;
}

// Each shared thing keeps a file open, and PyTorch shares an event for each of up to 1,000 tensors. The usual soft
// limit is 1,024.
void allow_many_files() {
  constexpr rlim_t kEnough = 65536;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kEnough) return;
  limit.rlim_cur = std::min(limit.rlim_max, kEnough);
  setrlimit(RLIMIT_NOFILE, &limit);
}

OpenFile local_socket(int flags) {
  allow_many_files();
  OpenFile made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  if (!made.is_open()) fail_to_share("socket");
  return made;
}

// Calls bind() or connect(). A name that starts with a null byte is in no file system.
template <class Call>
bool at_door(Call call, const OpenFile& socket, uint16_t door) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const char* end = fmt::format_to(address.sun_path + 1, "foothill-{}-{}", geteuid(), door);
  const auto length = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&address));
  return TEMP_FAILURE_RETRY(call(socket.number(), reinterpret_cast<const sockaddr*>(&address), length)) == 0;
}

void limit_waits(const OpenFile& socket) {
  const timeval limit{kPatienceSeconds, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.number(), SOL_SOCKET, option, &limit, sizeof limit);
}

// The process at the other end, unless it is another user's.
std::optional<pid_t> peer_of(const OpenFile& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) return {};
  return peer.pid;
}

// A reply, with room for one file descriptor.
struct Envelope {
  Envelope() {
    header.msg_iov = &contents;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  void enclose(const OpenFile* file) {
    if (file == nullptr) {
      header.msg_controllen = 0;
      return;
    }
    cmsghdr* entry = CMSG_FIRSTHDR(&header);
    entry->cmsg_len = CMSG_LEN(sizeof(int));
    entry->cmsg_level = SOL_SOCKET;
    entry->cmsg_type = SCM_RIGHTS;
    const int number = file->number();
    std::memcpy(CMSG_DATA(entry), &number, sizeof number);
  }

  OpenFile take_enclosed() {
    int number = -1;
    if (cmsghdr* entry = CMSG_FIRSTHDR(&header); entry != nullptr && entry->cmsg_type == SCM_RIGHTS)
      std::memcpy(&number, CMSG_DATA(entry), sizeof number);
    return OpenFile(number);
  }

  Reply reply;
  iovec contents{&reply, sizeof reply};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

std::string Ticket::to_text() const { return fmt::format("{:04x}{:016x}{:016x}", door, secret[0], secret[1]); }

std::optional<Ticket> Ticket::from_text(std::string_view text) {
  const auto read = [&](size_t first, size_t last, auto& number) {
    return std::from_chars(text.data() + first, text.data() + last, number, 16).ptr == text.data() + last;
  };
  Ticket ticket;
  const bool is_whole = text.size() == kTextLength && read(0, 4, ticket.door) && read(4, 20, ticket.secret[0]) &&
                        read(20, kTextLength, ticket.secret[1]);
  return is_whole ? std::optional(ticket) : std::nullopt;
}

Exports::Exports(BackendKind backend)
    : backend_(backend), listener_(local_socket(SOCK_NONBLOCK)), stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_.is_open()) fail_to_share("eventfd");
  for (int tries = 1; !at_door(bind, listener_, door_ = random_bits<uint16_t>()); ++tries) {
    if (errno != EADDRINUSE || tries == kMostTriesForADoor) fail_to_share("bind");
  }
  if (listen(listener_.number(), SOMAXCONN) != 0) fail_to_share("listen");
  thread_ = start_thread([this] { serve(); });
}

Exports::~Exports() {
  eventfd_write(stop_.number(), 1);
  thread_.join();
  // A forked child may have the socket too, and would leave callers waiting.
  shutdown(listener_.number(), SHUT_RDWR);
}

std::shared_ptr<Export> Exports::add(Shared kind, Parcel parcel, bool is_for_any_process) {
  Ticket ticket{door_, random_bits<Ticket::Secret>()};
  if (kind == Shared::kPhysicalBlock) ticket = Ticket::from_number(ticket.to_number());
  auto offer = std::make_shared<Export>(Export{ticket, kind, std::move(parcel), is_for_any_process});
  const std::lock_guard lock(mutex_);
  std::erase_if(offers_, [](const auto& entry) { return entry.second.expired(); });
  offers_.emplace(ticket.secret, offer);
  return offer;
}

std::shared_ptr<Export> Exports::find(Shared kind, const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  const auto found = offers_.find(ticket.secret);
  const std::shared_ptr<Export> offer = found != offers_.end() ? found->second.lock() : nullptr;
  return offer && offer->kind == kind && ticket.door == door_ ? offer : nullptr;
}

void Exports::allow(Export& offer, std::span<const int32_t> processes) {
  const std::lock_guard lock(mutex_);
  offer.importers.insert(offer.importers.end(), processes.begin(), processes.end());
}

void Exports::serve() {
  std::array<pollfd, 2> watched{{{listener_.number(), POLLIN, 0}, {stop_.number(), POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), -1) < 0 || watched[1].revents == 0) {
    const OpenFile caller(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    // With no descriptor to spare, the caller stays in the queue.
    caller.is_open() ? answer(caller) : std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void Exports::answer(const OpenFile& caller) {
  const std::optional<pid_t> process = peer_of(caller);
  limit_waits(caller);
  Request request{};
  if (!process || TEMP_FAILURE_RETRY(recv(caller.number(), &request, sizeof request, 0)) != sizeof request) return;
  const std::shared_ptr<Export> offer = find(static_cast<Shared>(request.kind), {door_, request.secret});
  const auto judge = [&] {
    if (!offer) return Verdict::kUnknown;
    const std::lock_guard lock(mutex_);
    if (!offer->is_for_any_process && std::ranges::count(offer->importers, *process) == 0) return Verdict::kNotAllowed;
    const bool suits = offer->kind == Shared::kEvent || request.backend == static_cast<uint32_t>(backend_);
    return suits ? Verdict::kGranted : Verdict::kOtherBackend;
  };
  Envelope envelope;
  envelope.reply.verdict = judge();
  const bool is_granted = envelope.reply.verdict == Verdict::kGranted;
  if (is_granted) envelope.reply.label = offer->parcel.label;
  envelope.enclose(is_granted ? offer->parcel.file.get() : nullptr);
  sendmsg(caller.number(), &envelope.header, MSG_NOSIGNAL);
}

Parcel fetch(Shared kind, const Ticket& ticket, BackendKind backend, std::string_view parameter) {
  const auto refuse = [&](std::string_view reason) { fail(ACL_ERROR_RT_PARAM_INVALID, "{} {}", parameter, reason); };
  const OpenFile exporter = local_socket(0);
  limit_waits(exporter);
  // Another user may have taken the name, and must not learn the secret.
  if (!at_door(connect, exporter, ticket.door) || !peer_of(exporter))
    refuse("is not from a running process of this user on this machine");
  const Request request{ticket.secret, static_cast<uint32_t>(kind), static_cast<uint32_t>(backend)};
  Envelope envelope;
  if (TEMP_FAILURE_RETRY(send(exporter.number(), &request, sizeof request, MSG_NOSIGNAL)) != sizeof request ||
      TEMP_FAILURE_RETRY(recvmsg(exporter.number(), &envelope.header, MSG_CMSG_CLOEXEC)) != sizeof(Reply))
    refuse("is from a process that does not answer");
  OpenFile file = envelope.take_enclosed();
  if ((envelope.header.msg_flags & MSG_CTRUNC) != 0)
    fail(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "this process has too many open files (ulimit -n)");
  if (envelope.reply.verdict == Verdict::kNotAllowed)
    refuse(fmt::format("is not for this process: its exporter has not allowed {} to import it", getpid()));
  if (envelope.reply.verdict == Verdict::kOtherBackend) refuse("is from a process with another FOOTHILL_BACKEND");
  if (envelope.reply.verdict != Verdict::kGranted) refuse("names nothing that is exported, or that still is");
  return {envelope.reply.label, file.is_open() ? std::make_shared<OpenFile>(std::move(file)) : nullptr};
}

}  // namespace foothill::runtime
