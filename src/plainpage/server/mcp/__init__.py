"""The MCP server: the service's verbs as tools for a model."""
