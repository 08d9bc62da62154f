// A model is read by a program of its own, onnx/main.cpp. The ONNX library and protobuf so stay out
// of the workers, whose targets may bring other versions, and a crash in them is only an error.

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "harness/sources/files/case_json.h"
#include "harness/sources/import/import.h"
#include "harness/sources/import/words.h"
#include "harness/support/posix.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// Gives its wait status, with what it printed in `output`.
int run_onnx_reader(std::vector<std::string> words, const FileDescriptor& output) {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  words.insert(words.begin(), (program.parent_path() / "opjury-onnx").string());
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw BadInput(fmt::format(
        "cannot run {}: {}; it is built where libonnx-dev and libprotobuf-dev are installed",
        words[0], std::strerror(error)));
  }
  int status = 0;
  waitpid(pid, &status, 0);
  return status;
}

Translation translation_in(const Words& fields) {
  Translation call;
  for (std::string_view field : std::span(fields).subspan(2)) {
    if (field.starts_with('{')) {
      call.cases.push_back(parse_case(std::string(field)));
    } else {
      call.left_out.emplace(field);
    }
  }
  return call;
}

}  // namespace

bool is_onnx_model(const std::string& path) {
  if (lowercase(path).ends_with(".onnx")) return true;
  // A model starts with the tag of its first field, the IR version. A pipe can be read only once.
  constexpr int kFirstTag = 0x08;
  std::error_code unreachable;
  return std::filesystem::is_regular_file(path, unreachable) &&
         std::ifstream(path).get() == kFirstTag;
}

void import_onnx_model(const std::string& path, const ImportOptions& options,
                       CaseCollector& collector) {
  std::vector<std::string> words{path};
  for (const std::string& dim : options.dims) words.insert(words.end(), {"--dim", dim});
  for (const std::string& shape : options.shapes) words.insert(words.end(), {"--shape", shape});
  for (const std::string& value : options.values) words.insert(words.end(), {"--value", value});
  const FileDescriptor output = FileDescriptor::in_memory("opjury-onnx");
  const int status = run_onnx_reader(words, output);

  std::ifstream lines(fmt::format("/proc/self/fd/{}", output.get()));
  std::string node;
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    const Words fields = split(line, '\t');
    const std::string text(fields.back());
    if (fields[0] == "error") throw BadInput(text);
    if (fields[0] == "fail" || fields[0] == "warn") {
      const std::string report =
          join(std::vector<std::string>(fields.begin() + 1, fields.end()), "\n");
      fields[0] == "fail" ? collector.fail(path, report)
                          : collector.note(fmt::format("{}: {}", path, report));
    }
    if (fields[0] == "note") collector.note(text);
    if (fields[0] == "node") node = text;
    if (fields.size() < 3) continue;
    const Origin origin{fmt::format("{}, node {}", path, node), std::string(fields[1])};
    if (fields[0] == "skip") collector.skip(origin, text);
    if (fields[0] == "case") collector.add(origin, [&] { return translation_in(fields); });
  }
  if (status != 0) {
    throw BadInput(fmt::format("the ONNX library failed{}, so the model may be damaged",
                               node.empty() ? "" : " at node " + node));
  }
}

}  // namespace opjury::harness
