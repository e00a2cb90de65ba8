"""Lists the checks of `hookline doctor`, and runs them."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from hookline.conversation.doctor.embeddings import check_embeddings
from hookline.conversation.doctor.language_servers import check_language_servers
from hookline.conversation.doctor.model import check_model
from hookline.conversation.doctor.results import Check, Result, Setup
from hookline.conversation.doctor.sandbox import check_sandbox

CHECKS: tuple[Check, ...] = (check_model, check_sandbox, check_language_servers, check_embeddings)
"""The checks in the order of the report. Each runs whether or not an earlier one failed."""


async def run_checks(setup: Setup) -> AsyncIterator[Result]:
    """Yield each result as soon as it is known, with keys masked."""
    mask = setup.workspace.secrets.mask
    for check in CHECKS:
        async for result in check(setup):
            yield replace(result, message=mask(result.message), fix=result.fix and mask(result.fix))
