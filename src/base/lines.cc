#include "base/lines.h"

#include "base/fd.h"

namespace latescope {

Result<> for_each_line(int fd, const std::function<bool(uint64_t, std::string_view)>& visit) {
  constexpr size_t kPiece = 256 << 10;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string text;
  uint64_t number = 0;
  for (uint64_t offset = 0;; offset += kPiece) {
    LS_LET(piece, read_at(fd, offset, kPiece));
    const bool is_last = piece.size() < kPiece;
    if (offset == 0 && piece.find('\n') == std::string::npos &&
        piece.find('\r') < piece.size() - 1) {
      return fail("its lines end in CR alone; save it with LF or CRLF");
    }
    text += piece;
    if (is_last && !text.empty() && text.back() != '\n') text += '\n';
    std::string_view rest = text;
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
      std::string_view line = rest.substr(0, end);
      rest.remove_prefix(end + 1);
      // Files joined by cat have one each.
      if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
      if (!visit(++number, line.substr(0, line.find_last_not_of(" \t\r") + 1))) return {};
    }
    if (is_last) return {};
    if (rest.size() > kLongestLine) {
      return fail("line {} is longer than the limit of {} MiB", number + 1, kLongestLine >> 20);
    }
    text.erase(0, text.size() - rest.size());
  }
}

}  // namespace latescope
