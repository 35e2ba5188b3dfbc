#pragma once

#include <optional>

#include "passes/host_program.h"

namespace piragua {

/// Which slots of a program on a device the host holds: the single numbers that depend on no data there, and stacks of
/// them. So a loop over a counter never waits for the device. An integer that the device makes before a loop, such as
/// its limit, is fetched once to the same end.
class SlotPlacement {
 public:
  /// `inputs_on_host` has an entry for each input.
  SlotPlacement(const HostProgram& program, const std::vector<bool>& inputs_on_host);

  bool is_on_host(int slot) const { return is_on_host_[slot]; }

  /// Fusion may have put a counter's arithmetic into a kernel on the device's data, so a launch has up to two parts.
  struct Parts {
    /// This one goes first, since it may read a number that the other overwrites.
    std::optional<KernelInstance> on_device, on_host;
    /// The host's slots that the device's part writes.
    std::vector<int> fetched;
  };
  Parts split(const Step& launch) const;

 private:
  /// Moves to the device what these steps cannot give the host.
  void settle(const std::vector<Step>& steps, bool is_in_loop);
  void settle_launch(const Step& step, bool is_in_loop);
  void settle_call(const Step& step, bool is_in_loop);
  void move_to_device(int slot);
  /// For each store, whether the host has all that it takes.
  std::vector<bool> stores_for_host(const KernelInstance& launch) const;
  bool is_worth_fetching(int slot, bool is_in_loop) const;

  const HostProgram& program_;
  std::vector<bool> is_on_host_, is_used_in_loop_;
  bool has_moved_ = false;
};

}  // namespace piragua
