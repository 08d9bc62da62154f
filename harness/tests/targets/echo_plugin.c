// Declines every call, and gives what it was told as the reason.

#include <opjury/plugin.h>
#include <stdio.h>

static OpjuryStatus run(const OpjuryCall* c, const OpjuryTensor* outputs) {
  snprintf(c->message, OPJURY_MESSAGE_SIZE,
           "ranks=%d,%d kernel=%ld stride=%ld dilation=%ld pads=%ld,%ld output_padding=%ld "
           "group=%ld ceil=%d "
           "axis=%ld list=%d:%ld mode=%s alpha=%g correction=%g outputs=%d",
           c->inputs[0].ndim, outputs[0].ndim, c->kernel[0], c->strides[0], c->dilations[0],
           c->pads_begin[0], c->pads_end[0], c->output_padding[0], c->group, c->ceil_mode, c->axis,
           c->list_length, c->list_length > 0 ? c->list[0] : -1, c->mode, c->alpha, c->correction,
           c->num_outputs);
  return OPJURY_UNSUPPORTED;
}

const OpjuryPlugin* opjury_plugin(void) {
  static const OpjuryPlugin plugin = {
      .abi_version = OPJURY_ABI_VERSION,
      .ops = "conv,conv_transpose,max_pool,stack,reshape,activation,var_mean",
      .dtypes = "f32",
      .validates = 1,
      .run = run};
  return &plugin;
}
