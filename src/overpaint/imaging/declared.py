"""What a file's own metadata says of its origin: C2PA manifests, the IPTC source type and generators' tags."""

import io
import json
import re
from dataclasses import dataclass
from typing import Any

from PIL import Image

VERSION = 1

_WHOLE, _PART = "AI-generated", "partly AI-generated"
# From cv.iptc.org/newscodes/digitalsourcetype. Its `composite` and `virtualRecording` only may involve generative AI.
_AI_TERMS = {"trainedalgorithmicmedia", "compositewithtrainedalgorithmicmedia", "compositesynthetic"}
# A file must not make the reader call out. Identity assertions are skipped because checking one can resolve a web DID.
_OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}
# XMP is matched, not parsed: a truncated packet still counts, and no XML entity is ever expanded.
_SOURCE_TYPE = re.compile(
    r""":DigitalSourceType(?:\s*=\s*["']|\s[^<>]{0,300}?resource\s*=\s*["']|(?:\s[^<>]{0,300})?>)\s*"""
    r"""(?:<rdf:(?:Bag|Seq|Alt)>\s*<rdf:li[^<>]{0,100}>\s*)?"""
    r"""(?:https?://cv\.iptc\.org/newscodes/digitalsourcetype/|digsrctype:)?([A-Za-z]{1,50})\s*["'<]"""
)
# Each pattern asks for the tool's own syntax, since the keys alone are everyday words.
_SETTINGS_LINE = r"Steps: \d+, Sampler: [^\n]{0,300}?(?:CFG scale|Seed): -?\d"
_NODE = r'"(?:class_type|last_node_id|widgets_values)"\s*:'
_JSON_OBJECT = r'\A\s*\{\s*"'
_TAGS = {
    "AUTOMATIC1111": {"parameters": _SETTINGS_LINE, "exif": _SETTINGS_LINE, "comment": _SETTINGS_LINE},
    "ComfyUI": {"prompt": _NODE, "workflow": _NODE, "exif": _NODE},
    "InvokeAI": {
        "invokeai_metadata": _JSON_OBJECT,
        "invokeai_graph": _JSON_OBJECT,
        "sd-metadata": _JSON_OBJECT,
        "Dream": r" -s ?\d+ [^\n]{0,200}?-[SW] ?\d",
    },
}


@dataclass(frozen=True)
class Declaration:
    text: str
    """One line of at most 500 characters, with sources joined by "; "."""
    ai: bool
    """The file declares a generative-AI origin, whole or in part, whether or not a signature holds."""


def read_declaration(content: bytes, image: Image.Image) -> Declaration | None:
    """None when nothing is declared. Damaged metadata never raises, and `image` is only read."""
    xmp = _text(image, "xmp") or _text(image, "XML:com.adobe.xmp")
    found = [source for source in (_c2pa(content, image, xmp), _iptc(xmp), _tags(image)) if source]
    if not found:
        return None
    return Declaration("; ".join(source.text for source in found), any(source.ai for source in found))


def _text(image: Image.Image, key: str) -> str:
    value = image.info.get(key)
    if isinstance(value, bytes):
        # Without its NULs, ASCII text reads the same in UTF-8 and in UTF-16 of either byte order (AUTOMATIC1111's
        # UserComment is big-endian). So EXIF needs no parsing, which warns or raises on damage.
        return value.translate(None, b"\0").decode("latin-1")
    return value if isinstance(value, str) else ""


def _tags(image: Image.Image) -> Declaration | None:
    tools = [tool for tool, tags in _TAGS.items() if any(re.search(tags[key], _text(image, key)) for key in tags)]
    return Declaration(f"{_WHOLE}, by {' and '.join(tools)} tags (unsigned)", True) if tools else None


def _iptc(xmp: str) -> Declaration | None:
    terms = _SOURCE_TYPE.findall(xmp) if "DigitalSourceType" in xmp else []
    for term in terms:
        if term.lower() in _AI_TERMS:
            extent = _WHOLE if term.lower() == "trainedalgorithmicmedia" else _PART
            return Declaration(f"{extent}, by IPTC source type {term} (unsigned)", True)
    return Declaration(f"{terms[0]}, by IPTC source type (unsigned)", False) if terms else None


