// Tests a plug-in against device_plugin.h. The checks run in a child, and after a failure the rest run in a new one, so
// a plug-in that crashes, hangs or is left broken fails only the check at fault.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "runtime/device_library.h"
#include "session.h"

namespace piragua::conformance {
namespace {

constexpr const char* kUsage = R"(Usage: piragua-check-plugin PLUGIN [--device N] [--timeout SECONDS] [CHECK...]

Tests a device plug-in against piragua/device_plugin.h. PLUGIN is the path of its library, or a device type. By default
every check runs, on device 0, with 120 seconds for each. The exit status is 0 if all pass, 1 if not, and 2 for a
command line that is not understood.

Checks:)";

struct Options {
  std::string plugin;
  int device = 0, timeout = 120;
  std::vector<Check> checks;
};

/// Shared with the child.
struct Progress {
  std::size_t current;
  bool is_open, was_reported;
};

std::vector<Check> all_checks() {
  std::vector<Check> checks;
  for (const auto& group : {memory_checks(), kernel_checks(), library_checks()}) {
    checks.insert(checks.end(), group.begin(), group.end());
  }
  checks.push_back({"closing", [](Session& session) { session.close(); }});
  return checks;
}

void print_usage(std::FILE* to) {
  std::fputs(kUsage, to);
  for (const Check& check : all_checks()) std::fprintf(to, " %s", check.name);
  std::fputs("\n", to);
}

Options parse(const std::vector<std::string>& words) {
  Options options;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word == "--device" || word == "--timeout") {
      const std::string text = ++i < words.size() ? words[i] : "";
      int& number = word == "--device" ? options.device : options.timeout;
      const int least = word == "--device" ? 0 : 1;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      expect(error == std::errc() && *end == '\0' && number >= least,
             word + " needs a whole number from " + std::to_string(least) + " up");
    } else {
      expect(!word.starts_with('-'), "there is no option " + word);
      options.plugin.empty() ? void(options.plugin = word) : names.push_back(word);
    }
  }
  expect(!options.plugin.empty(), "name a plug-in");
  const bool takes_all = names.empty();
  for (const Check& check : all_checks()) {
    if (std::erase(names, check.name) > 0 || takes_all) options.checks.push_back(check);
  }
  if (!names.empty()) expect(false, "there is no check called " + names[0]);
  return options;
}

std::string path_of(const std::string& plugin) {
  if (plugin.find('/') != std::string::npos) return plugin;
  // Without a slash, the loader would search the system's folders instead.
  return plugin.find('.') != std::string::npos ? "./" + plugin : find_plugin(plugin);
}

void report(const char* verdict, const char* name, const std::string& remark) {
  std::printf("%-7s%s%s%s\n", verdict, name, remark.empty() ? "" : ": ", remark.c_str());
  std::fflush(stdout);
}

const char* current_name(const Options& options, const Progress& progress) {
  return progress.is_open ? options.checks[progress.current].name : "loading";
}

[[noreturn]] void run_until_a_failure(const Options& options, Progress& progress) {
  try {
    alarm(options.timeout);
    Session session(read_plugin(path_of(options.plugin)), options.device);
    for (progress.is_open = true; progress.current < options.checks.size(); ++progress.current) {
      const Check& check = options.checks[progress.current];
      alarm(options.timeout);
      session.remark.clear();
      check.run(session);
      if (session.device) session.tidy();
      report("ok", check.name, session.remark);
    }
  } catch (const std::exception& error) {
    report("FAILED", current_name(options, progress), error.what());
    progress.was_reported = true;
  }
  _exit(0);
}

std::string cause_of_death(int status, int timeout) {
  if (!WIFSIGNALED(status)) return "the plug-in ended the process, with status " + std::to_string(WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "no answer in " + std::to_string(timeout) + " s";
  return std::string("the process crashed (") + strsignal(WTERMSIG(status)) + ")";
}

bool passes(const Options& options) {
  void* shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  expect(shared != MAP_FAILED, "there is no memory");
  Progress& progress = *static_cast<Progress*>(shared);
  std::size_t failures = 0;
  for (; progress.current < options.checks.size(); ++progress.current) {
    progress.is_open = progress.was_reported = false;
    const pid_t child = fork();
    if (child == 0) run_until_a_failure(options, progress);
    int status = 0;
    expect(child > 0 && waitpid(child, &status, 0) == child, "no process could be started");
    if (progress.current == options.checks.size()) break;
    if (!progress.was_reported)
      report("FAILED", current_name(options, progress), cause_of_death(status, options.timeout));
    if (!progress.is_open) return false;
    ++failures;
  }
  std::printf("%zu of %zu checks passed\n", options.checks.size() - failures, options.checks.size());
  return failures == 0;
}

}  // namespace
}  // namespace piragua::conformance

int main(int count, char** arguments) {
  using namespace piragua::conformance;
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (std::count(words.begin(), words.end(), "--help") + std::count(words.begin(), words.end(), "-h") > 0) {
    print_usage(stdout);
    return 0;
  }
  std::optional<Options> options;
  try {
    options = parse(words);
    return passes(*options) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "piragua-check-plugin: %s\n", error.what());
    if (!options) print_usage(stderr);
    return options ? 1 : 2;
  }
}
