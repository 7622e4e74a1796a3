"""Jinja, made strict: an undefined name, a comparison of text with a number, and a runaway loop are errors."""

import operator
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from fairtrial.errors import Unusable
from fairtrial.text.numbers import read_number
from fairtrial.text.values import as_text

MAX_STEPS = 1_000_000
MAX_LENGTH = 64 << 20
_NUMERAL = re.compile(r"\s*-?\d+([.,]\d+)?\s*")
_TEXT_FILTERS = ("upper", "lower", "trim", "string", "title", "capitalize", "replace")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "in": lambda item, items: item in items,
    "notin": lambda item, items: item not in items,
}


class _Rendering(threading.local):
    """The state of one call of `render`, which Jinja gives its filters no cheap way to receive."""

    steps = 0
    escape: Callable[[str], str] | None = None
    value: Any = None


_now = _Rendering()


def _kind(value: Any) -> str | None:
    if isinstance(value, str):
        return "text"
    return "number" if isinstance(value, int | float) else None


def _compare(left: Any, name: str, right: Any) -> Any:
    others = right if name.endswith("in") and isinstance(right, list | tuple) else [right]
    kinds = {_kind(other) for other in others} - {None}
    if _kind(_defined(left)) and kinds and _kind(left) not in kinds:
        raise TypeError("it compares text with a number. Convert one side, as in `level | int > 3`")
    if name[:2] in ("gt", "lt") and all(isinstance(side, str) and _NUMERAL.fullmatch(side) for side in (left, right)):
        raise TypeError("it orders two texts that look like numbers, and as text 10 comes before 9. Add `| float`")
    return _COMPARISONS[name](left, _defined(right))


def _truth(value: Any) -> Any:
    """Under `not`, a cell that says FALSE would count as true, and switch a check off in silence."""
    if isinstance(value, str) and value.strip().lower() in ("false", "no", "n", "0"):
        raise TypeError(f"`{value}` is text, so it counts as true. Compare it, as in `skip | lower != 'true'`")
    return value.strip() if isinstance(value, str) else value


