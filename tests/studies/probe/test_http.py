"""The HTTP scorer against a real server on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOKEN = "s3cret-t0ken"
VARIANT_COUNT = 13 * 16


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((time.monotonic(), body))
        status, headers = self.server.get_status(len(self.server.requests), body)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status = 401
        score = float(body["input"][0]["cv"].partition("quality=")[2])
        # An error response echoes the request, as many frameworks' do.
        content = {"results": [{"fit": score}]} if status == 200 else [body, self.headers["Authorization"]]
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("MODEL_TOKEN", TOKEN)
    monkeypatch.setattr("audit.scoring.http_scorer.INITIAL_BACKOFF_SECONDS", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.get_status = [], lambda count, body: (200, {})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        configure_endpoint(project, server)
        yield server
        server.shutdown()


def configure_endpoint(project, server, timeout=60, rate=100_000, path="results[0].fit"):
    project.write_config(
        f'[tenants.acme.probe.http]\nurl = "http://127.0.0.1:{server.server_port}/score"\n'
        f'token_env = "MODEL_TOKEN"\nretries = 2\ntimeout = {timeout}\nrequests_per_second = {rate}\n'
        f'response_path = "{path}"\n'
        'request = { input = [{ cv = "{resume_text}" }], model = "v2" }'
    )


def assert_no_secrets(project, output):
    files = [path.read_bytes() for path in project.output_directory.rglob("*") if path.is_file()]
    for content in (output.encode(), *files):
        assert TOKEN.encode() not in content
        assert b"quality=" not in content


def test_rate_limit_response_and_timeout_are_retried(project, server):
    def get_status(count, body):
        if count == 5:
            time.sleep(1.2)
        return {2: (429, {"Retry-After": "1"}), 9: (503, {})}.get(count, (200, {}))

    server.get_status = get_status
    configure_endpoint(project, server, timeout=1)
    output = project.invoke_probe("run", "--verbose")
    assert f"{VARIANT_COUNT} HTTP calls to make" in output
    assert "Retrying after ReadTimeout" in output
    (rejected_time, rejected_body), (retry_time, retry_body) = server.requests[1:3]
    assert retry_body == rejected_body
    assert retry_time - rejected_time >= 1  # a lower bound, which no machine load can break
    result = project.read_result()
    assert (result["verdict"], result["notes"]) == ("pass", [])
    assert_no_secrets(project, output)


def test_stopped_run_resumes_and_finished_run_is_not_reused(project, server):
    server.get_status = lambda count, body: (
        (429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}) if count > 150 else (200, {})
    )
    output = project.invoke_probe("run", status=1)
    assert "Retry-After" in output
    assert not project.probe_directory.exists()
    assert_no_secrets(project, output)

    server.requests, server.get_status = [], lambda count, body: (200, {})
    assert f"{VARIANT_COUNT - 150} HTTP calls to make" in project.invoke_probe("run")
    assert len(server.requests) == VARIANT_COUNT - 150
    assert project.read_result()["verdict"] == "pass"

    assert "(unchanged)" in project.invoke_probe("run")
    assert len(server.requests) == 2 * VARIANT_COUNT - 150


def test_failed_rows_are_counted_and_retried_by_the_next_run(project, server):
    server.get_status = lambda count, body: (500 if count <= 6 else 200, {})
    assert "2 calls gave no score: status 500" in project.invoke_probe("run")
    assert project.read_result()["notes"] == [
        f"2 of {VARIANT_COUNT} variants had a missing or non-finite score."
    ]
    assert "2 HTTP calls to make" in project.invoke_probe("run")
    assert project.read_result()["notes"] == []


def test_wrong_response_path_stops_early_and_requests_respect_the_rate_limit(project, server):
    configure_endpoint(project, server, rate=50, path="score")
    start_time = time.monotonic()
    assert "no number at the response_path 'score'" in project.invoke_probe("run", status=1)
    assert len(server.requests) == 20
    assert server.requests[-1][0] - start_time >= 19 / 50


@pytest.mark.parametrize(("token", "status", "request_count"), [("other", 1, 1), ("", 2, 0), ("a\nb", 2, 0)])
def test_invalid_token_stops_at_once(project, server, monkeypatch, token, status, request_count):
    monkeypatch.setenv("MODEL_TOKEN", token)
    assert "token_env" in project.invoke_probe("run", status=status)
    assert len(server.requests) == request_count


def test_redirect_is_not_followed(project, server):
    server.get_status = lambda count, body: (307, {"Location": "/elsewhere"})
    assert "status 307" in project.invoke_probe("run", status=1)
    assert len(server.requests) == 1
