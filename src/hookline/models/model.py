"""The model that a name resolves to, which the rest of this package works with."""

from urllib.parse import urlsplit

from msgspec import Struct

from hookline.core.messages import Author
from hookline.core.text import Json
from hookline.kiro.settings.models import Api, Traits
from hookline.models.price_table import Rate


class Model(Struct, frozen=True):
    """One model at one address, with all that is needed to send it a request."""

    provider: str
    name: str
    api: Api
    base_url: str
    traits: Traits
    key: str = ""
    key_env: str | None = None
    """The environment variable that holds the key, or that should hold it."""
    rates: tuple[Rate, ...] = ()
    """What the model costs. It is empty if the price is unknown."""
    users_traits: frozenset[str] = frozenset()
    """The names of the traits that the user's settings state."""
    key_command: str = ""
    """The command that prints the key. The model's client runs it."""
    headers: dict[str, str] = {}
    extra_body: Json = {}
    secrets: frozenset[str] = frozenset()
    """The values in the provider's settings and headers to mask while the model is in use."""
    replaces: str | None = None
    """The retired model that was asked for, if this one stands in for it."""
    substitutes: "tuple[Model, ...]" = ()
    """The models to try, in order, if the provider does not know this one."""
    may_lack_responses: bool = False
    """Whether the Responses API is only assumed, so that Chat Completions may be needed."""

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}".removesuffix(":default")

    def __repr__(self) -> str:
        return f"Model({self})"  # The default repr would show the key.

    @property
    def author(self) -> Author:
        return Author(self.provider, self.api, self.name)

    @property
    def address(self) -> str:
        """Return the base URL without any password or query, so that it is safe to show."""
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