def _defined(value: Any) -> Any:
    """The value as plain data. An undefined name raises wherever it hides."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, dict):
        return {key: _defined(item) for key, item in value.items()}
    if not isinstance(value, Iterable):
        raise TypeError("it gives a function, not a value")
    return [_defined(item) for item in value]


def _step(value: Any = None, cost: int = 1) -> Any:
    _now.steps += cost
    if _now.steps > MAX_STEPS:
        raise OverflowError(f"it takes more than {MAX_STEPS:,} steps")
    return value


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    return map(_step, items)


def _sized(value: Any) -> Any:
    return _step(value, 1 + len(value) // 256) if isinstance(value, str | list | tuple) else value


def _put(value: Any) -> str:
    """Every `{{ }}` ends here."""
    safe = hasattr(value, "__html__")
    _now.value = str(value) if safe else _defined(value)
    text = _sized(as_text(_now.value))
    return str(_now.escape(text) if _now.escape and not safe else text)


def _strictly(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    """Jinja's own `int` and `float` turn whatever they cannot read into 0."""

    def strict(value: Any, default: Any = None) -> Any:
        try:
            return convert(_defined(value))
        except (TypeError, ValueError):
            if default is None:
                raise
            return default

    return strict


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A column named `items` or `values` is data, not the dictionary's method.
        return self.getitem(obj, attribute)

    def call(self, context: Any, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _sized(_step(super().call(context, obj, *args, **kwargs)))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and left.bit_length() * abs(right) > 10_000:
            raise OverflowError("the power is too large")
        for items, times in ((left, right), (right, left)) if operator == "*" else ():
            if isinstance(items, str | list | tuple) and isinstance(times, int) and len(items) * times > MAX_LENGTH:
                raise OverflowError("the result is too long")
        return _sized(super().call_binop(context, operator, left, right))


class _Guards(NodeTransformer):
    """Routes comparisons, loops and output through the functions above."""

    def through(self, name: str, node: Any, *args: Any) -> nodes.Filter:
        return nodes.Filter(node, name, list(args), [], None, None, lineno=node.lineno)

    def visit_Compare(self, node: nodes.Compare) -> Any:
        self.generic_visit(node)
        left = node.expr
        result: Any = None
        for operand in node.ops:
            test = self.through("_compare", left, nodes.Const(operand.op), operand.expr)
            left, result = operand.expr, test if result is None else nodes.And(result, test, lineno=node.lineno)
        return result

    def visit_Not(self, node: nodes.Not) -> Any:
        self.generic_visit(node)
        node.node = self.through("_truth", node.node)
        return node

    def visit_Concat(self, node: nodes.Concat) -> Any:
        self.generic_visit(node)
        node.nodes = [self.through("_text", part) for part in node.nodes]
        return self.through("_sized", node)

    def visit_Filter(self, node: nodes.Filter) -> Any:
        self.generic_visit(node)
        # Jinja would turn null into the word None, which is not blank.
        node.node = self.through("_text", node.node) if node.node and node.name in _TEXT_FILTERS else node.node
        return node

    def visit_For(self, node: nodes.For) -> Any:
        self.generic_visit(node)
        node.iter = self.through("_counted", node.iter)
        return node

    def visit_Output(self, node: nodes.Output) -> Any:
        self.generic_visit(node)
        node.nodes = [n if isinstance(n, nodes.TemplateData) else self.through("_put", n) for n in node.nodes]
        return node


@cache
def _environment() -> _Environment:
    environment = _Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True, optimized=False)
    environment.filters.update(
        _compare=_compare,
        _truth=_truth,
        _text=lambda value: as_text(_defined(value)),
        _counted=_counted,
        _sized=_sized,
        # Asking for the context stops Jinja from folding a constant `{{ }}` at compile time.
        _put=jinja2.pass_context(lambda context, value: _put(value)),
        int=_strictly(lambda value: value if isinstance(value, int) else _whole(value)),
        float=_strictly(lambda value: float(read_number(value, decimal_comma=True))),
        tojson=lambda value, indent=None: _tojson(_defined(value), indent),
        fromjson=_fromjson,
    )
    # A case must come out the same each time that it is rendered.
    del environment.filters["random"], environment.globals["lipsum"]
    return environment


def _whole(value: Any) -> int:
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else int(float(value))


def _tojson(value: Any, indent: int | None) -> str:
    import json

    return json.dumps(value, indent=indent, ensure_ascii=False)


def _fromjson(text: str) -> Any:
    import json

    return json.loads(text)


def compile_jinja(source: str, undefined: Callable[[str, Any], Unusable]) -> tuple[Any, frozenset[str]]:
    """The template's render function, and the variables that it reads."""
    environment = _environment()
    try:
        tree = environment.parse(source)
        names = frozenset(meta.find_undeclared_variables(tree))
        output = tree.body[0].nodes if len(tree.body) == 1 and isinstance(tree.body[0], nodes.Output) else []
        single = len(output) == 1 and not isinstance(output[0], nodes.TemplateData)
        tree = _Guards().visit(tree)
        tree.set_environment(environment)
        template = environment.from_string(tree)
    except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError) as error:
        hint = "To write braces as text, put them between {% raw %} and {% endraw %}."
        raise Unusable(f"the template is not valid: {getattr(error, 'message', None) or error} {hint}") from None

    def render(scope: dict[str, Any], escape: Callable[[str], str] | None) -> Any:
        _now.steps, _now.escape = 0, escape
        context = template.new_context({**environment.globals, **scope, "vars": scope}, shared=True)
        try:
            text = "".join(template.root_render_func(context))
        except jinja2.UndefinedError as error:
            if missing := [name for name in names - scope.keys() if f"'{name}' is" in str(error)]:
                raise undefined(missing[0], scope) from None
            raise Unusable(f"`{source.strip()}` reads something undefined: {error}") from None
        except Exception as error:
            raise Unusable(f"`{source.strip()}` cannot be worked out: {error}") from None
        return _now.value if single and escape is None else text

    return render, names
