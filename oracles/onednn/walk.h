#pragma once

// Walks over a primitive's implementations, in either of oneDNN's APIs. A tuple of parameters holds
// what 2.x makes an operation's descriptor from.

#include <algorithm>
#include <tuple>

#include "oracles/onednn/library.h"

namespace opjury::onednn {

struct Request {
  bool exhaustive;
  dnnl::primitive_attr attributes{};
};

// A clone, since next_impl changes a descriptor in place.
inline std::shared_ptr<Description> kept(const dnnl::primitive_desc_base& current) {
  dnnl_primitive_desc_t clone = nullptr;
  dnnl::error::wrap_c_api(dnnl_primitive_desc_clone(&clone, current.get()),
                          "could not clone a primitive descriptor");
  auto description = std::make_shared<Description>();
  description->held.reset(clone);
  return description;
}

// A backward primitive needs the descriptor of a forward one as its hint.
template <class Operation, class Parameters, class... Hint>
Descriptions ask(const Request& request, const Parameters& parameters, const Hint&... hint) {
#if DNNL_VERSION_MAJOR >= 3
  auto current = std::make_from_tuple<typename Operation::primitive_desc>(
      std::tuple_cat(std::tie(cpu_engine()), parameters, std::tie(hint..., request.attributes)));
#else
  // The walk refers to it.
  const auto operation = std::make_from_tuple<typename Operation::desc>(parameters);
  typename Operation::primitive_desc current(operation, request.attributes, cpu_engine(), hint...);
#endif
  Descriptions descriptions{kept(current)};
  while (request.exhaustive && current.next_impl()) descriptions.push_back(kept(current));
  return descriptions;
}

template <class Operation>
auto as_hint(const Description& forward) {
  return typename Operation::primitive_desc(forward.held.get());
}

// For a backward primitive that takes nothing from a run of the forward one.
template <class Forward, class Backward>
Descriptions ask_with_hint(const Request& request, const auto& forward, const auto& backward) {
  const Descriptions hints = ask<Forward>({false, request.attributes}, forward);
  return ask<Backward>(request, backward, as_hint<Forward>(*hints.front()));
}

// Each backward implementation runs after the forward one of its name, or else after the first.
template <class Forward, class Backward>
Descriptions ask_after(const Request& request, const auto& forward, const auto& backward) {
  const Descriptions hints = ask<Forward>(request, forward);
  const auto partner_of = [&](const Description& description) {
    const auto namesake = std::ranges::find_if(hints, [&](const auto& hint) {
      return implementation_name(*hint) == implementation_name(description);
    });
    return namesake == hints.end() ? hints.front() : *namesake;
  };
  Descriptions pairs;
  for (const auto& hint : hints) {
    try {
      for (const auto& found : ask<Backward>(request, backward, as_hint<Forward>(*hint))) {
        if (partner_of(*found) == hint)
          pairs.push_back(std::make_shared<Description>(Description{found->held, hint}));
      }
    } catch (const dnnl::error& error) {
      if (!is_refusal(error)) throw;
    }
  }
  if (pairs.empty())
    throw Unsupported("oneDNN could not pair a backward primitive with a forward one");
  return pairs;
}

}  // namespace opjury::onednn
