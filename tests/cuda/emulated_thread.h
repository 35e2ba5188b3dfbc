// What the mock driver and a kernel that was compiled for the host share. It includes nothing, to compile quickly.
#pragma once

struct EmulatedThread {
  struct Index {
    unsigned x, y, z;
  };
  Index thread, group, group_size, groups;
  void (*wait_for_group)();
  /// Gives `bits` to the warp, and takes those of `lane`.
  unsigned long long (*exchange)(unsigned long long bits, unsigned lane);
};

struct EmulatedKernel {
  EmulatedThread* current;
  void (*call)(void** parameters);
  /// Of the parameters, and then 0.
  const int* sizes;
};
