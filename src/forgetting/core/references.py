"""Code named as `module:function`: importing it, and digesting it without an import.

A digest covers the named definition and all that it refers to, in its own package or in the
working folder. Comments, docstrings, annotations, layout and the Python version do not change it.
In this package, neither do the words of errors and notices, nor which file holds a definition.
"""

import ast
import functools
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from forgetting.core.digests import digest, read_cache, write_cache
from forgetting.core.errors import UserError

WHOLE = "*"
_OUR_ROOT = (Path(__file__).parents[2],)
# As with compiled code, only the first use of an installation then pays for its digests.
_BESIDE_THE_CODE = (
    Path(__file__).with_name("__pycache__") if os.access(Path(__file__).parent, os.W_OK) else None
)
_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "kind", "ctx"}


def resolve(reference: str) -> Callable[..., Any]:
    module, _, name = reference.partition(":")
    if not _is_ours(module) and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    return getattr(importlib.import_module(module), name)


def reference_to(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _canonical(node: Any) -> Any:
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.JoinedStr):  # some versions of Python add empty parts
        return ["JoinedStr", _canonical([v for v in node.values if getattr(v, "value", 1) != ""])]
    if isinstance(node, ast.AST):
        fields = {k: _canonical(v) for k, v in ast.iter_fields(node) if k not in _IGNORED_FIELDS}
        return [type(node).__name__, {name: form for name, form in fields.items() if form}]
    return node


def _names(form: Any) -> Iterator[str]:
    if isinstance(form, dict) and "id" in form:
        yield form["id"]
    elif isinstance(form, dict | list):
        for part in form.values() if isinstance(form, dict) else form:
            yield from _names(part)


def _defined(statement: ast.stmt) -> str:
    """The name that a top-level statement defines, or '' if it may have any effect."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth, without the cost of walking through expressions."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)


def _is_ours(module: str) -> bool:
    return module.startswith("forgetting.")


class _WithoutWording(ast.NodeTransformer):
    """Takes out imports, logging and what errors say."""

    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.Import() | ast.ImportFrom():
                return None
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="log")))):
                return None
            case ast.Raise():
                return ast.Raise()
            case ast.expr():
                return node
        return self.generic_visit(node)


class _Module:
    def __init__(self, name: str, path: Path) -> None:
        try:
            tree = ast.parse(path.read_bytes())
        except SyntaxError as error:
            raise UserError(f"{path}, line {error.lineno}: {error.msg}") from error
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        self.imports: dict[str, list[tuple[str, str]]] = {}
        for node in _statements(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    bound = alias.asname or alias.name.partition(".")[0]
                    self.imports.setdefault(bound, []).append((alias.name, WHOLE))
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                for alias in node.names:
                    self.imports.setdefault(alias.asname or alias.name, []).append(
                        (source, alias.name)
                    )
        self.is_ours = _is_ours(name)
        if self.is_ours:
            _WithoutWording().visit(tree)
        self.definitions: dict[str, list[ast.stmt]] = {"": []}
        for statement in tree.body:
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                self.definitions.setdefault(_defined(statement), []).append(statement)
        self.names = {*self.definitions, *self.imports}
        self.describe = functools.cache(self._describe)

    def _describe(self, name: str) -> tuple[str, set[str]]:
        """A digest of what `name` stands for here, if anything, and the names that it uses."""
        imports = self.imports.get(name, [])
        if self.is_ours:
            imports = [pair for pair in imports if not _is_ours(pair[0])]
        form = _canonical(self.definitions.get(name, [])) + imports
        return digest(form) if form else "", {"", *_names(form)}


@functools.cache
def _find(name: str, roots: tuple[Path, ...]) -> _Module | None:
    for root in roots:
        base = root.joinpath(*name.split("."))
        for path in (base / "__init__.py", base.with_suffix(".py")):
            if path.is_file():
                return _Module(name, path)
    return None


def _roots(module: str, package: str) -> tuple[Path, ...]:
    """Where to look for a module that `package` imports. Other libraries are not followed."""
    if package == "forgetting":
        return _OUR_ROOT if _is_ours(module) else ()
    spec = importlib.util.find_spec(package) if module.partition(".")[0] == package else None
    if spec is None:
        return (Path.cwd(),)
    places = spec.submodule_search_locations or [spec.origin or "."]
    return (Path.cwd(), *(Path(place).parent for place in places))


def code_digest(*references: str) -> str:
    """Of each `module:name`, or whole `module`, and the code that it reaches."""
    reached: dict[str, Any] = {}

    def visit(module_name: str, name: str, package: str) -> None:
        key = f"{module_name}:{name}"
        if key in reached:
            return
        reached[key] = None
        module = _find(module_name, _roots(module_name, package))
        if name not in ("", WHOLE) and not (module and name in module.definitions):
            submodule = f"{module_name}.{name}"
            if _find(submodule, _roots(submodule, package)):
                visit(submodule, WHOLE, package)
        if module is None:
            return
        if name == WHOLE:
            used = module.names - {WHOLE}
        else:
            reached[key], used = module.describe(name)
            for source, original in module.imports.get(name, []):
                visit(source, original, package)
            for source, _ in module.imports.get(WHOLE, []):
                visit(source, name, package)
        for other in used if WHOLE in module.imports else used & module.names:
            visit(module_name, other, package)

    for reference in references:
        module_name, _, name = reference.partition(":")
        package = module_name.partition(".")[0]
        module = _find(module_name, _roots(module_name, package))
        if module is None:
            raise UserError(f"{reference}: no module '{module_name}' here or installed.")
        if name and not {name, WHOLE} & module.names:
            raise UserError(f"{reference}: '{module_name}' defines no '{name}'.")
        visit(module_name, name or WHOLE, package)
    forms = {key: form for key, form in reached.items() if form}
    return digest(sorted(set(forms.values())) if all(map(_is_ours, references)) else forms)


@functools.cache
def _known_digests() -> dict[str, str]:
    """Those that were worked out before, if no file of this package has changed since."""
    files = sorted(_OUR_ROOT[0].glob("forgetting/**/*.py"))
    state = digest([(str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files])
    known = read_cache("code", _BESIDE_THE_CODE)
    return known if known.get("state") == state else {"state": state}


def our_digest(*references: str) -> str:
    """code_digest for this package. It is kept, since every job would pay for it."""
    known, key = _known_digests(), " ".join(references)
    if key not in known:
        known[key] = code_digest(*references)
        write_cache("code", dict(known), _BESIDE_THE_CODE)
    return known[key]
