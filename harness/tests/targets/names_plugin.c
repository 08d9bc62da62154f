// Declines every call, and gives as the reason what it was told by name. OPS has its operators.

#include <opjury/plugin.h>
#include <stdio.h>
#include <stdlib.h>

static void print_list(FILE* text, const int64_t* entries, int32_t length) {
  fputc('[', text);
  for (int32_t i = 0; i < length; ++i) fprintf(text, i > 0 ? ",%ld" : "%ld", entries[i]);
  fputc(']', text);
}

static void print_tensor(FILE* text, const char* name, const OpjuryTensor* tensor) {
  static const char* const kinds[] = {
      [OPJURY_INT] = "i",     [OPJURY_UINT] = "u",    [OPJURY_FLOAT] = "f",
      [OPJURY_BFLOAT] = "bf", [OPJURY_COMPLEX] = "c", [OPJURY_BOOL] = "bool"};
  fprintf(text, " %s:%s%d", name, kinds[tensor->dtype.code], tensor->dtype.bits);
  print_list(text, tensor->shape, tensor->ndim);
}

static void print_attribute(FILE* text, const OpjuryAttribute* attribute) {
  fprintf(text, " %s=", attribute->name);
  switch (attribute->type) {
    case OPJURY_ATTRIBUTE_FLAG: fputs(attribute->integer ? "true" : "false", text); break;
    case OPJURY_ATTRIBUTE_INTEGER: fprintf(text, "%ld", attribute->integer); break;
    case OPJURY_ATTRIBUTE_REAL: fprintf(text, "%#.2g", attribute->real); break;
    case OPJURY_ATTRIBUTE_TEXT: fputs(attribute->text, text); break;
    default: print_list(text, attribute->list, attribute->length);
  }
}

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* outputs) {
  FILE* text = fmemopen(call->message, OPJURY_MESSAGE_SIZE, "w");
  for (int32_t i = 0; i < call->num_inputs; ++i)
    print_tensor(text, call->input_names[i], &call->inputs[i]);
  fputs(" ->", text);
  for (int32_t i = 0; i < call->num_outputs; ++i)
    print_tensor(text, call->output_names[i], &outputs[i]);
  for (int32_t i = 0; i < call->num_attributes; ++i) print_attribute(text, &call->attributes[i]);
  if (opjury_text_is(call, "causal", "LOWER_RIGHT")) fputs(" (from the last key)", text);
  fputc('.', text);
  fclose(text);
  return OPJURY_UNSUPPORTED;
}

const OpjuryPlugin* opjury_plugin(void) {
  static OpjuryPlugin plugin = {
      .abi_version = OPJURY_ABI_VERSION, .dtypes = "f32,bf16,u8", .validates = 1, .run = run};
  plugin.ops = getenv("OPS");
  return &plugin;
}
