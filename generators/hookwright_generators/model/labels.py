"""Names for the branches of a union."""

from collections import Counter
from collections.abc import Sequence

from hookwright.contract import Schema
from hookwright.contract.merge import Flat, allowed_values, type_names
from hookwright_generators.model.facets import Opener, kinds_of
from hookwright_generators.model.names import pascal
from hookwright_generators.model.types import Path


def branch_labels(branches: Sequence[Schema], opener: Opener) -> list[Path]:
    """What to add to a union's name for each of its branches."""
    flats = [opener.preview(branch) for branch in branches]
    if sum(type_names(flat) != ["null"] and allowed_values(flat) != [None] for flat in flats) < 2:
        return [()] * len(flats)
    objects = [flat for flat in flats if "properties" in flat]
    tags = _tags(objects, opener)
    uses = Counter(key for flat in objects for key in flat["properties"])
    labels: list[Path] = []
    for number, (flat, branch) in enumerate(zip(flats, branches, strict=True), 1):
        own = (key for key in (*flat.get("required", ()), *flat.get("properties", ())) if uses[key] == 1)
        if isinstance(branch, dict) and "$ref" in branch:
            label = branch["$ref"].removeprefix("#/$defs/")
        elif id(flat) in tags:
            label = tags[id(flat)]
        elif isinstance(flat.get("title"), str):
            label = flat["title"]
        elif "properties" not in flat or len(objects) == 1:
            label = kinds_of(flat)[0]
        else:
            label = next((f"with {pascal(key)}" for key in own), f"variant {number}")
        labels.append((pascal(label),))
    return labels


def _tags(objects: list[Flat], opener: Opener) -> dict[int, str]:
    """For each object, the constant that tells it from the others, if one member does that for them all."""
    tags = []
    for key in objects[0]["properties"] if objects else ():
        found = [allowed_values(opener.preview(flat["properties"].get(key, True))) or [] for flat in objects]
        texts = [tag_label(key, values[0]) for values in found if values]
        if len(set(texts)) == len(objects):
            tags.append((sum(map(len, found)), texts))
    # A constant says what an object is; an enum, such as a status, may only happen to differ.
    return dict(zip(map(id, objects), min(tags, key=lambda tag: tag[0])[1], strict=True)) if tags else {}


def tag_label(key: str, value: object) -> str:
    """`card` speaks for itself; `2` and `true` need their key."""
    return value if isinstance(value, str) and value[:1].isalpha() else f"{key} {value}"
