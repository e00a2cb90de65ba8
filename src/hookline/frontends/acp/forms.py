"""Shows a form in an editor that can draw one."""

from acp import Client, RequestError, schema

from hookline.core.forms import Form, FormAnswer
from hookline.core.text import well_formed


def draws_forms(capabilities: schema.ClientCapabilities | None) -> bool:
    return bool(capabilities and capabilities.elicitation and capabilities.elicitation.form)


async def fill_in_editor(client: Client, session_id: str, form: Form) -> FormAnswer | None:
    """Return the user's answer, or None if the editor cannot show this form."""
    try:
        mode = schema.ElicitationFormSessionMode.model_validate(
            {"sessionId": session_id, "requestedSchema": form.schema}
        )
        answer = await client.create_elicitation(well_formed(form.text), mode)
    except (RequestError, ValueError, ConnectionError):
        return None
    if not isinstance(answer, schema.AcceptElicitationResponse):
        return "decline" if answer.action == "decline" else "cancel"
    given = answer.model_dump(mode="json")["content"] or {}
    values = {field.name: given.get(field.name, field.default) for field in form.fields}
    return {name: value for name, value in values.items() if value is not None}
