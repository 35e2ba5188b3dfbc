#include <algorithm>
#include <cstring>
#include <future>

#include "session.h"

namespace piragua::conformance {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes pattern(std::size_t size, std::uint32_t seed) {
  Bytes bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = (seed = seed * 1664525 + 1013904223) >> 24;
  return bytes;
}

void expect_contents(const Session& session, PiraguaAddress address, const Bytes& expected, const std::string& after) {
  const Bytes found = session.download<std::uint8_t>(address, expected.size());
  const auto wrong = std::mismatch(found.begin(), found.end(), expected.begin()).first;
  expect(wrong == found.end(), "byte " + std::to_string(wrong - found.begin()) + " is wrong after " + after);
}

void check_description(Session& session) {
  const PiraguaDeviceInfo& info = session.info;
  expect(info.name[0] && std::memchr(info.name, 0, sizeof info.name), "`name` is empty, or has no end");
  expect(info.compiler[0] && std::memchr(info.compiler, 0, sizeof info.compiler), "`compiler` is empty, or has no end");
  expect(info.max_allocation_bytes > 0 && info.max_allocation_bytes <= info.memory_bytes,
         "`max_allocation_bytes` is not between 1 and `memory_bytes`");
  expect(info.max_group_size >= 64, "`max_group_size` is less than 64");
  expect(info.shared_memory_bytes && info.max_argument_bytes && info.compute_units && info.warp_size &&
             info.max_groups[0] && info.max_groups[1] && info.max_groups[2],
         "one of its limits is 0");
  session.remark = info.name;

  std::int32_t count = 0;
  session.ok(session.plugin.device_count(&count), "device_count");
  for (const std::int32_t index : {-1, count}) {
    PiraguaDevice* absent = nullptr;
    PiraguaDeviceInfo unused{};
    session.refused(session.plugin.open(index, &absent, &unused), "the index " + std::to_string(index));
  }
}

void check_allocation(Session& session) {
  std::vector<std::pair<PiraguaAddress, Bytes>> held;
  for (const std::size_t size : {1, 255, 4096, 70001, 1 << 20}) {
    const Bytes bytes = pattern(size, size);
    const PiraguaAddress address = held.emplace_back(session.upload(bytes), bytes).first;
    expect(address != 0 && address % PIRAGUA_DEVICE_ALIGNMENT == 0, "an address is 0, or is not aligned");
  }
  for (const auto& [address, bytes] : held) expect_contents(session, address, bytes, "writing other allocations");
}

void check_exhaustion(Session& session) {
  PiraguaAddress address = 0;
  const PiraguaStatus status = session.plugin.allocate(session.device, std::uint64_t{1} << 58, &address);
  session.refused(status, "an allocation of 2^58 bytes");
  expect(status == PIRAGUA_OUT_OF_MEMORY, "the status for 2^58 bytes is not PIRAGUA_OUT_OF_MEMORY");
  expect_contents(session, session.upload(pattern(100, 1)), pattern(100, 1), "running out of memory");

  // More than the device holds, a part at a time.
  const std::uint64_t part = std::min(session.info.max_allocation_bytes, session.info.memory_bytes / 16 + 1);
  for (std::uint64_t sum = 0; sum <= session.info.memory_bytes; sum += part) {
    session.ok(session.plugin.allocate(session.device, part, &address), "allocate, after freeing as much,");
    session.ok(session.plugin.free(session.device, address), "free");
  }
}

void check_host_copies(Session& session) {
  Bytes expected = pattern(300000, 2);
  const PiraguaAddress base = session.upload(expected);
  for (const auto& [offset, size] : {std::pair(1, 1), {3, 250}, {257, 200001}, {299999, 1}}) {
    const Bytes part = pattern(size, offset);
    session.ok(session.plugin.copy_to_device(session.stream, base + offset, part.data(), size), "copy_to_device");
    std::copy(part.begin(), part.end(), expected.begin() + offset);
    expect_contents(session, base, expected, "copy_to_device at the offset " + std::to_string(offset));
    expect_contents(session, base + offset, part, "copy_to_host from the offset " + std::to_string(offset));
  }
}

void check_device_copies(Session& session) {
  const Bytes source = pattern(5000, 3);
  Bytes expected = pattern(5000, 4);
  const PiraguaAddress from = session.upload(source), to = session.upload(expected);
  session.ok(session.plugin.copy_on_device(session.stream, to + 7, from + 130, 1001), "copy_on_device");
  std::copy_n(source.begin() + 130, 1001, expected.begin() + 7);
  session.ok(session.plugin.copy_on_device(session.stream, to + 2500, to, 2500), "copy_on_device");
  std::copy_n(expected.begin(), 2500, expected.begin() + 2500);
  expect_contents(session, to, expected, "copy_on_device");
  expect_contents(session, from, source, "copying from it");
}

void check_fills(Session& session) {
  Bytes expected = pattern(5000, 5);
  const PiraguaAddress base = session.upload(expected);
  for (const auto& [offset, size] : {std::pair(0, 1), {3, 1021}, {2048, 1024}, {4999, 1}}) {
    const std::uint8_t value = 0xA5 + offset;
    session.ok(session.plugin.fill(session.stream, base + offset, value, size), "fill");
    std::fill_n(expected.begin() + offset, size, value);
    expect_contents(session, base, expected, "a fill at the offset " + std::to_string(offset));
  }
}

void check_other_threads(Session& session) {
  const Bytes bytes = pattern(1000, 6);
  const PiraguaAddress address = std::async(std::launch::async, [&] { return session.upload(bytes); }).get();
  expect_contents(session, address, bytes, "another thread wrote it");
  std::async(std::launch::async, [&] { session.tidy(); }).get();
}

}  // namespace

std::vector<Check> memory_checks() {
  return {{"description", check_description},     {"allocation", check_allocation},
          {"out-of-memory", check_exhaustion},    {"host-copies", check_host_copies},
          {"device-copies", check_device_copies}, {"fills", check_fills},
          {"other-threads", check_other_threads}};
}

}  // namespace piragua::conformance
