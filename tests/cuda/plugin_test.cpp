// The CUDA plug-in on the mock libraries and the real NVRTC.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <piragua/device_plugin.h>

#include <algorithm>
#include <cstring>

#include "mock.h"

#ifdef PIRAGUA_HAS_CUBLAS
#include <cublasLt.h>
#endif
#ifdef PIRAGUA_HAS_CUDNN
#include <cudnn.h>
#endif

namespace {

using Floats = std::vector<float>;
using Ints = std::vector<std::int64_t>;

constexpr const char* kSource = R"(extern "C" __global__ void scaled(float* out, char sign, double factor, int* none) {
  out[threadIdx.x] = sign * factor + (none ? 1 : 0);
})";
constexpr std::string_view kPtx = ".entry scaled";

const PiraguaDevicePlugin& plugin() {
  static const PiraguaDevicePlugin* const table = [] {
    const char* others = std::getenv("PIRAGUA_CUDA_LIBRARY_PATH");
    setenv("PIRAGUA_CUDA_LIBRARY_PATH", (PIRAGUA_MOCK_FOLDER ":" + std::string(others ? others : "")).c_str(), 1);
    void* library = dlopen(PIRAGUA_CUDA_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (!library) throw std::runtime_error(dlerror());
    return reinterpret_cast<decltype(&piragua_device_plugin)>(dlsym(library, "piragua_device_plugin"))();
  }();
  return *table;
}

void ok(PiraguaStatus status) {
  if (status != PIRAGUA_OK) throw std::runtime_error(plugin().last_error());
}

bool error_says(std::string_view text) {
  return std::string_view(plugin().last_error()).find(text) != std::string::npos;
}

std::int64_t calls_of(const std::string& function) {
  return std::count(mock::state().calls.begin(), mock::state().calls.end(), function);
}

Floats counting(std::size_t count) {
  Floats values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 11) - 5;
  return values;
}

PiraguaTensor tensor(PiraguaAddress address, const Ints& sizes, Ints strides = {},
                     PiraguaElement element = PIRAGUA_FLOAT32) {
  if (strides.empty()) {
    strides.assign(sizes.size(), 1);
    for (std::size_t axis = sizes.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * sizes[axis];
  }
  PiraguaTensor made{address, element, static_cast<std::int32_t>(sizes.size())};
  std::copy(sizes.begin(), sizes.end(), made.sizes);
  std::copy(strides.begin(), strides.end(), made.strides);
  return made;
}

/// A device with a stream. `close` destroys what was made on it, the newest first.
struct Session {
  PiraguaDevice* device = nullptr;
  PiraguaDeviceInfo info{};
  PiraguaStream* stream = nullptr;
  std::vector<std::function<PiraguaStatus()>> undo;

  void open() {
    ok(plugin().open(1, &device, &info));
    undo.emplace_back([this] { return plugin().close(device); });
    ok(plugin().stream_create(device, &stream));
    undo.emplace_back([this] { return plugin().stream_destroy(stream); });
  }

  void close() {
    while (!undo.empty()) {
      const auto last = std::move(undo.back());
      undo.pop_back();
      ok(last());
    }
  }

  PiraguaAddress upload(const Floats& values) {
    PiraguaAddress address = 0;
    ok(plugin().allocate(device, 4 * values.size(), &address));
    undo.emplace_back([this, address] { return plugin().free(device, address); });
    ok(plugin().copy_to_device(stream, address, values.data(), 4 * values.size()));
    return address;
  }

  Floats download(PiraguaAddress address, std::size_t count) const {
    Floats values(count);
    ok(plugin().copy_to_host(stream, values.data(), address, 4 * count));
    return values;
  }

  PiraguaKernel* load(std::string_view binary) {
    PiraguaKernel* kernel = nullptr;
    ok(plugin().load(device, binary.data(), binary.size(), "scaled", &kernel));
    undo.emplace_back([kernel] { return plugin().kernel_destroy(kernel); });
    return kernel;
  }

  std::string compile() const {
    std::string binary;
    const auto keep = [](void* kept, const void* bytes, std::size_t size) {
      static_cast<std::string*>(kept)->assign(static_cast<const char*>(bytes), size);
    };
    PiraguaKernel* kernel = nullptr;
    ok(plugin().compile(device, kSource, "scaled", keep, &binary, &kernel));
    ok(plugin().kernel_destroy(kernel));
    return binary;
  }

  PiraguaGraph* capture(const std::function<void()>& work) {
    PiraguaGraph* graph = nullptr;
    ok(plugin().capture_begin(stream));
    work();
    ok(plugin().capture_end(stream, &graph));
    undo.emplace_back([graph] { return plugin().graph_destroy(graph); });
    return graph;
  }
};

/// Each test must give back all that it took.
struct Cuda : testing::Test, Session {
  void SetUp() override {
    mock::state() = {.notes_calls = true};
    open();
  }
  void TearDown() override {
    close();
    EXPECT_EQ(mock::state().live, 0);
    EXPECT_EQ(mock::context_depth(), 0);
  }
};

TEST(CudaDeathTest, AnOldDriverIsRefusedWithBothVersions) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto count_on_old_driver = [] {
    mock::state().driver_version = 11040;
    std::int32_t count = 0;
    const PiraguaStatus status = plugin().device_count(&count);
    std::fputs(plugin().last_error(), stderr);
    std::exit(status);
  };
  EXPECT_EXIT(count_on_old_driver(), testing::ExitedWithCode(PIRAGUA_FAILED), "supports CUDA 11.4, but .* built for");
}

