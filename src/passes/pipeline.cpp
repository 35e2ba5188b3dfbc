#include "passes/pipeline.h"

#include "autodiff/reverse.h"
#include "ir/text.h"
#include "ir/verifier.h"
#include "passes/passes.h"

namespace piragua {

HostProgram run_pipeline(Program specialised, Symbols& symbols, const std::vector<InputLayout>& inputs,
                         const std::vector<ResultPolicy>& results, bool fuses, const StageObserver& observe,
                         bool makes_bands) {
  Program program = std::move(specialised);
  const auto finished = [&](std::string_view stage) {
    if (!observe) return;
    verify(program.block());
    observe(stage, to_text(program.block()));
  };
  finished("specialise");
  expand_gradients(program, symbols);
  finished("expand_gradients");
  program = decompose(program, symbols);
  finished("decompose");
  const std::vector<std::uint64_t> sources =
      gradient_sources(program.block(), program.block().arguments(), program.block().yielded());
  simplify(program, symbols);
  finished("simplify");
  if (fuses && makes_bands) split_batch(program, symbols);
  place_collectives(program, symbols);

  HostProgram host = lower(program, inputs, results, fuses);
  for (std::size_t i = 0; i < sources.size(); ++i) host.results[i].gradient_sources = sources[i];
  if (observe) observe("fuse", to_text(host));
  plan_memory(host);
  if (observe) observe("plan_memory", to_text(host));
  return host;
}

}  // namespace piragua
