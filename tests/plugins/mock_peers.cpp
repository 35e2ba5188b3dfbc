// Collectives between the mock devices of several processes, on float32, through files in the temporary folder.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "mock.h"

struct PiraguaCommunicator {
  std::string id;
  int rank, size;
  /// How many messages there have been, by peer.
  std::map<int, int> posted, taken;

  std::filesystem::path file_of(int from, int to, int number) const {
    return std::filesystem::temp_directory_path() /
           (id + '.' + std::to_string(from) + '.' + std::to_string(to) + '.' + std::to_string(number));
  }

  void post(int to, const std::string& bytes) {
    const std::string file = file_of(rank, to, posted[to]++);
    std::ofstream(file + ".part", std::ios::binary) << bytes;
    std::filesystem::rename(file + ".part", file);
  }

  std::string take(int from, std::size_t length) {
    const std::filesystem::path file = file_of(from, rank, taken[from]++);
    while (!std::filesystem::exists(file)) usleep(1000);
    std::string bytes(length, '\0');
    std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
  }
};

namespace piragua::mock {
namespace {

void combine_floats(std::string& total, const std::string& part, PiraguaReduction reduction) {
  auto* totals = reinterpret_cast<float*>(total.data());
  std::transform(totals, totals + total.size() / sizeof(float), reinterpret_cast<const float*>(part.data()), totals,
                 [&](float a, float b) {
                   return reduction == PIRAGUA_SUM ? a + b : reduction == PIRAGUA_MAX ? std::max(a, b) : a * b;
                 });
}

PiraguaStatus exchange_with_peers(PiraguaStream* stream, PiraguaCommunicator* group, const PiraguaCollective* call) {
  const PiraguaExchange kind = call->exchange;
  const bool is_message = kind == PIRAGUA_SEND || kind == PIRAGUA_RECEIVE;
  std::string result;
  for (int rank = 0; kind != PIRAGUA_RECEIVE && rank < group->size; ++rank) {
    std::string part(call->bytes, '\0');
    real.copy_to_host(stream, part.data(), call->from + (kind == PIRAGUA_REDUCE_SCATTER ? rank * call->bytes : 0),
                      call->bytes);
    if (!is_message || rank == call->peer) group->post(rank, part);
  }
  for (int rank = 0; kind != PIRAGUA_SEND && rank < group->size; ++rank) {
    if (is_message && rank != call->peer) continue;
    const std::string part = group->take(rank, call->bytes);
    if (kind == PIRAGUA_BROADCAST && rank != call->peer) continue;
    result.empty() || kind == PIRAGUA_ALL_GATHER ? void(result += part) : combine_floats(result, part, call->reduction);
  }
  if (result.empty() || (kind == PIRAGUA_REDUCE && group->rank != call->peer)) return PIRAGUA_OK;
  return real.copy_to_device(stream, call->to, result.data(), result.size());
}

}  // namespace

void add_peers(PiraguaDevicePlugin& table) {
  table.communicator_id = [](char* id) {
    static int made = 0;
    std::snprintf(id, PIRAGUA_COMMUNICATOR_ID_BYTES, "peers-%d-%d", getpid(), made++);
    return PIRAGUA_OK;
  };
  table.communicator_create = [](PiraguaDevice*, const char* id, int rank, int size, PiraguaCommunicator** made) {
    return *made = new PiraguaCommunicator{id, rank, size}, PIRAGUA_OK;
  };
  table.communicator_destroy = [](PiraguaCommunicator* communicator) { return delete communicator, PIRAGUA_OK; };
  table.collective = exchange_with_peers;
}

}  // namespace piragua::mock
