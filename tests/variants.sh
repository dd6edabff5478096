#!/usr/bin/env bash
# Run the C tests in other builds, each in build-<variant>, with warnings as errors.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh

usage='usage: tests/variants.sh VARIANT...
  sanitize  AddressSanitizer and UBSan, also on the example programs
  threads   ThreadSanitizer, on the test that uses threads
  clang     clang in place of gcc
  portable  POSIX calls alone
  aarch64   cross-compiled, under qemu-user
  wraps     nanopb, xxHash and dagre through the wraps, from the packages of Debian'

# apt-get with lists of its own in $1, for packages that are only unpacked. Needs no root.
private_apt() {
    mkdir -p "$1"/{lists/partial,cache}
    (cd "$1" && apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" \
        -o Dir::State::Status=/dev/null -o Dir::Etc::SourceList="$PWD/sources.list" \
        -o Dir::Etc::SourceParts=/dev/null -o APT::Sandbox::User="$(id -un)" "${@:2}")
}

# Print this system's own archive as a line of sources.list, of the type $1.
archive_line() {
    local codename site
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016
    site=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $codename" \
        'Component: main' | sed -n 1p)
    [[ $1 != deb || $site != *ubuntu* ]] || site=http://ports.ubuntu.com/ubuntu-ports
    [[ $site == *ubuntu* ]] && echo "$1 $site $codename main universe" ||
        echo "$1 $site $codename main"
}

prepare_aarch64() {
    local root=$PWD/build-aarch64-root package
    need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    [[ ! -f $root/cross.ini ]] || return 0
    step "Unpacking the arm64 libraries into $root"
    mkdir -p "$root"
    archive_line deb >"$root/sources.list"
    local arm=(-o APT::Architecture=arm64 -o APT::Architectures=arm64)
    private_apt "$root" "${arm[@]}" update
    private_apt "$root" "${arm[@]}" download libnanopb-dev libxxhash-dev libcmocka-dev libcmocka0
    for package in "$root"/*.deb; do
        dpkg-deb -x "$package" "$root"
    done
    local libraries=$root/usr/lib/aarch64-linux-gnu
    cat >"$root/cross.ini" <<END
[binaries]
c = ['aarch64-linux-gnu-gcc', '-B$libraries/']
ar = 'aarch64-linux-gnu-ar'
objcopy = 'aarch64-linux-gnu-objcopy'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', '-E', 'LD_LIBRARY_PATH=$libraries']

[built-in options]
c_args = ['-isystem', '$root/usr/include']
wrap_mode = 'nodownload'

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
}

# Stand in for each wrap's repository with Debian's source, under the tag that the wrap asks for.
# The build is of a copy, so that these sources stay out of the checkout's subprojects/.
prepare_wraps() {
    local root=$PWD/build-wraps-root wrap package count=0
    need_packages git dpkg-dev
    rm -rf "$root" build-wraps
    mkdir -p "$root/project/subprojects"
    cp -r meson.build meson_options.txt include lib examples tests "$root/project"
    cp -r subprojects/*.wrap subprojects/packagefiles "$root/project/subprojects"
    archive_line deb-src >"$root/sources.list"
    private_apt "$root" update
    for wrap in subprojects/*.wrap; do
        package=$(sed -n 's/^patch_directory = //p' "$wrap")
        if [[ $package == dagre ]]; then
            # Debian's source lacks the bundle that a release holds.
            cp -rL /usr/share/nodejs/dagre "$root/$package"
        else
            private_apt "$root" source --download-only "$package"
            dpkg-source -q --no-check -x "$root/$package"_*.dsc "$root/$package"
        fi
        local git=(git -C "$root/$package" -c user.name=test -c user.email=test@example.invalid)
        "${git[@]}" init -q -b main
        "${git[@]}" add -f .
        "${git[@]}" commit -q -m "$package"
        "${git[@]}" tag "$(sed -n 's/^revision = //p' "$wrap")"
        export "GIT_CONFIG_KEY_$count=url.file://$root/$package.insteadOf"
        export "GIT_CONFIG_VALUE_$count=$(sed -n 's/^url = //p' "$wrap")"
        export GIT_CONFIG_COUNT=$((++count))
    done
}

test_variant() {
    local folder=build-$1 options=(-Dwerror=true -Dtests=enabled) optimization=0 debug=false
    case $1 in
    sanitize)
        need_test_tools
        export ASAN_OPTIONS=abort_on_error=1
        export UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_stacktrace=1
        options+=("-Db_sanitize=address,undefined" -Db_lundef=false)
        debug=true
        ;;
    threads)
        configure "$folder" "${options[@]}" -Db_sanitize=thread -Db_lundef=false -Doptimization=0 \
            -Ddebug=true
        # Older sanitizers cannot start under the address randomization of newer kernels.
        setarch -R meson test -C "$folder" --print-errorlogs --quiet threads
        return
        ;;
    clang)
        need_packages clang
        export CC=clang
        ;;
    portable) options+=(-Dportable=true -Dexamples=disabled) ;;
    aarch64)
        prepare_aarch64
        options+=(--cross-file build-aarch64-root/cross.ini -Dexamples=disabled)
        optimization=1
        ;;
    wraps)
        prepare_wraps
        options=(build-wraps-root/project "${options[@]}" -Dexamples=disabled)
        options+=(--wrap-mode=forcefallback)
        ;;
    esac
    rm -f "$folder"/meson-logs/*.junit.xml
    build "$folder" "${options[@]}" -Doptimization=$optimization -Ddebug=$debug
    meson test -C "$folder" --no-rebuild --print-errorlogs --quiet --timeout-multiplier 3
    [[ $1 != sanitize ]] || run_pytest "$folder" tests/python/test_examples.py
}

for variant in "${@:-}"; do
    if [[ $usage != *$'\n'"  $variant  "* ]]; then
        echo "$usage" >&2
        exit 2
    fi
done
need_build_tools libcmocka-dev libonnx-testdata
for variant in "$@"; do
    (test_variant "$variant")
done
count_tests "${@/#/build-}"
