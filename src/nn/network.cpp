#include "nn/network.hpp"

#include "nn/lstm.hpp"
#include "nn/mlp.hpp"
#include "nn/path_network.hpp"

namespace pathsum {

template <class T>
std::unique_ptr<Feedforward<T>> make_feedforward(const Architecture& architecture) {
  if (architecture.family == Family::feynmann) return std::make_unique<PathNetwork<T>>(architecture);
  return std::make_unique<Mlp<T>>(architecture);
}

template <class T>
std::unique_ptr<Network<T>> make_network(const Architecture& architecture) {
  if (architecture.family == Family::lstm) return std::make_unique<Lstm<T>>(architecture);
  return make_feedforward<T>(architecture);
}

template std::unique_ptr<Feedforward<float>> make_feedforward(const Architecture&);
template std::unique_ptr<Feedforward<double>> make_feedforward(const Architecture&);
template std::unique_ptr<Network<float>> make_network(const Architecture&);
template std::unique_ptr<Network<double>> make_network(const Architecture&);

}  // namespace pathsum
