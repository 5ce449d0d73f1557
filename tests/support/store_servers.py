"""Real servers for remote data, all on 127.0.0.1.

    with nginx(scratch / "web", root=data, delay=0.05) as web:
        read(web.url + "/list.csv", environment=client_environment(web, scratch))
        assert web.bytes_sent() == ...

    with seaweed(scratch / "s3") as s3, nginx(scratch / "far", proxy=s3.url, delay=0.05) as far:
        s3.upload(data, "photos")
        read("s3://data/photos", environment=client_environment(far, scratch) | KEYS)

    with faulty_front(web.url, lambda request: 503 if request.attempt == 1 else None) as front:
        read(front.url + "/list.csv")

A server ends with its `with` block, or with the thread that started it.
"""

import asyncio
import collections
import concurrent.futures
import contextlib
import dataclasses
import http.client
import http.server
import json
import os
import random
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
import urllib.parse
from pathlib import Path

HOST = "127.0.0.1"
NGINX = shutil.which("nginx", path=os.environ.get("PATH", "") + ":/usr/sbin")
ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")
WEED = os.environ.get("FEEDSCOPE_WEED") or shutil.which("weed")

# Why a server cannot be started, or "".
NO_NGINX = "" if NGINX and ECHO_MODULE.exists() else "nginx or libnginx-mod-http-echo is not installed"
NO_WEED = "" if WEED else "SeaweedFS's weed is neither on PATH nor in FEEDSCOPE_WEED"

BUCKET = "data"
ACCESS_KEY = "TESTKEYOFFEEDSCOPE"
SECRET_KEY = "secret/of+the-loopback-server"
KEYS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}


def is_client_setting(name):
    """Whether a variable could give a client the user's own keys, certificates or proxy."""
    others = ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR", "NETRC", "FEEDSCOPE_PATIENCE")
    return name.startswith("AWS_") or name.lower().endswith("_proxy") or name in others


def client_environment(server, home, base=None):
    """`base`, or this process's variables, for a client that has no keys and whose S3 is `server`."""
    kept = {name: value for name, value in (base or os.environ).items() if not is_client_setting(name)}
    return kept | {
        "HOME": str(home),
        "no_proxy": "*",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": server.url,
    }


def free_ports(count):
    """These are below the range that outgoing connections take theirs from, so they stay free."""
    ports = set()
    while len(ports) < count:
        port = random.SystemRandom().randrange(12000, 32000)
        with contextlib.suppress(OSError), socket.create_server((HOST, port)):
            ports.add(port)
    return list(ports)


@contextlib.contextmanager
def running(command, folder, port):
    """Gives the process once it listens on `port`."""
    log = folder / f"{Path(command[0]).name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
            cwd=folder,
            env={"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 90
        while True:
            with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
                break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
            time.sleep(0.01)
        yield process
    finally:
        process.kill()
        process.wait()


@dataclasses.dataclass
class Server:
    url: str
    processes: list

    def cpu_seconds(self):
        stats = (
            Path(f"/proc/{each.pid}/stat").read_text().rpartition(")")[2].split() for each in self.processes
        )
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def send_signal(self, number):
        """SIGSTOP makes the server hang, and SIGKILL makes it refuse connections."""
        for process in self.processes:
            process.send_signal(number)


# `path` is unquoted, `sent` counts the body's bytes, and `ended` is a time.time().
Served = collections.namedtuple("Served", "method path query range status sent ended")


@dataclasses.dataclass
class Nginx(Server):
    log: Path
    certificate: Path

    def requests(self):
        """Those answered since the start, or since forget()."""
        served = []
        for line in self.log.read_text().splitlines():
            method, target, asked, status, sent, ended = line.split("\t")
            path, _, query = target.partition("?")
            path = urllib.parse.unquote(path)
            served.append(Served(method, path, query, asked, int(status), int(sent), float(ended)))
        return served

    def bytes_sent(self):
        return sum(request.sent for request in self.requests())

    def forget(self):
        self.log.write_bytes(b"")


def make_certificate(folder, name=f"IP:{HOST}"):
    """Gives a self-signed certificate, whose key is beside it."""
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "2", "-subj", "/CN=Feedscope's tests", "-addext", f"subjectAltName={name}"]
    command += ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "certificate.pem"