TEST_F(Cuda, DescribesItsDevicesAndRefusesOthers) {
  EXPECT_STREQ(info.name, "Mock GPU 1");
  EXPECT_NE(std::strstr(info.compiler, "sm_90 --std=c++17 --fmad=false"), nullptr) << info.compiler;
  EXPECT_EQ(info.max_groups[1], 65535U);
  EXPECT_EQ(info.shared_memory_bytes, 49152U);
  PiraguaDevice* other = nullptr;
  EXPECT_EQ(plugin().open(2, &other, &info), PIRAGUA_FAILED);
  EXPECT_TRUE(error_says("there is no GPU 2"));
  mock::state().major = 2;
  EXPECT_EQ(plugin().open(0, &other, &info), PIRAGUA_FAILED);
  EXPECT_TRUE(error_says("2.0, which is too old"));
  mock::state().devices = 0;
  std::int32_t count = 0;
  EXPECT_EQ(plugin().device_count(&count), PIRAGUA_FAILED);
  EXPECT_TRUE(error_says("CUDA_ERROR_NO_DEVICE"));
}

TEST_F(Cuda, AFullDeviceSaysSoAndStaysUsable) {
  PiraguaAddress address = 0;
  EXPECT_EQ(plugin().allocate(device, info.memory_bytes + 1, &address), PIRAGUA_OUT_OF_MEMORY);
  EXPECT_EQ(download(upload({1, 2}), 2), (Floats{1, 2}));
}

TEST_F(Cuda, TheSourceOfACopyMayChangeAtOnce) {
  // The middle size fills the pinned memory several times over, and the last goes round it.
  for (const std::size_t count : {5, 400'000, 600'000}) {
    std::vector<PiraguaAddress> copies;
    Floats values(count);
    for (int i = 0; i < 12; ++i) {
      values.back() = static_cast<float>(i);
      copies.push_back(upload(values));
    }
    if (count == 5) {
      EXPECT_EQ(calls_of("cuStreamSynchronize"), 0);
    }
    for (int i = 0; i < 12; ++i) EXPECT_EQ(download(copies[i] + 4 * (count - 1), 1)[0], i);
  }
}

TEST_F(Cuda, CompilesMachineCodeOrElsePtxForANewerGpu) {
  const std::string cubin = compile();
  EXPECT_TRUE(cubin.starts_with("\177ELF"));
  load(cubin);
  mock::state().major = 99;
  Session newer;
  newer.open();
  EXPECT_NE(newer.compile().find(kPtx), std::string::npos);
  newer.close();
}

