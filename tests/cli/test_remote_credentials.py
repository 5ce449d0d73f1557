"""Credentials come from the usual places and go only to their server. Certificates are verified."""

import base64
import resource

import pytest
from remote_data import (
    CROP,
    NO_TIERS,
    assert_same,
    by_key,
    dump,
    url_of,
    write,
    write_manifest,
    write_pictures,
    write_shards,
)
from store_servers import ACCESS_KEY, SECRET_KEY, make_certificate

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
RIGHT = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
WRONG = "aws_access_key_id = NOBODY\naws_secret_access_key = wrong\n"
PASSWORD = "open-sesame-4711"


def assert_unspoken(feedscope, path, *secrets, status=0):
    """Runs the commands, and looks through all that they print and write. Gives what they printed."""
    folder = feedscope.folder
    before = set(folder.rglob("*"))
    settings = {"tiers__disk_dir": "kept", "transform": CROP, "run__epochs": 1}
    results = [
        feedscope(
            "run", path, "--force", "-o", "s.feedscope", "--report", "s.html", status=status, **settings
        ),
        feedscope("dump", path, "--force", "-o", "dumped", "--json", status=status, transform=CROP),
    ]
    if status == 0:
        results += [feedscope("check", path, "--json"), feedscope("init", path)]
    said = "".join(result.stdout + result.stderr for result in results)
    for secret in secrets:
        assert secret not in said
        for file in set(folder.rglob("*")) - before:
            assert secret not in str(file)
            assert not file.is_file() or secret.encode() not in file.read_bytes(), file
    return said


def test_keys_from_variables_are_never_shown(feedscope, stores):
    write_shards(stores.site / "shards", [4, 4])
    write_pictures(stores.site / "photos", 8)
    _, url = stores.bucket()
    for part in ("photos", "shards"):
        assert_unspoken(feedscope, f"{url}/{part}", ACCESS_KEY, SECRET_KEY)
    stores.set(AWS_SECRET_ACCESS_KEY=PASSWORD)
    said = assert_unspoken(feedscope, f"{url}/photos", ACCESS_KEY, PASSWORD, status=2)
    assert url in said and "403" in said


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({".aws/credentials": f"[other]\n{WRONG}\n# mine\n[default]\n{RIGHT}"}, {}),
        ({".aws/credentials": f"[default]\n{WRONG}[lab]\r\n{RIGHT}"}, {"AWS_PROFILE": "lab"}),
        ({".aws/config": f"[default]\n{WRONG}[profile lab]\n{RIGHT}"}, {"AWS_PROFILE": "lab"}),
        ({".aws/config": f"[default]\n{WRONG}", ".aws/credentials": f"[default]\n{RIGHT}"}, {}),
        ({"keys": f"[default]\n{RIGHT}"}, {"AWS_SHARED_CREDENTIALS_FILE": "home/keys"}),
        ({"config": f"[default]\n{RIGHT}"}, {"AWS_CONFIG_FILE": "home/config"}),
        (
            {".aws/credentials": f"[default]\n{WRONG}"},
            {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY},
        ),
    ],
)
def test_keys_from_files(feedscope, stores, files, variables):
    write_pictures(stores.site, 3)
    _, url = stores.bucket()
    for name, text in files.items():
        write(stores.home / name, text)
    stores.set(**NO_KEYS | variables)
    assert feedscope.json("check", url)["checked"] == 3


def test_without_keys_only_public_data_is_read(feedscope, stores, s3):
    write_pictures(stores.site, 3)
    _, private = stores.bucket()
    stores.set(**NO_KEYS)
    assert feedscope.json("check", s3.upload(stores.site, f"public/{stores.prefix}"))["checked"] == 3
    said = feedscope("check", private, status=2).stderr
    assert private in said and "AWS_ACCESS_KEY_ID" in said
    stores.set(AWS_PROFILE="missing")
    assert "missing" in feedscope("check", private, status=2).stderr


def test_the_token_the_region_and_the_endpoint_of_s3_are_used(feedscope, stores):
    general = stores.web()
    front = stores.faulty(general, lambda request: 403)
    stores.set(AWS_ENDPOINT_URL=general.url, AWS_ENDPOINT_URL_S3=front.url, AWS_REGION="eu-north-1")
    stores.set(AWS_ACCESS_KEY_ID=ACCESS_KEY, AWS_SECRET_ACCESS_KEY=SECRET_KEY, AWS_SESSION_TOKEN=PASSWORD)
    assert_unspoken(feedscope, "s3://data/photos", ACCESS_KEY, SECRET_KEY, PASSWORD, status=2)
    assert front.requests and not general.requests()
    for request in front.requests:
        assert request.headers["x-amz-security-token"] == PASSWORD
        assert "/eu-north-1/s3/" in request.headers["Authorization"]
        assert "x-amz-security-token" in request.headers["Authorization"]


