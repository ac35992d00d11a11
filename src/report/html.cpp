#include "pathsum/report.hpp"

namespace pathsum {
std::string to_html(const Report&) { throw InputError("The report is not built yet."); }
}  // namespace pathsum
