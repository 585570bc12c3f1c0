// What the readers of other tools' text share.
#pragma once

#include <re2/re2.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/import.h"
#include "trace/writer.h"

namespace latescope {

class LineReader {
 public:
  virtual ~LineReader() = default;

  // Gets every line that is not blank. Fails for one that it cannot read, and reading goes on.
  virtual Result<> add(std::string_view line) = 0;
  // Returns what else the user should know.
  virtual Result<std::vector<std::string>> finish() = 0;
};

struct TextFormat {
  std::string_view name;
  bool has_scheduler_events;
  bool (*recognises)(std::string_view line);
  std::unique_ptr<LineReader> (*make)(TraceWriter&, const ImportOptions&);
};

extern const TextFormat kFtraceText;
extern const TextFormat kPerfScript;
extern const TextFormat kFolded;

inline bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with("//");
}

inline std::string_view view_of(re2::StringPiece piece) { return {piece.data(), piece.size()}; }
inline re2::StringPiece piece_of(std::string_view view) { return {view.data(), view.size()}; }

// From seconds and their fraction, as in "76.211513".
std::optional<Nanos> parse_seconds(std::string_view text);

}  // namespace latescope
