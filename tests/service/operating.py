"""An operator who has no shell, only the admin API."""

import uuid

import pytest

from tests.server import Account

TOKEN = "the-operators-own-long-token"
# For a slow test of something that the store has no part in.
ON_ONE_STORE = pytest.mark.parametrize("new_store", ["sqlite"], indirect=True)


class Operator(Account):
    def __init__(self, server):
        super().__init__(server.url, None)
        self.headers["Authorization"] = f"Bearer {TOKEN}"
        self._server = server

    def new_account(self, credits=100, **policy):
        fields = {"name": uuid.uuid4().hex, "credits": credits, **policy}
        made = self.post("/admin/keys", json=fields).raise_for_status().json()
        account = self._server.account(made["key"])
        account.path = f"/admin/keys/{made['id']}"
        return account

    def change(self, account, **fields):
        return self.patch(account.path, json=fields).raise_for_status().json()

    def books(self, account):
        """Granted, balance and usage."""
        key = self.get(account.path).json()
        used = self.get("/admin/usage", params={"key_id": key["id"]}).json()["total"]
        return key["granted"], key["balance"], used
