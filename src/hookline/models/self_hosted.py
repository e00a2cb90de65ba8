"""Asks an Ollama or llama.cpp server how it runs a model, above all with which context window.

Both choose the window when they load the model, so no catalog can know it. Only the address that
the user chose is asked, and a server that gives no usable answer is never an error.
"""

import asyncio
import ipaddress
from concurrent.futures import Future
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPException
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookline.core.events import Emit, Waiting
from hookline.core.text import Json, encode_json
from hookline.core.threads import in_daemon_thread
from hookline.kiro.settings.models import Count
from hookline.models.catalog import PROVIDERS
from hookline.models.failures import ModelError
from hookline.models.model import Model
from hookline.models.route import Route
from hookline.models.wire import bearer

_ANSWER_SECONDS = 2
_LOAD_SECONDS = 120
_MAX_ANSWER_BYTES = 2**20

T = TypeVar("T")


class Software(Struct, frozen=True):
    """A program that serves models, with the settings that cure its usual faults."""

    name: str
    window_setting: str
    tools_fix: str


OLLAMA = Software(
    "Ollama",
    "OLLAMA_CONTEXT_LENGTH on the server",
    "Choose a model for which 'ollama show' lists tools.",
)
LLAMA_CPP = Software(
    "llama.cpp",
    "--ctx-size on the server",
    "Start llama-server with --jinja, and with a --chat-template-file that supports tools.",
)
EMBEDDED = Software(
    "llama.cpp",
    "contextWindow in the settings",
    "Choose a GGUF file whose chat template supports tools.",
)
_UNKNOWN_TOOLS_FIX = (
    "Give the server a chat template that supports tools "
    "(llama.cpp: --jinja and --chat-template-file)."
)


class ServerFacts(Struct, frozen=True):
    """What a server has said about itself and about one model. None stands for unknown."""

    software: Software | None = None
    window: int | None = None
    supports_tools: bool | None = None

    def window_fix(self, model: Model) -> str:
        """Return the advice for a window that is too small."""
        setting = model.traits.window_setting
        if self.software and "window_setting" not in model.users_traits:
            setting = self.software.window_setting
        return f"Raise {setting}."

    @property
    def tools_fix(self) -> str:
        """The advice for a server that keeps the tools from the model."""
        return self.software.tools_fix if self.software else _UNKNOWN_TOOLS_FIX


class _Generation(Struct):
    n_ctx: int


class _TemplateCapabilities(Struct):
    supports_tools: bool | None = None


class _Properties(Struct):
    """The answer of llama.cpp's `/props`. Its `n_ctx` is the window of one request."""

    default_generation_settings: _Generation
    chat_template_caps: _TemplateCapabilities = msgspec.field(default_factory=_TemplateCapabilities)


class _LoadedModel(Struct):
    name: str = ""
    model: str = ""
    context_length: Count | None = None


class _LoadedModels(Struct):
    """The answer of Ollama's `/api/ps`."""

    models: list[_LoadedModel]


def is_self_hosted(model: Model) -> bool:
    """Tell whether `model` may run on a server of the user's own, judging by its address.

    Vendors are reached by HTTPS at a public name.
    """
    if model.api == "bedrock":
        return False
    url = urlsplit(model.base_url)
    host = url.hostname or ""
    if model.provider == "ollama":
        return host != "ollama.com"
    if url.scheme == "http":
        return True
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_global
    return "." not in host or host.endswith((".local", ".lan", ".internal"))


class ServerProbe:
    """Collects the `facts` about one model's server, and stops asking once it has them."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.facts = ServerFacts(OLLAMA if model.provider == "ollama" else None)
        # People point `openai` at any server, but another vendor's name means a gateway to it.
        vendors = {name for name, preset in PROVIDERS.items() if not preset.opt_in}
        is_gateway = model.provider in vendors - {"openai", "ollama", "local"}
        self.is_finished = is_gateway or not is_self_hosted(model)

    async def ask(self, model: Model, emit: Emit, *, may_load: bool) -> None:
        """Update `facts`. With `may_load`, Ollama first loads the model, as a request would."""
        if self.is_finished:
            return
        self._model = model  # It may have been given a key since.
        with suppress(OSError, HTTPException, ValueError, ModelError):  # It may be up later.
            if self.facts.software is not OLLAMA:
                await self._ask_llama_cpp()
            if not self.is_finished:
                await self._ask_ollama(emit, may_load)

    async def _ask_llama_cpp(self) -> None:
        properties = await self._fetch("/props", _Properties)
        if properties:
            software = EMBEDDED if self._model.provider == "local" else LLAMA_CPP
            window = properties.default_generation_settings.n_ctx
            supports_tools = properties.chat_template_caps.supports_tools
            self.facts = ServerFacts(software, window if window > 0 else None, supports_tools)
            self.is_finished = True

    async def _ask_ollama(self, emit: Emit, may_load: bool) -> None:
        loaded = await self._fetch("/api/ps", _LoadedModels)
        if loaded is None:
            self.is_finished = True
            return
        self.facts = ServerFacts(OLLAMA)
        wanted = _tagged(self._model.name)
        for entry in loaded.models:
            if wanted in (_tagged(entry.name), _tagged(entry.model)):
                self.facts = ServerFacts(OLLAMA, entry.context_length)
                self.is_finished = True
                return
        if may_load:
            emit(Waiting(f"Loading {self._model}"))
            # A request with no prompt loads the model and generates nothing.
            load = {"model": self._model.name, "stream": False}
            await _in_thread(self._model, "/api/generate", load, _LOAD_SECONDS)
            await self._ask_ollama(emit, may_load=False)

    async def _fetch(self, path: str, shape: type[T]) -> T | None:
        """Return the answer to a GET request, or None if the server has no such answer."""
        status, body = await _in_thread(self._model, path, None, _ANSWER_SECONDS)
        if status in (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.UNAUTHORIZED):
            raise ConnectionError("the model is still loading, or the key is yet to be fetched")
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(body, type=shape) if status == HTTPStatus.OK else None
        return None


def _tagged(name: str) -> str:
    """Return a model's name as Ollama compares it: in any letter case, and `latest` by default."""
    name = name.lower()
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


async def _in_thread(
    model: Model, path: str, body: Json | None, seconds: float
) -> tuple[int, bytes]:
    """Make one request in a daemon thread, so that an interrupted run need not wait for it."""
    answer = Future[tuple[int, bytes]]()
    answer.set_running_or_notify_cancel()

    def work() -> None:
        try:
            answer.set_result(_request(model, path, body, seconds))
        except Exception as error:
            answer.set_exception(error)

    in_daemon_thread(work)
    return await asyncio.wait_for(asyncio.wrap_future(answer), seconds)


def _request(model: Model, path: str, body: Json | None, seconds: float) -> tuple[int, bytes]:
    """Return the status and body of the response. A redirect is not followed."""
    url = urlsplit(model.base_url)
    root = url._replace(path=url.path.removesuffix("/v1"))  # These paths are not beneath /v1.
    route = Route(replace(model, base_url=root.geturl()))
    headers = bearer(model) | model.headers | route.headers
    with closing(route.connect(seconds)) as connection:
        if body is None:
            connection.request("GET", route.target(path), headers=headers)
        else:
            headers["content-type"] = "application/json"
            connection.request("POST", route.target(path), encode_json(body), headers)
        with connection.getresponse() as response:
            return response.status, response.read(_MAX_ANSWER_BYTES)
