"""The API reference: what the OpenAPI schema says beyond the routes' models, and /docs."""
