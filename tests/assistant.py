"""Calling the MCP endpoint's tools with Django's client."""

ACCEPT = {"Accept": "application/json, text/event-stream"}


def posted(client, method, parameters, path="/mcp", **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
    return client.post(path, message, "application/json", headers=ACCEPT | headers)


def called(client, tool, path="/mcp", **arguments):
    """The structured result, or the text of a refusal."""
    response = posted(client, "tools/call", {"name": tool, "arguments": arguments}, path)
    result = response.json()["result"]
    return result["content"][0]["text"] if result["isError"] else result["structuredContent"]
