"""OpenAI's two protocols and Anthropic's, under /v1."""
