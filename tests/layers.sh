#!/usr/bin/env bash
# layers.sh SOURCE: the include check passes what a layer may use, and fails what it may not.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

check() {
  echo "$2" >"$work/file.cc"
  cmake "-DFILES=$work/file.cc" '-DALLOWED=trace;base' -P "$1/cmake/CheckIncludes.cmake"
}

for line in '#include "base/fd.h"' '#include <vector>' '#include <bpf/libbpf.h>'; do
  check "$1" "$line"
done
for line in '#include "model/model.h"' ' # include <model/model.h>' '#include "base/../cli/command.h"'; do
  if check "$1" "$line" 2>/dev/null; then
    echo "passed, but should not have: $line"
    exit 1
  fi
done
