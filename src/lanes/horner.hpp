// Included within each target's namespace, after its Pack, so this header has no guard.

/// The coefficients' powers fall.
template <class T, class... Lower>
PATHSUM_LANE_FUNCTION Pack<T> polynomial(Pack<T> x, T highest, Lower... lower) {
  Pack<T> value = highest;
  ((value = fma(value, x, lower)), ...);
  return value;
}