TEST_F(Cuda, BadSourceNamesAndBinariesAreErrors) {
  PiraguaKernel* kernel = nullptr;
  EXPECT_EQ(plugin().compile(device, "void f() { undeclared(); }", "f", nullptr, nullptr, &kernel), PIRAGUA_FAILED);
  EXPECT_TRUE(error_says("\"undeclared\" is undefined") || error_says("not allowed in JIT mode"))
      << plugin().last_error();
  EXPECT_EQ(plugin().load(device, kPtx.data(), kPtx.size(), "absent", &kernel), PIRAGUA_FAILED);
  EXPECT_TRUE(error_says("no kernel called absent"));
  EXPECT_EQ(plugin().load(device, "junk", 4, "scaled", &kernel), PIRAGUA_FAILED);
  EXPECT_EQ(kernel, nullptr);
}

TEST_F(Cuda, ALaunchPassesAddressesAndValuesInOrder) {
  const PiraguaAddress out = upload({0, 0});
  const char sign = -1;
  const double factor = 2.5;
  const PiraguaArgument arguments[] = {{.address = out + 4}, {&sign, 1}, {&factor, 8}, {}};
  mock::state().on_launch = [](const mock::Launch& launch) {
    EXPECT_EQ(launch.kernel, "scaled");
    EXPECT_EQ(launch.groups, (std::array{70000U, 2U, 3U}));
    EXPECT_EQ(launch.group_size, (std::array{32U, 4U, 1U}));
    EXPECT_EQ(*static_cast<int**>(launch.parameters[3]), nullptr);
    const double value = *static_cast<char*>(launch.parameters[1]) * *static_cast<double*>(launch.parameters[2]);
    return [value, to = *static_cast<float**>(launch.parameters[0])] { *to = static_cast<float>(value); };
  };
  PiraguaKernel* kernel = load(kPtx);
  PiraguaLaunch launch{{70000, 2, 3}, {32, 4, 1}, 4, arguments};
  ok(plugin().launch(stream, kernel, &launch));
  EXPECT_EQ(download(out, 2), (Floats{0, static_cast<float>(sign * factor)}));
  launch.groups[0] = (std::uint64_t{1} << 32) + 1;
  EXPECT_EQ(plugin().launch(stream, kernel, &launch), PIRAGUA_FAILED);
  EXPECT_TRUE(error_says("4294967297 groups"));
}

TEST_F(Cuda, AGraphRunsOnlyWhenReplayedAndABrokenCaptureEnds) {
  const PiraguaAddress data = upload({1, 2, 3});
  PiraguaGraph* shift = capture([&] {
    ok(plugin().copy_on_device(stream, data, data + 4, 4));
    ok(plugin().fill(stream, data + 4, 0, 4));
  });
  EXPECT_EQ(download(data, 3), (Floats{1, 2, 3}));
  ok(plugin().graph_replay(stream, shift));
  EXPECT_EQ(download(data, 3), (Floats{2, 0, 3}));
  EXPECT_THROW(capture([&] { EXPECT_EQ(plugin().stream_synchronize(stream), PIRAGUA_FAILED); }), std::runtime_error);
  ok(plugin().graph_replay(stream, shift));
  EXPECT_EQ(download(data, 3), (Floats{0, 0, 3}));
}

