// Sums of products in Einstein's notation.
#include <algorithm>
#include <map>

#include "ops/linalg/matrices.h"

namespace piragua::linalg {
namespace {

/// A tensor with a label for each axis. The axes of an ellipsis are labelled with digits, counted from its right end.
struct Labelled {
  Value value;
  std::string labels;
};
using Terms = std::vector<Labelled>;

constexpr std::string_view kEllipsis = "...";

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }
int axis_of(const std::string& labels, char label) { return static_cast<int>(labels.find(label)); }

/// The labels that are, or are not, among `others`, each once.
std::string filtered(std::string_view labels, std::string_view others, bool is_among) {
  std::string kept;
  for (const char label : labels) {
    if (has(others, label) == is_among && !has(kept, label)) kept += label;
  }
  return kept;
}

Ints positions(const std::string& labels, const std::string& all) {
  Ints found;
  for (const char label : labels) found.push_back(axis_of(all, label));
  return found;
}

void expect(bool holds, const std::string& problem) {
  if (!holds) fail(ErrorKind::kAssertion, "the equation is invalid: {}", problem);
}

/// The labels of one side, with `spread` axes in place of its ellipsis.
std::string expanded(std::string text, int spread) {
  std::string digits;
  for (int i = spread - 1; i >= 0; --i) digits += static_cast<char>('0' + i);
  const std::size_t dots = text.find(kEllipsis);
  if (dots != std::string::npos) text.erase(dots, kEllipsis.size());
  expect(std::all_of(text.begin(), text.end(), [](char c) { return c >= 'a' && c <= 'z'; }),
         "labels must be letters, with at most one '...' for each tensor");
  return dots == std::string::npos ? text : text.insert(dots, digits);
}

/// Labels the operands, and returns the labels of the result. Case does not matter, as in Paddle.
std::string parse(const std::string& equation, const Values& operands, Terms& terms) {
  std::string text;
  for (const char c : equation) {
    if (c != ' ') text += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  const std::size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow);
  const auto listed = std::count(inputs.begin(), inputs.end(), ',') + 1;
  expect(listed == std::ssize(operands), fmt::format("it lists {} tensors, but {} are given", listed, operands.size()));
  int widest = 0;
  std::size_t start = 0;
  for (const Value operand : operands) {
    const std::string part = inputs.substr(start, inputs.find(',', start) - start);
    start += part.size() + 1;
    const int spread = has(part, '.') ? std::max(operand.rank() + 3 - static_cast<int>(part.size()), 0) : 0;
    widest = std::max(widest, spread);
    terms.push_back({operand, expanded(part, spread)});
    expect(std::ssize(terms.back().labels) == operand.rank(),
           fmt::format("'{}' does not label {} axes", part, operand.rank()));
  }
  if (arrow != std::string::npos) {
    const std::string output = text.substr(arrow + 2);
    expect(!has(inputs, '.') || has(output, '.'), "an input has '...', so the result needs it too");
    return expanded(output, widest);
  }
  std::string output = expanded(std::string(kEllipsis), widest);
  for (char label = 'a'; label <= 'z'; ++label) {
    if (std::count(inputs.begin(), inputs.end(), label) == 1) output += label;
  }
  return output;
}

Labelled moved_last(Labelled term, std::size_t axis) {
  std::rotate(term.labels.begin() + static_cast<int>(axis), term.labels.begin() + static_cast<int>(axis) + 1,
              term.labels.end());
  return {move_axis(term.value, static_cast<int>(axis), term.value.rank() - 1), term.labels};
}

/// A label that stands twice in one operand selects a diagonal.
Labelled without_repeats(Labelled term) {
  for (const char label : std::string(term.labels)) {
    if (term.labels.find(label) == term.labels.rfind(label)) continue;
    term = moved_last(term, term.labels.find(label));
    term = moved_last(term, term.labels.find(label));
    require_equal(term.value.dim(-2), term.value.dim(-1),
                  fmt::format("the axes labelled '{}' must have one size", label));
    term.value = diagonal_of(term.value);
    term.labels.pop_back();
  }
  return term;
}

/// Gives each label one size in all terms; a size of 1 broadcasts.
std::map<char, Size> unify_sizes(Terms& terms) {
  std::map<char, Size> sizes;
  for (const Labelled& term : terms) {
    for (int axis = 0; axis < term.value.rank(); ++axis) {
      const char label = term.labels[axis];
      const Size own = term.value.dim(axis);
      Size& size = sizes.try_emplace(label, own).first->second;
      if (!is_equal(size, own) && !is_equal(size, 1) && !is_equal(own, 1)) {
        const std::string shown = label < 'a' ? std::string(kEllipsis) : std::string(1, label);
        require_equal(size, own, fmt::format("the axes labelled '{}' must have one size", shown));
      }
      size = broadcast_shapes({size}, {own})[0];
    }
  }
  for (Labelled& term : terms) {
    Shape shape;
    for (const char label : term.labels) shape.push_back(sizes[label]);
    term.value = broadcast_to(term.value, shape);
  }
  return sizes;
}

/// The labels of the result, and of every term but the two given.
std::string needed_beside(const Terms& terms, std::size_t a, std::size_t b, std::string output) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (i != a && i != b) output += terms[i].labels;
  }
  return output;
}

