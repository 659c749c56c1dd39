#!/usr/bin/env bash
# Two network namespaces, joined by a virtual cable, stand for two machines. Exits with 77 where they cannot be made.
if [[ ${2:-} != inside ]]; then
  unshare -Urn ip link add first type veth || exit 77
  exec unshare -Urn "$0" "$1" inside
fi
scenarios=$(realpath "$(dirname "$0")/scenarios.py")
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/../system/common.sh"

unshare -n sleep 300 >/dev/null 2>&1 &
second=$!
trap 'kill $second; rm -rf "$scratch"' EXIT
while [[ $(readlink /proc/$second/ns/net) == $(readlink /proc/self/ns/net) ]]; do sleep 0.01; done
on_second() { nsenter -t "$second" -n "$@"; }
ip link add first type veth peer name second netns "$second"
ip -batch - <<<$'address add 10.0.0.1/24 dev first\nlink set first up\nlink set lo up'
on_second ip -batch - <<<$'address add 10.0.0.2/24 dev second\nlink set second up\nlink set lo up'

# Each machine has a device 0 of its own.
export HCCL_CONNECT_TIMEOUT=20 DEVICE=0
# job SCENARIO FIRST_SETTING SECOND_SETTING
job() {
  env "$2" python3 -B "$scenarios" "$1" 0 2 &
  on_second env "$3" python3 -B "$scenarios" "$1" 1 2
  wait $!
}
job collectives HCCL_IF_IP=10.0.0.1 HCCL_SOCKET_IFNAME=sec

tee table0.json >table1.json <<'TABLE'
{"status": "completed", "server_list": [{"server_id": "10.0.0.1", "device": [{"device_id": "0", "rank_id": "0"}]},
                                        {"server_id": "10.0.0.2", "device": [{"device_id": "0", "rank_id": "1"}]}]}
TABLE
job rank_table HCCL_IF_IP= HCCL_IF_IP=

# A root on loopback cannot be reached from another machine, and the message says what to set.
rm root
HCCL_CONNECT_TIMEOUT=1 python3 -B "$scenarios" collectives 0 2 2>/dev/null &
expect 1 'set HCCL_IF_IP or HCCL_SOCKET_IFNAME' on_second python3 -B "$scenarios" collectives 1 2
if wait $!; then fail "the root went on alone"; fi
