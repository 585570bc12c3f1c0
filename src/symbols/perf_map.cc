#include "symbols/perf_map.h"

#include <re2/re2.h>

#include "base/lines.h"

namespace latescope {

Result<uint64_t> read_perf_map(int fd, std::map<uint64_t, std::string>& names) {
  static const RE2 kEntry(R"(\s*(\w+)\s+(\w+)\s+)", RE2::Latin1);
  uint64_t first_bad_line = 0;
  LS_TRY(for_each_line(fd, [&](uint64_t number, std::string_view line) {
    re2::StringPiece rest(line.data(), line.size());
    uint64_t start = 0;
    uint64_t size = 0;
    if (RE2::Consume(&rest, kEntry, RE2::Hex(&start), RE2::Hex(&size))) {
      for (auto at = names.lower_bound(start); at != names.end() && at->first - start < size;
           ++at) {
        at->second.assign(rest.data(), rest.size());
      }
    } else if (first_bad_line == 0 && !line.empty() && line[0] != '#') {
      first_bad_line = number;
    }
    return true;
  }));
  return first_bad_line;
}

}  // namespace latescope
