# A tool-calling model. Set OPENAI_API_KEY, then: fairtrial run
vars: {url: "https://api.openai.com/v1"}
target:
  model:
    name: gpt-4.1-mini
    base_url: "{{ url }}"
    key_env: OPENAI_API_KEY
    tools:
      - name: get_weather
        description: The weather in a city today.
        parameters: {type: object, properties: {city: {type: string}}, required: [city]}
        result: 18 degrees and sunny      # canned: the model gets this, and goes on
cases:
  - id: weather
    input: What is the weather in Paris?
    checks:
      - calls: {name: get_weather, args: {city: Paris}, only: true}
      - number: 18
  - id: no-tool-needed
    input:
      - {role: system, content: You are a friendly assistant.}
      - {role: user, content: Say hello.}
    checks:
      - not_calls: get_weather
      - matches: '(?i)^(hello|hi)\b'
