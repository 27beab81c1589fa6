// Counts the cores that the process may use.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>

#include "kernels/host/parallel.hpp"

namespace halfnn::kernels {
namespace {

/// Reads the quota that one cgroup's folder sets. Version 2 keeps the quota and its period in one
/// file, with "max" for no limit. Version 1 keeps them in two, with -1 for no limit.
std::optional<int> quota_in(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, CPU_SETSIZE));
}

}  // namespace

std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    const bool unified = controllers.empty();
    if (!unified && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Every ancestor's quota applies. A container may see only its own cgroup, at the mount point.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      if (const auto cores = quota_in(mount + path))
        tightest = std::min(*cores, tightest.value_or(*cores));
    }
  }
  return tightest;
}

int usable_cores() {
  // The quota is cached in an atomic. A static with a run-time initialiser would take a lock, which
  // a forked child could inherit while it is held.
  static constinit std::atomic<int> quota = 0;
  if (quota == 0) quota = cgroup_cores().value_or(CPU_SETSIZE);
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return quota;
  return std::min<int>(quota, CPU_COUNT(&allowed));
}

}  // namespace halfnn::kernels
