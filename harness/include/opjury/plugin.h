// opjury's plugin ABI. A plugin is a shared library that exports opjury_plugin(); run it with
// `opjury fuzz --target ./libmine.so`. This header is C99 and C++, and needs no other.
// operators.md in the manual lists the names of each operator's operands and attributes.
//
// Structures only ever grow at their end, under a new OPJURY_ABI_VERSION, and opjury keeps loading
// plugins of every earlier version.

#ifndef OPJURY_PLUGIN_H
#define OPJURY_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define OPJURY_ABI_VERSION 2
#define OPJURY_MAX_RANK 40
#define OPJURY_MESSAGE_SIZE 512

// NOLINTBEGIN(modernize-use-using, modernize-use-nullptr): this is C
#ifdef __cplusplus
extern "C" {
#endif

// DLPack's codes.
enum { OPJURY_INT = 0, OPJURY_UINT = 1, OPJURY_FLOAT = 2, OPJURY_BFLOAT = 4, OPJURY_COMPLEX = 5 };
enum { OPJURY_BOOL = 6 };  // one byte, 0 or 1
enum { OPJURY_CPU = 1, OPJURY_CUDA = 2 };

// A tensor is a DLTensor: DLPack's own type if its header came first, and else one laid out alike.
// `strides` count elements and are never NULL, and `byte_offset` is 0.
#ifdef DLPACK_DLPACK_H_
typedef DLDataType OpjuryDType;
typedef DLTensor OpjuryTensor;
#else
typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} OpjuryDType;

typedef struct {
  void* data;
  struct {
    int32_t device_type;
    int32_t device_id;
  } device;
  int32_t ndim;
  OpjuryDType dtype;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} OpjuryTensor;
#endif

typedef enum {
  OPJURY_ATTRIBUTE_FLAG = 0,
  OPJURY_ATTRIBUTE_INTEGER = 1,
  OPJURY_ATTRIBUTE_REAL = 2,
  OPJURY_ATTRIBUTE_TEXT = 3,
  OPJURY_ATTRIBUTE_LIST = 4
} OpjuryAttributeType;

// The members that its type does not use are 0, "" or an empty list.
typedef struct {
  const char* name;
  int32_t type;     // an OpjuryAttributeType
  int32_t length;   // of the list
  int64_t integer;  // a flag's value too, as 0 or 1
  double real;
  const char* text;  // the name of an enum's value, in lower case
  const int64_t* list;
} OpjuryAttribute;

// One call, with every default filled in. The functions below look up its attributes and operands
// by name. The attributes of ABI 1 also have a field, which is 0 in the calls of other operators.
typedef struct {
  const char* op;
  const char* variant;  // one of the plugin's, or "default"
  int32_t threads;      // the most threads to use
  int32_t num_inputs;
  int32_t num_outputs;
  const OpjuryTensor* inputs;  // `data` is NULL in inference
  char* message;  // OPJURY_MESSAGE_SIZE bytes, to say why a call is rejected or unsupported

  // Convolutions, pools, their gradients and reflection_pad. X, Y, indices, dX and dY always have
  // their batch axis. The pads are explicit: `auto_pad` and `output_shape` are worked into them,
  // and into `output_padding`.
  int32_t spatial_rank;
  int64_t kernel[3];
  int64_t strides[3];
  int64_t dilations[3];
  int64_t pads_begin[3];
  int64_t pads_end[3];
  int64_t output_padding[3];
  int64_t output_size[3];  // adaptive_avg_pool
  int64_t group;
  int64_t divisor_override;  // 0 for none
  int32_t ceil_mode;
  int32_t count_include_pad;
  int32_t return_indices;

  int64_t axis;  // from 0 in a valid call
  // reshape's `shape`, and var_mean's `axes`. In a valid call the shape is the output's, and the
  // axes are all those that are reduced, from 0 and ascending.
  const int64_t* list;
  int32_t list_length;
  int32_t allowzero;
  int32_t keepdims;
  int32_t upper;     // eigh reads the upper triangle
  const char* mode;  // activation, in lower case
  double alpha;
  double correction;
  int64_t seed;

  // Since ABI 2. The attributes have the same values as the fields above, and an optional one that
  // the call leaves out is absent.
  int32_t num_attributes;
  const OpjuryAttribute* attributes;
  const char* const* input_names;   // one for each input: "X", "bias", "mask", "dY"
  const char* const* output_names;  // one for each output: "Y", "dX", "dW"
} OpjuryCall;

