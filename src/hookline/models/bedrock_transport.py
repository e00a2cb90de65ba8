"""Sends requests to Bedrock through botocore, which finds credentials, signs and decodes."""

import os
import re
from contextlib import closing
from typing import Any

from hookline import __version__
from hookline.core.errors import HooklineError
from hookline.core.secrets import MASK
from hookline.core.text import Json
from hookline.kiro.settings.files import Settings
from hookline.models.bedrock import for_govcloud
from hookline.models.catalog import PROVIDERS
from hookline.models.failures import ModelError, from_payload
from hookline.models.model import Model
from hookline.models.transport import CONNECT_SECONDS, Events, Transport, read_timeout, silence
from hookline.models.wire import HttpRequest, bearer

# An error inside a stream has no status of its own.
_STATUSES = {
    "throttling": 429,
    "serviceunavailable": 503,
    "internalserver": 500,
    "modelstreamerror": 500,
    "modeltimeout": 504,
}
# AWS quotes the whole request, with its session token, when it rejects a signature.
_SESSION_TOKEN = re.compile(r"(?<=x-amz-security-token:)\s*\S+", re.IGNORECASE)
_ARN_REGION = re.compile(r"arn:[\w-]+:bedrock:([\w-]+):")
_CREDENTIALS = "Check your AWS credentials or profile, or set AWS_BEARER_TOKEN_BEDROCK."


class BedrockTransport(Transport):
    """Streams replies from Bedrock with a botocore client."""

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        try:
            self._client = _client_for(model, settings)
        except ImportError:
            raise HooklineError(
                "Bedrock needs Hookline's 'bedrock' extra. "
                "In a clone of its repository, run: pip install '.[bedrock]'"
            ) from None

    def close(self) -> None:
        self._client.close()

    def _events(self, http_request: HttpRequest) -> Events:
        body = http_request.body
        if self._client.meta.region_name.startswith("us-gov-"):
            body = for_govcloud(body)
        try:
            with closing(self._client.converse_stream(**body)["stream"]) as stream:
                yield from stream
        except Exception as error:  # botocore lets its HTTP library's errors through.
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> HooklineError:
        """Translate an exception from botocore into an error that tells the user what to do."""
        from botocore import exceptions
        from urllib3.exceptions import ProtocolError, ReadTimeoutError

        if isinstance(error, exceptions.ClientError):
            details = error.response.get("Error", {})
            code, message = details.get("Code", ""), details.get("Message", "")
            if isinstance(error, exceptions.EventStreamError) and not code:
                # botocore drops the name and the text of an error that it does not know.
                return ModelError(self._model, "broken", "the stream ended with an unknown error")
            message = _SESSION_TOKEN.sub(MASK, message)
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400)
            status = _STATUSES.get(code.lower().removesuffix("exception"), status)
            failure = from_payload(self._model, {"code": code, "message": message}, status)
            if failure.kind == "auth" and not self._model.key_command:
                return HooklineError(
                    f"Bedrock refused ({failure.cause}). {_CREDENTIALS}", category="auth"
                )
            return failure
        if isinstance(error, exceptions.ParamValidationError):
            return ModelError(self._model, "invalid", str(error))
        if isinstance(error, ReadTimeoutError):
            return ModelError(self._model, "broken", silence(self._settings))
        if isinstance(error, ProtocolError):
            return ModelError(self._model, "broken", "the connection closed during the reply")
        if isinstance(error, exceptions.ConnectionError):
            fix = "Check the region, the endpoint and your network."
            return ModelError(self._model, "unreachable", str(error), fix=fix)
        if isinstance(error, exceptions.BotoCoreError) and not isinstance(
            error, exceptions.HTTPClientError
        ):
            return HooklineError(
                f"Bedrock cannot be called: {str(error).rstrip('.')}. {_CREDENTIALS}",
                category="auth",
            )
        return ModelError(self._model, "broken", str(error) or type(error).__name__)


def _client_for(model: Model, settings: Settings) -> Any:
    from botocore import UNSIGNED, config, exceptions, session

    has_default_url = model.base_url == PROVIDERS["bedrock"].base_url
    in_arn = _ARN_REGION.match(model.name)
    region = in_arn[1] if in_arn else model.traits.region or os.environ.get("AWS_REGION")
    try:
        client = session.Session(profile=model.traits.profile).create_client(
            "bedrock-runtime",
            region,
            endpoint_url=None if has_default_url else model.base_url,
            config=config.Config(
                # botocore can take a key only from its own variable, so ours goes in a header.
                signature_version=UNSIGNED if model.key or model.key_command else "v4",
                read_timeout=read_timeout(settings),
                connect_timeout=CONNECT_SECONDS,
                retries={"total_max_attempts": 1},  # ModelClient does the retrying.
                user_agent_extra=f"hookline/{__version__}",
            ),
        )
    except exceptions.NoRegionError:
        raise HooklineError(
            "Bedrock needs a region. Set AWS_REGION, or one in your profile."
        ) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        raise HooklineError(f"Bedrock cannot be set up: {str(error).rstrip('.')}.") from None
    if model.key and not client.meta.endpoint_url.startswith("https:"):
        raise HooklineError("A Bedrock API key is sent only over HTTPS. Check the endpoint.")

    def add_headers(params: Json, **_: object) -> None:
        params["headers"].update(bearer(model) | model.headers)

    client.meta.events.register("before-call", add_headers)
    return client
