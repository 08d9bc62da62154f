// benchdnn's batch files: its command line, spread over a file.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "harness/sources/import/batch_settings.h"
#include "harness/sources/import/import.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDeepestBatch = 32;
// Lists of values and nested files multiply, so a small file can stand for any number of problems.
constexpr double kMostCombinations = 1e5;
constexpr double kMostSteps = 4e6;
constexpr double kStepsForAFile = 100;
constexpr std::string_view kBlanks = " \t\f\v";

struct Argument {
  std::string text;
  int64_t line;
};

// A word ends at a blank outside quotes, which are dropped.
std::string take_word(std::string_view& line) {
  std::string word;
  for (char quote = 0; !line.empty(); line.remove_prefix(1)) {
    if (quote == 0 && kBlanks.find(line[0]) != std::string_view::npos) break;
    const bool is_quote = quote != 0 ? line[0] == quote : line[0] == '"' || line[0] == '\'';
    if (is_quote) quote = quote != 0 ? '\0' : line[0];
    if (!is_quote) word += line[0];
  }
  return word;
}

// A backslash at the end of a word joins the next one to it. After a blank it does so only within
// a list, since a shell's command lines have it between options too.
std::vector<Argument> arguments_in(std::string_view text) {
  std::vector<Argument> arguments;
  bool is_continued = false;
  int64_t number = 0;
  for (std::string_view line : lines_in(text)) {
    ++number;
    while (line.find_first_not_of(kBlanks) != std::string_view::npos) {
      line.remove_prefix(line.find_first_not_of(kBlanks));
      if (line.starts_with('#')) break;
      std::string word = take_word(line);
      if (word == "\\" || word.empty()) {
        is_continued = !arguments.empty() &&
                       std::string_view(",+:_").find(arguments.back().text.back()) != word.npos;
        continue;
      }
      const bool continues = word.ends_with('\\');
      if (continues) word.pop_back();
      if (!is_continued) arguments.push_back({"", number});
      arguments.back().text += word;
      is_continued = continues;
    }
  }
  return arguments;
}

// A descriptor may end in n and a name, and that in * and how often its network has the layer.
Primitive named_problem(const std::string& problem) {
  const std::string lower = lowercase(problem);
  size_t mark = lower.find('n');
  // In a matmul's "m2n3k4", the first n is a size.
  if (mark != std::string::npos && lower.starts_with('m') && lower.find("ic") > mark)
    mark = lower.find('n', mark + 1);
  Primitive primitive{.descriptor = lower.substr(0, mark)};
  if (primitive.descriptor.ends_with('_')) primitive.descriptor.pop_back();
  if (mark != std::string::npos) primitive.name = problem.substr(mark + 1);
  primitive.name.erase(std::min(primitive.name.rfind('*'), primitive.name.size()));
  return primitive;
}

// The driver that benchdnn's own naming tells: inputs/pool/shapes_2d, or test_pool_all.
std::string driver_in_path(const fs::path& path) {
  std::string name = lowercase(path.filename().string());
  std::ranges::replace_if(
      name, [](char letter) { return letter == '.' || letter == '-'; }, '_');
  const std::string folder = fs::absolute(path).parent_path().filename().string();
  Words words = split(name, '_');
  words.insert(words.begin(), folder);
  const auto found = std::ranges::find_first_of(words, benchdnn_drivers());
  return found == words.end() ? "" : std::string(*found);
}

class BatchReader {
 public:
  BatchReader(const ImportOptions& options, CaseCollector& collector)
      : options_(options), collector_(collector), driver_(options.driver) {}

  void read(const fs::path& path, std::string_view text) {
    open_files_.push_back(path);
    for (const Argument& argument : arguments_in(text)) {
      const std::string place = fmt::format("{}:{}", path.string(), argument.line);
      if (steps_++ > kMostSteps) {
        throw std::length_error(
            fmt::format("{}: the batch stands for over {:.0f} problems; import it in parts", place,
                        kMostSteps));
      }
      try {
        take(argument.text, place);
      } catch (const BadInput& error) {
        collector_.fail(place, error.what());
      }
    }
    open_files_.pop_back();
  }

 private:
  void take(const std::string& argument, const std::string& place) {
    if (argument.starts_with("--")) return take_option(argument);
    // A whole command line may have been pasted, with the program's name and its -v.
    if (fs::path(argument).stem() == "benchdnn" || argument.starts_with("-v")) return;
    take_problem(argument, place);
  }