// One output, as inference gives it. The strides are optional.
typedef struct {
  OpjuryDType dtype;
  int32_t ndim;
  int32_t has_strides;
  int64_t shape[OPJURY_MAX_RANK];
  int64_t strides[OPJURY_MAX_RANK];
} OpjuryShape;

typedef enum { OPJURY_OK = 0, OPJURY_REJECTED = 1, OPJURY_UNSUPPORTED = 2 } OpjuryStatus;

// The lists are names with commas between them. What is left NULL or 0 takes its default.
typedef struct {
  uint32_t abi_version;  // OPJURY_ABI_VERSION
  const char* version;   // the plugin's own, for reports
  const char* ops;       // "conv,max_pool". "softmax+log" also takes the calls that set `log`
  const char* dtypes;    // of the first input: "f32,f16"
  const char* ranks;     // of the first input: "4" is 2-D images alone. Default: all
  // "row_major" and "channels_last" promise that every tensor of a call is dense in that layout.
  // Default: "strided", any strides, of outputs too.
  const char* layouts;
  const char* variants;   // every case is judged on each
  const char* precision;  // a class, such as "tf32" or "relative". Default: "strict"
  // Nonzero to be sent invalid calls too, which it must reject. Their outputs are empty.
  int32_t validates;
  // OPJURY_CUDA for tensors in device 0's primary context. Default: OPJURY_CPU
  int32_t device;

  // Either may be NULL. Both get `call->num_outputs` outputs.
  OpjuryStatus (*infer)(const OpjuryCall* call, OpjuryShape* outputs);
  OpjuryStatus (*run)(const OpjuryCall* call, const OpjuryTensor* outputs);
} OpjuryPlugin;

__attribute__((visibility("default"))) const OpjuryPlugin* opjury_plugin(void);

// Optional: what the kernels do not promise, such as "overread=16, nan=unspecified, strides<=4".
// contracts.md in the manual has the clauses.
__attribute__((visibility("default"))) const char* opjury_contract(void);

// These take names in either letter case. They need ABI 2.

// NULL for an attribute that the call does not have.
static inline const OpjuryAttribute* opjury_attribute(const OpjuryCall* call, const char* name) {
  for (int32_t i = 0; i < call->num_attributes; ++i) {
    if (__builtin_strcasecmp(call->attributes[i].name, name) == 0) return &call->attributes[i];
  }
  return NULL;
}

// An attribute's value, or 0 where it is absent. The first is for flags too.
static inline int64_t opjury_integer(const OpjuryCall* call, const char* name) {
  const OpjuryAttribute* found = opjury_attribute(call, name);
  return found != NULL ? found->integer : 0;
}

static inline double opjury_real(const OpjuryCall* call, const char* name) {
  const OpjuryAttribute* found = opjury_attribute(call, name);
  return found != NULL ? found->real : 0;
}

static inline const int64_t* opjury_list(const OpjuryCall* call, const char* name) {
  const OpjuryAttribute* found = opjury_attribute(call, name);
  return found != NULL ? found->list : NULL;
}

// opjury_text_is(call, "causal", "lower_right")
static inline int opjury_text_is(const OpjuryCall* call, const char* name, const char* text) {
  const OpjuryAttribute* found = opjury_attribute(call, name);
  return found != NULL && __builtin_strcasecmp(found->text, text) == 0 ? 1 : 0;
}

// NULL for an input that the call leaves out. Of several with one name, it gives the first.
static inline const OpjuryTensor* opjury_input(const OpjuryCall* call, const char* name) {
  for (int32_t i = 0; i < call->num_inputs; ++i) {
    if (__builtin_strcasecmp(call->input_names[i], name) == 0) return &call->inputs[i];
  }
  return NULL;
}

// Where an output stands among those of `infer` or `run`, or -1 if the call does not have it.
static inline int32_t opjury_output_index(const OpjuryCall* call, const char* name) {
  for (int32_t i = 0; i < call->num_outputs; ++i) {
    if (__builtin_strcasecmp(call->output_names[i], name) == 0) return i;
  }
  return -1;
}

// One of the outputs that `run` was given, or NULL.
static inline const OpjuryTensor* opjury_output(const OpjuryCall* call, const OpjuryTensor* outputs,
                                                const char* name) {
  const int32_t place = opjury_output_index(call, name);
  return place >= 0 ? &outputs[place] : NULL;
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, modernize-use-nullptr)

#endif  // OPJURY_PLUGIN_H