def test_a_web_server_gets_no_keys_of_s3(feedscope, stores):
    data = stores.publish("manifest", lambda request: None)
    stores.set(AWS_ACCESS_KEY_ID=ACCESS_KEY, AWS_SECRET_ACCESS_KEY=SECRET_KEY, AWS_SESSION_TOKEN=PASSWORD)
    feedscope("check", data.url)
    headers = "".join(str(request.headers) for request in data.front.requests)
    assert ACCESS_KEY not in headers and PASSWORD not in headers


def test_a_password_from_netrc(feedscope, stores):
    data = stores.publish("shards", login=f"me:{PASSWORD}")
    assert "401" in feedscope("run", data.url, status=2, source__on_error="skip").stderr
    write(stores.home / ".netrc", f"machine 127.0.0.1 login me password {PASSWORD}\n")
    assert_unspoken(feedscope, data.url, PASSWORD, base64.b64encode(f"me:{PASSWORD}".encode()).decode())


def test_a_manifest_may_hold_passwords_and_signatures(feedscope, stores, tmp_path):
    files = write_pictures(stores.site, 8)
    server = stores.web(login=f"me:{PASSWORD}")
    urls = [url_of(server, file, stores.site) for file in files]
    signed = [url.replace("//", f"//me:{PASSWORD}@") + "?signature=a1b2c3d4" for url in urls]
    manifest = write_manifest(tmp_path / "list.csv", signed)
    assert_unspoken(feedscope, manifest, PASSWORD, "a1b2c3d4")
    for spoil in (lambda: files[5].write_text("no picture"), files[5].unlink):
        spoil()
        assert urls[5] in assert_unspoken(feedscope, manifest, PASSWORD, "a1b2c3d4", status=2)
    stores.set(FEEDSCOPE_PATIENCE=0)
    server.processes[0].kill()
    assert server.url in assert_unspoken(feedscope, manifest, PASSWORD, "a1b2c3d4", status=2)


def test_urls_that_differ_only_in_their_query_stay_apart(feedscope, stores, tmp_path):
    files = write_pictures(stores.site, 12)
    server = stores.web(rules="rewrite ^/get.jpg$ /$arg_name break;")
    urls = [f"{server.url}/get.jpg?name={file.relative_to(stores.site)}" for file in files]
    for step in (1, 1, -1):
        expected = dump(feedscope, write_manifest(tmp_path / "local.csv", files[::step]))
        manifest = write_manifest(tmp_path / "list.csv", urls[::step])
        assert_same(dump(feedscope, manifest, tiers__disk_dir="kept"), expected)


def test_a_path_with_a_password_or_a_query_is_refused(feedscope, stores):
    data = stores.publish("manifest")
    for path in (data.url.replace("//", f"//me:{PASSWORD}@"), f"{data.url}?token={PASSWORD}"):
        assert_unspoken(feedscope, path, PASSWORD, status=2)
    assert not data.server.requests()


def test_a_password_is_not_passed_on_by_a_redirection(feedscope, stores, tmp_path):
    data = stores.publish("manifest", lambda request: None)
    moved = stores.web(rules=f"return 302 {data.front.url}$request_uri;")
    urls = [url_of(moved, file, stores.site).replace("//", f"//me:{PASSWORD}@") for file in data.objects]
    feedscope("check", write_manifest(tmp_path / "list.csv", urls))
    assert not any(request.headers["Authorization"] for request in data.front.requests)


@pytest.mark.parametrize(
    ("layout", "variable", "http2"),
    [
        ("manifest", "SSL_CERT_FILE", True),
        ("shards", "CURL_CA_BUNDLE", False),
        ("s3", "AWS_CA_BUNDLE", False),
    ],
)
def test_a_certificate_must_be_trusted(feedscope, stores, tmp_path, layout, variable, http2):
    data = stores.publish(layout, tls=True, http2=http2)
    for trusted in (None, make_certificate(tmp_path)):
        stores.set(**{variable: trusted})
        said = feedscope("run", data.url, status=2, source__on_error="skip").stderr
        assert "certificate" in said and data.url.rpartition("/")[0] in said
    assert not data.server.requests()
    stores.set(**{variable: data.server.certificate})
    assert_same(by_key(dump(feedscope, data.url)), by_key(dump(feedscope, data.local)))


def test_the_certificates_are_not_parsed_for_each_connection(feedscope, stores, tmp_path):
    data = stores.publish("manifest", tls=True, rules="keepalive_timeout 0;")
    stores.set(SSL_CERT_FILE=write(tmp_path / "many.pem", data.server.certificate.read_text() * 400))
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    feedscope("run", data.url, run__epochs=4, **NO_TIERS, **data.settings)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 4


def test_a_certificate_for_another_name_is_refused(feedscope, stores):
    data = stores.publish("manifest", tls="DNS:other.invalid")
    stores.set(SSL_CERT_FILE=data.server.certificate)
    assert "certificate" in feedscope("run", data.url, status=2).stderr
    assert not data.server.requests()
