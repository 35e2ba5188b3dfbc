#include <cmath>
#include <cstdio>
#include <limits>

#include "session.h"

namespace piragua::conformance {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr const char* kArgumentsSource = R"(
KERNEL arguments(ADDRESS(out), unsigned char small, long large, ADDRESS(in), float real, ADDRESS(end), ADDRESS(none)) {
  AS(long, out)[0] = small;
  AS(long, out)[1] = large;
  AS(long, out)[2] = AS(unsigned char, in)[0];
  AS(long, out)[3] = (long)(real * 4);
  AS(long, out)[4] = AS(unsigned char, end)[-1];
  AS(long, out)[5] = IS_NULL(none);
})";

constexpr const char* kGroupsSource = R"(
KERNEL groups(ADDRESS(out), ADDRESS(count)) {
  SHARED unsigned int board[64];
  const int thread = (THREAD(2) * THREADS(1) + THREAD(1)) * THREADS(0) + THREAD(0);
  const int group = (GROUP(2) * GROUPS(1) + GROUP(1)) * GROUPS(0) + GROUP(0);
  board[thread] = GROUP(2) << 20 | GROUP(1) << 16 | GROUP(0) << 12 | THREAD(2) << 8 | THREAD(1) << 4 | THREAD(0);
  BARRIER();
  AS(unsigned int, out)[group * 64 + thread] = board[63 - thread];
  ATOMIC_ADD(AS(unsigned int, count), 1u);
})";

constexpr const char* kArithmeticSource = R"(
KERNEL arithmetic(ADDRESS(numbers)) {
  const float x = AS(float, numbers)[THREAD(0)], y = AS(float, numbers)[64 + THREAD(0)];
  AS(float, numbers)[128 + THREAD(0)] = x / y;
  AS(float, numbers)[192 + THREAD(0)] = SQRT(x);
  AS(float, numbers)[256 + THREAD(0)] = (x + y) - y;
})";

// Each step needs the one before, so this takes long enough for a mistake in the order of work to show.
constexpr const char* kSlowSource = R"(
KERNEL slow(ADDRESS(state), int steps) {
  unsigned int value = AS(unsigned int, state)[0];
  for (int i = 0; i < steps; ++i) value = (value ^ value >> 7) * 1664525u + 1u;
  AS(unsigned int, state)[0] = value;
})";
constexpr std::int32_t kManySteps = 4000000;

std::uint32_t after_steps(std::uint32_t value, std::int32_t steps) {
  for (std::int32_t i = 0; i < steps; ++i) value = (value ^ value >> 7) * 1664525U + 1U;
  return value;
}

void launch_slow(Session& session, PiraguaAddress state, std::int32_t steps) {
  session.launch(session.kernel("slow", kSlowSource), 1, {at(state), by_value(steps)});
}

void check_arguments(Session& session) {
  const PiraguaAddress out = session.upload(std::vector<std::int64_t>(8, -1));
  const PiraguaAddress in = session.upload(std::vector<std::uint8_t>{10, 11, 12, 13, 14});
  const std::uint8_t small = 200;
  const std::int64_t large = -(std::int64_t{1} << 40) - 3;
  const float real = 2.25F;
  session.launch(session.kernel("arguments", kArgumentsSource), 1,
                 {at(out + 8), by_value(small), by_value(large), at(in + 3), by_value(real), at(in + 5), at(0)});
  expect(session.download<std::int64_t>(out, 8) == std::vector<std::int64_t>{-1, small, large, 13, 9, 14, 1, -1},
         "a value, an address with an offset, an allocation's end or a null address did not reach the kernel");
}

void check_groups(Session& session) {
  constexpr std::size_t kThreads = std::size_t{5} * 3 * 2 * 64;
  const PiraguaAddress out = session.upload(Words(kThreads)), count = session.upload(Words{0});
  const PiraguaArgument arguments[] = {at(out), at(count)};
  const PiraguaLaunch launch{{5, 3, 2}, {8, 4, 2}, 2, arguments};
  session.ok(session.plugin.launch(session.stream, session.kernel("groups", kGroupsSource), &launch), "launch");
  expect(session.download<std::uint32_t>(count, 1)[0] == kThreads, "an atomic count of the threads is wrong");
  const Words found = session.download<std::uint32_t>(out, kThreads);
  for (std::uint32_t i = 0; i < kThreads; ++i) {
    const std::uint32_t group = i / 64, other = 63 - i % 64;
    expect(found[i] == (group / 15 << 20 | group / 5 % 3 << 16 | group % 5 << 12 | other / 32 << 8 |
                        other / 8 % 4 << 4 | other % 8),
           "a thread has the wrong position, or did not see what its group shared");
  }
}

