#include "nn/network.hpp"

#include "nn/mlp.hpp"

namespace pathsum {

template <class T>
std::unique_ptr<Network<T>> make_network(const Architecture& architecture) {
  return std::make_unique<Mlp<T>>(architecture);
}

template std::unique_ptr<Network<float>> make_network(const Architecture&);
template std::unique_ptr<Network<double>> make_network(const Architecture&);

}  // namespace pathsum