@contextlib.contextmanager
def nginx(
    folder, root=None, *, proxy=None, delay=0, bandwidth=None, tls=None, http2=False, login=None, rules=""
):
    """Serves the folder `root`, or passes requests on to the URL `proxy`. Its own files go in `folder`.

    delay      seconds before each answer
    bandwidth  bytes a second, for all connections together
    tls        True, or the name to certify instead of the server's own, such as "DNS:other.invalid"
    http2      with tls, offers HTTP/2
    login      "user:password"
    rules      more of nginx's directives, such as "max_ranges 0;"
    """
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    port, narrow_port = free_ports(2)
    if tls:
        certificate = make_certificate(folder) if tls is True else make_certificate(folder, tls)
        rules += f"ssl_certificate {certificate}; ssl_certificate_key {folder}/key.pem;"
    if login:
        (folder / "users").write_text(login.replace(":", ":{PLAIN}", 1) + "\n")
        rules += f"auth_basic data; auth_basic_user_file {folder}/users;"
    upstream = (
        f"upstream store {{ server {proxy.removeprefix('http://')} max_fails=0; keepalive 512; }}"
        if proxy
        else ""
    )
    answer = "proxy_pass http://store;" if proxy else f'root "{Path(root).resolve()}";'
    locations = f"location / {{ {answer} }}"
    if delay:
        locations = f"location / {{ echo_sleep {delay:.3f}; echo_exec @late; }} location @late {{ {answer} }}"
    temporary = (
        f"{kind}_temp_path {folder}/temporary;"
        for kind in ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
    )
    (folder / "nginx.conf").write_text(rf"""
        load_module {ECHO_MODULE};
        daemon off;
        master_process off;
        pid {folder}/nginx.pid;
        error_log stderr;
        events {{ worker_connections 4096; }}
        http {{
            {" ".join(temporary)}
            log_format served escape=none
                '$request_method\t$request_uri\t$http_range\t$status\t$body_bytes_sent\t$msec';
            access_log {folder}/access.log served;
            sendfile on;
            keepalive_requests 1000000;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_set_header Host $http_host;
            proxy_buffering off;
            proxy_buffer_size 256k;
            proxy_buffers 4 256k;
            {upstream}
            server {{
                listen {HOST}:{port} backlog=4096 {"ssl" if tls else ""} {"http2" if http2 else ""};
                {rules}
                {locations}
            }}
        }}
    """)
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(running([NGINX, "-p", folder, "-c", "nginx.conf"], folder, port))]
        # nginx's own limit_rate is for one request.
        if bandwidth:
            command = [sys.executable, "-IS", __file__, narrow_port, port, bandwidth]
            processes.append(stack.enter_context(running(command, folder, port := narrow_port)))
        url = f"{'https' if tls else 'http'}://{HOST}:{port}"
        yield Nginx(url, processes, folder / "access.log", folder / "certificate.pem")


async def narrow_wire(port, server_port, bandwidth):
    """Relays connections, whose answers share `bandwidth`."""
    free_at = 0.0

    async def carry(reader, writer, limited):
        nonlocal free_at
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while piece := await reader.read(1 << 16):
                if limited:
                    # A late wake-up is made good, up to 10 ms.
                    free_at = max(free_at, time.monotonic() - 0.01) + len(piece) / bandwidth
                    await asyncio.sleep(free_at - time.monotonic())
                writer.write(piece)
                await writer.drain()

    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection(HOST, server_port)
        await asyncio.gather(carry(from_client, to_server, False), carry(from_server, to_client, True))

    await (await asyncio.start_server(connect, HOST, port, backlog=4096)).serve_forever()


@dataclasses.dataclass
class Seaweed(Server):
    client: object  # boto3's

    def put(self, key, content):
        self.client.put_object(Bucket=BUCKET, Key=key, Body=content)

    def upload(self, folder, prefix):
        """Copies a folder's files, and gives the copy's URL."""

        def put(file):
            self.put(f"{prefix}/{file.relative_to(folder)}", file.read_bytes())

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(put, (file for file in Path(folder).rglob("*") if file.is_file())))
        return f"s3://{BUCKET}/{prefix}"


