# A RAG app: the gate holds retrieval, answers and latency apart.
cases: questions.csv
input: "{{ question }}"
target: {python: rag:ask}
checks:
  - {name: retrieval, retrieves: "{{ sources }}", path: sources, k: 2}
  - {name: answer, contains: "{{ answer }}", path: answer}
gate:
  checks: {answer: 0.75}
  metrics:
    recall: {mean_at_least: 0.8}
    seconds: {p95_at_most: 3}
