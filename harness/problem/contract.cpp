#include "harness/problem/contract.h"

#include <cmath>
#include <regex>

#include "harness/case/names.h"
#include "harness/operators/calls.h"
#include "harness/operators/resolution.h"
#include "harness/problem/allowed_sizes.h"

namespace opjury::harness {
namespace {

constexpr int64_t kMostOverread = 4096;
constexpr std::array<std::string_view, 7> kTermNames = {"buffers",  "overread", "nan",      "inf",
                                                        "rounding", "output",   "precision"};
constexpr std::array<std::string_view, 22> kSizeNames = {
    "m",      "k",        "indices", "size", "batch",       "channels", "filters", "group",
    "kernel", "elements", "inputs",  "rank", "dtype",       "l",        "s",       "d",
    "dv",     "hkv",      "h",       "n",    "value_depth", "axis_size"};
constexpr std::array<std::string_view, 4> kRelationSigns = {"<=", ">=", "%", "="};

std::vector<std::string> pieces_of(const std::string& text, const char* pattern) {
  const std::regex piece(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), piece), {}};
}

void set_term(Terms& terms, const std::string& name, const std::string& value) {
  const auto require = [&](std::string_view only) {
    if (value != only) throw BadInput(fmt::format("write it as {}={}", name, only));
    return true;
  };
  if (name == "nan") terms.nan_is_unspecified = require("unspecified");
  if (name == "inf") terms.infinity_is_unspecified = require("unspecified");
  if (name == "rounding") terms.rounds_each_step = require("each_step");
  if (name == "buffers") {
    constexpr std::array<std::string_view, 2> kWays = {"in_place", "negative_strides"};
    for (const std::string& way : pieces_of(value, "[^|]+"))
      (position_of("kind of buffer", way, kWays) == 0 ? terms.runs_in_place
                                                      : terms.takes_negative_strides) = true;
  }
  if (name == "precision")
    terms.precision = static_cast<Precision>(position_of("precision", value, kPrecisionNames));
  if (name == "output") {
    terms.output = dtype_named(value);
    if (terms.output != DType::f32 && terms.output != DType::f64)
      throw BadInput("a wider output is f32 or f64");
  }
  if (name == "overread") {
    const double bytes = number_in(value).value_or(-1);
    if (bytes < 0 || bytes > kMostOverread || bytes != std::trunc(bytes))
      throw BadInput(fmt::format("it takes a number of bytes from 0 to {}", kMostOverread));
    terms.overread = static_cast<int64_t>(bytes);
  }
}

// Null for a size. `op` is empty for all operators.
const AttributeSpec* limited_attribute(const std::string& op, const std::string& name) {
  std::vector<std::string_view> names(kTermNames.begin(), kTermNames.end());
  names.insert(names.end(), kSizeNames.begin(), kSizeNames.end());
  for (const Operator& other : operators()) {
    if (!op.empty() && other.name() != op) continue;
    for (const AttributeSpec& spec : other.signature.attributes) {
      if (spec.name == name) return &spec;
      if (std::ranges::count(names, spec.name) == 0) names.push_back(spec.name);
    }
  }
  position_of("name", name, names);
  return nullptr;
}

bool asks_for_default(const Restriction& limit) {
  return limit.relation == Restriction::one_of && limit.values.size() == 1 &&
         limit.values[0] == "default";
}

// Also brings dtypes into their short spelling.
void check_values(Restriction& limit, const AttributeSpec* attribute) {
  if (attribute != nullptr && asks_for_default(limit)) return;
  std::vector<std::string> choices;
  if (attribute != nullptr) {
    for (const std::string& choice : attribute->choices) choices.push_back(lowercase(choice));
  }
  const bool is_named = limit.name == "dtype" || !choices.empty();
  if (limit.relation != Restriction::one_of && (is_named || limit.values.size() > 1))
    throw BadInput(fmt::format("list what is allowed, as in {}=A|B", limit.name));
  for (std::string& value : limit.values) {
    if (limit.name == "dtype") {
      value = name_of(dtype_named(value));
    } else if (is_named) {
      position_of(limit.name, value, std::vector<std::string_view>(choices.begin(), choices.end()));
    } else if (!number_in(value) ||
               (limit.relation == Restriction::multiple_of && number_in(value) < 1)) {
      throw BadInput(fmt::format("'{}' is no number that suits it", value));
    }
  }
}

bool allows(const Restriction& limit, const Attribute& attribute) {
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::string>) {
          return std::ranges::count(limit.values, lowercase(value)) > 0;
        } else if constexpr (std::is_same_v<T, Dims>) {
          return std::ranges::all_of(value, [&](int64_t entry) {
            return allows_number(limit, static_cast<double>(entry));
          });
        } else {
          return allows_number(limit, static_cast<double>(value));
        }
      },
      attribute);
}