def s3_client(url):
    import boto3
    import botocore.config
    import botocore.session

    # Neither the user's profile nor their files.
    nowhere = (None, None, os.devnull, None)
    unset = {"profile": (None, None, None, None), "config_file": nowhere, "credentials_file": nowhere}
    session = boto3.Session(
        ACCESS_KEY, SECRET_KEY, region_name="us-east-1", botocore_session=botocore.session.Session(unset)
    )
    config = botocore.config.Config(
        proxies={}, signature_version="s3v4", defaults_mode="legacy", s3={"addressing_style": "path"}
    )
    return session.client("s3", endpoint_url=url, config=config)


@contextlib.contextmanager
def seaweed(folder):
    """SeaweedFS's S3 with an empty BUCKET. It needs KEYS, except to read what is under public/.

    Version 4.18 holds back all uploads but the first until it is 15 s old, so tests should share one.
    """
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identities = [
        {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": [f"{action}:{BUCKET}/public/*" for action in ("Read", "List")]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [WEED, "-logtostderr", "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += ["-master.telemetry=false", "-master.telemetry.url=", "-master.volumeSizeLimitMB=1024"]
    command += ["-volume.max=64", "-volume.minFreeSpace=0"]
    command += ["-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0"]
    try:
        with running(command, folder, ports["s3.port"]) as process:
            url = f"http://{HOST}:{ports['s3.port']}"
            server = Seaweed(url, [process], s3_client(url))
            server.client.create_bucket(Bucket=BUCKET)
            yield server
    finally:
        for port in ports.values():
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink()


# `attempt` counts the requests for this path, query and range, from 1.
Request = collections.namedtuple("Request", "method path query headers attempt")


class FaultyHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        front = self.server
        path, _, query = self.path.partition("?")
        with front.lock:
            front.attempts[key := (self.command, self.path, self.headers["Range"])] += 1
            request = Request(
                self.command, urllib.parse.unquote(path), query, self.headers, front.attempts[key]
            )
            fault = front.fault(request)
            front.requests.append(request)
            front.faults += fault is not None
        if isinstance(fault, int):
            self.answer(fault, [("Content-Length", "0")], b"")
            return
        if fault not in ("drop", "reset", "hang"):
            with contextlib.closing(http.client.HTTPConnection(front.behind, timeout=30)) as behind:
                behind.request(self.command, self.path, headers=dict(self.headers))
                answer = behind.getresponse()
                body = answer.read()
            framing = ("connection", "transfer-encoding", "content-length")
            headers = [header for header in answer.getheaders() if header[0].lower() not in framing]
            if fault != "truncate unannounced":
                headers.append(("Content-Length", answer.getheader("Content-Length", len(body))))
            self.answer(answer.status, headers, body[: len(body) // 2] if fault else body)
        if fault in ("hang", "stall"):
            front.ended.wait()
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        self.close_connection = fault is not None

    do_HEAD = do_GET

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)


class FaultyFront(http.server.ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, behind, fault):
        super().__init__((HOST, 0), FaultyHandler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.behind = behind.removeprefix("http://")
        self.fault = fault
        self.requests = []
        self.faults = 0
        self.attempts = collections.Counter()
        self.lock = threading.Lock()
        self.ended = threading.Event()


@contextlib.contextmanager
def faulty_front(behind, fault=lambda request: None):
    """Passes requests on to the URL `behind`. `fault` sees one Request at a time, and says what it gets:

    None                      the true answer
    a status, such as 503     that status
    "drop", "reset"           a connection that is closed, or reset, without an answer
    "truncate"                half of the body
    "truncate unannounced"    the same, without a Content-Length that would give it away
    "hang", "stall"           silence, from the start or after half of the body
    """
    with FaultyFront(behind, fault) as front:
        threading.Thread(target=front.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield front
        finally:
            front.ended.set()
            front.shutdown()


if __name__ == "__main__":
    asyncio.run(narrow_wire(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
