#!/usr/bin/env bash
# Makes the wheel or the .deb in dist/, after `packaging/bootstrap.sh build` has set the machine up.
set -euo pipefail

usage() {
    cat <<'END'
usage: packaging/package.sh wheel|deb

  wheel   the Python package and the command, for any torch and Python, with its libraries inside
  deb     the window and the command, with LibTorch's CPU libraries inside

  FEEDSCOPE_PYTHON=PATH   build the built-in models for this Python's torch, instead of .venv's
  FEEDSCOPE_CUDA=ON|OFF   insist on the wheel's CUDA path, or leave it out
END
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${FEEDSCOPE_PYTHON:-$root/.venv/bin/python}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

need() {
    command -v "$1" >/dev/null || {
        echo "package: $1 is missing; $2" >&2
        exit 2
    }
}

make_wheel() {
    # The tools stay out of the environment whose torch is used.
    local tools=$root/build-tools
    [[ -d $tools/nanobind ]] || "$python" -m pip install --quiet --target "$tools" scikit-build-core 'nanobind>=3,<4' 'auditwheel>=6.2' patchelf
    export PYTHONPATH=$tools PATH=$tools/bin:$PATH
    plain=$(mktemp -d)
    trap 'rm -rf "$plain"' EXIT
    "$python" -m pip wheel --no-deps --no-build-isolation --wheel-dir "$plain" "$root" \
        --config-settings cmake.define.FEEDSCOPE_PORTABLE=ON
    # The tag is that of Ubuntu 22.04, and auditwheel refuses a wheel that needs anything newer.
    "$python" -m auditwheel repair --wheel-dir "$root/dist" --plat "manylinux_2_35_$(uname -m)" "$plain"/*.whl
}

make_deb() {
    need dpkg-shlibdeps "run: sudo apt-get install dpkg-dev"
    need file "run: sudo apt-get install file"
    cmake -S "$root" -B "$root/build-deb" -G Ninja --log-level=NOTICE -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_INSTALL_PREFIX=/usr -DFEEDSCOPE_DEB=ON -DFEEDSCOPE_CUDA=OFF -DFEEDSCOPE_TESTS=OFF \
        -DFEEDSCOPE_PYTHON_MODULE=OFF -DFEEDSCOPE_PYTHON="$python" -DFEEDSCOPE_WERROR="${FEEDSCOPE_WERROR:-OFF}"
    cmake --build "$root/build-deb" --target feedscope feedscope-gui
    rm -f "$root"/build-deb/*.deb
    (cd "$root/build-deb" && umask 022 && cpack)
    mkdir -p "$root/dist"
    mv --verbose "$root"/build-deb/*.deb "$root/dist"
    rm -r "$root/build-deb/_CPack_Packages"
}

case ${1:-} in
wheel | deb)
    need "$python" "run packaging/bootstrap.sh build first, or set FEEDSCOPE_PYTHON"
    "make_$1"
    ;;
-h | --help | help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
