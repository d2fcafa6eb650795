"""The methods by name. Each is imported only when it is used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.model import Method

DEFAULT_METHOD = "earmark"
METHODS = {
    "earmark": "earmark.detector.method:Earmark",
    "lrm-nmd": "earmark.nmf.lrm_nmd:LrmNmd",
    "exemplar-nmf": "earmark.nmf.exemplar_nmf:ExemplarNmf",
}


def method_class(name: str) -> type[Method]:
    return resolve_name(METHODS[name])