#ifdef PIRAGUA_HAS_CUBLAS
TEST_F(Cuda, ProductsAreRightInEveryLayout) {
  const Floats values = counting(400);
  const PiraguaAddress data = upload(values), out = upload(Floats(400));
  const auto layouts_of = [](std::int64_t rows, std::int64_t columns) {
    return std::vector<Ints>{{60, columns, 1}, {60, 1, rows}, {61, columns + 3, 1}, {0, 1, rows + 1}};
  };
  for (const auto& [m, n, k] : std::vector<std::array<std::int64_t, 3>>{{3, 4, 5}, {1, 4, 5}, {3, 1, 5}, {3, 4, 1}}) {
    for (int choice = 0; choice < 4 * 4 * 3; ++choice) {
      const Ints a = layouts_of(m, k)[choice % 4], b = layouts_of(k, n)[choice / 4 % 4],
                 c = layouts_of(m, n)[choice / 16];
      // The same sizes come with several alignments, which must not share a plan.
      for (const std::int64_t start : {64, 1}) {
        const PiraguaMatmul call{tensor(data, {2, m, k}, a), tensor(data + 4 * start, {2, k, n}, b),
                                 tensor(out, {2, m, n}, c)};
        ok(plugin().matmul(stream, &call));
        const Floats result = download(out, 400);
        for (std::int64_t point = 0; point < 2 * m * n; ++point) {
          const std::int64_t batch = point % 2, i = point / 2 % m, j = point / 2 / m;
          float sum = 0;
          for (int term = 0; term < k; ++term) {
            sum +=
                values[batch * a[0] + i * a[1] + term * a[2]] * values[start + batch * b[0] + term * b[1] + j * b[2]];
          }
          ASSERT_EQ(result[batch * c[0] + i * c[1] + j * c[2]], sum) << m << n << k << " in layout " << choice;
        }
      }
    }
  }
}

