#!/usr/bin/env bash
# Installs the last commit in every way that docs/install.md describes, outside the checkout, and uses it.
set -euo pipefail

usage() {
    cat <<'END'
usage: packaging/check-install.sh [--reuse-torch] [wheel] [git] [deb] [library]

  wheel          one built wheel is installed beside torch 2.6, 2.11 and the newest; with each, it runs the
                 example, writes a report and passes the package's tests
  git            `pip install git+file://...` builds without torch, and runs the example
  deb            the .deb is installed with apt, opens the window under Xvfb, and is removed
  library        a CMake project trains with the installed library

  --reuse-torch  lend the environment of `git` the torch of .venv (or of FEEDSCOPE_PYTHON), instead of
                 installing 5 GB

  FEEDSCOPE_WHEEL_PYTHONS="PYTHON..."   try the wheel beside the torch of each of these, instead of
                                        installing the three; they need what tests/python imports

With none named, it checks all four. Run `packaging/bootstrap.sh build` first. `deb` needs root or sudo, and
Debian's dpkg-dev, file, xvfb, xauth and xdotool.
END
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export FEEDSCOPE_PYTHON=${FEEDSCOPE_PYTHON:-$root/.venv/bin/python}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
unset PYTHONPATH LD_LIBRARY_PATH DISPLAY WAYLAND_DISPLAY QT_QPA_PLATFORM

say() { printf '==> %s\n' "$*" >&2; }
fail() {
    printf 'check-install: %s\n' "$*" >&2
    exit 1
}
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# refuses TEXT COMMAND...: the command fails, and says the text. CMake wraps its messages.
refuses() {
    local output
    if output=$("${@:2}" 2>&1); then fail "this should have failed: ${*:2}"; fi
    [[ $(tr -s ' \n' ' ' <<<"$output") == *"$1"* ]] || fail "expected \"$1\" from ${*:2}, but it said: $output"
}

# Each check builds in a clone, and removes it before it runs anything: what is installed must not need it.
clone() { git clone --quiet "$root" source; }

# Enough of another torch for a check of versions, which is as far as anything should get.
make_wrong_torch() {
    mkdir -p wrong/torch
    printf '__version__ = "2.4.1+cu121"\ncuda = "12.1"\n' >wrong/torch/version.py
    printf 'from . import version\nfrom .version import __version__\n' >wrong/torch/__init__.py
}

# make_environment PYTHON [lend]
make_environment() {
    rm -rf env
    "$1" -m venv env
    [[ ${2:-} ]] || return 0
    local find_packages='import sysconfig; print(sysconfig.get_path("platlib"))'
    "$1" -c "$find_packages" >"$(env/bin/python -c "$find_packages")/lent.pth"
}

torch_of() { "$1" -c 'from importlib.metadata import version; print(version("torch").partition("+")[0])'; }

# use_environment VERSION: of the torch that the built-in models were built for, if any.
use_environment() {
    local package
    package=$(env/bin/python -c 'import feedscope; print(feedscope.__path__[0])')
    [[ $package == "$PWD"/env/* ]] || fail "feedscope was imported from $package"
    [[ -f $package/py.typed && -f $package/_native.pyi ]] || fail "the type stubs are missing"
    local headers
    headers=$(find "$package" -type f \( -name '*.so' -o -name feedscope \) -exec readelf --dynamic {} +)
    if grep -E 'libQt|libtorch|libc10|PATH.*[:[]/' <<<"$headers"; then
        fail "it links Qt or torch, or has a path of this machine"
    fi

    env/bin/python -m feedscope -o script.feedscope "$package/examples/train.py"
    env/bin/feedscope report script.feedscope --force -o script.html
    env/bin/feedscope summary script.feedscope --json | grep '"status": "finished"' >/dev/null ||
        fail "the example's session is not finished"
    local run=(env/bin/feedscope run "$package/examples/planted-nan.toml" --set run.epochs=1 --set run.steps=20
        --force -o pipeline.feedscope --report pipeline.html)
    if [[ $(torch_of env/bin/python) == "$1" ]]; then
        "${run[@]}"
    else
        refuses "the built-in models are unavailable" "${run[@]}"
        "${run[@]}" --set workload.kind=fixed
    fi
    grep -q '<svg' script.html && grep -q '<svg' pipeline.html || fail "a report has no chart"

    refuses "packaging/package.sh deb" env DISPLAY=:0 PATH=/nowhere env/bin/feedscope gui
    make_wrong_torch
    PYTHONPATH=wrong env/bin/feedscope --version
    refuses "torch 2.4.1" env PYTHONPATH=wrong env/bin/python -c 'import feedscope'
}

try_wheel() {
    env/bin/pip install --quiet ./*.whl
    say "The wheel, beside torch $(torch_of env/bin/python) and $(env/bin/python --version)"
    use_environment "$(torch_of "$FEEDSCOPE_PYTHON")"
    (cd suite && FEEDSCOPE_PROGRAM=$PWD/../env/bin/feedscope ../env/bin/python -m pytest -q -rs tests/python)
}

check_wheel() {
    clone
    source/packaging/package.sh wheel
    mkdir suite
    mv source/dist/*.whl .
    mv source/{tests,resources,pyproject.toml} suite
    rm -rf source
    du -h ./*.whl
    local python torch
    for python in ${FEEDSCOPE_WHEEL_PYTHONS:-}; do
        make_environment "$python" lend
        try_wheel
    done
    [[ -z ${FEEDSCOPE_WHEEL_PYTHONS:-} ]] || return 0
    for torch in 'torch==2.6.*' 'torch==2.11.*' torch; do
        make_environment "$FEEDSCOPE_PYTHON"
        env/bin/pip install --quiet "$torch" torchvision pytest pillow
        try_wheel
    done
}

# The build does not see a torch that comes after it.
check_git() {
    make_environment "$FEEDSCOPE_PYTHON"
    env/bin/pip wheel --quiet --no-deps --no-cache-dir "git+file://$root@$(git -C "$root" rev-parse HEAD)"
    make_environment "$FEEDSCOPE_PYTHON" "$reuse_torch"
    env/bin/pip install --quiet ./*.whl
    use_environment none

    say "Again, now that there is a torch to build the built-in models for"
    env/bin/pip install --quiet --force-reinstall --no-deps --no-cache-dir \
        "git+file://$root@$(git -C "$root" rev-parse HEAD)"
    use_environment "$(torch_of env/bin/python)"
}

# Runs under Xvfb.
use_window() {
    feedscope /usr/share/feedscope/examples/planted-nan.toml --set run.epochs=1 --set run.steps=20 --run &
    window=$!
    trap 'kill "$window"' EXIT
    timeout 120 xdotool search --sync --onlyvisible --name 'planted-nan.*Feedscope' >/dev/null
    for _ in {1..120}; do
        sleep 1
        if feedscope summary "$XDG_DATA_HOME"/feedscope/sessions/*.feedscope --json |
            grep '"status": "finished"'; then
            grep -q /usr/lib/feedscope/torch/lib/libtorch_cpu.so "/proc/$window/maps"
            return
        fi
    done
    return 1
}

check_deb() {
    if dpkg-query --status feedscope &>/dev/null; then fail "a feedscope package is installed; remove it first"; fi
    clone
    source/packaging/package.sh deb
    mv source/dist/*.deb .
    rm -rf source
    du -h ./*.deb
    has_installed_deb=1
    as_root apt-get install --yes --quiet --no-install-recommends ./*.deb

    PATH=/usr/bin:/bin xvfb-run --auto-servernum bash -ec "$(declare -f use_window); use_window" ||
        fail "the installed window did not open and finish its run"
    grep -q '^MimeType=application/x-feedscope-session' /usr/share/applications/feedscope.desktop ||
        fail "no menu entry opens sessions"
    grep -q 'x-feedscope-session:\*.feedscope' /usr/share/mime/globs2 || fail "the file type is not registered"
    [[ -f /usr/share/icons/hicolor/scalable/apps/feedscope.svg ]] || fail "the icon is missing"
    if readelf --dynamic /usr/bin/feedscope | grep -iE 'libQt|qcustomplot'; then fail "the command links Qt"; fi
    remove_deb
}

remove_deb() {
    [[ -z $has_installed_deb ]] || as_root dpkg --purge feedscope
    has_installed_deb=
}

# The first block of this language on the library's page.
from_manual() { awk -v start='```'"$1" '$0 == start { on = 1; next } on && /^```/ { exit } on' source/docs/library.md; }

check_library() {
    clone
    cmake -S source --preset default --log-level=NOTICE -DFEEDSCOPE_GUI=OFF -DFEEDSCOPE_TESTS=OFF \
        -DFEEDSCOPE_PYTHON_MODULE=OFF -DFEEDSCOPE_CUDA="${FEEDSCOPE_CUDA:-AUTO}" \
        -DFEEDSCOPE_WERROR="${FEEDSCOPE_WERROR:-OFF}"
    cmake --build source/build
    cmake --install source/build --prefix "$PWD/installed" >/dev/null
    mv installed moved
    mkdir trainer
    from_manual cmake >trainer/CMakeLists.txt
    from_manual cpp >trainer/main.cpp
    rm -rf source

    local configure=(cmake -S trainer -G Ninja --log-level=NOTICE -DCMAKE_PREFIX_PATH="$PWD/moved")
    "${configure[@]}" -B trainer/build
    cmake --build trainer/build
    trainer/build/trainer
    moved/bin/feedscope report points.feedscope -o points.html
    make_wrong_torch
    refuses "has torch 2.4.1" env PYTHONPATH="$PWD/wrong" "${configure[@]}" -B trainer/wrong
}

reuse_torch= has_installed_deb= checks=()
for word in "$@"; do
    case $word in
    --reuse-torch) reuse_torch=1 ;;
    wheel | git | deb | library) checks+=("$word") ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
    esac
done
((${#checks[@]})) || checks=(wheel git deb library)
command -v "$FEEDSCOPE_PYTHON" >/dev/null || fail "run packaging/bootstrap.sh build first, or set FEEDSCOPE_PYTHON"

work=$(mktemp -d)
trap 'remove_deb; rm -rf "$work"' EXIT
for check in "${checks[@]}"; do
    say "Checking $check"
    mkdir "$work/$check"
    cd "$work/$check"
    export XDG_DATA_HOME=$PWD/data XDG_CONFIG_HOME=$PWD/settings
    SECONDS=0
    "check_$check"
    say "$check works ($SECONDS s)"
    cd "$work"
    rm -rf "${work:?}/$check"
done
echo "${#checks[@]} passed, 0 failed"
