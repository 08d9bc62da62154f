// opjury's plugin ABI. A plugin is a shared library that exports opjury_plugin(); run it with
// `opjury fuzz --target ./libmine.so`. This header is C99 and C++, and needs no other.
//
// Structures only ever grow at their end, under a new OPJURY_ABI_VERSION, and opjury keeps loading
// plugins of every earlier version.

#ifndef OPJURY_PLUGIN_H
#define OPJURY_PLUGIN_H

#include <stdint.h>

#define OPJURY_ABI_VERSION 1
#define OPJURY_MAX_RANK 40
#define OPJURY_MESSAGE_SIZE 512

// NOLINTBEGIN(modernize-use-using): this is C
#ifdef __cplusplus
extern "C" {
#endif

// DLPack's codes.
enum { OPJURY_INT = 0, OPJURY_UINT = 1, OPJURY_FLOAT = 2, OPJURY_BFLOAT = 4, OPJURY_COMPLEX = 5 };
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

// One call, with every default filled in. Fields of other operators are 0.
typedef struct {
  const char* op;
  const char* variant;  // one of the plugin's, or "default"
  int32_t threads;      // the most threads to use
  int32_t num_inputs;
  int32_t num_outputs;
  const OpjuryTensor* inputs;  // `data` is NULL in inference
  char* message;  // OPJURY_MESSAGE_SIZE bytes, to say why a call is rejected or unsupported

  // Convolutions, pools and reflection_pad. X always has its batch axis. The pads are explicit:
  // `auto_pad` and `output_shape` are worked into them, and into `output_padding`.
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

  int64_t axis;  // concat, stack and index_select; from 0 in a valid call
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
  const char* ops;       // "conv,max_pool"
  const char* dtypes;    // of the first input: "f32,f16"
  const char* ranks;     // of the first input: "4" is 2-D images alone. Default: all
  // "row_major" and "channels_last" promise that every tensor of a call is dense in that layout.
  // Default: "strided", any strides, of outputs too.
  const char* layouts;
  const char* variants;   // every case is judged on each
  const char* precision;  // "flush_to_zero", "tf32", "winograd" or "fft". Default: "strict"
  // Nonzero to be sent invalid calls too, which it must reject. Their outputs are empty.
  int32_t validates;
  // OPJURY_CUDA for tensors in device 0's primary context. Default: OPJURY_CPU
  int32_t device;

  // Either may be NULL. Both get `call->num_outputs` outputs.
  OpjuryStatus (*infer)(const OpjuryCall* call, OpjuryShape* outputs);
  OpjuryStatus (*run)(const OpjuryCall* call, const OpjuryTensor* outputs);
} OpjuryPlugin;

__attribute__((visibility("default"))) const OpjuryPlugin* opjury_plugin(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using)

#endif  // OPJURY_PLUGIN_H
