"""Gitea's Actions API, which follows GitHub's but for its secrets, its variables and its missing steps."""

from typing import ClassVar

from fairtrial.targets.workflow.backend import Order
from fairtrial.targets.workflow.github import GitHub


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

    async def configure(self, order: Order) -> None:
        for name, value in order.variables.items():
            await self.client.send("POST", f"{self.actions_api}/variables/{name}", {"value": value})
        for name, value in order.secrets.items():
            await self.client.send("PUT", f"{self.actions_api}/secrets/{name}", {"data": value})
