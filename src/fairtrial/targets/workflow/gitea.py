"""Gitea's Actions API, which follows GitHub's but for its secrets, its variables and its missing steps."""

import asyncio
import re
from typing import ClassVar

from msgspec import Struct

from fairtrial.targets.base import Call
from fairtrial.targets.workflow.backend import Order, Run
from fairtrial.targets.workflow.github import GitHub


class _Repository(Struct):
    empty: bool


class Gitea(GitHub):
    name = "Gitea"
    home = None
    token_env = "GITEA_TOKEN"
    folder = ".gitea/workflows"
    tells_steps = False
    slowest_poll: ClassVar[float] = 2

    @property
    def api(self) -> str:
        return f"{self.url}/api/v1"

    async def run(self, order: Order, call: Call) -> Run:
        run = await super().run(order, call)
        # The API lists no artifact in the older format, so a leak into one would go unseen.
        run.cut |= {"files"} if re.search(r"upload-artifact@v[123]\b", order.definition.text) else set()
        return run

    async def configure(self, order: Order) -> None:
        for name, value in order.variables.items():
            await self.client.send("POST", f"{self.actions_api}/variables/{name}", {"value": value})
        for name, value in order.secrets.items():
            await self.client.send("PUT", f"{self.actions_api}/secrets/{name}", {"data": value})

    async def take_in_push(self, order: Order) -> None:
        """Gitea reads a push from a queue, and answers a dispatch with 500 until it has."""
        for pause in self.pauses(order.grace):
            if not (await self.client.ask(_Repository, "GET", self.repo_api)).empty:
                return
            await asyncio.sleep(pause)
