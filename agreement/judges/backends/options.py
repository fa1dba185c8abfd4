"""Where and how a judge runs, and the one place that chooses its back end."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from agreement.core import RatingsError
from agreement.judges.backends.address import Address
from agreement.judges.backends.interface import Backend
from agreement.judges.backends.keys import ApiKey
from agreement.judges.backends.loading import Hardware
from agreement.judges.backends.local import LocalBackend
from agreement.judges.backends.server import ServerBackend
from agreement.judges.definition import JudgeDefinition
from agreement.judges.preconditions import check_at_least, require_extra


@dataclass(frozen=True, kw_only=True, repr=False)
class RunOptions:
    """The keywords of `run_judge` that say nothing about the judge itself."""

    url: str | None = None
    api_key_env: str | None = None
    api_key_command: str | None = None
    concurrency: int = 8
    timeout: float = 300.0
    retries: int = 5
    batch_size: int = 8
    device: str | None = None
    dtype: str | None = None
    load_in_4bit: bool = False
    retry_failed: bool = False
    same_judge: bool = False
    overwrite: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        check_at_least(1, concurrency=self.concurrency, batch_size=self.batch_size)
        check_at_least(0, retries=self.retries)
        if not self.timeout > 0:
            raise RatingsError(f"timeout is {self.timeout}", "Give a number of seconds above 0.")
        if self.api_key_env and self.api_key_command:
            raise RatingsError("both --api-key-env and --api-key-command are given", "Keep one.")
        if self.url is None and (self.api_key_env or self.api_key_command):
            raise RatingsError("a key is for a server", "Give --url.")
        if self.url is not None and (self.dtype or self.load_in_4bit):
            raise RatingsError(
                "a server chooses its own precision", "Drop --dtype and --load-in-4bit, or --url."
            )

    @cached_property
    def address(self) -> Address | None:
        return None if self.url is None else Address.parse(self.url)

    @property
    def hardware(self) -> Hardware:
        return Hardware.choose(self.device, self.dtype, self.load_in_4bit)

    def key(self, address: Address) -> ApiKey:
        return ApiKey(address, self.api_key_env, self.api_key_command)


def check_scoring(definition: JudgeDefinition, *, is_local: bool) -> None:
    """Refuse a definition that cannot run there."""
    if is_local and definition.request.keys() - {"reasoning_effort"}:
        raise RatingsError(
            "the definition's request settings are for a server", "Give --url, or remove them."
        )
    if not is_local and definition.scoring != "generate":
        raise RatingsError(
            "servers give too little of a likelihood, or none, to score from",
            "Use --scoring generate, or drop --url to run the model on this machine.",
        )


def open_backend(definition: JudgeDefinition, options: RunOptions, left_out: Collection[str] = ()) -> Backend:
    """Load the model, or prepare a client. `left_out` are the request fields that the run already goes without."""
    if (address := options.address) is None:
        require_extra("local", "without --url the model runs on this machine, which")
        return LocalBackend(definition, options.hardware, options.batch_size)
    require_extra("judge", "a judge on a server")
    return ServerBackend(
        definition,
        address,
        options.key(address),
        left_out,
        concurrency=options.concurrency,
        timeout=options.timeout,
        retries=options.retries,
    )
