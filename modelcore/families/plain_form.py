"""The form of a family that declares none: a control for each field of its spec that is simple enough."""

from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from modelcore.families.form import ARM, Answers, Context, Control, Form, Row, arm_control, covariates_control
from modelcore.fits.model import Spec

_ARM_FIELDS = ("treatment", "arm")  # as text, these name the column of the arms
_KINDS: dict[Any, Any] = {bool: "switch", int: "integer", float: "number", str: "text"}


def plain_form(spec: type[Spec]) -> Form:
    """A field's `title` and `description` are its label and its hint."""
    return Form(partial(_rows, spec), partial(_settings, spec), has_units="per" in spec.model_fields)


def _added_fields(spec: type[Spec]) -> dict[str, FieldInfo]:
    return {name: field for name, field in spec.model_fields.items() if name not in Spec.model_fields}


def _bare_type(annotation: Any) -> Any:
    """Without None as an alternative, and without constraints."""
    if get_origin(annotation) is Annotated:
        return _bare_type(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        alternatives = [each for each in get_args(annotation) if each is not NoneType]
        return _bare_type(alternatives[0]) if len(alternatives) == 1 else annotation
    return annotation


def _kind(field: FieldInfo) -> Any:
    """None for what no single control can hold, which is left to Python and the command."""
    bare = _bare_type(field.annotation)
    if get_origin(bare) is Literal:
        return "select"
    return "names" if bare in (tuple[str, ...], list[str]) else _KINDS.get(bare)


def _choices(field: FieldInfo) -> dict[str, Any]:
    """By their text, since a select's values are text."""
    return {str(choice): choice for choice in get_args(_bare_type(field.annotation))}


def _is_arm(name: str, field: FieldInfo) -> bool:
    return name in _ARM_FIELDS and _kind(field) == "text"


def _default(field: FieldInfo) -> Any:
    return None if field.is_required() else field.get_default(call_default_factory=True)


def _control(name: str, field: FieldInfo, context: Context) -> Control:
    value = getattr(context.earlier, name) if context.earlier else _default(field)
    label, kind, hint = field.title or name.replace("_", " ").capitalize(), _kind(field), field.description
    if _is_arm(name, field):
        return arm_control(context.data, label, value, hint)
    if kind == "select":
        placeholder = "None" if _default(field) is None else None
        return Control(name, label, kind, None if value is None else str(value), [*_choices(field)], hint, placeholder)
    return Control(name, label, kind, value, hint=hint)


def _rows(spec: type[Spec], context: Context) -> list[Row]:
    covariates = context.earlier.covariates if context.earlier else ()
    controls = [_control(name, field, context) for name, field in _added_fields(spec).items() if _kind(field)]
    return [Row([covariates_control(context.data, covariates), *controls])]


def _settings(spec: type[Spec], answers: Answers, context: Context) -> dict[str, Any]:
    """An empty control leaves its field at the default. A field without a control stays as the earlier fit had it."""
    settings = {}
    for name, field in _added_fields(spec).items():
        answer = answers.get(ARM if _is_arm(name, field) else name)
        if _kind(field) is None:
            if context.earlier:
                settings[name] = getattr(context.earlier, name)
        elif answer not in (None, "", []):
            settings[name] = _choices(field).get(str(answer), answer) if _kind(field) == "select" else answer
    return settings