  void take_option(const std::string& argument) {
    const size_t equals = std::min(argument.find('='), argument.size());
    const std::string name = lowercase(argument.substr(2, equals - 2));
    const std::string value = argument.substr(std::min(equals + 1, argument.size()));
    const bool is_driver = equals == argument.size() && is_one_of(name, benchdnn_drivers());
    if (is_driver) driver_ = name;
    if (is_driver || name == "reset") {
      settings_ = {};
    } else if (name == "batch") {
      include(value);
    } else {
      settings_.set(name, value);
    }
  }

  // Beside any file that led here, in the working folder, or among benchdnn's inputs/DRIVER/.
  fs::path locate(const std::string& name) const {
    std::vector<fs::path> folders{""};
    for (const fs::path& file : open_files_) folders.insert(folders.begin(), file.parent_path());
    folders.push_back(open_files_.back().parent_path() / ".." / "..");
    for (const fs::path& folder : folders) {
      std::error_code unreachable;
      if (fs::is_regular_file(folder / name, unreachable))
        return (folder / name).lexically_normal();
    }
    throw BadInput(fmt::format("--batch: there is no file '{}' beside this one", name));
  }

  void include(const std::string& name) {
    const fs::path path = locate(name);
    std::error_code unreachable;
    const auto is_this = [&](const fs::path& open) {
      return fs::equivalent(open, path, unreachable);
    };
    if (std::ranges::any_of(open_files_, is_this))
      throw BadInput(fmt::format("--batch: '{}' includes itself", name));
    if (open_files_.size() == kDeepestBatch)
      throw BadInput(fmt::format("--batch: files nest more than {} deep", kDeepestBatch));
    steps_ += kStepsForAFile;
    read(path, read_text_file(path, collector_.limits()));
  }

  // A batch file usually leaves its driver to the command line. A descriptor's form tells most of
  // them apart, and the file's name the rest.
  std::string guess_driver(const std::string& descriptor) const {
    std::string hint = driver_in_path(open_files_.front());
    const auto has = [&](const char* key) { return descriptor.find(key) != std::string::npos; };
    if (has("ic") || has("oc")) {
      if (has("k")) return !has("oc") ? "pool" : hint == "deconv" ? hint : "conv";
      if (!hint.empty()) return hint;
      if (has("oc")) return "ip";
      throw BadInput("the descriptor has no kernel size; if it needs none, name its --driver");
    }
    if (descriptor.starts_with('m') && has("k") && has("n")) return "matmul";
    if (descriptor.empty() || descriptor.find_first_not_of("0123456789x:") != std::string::npos) {
      if (!hint.empty()) return hint;
      throw BadInput(fmt::format(
          "'{:.60}' is neither an option nor a problem of benchdnn's, and the file is no ONNX "
          "model or oneDNN log",
          descriptor));
    }
    if (!is_one_of(hint, {"", "conv", "deconv", "pool", "ip"})) return hint;
    if (!has(":"))
      return settings_.has("flags") ? "lnorm" : settings_.has("axis") ? "softmax" : "eltwise";
    return settings_.has("axis") || settings_.has("sdt") ? "concat" : "matmul";
  }

  void take_problem(const std::string& text, const std::string& place) {
    Primitive problem = named_problem(text);
    problem.driver = driver_.empty() ? guess_driver(problem.descriptor) : driver_;
    if (driver_.empty())
      collector_.note(fmt::format(
          "no driver is named, so problems were read as {}; --driver sets it", problem.driver));
    const Origin origin{place, problem.driver};
    if (!settings_.admits(text)) return collector_.skip(origin, "--match leaves it out");
    const double combinations = settings_.combinations();
    if (combinations > kMostCombinations) {
      throw BadInput(
          fmt::format("the options' lists make {:.3g} combinations, and the limit is {:.0f}",
                      combinations, kMostCombinations));
    }
    steps_ += combinations;
    for (int64_t combination = 0; combination < static_cast<int64_t>(combinations); ++combination) {
      Primitive primitive = problem;
      settings_.apply(combination, primitive);
      if (options_.batch > 0) primitive.batch = options_.batch;
      add_primitive(primitive, origin, collector_);
    }
  }

  const ImportOptions& options_;
  CaseCollector& collector_;
  std::string driver_;
  BatchSettings settings_;
  std::vector<fs::path> open_files_;
  double steps_ = 0;
};

}  // namespace

void import_batch(const std::string& path, std::string_view text, const ImportOptions& options,
                  CaseCollector& collector) {
  BatchReader(options, collector).read(path, text);
}

}  // namespace opjury::harness
