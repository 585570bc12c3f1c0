# shellcheck shell=bash
# Sourced by the other scripts: goes to the top of the checkout, and defines the set-up they share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian 12's default clang, 14, cannot parse its own libstdc++.
LLVM=16

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

packages_for() {
  case $1 in
    build)
      echo cmake ninja-build g++ pkg-config "clang-$LLVM" libbpf-dev libelf-dev libzstd-dev \
        libcli11-dev libfmt-dev nlohmann-json3-dev libexpected-dev libabsl-dev libseccomp-dev \
        libxxhash-dev libunistring-dev libprotozero-dev libdw-dev libiberty-dev libsqlite3-dev \
        zlib1g-dev libtracecmd-dev libtraceevent-dev libtracefs-dev libre2-dev esbuild
      ;;
    servers) echo redis-server redis-tools nginx-light wrk openssl ;;
    test) echo libgtest-dev libgmock-dev librapidcheck-dev file dpkg-dev "lld-$LLVM" postgresql ;;
    readers)
      echo golang-go sqlite3 protobuf-compiler libxml2-utils trace-cmd libdebuginfod1
      # Ubuntu has Chromium only as a snap.
      grep -qx ID=ubuntu /etc/os-release || echo chromium
      ;;
    peers) echo strace fio sysstat util-linux-extra ;;
    guest) echo qemu-system-x86 busybox-static cpio kmod xz-utils e2fsprogs ;;
    fuzz) echo "libclang-rt-$LLVM-dev" ;;
    lint)
      echo "clang-tidy-$LLVM" "clang-format-$LLVM" shellcheck liblttng-ust-dev
      command -v npm >/dev/null || echo npm
      ;;
    bench)
      echo python3 vmtouch procps rt-tests liblttng-ust-dev lttng-tools
      # Ubuntu has one perf package for each kernel.
      if grep -qx ID=ubuntu /etc/os-release; then echo "linux-tools-$(uname -r)"; else echo linux-perf; fi
      ;;
  esac
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# set_up GROUP...: installs whichever of those groups' packages are missing.
set_up() {
  local group package missing=()
  for group in "$@"; do
    for package in $(packages_for "$group"); do
      is_installed "$package" || missing+=("$package")
    done
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  (
    # The tests start servers of their own, so installing one must not start it as a service.
    policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
      trap 'as_root rm -f "$policy"' EXIT
      printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
      as_root chmod 755 "$policy"
    fi
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
      "${missing[@]}" >/dev/null
  )
}

# configure FOLDER OPTION...
configure() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}