void check_arithmetic(Session& session) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> numbers(320);
  for (int i = 0; i < 128; ++i) numbers[i] = std::exp(static_cast<float>(i * 37 % 101) / 7);
  const float special[][2] = {{1e-40F, 2}, {1, 1e10F}, {-1, 0}, {kInfinity, kInfinity}, {1e38F, 2e38F}};
  for (int i = 0; i < 5; ++i) numbers[i] = special[i][0], numbers[64 + i] = special[i][1];
  const PiraguaAddress address = session.upload(numbers);
  session.launch(session.kernel("arithmetic", kArithmeticSource), 64, {at(address)});
  const std::vector<float> found = session.download<float>(address, numbers.size());
  for (int i = 0; i < 64; ++i) {
    const float x = numbers[i], y = numbers[64 + i];
    int position = 128 + i;
    for (const auto& [expected, what] :
         {std::pair(x / y, "x / y"), {std::sqrt(x), "sqrt(x)"}, {(x + y) - y, "(x + y) - y"}}) {
      char operands[64];
      std::snprintf(operands, sizeof operands, " is not IEEE 754's for x = %g, y = %g", x, y);
      expect(std::isnan(expected) ? std::isnan(found[position]) : found[position] == expected,
             what + std::string(operands));
      position += 64;
    }
  }
}

void check_compile_errors(Session& session) {
  const auto compile = [&](const char* source, const char* name) {
    PiraguaKernel* kernel = nullptr;
    return session.plugin.compile(session.device, session.in_dialect(source).c_str(), name, nullptr, nullptr, &kernel);
  };
  session.refused(compile("KERNEL wrong(ADDRESS(out)) { AS(int, out)[0] = undeclared; }", "wrong"), "faulty source");
  expect(std::string(session.plugin.last_error()).find("undeclared") != std::string::npos,
         "last_error does not hold the compiler's log");
  session.refused(compile(kSlowSource, "absent"), "a name that is not in the source");
}

void check_binaries(Session& session) {
  const PiraguaDevicePlugin& plugin = session.plugin;
  std::string binary;
  const PiraguaSink keep = [](void* context, const void* bytes, std::size_t size) {
    static_cast<std::string*>(context)->assign(static_cast<const char*>(bytes), size);
  };
  PiraguaKernel* kernel = nullptr;
  session.ok(plugin.compile(session.device, session.in_dialect(kSlowSource).c_str(), "slow", keep, &binary, &kernel),
             "compile");
  session.ok(plugin.kernel_destroy(kernel), "kernel_destroy");
  if (binary.empty()) {
    session.remark = "not offered";
    return;
  }
  expect(plugin.load != nullptr, "`compile` gave a binary, but there is no `load`");
  session.ok(plugin.load(session.device, binary.data(), binary.size(), "slow", &kernel), "load");
  binary.assign(binary.size(), '\0');
  const PiraguaAddress state = session.upload(Words{7});
  session.launch(kernel, 1, {at(state), by_value(std::int32_t{5})});
  expect(session.download<std::uint32_t>(state, 1)[0] == after_steps(7, 5), "the loaded kernel gives a wrong result");
  session.ok(plugin.kernel_destroy(kernel), "kernel_destroy");
}

void check_order(Session& session) {
  for (const std::size_t count : {1, 100000}) {
    const PiraguaAddress states = session.upload(Words{1, 0, 0}), copied = session.allocate(count * 4);
    launch_slow(session, states, kManySteps);
    session.ok(session.plugin.copy_on_device(session.stream, states + 4, states, 4), "copy_on_device");
    session.ok(session.plugin.fill(session.stream, states, 0, 4), "fill");
    launch_slow(session, states + 4, 3);
    Words source(count, 5);
    session.ok(session.plugin.copy_to_device(session.stream, copied, source.data(), count * 4), "copy_to_device");
    source.assign(count, 6);
    expect(session.download<std::uint32_t>(states, 3) == Words{0, after_steps(1, kManySteps + 3), 0},
           "work on one stream did not run in order, or copy_to_host did not wait for it");
    expect(session.download<std::uint32_t>(copied, count) == Words(count, 5),
           "copy_to_device read the host's bytes after it had returned");
  }
}

