kind: Provider
name: openai
preset: openai
apiKey: {secret: openai-key}
---
kind: Model
name: editor
provider: openai
id: gpt-6-luna
