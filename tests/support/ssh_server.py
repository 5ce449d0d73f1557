"""A real sshd on loopback, reached through a slow wire that can be cut.

    ssh_server.py serve FOLDER    prints the ssh command once the host `gpubox` can be reached with it, and
                                  serves until its own input closes

The server's data and cache are in FOLDER. While FOLDER/cut exists, connections break and are refused; while
FOLDER/mute does, nothing crosses. FOLDER/crossed grows by every byte that is sent to the client.
"""

import contextlib
import os
import queue
import shlex
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

SSHD = Path("/usr/sbin/sshd")
DELAY_S = 0.1  # each way


@contextlib.contextmanager
def ssh_server(folder):
    """Gives the value for FEEDSCOPE_SSH."""
    folder.mkdir(exist_ok=True)
    for key in ("host_key", "user_key", "other_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    variables = {
        "XDG_DATA_HOME": folder / "data",
        "XDG_CACHE_HOME": folder / "cache",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "CUDA_VISIBLE_DEVICES": "",
        "HOME": folder,
    }
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host_key
        AuthorizedKeysFile {folder}/user_key.pub
        PidFile none
        StrictModes no
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        SetEnv {" ".join(f"{name}={value}" for name, value in variables.items())}
    """)
    (folder / ".bashrc").write_text("echo Welcome to the cluster\n")
    (folder / "known_hosts").write_text("gpubox " + (folder / "host_key.pub").read_text())
    (folder / "crossed").touch()
    (folder / "config").write_text(f"""
        Host stranger
        IdentityFile {folder}/other_key
        Host gpubox
        IdentityFile {folder}/user_key
        RequestTTY force
        Host *
        HostKeyAlias gpubox
        IdentitiesOnly yes
        UserKnownHostsFile {folder}/known_hosts
        ProxyCommand {sys.executable} -IS {__file__} wire {folder} {port}
    """)
    server = subprocess.Popen(
        [SSHD, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE, text=True
    )
    try:
        while "listening" not in (line := server.stderr.readline()):
            assert line, "sshd did not start"
        threading.Thread(target=server.stderr.read, daemon=True).start()
        yield shlex.join(["ssh", "-F", str(folder / "config")])
    finally:
        server.terminate()
        server.wait()


def wire(folder, port):
    if (folder / "cut").exists():
        sys.exit("the wire is cut")
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ended = threading.Event()

    def carry(source, targets):
        under_way = queue.SimpleQueue()

        def take():
            with contextlib.suppress(OSError):
                while piece := os.read(source, 1 << 16):
                    under_way.put((time.monotonic() + DELAY_S, piece))
            under_way.put((0, b""))

        threading.Thread(target=take, daemon=True).start()
        with contextlib.suppress(OSError):
            while (sent := under_way.get())[1]:
                time.sleep(max(sent[0] - time.monotonic(), 0))
                for target in targets if not (folder / "mute").exists() else ():
                    target.write(sent[1])
                    target.flush()
        ended.set()

    with (folder / "crossed").open("ab") as crossed:
        for ends in ((0, [connection.makefile("wb")]), (connection.fileno(), [crossed, sys.stdout.buffer])):
            threading.Thread(target=carry, args=ends, daemon=True).start()
        while not (ended.wait(0.02) or (folder / "cut").exists()):
            pass
        os._exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "wire":
        wire(Path(sys.argv[2]), int(sys.argv[3]))
    with ssh_server(Path(sys.argv[2])) as command:
        print(command, flush=True)
        sys.stdin.read()