TEST_F(Cuda, ProductsKeepTheirPrecisionAndTheirPlans) {
  const PiraguaAddress data = upload(Floats(16)), out = upload(Floats(16));
  const auto compute_type = [&](PiraguaElement element, PiraguaElement result, bool allow_tf32) {
    const PiraguaTensor x = tensor(data, {1, 2, 2}, {}, element);
    const PiraguaMatmul call{x, x, tensor(out, {1, 2, 2}, {}, result), allow_tf32};
    ok(plugin().matmul(stream, &call));
    return mock::state().compute_type;
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(compute_type(PIRAGUA_FLOAT32, PIRAGUA_FLOAT32, false), CUBLAS_COMPUTE_32F);
    EXPECT_EQ(compute_type(PIRAGUA_FLOAT32, PIRAGUA_FLOAT32, true), CUBLAS_COMPUTE_32F_FAST_TF32);
    EXPECT_EQ(compute_type(PIRAGUA_FLOAT16, PIRAGUA_FLOAT16, true), CUBLAS_COMPUTE_32F);
    EXPECT_EQ(compute_type(PIRAGUA_BFLOAT16, PIRAGUA_FLOAT32, false), CUBLAS_COMPUTE_32F);
    EXPECT_EQ(compute_type(PIRAGUA_FLOAT64, PIRAGUA_FLOAT64, false), CUBLAS_COMPUTE_64F);
  }
  EXPECT_EQ(mock::state().reduction_schemes, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  EXPECT_EQ(calls_of("cublasLtMatmulAlgoGetHeuristic"), 5);
}

TEST_F(Cuda, ProductsThatTheLibraryCannotDoAreDeclined) {
  const PiraguaTensor x = tensor(upload(Floats(16)), {1, 2, 2}), out = tensor(upload(Floats(4)), {1, 2, 2});
  const auto status_for = [&](const PiraguaTensor& a) {
    const PiraguaMatmul call{a, x, out};
    return plugin().matmul(stream, &call);
  };
  EXPECT_EQ(status_for(tensor(x.address, {1, 2, 2}, {0, 4, 2})), PIRAGUA_UNSUPPORTED);
  EXPECT_EQ(status_for(tensor(x.address, {1, 2, 2}, {0, 0, 1})), PIRAGUA_UNSUPPORTED);
  EXPECT_EQ(status_for(tensor(x.address, {1, 2, 2}, {}, PIRAGUA_FLOAT16)), PIRAGUA_UNSUPPORTED);
  mock::state().memory_bytes = 1000;
  EXPECT_EQ(status_for(x), PIRAGUA_UNSUPPORTED);
  EXPECT_TRUE(error_says("no room"));
  mock::state().has_algorithm = false;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(status_for(tensor(x.address, {1, 2, 2}, {0, 1, 2})), PIRAGUA_UNSUPPORTED);
  EXPECT_EQ(calls_of("cublasLtMatmulAlgoGetHeuristic"), 2);
  EXPECT_EQ(calls_of("cublasLtMatmul"), 0);
}
#endif

#ifdef PIRAGUA_HAS_CUDNN
/// Along the last axis: 5 pixels, padded by one before, and 2 taps that are 2 apart, at steps of 3.
PiraguaConvolution small_convolution(Session& session, PiraguaConvolutionPass pass) {
  return {pass,
          tensor(session.upload({1, 2, 3, 4, 5}), {1, 1, 1, 5}),
          tensor(session.upload({10, 100}), {1, 1, 1, 2}),
          tensor(session.upload({2, 3}), {1, 1, 1, 2}),
          {1, 3},
          {1, 2},
          {0, 1},
          {0, 0},
          1};
}

TEST_F(Cuda, EachPassOfAConvolutionWritesItsOwnTensor) {
  const auto after = [&](PiraguaConvolutionPass pass) {
    const PiraguaConvolution call = small_convolution(*this, pass);
    ok(plugin().convolution(stream, &call));
    return std::vector{download(call.input.address, 5), download(call.filter.address, 2),
                       download(call.output.address, 2)};
  };
  const Floats input{1, 2, 3, 4, 5}, filter{10, 100}, output{2, 3};
  EXPECT_EQ(after(PIRAGUA_CONVOLUTION_OUTPUT), (std::vector<Floats>{input, filter, {200, 530}}));
  EXPECT_EQ(after(PIRAGUA_CONVOLUTION_INPUT_GRADIENT), (std::vector<Floats>{{0, 200, 30, 0, 300}, filter, output}));
  EXPECT_EQ(after(PIRAGUA_CONVOLUTION_FILTER_GRADIENT), (std::vector<Floats>{input, {9, 19}, output}));
}

TEST_F(Cuda, AConvolutionTakesTheFirstEngineThatKeepsItsPrecision) {
  mock::state().engines = {{CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
                           {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
                           {CUDNN_NUMERICAL_NOTE_WINOGRAD, CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
                           {}};
  PiraguaConvolution call = small_convolution(*this, PIRAGUA_CONVOLUTION_OUTPUT);
  const auto engine = [&] {
    return plugin().convolution(stream, &call) == PIRAGUA_UNSUPPORTED ? -1 : mock::state().engine;
  };
  EXPECT_EQ(engine(), 3);
  call.allow_tf32 = 1;
  EXPECT_EQ(engine(), 2);
  call.allow_tf32 = 0;
  call.input.element = call.filter.element = call.output.element = PIRAGUA_FLOAT16;
  EXPECT_EQ(engine(), 2);
  mock::state().engines.resize(2);
  call.pass = PIRAGUA_CONVOLUTION_INPUT_GRADIENT;
  EXPECT_EQ(engine(), -1);
}

#if CUDNN_VERSION >= 91900
TEST_F(Cuda, AttentionPutsEachTensorInItsRole) {
  mock::state().takes_attention = true;
  const auto fresh = [&] { return tensor(upload(Floats(2048)), {2, 2, 16, 64}, {}, PIRAGUA_BFLOAT16); };
  const auto at = [](const PiraguaTensor& x) { return reinterpret_cast<void*>(x.address); };
  PiraguaAttention call{fresh(), fresh(), fresh(), {}, fresh(), tensor(upload(Floats(64)), {2, 2, 16, 1})};
  call.scale = 0.125;
  ok(plugin().attention(stream, &call));
#define ROLE(name, field) \
  { CUDNN_ATTR_OPERATION_SDPA_##name##DESC, at(call.field) }
  const std::map<int, void*> forward{ROLE(FWD_Q, query), ROLE(FWD_K, key), ROLE(FWD_V, value), ROLE(FWD_O, out),
                                     ROLE(FWD_STATS, statistics)};
  EXPECT_EQ(mock::state().roles, forward);
  EXPECT_EQ(mock::state().attention_scale, 0.125F);

  for (PiraguaTensor* each : {&call.out_gradient, &call.query_gradient, &call.key_gradient, &call.value_gradient}) {
    *each = fresh();
  }
  ok(plugin().attention(stream, &call));
  const std::map<int, void*> backward{ROLE(BWD_Q, query),           ROLE(BWD_K, key),
                                      ROLE(BWD_V, value),           ROLE(BWD_O, out),
                                      ROLE(BWD_STATS, statistics),  ROLE(BWD_DOD, out_gradient),
                                      ROLE(BWD_DQ, query_gradient), ROLE(BWD_DK, key_gradient),
                                      ROLE(BWD_DV, value_gradient)};
#undef ROLE
  EXPECT_EQ(mock::state().roles, backward);
  call.is_causal = 1;
  EXPECT_EQ(plugin().attention(stream, &call), PIRAGUA_UNSUPPORTED);
}
#endif
#endif

void use_every_entry(Session& session) {
  session.open();
  const PiraguaAddress data = session.upload(counting(8));
  PiraguaEvent* event = nullptr;
  ok(plugin().event_create(session.device, &event));
  session.undo.emplace_back([event] { return plugin().event_destroy(event); });
  PiraguaKernel* kernel = session.load(kPtx);
#ifdef PIRAGUA_HAS_CUDNN
  const PiraguaConvolution convolution = small_convolution(session, PIRAGUA_CONVOLUTION_OUTPUT);
#endif
  PiraguaGraph* graph = session.capture([&] {
    const PiraguaLaunch launch{{1, 1, 1}, {1, 1, 1}};
    ok(plugin().launch(session.stream, kernel, &launch));
    ok(plugin().fill(session.stream, data, 0, 4));
    ok(plugin().copy_on_device(session.stream, data, data + 4, 4));
#ifdef PIRAGUA_HAS_CUBLAS
    const PiraguaMatmul product{tensor(data, {1, 2, 2}), tensor(data, {1, 2, 2}), tensor(data + 16, {1, 2, 2})};
    ok(plugin().matmul(session.stream, &product));
#endif
#ifdef PIRAGUA_HAS_CUDNN
    ok(plugin().convolution(session.stream, &convolution));
#endif
  });
  ok(plugin().graph_replay(session.stream, graph));
  ok(plugin().event_record(event, session.stream));
  if (const PiraguaStatus status = plugin().event_query(event); status != PIRAGUA_NOT_READY) ok(status);
  ok(plugin().stream_wait(session.stream, event));
  ok(plugin().event_synchronize(event));
  double milliseconds = -1;
  ok(plugin().event_elapsed(event, event, &milliseconds));
  session.download(data, 8);
  ok(plugin().stream_synchronize(session.stream));
  session.close();
}

TEST(CudaFaults, EveryCallThatFailsIsReportedByNameAndLeaksNothingElse) {
  const auto reset = [](int failing_call) {
    mock::state() = {
        .notes_calls = true, .failing_call = failing_call, .on_launch = [](const mock::Launch&) { return [] {}; }};
  };
  reset(-1);
  Session clean;
  use_every_entry(clean);
  const std::vector<std::string> calls = mock::state().calls;
  ASSERT_GT(calls.size(), 100U);
  for (int failing = 0; failing < std::ssize(calls); ++failing) {
    const std::string& name = calls[failing];
    reset(failing);
    Session session;
    EXPECT_THROW(use_every_entry(session), std::runtime_error) << name;
    EXPECT_TRUE(error_says(name + " failed")) << name << ": " << plugin().last_error();
    EXPECT_EQ(mock::context_depth(), 0) << name;
    // Nothing may be freed while work is pending. The second thing that was made is the stream.
    if (session.undo.size() >= 2) plugin().stream_synchronize(session.stream);
    session.close();
    // Where giving something back fails, or the context does around a call, that thing is lost.
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (has("Destroy") || has("Free") || has("Unload") || has("Release") || has("Ctx")) continue;
    EXPECT_EQ(mock::state().live, 0) << name;
  }
}

}  // namespace
