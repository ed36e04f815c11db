import pytest

from tests.servers import Server

TOKENS = {
    "HEADRACE_TOKEN": "all",
    "HEADRACE_WRITE_TOKEN": "write",
    "HEADRACE_PREDICT_TOKEN": "predict",
    "HEADRACE_READ_TOKEN": "read",
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Server("--data", tmp_path_factory.mktemp("guarded"), env=TOKENS) as running:
        yield running


def test_every_route_admits_only_the_tokens_meant_for_it(guarded):
    besides_all = {
        "predict": {"predict", "write"},
        "explain": {"predict", "write", "read"},
        "learn": {"write"},
        "label": {"write"},
        "export": set(),
    }
    paths = guarded.call("GET", "/openapi.json")["paths"]
    routes = [(m, path) for path in paths for m in paths[path] if path.startswith("/models")]
    assert len(routes) > 20
    for method, path in routes:
        codes = {
            token: guarded.request(
                method, path, headers={"authorization": f"Bearer {token}"}
            ).status_code
            for token in ["wrong", *TOKENS.values()]
        }
        usual = {"read"} if method == "get" else set()
        admitted = {"all", *besides_all.get(path.split("/")[-1], usual)}
        assert codes.pop("wrong") == 401
        assert {token for token, code in codes.items() if code != 403} == admitted, path


@pytest.mark.parametrize("header", ["", "all", "Bearer", "Basic all", "Bearer al", "Bearer ALL"])
def test_without_a_token_only_health_and_docs_answer(guarded, header):
    paths = ["/models", "/metrics", "/%6dodels", "/healthz", "/readyz", "/docs"]
    codes = [guarded.get(path, headers={"authorization": header}).status_code for path in paths]
    assert codes == [401, 401, 401, 200, 200, 200]


def test_with_a_token_any_host_name_will_do(guarded):
    assert guarded.get("/models", headers={"host": "models.example"}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://elsewhere.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:3000"}, 403),
        ({"host": "rebound.example:8000", "origin": "http://rebound.example:8000"}, 403),
        ({"host": "localhost.rebound.example"}, 403),
        ({"host": "["}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
    ],
)
def test_a_page_from_elsewhere_cannot_drive_a_tokenless_server(server, name, headers, status):
    server.create(name)
    learning = server.post(f"/models/{name}/learn", json={"x": {}, "y": 1}, headers=headers)
    assert learning.status_code == server.get("/models", headers=headers).status_code == status
    assert server.show(name)["events"] == (status == 200)
