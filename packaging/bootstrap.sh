#!/usr/bin/env bash
# Sets up what is missing on Debian 12, builds Feedscope, and then runs or tests it.
set -euo pipefail

usage() {
    cat <<'EOF'
usage: packaging/bootstrap.sh COMMAND

  build                     set up and build into build/bin
  run [FILE] [--set K=V]... then train on FILE (the Fashion-MNIST example by default) in the window;
                            without a display, in the terminal, with a report in build/report.html
  test                      then run the tests
  lint                      then run the linters
  bench PHOTOS [OPTION]...  then time the library, the window, and the loader against PyTorch's
  harden [PART]...          then run the fault tests in full, the sanitizers, the fuzzers and the soak

  FEEDSCOPE_PYTHON=PATH     take LibTorch from this Python's torch, instead of installing it in .venv
  FEEDSCOPE_INSTALL_SSHD=1  install openssh-server, without which the tests of ssh are skipped
  FEEDSCOPE_INSTALL_NGINX=1 install nginx, without which the tests and the benchmark of remote data are skipped
  FEEDSCOPE_WEED=PATH       SeaweedFS's weed, if it is not on PATH; without it, those of S3 are skipped
  FEEDSCOPE_CUDA=ON|OFF     insist on the CUDA path, or leave it out; by default it is built if it can be
EOF
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv_python=$root/.venv/bin/python
torch_python=${FEEDSCOPE_PYTHON:-$venv_python}
cuda=${FEEDSCOPE_CUDA:-AUTO}

debian_packages=(
    g++ cmake ninja-build ccache pkgconf python3-venv python3-dev
    qt6-base-dev qt6-qpa-plugins libqcustomplot-dev libqcustomplot2.1-qt6 fonts-dejavu-core
    libsqlite3-dev libjpeg62-turbo-dev libspng-dev libexif-dev zlib1g-dev libssl-dev libhwy-dev
    libwebp-dev libgif-dev libtiff-dev libavif-dev libstb-dev libarchive-dev libcsv-dev libicu-dev
    libcurl4-openssl-dev libpugixml-dev libtomlplusplus-dev nlohmann-json3-dev libcli11-dev libfmt-dev
    ca-certificates dataset-fashion-mnist
)
# Installing a server starts it on most desktops, which running the tests must not do unasked.
[[ -z ${FEEDSCOPE_INSTALL_SSHD:-} ]] || debian_packages+=(openssh-server)
[[ -z ${FEEDSCOPE_INSTALL_NGINX:-} ]] || debian_packages+=(nginx libnginx-mod-http-echo openssl)
# These go with the torch that is linked: pip must not replace a user's own.
torch_packages=(torch==2.11.0 numpy)
tool_packages=('nanobind>=3,<4' nanobind-backend)

say() { printf '==> %s\n' "$*" >&2; }
fail() {
    printf 'bootstrap: %s\n' "$*" >&2
    exit 2
}

install_debian_packages() {
    command -v dpkg-query >/dev/null ||
        fail "this script is for Debian. Install the equivalents of these, then use cmake --preset default: $*"
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python_packages() {
    (($#)) || return 0
    "$venv_python" -m pip --version &>/dev/null || python3 -m venv "$root/.venv"
    if ! "$venv_python" -m pip install --quiet --no-index "$@" &>/dev/null; then
        say "Installing $* in .venv (torch is a download of about 3 GB)"
        "$venv_python" -m pip install "$@"
    fi
}

set_up() {
    install_debian_packages "${debian_packages[@]}"
    if [[ -z ${FEEDSCOPE_PYTHON:-} ]]; then
        install_python_packages "${torch_packages[@]}" "${tool_packages[@]}"
    else
        install_python_packages "${tool_packages[@]}"
    fi
}

# Configuring fails, with what to install, if there is an NVIDIA card and no way to build for it.
build() {
    say "Building"
    cmake -S "$root" --preset default --log-level=NOTICE -DFEEDSCOPE_PYTHON="$torch_python" \
        -DFEEDSCOPE_CUDA="$cuda" -DFEEDSCOPE_WERROR="${FEEDSCOPE_WERROR:-OFF}" >&2
    cmake --build "$root/build" --parallel "$(nproc)" --target "$@" >&2
    # Another Python is the user's own, and is left alone.
    if [[ $torch_python == "$venv_python" ]]; then
        local packages
        packages=$("$venv_python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
        echo "$root/build/python" >"$packages/feedscope.pth"
    elif ! PYTHONPATH=$root/build/python "$torch_python" -c 'import nanobind_backend' 2>/dev/null; then
        "$venv_python" -m pip --python "$torch_python" install --quiet --target "$root/build/python" nanobind-backend
    fi
}

command=${1:-}
shift || true
case $command in
build)
    set_up
    build feedscope feedscope-gui feedscope_python
    say "Built $root/build/bin/feedscope, and the Python package in $root/build/python"
    ;;
run)
    [[ $# -gt 0 && $1 != -* ]] || set -- "$root/resources/examples/fashion-mnist.toml" "$@"
    set_up
    build feedscope feedscope-gui feedscope_python
    [[ -z ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]] || exec "$root/build/bin/feedscope" gui "$@" --run
    say "There is no display, so this runs in the terminal"
    rm -f "$root/build/report.html"
    exec "$root/build/bin/feedscope" run "$@" --report "$root/build/report.html"
    ;;
test)
    torch_packages+=(torchvision==0.26.0 accelerate==1.16.0 transformers==5.27.1 lightning==2.6.6 timm==1.0.32
        torchdata==0.11.0 datasets==5.2.0 albumentations==2.0.8)
    debian_packages+=(poppler-utils)
    tool_packages+=(pytest numpy pillow safetensors pandas webdataset boto3)
    set_up
    build all
    ctest --test-dir "$root/build" --output-on-failure --no-tests=error --verbose --parallel 2
    ;;
lint)
    debian_packages+=(git clang-format clang-tidy-22)
    tool_packages+=(ruff==0.17.8 mypy==2.5.0 numpy)
    set_up
    build all
    "$venv_python" "$root/.ci/lint" "$@"
    ;;
bench)
    torch_packages+=(torchvision==0.26.0 webdataset boto3)
    set_up
    build feedscope feedscope-gui feedscope_python library_bench loader_bench window_bench
    missed=0
    "$root/build/tests/library_bench" || missed=1
    "$root/build/tests/window_bench" || missed=1
    "$torch_python" "$root/tests/bench/scale.py" || missed=1
    "$torch_python" "$root/tests/bench/diagnosis.py" "${1:-}" || missed=1
    PYTHONPATH=$root/build/python "$torch_python" "$root/tests/bench/script.py" "${1:-}" || missed=1
    "$torch_python" "$root/tests/bench/overhead.py" "${1:-}" || missed=1
    PYTHONPATH=$root/build/python "$torch_python" "$root/tests/bench/remote.py" "${1:-}" || missed=1
    if [[ -f $root/build/core/kernels.fatbin ]]; then
        "$torch_python" "$root/tests/bench/kernel_instructions.py" || missed=1
    fi
    "$torch_python" "$root/tests/bench/bench.py" "$@"
    exit $missed
    ;;
harden)
    debian_packages+=(clang-22 libclang-rt-22-dev libomp-22-dev llvm-22)
    tool_packages+=(pytest numpy pillow)
    set_up
    build feedscope soak
    exec "$root/packaging/harden.sh" "$@"
    ;;
-h | --help | help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
