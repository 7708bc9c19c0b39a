"""Answers of the API, checked against docs/openapi.yaml."""

import re

import jsonschema
import yaml

from bench.stack import REPOSITORY

OPENAPI = yaml.safe_load((REPOSITORY / "docs" / "openapi.yaml").read_text())


def resolve(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return OPENAPI["components"][section][name]


def properties_of(schema):
    inherited = properties_of(resolve(schema)) if "$ref" in schema else {}
    return {**inherited, **schema.get("properties", {})}


def undocumented(value, schema):
    """The schemas allow new fields, for the sake of clients. The server must not send any that they lack."""
    if "anyOf" in schema:
        return undocumented(value, schema["anyOf"][0])  # The others are formats of other people.
    if isinstance(value, list) and "items" in resolve(schema):
        return {name for item in value for name in undocumented(item, resolve(schema)["items"])}
    properties = properties_of(schema)
    if not isinstance(value, dict) or not properties:
        return set()
    known = value.keys() & properties.keys()
    nested = (undocumented(value[name], properties[name]) for name in known)
    return set(value.keys() - known).union(*nested)


def checked(response, path, status=200, method=None):
    """The body, once the answer has proved to be as documented."""
    assert response.status == status, response.text
    operations = OPENAPI["paths"][path]
    operation = operations[method or next(iter(operations))]
    documented = resolve(operation["responses"].get(str(status)) or operation["responses"]["default"])
    media_type = response.headers.get_content_type()
    schema = documented["content"][media_type]["schema"]
    body = response.json() if media_type == "application/json" else response.text
    jsonschema.Draft202012Validator({**schema, "components": OPENAPI["components"]}).validate(body)
    assert not undocumented(body, schema)
    return body


def ask(api, route, status=200, **parameters):
    path = "/api/v1/" + re.sub("/.*", "/{id}", route)
    return checked(api.fetch(route, **parameters), path, status)


def rows(api, route, **parameters):
    return ask(api, route, **parameters)[route]
