"""YAML that builds plain values only, and holds no surprises."""

import re
from typing import Any

import yaml

from asc_keras.common.errors import InputError

MAX_CHARACTERS = 100_000
MAX_VALUES = 10_000  # After aliases are expanded.


class _Loader(yaml.SafeLoader):
    pass


class _Dumper(yaml.SafeDumper):
    pass


# PyYAML follows YAML 1.1, in which 1e-3 is text.
for _class in (_Loader, _Dumper):
    _class.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
    )


def parse(text: str) -> Any:
    """Return the dictionaries, lists, numbers and strings that the text holds."""
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{line}{error.problem}; write `key: value`, indented with spaces") from None
    except InputError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"is not plain YAML ({str(error).splitlines()[0]}); correct it") from None


def dump(values: Any) -> str:
    """Return plain values as YAML, with their keys in the order given."""
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _check_nodes(root: yaml.Node) -> None:
    """Refuse a repeated key, of which PyYAML would keep the last, and aliases that grow without end."""
    waiting: list[tuple[str, yaml.Node]] = [("", root)]
    for prefix, node in waiting:
        if len(waiting) > MAX_VALUES:
            raise InputError(f"holds over {MAX_VALUES:,} values once its aliases are expanded; use fewer")
        if isinstance(node, yaml.SequenceNode):
            waiting += [(prefix, item) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                line = key.start_mark.line + 1
                if key.tag not in ("tag:yaml.org,2002:str", "tag:yaml.org,2002:merge"):
                    raise InputError(f"line {line}: a key is not text; put it in quotes")
                if key.value in seen:
                    raise InputError(f"line {line}: {prefix}{key.value} is given twice; keep one")
                seen.add(key.value)
                waiting.append((f"{prefix}{key.value}."[-200:], value))
