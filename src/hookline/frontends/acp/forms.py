"""Shows a form in an editor that can draw one."""

from acp import Client, RequestError, schema

from hookline.core.forms import Field, Form, FormAnswer
from hookline.core.text import Json, well_formed

_FORMATS = ("email", "uri", "date", "date-time")
_BOUNDS = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}


def draws_forms(capabilities: schema.ClientCapabilities | None) -> bool:
    return bool(capabilities and capabilities.elicitation and capabilities.elicitation.form)


async def fill_in_editor(client: Client, session_id: str, form: Form) -> FormAnswer | None:
    """Return the user's answer, or None if the editor cannot show this form."""
    requested = {
        "type": "object",
        "properties": {
            f.name: _property(f, form.schema["properties"][f.name]) for f in form.fields
        },
        "required": [field.name for field in form.fields if field.is_required],
    }
    try:
        mode = schema.ElicitationFormSessionMode.model_validate(
            {"sessionId": session_id, "requestedSchema": requested}
        )
        answer = await client.create_elicitation(well_formed(form.text), mode)
    except (RequestError, ValueError, ConnectionError):
        return None
    if not isinstance(answer, schema.AcceptElicitationResponse):
        return "decline" if answer.action == "decline" else "cancel"
    given = answer.model_dump(mode="json")["content"] or {}
    values = {
        field.name: _value(field, given.get(field.name, field.default)) for field in form.fields
    }
    return {name: value for name, value in values.items() if value is not None}


def _property(field: Field, original: Json) -> Json:
    """Describe a field in the protocol's terms, which allow less than MCP servers write."""
    about = {"title": field.label, "description": field.description or None}
    options = [{"const": str(value), "title": label} for value, label in field.choices]
    if options and field.type not in ("array", "boolean"):  # Only text can be a choice.
        default = None if field.default is None else str(field.default)
        return about | {"type": "string", "oneOf": options, "default": default}
    low, high = _BOUNDS.get(field.type, ("minimum", "maximum"))
    return about | {
        "type": field.type,
        "default": field.default,
        "format": field.format if field.format in _FORMATS else None,
        "pattern": original.get("pattern"),
        "items": {"anyOf": options},
        low: field.minimum,
        high: field.maximum,
    }


def _value(field: Field, answer: object) -> object:
    """Return the choice whose text the editor answered with, or else the answer itself."""
    return next((value for value, _ in field.choices if str(value) == answer), answer)
