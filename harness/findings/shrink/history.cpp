#include "harness/findings/shrink/history.h"

#include <algorithm>

#include "harness/case/edit.h"

namespace opjury::harness {

namespace {

Dims carry_list(Dims before, const Dims& after, Dims earlier) {
  if (earlier == before) return after;
  if (earlier.size() != before.size()) return earlier;
  while (before.size() > after.size()) {
    const auto dropped = std::ranges::mismatch(before, after).in1 - before.begin();
    before.erase(before.begin() + dropped);
    earlier.erase(earlier.begin() + dropped);
  }
  if (before.size() < after.size()) {
    const auto added = std::ranges::mismatch(before, after).in1 - before.begin();
    before.insert(before.begin() + added, after[added]);
    earlier.insert(earlier.begin() + added, after[added]);
  }
  for (size_t i = 0; i < earlier.size() && earlier.size() == after.size(); ++i) {
    if (earlier[i] == before[i]) earlier[i] = after[i];
  }
  return earlier;
}

void carry_attributes(const Case& before, const Case& after, Case& earlier) {
  for (const auto& [name, value] : before.attrs) {
    const auto own = earlier.attrs.find(name);
    const auto edited = after.attrs.find(name);
    if (own == earlier.attrs.end()) continue;
    if (own->second == value && edited == after.attrs.end()) {
      earlier.attrs.erase(own);
    } else if (own->second == value) {
      own->second = edited->second;
    } else if (Dims* list = earlier.find<Dims>(name); list != nullptr &&
                                                      before.find<Dims>(name) != nullptr &&
                                                      after.find<Dims>(name) != nullptr) {
      *list = carry_list(std::get<Dims>(value), std::get<Dims>(edited->second), *list);
    }
  }
  for (const auto& attribute : after.attrs) {
    if (!before.attrs.contains(attribute.first)) earlier.attrs.insert(attribute);
  }
}

void carry_input(const TensorSpec& before, const TensorSpec& after, Input& earlier) {
  TensorSpec spec = earlier.spec;
  if (spec.dtype == before.dtype) spec.dtype = after.dtype;
  spec.shape = carry_list(*before.shape, *after.shape, *spec.shape);
  if (spec.strides == before.strides && spec.shape->size() == after.shape->size()) {
    spec.strides = after.strides;
  } else if (spec.shape->size() != spec.strides.size()) {
    spec.strides.clear();
  } else if (!spec.strides.empty()) {
    spec.strides = restride(*earlier.spec.shape, spec.strides, *spec.shape);
  }
  if (spec != earlier.spec) earlier = {spec};
}

}  // namespace

void shorten_history(Case& test, const std::function<bool(const Case&)>& still_fails) {
  for (size_t run = (test.history.size() + 1) / 2; run > 0; run = run > 1 ? (run + 1) / 2 : 0) {
    for (size_t start = 0; start < test.history.size();) {
      Case candidate = test;
      std::vector<Case>& calls = candidate.history;
      calls.erase(calls.begin() + start, calls.begin() + std::min(start + run, calls.size()));
      if (still_fails(candidate)) {
        test = std::move(candidate);
      } else {
        start += run;
      }
    }
  }
}

Case carry_edits(const Case& before, const Case& after, const Case& earlier) {
  if (earlier.op != before.op || !std::ranges::all_of(earlier.inputs, is_known, &Input::spec))
    return earlier;
  Case carried = earlier;
  carry_attributes(before, after, carried);
  if (earlier.inputs.size() == before.inputs.size())
    carried.inputs.resize(std::min(earlier.inputs.size(), after.inputs.size()));
  for (size_t i = 0;
       i < std::min({carried.inputs.size(), before.inputs.size(), after.inputs.size()}); ++i)
    carry_input(before.inputs[i].spec, after.inputs[i].spec, carried.inputs[i]);
  if (earlier.out == before.out) carried.out = after.out;
  if (earlier.execution == before.execution) carried.execution = after.execution;
  if (earlier.fill == before.fill) carried.fill = after.fill;
  return carried;
}

}  // namespace opjury::harness
