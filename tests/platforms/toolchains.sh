# shellcheck shell=bash
# What tests/variants.sh needs to build for other systems. Each prepare_* fills build-<variant>-root.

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

# host_machine SYSTEM FAMILY: that section of a cross file.
host_machine() {
    printf "[host_machine]\nsystem = '%s'\ncpu_family = '%s'\ncpu = '%s'\nendian = 'little'\n" \
        "$1" "$2" "$2"
}

# prepare_arm VARIANT DEBIAN_ARCHITECTURE TRIPLET FAMILY: Debian's libraries, run by qemu-user.
prepare_arm() {
    local root=$PWD/build-$1-root triplet=$3 package
    need_packages "gcc-$triplet" "libc6-dev-$2-cross" qemu-user
    [[ ! -f $root/cross.ini ]] || return 0
    step "Unpacking the $2 libraries into $root"
    mkdir -p "$root"
    archive_line deb >"$root/sources.list"
    local arm=(-o "APT::Architecture=$2" -o "APT::Architectures=$2")
    private_apt "$root" "${arm[@]}" update
    private_apt "$root" "${arm[@]}" download libnanopb-dev libxxhash-dev libcmocka-dev libcmocka0
    for package in "$root"/*.deb; do
        dpkg-deb -x "$package" "$root"
    done
    local libraries=$root/usr/lib/$triplet
    cat >"$root/cross.ini" <<END
[binaries]
c = ['$triplet-gcc', '-B$libraries/']
ar = '$triplet-ar'
objcopy = '$triplet-objcopy'
strip = '$triplet-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-$4', '-L', '/usr/$triplet', '-E', 'LD_LIBRARY_PATH=$libraries']

[built-in options]
c_args = ['-isystem', '$root/usr/include']
wrap_mode = 'nodownload'

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

$(host_machine linux "$4")
END
}

# debian_source FOLDER PACKAGE: unpack it as FOLDER/PACKAGE.
debian_source() {
    if [[ ! -d $1/lists ]]; then
        mkdir -p "$1"
        archive_line deb-src >"$1/sources.list"
        private_apt "$1" update
    fi
    private_apt "$1" source --download-only "$2"
    dpkg-source -q --no-check -x "$1/$2"_*.dsc "$1/$2"
}

# Stand in for each wrap's repository with Debian's source, under the tag that the wrap asks for.
# The build is of a copy, build-wraps-root/project, so that they stay out of our subprojects/.
prepare_wraps() {
    local root=$PWD/build-wraps-root wrap package count=0
    need_packages git dpkg-dev rsync
    # Meson applies a wrap's build file only when it fetches the source.
    diff -rq subprojects/packagefiles "$root/project/subprojects/packagefiles" &>/dev/null ||
        rm -rf "$root/project/subprojects"
    mkdir -p "$root/project/subprojects"
    rsync -rl --checksum --delete --exclude __pycache__ meson.build meson_options.txt \
        pyproject.toml LICENSE docs include lib examples tests "$root/project"
    cp -ru subprojects/*.wrap subprojects/packagefiles "$root/project/subprojects"
    for wrap in subprojects/*.wrap; do
        package=$(sed -n 's/^patch_directory = //p' "$wrap")
        local git=(git -C "$root/$package" -c user.name=test -c user.email=test@example.invalid)
        if [[ ! -d $root/$package/.git ]]; then
            rm -rf "${root:?}/$package"
            if [[ $package == dagre ]]; then
                # Debian's source lacks the bundle that a release holds.
                cp -rL /usr/share/nodejs/dagre "$root/$package"
            else
                debian_source "$root" "$package"
            fi
            "${git[@]}" init -q -b main
            "${git[@]}" add -f .
            "${git[@]}" commit -q -m "$package"
        fi
        "${git[@]}" tag -f "$(sed -n 's/^revision = //p' "$wrap")" >/dev/null
        export "GIT_CONFIG_KEY_$count=url.file://$root/$package.insteadOf"
        export "GIT_CONFIG_VALUE_$count=$(sed -n 's/^url = //p' "$wrap")"
        export GIT_CONFIG_COUNT=$((++count))
    done
}

# Debian's MinGW, but on the C runtime that Visual Studio and Python use.
prepare_windows() {
    local root=$PWD/build-windows-root tools=x86_64-w64-mingw32
    need_packages gcc-mingw-w64-x86-64-win32 wine wine64 clang
    prepare_wraps
    [[ ! -f $root/cross.ini ]] || return 0
    mkdir -p "$root"
    $tools-gcc-win32 -dumpspecs | sed 's/-lmsvcrt/-lucrt/' >"$root/ucrt.specs"
    cat >"$root/cross.ini" <<END
[binaries]
c = ['$tools-gcc-win32', '-specs=$root/ucrt.specs', '-D_UCRT']
ar = '$tools-ar'
objcopy = '$tools-objcopy'
strip = '$tools-strip'
windres = '$tools-windres'
pkgconfig = 'pkg-config'
exe_wrapper = 'wine'

[properties]
pkg_config_libdir = '$root/lib/pkgconfig'

$(host_machine windows x86_64)
END
}

# libzip, for the checkpoint converter. It takes too long for CI.
prepare_windows_libzip() {
    local root=$PWD/build-windows-root tools=x86_64-w64-mingw32
    need_packages cmake libz-mingw-w64-dev
    [[ ! -f $root/lib/pkgconfig/libzip.pc ]] || return 0
    step "Building libzip in $root"
    rm -rf "$root/libzip"
    debian_source "$root" libzip
    cmake -S "$root/libzip" -B "$root/libzip/build" -GNinja --no-warn-unused-cli \
        -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER=$tools-gcc-win32 \
        -DCMAKE_C_FLAGS="-specs=$root/ucrt.specs -D_UCRT -w" -DCMAKE_INSTALL_PREFIX="$root" \
        -DZLIB_INCLUDE_DIR=/usr/$tools/include -DZLIB_LIBRARY=/usr/$tools/lib/libz.a \
        -DBUILD_{SHARED_LIBS,TOOLS,REGRESS,EXAMPLES,DOC}=OFF \
        -DENABLE_{BZIP2,LZMA,ZSTD,GNUTLS,MBEDTLS,OPENSSL,WINDOWS_CRYPTO}=OFF >/dev/null
    ninja -C "$root/libzip/build" install >/dev/null
    # Only the static library is built, so its own needs are everyone's.
    sed -i "/^Libs:/s|\$| /usr/$tools/lib/libz.a|" "$root/lib/pkgconfig/libzip.pc"
}

# One server for all that follows, in a Windows 10 of its own. It ends with the calling shell.
start_wine() {
    export WINEPREFIX=$PWD/build-windows-root/wine WINEDEBUG=-all LC_ALL=C.UTF-8
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
    unset DISPLAY WAYLAND_DISPLAY
    mkdir -p "$WINEPREFIX"
    trap 'wineserver --kill || true' EXIT
    wineserver --persistent </dev/null &>/dev/null || true
    # The services that the first program starts would else hold on to its output.
    wine winecfg -v win10 </dev/null &>/dev/null
}

# Zig brings clang, a linker and the headers of macOS. Older versions of Meson do not know it.
prepare_macos() {
    local root=$PWD/build-macos-root family tool
    need_packages python3-venv
    prepare_wraps
    PATH=$root/venv/bin:$PATH
    [[ ! -f $root/x86_64.ini ]] || return 0
    step "Installing Zig into $root"
    python3 -m venv "$root/venv"
    "$root/venv/bin/pip" install -q ziglang==0.17.1 meson==1.13.1
    tool=$(echo "$root"/venv/lib/python*/site-packages/ziglang/zig)
    # Every macOS has libiconv, but Zig has only its header.
    cat >"$root/libiconv.tbd" <<END
