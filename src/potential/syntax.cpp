#include "potential/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace pathsum {
namespace {

using Kind = Syntax::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

// What a formula pasted from a paper or a web page holds in place of ASCII.
constexpr std::string_view typeset_minus = "\u2212";
constexpr std::string_view unbreakable_space = "\u00A0";

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Syntax whole() {
    skip_blanks();
    if (at_end()) throw InputError("The formula is empty.");
    Syntax formula = sum();
    if (at_end()) return formula;
    const bool lacks_operator = starts_name(peek()) || is_digit(peek()) || peek() == '(';
    throw unexpected(lacks_operator ? "; put an operator such as * before it" : "");
  }

 private:
  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  [[nodiscard]] char peek() const { return at_end() ? '\0' : text_[at_]; }
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }

  void skip_blanks() {
    for (;;) {
      if (peek() == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (rest().starts_with(unbreakable_space)) {
        at_ += unbreakable_space.size();
      } else if (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) {
        ++at_;
      } else {
        return;
      }
    }
  }

  bool take(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    at_ += token.size();
    skip_blanks();
    return true;
  }

  bool take_minus() { return take("-") || take(typeset_minus); }

  void expect(std::string_view token) {
    if (!take(token)) throw unexpected(fmt::format("; '{}' should come here", token));
  }

  [[nodiscard]] InputError unexpected(std::string_view advice) const {
    if (at_end()) return formula_error(text_, at_, "Unexpected end", advice);
    std::size_t length = 1;
    while (length < rest().size() && continues_character(rest()[length])) ++length;
    return formula_error(text_, at_, fmt::format("Unexpected '{}'", rest().substr(0, length)), advice);
  }

  template <class Operand, class TakeInverse>
  Syntax chain(Kind kind, std::string_view plain, TakeInverse take_inverse, Operand operand) {
    Syntax first = operand();
    Syntax node{.kind = kind, .offset = first.offset};
    for (bool inverted = false; (inverted = take_inverse()) || take(plain);) {
      if (node.operands.empty()) node.operands.push_back(std::exchange(first, {}));
      node.operands.push_back(operand());
      node.operands.back().inverted = inverted;
    }
    return std::move(node.operands.empty() ? first : node);
  }

  Syntax sum() {
    return chain(Kind::sum, "+", [&] { return take_minus(); }, [&] { return product(); });
  }

  Syntax product() {
    return chain(Kind::product, "*", [&] { return take("/"); }, [&] { return signed_power(); });
  }

  Syntax signed_power() {
    if (++depth_ > max_formula_nesting) {
      throw formula_error(text_, at_, "The nesting is too deep",
                          fmt::format("; the limit is {} levels", max_formula_nesting));
    }
    Syntax node{.kind = Kind::negation, .offset = at_};
    if (take_minus()) {
      node.operands.push_back(signed_power());
    } else {
      node = take("+") ? signed_power() : power();
    }
    --depth_;
    return node;
  }

  Syntax power() {
    Syntax base = atom();
    Syntax node{.kind = Kind::power, .offset = at_};
    if (!take("^") && !take("**")) return base;
    node.operands.push_back(std::move(base));
    node.operands.push_back(signed_power());
    return node;
  }

  Syntax atom() {
    if (is_digit(peek()) || peek() == '.') return number();
    if (starts_name(peek())) return named();
    if (!take("(")) throw unexpected("; a number, a name or '(' should come here");
    Syntax inner = sum();
    expect(")");
    return inner;
  }

  Syntax number() {
    Syntax node{.offset = at_};
    const auto [end, code] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), node.number);
    if (code != std::errc{}) throw formula_error(text_, at_, "A number is malformed or out of range");
    at_ = end - text_.data();
    skip_blanks();
    return node;
  }

  Syntax named() {
    Syntax node{.kind = Kind::name, .offset = at_};
    while (starts_name(peek()) || is_digit(peek())) ++at_;
    node.name = text_.substr(node.offset, at_ - node.offset);
    skip_blanks();
    if (take("[")) {
      node.kind = Kind::subscript;
      node.operands.push_back(sum());
      expect("]");
    } else if (take("(")) {
      node.kind = Kind::call;
      node.operands.push_back(sum());
      while (take(",")) node.operands.push_back(sum());
      expect(")");
    }
    return node;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Syntax parse_formula(std::string_view text) {
  if (text.size() > max_formula_bytes) {
    throw InputError(fmt::format("The formula is too long: the limit is {} MB.", max_formula_bytes >> 20));
  }
  return Parser(text).whole();
}

InputError formula_error(std::string_view text, std::size_t offset, std::string_view problem,
                         std::string_view advice) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto column = 1 + std::ranges::count_if(line, [](char c) { return !continues_character(c); });
  const auto line_number = 1 + std::ranges::count(before, '\n');
  const std::string row = line_number > 1 ? fmt::format("line {}, ", line_number) : "";
  return InputError(fmt::format("{} at {}column {} of the formula{}.", problem, row, column, advice));
}

}  // namespace pathsum
