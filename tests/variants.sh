#!/usr/bin/env bash
# Run the C tests in other builds, each in build-<variant>, with warnings as errors.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/setup.sh
source tests/platforms/toolchains.sh

usage='usage: tests/variants.sh VARIANT...
  sanitize  AddressSanitizer and UBSan, also on the example programs
  threads   ThreadSanitizer, on the test that uses threads
  clang     clang in place of gcc
  portable  POSIX calls alone
  aarch64   cross-compiled, under qemu-user
  armhf     the same for 32-bit Arm
  macos     compiled and linked for arm64 and x86-64, but not run
  musl      with musl as the C library
  wraps     every dependency through its wrap, from the packages of Debian
  windows   cross-compiled, under Wine, with real jobs for the programs
  wine-all  the same, with the checkpoint converter and the tests that are slow under Wine
  wheel     the wheel for Windows, with the Python tests under Wine'

# The Python packages' own tests, and the command's. The others need Linux or only repeat C's work.
wheel_tests=(
    tests/python/test_{python_{api,binding,diff,passes},front_*,auto_optimizer_*}.py
    tests/python/test_{compare,calibrate,split,view,user_rules,convert_command}.py
    tests/python/test_cli_{changes,compare,diff,reports,wildcards}.py
)

test_windows_wheel() {
    local python=(wine build-wheel-root/python.exe)
    need_test_tools
    prepare_windows
    prepare_windows_python
    start_wine
    step "Building the wheel into build-wheel/dist"
    rm -rf build-wheel/dist
    PATH=$PWD/.venv/bin:$PATH _PYTHON_HOST_PLATFORM=win-amd64 .venv/bin/pip wheel -q --no-deps \
        --no-build-isolation -w build-wheel/dist -Cbuild-dir="$PWD/build-wheel" \
        -Csetup-args={-Dwerror=true,--wrap-mode=forcefallback} \
        -Csetup-args=--cross-file="$PWD/build-windows-root/cross.ini" ./build-wraps-root/project
    # Under Wine, Python starts only on standard streams that are pipes or a terminal.
    : | "${python[@]}" -m pip install -q --no-index --no-deps --force-reinstall \
        --no-warn-script-location build-wheel/dist/*.whl 2>&1 | cat
    : | PYTHONUTF8=1 "${python[@]}" -m pytest -q -p no:cacheprovider \
        --junit-xml build-wheel/meson-logs/pytest.junit.xml "${wheel_tests[@]}" 2>&1 | cat
}

test_variant() {
    local folder=build-$1 options=(-Dwerror=true -Dtests=enabled) optimization=0 debug=false
    local on_wraps=(build-wraps-root/project --wrap-mode=forcefallback)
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
        prepare_arm aarch64 arm64 aarch64-linux-gnu aarch64
        options+=(--cross-file build-aarch64-root/cross.ini -Dexamples=disabled)
        optimization=1
        ;;
    armhf)
        prepare_arm armhf armhf arm-linux-gnueabihf arm
        options+=(--cross-file build-armhf-root/cross.ini -Dexamples=disabled)
        optimization=1
        ;;
    macos)
        prepare_macos
        # Zig leaves a file in the working folder when Meson tries it out.
        cd build-macos-root
        for family in aarch64 x86_64; do
            build "../$folder-$family" "../${on_wraps[0]}" "${on_wraps[@]:1}" "${options[@]}" \
                -Doptimization=0 -Ddebug=false --cross-file "$family.ini"
        done
        return
        ;;
    musl)
        need_packages musl-tools
        prepare_wraps
        export CC=musl-gcc PKG_CONFIG_LIBDIR=/nonexistent CMAKE=false
        options=("${on_wraps[@]}" "${options[@]}")
        ;;
    wheel)
        test_windows_wheel
        return
        ;;
    wraps)
        prepare_wraps
        options=("${on_wraps[@]}" "${options[@]}")
        ;;
    windows | wine-all)
        need_test_tools
        prepare_windows
        if [[ $1 == wine-all ]]; then
            prepare_windows_libzip
            options+=(-Dexamples=enabled)
            optimization=1
        fi
        start_wine
        options=("${on_wraps[@]}" "${options[@]}" --cross-file build-windows-root/cross.ini)
        ;;
    esac
    rm -f "$folder"/meson-logs/*.junit.xml
    build "$folder" "${options[@]}" -Doptimization=$optimization -Ddebug=$debug
    meson test -C "$folder" --no-rebuild --print-errorlogs --quiet --timeout-multiplier 3
    case $1 in
    sanitize) run_pytest "$folder" tests/python/test_examples.py ;;
    windows | wine-all)
        run_pytest "$folder" -o pythonpath=tests/python tests/platforms/test_windows.py
        ;;
    esac
    if [[ $1 == wine-all ]]; then
        wine "$folder/tests/unit/test_faults.exe"
        wine "$folder/tests/unit/test_scale.exe"
    fi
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
