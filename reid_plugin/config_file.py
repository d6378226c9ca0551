"""Reads a site's or a training's settings from YAML.

Values stay the text that was typed until the model gives them a type. YAML's own guesses would make `no` a boolean,
`010` eight and `10:30:00` a number of seconds.
"""

import difflib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import yaml
from pydantic import SecretStr, ValidationError

from reid_plugin.config import MAX_WEBHOOKS, CameraConfig, SiteConfig, WebhookConfig
from reid_plugin.errors import UserError
from reid_plugin.records import folded_name
from reid_plugin.section import Section

MAX_BYTES = 1_000_000
MAX_VALUE_LENGTH = 10_000
PATHS = ("source", "store", "weights", "model", "config_file", "root", "out", "tls_certificate", "tls_key")
STANDARD_TAG = "tag:yaml.org,2002:"
URL = re.compile(r"[A-Za-z][\w+.-]+://")
HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.pt)(?<!\.pth)(?<!\.xml)")
VARIABLE = re.compile(r"\$(\$)?\{([^}]*)\}")
NO_BREAK_SPACE = re.compile(rb"(?m)^ *([^\s:#]+:)?\xc2\xa0")
"""Text from a web page has them, and to YAML they are letters. As indentation, they would move a key up a level."""


class _File(NamedTuple):
    folder: Path
    model: type[Section]


