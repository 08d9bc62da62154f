#include "harness/sources/import/import.h"

#include "ops/text.h"

namespace opjury::harness {

void import_file(const std::string& path, const ImportOptions& options, CaseCollector& collector) {
  try {
    if (is_onnx_model(path)) return import_onnx_model(path, options, collector);
    const std::string text = read_text_file(path, collector.limits());
    if (text.find_first_not_of(" \t\r\n") == std::string::npos) throw BadInput("the file is empty");
    if (is_verbose_log(text)) return import_verbose_log(path, text, options, collector);
    if (lowercase(path).ends_with(".log"))
      throw BadInput("the log has no line of oneDNN's; run the program with ONEDNN_VERBOSE=1");
    if (text.find('\0') != std::string::npos)
      throw BadInput("the file is neither text nor an ONNX model");
    import_batch(path, text, options, collector);
  } catch (const BadInput& error) {
    collector.fail(path, error.what());
  }
}

}  // namespace opjury::harness
