#!/bin/sh
# Installs what is missing, and only that: `setup.sh build` for the binary, `setup.sh test` for the tests.
set -eu
cd "$(dirname "$0")/.."

Z3_WHEEL=z3-solver==5.5.0.0
Z3_WHEEL_SHA256_X86_64=fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060
Z3_LIBRARY=libz3.so.5.5

fail() {
    echo "setup: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

apt_get() {
    if [ "$(id -u)" -ne 0 ]; then elevate=sudo; else elevate=; fi
    $elevate env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
}

# install_package PACKAGE PURPOSE
install_package() {
    has apt-get || fail "$2, and there is no apt-get to install $1 with. Install its equivalent and run make again."
    [ "$(id -u)" -eq 0 ] || has sudo || fail "$2, and there is no sudo. As root, run: apt-get install $1"
    echo "setup: installing $1, because $2"
    # One broken source fails the update, though the others may well have the package.
    apt_get update || true
    apt_get install -y --no-install-recommends "$1" >/dev/null ||
        fail "$2, but $1 could not be installed. If this release lacks it, add a package source that has it."
}

# Asks the library that the linker would take, since a header or a z3 program may belong to another copy.
system_z3_is_recent() {
    cc -x c - -lz3 -o "$scratch/probe" 2>/dev/null <<'EOF' && "$scratch/probe" 2>/dev/null
void Z3_get_version(unsigned *, unsigned *, unsigned *, unsigned *);
int main(void) {
    unsigned major, minor, patch, revision;
    Z3_get_version(&major, &minor, &patch, &revision);
    return major * 1000000 + minor * 1000 + patch < 4013003;
}
EOF
}

install_z3_wheel() {
    python3 -m pip --version >/dev/null 2>&1 || install_package python3-pip "pip fetches Z3"
    echo "setup: fetching $Z3_WHEEL into .z3, because the system has no Z3 4.13.3 or later"
    requirement=$Z3_WHEEL
    [ "$(uname -m)" != x86_64 ] || requirement="$requirement --hash=sha256:$Z3_WHEEL_SHA256_X86_64"
    echo "$requirement" >"$scratch/requirements.txt"
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --requirement "$scratch/requirements.txt" --dest "$scratch" ||
        fail "pip could not fetch $Z3_WHEEL. Try again, or install Z3 4.13.3 or later with its development files."
    python3 -m zipfile --extract "$scratch"/*.whl "$scratch/wheel"
    mkdir "$scratch/z3"
    mv "$scratch/wheel/z3/lib/$Z3_LIBRARY" "$scratch/z3"
    ln -s "$Z3_LIBRARY" "$scratch/z3/libz3.so"
    # Cargo does not watch libraries, so a binary that was linked against the system's Z3 would count as fresh.
    touch build.rs
    rm -rf .z3
    mv "$scratch/z3" .z3
}

set_up_build() {
    has "${CARGO:-cargo}" || fail "cargo is missing. Install Rust 1.95 or later."
    { has cc && has c++; } || install_package g++ "linking Z3 needs a C++ toolchain"
    [ ! -e ".z3/$Z3_LIBRARY" ] || [ ! -e .z3/libz3.so ] || return 0
    # On the file system of .z3, so that the folder appears in one step.
    scratch=$(mktemp -d .z3.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 1' HUP INT TERM
    { [ ! -e .z3 ] && system_z3_is_recent; } || install_z3_wheel
}

set_up_tests() {
    { has mlir-opt-22 && has mlir-runner-22; } || install_package mlir-22-tools "the tests compare with MLIR 22"
}

case ${1:-} in
    build) set_up_build ;;
    test) set_up_tests ;;
    *) fail "usage: setup.sh build|test" ;;
esac