Labelled summed_but(const Labelled& term, const std::string& needed) {
  return {sum(term.value, positions(filtered(term.labels, needed, false), term.labels)),
          filtered(term.labels, needed, true)};
}

/// The pair whose product is smallest. Pairs that share a label come first, so that outer products are left for last.
std::pair<std::size_t, std::size_t> cheapest_pair(const Terms& terms, const std::string& output,
                                                  const std::map<char, Size>& sizes) {
  std::pair<std::size_t, std::size_t> best = {0, 1};
  std::optional<Size> smallest;
  for (std::size_t a = 0; terms.size() > 2 && a < terms.size(); ++a) {
    for (std::size_t b = a + 1; b < terms.size(); ++b) {
      if (filtered(terms[a].labels, terms[b].labels, true).empty()) continue;
      Size count = 1;
      for (const char label : filtered(terms[a].labels + terms[b].labels, needed_beside(terms, a, b, output), true)) {
        count = count * sizes.at(label);
      }
      if (smallest && !is_less(count, *smallest)) continue;
      best = {a, b};
      smallest = count;
    }
  }
  return best;
}

/// The result's axes follow `needed`, unless that would end in one that both have, which the matrix kernel cannot use.
Labelled contracted(const Labelled& a, const Labelled& b, const std::string& needed) {
  std::string kept = filtered(needed, a.labels + b.labels, true);
  const std::string shared = filtered(a.labels, b.labels, true);
  if (!kept.empty() && has(shared, kept.back()) && !filtered(shared, kept, false).empty()) {
    kept = filtered(kept, shared, true) + filtered(kept, shared, false);
  }
  const std::string all = kept + filtered(shared, kept, false);
  const auto rank = static_cast<int>(kept.size());
  return {contract(a.value, positions(a.labels, all), b.value, positions(b.labels, all), rank), kept};
}

/// A label that the result repeats puts the elements on a diagonal.
Value arranged(const Labelled& term, const std::string& output) {
  Value result = transpose(term.value, positions(filtered(output, output, true), term.labels));
  for (int axis = 0; axis < std::ssize(output); ++axis) {
    const int first = axis_of(output, output[axis]);
    if (first == axis) continue;
    result = insert_axis(result, axis);
    Shape shape = result.shape();
    shape[axis] = shape[first];
    result = where(equal(iota(shape, first), iota(shape, axis)), result, 0);
  }
  return result;
}

Results einsum(const Call& op) {
  constexpr std::size_t kMostOperands = 64;
  require(op.operands.size() <= kMostOperands, "it takes at most {} tensors, not {}", kMostOperands,
          op.operands.size());
  Terms terms;
  const std::string output = parse(op.text("equation"), op.operands, terms);
  if (std::none_of(terms.begin(), terms.end(), [](const Labelled& term) { return is_complex(term.value.dtype()); })) {
    require_same_dtype(op.operands);
  }
  require_numeric(op[0]);
  for (Labelled& term : terms) term = without_repeats(term);
  const std::map<char, Size> sizes = unify_sizes(terms);
  for (const char label : output) require(sizes.contains(label), "the result's label '{}' stands in no input", label);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = summed_but(terms[i], needed_beside(terms, i, i, output));
  while (terms.size() > 1) {
    const auto [a, b] = cheapest_pair(terms, output, sizes);
    terms[a] = contracted(terms[a], terms[b], needed_beside(terms, a, b, output));
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(b));
  }
  return arranged(terms[0], output);
}

const OpFamily kFamily({{.name = "einsum", .signature = "Tensor[] x, str equation", .decompose = einsum}});

}  // namespace
}  // namespace piragua::linalg
