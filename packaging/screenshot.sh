#!/usr/bin/env bash
# Photographs the window during real runs of the examples, for the README and the tour.
#
# usage: packaging/screenshot.sh [BUILD_FOLDER [PICTURES_FOLDER]]
# Needs Debian's xvfb, xauth, xdotool, openbox, imagemagick, fonts-inter and python3, and the .venv of bootstrap.sh.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${1:-$root/build}
pictures=${2:-$root/docs/images}
examples=$root/resources/examples

if [[ -z ${FEEDSCOPE_SCREENSHOT_DISPLAY:-} ]]; then
    FEEDSCOPE_SCREENSHOT_DISPLAY=1 exec xvfb-run --auto-servernum --server-args="-screen 0 1440x900x24 -nocursor" "$0" "$@"
fi

# A home of its own keeps the user's sessions, settings and fonts out of the picture.
HOME=$(mktemp -d)
export HOME
unset XDG_DATA_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_CURRENT_DESKTOP WAYLAND_DISPLAY QT_QPA_PLATFORM
mkdir -p "$HOME/.config/fontconfig" "$pictures"
cat >"$HOME/.config/fontconfig/fonts.conf" <<'END'
<fontconfig>
  <alias binding="strong"><family>sans-serif</family><prefer><family>Inter</family></prefer></alias>
  <match target="font"><edit name="rgba"><const>none</const></edit></match>
</fontconfig>
END

openbox &>/dev/null &
manager=$!
window=
trap 'kill $window "$manager" 2>/dev/null; wait; rm -rf "$HOME"' EXIT

press() {
    xdotool key --delay 300 "$@"
    sleep 1
}
click() {
    xdotool mousemove "$1" "$2" click 1 sleep 0.5 mousemove 700 10
    sleep 1
}
photograph() {
    sleep 1
    import -window root -strip -define png:compression-level=9 "$pictures/$1.png"
    echo "Wrote $pictures/$1.png"
}

start() {
    "$build/bin/feedscope-gui" "$@" &
    window=$!
    xdotool search --sync --onlyvisible --pid "$window" --name Feedscope >/dev/null
    sleep 1
    press F11
}
finish() {
    press F11
    kill "$window"
    wait "$window" || true
}

# usage: await NAME CONDITION
# Asks SQLite directly: starting `feedscope summary` again and again would show in the steps' times.
await() {
    python3 - "$@" <<'END'
import contextlib, pathlib, sqlite3, sys, time

name, condition = sys.argv[1:]
for _ in range(300):
    time.sleep(1)
    for session in pathlib.Path.home().glob(f".local/share/feedscope/sessions/{name}*.feedscope"):
        with contextlib.suppress(sqlite3.OperationalError):
            with contextlib.closing(sqlite3.connect(f"{session.as_uri()}?mode=ro", uri=True)) as database:
                if database.execute(f"SELECT {condition} FROM state").fetchone()[0]:
                    sys.exit()
sys.exit(f"The run did not come to {condition}.")
END
}

steps="(SELECT count(*) FROM steps)"

# A script as a user has it: in a folder beside its environment, without workers, and reading from a slow disk.
mkdir "$HOME/project"
ln -s "$root/.venv" "$HOME/project/.venv"
sed -e 's/num_workers=1/num_workers=0/' -e 's/^import sys$/&\nimport time/' \
    -e 's/^        label = index/        time.sleep(0.002)\n&/' "$examples/train.py" >"$HOME/project/train.py"
PYTHONPATH=$build/python start "$HOME/project/train.py" --run
await train "status = 'finished'"
sleep 3
photograph script
finish

start "$examples/planted-nan.toml" --run
await planted-nan "$steps >= 300"
press ctrl+6
photograph guards
finish

start "$examples/fashion-mnist.toml" --run
await fashion-mnist "$steps >= 1300"
click 640 300 # a bar of the strip
photograph overview
press ctrl+2 ctrl+shift+d
photograph timeline
press ctrl+3 ctrl+shift+l
photograph tiers
click 1260 345 # the step's slowest sample, in the inspector
press ctrl+5 ctrl+shift+d
photograph views
press ctrl+shift+l
finish

cat >"$HOME/crops.toml" <<END
transform = [
    { op = "random_resized_crop", size = 28, scale = [0.08, 1.0] },
    { op = "horizontal_flip" },
    { op = "random_erasing", p = 0.25 },
]

[source]
$(grep '^path' "$examples/fashion-mnist.toml")
END
start "$HOME/crops.toml"
press ctrl+5 alt+s
sleep 3
photograph survey
finish

for ram in 48MiB 24MiB; do
    "$build/bin/feedscope" run "$examples/fashion-mnist.toml" --set workload.kind=none --set run.epochs=8 \
        --set tiers.disk=0 --set tiers.ram=$ram &>/dev/null
done
start "$examples/fashion-mnist.toml"
press ctrl+9
photograph compare
finish

sessions=("$HOME"/.local/share/feedscope/sessions/fashion-mnist-*.feedscope)
start "${sessions[-1]}"
press alt+t
await fashion-mnist "status = 'finished' AND EXISTS (SELECT * FROM prediction)"
sleep 2
press alt+2 Return Down Return # in the Sessions dock, the session that it was predicted from
click 420 418                  # the best change
photograph what-if
finish