--- !tapi-tbd
tbd-version: 4
targets: [arm64-macos, x86_64-macos]
install-name: /usr/lib/libiconv.2.dylib
exports:
  - targets: [arm64-macos, x86_64-macos]
    symbols: [_iconv, _iconv_close, _iconv_open]
...
END
    for family in aarch64 x86_64; do
        cat >"$root/$family.ini" <<END
[binaries]
c = ['$tool', 'cc', '-target', '$family-macos']
ar = ['$tool', 'ar']
ranlib = ['$tool', 'ranlib']

[built-in options]
c_link_args = ['-L$root']

$(host_machine darwin $family)
END
    done
}

# A Python for Windows from conda-forge, with the tests' packages.
prepare_windows_python() {
    local root=$PWD/build-wheel-root wanted=tests/platforms/requirements-windows.txt
    ! cmp -s $wanted "$root/requirements.txt" || return 0
    if ! command -v micromamba >/dev/null; then
        echo "This variant needs micromamba, to fetch a Python for Windows." >&2
        return 1
    fi
    step "Installing a Python for Windows into $root"
    rm -rf "$root"
    micromamba create -q -y -p "$root" --platform win-64 --override-channels -c conda-forge \
        python=3.11 >/dev/null
    # micromamba lays out pure packages as for Linux, where Wine would confuse lib with Lib.
    rm -rf "${root:?}/lib"
    .venv/bin/pip install -q --target "$root/Lib/site-packages" --platform win_amd64 \
        --python-version 3.11 --only-binary :all: -r $wanted
    cp $wanted "$root/requirements.txt"
}
