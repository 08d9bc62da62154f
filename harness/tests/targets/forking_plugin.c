// Starts a daemon and adds its id to the file "daemons". Then it hangs if HANGS is set.

#include <opjury/plugin.h>
#include <stdlib.h>
#include <unistd.h>

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* outputs) {
  (void)call;
  (void)outputs;
  if (system("setsid sleep 300 & echo $! >> daemons") != 0) abort();
  while (getenv("HANGS")) pause();
  return OPJURY_UNSUPPORTED;
}

const OpjuryPlugin* opjury_plugin(void) {
  static const OpjuryPlugin plugin = {
      .abi_version = OPJURY_ABI_VERSION, .ops = "abs", .dtypes = "f32", .run = run};
  return &plugin;
}