def _embeds_manifest(content: bytes, image: Image.Image) -> bool:
    # Pillow has already listed the JPEG segments and PNG chunks, which spares a pass over a large file.
    if image.format in ("JPEG", "MPO"):
        return any(name == "APP11" and b"c2pa" in data for name, data in getattr(image, "applist", ()))
    if image.format == "PNG":
        return any(chunk[0] == b"caBX" for chunk in getattr(image, "private_chunks", ()))
    return b"jumdc2pa" in content


def _c2pa(content: bytes, image: Image.Image, xmp: str) -> Declaration | None:
    embedded = _embeds_manifest(content, image)
    # In these formats the C2PA library writes its link to a remote manifest where Pillow does not look for XMP.
    hidden_link = image.format in ("WEBP", "HEIF", "AVIF") and b"dcterms:provenance" in content
    if not (embedded or hidden_link or "dcterms:provenance" in xmp):
        return None
    import c2pa  # Loads a large native library, which most scans never need.

    # One context a call: the library's global settings are per thread, so a worker would get the online defaults.
    with c2pa.Context.from_dict(_OFFLINE) as context:
        try:
            with c2pa.Reader(None, io.BytesIO(content), context=context) as reader:
                return _describe(json.loads(reader.json()))
        except Exception as error:  # Damage surfaces as many exception types, and as JSON of any shape.
            if str(error).startswith("Remote"):
                return Declaration("points to a remote C2PA manifest (not fetched)", False)
            return Declaration("C2PA manifest is damaged or unreadable", False) if embedded else None


def _describe(store: dict[str, Any]) -> Declaration:
    manifests, label = store["manifests"], store["active_manifest"]
    active = manifests[label]
    generator = (active.get("claim_generator_info") or [{}])[0].get("name") or active.get("claim_generator")
    signature = active.get("signature_info") or {}
    signer = signature.get("issuer") or signature.get("common_name")
    text = f"C2PA manifest from {_name(generator)}, signed as {_name(signer)} ({_validity(store)})"

    # An AI picture stays wholly AI down a line of parents, but not as a component of another picture.
    lineage: dict[str, Any] = {}
    while label in manifests and label not in lineage:
        lineage[label] = manifests[label]
        parents = (item for item in lineage[label].get("ingredients", []) if item.get("relationship") == "parentOf")
        label = next((parent.get("active_manifest") for parent in parents), None)
    created = [term for manifest in lineage.values() for action, term in _actions(manifest) if action == "c2pa.created"]
    if "trainedAlgorithmicMedia" in created:
        return Declaration(f"{_WHOLE}, by {text}", True)
    if any(term.lower() in _AI_TERMS for manifest in manifests.values() for _, term in _actions(manifest)):
        return Declaration(f"{_PART}, by {text}", True)
    return Declaration(f"{_name(created[0])}, by {text}" if created else text, False)


def _actions(manifest: dict[str, Any]) -> list[tuple[str, str]]:
    """Pairs of action and source type. An action may leave its source type to a template."""
    pairs = []
    for assertion in manifest.get("assertions", []):
        if assertion["label"].startswith("c2pa.actions"):
            templates = {item.get("action"): item for item in assertion["data"].get("templates") or []}
            for action in assertion["data"].get("actions") or []:
                merged = templates.get("*", {}) | templates.get(action.get("action"), {}) | action
                if uri := merged.get("digitalSourceType"):
                    pairs.append((merged["action"], uri.rpartition("/")[2]))
    return pairs


def _validity(store: dict[str, Any]) -> str:
    if store.get("validation_state") in ("Valid", "Trusted"):
        return "signature intact, signer not verified"
    results = store.get("validation_results", {}).get("activeManifest", {})
    if any(failure["code"].endswith(".mismatch") for failure in results.get("failure", [])):
        return "signature broken, altered after signing"
    # An expired certificate or a malformed claim fails too, but is no sign of tampering.
    codes = (status["code"] for status in store.get("validation_status", []))
    return f"validation failed: {_name(next((code for code in codes if not code.endswith('.untrusted')), None))}"


def _name(value: object) -> str:
    """The file's author chose this text, so it may not break the line or pass for the signature's status."""
    return " ".join(re.sub(r"[^\w.,&/+'-]", " ", str(value or "")).split())[:50].rstrip() or "unknown"