void check_events(Session& session) {
  const PiraguaDevicePlugin& plugin = session.plugin;
  PiraguaStream* other = nullptr;
  PiraguaEvent *start = nullptr, *end = nullptr;
  session.ok(plugin.stream_create(session.device, &other), "stream_create");
  session.ok(plugin.event_create(session.device, &start), "event_create");
  session.ok(plugin.event_create(session.device, &end), "event_create");
  session.ok(plugin.event_query(end), "event_query, before any recording,");
  session.ok(plugin.event_synchronize(end), "event_synchronize, before any recording,");
  session.ok(plugin.stream_wait(other, end), "stream_wait, before any recording,");

  const PiraguaAddress state = session.upload(Words{1});
  const auto record_slow_work = [&] {
    session.ok(plugin.event_record(start, session.stream), "event_record");
    launch_slow(session, state, kManySteps);
    session.ok(plugin.event_record(end, session.stream), "event_record");
  };
  record_slow_work();
  if (const PiraguaStatus early = plugin.event_query(end); early != PIRAGUA_NOT_READY) session.ok(early, "event_query");
  session.ok(plugin.event_synchronize(end), "event_synchronize");
  session.ok(plugin.event_query(end), "event_query, after event_synchronize,");
  double milliseconds = 0;
  session.ok(plugin.event_elapsed(start, end, &milliseconds), "event_elapsed");
  expect(milliseconds > 0 && std::isfinite(milliseconds), "the time between two events is not positive");

  record_slow_work();
  session.ok(plugin.stream_synchronize(session.stream), "stream_synchronize");
  session.ok(plugin.event_query(end), "event_query, after stream_synchronize,");

  record_slow_work();
  session.ok(plugin.stream_wait(other, end), "stream_wait");
  std::uint32_t found = 0;
  session.ok(plugin.copy_to_host(other, &found, state, 4), "copy_to_host");
  expect(found == after_steps(1, 3 * kManySteps), "a stream did not wait for another's event");

  session.ok(plugin.event_destroy(start), "event_destroy");
  session.ok(plugin.event_destroy(end), "event_destroy");
  session.ok(plugin.stream_destroy(other), "stream_destroy");
}

void check_graphs(Session& session) {
  const PiraguaDevicePlugin& plugin = session.plugin;
  if (!plugin.capture_begin) {
    session.remark = "not offered";
    return;
  }
  const PiraguaAddress states = session.upload(Words{1, 0, 0});
  session.ok(plugin.capture_begin(session.stream), "capture_begin");
  session.allocate(1000);
  launch_slow(session, states, 2);
  launch_slow(session, states, 3);
  session.ok(plugin.copy_on_device(session.stream, states + 4, states, 4), "copy_on_device");
  session.ok(plugin.fill(session.stream, states + 8, 9, 1), "fill");
  PiraguaGraph* graph = nullptr;
  session.ok(plugin.capture_end(session.stream, &graph), "capture_end");
  expect(session.download<std::uint32_t>(states, 3) == Words{1, 0, 0}, "work ran while it was being captured");
  for (int i = 0; i < 3; ++i) session.ok(plugin.graph_replay(session.stream, graph), "graph_replay");
  expect(session.download<std::uint32_t>(states, 3) == Words{after_steps(1, 15), after_steps(1, 15), 9},
         "three replays did not do the captured work three times");
  session.ok(plugin.graph_destroy(graph), "graph_destroy");
}

}  // namespace

std::vector<Check> kernel_checks() {
  return {{"arguments", check_arguments},   {"groups", check_groups},
          {"arithmetic", check_arithmetic}, {"compile-errors", check_compile_errors},
          {"binaries", check_binaries},     {"order", check_order},
          {"events", check_events},         {"graphs", check_graphs}};
}

}  // namespace piragua::conformance
