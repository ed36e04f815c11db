"""Creating, describing, moving and deleting models."""

import io
import pickle
import zipfile

import pytest

from service.snapshots import archive, codec
from tests.service.model.support import answered, asked, stream


def test_a_repeat_is_fine_if_what_it_gives_agrees(server, name):
    full = {"task": "binary", "learner": {"kind": "logistic", "l2": 0.1}, "window": 50}
    specs = [full, full, {"task": "binary"}, {"task": "binary", "learner": "logistic"}]
    specs += [{"task": "regression"}, full | {"window": 51}, full | {"learner": "svm"}]
    codes = [server.put(f"/models/{name}", json=spec).status_code for spec in specs]
    assert codes == [201, 200, 200, 200, 409, 409, 409]
    assert server.put(f"/models/{name}", json=specs[5]).json()["detail"].startswith("window: ")
    resolved = server.call("GET", f"/models/{name}")["spec"]
    assert server.call("PUT", f"/models/{name}-copy", resolved)["spec"] == resolved


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("", "the body"),
        ("[]", "the body"),
        ("{task: binary}", "not JSON"),
        (b'{"task": "\xe9"}', "UTF-8"),
        ("{}", "task"),
        ('{"task": "binery"}', "task"),
        ('{"task": "binary", "lerner": "svm"}', "lerner"),
        ('{"task": "binary", "learner": "logistik"}', "'logistic'"),
        ('{"task": "binary", "learner": "linear"}', "cannot do binary"),
        ('{"task": "binary", "learner": {"kind": "svm", "rate": NaN}}', "rate"),
        ('{"task": "binary", "labels": {"default": false}}', "wait_seconds"),
        ('{"task": "binary", "labels": {"default": 2, "wait_seconds": 1}}', "labels.default"),
        ('{"task": "binary", "challengers": {"a/b": "svm"}}', "challengers"),
        ('{"task": "binary", "features": {"ignore": ["\\ud800"]}}', "Unicode"),
        ('{"task": "multiclass", "classes": [1, "\\ud800"]}', "Unicode"),
    ],
)
def test_a_mistyped_spec_is_named_and_touches_nothing(server, name, body, named):
    server.create(name)
    server.one(name, "learn", x={"a": 1}, y=1)
    for model in (name, f"{name}-new"):
        response = server.put(f"/models/{model}", content=body)
        assert response.status_code == 422
        assert named in response.json()["detail"]
    assert server.show(name)["events"] == 1
    assert server.get(f"/models/{name}-new").status_code == 404


@pytest.mark.parametrize("bad", ["-a", "a b", "a%0A", "{a}", "é", "a" * 101])
def test_a_name_must_be_plain(server, bad):
    assert server.put(f"/models/{bad}", json={"task": "binary"}).status_code == 422


def test_a_deleted_model_is_gone_and_its_name_starts_afresh(server, name):
    server.create(name)
    server.one(name, "learn", x={"a": 1}, y=1, id=1)
    assert name in [model["name"] for model in server.call("GET", "/models")["models"]]
    assert [server.delete(f"/models/{name}").status_code for _ in range(2)] == [204, 404]
    assert server.post(f"/models/{name}/predict", json={"x": {}}).status_code == 404
    assert server.create(name)["events"] == 0
    assert server.one(name, "learn", x={"a": 1}, y=1, id=1)["status"] == "learned"


def test_an_imported_model_goes_on_as_the_original_does(server, name):
    copy, events = f"{name}-copy", stream(200, seed=1)
    server.create(name, challengers={"fast": "perceptron"})
    server.many(name, "learn", stream(200))
    server.one(name, "versions")
    server.many(name, "predict", asked(events))
    file = server.get(f"/models/{name}/export").content
    codes = [server.put(f"/models/{copy}/import", content=file).status_code for _ in range(2)]
    assert codes == [201, 409]

    def go_on(model):
        assert server.many(model, "label", answered(events))["learned"] == 200
        told = server.many(model, "learn", stream(50, seed=2), predictions=True)
        server.one(model, "rollback", version=1)
        return told, server.show(model)["challengers"], server.one(model, "predict", x={"a": 1})

    assert go_on(copy) == go_on(name)


def zipped(compression, **members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as opened:
        for member, content in members.items():
            opened.writestr(member, content)
    return file.getvalue()


def test_an_upload_is_data_only(server, name, tmp_path):
    class Touching:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    server.create(name)
    export, pickled = server.get(f"/models/{name}/export").content, pickle.dumps(Touching())
    files = [
        b"",
        pickled,
        zipped(zipfile.ZIP_STORED, head=pickled),
        zipped(zipfile.ZIP_DEFLATED, head=bytes(10**7)),
        export[: len(export) // 2],
        export.replace(b"binary", b"binarx"),
        archive.pack(codec.encode({"spec": {"task": "binary"}, "vocabulary": pickled}, (), b"")),
    ]
    for file in files:
        response = server.put(f"/models/{name}-copy/import", content=file)
        assert response.status_code == 422
        assert "cannot be imported" in response.json()["detail"]
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_report_in_the_openapi_works_from_the_start(server, name, task):
    paths = server.call("GET", "/openapi.json")["paths"]
    reports = [p for p in paths if p.count("{") == 1 and "{name}" in p and "get" in paths[p]]
    assert len(reports) >= 10
    server.create(name, task, learner="linear" if task == "regression" else "logistic")
    for verb, event in [("predict", {"id": 1}), ("learn", {"y": 1}), ("learn", {"y": 0})]:
        server.one(name, verb, x={"a": 1}, **event)
        codes = {path: server.get(path.format(name=name)).status_code for path in reports}
        assert {path: code for path, code in codes.items() if code >= 500} == {}


def test_the_openapi_examples_work(server, name):
    paths = server.call("GET", "/openapi.json")["paths"]
    server.create(name)
    for route in ("predict", "learn", "label", "explain"):
        content = paths[f"/models/{{name}}/{route}"]["post"]["requestBody"]["content"]
        assert server.one(name, route, **content["application/json"]["example"])


def test_a_wrong_route_or_method_points_to_the_docs(server, name):
    responses = [server.get(f"/models/{name}/lern"), server.get("/static/none.js")]
    responses += [server.get(f"/models/{name}/learn"), server.post(f"/models/{name}")]
    assert [(response.status_code, response.headers.get("allow")) for response in responses] == [
        (404, None),
        (404, None),
        (405, "POST"),
        (405, "GET, PUT, DELETE"),
    ]
    assert all("see /docs" in response.json()["detail"] for response in responses)


def test_a_trailing_slash_makes_no_difference(server, name):
    assert server.put(f"/models/{name}/", json={"task": "binary"}).status_code == 201
    assert server.post(f"/models/{name}/learn/", json={"x": {"a": 1}, "y": 1}).status_code == 200
    assert server.get(f"/models/{name}/metrics/").json()["events"] == 1
    assert server.get("/models/").status_code == 200


def test_a_learner_without_weights_names_what_it_has_instead(server, name):
    server.create(name, learner="auto")
    response = server.get(f"/models/{name}/weights")
    assert response.status_code == 409
    assert all(route in response.json()["detail"] for route in ("/fields", "/explain"))


def test_metrics_cover_every_one_of_many_classes(server, name):
    server.create(name, task="multiclass", learner="logistic")
    server.many(name, "learn", [{"x": {"a": 1}, "y": i % 300} for i in range(600)])
    metrics = server.show(name)
    assert (metrics["events"], len(metrics["lifetime"]["confusion"])) == (600, 300)
