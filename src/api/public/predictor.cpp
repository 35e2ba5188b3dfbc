#include "exec/predictor.h"

#include <piragua/predictor.h>

#include "api/public/state.h"

namespace piragua::v1 {
namespace {

std::vector<Predictor::Port> published_ports(const std::vector<piragua::Predictor::Port>& ports) {
  std::vector<Predictor::Port> found;
  found.reserve(ports.size());
  for (const piragua::Predictor::Port& port : ports) found.push_back({port.name, published(port.dtype), port.dims});
  return found;
}

}  // namespace

struct Predictor::State {
  piragua::Predictor model;
};

Predictor::Predictor(std::shared_ptr<State> state) : state_(std::move(state)) {}

Predictor::Predictor(const std::string& path)
    : state_(guarded([&] { return std::make_shared<State>(State{piragua::Predictor::load(path)}); })) {}

Predictor Predictor::clone() const {
  return guarded([&] { return Predictor(std::make_shared<State>(State{state_->model.clone()})); });
}

std::vector<Predictor::Port> Predictor::inputs() const { return published_ports(state_->model.inputs()); }

std::vector<Predictor::Port> Predictor::outputs() const { return published_ports(state_->model.outputs()); }

Tensors Predictor::run(const Feeds& feeds) const {
  return guarded([&] {
    Tensors results;
    for (Array& array : state_->model.run(arrays_of(feeds))) results.push_back(wrap(make_tensor(std::move(array))));
    return results;
  });
}

}  // namespace piragua::v1
