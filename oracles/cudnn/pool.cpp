#include "oracles/cudnn/translation.h"

namespace opjury::cudnn {
namespace {

Enqueue translate_pool(Translation& translation, const naive::Geometry& given,
                       cudnnPoolingMode_t mode) {
  using naive::Axis;
  const naive::Geometry geometry = translation.widened(given);
  for (const Axis& axis : geometry.axes) {
    if (axis.dilation != 1 && axis.kernel != 1) throw Unsupported("cuDNN has no dilated pools");
    const naive::Wide room = axis.input + naive::Wide{2} * axis.begin - axis.kernel;
    const naive::Wide reach = naive::Wide{axis.output - 1} * axis.stride + axis.kernel - axis.begin;
    const bool counts_too_many =
        mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING && reach > axis.input + axis.end;
    if (room < 0 || room / axis.stride + 1 != axis.output || counts_too_many)
      throw Unsupported("cuDNN pads both ends alike, and has no ceil_mode");
    if (axis.begin != axis.end) translation.rewritings.emplace_back("uneven pads as even ones");
  }
  const auto pool = OPJURY_CUDNN_DESCRIPTOR(Pooling);
  OPJURY_CUDNN(cudnnSetPoolingNdDescriptor, pool.get(), mode, CUDNN_PROPAGATE_NAN,
               geometry.axes.size(), narrowed(geometry.each(&Axis::kernel)).data(),
               narrowed(geometry.each(&Axis::begin)).data(),
               narrowed(geometry.each(&Axis::stride)).data());
  const Dims x_shape = image_shape(geometry.batch, geometry.channels, geometry.each(&Axis::input));
  const Dims y_shape = image_shape(geometry.batch, geometry.channels, geometry.each(&Axis::output));
  const TensorDescriptor x = translation.describe(x_shape);
  const TensorDescriptor y = translation.describe(y_shape);
  const void* x_data = translation.stage(translation.job.inputs[0], x_shape);
  void* y_data = translation.stage_output(y_shape);
  return [=, one = translation.one(), zero = translation.zero()] {
    OPJURY_CUDNN(cudnnPoolingForward, handle(), pool.get(), one, x.get(), x_data, zero, y.get(),
                 y_data);
  };
}

}  // namespace

Enqueue translate_max_pool(Translation& translation) {
  const naive::PoolGeometry geometry = naive::max_pool_geometry(translation.job.check);
  if (geometry.return_indices) throw Unsupported("cuDNN's pools give no indices");
  return translate_pool(translation, geometry, CUDNN_POOLING_MAX);
}

Enqueue translate_avg_pool(Translation& translation) {
  const naive::PoolGeometry geometry = naive::avg_pool_geometry(translation.job.check);
  if (geometry.divisor_override) throw Unsupported("cuDNN has no divisor_override");
  return translate_pool(translation, geometry,
                        geometry.count_include_pad ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                                   : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING);
}

Enqueue translate_adaptive_avg_pool(Translation& translation) {
  naive::Geometry geometry = naive::adaptive_geometry(translation.job.check);
  for (naive::Axis& axis : geometry.axes) {
    if (axis.input % axis.output != 0) throw Unsupported("cuDNN's windows are all of one size");
    axis.kernel = axis.stride = axis.input / axis.output;
  }
  translation.rewritings.emplace_back("an adaptive pool as a plain one");
  return translate_pool(translation, geometry, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING);
}

}  // namespace opjury::cudnn