// A list by axis may also have been worked out from another attribute.
bool keeps_default(const Case& test, const Attributes& measures, const std::string& name) {
  const AttributeSpec* spec = operator_of(test).signature.find(name);
  if (spec == nullptr) return true;
  if (spec->per_axis > 0 && spec->presence == AttributeSpec::defaulted)
    return spec->is_default(measures.at(name));
  return !test.attrs.contains(name) || has_default_value(test, name);
}

// All that a limit can name. Pads count as they are worked out.
Attributes measures_of(const Case& test, std::span<const TensorSpec> outputs) {
  const Call call = test.actual_call();
  Attributes measures = resolve_attributes(call, outputs, false).values;
  for (const auto& [name, value] : test.attrs) {
    if (!measures.contains(name) || std::holds_alternative<std::string>(value))
      measures[name] = value;
  }
  std::map<std::string, Dims> sizes;
  for (const NamedSize& size : named_sizes(test)) sizes[size.name].push_back(size.value());
  for (const std::span<const TensorSpec> specs : {std::span(call.inputs), outputs}) {
    for (const TensorSpec& spec : specs) sizes["elements"].push_back(element_count(*spec.shape));
  }
  measures.insert(sizes.begin(), sizes.end());
  measures["inputs"] = std::ssize(test.inputs);
  measures["rank"] = std::ssize(test.shape(0));
  measures["dtype"] = std::string(name_of(test.dtype()));
  return measures;
}

}  // namespace

Contract::Contract(const std::string& text) {
  // A space beside a sign is no separator.
  const std::string tight =
      std::regex_replace(lowercase(text), std::regex(R"(\s*([<>=%|]+)\s*)"), "$1");
  clauses_ = pieces_of(tight, R"([^\s,;]+)");
  // One for an operator adds to those for all, wherever it stands.
  for (const bool is_general : {true, false}) {
    for (const std::string& clause : clauses_) try {
        if ((clause.find('.') >= clause.find_first_of("<>=%")) == is_general) add(clause);
      } catch (const BadInput& error) {
        throw BadInput(fmt::format("its contract has '{:.100}': {}", clause, error.what()));
      }
  }
}

void Contract::add(const std::string& clause) {
  static const std::regex kForm(R"((?:(\w+)\.)?(\w+)(<=|>=|%|==?)([^<>=%|][^<>=%]*))");
  std::smatch parts;
  if (!std::regex_match(clause, parts, kForm)) {
    throw BadInput(
        "a clause looks like overread=16, strides<=4, kernel>=2, channels%8 or "
        "activation.mode=relu|tanh");
  }
  const std::string op = parts[1].matched ? operator_named(parts[1].str()).name() : "";
  const std::string name = parts[2];
  const auto relation = static_cast<Restriction::Relation>(
      position_of("sign", parts[3] == "==" ? "=" : parts[3].str(), kRelationSigns));
  Terms& terms = op.empty() ? general_ : by_operator_.try_emplace(op, general_).first->second;
  if (std::ranges::count(kTermNames, name) > 0) {
    if (relation != Restriction::one_of) throw BadInput(fmt::format("write it as {}=...", name));
    return set_term(terms, name, parts[4]);
  }
  Restriction limit{clause, name, relation, pieces_of(parts[4], "[^|]+")};
  check_values(limit, limited_attribute(op, name));
  // Every limit must hold, so a second list would leave nothing.
  const std::string start = clause.substr(0, clause.find('=') + 1);
  for (const Restriction& earlier : terms.limits) {
    if (relation == Restriction::one_of && earlier.clause.starts_with(start) &&
        earlier.clause != clause)
      throw BadInput(fmt::format("it also has '{}'; list what is allowed, as in {}A|B",
                                 earlier.clause, start));
  }
  terms.limits.push_back(std::move(limit));
}

std::string Contract::text() const { return join(clauses_, ", "); }

const Terms& Contract::terms_for(const std::string& op) const {
  const auto own = by_operator_.find(op);
  return own == by_operator_.end() ? general_ : own->second;
}

const Restriction* broken_restriction(const Terms& terms, const Case& test) {
  if (terms.limits.empty() || !std::ranges::all_of(test.inputs, is_known, &Input::spec))
    return nullptr;
  const auto outputs = outputs_if_valid(test);
  if (!outputs) return nullptr;
  const Attributes measures = measures_of(test, *outputs);
  const auto broken = std::ranges::find_if(terms.limits, [&](const Restriction& limit) {
    if (asks_for_default(limit)) return !keeps_default(test, measures, limit.name);
    return measures.contains(limit.name) && !allows(limit, measures.at(limit.name));
  });
  return broken == terms.limits.end() ? nullptr : &*broken;
}

}  // namespace opjury::harness
