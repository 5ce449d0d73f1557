#!/usr/bin/env bash
# Photographs the window during a real run of the Fashion-MNIST example.
#
# usage: packaging/screenshot.sh [BUILD_FOLDER [PICTURE]]
# Needs Debian's xvfb, xauth, imagemagick, fonts-inter and python3.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${1:-$root/build}
picture=${2:-$root/docs/images/overview.png}
moment=1400  # the step to wait for: halfway through the second epoch

if [[ -z ${FEEDSCOPE_SCREENSHOT_DISPLAY:-} ]]; then
    FEEDSCOPE_SCREENSHOT_DISPLAY=1 exec xvfb-run --auto-servernum --server-args="-screen 0 1440x900x24 -nocursor" "$0" "$@"
fi

# A home of its own keeps the user's sessions, settings and fonts out of the picture.
HOME=$(mktemp -d)
export HOME
unset XDG_DATA_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_CURRENT_DESKTOP WAYLAND_DISPLAY QT_QPA_PLATFORM
mkdir -p "$HOME/.config/fontconfig" "$(dirname "$picture")"
cat >"$HOME/.config/fontconfig/fonts.conf" <<'END'
<fontconfig>
  <alias binding="strong"><family>sans-serif</family><prefer><family>Inter</family></prefer></alias>
  <match target="font"><edit name="rgba"><const>none</const></edit></match>
</fontconfig>
END

"$build/bin/feedscope-gui" "$root/resources/examples/fashion-mnist.toml" --run &
window=$!
trap 'kill "$window" 2>/dev/null; wait "$window" || true; rm -rf "$HOME"' EXIT

# Asks SQLite directly: starting `feedscope summary` again and again would show in the steps' times.
python3 - "$moment" <<'END'
import contextlib, pathlib, sqlite3, sys, time

for _ in range(600):
    time.sleep(1)
    for session in pathlib.Path.home().glob(".local/share/feedscope/sessions/*.feedscope"):
        with contextlib.suppress(sqlite3.OperationalError):
            with contextlib.closing(sqlite3.connect(f"{session.as_uri()}?mode=ro", uri=True)) as database:
                if database.execute("SELECT count(*) FROM steps").fetchone()[0] >= int(sys.argv[1]):
                    sys.exit()
sys.exit(f"The run did not reach step {sys.argv[1]}.")
END
import -window root -strip -define png:compression-level=9 "$picture"
echo "Wrote $picture"
