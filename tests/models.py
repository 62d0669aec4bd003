"""A stand-in on loopback for an endpoint that speaks OpenAI's chat protocol."""

import json


def completion(value, finish_reason="stop", prompt_tokens=None):
    content = value if isinstance(value, str) else json.dumps(value)
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens}}


class Endpoint:
    """`answer` takes the page's text, and gives a reply, or a status and a reply."""

    def __init__(self, origin):
        self.settings = {"model_url": f"{origin.url}/v1", "model": "small"}
        self.requests, self.headers = [], []
        self.answer = lambda text: completion({})
        origin.handle("/v1/chat/completions", self._reply)

    def says(self, *values):
        """One for each request, and the last for all that follow."""
        self.answer = lambda text: completion(values[min(len(self.requests), len(values)) - 1])

    @property
    def texts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def _reply(self, handler):
        self.requests.append(json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        self.headers.append(handler.headers)
        answer = self.answer(self.texts[-1])
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        handler.send(json.dumps(body), status, "application/json")