class _NodeError(Exception):
    """A mistake at one place in the file. `where` is its key, such as `cameras.lobby.fps`."""

    def __init__(self, node: yaml.Node, where: str, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {where or 'the file'} {problem}")


def load_config(path: Path) -> SiteConfig:
    return load_settings(SiteConfig, path)


def load_settings[S: Section](model: type[S], path: Path) -> S:
    """The settings in a file. Any mistake is one `UserError`, which holds no password."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UserError(f"{path} is over 1 MB, too large for a config. Name the config's YAML file.")
        if space := NO_BREAK_SPACE.search(data):
            line = data.count(b"\n", 0, space.start()) + 1
            raise UserError(f"{path}, line {line}: YAML allows no non-breaking space here. Type the spaces again.")
        root = yaml.compose(data, yaml.SafeLoader)
        if root is None:
            return model()
        _check_sizes(root)
        return _section(model, root, "", _File(path.absolute().parent, model))
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}. Name the config's YAML file."
    except yaml.MarkedYAMLError as error:
        message = f"{path}, {_syntax_problem(error)}."
    except yaml.YAMLError, OverflowError, ValueError:
        message = f"{path} is not plain text in UTF-8. Name the config's YAML file, or save it again as UTF-8."
    except RecursionError:
        message = f"{path} is nested too deeply. Remove the extra brackets or merges."
    except _NodeError as error:
        message = f"{path}, {error}."
    raise UserError(message)  # Out here, it carries none of the errors above, which quote the file.


def site_store(config: SiteConfig, path: Path) -> str:
    """The store of the service that a config file describes: the one it names, or else a file beside it."""
    return config.store or str(path.absolute().with_suffix(".sqlite"))


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    mark, problem = error.problem_mark, error.problem or ""
    place = f"line {mark.line + 1}, column {mark.column + 1}" if mark else "at its end"
    if r"'\t'" in problem:
        return f"{place}: YAML allows no tab here. Use spaces"
    if mark and "'{'" in problem and "flow mapping" in (error.context or ""):
        return f'{place}: a value that holds a brace needs quotes here, as in "${{NAME}}"'
    if "'`'" in problem and mark and mark.column == 0:
        return f"{place}: this is Markdown. Remove the ``` lines"
    if "another document" in problem:
        return f"{place}: a second YAML document starts here. Remove the --- line"
    problem = re.sub(r""", but (found|got).*| (?!':')(['"]).*\2""", "", problem)  # These parts quote the file.
    if error.context_mark and mark and error.context_mark.line != mark.line:
        problem += f", in what starts on line {error.context_mark.line + 1}"
    return (
        f"{place}: this is not valid YAML ({problem}). Check the indentation, put a space after each key's colon, "
        "and put single quotes around values with special characters"
    )


def _check_sizes(root: yaml.Node) -> None:
    """Refuse an overlong value, and a file that is small only because its aliases repeat each other."""
    size, waiting = 0, [root]
    while waiting:
        node = waiting.pop()
        size += len(node.value)
        if size > MAX_BYTES:
            raise _NodeError(root, "", "grows to over 1 MB when its aliases (*name) are filled in. Remove them")
        if isinstance(node, yaml.MappingNode):
            waiting += [part for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif len(node.value) > MAX_VALUE_LENGTH:
            raise _NodeError(node, "a value", f"is over {MAX_VALUE_LENGTH:,} characters. Look for an open quote")


def _section[S: Section](model: type[S], node: yaml.Node, where: str, file: _File) -> S:
    entries = _entries(node, where, lambda key: key.lower().replace("-", "_"))
    values: dict[str, Any] = {}
    for name, (key, value) in entries.items():
        if name not in model.model_fields:
            raise _NodeError(
                key, _inside(where, key.value), f"is not a setting. {_suggestion(name, model, file.model)}"
            )
        if not _is_blank(value):
            values[name] = _value(name, model.model_fields[name].annotation, value, _inside(where, name), file)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        if first["type"] == "missing":
            raise _NodeError(node, where, f"has no {name}. Add it") from None
        value, is_secret = entries[name][1], model.model_fields[name].annotation is SecretStr
        typed = value.value if isinstance(value, yaml.ScalarNode) else ""
        raise _NodeError(value, _inside(where, name), _invalid("" if is_secret else typed, first["msg"])) from None


def _value(name: str, kind: Any, node: yaml.Node, where: str, file: _File) -> object:
    if name == "cameras" and get_origin(kind) is dict:
        cameras = _entries(node, where, folded_name).values()
        return {key.value: _camera(value, _inside(where, key.value), file) for key, value in cameras}
    if name == "webhooks":
        return _webhooks(node, where, file)
    if name == "events":
        return _words(node, where)
    if get_origin(kind) is tuple:
        return _items(kind, node, where, file)
    for option in get_args(kind) or [kind]:
        if isinstance(option, type) and issubclass(option, Section):
            return _section(option, node, where, file)
    text = _text(node, where, strip=name != "password")
    if name in PATHS:
        return _located(name, text, file.folder)
    return text.lower() if get_origin(kind) is Literal else text


def _items(kind: Any, node: yaml.Node, where: str, file: _File) -> list[object]:
    """A list of one kind of thing. One of a fixed length must have that length."""
    each, *others = get_args(kind)
    each = get_args(each)[0] if get_origin(each) is Annotated else each
    if not isinstance(node, yaml.SequenceNode):
        form = "Start a line with - for each entry" if others == [...] else "Write each entry as a list of its own"
        raise _NodeError(node, where, f"lacks a list. {form}, as in - [FIRST, SECOND]")
    if others != [...] and len(node.value) != len(others) + 1:
        raise _NodeError(node, where, f"has a list of {len(node.value)}. Give {len(others) + 1} values")
    return [_value("", each, item, where, file) for item in node.value if not (others == [...] and _is_blank(item))]


def _camera(node: yaml.Node, where: str, file: _File) -> CameraConfig:
    if isinstance(node, yaml.ScalarNode) and not _is_blank(node):
        return CameraConfig(source=_located("source", _text(node, where), file.folder))
    return _section(CameraConfig, node, where, file)


def _webhooks(node: yaml.Node, where: str, file: _File) -> dict[str, WebhookConfig]:
    named = _entries(node, where, folded_name).values() if isinstance(node, yaml.MappingNode) else None
    if named is None or not all(isinstance(value, yaml.MappingNode) for _, value in named):
        raise _NodeError(node, where, "needs a name for each entry. Write `NAME: {url: ..., secret: ...}`")
    if len(named) > MAX_WEBHOOKS:
        raise _NodeError(node, where, f"has over {MAX_WEBHOOKS} entries. Have one receiver pass the events on")
    return {key.value: _section(WebhookConfig, value, _inside(where, key.value), file) for key, value in named}


def _words(node: yaml.Node, where: str) -> list[str]:
    """A list, or one value with commas or spaces in it."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if not (words := [word for item in items for word in _text(item, where).lower().replace(",", " ").split()]):
        raise _NodeError(node, where, "is empty. Give a value, or remove the key")
    return words


def _entries(node: yaml.Node, where: str, fold: Callable[[str], str]) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's keys and values, with what it merges in by `<<`. Keys that `fold` makes equal are the same key."""
    if _is_blank(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        found = "a list" if isinstance(node, yaml.SequenceNode) else "one value"
        raise _NodeError(node, where, f"holds {found}. Write `name: value` lines, with a space after each colon")
    own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in node.value:
        if key.tag == STANDARD_TAG + "merge":
            for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                merged = _entries(part, where, fold) | merged
        elif not isinstance(key, yaml.ScalarNode) or not key.value.strip():
            raise _NodeError(key, where, "has a key that is not a name. Write `name: value`")
        elif (name := fold(key.value.strip())) in own:
            line = own[name][0].start_mark.line + 1
            problem = f"is already on line {line}, and letter case does not count. Remove or rename one of them"
            raise _NodeError(key, _inside(where, key.value), problem)
        else:
            own[name] = key, value
    return merged | own


def _text(node: yaml.Node, where: str, *, strip: bool = True) -> str:
    """One value, with its environment variables filled in."""

    def expand(variable: re.Match[str]) -> str:
        escaped, name = variable.groups()
        if escaped:
            return variable[0][1:]
        if not name.isidentifier():
            raise _NodeError(node, where, "has a malformed variable. Write ${NAME}, or $${ for the text ${")
        if name not in os.environ:
            raise _NodeError(node, where, f"needs the environment variable {name}, which is not set. Set it")
        return os.environ[name]

    if not isinstance(node, yaml.ScalarNode):
        raise _NodeError(node, where, "holds a list or mapping. Give one value, in quotes if it starts with [ or {")
    if _is_blank(node):
        raise _NodeError(node, where, "is empty in one place. Give a value there")
    if not re.fullmatch(STANDARD_TAG + r"\w+", node.tag):
        raise _NodeError(node, where, "starts with !, which makes it a YAML tag. Put single quotes around it")
    text = VARIABLE.sub(expand, node.value)
    text = text.strip() if strip else text.rstrip("\r\n")
    if not text:
        raise _NodeError(node, where, "is empty. Give a value, or remove the key")
    if re.search(r"[\x00-\x1f]", text):
        raise _NodeError(node, where, "holds a control character. Put single quotes around a value with backslashes")
    return text


def _located(name: str, text: str, folder: Path) -> str:
    """A path as seen from the config's folder. URLs, and the names of published weights, stay as they are."""
    if name == "store":
        text = re.sub(r"(?i)^sqlite://(?=[^/])", "", text)
    if URL.match(text) or (name == "weights" and "/" not in text):
        return text
    path = folder / os.path.expanduser(text)  # noqa: PTH111  Path.expanduser raises for a name such as ~old.mp4.
    if name == "weights" and HUB_NAME.fullmatch(text):
        with suppress(OSError):
            return str(path) if path.exists() else text
    return str(path)


def _suggestion(name: str, model: type[Section], top: type[Section]) -> str:
    if ":" in name:
        return "Put a space after the colon"
    known = list(model.model_fields)
    if name in ("url", "uri", "rtsp", "stream", "path", "file") and "source" in known:
        return "Call it source"
    if close := [key for key in known if key.startswith(name + "_")] or difflib.get_close_matches(name, known, 1, 0.7):
        return f"Did you mean {close[0]}? The settings here are {', '.join(known)}"
    one_of_many: dict[object, str] = {CameraConfig: "a camera", WebhookConfig: "a webhook"}
    homes = [
        one_of_many.get(kind, key)
        for key, field in top.model_fields.items()
        for kind in (field.annotation, *get_args(field.annotation))
        if name in getattr(kind, "model_fields", ())
    ]
    if homes:
        return f"Indent it under {' or '.join(homes)}"
    if name in top.model_fields:
        return "Move it to the top level, with no indentation"
    return f"Remove it. The settings here are {', '.join(known)}"


def _invalid(text: str, message: str) -> str:
    """Pydantic's complaint, in the words of the other messages."""
    shown = f"is {text!r}, which " if re.fullmatch(r"[\w .,:/+%${}-]{1,40}", text) and "//" not in text else ""
    message = re.sub(r", unable to parse string as a number", ". Write it with a decimal point and no unit", message)
    message = re.sub(r"valid integer.*", "whole number. Write it with no unit", message)
    message = re.sub(r"^Tuple (should have at most \d+) items.*", r"\1 entries. Remove some", message)
    return shown + re.sub(r"^(Input|Value error,) ", "", message)


def _inside(where: str, key: str) -> str:
    """A key's full name. A slip in punctuation can make a URL or password part of a key, so that part is hidden."""
    shown = re.sub(r"(?s)^[^:]*@.*|(?<=[:=]).+|(?<=^.{60}).+", "...", key)
    return f"{where}.{shown}" if where else shown


def _is_blank(node: yaml.Node) -> bool:
    return bool(node.tag == STANDARD_TAG + "null")
