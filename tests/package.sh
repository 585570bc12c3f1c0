#!/usr/bin/env bash
# package.sh BUILD: C and C++ programs build and run against the installed files and the .deb's.
set -euo pipefail
build=$1
work=$(mktemp -d)
# Installing leaves a list of files in the build folder, which must not become root's.
trap 'rm -rf "$work" "$build/install_manifest.txt"' EXIT
cd "$work"

cat >user.c <<'TEXT'
#include <latescope.h>
int main(void) {
  int calls = 0;
  LATESCOPE_BEGIN("span");
  LATESCOPE_MARK("mark", ++calls);
  LATESCOPE_END();
  return calls;
}
TEXT
cat >user.cc <<'TEXT'
#include <latescope.h>
int main() { LATESCOPE_SCOPE("one"); LATESCOPE_SCOPE("two"); }
TEXT
cat >CMakeLists.txt <<'TEXT'
cmake_minimum_required(VERSION 3.22)
project(user CXX)
find_package(latescope 0.1 REQUIRED)
add_executable(user user.cc)
target_link_libraries(user latescope::latescope)
TEXT

status_of() { "$@" && echo 0 || echo $?; }

check_prefix() {
  local library flags strict=(-std=c99 -pedantic -Wall -Wextra -Werror)
  library=$(dirname "$(find "$1" -name liblatescope.so)")
  "$1/bin/latescope" --version
  read -ra flags < <(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs latescope)
  cc "${strict[@]}" user.c "${flags[@]}" -o marked
  [[ $(LD_LIBRARY_PATH=$library status_of ./marked) == 1 ]]
  cc "${strict[@]}" -DLATESCOPE_DISABLE "-I$1/include" user.c -o unmarked
  [[ $(status_of ./unmarked) == 0 ]]
  # It goes into other people's programs, so it brings nothing with it.
  [[ $(readelf -d "$library/liblatescope.so" | grep NEEDED | grep -cv 'libc\.so\|ld-linux') == 0 ]]
  rm -rf user
  cmake -S . -B user -G Ninja "-DCMAKE_PREFIX_PATH=$1" >/dev/null
  cmake --build user >/dev/null
  user/user
}

cmake --install "$build" --prefix "$work/installed" >/dev/null
check_prefix "$work/installed"

cpack --config "$build/CPackConfig.cmake" -B "$work" >/dev/null
dpkg-deb --field ./*.deb Depends | grep libbpf
dpkg-deb --extract ./*.deb unpacked
check_prefix "$work/unpacked/usr"
