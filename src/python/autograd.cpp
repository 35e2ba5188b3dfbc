// Eager gradients, and the Python functions that take part in them.
#include <nanobind/stl/string.h>

#include "api/callbacks.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

struct HookHandle {
  std::weak_ptr<GradientHooks> hooks;
  std::uint64_t key;
};

HookHandle add_hook(const PyTensor& tensor, const nb::callable& hook) {
  static std::uint64_t next_key = 0;
  const std::shared_ptr<GradientHooks> hooks = hooks_of(tensor.tensor);
  (*hooks)[next_key] = [hook](const Tensor& gradient) { return to_tensor(hook(wrap(gradient)), true); };
  return {hooks, next_key++};
}

/// The caller keeps `pack` alive while it is in use, since a thread may end without the GIL.
void use_packer(nb::handle pack) {
  thread_local nb::handle current;
  static const Packer packer = [](const Tensor& saved) {
    return [unpack = current(wrap(saved))] { return to_tensor(unpack()); };
  };
  current = pack;
  set_packer(pack.is_none() ? nullptr : &packer);
}

}  // namespace

void bind_autograd(nb::module_& module) {
  module.def("is_grad_enabled", is_grad_enabled);
  module.def("set_grad_enabled", set_grad_enabled);
  module.def("backward", [](nb::handle tensors, nb::handle cotangents, bool retain_graph) {
    backward(to_tensors(tensors), to_tensors(cotangents, true), retain_graph);
  });
  module.def("grad", [](nb::handle outputs, nb::handle cotangents, nb::handle inputs, nb::handle blocked,
                        bool retain_graph, bool create_graph) {
    return wrap_all(grad(to_tensors(outputs), to_tensors(cotangents, true), to_tensors(inputs), to_tensors(blocked),
                         retain_graph, create_graph));
  });

  module.def(
      "record_custom", [](std::string name, nb::handle inputs, nb::handle results, const nb::callable& pull_back) {
        return wrap_all(record_custom(std::move(name), to_tensors(inputs), to_tensors(results),
                                      [pull_back](const Tensors& cotangents, const Tensors& histories) {
                                        return to_tensors(pull_back(wrap_all(cotangents), wrap_all(histories)), true);
                                      }));
      });
  module.def("maker_of", [](const PyTensor& tensor) { return maker_of(tensor.tensor); });
  module.def("set_packer", use_packer, nb::arg("pack").none());
  module.def("add_hook", add_hook);
  nb::class_<HookHandle>(module, "HookHandle").def("remove", [](const HookHandle& handle) {
    const std::shared_ptr<GradientHooks> hooks = handle.hooks.lock();
    return hooks && hooks->erase(handle.key) > 0;
  });
}

}  // namespace piragua::python
