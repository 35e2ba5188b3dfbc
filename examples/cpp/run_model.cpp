// Runs a saved model on inputs that rise from 0 to 1, and prints how each output starts.
#include <piragua/piragua.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

using piragua::op;

int main(int count, char** words) try {
  if (count < 2) {
    std::fputs("usage: run_model MODEL [SIZE...]\nThe sizes stand in, in order, for those that are unknown.\n", stderr);
    return 2;
  }
  const piragua::Predictor model(words[1]);

  piragua::Feeds feeds;
  int next = 2;
  for (piragua::Predictor::Port input : model.inputs()) {
    std::int64_t elements = 1;
    for (std::int64_t& size : input.shape) {
      if (size < 0) size = next < count ? std::atoi(words[next++]) : 1;
      elements *= size;
    }
    feeds[input.name] = op("reshape", {op("linspace", {0, 1, elements, input.dtype}), input.shape});
  }

  const piragua::Tensors results = model.run(feeds);
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::printf("%s: %s", model.outputs()[i].name.c_str(), to_string(results[i].dtype()).c_str());
    for (const std::int64_t size : results[i].shape()) std::printf("[%s]", std::to_string(size).c_str());
    const std::vector<double> values = results[i].to_vector<double>();
    for (std::size_t k = 0; k < std::min<std::size_t>(values.size(), 8); ++k) std::printf(" %g", values[k]);
    std::puts(values.size() > 8 ? " ..." : "");
  }
} catch (const piragua::Error& error) {
  std::fprintf(stderr, "run_model: %s\n", error.what());
  return 1;
}
