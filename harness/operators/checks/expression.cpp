#include "harness/operators/checks/expression.h"

#include <fmt/core.h>

#include <charconv>

#include "harness/case/case.h"

namespace opjury::harness {

class Expression::Parser {
 public:
  explicit Parser(Expression& expression) : expression_(expression), rest_(expression.text_) {
    sum();
    if (!at_end()) fail("an operator");
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    throw BadInput(fmt::format(
        "'{}' needs {} {}; a size is made of names, whole numbers, + - * // and parentheses",
        expression_.text_, wanted, rest_.empty() ? "at its end" : fmt::format("at '{}'", rest_)));
  }

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool take(std::string_view token) {
    if (at_end() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void sum() {
    product();
    for (char sign = 0; (sign = take("+") ? '+' : take("-") ? '-' : 0) != 0;) {
      product();
      expression_.postfix_.push_back({sign});
    }
  }

  void product() {
    factor();
    for (char sign = 0; (sign = take("*") ? '*' : take("//") ? '/' : 0) != 0;) {
      factor();
      expression_.postfix_.push_back({sign});
    }
  }

  void factor() {
    constexpr int kDeepest = 64;
    if (++depth_ > kDeepest) fail("fewer parentheses");
    if (take("-")) {
      expression_.postfix_.push_back({0});
      factor();
      expression_.postfix_.push_back({'-'});
    } else if (take("(")) {
      sum();
      if (!take(")")) fail("a ')'");
    } else {
      atom();
    }
    --depth_;
  }

  void atom() {
    const auto is_letter = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c > 127;
    };
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    Term term{0};
    const auto [end, error] = std::from_chars(word.begin(), word.end(), term.number);
    if (word.empty() || error == std::errc::result_out_of_range) fail("a name or a number");
    if (end == word.begin()) term.name = word;
    rest_.remove_prefix(end == word.begin() ? word.size() : end - word.begin());
    expression_.postfix_.push_back(std::move(term));
  }

  Expression& expression_;
  std::string_view rest_;
  int depth_ = 0;
};

Expression::Expression(std::string source) : text_(std::move(source)) {
  const Parser parser(*this);
}

std::vector<std::string> Expression::names() const {
  std::vector<std::string> names;
  for (const Term& term : postfix_) {
    if (!term.name.empty()) names.push_back(term.name);
  }
  return names;
}

std::optional<int64_t> Expression::value(const Attributes& sizes) const {
  Dims stack;
  for (const Term& term : postfix_) {
    if (term.operation == 0) {
      const auto size = sizes.find(term.name);
      const int64_t* number = size == sizes.end() ? nullptr : std::get_if<int64_t>(&size->second);
      if (!term.name.empty() && number == nullptr) return std::nullopt;
      stack.push_back(term.name.empty() ? term.number : *number);
      continue;
    }
    const __int128_t b = stack.back();
    stack.pop_back();
    const __int128_t a = stack.back();
    if (term.operation == '/' && b == 0) return std::nullopt;
    const __int128_t result = term.operation == '+'   ? a + b
                              : term.operation == '-' ? a - b
                              : term.operation == '*' ? a * b
                                                      : (a - (a % b + b) % b) / b;
    if (result > INT64_MAX || result < INT64_MIN) return std::nullopt;
    stack.back() = static_cast<int64_t>(result);
  }
  return stack.back();
}

// A space or a comma ends a word, unless it is in parentheses or beside an operator.
ShapePattern::ShapePattern(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n,";
  constexpr std::string_view kOperators = "+-*/";
  std::vector<std::string> words;
  bool follows_space = true;
  int depth = 0;
  for (char letter : text) {
    const bool is_space = kSpaces.find(letter) != std::string_view::npos;
    if (!is_space || depth > 0) {
      const bool goes_on =
          !words.empty() && (!follows_space || kOperators.find(letter) != std::string_view::npos ||
                             kOperators.find(words.back().back()) != std::string_view::npos);
      (goes_on ? words.back() : words.emplace_back()) += letter;
    }
    follows_space = is_space && depth == 0;
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
  }
  has_batch = !words.empty() && words.front() == "...";
  for (size_t i = has_batch ? 1 : 0; i < words.size(); ++i) {
    if (words[i] == "...") throw BadInput("'...' may only be the first word of a shape");
    axes.emplace_back(words[i]);
  }
  if (std::ssize(axes) > kMaxRank / 2) throw BadInput("the shape has too many axes");
}

}  // namespace opjury::harness
